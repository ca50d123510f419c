"""`inspect`: how each log is read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from unmodeled._api.common import PathLike, Paths, names, paths
from unmodeled._api.logs.reading import open_scene, read_study, study_options
from unmodeled._api.logs.study_file import with_study
from unmodeled._logs.log import Log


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
    fps: float | None = None,
    scale: float | None = None,
    origin: Sequence[float] | None = None,
    up: str | None = None,
    quaternions: str | None = None,
    pd: Mapping[str, Sequence[float]] | None = None,
) -> Inspection:
    """Read logs as `learn` would, and fit nothing."""
    given: dict[str, Any] = {
        "scene": scene,
        "keyframe": keyframe,
        "columns": columns,
        "units": units,
    }
    given |= {"inputs": names(inputs), "ignore": names(ignore), "noise": noise, "pd": pd}
    given |= {"fps": fps, "scale": scale, "origin": origin, "up": up, "quaternions": quaternions}
    files, given = with_study(paths(logs), given)
    world = open_scene(given["scene"], given["keyframe"])
    study, *_ = read_study(files, world, study_options(given))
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
