"""A spring and a damper that pull each body along its measured path.

This is a nudging observer whose corrections are forces, which contacts can take, and not jumps of
the state. A run stays near its log whatever the model, and its errors show the force that is
missing. As the tether is slackened, it becomes a free run.
"""

import warnings
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.interpolate import make_splrep

from unmodeled._discover.codegen.identifiers import literal
from unmodeled._discover.codegen.source import class_text, with_classes
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.episodes.grasps import data_of
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._logs.log import POSITION, Channel
from unmodeled._physics.program import Program
from unmodeled._types import Array

AIM, RATE = " tethered to ", "Tether.rate"
"""What the names of its inputs hold, and its natural frequency's name."""
DAMPING_RATIO, _OF_THE_NOISE = 0.7, 0.8


def tethered(setup: Setup, program: Program) -> tuple[Setup, Program]:
    """The setup is yet to fix `RATE`."""
    noise = {c.key: sigma for c, sigma in zip(setup.data.measured, setup.data.noise, strict=True)}
    data = data_of([_with_aims(each, noise) for each in setup.data.episodes], setup.data)
    lines = []
    for channel in filter(_is_a_position, data.measured):
        place, speed = (f"sim.input({literal(aim.name)})" for aim in _aims(channel))
        axis = POSITION.index(channel.part)
        lines += [
            f"for body in sim.bodies({literal(channel.target)}):",
            f"    pull = self.rate * ({place} - body.pos[{axis}])",
            f"    pull = pull + {2 * DAMPING_RATIO} * ({speed} - body.vel[{axis}])",
            f"    pull = pull * body.mass * self.rate * (body.name == {literal(channel.target)})",
            f"    body.push(pull, along={tuple(np.eye(3, dtype=int)[axis].tolist())})",
        ]
    text = class_text("Tether", ["It holds bodies to their logs."], ["rate = Param(0.0)"], lines)
    aims = {channel.key for channel in data.channels if AIM in channel.name}
    stepping = replace(setup.stepping, interpolated=setup.stepping.interpolated | aims)
    return replace(setup, data=data, stepping=stepping), with_classes(program, [text])


def is_on_its_way(episode: Episode, body: str, since: Array, noise: float) -> Array:
    """A mask of some times, at which its log has it moving by more than the noise a row."""
    speeds = tuple(c for c in episode.log.inputs if c.name.startswith(f"{body}{AIM}v"))
    speed = np.linalg.norm(episode.log.columns(speeds), axis=1)
    return np.interp(since, episode.since, speed) * episode.interval > noise


def _is_a_position(channel: Channel) -> bool:
    return channel.source == "body" and channel.part in POSITION


def _aims(channel: Channel) -> list[Channel]:
    return [Channel(f"{channel.target}{AIM}{v}{channel.part}", "input") for v in ("", "v")]


def _with_aims(episode: Episode, noise: Mapping[str, float]) -> Episode:
    """A smoothing spline keeps a sudden start, and its slope agrees with its values."""
    log, channels, columns = episode.log, list[Channel](), list[Array]()
    for channel, values in zip(episode.channels, episode.measured, strict=True):
        if _is_a_position(channel) and (seen := np.isfinite(values)).any():
            values, rests = (
                np.interp(log.time, log.time[seen], values[seen]),
                np.zeros(len(seen), bool),
            )
            for body, begin, end in episode.rests:
                rows = (begin <= log.time) & (log.time <= end) & (body == channel.target)
                values[rows], rests = values[rows].sum() / max(rows.sum(), 1), rests | rows
            slack = _OF_THE_NOISE * (~rests).sum() * noise[channel.key] ** 2
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                curve = make_splrep(log.time, values, k=min(3, len(values) - 1), s=slack)
            channels += _aims(channel)
            columns += np.where(rests, values, curve(log.time)), ~rests * curve(log.time, 1)
    table = np.column_stack([log.values, *columns])
    return replace(episode, log=replace(log, channels=(*log.channels, *channels), values=table))
