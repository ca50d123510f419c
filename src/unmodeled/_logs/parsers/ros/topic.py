"""A topic's messages as columns, and one clock for all topics."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from unmodeled._types import Array

_FILLERS = {"pose", "pose_stamped", "odom", "odometry", "position", "transform", "data", "raw"}
_FILLERS |= {"twist", "velocity", "state", "wrench"}
_LATENCY = 1.0
"""The seconds by which a stamp may differ from its receipt, and still be on the same clock."""


@dataclass(frozen=True, eq=False)
class Topic:
    """`fields` has numbers or text by path, as `pose.position.x` or `name.0`, for each message.

    Times are seconds. A field that has been given a channel is taken out.
    """

    name: str
    received: Array
    fields: dict[str, Array]

    @property
    def path(self) -> str:
        return self.name.strip("/").replace("/", "_")

    @property
    def owner(self) -> str:
        """`/mocap/puck/pose` is about the puck."""
        words = [word for word in self.name.split("/") if word and word not in _FILLERS]
        return words[-1].removesuffix("_pose") if words else self.path

    @property
    def stamps(self) -> Array:
        """NaN where nobody set one."""
        stamps = self.fields.get("header.stamp", 0 * self.received)
        return np.where(stamps > 0, stamps, np.nan)

    def text(self, field: str) -> str:
        """As most messages have it."""
        values, counts = np.unique(self.fields.get(field, [""]), return_counts=True)
        return str(values[counts.argmax()]).lstrip("/")

    def vector(self, pattern: str, parts: str = "xyz") -> Array | None:
        """(parts, messages), of the first field that matches."""
        for name in (name[:-2] for name in self.fields if name.endswith(".x")):
            if re.fullmatch(pattern, name) and all(f"{name}.{p}" in self.fields for p in parts):
                return np.array([self.fields.pop(f"{name}.{part}") for part in parts])
        return None

    def by_joint(self, field: str) -> Iterator[tuple[str, Array]]:
        """An array whose entries each message names, perhaps in another order."""
        found: dict[str, Array] = {}
        listed = "name" if "name.0" in self.fields else "joint_names"
        for i in range(len(self.fields)):
            if f"{listed}.{i}" not in self.fields or f"{field}.{i}" not in self.fields:
                break
            names, values = self.fields[f"{listed}.{i}"], self.fields.pop(f"{field}.{i}")
            for name in filter(None, dict.fromkeys(names.tolist())):
                own = found.setdefault(name, np.full(len(names), np.nan))
                own[names == name] = values[names == name]
        return iter(found.items())


def common_clock(topics: Sequence[Topic], warn: Callable[[str], None]) -> dict[Topic, Array]:
    """Each message's time on the clock of the topic with the most stamps, or NaN to leave it out.

    Other clocks are tied to that one by when their messages were received.
    """
    first = max(topics, key=lambda topic: np.isfinite(topic.stamps).sum())
    known = np.isfinite(first.stamps)
    received, lags = first.received[known], (first.received - first.stamps)[known]
    same = not known.any() or np.abs(np.quantile(lags, [0.1, 0.9])).max() < _LATENCY

    def on_its_clock(times: Array) -> Array:
        return times if same else times - _smoothed(received, lags, times)

    found = {}
    for topic in topics:
        stamps, arrival = topic.stamps, on_its_clock(topic.received)
        if "points.0.time_from_start" in topic.fields or np.isnan(stamps).mean() > 0.5:
            stamps = np.where(np.isnan(stamps), arrival, stamps)
        elif abs(np.nanmedian(arrival - stamps)) > _LATENCY:
            warn(
                f"{topic.name} is stamped on another clock than {first.name}. The two are matched "
                "by when they were received, so they may differ by their latencies."
            )
            own = np.isfinite(stamps)
            late = _smoothed(stamps[own], (topic.received - stamps)[own], stamps)
            stamps = on_its_clock(stamps + late)
        found[topic] = stamps
    return found


def _smoothed(x: Array, lags: Array, at: Array) -> Array:
    """A lag drifts where simulated time runs slow. Its jitter is left out."""
    parts = np.array_split(np.argsort(x), np.clip(len(x) // 50, min(len(x), 2), 200))
    knots = np.array([(np.median(x[part]), np.median(lags[part])) for part in parts])
    (first, last), inside = knots[[0, -1]], np.interp(at, *knots.T)
    slope = (last[1] - first[1]) / ((last[0] - first[0]) or 1)
    return inside + slope * (at - at.clip(first[0], last[0]))
