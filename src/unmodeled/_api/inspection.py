"""`inspect`: how each log is read."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from unmodeled._api.reading import open_scene, reading_options
from unmodeled._api.work import PathLike, Paths, paths
from unmodeled._logs.log import Log
from unmodeled._logs.read import read_logs


@dataclass(frozen=True)
class ChannelSummary:
    """`min` and `max` are after conversion, and None for an empty column."""

    role: str
    unit: str
    min: float | None
    max: float | None
    missing: int


@dataclass(frozen=True)
class LogSummary:
    name: str
    rows: int
    seconds: float
    channels: dict[str, ChannelSummary]


@dataclass(frozen=True)
class Inspection:
    """How some logs were read."""

    logs: list[LogSummary]
    warnings: list[str]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def inspect(
    logs: Paths,
    *,
    scene: PathLike | None = None,
    keyframe: str | None = None,
    inputs: Iterable[str] = (),
    ignore: Iterable[str] = (),
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    noise: Mapping[str, float] | None = None,
) -> Inspection:
    """Read logs as `learn` would, and fit nothing."""
    options = reading_options(inputs, ignore, columns, units, noise)
    study = read_logs(paths(logs), open_scene(scene, keyframe).names, options)
    summaries = [_summary(*each) for each in zip(study.logs, study.missing, strict=True)]
    return Inspection(summaries, list(study.warnings))


def _summary(log: Log, missing: Mapping[str, int]) -> LogSummary:
    channels = {}
    for channel, column in zip(log.channels, log.values.T, strict=True):
        seen = column[np.isfinite(column)]
        low, high = (float(seen.min()), float(seen.max())) if len(seen) else (None, None)
        empty = missing[channel.name]
        channels[channel.name] = ChannelSummary(channel.role, channel.unit, low, high, empty)
    return LogSummary(log.name, len(log.time), log.seconds, channels)
