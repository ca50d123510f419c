"""The smoothed paths that the engine is made to follow, on the ticks of every log at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import mujoco
import numpy as np

from unmodeled._discovery.guide import Guide
from unmodeled._discovery.smooth import Curve, smooth
from unmodeled._inference.data import Data, Episode
from unmodeled._logs.log import QUATERNION, Channel
from unmodeled._physics import rotations
from unmodeled._simulate.kinematics import order
from unmodeled._types import Array


@dataclass(frozen=True)
class Targets:
    """`value`, `rate` and `known` are (ticks, episodes, channels).

    `orders` counts the integrations from what is missing to each channel. The rate of a channel
    that is itself a velocity is its value.
    """

    channels: tuple[Channel, ...]
    orders: Array
    noise: Array
    curves: list[list[Curve | None]]
    value: Array
    rate: Array
    known: Array

    @property
    def readings(self) -> Array:
        return np.array([channel.role == "reading" for channel in self.channels], bool)


def targets(
    data: Data, episodes: Sequence[Episode], time: Array, guides: Sequence[Mapping[str, Guide]]
) -> Targets:
    """`time` holds the ticks."""
    scene, sigmas = episodes[0].scene, dict(zip(data.measured, data.noise, strict=True))
    by_key = {channel.key: sigma for channel, sigma in sigmas.items()}
    columns = [_columns(episode, by_key) for episode in episodes]
    found = {c.key: (c, sigma) for table in columns for c, sigma, _ in table.values()}
    placed = {(c.source, c.target) for c, _ in found.values() if order(scene, c) == 2}
    useful = [
        (c, sigma)
        for c, sigma in found.values()
        if c.role == "reading"
        or order(scene, c) == 2
        or (order(scene, c) == 1 and (c.source, c.target) not in placed)
    ]
    channels = tuple(c for c, _ in useful)
    orders = np.array([order(scene, channel) or 1 for channel in channels], int)
    # The engine's velocity is that of its last step, and so half a step old.
    staggered = scene.model.opt.integrator != mujoco.mjtIntegrator.mjINT_RK4
    lags = (orders == 2) * staggered * scene.model.opt.timestep / 2
    shape = len(time), len(episodes), len(channels)
    value, rate, known = np.zeros(shape), np.zeros(shape), np.zeros(shape, bool)
    curves: list[list[Curve | None]] = []
    jerky = any(episode.jerky for episode in episodes)
    for e, (episode, table) in enumerate(zip(episodes, columns, strict=True)):
        curves.append(
            [
                smooth(
                    *(episode.since, table[c.key][2], s),
                    jerky=jerky and not c.source,
                    guide=guides[e].get(c.key),
                )
                if c.key in table
                else None
                for c, s in useful
            ]
        )
        for i, curve in enumerate(curves[-1]):
            if curve:
                value[:, e, i], rate[:, e, i] = (
                    curve.at(time),
                    curve.at(time, orders[i] - 1, lags[i]),
                )
                known[:, e, i] = curve.spans(time)
    return Targets(channels, orders, np.array([s for _, s in useful]), curves, value, rate, known)


def _columns(episode: Episode, noise: dict[str, float]) -> dict[str, tuple[Channel, float, Array]]:
    """Each channel with its noise and values. Euler angles, which can jump, become quaternions."""
    pairs = zip(episode.channels, episode.unwrapped, strict=True)
    table = {c.key: (c, noise[c.key], values) for c, values in pairs}
    for group in episode.comparison.eulers:
        angles = [table.pop(episode.channels[i].key) for i in group]
        quats = rotations.from_euler(np.array([values for _, _, values in angles]))
        whole = np.flatnonzero(np.isfinite(quats[0]))
        flips = (quats[:, whole[1:]] * quats[:, whole[:-1]]).sum(axis=0) < 0
        quats[:, whole[1:]] *= (-1.0) ** np.cumsum(flips)
        sigma = float(np.median([sigma for _, sigma, _ in angles])) / 2
        for part, values in zip(QUATERNION, quats, strict=True):
            channel = replace(
                angles[0][0], name=f"{angles[0][0].target}.{part}", part=part, unit=""
            )
            table[channel.key] = channel, sigma, values
    return table
