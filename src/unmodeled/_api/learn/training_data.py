"""From logs as they were read to data that can be fitted."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unmodeled._errors import InputError, choices
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.fitting.stepping import SteppingOptions
from unmodeled._logs.jitter import are_steady
from unmodeled._logs.log import Channel, Log
from unmodeled._logs.options import ReadingOptions
from unmodeled._logs.read import Study
from unmodeled._logs.roles import as_input
from unmodeled._physics.scene import Scene

# Two rows only fix where a log starts and how fast.
_FEWEST_ROWS, _FEWEST_IN_ALL = 3, 5
_A_LEAP = 0.15
"""As a share of a range. The steps of a coarse sensor are smaller."""


def training_data(study: Study, scene: Scene) -> tuple[Data, list[str]]:
    """The logs and channels that have something to teach, and a warning for each log left out."""
    names = ", ".join(log.name for log in study.logs[:5]) + (", ..." * (len(study.logs) > 5))
    rows = [_measured_rows(log) for log in study.logs]
    if not any(rows):
        raise InputError(
            f"{names}: nothing is measured, as every column is an input, ignored or empty. "
            "Add a measured column. `unmodeled inspect` shows how each one is read."
        )
    logs = [log for log, count in zip(study.logs, rows, strict=True) if count >= _FEWEST_ROWS]
    if sum(count for count in rows if count >= _FEWEST_ROWS) < _FEWEST_IN_ALL:
        raise InputError(
            f"{names}: too short to learn from, with measurements in at most {max(rows)} of a "
            f"log's rows. Record for longer: learning needs at least {_FEWEST_IN_ALL} rows."
        )
    warnings = [
        f"{log.name} is left out, as it has measurements in only {count} of its rows."
        for log, count in zip(study.logs, rows, strict=True)
        if count < _FEWEST_ROWS
    ]
    filled = {
        channel.key
        for log in logs
        for channel, column in zip(log.channels, log.values.T, strict=True)
        if np.isfinite(column).any()
    }
    if steady := are_steady(logs):
        warnings.append(
            "The times jitter and the motion does not, so rows are taken as evenly spaced."
        )
    warnings += [
        f"{name!r} jumps between levels, as a command does, and no input is named. "
        f"If you set it, add --input {shlex.quote(name)}."
        for name in _like_commands(logs)
    ]
    episodes = tuple(Episode(scene, _only(log, filled), steady=steady) for log in logs)
    channels = tuple(channel for channel in study.channels if channel.key in filled)
    noise = {key: sigma for key, sigma in study.noise.items() if key in filled}
    return Data(episodes, channels, noise), warnings


def _like_commands(logs: Sequence[Log]) -> list[str]:
    """Where the logs have no input, readings that mostly hold, and else leap."""
    found = dict[str, None]()
    for log in () if any(log.inputs for log in logs) else logs:
        for channel, column in zip(log.channels, log.values.T, strict=True):
            steps = np.abs(np.diff(values := column[np.isfinite(column)]))
            holds = channel.role == "reading" and 1 < np.count_nonzero(steps) < len(steps) / 4
            if holds and np.median(steps[steps > 0]) > _A_LEAP * np.ptp(values):
                found[channel.name] = None
    return [*found]


def switches(data: Data) -> tuple[str, ...]:
    """The keys of the inputs that were only ever at two levels."""
    found = []
    for channel in data.channels:
        if channel.role == "input":
            values = np.concatenate([e.log.columns((channel,))[:, 0] for e in data.episodes])
            if len(np.unique(values[np.isfinite(values)])) == 2:
                found.append(channel.key)
    return tuple(found)


def _measured_rows(log: Log) -> int:
    return int(np.isfinite(log.columns(log.measured)).any(axis=1).sum())


def _only(log: Log, keys: set[str]) -> Log:
    channels = tuple(channel for channel in log.channels if channel.key in keys)
    return replace(log, channels=channels, values=log.columns(channels))


def stepping_wishes(
    options: ReadingOptions, channels: Sequence[Channel], scene: Scene
) -> SteppingOptions:
    inputs = {c.key: c.name for c in channels if c.role == "input"}
    wanted: dict[str, bool] = {}
    for flag, listed in (("--interpolate", options.interpolate), ("--hold", options.hold)):
        for name in listed:
            key, smooth = as_input(name, scene.names).key, flag == "--interpolate"
            if key not in inputs:
                hint = choices(name, inputs.values(), "inputs")
                raise InputError(f"{flag} {name}: the logs have no such input. {hint}")
            if wanted.setdefault(key, smooth) != smooth:
                raise InputError(f"{name} is given to both --interpolate and --hold. Remove one.")
    return SteppingOptions(wanted, options.substeps)
