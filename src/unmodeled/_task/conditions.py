"""Conditions on channels at one instant, as plain data.

A margin is positive just where the condition holds. It is 1 in the middle of what is allowed and
falls smoothly on the way out, so that different conditions can be compared and added.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, Protocol

import numpy as np

from unmodeled._arm.cell import STEP
from unmodeled._types import Array

Values = Mapping[str, Array]


class Condition(Protocol):
    def margin(self, now: Values, before: Values) -> Array:
        """From each channel's values at this step and at the last."""
        ...


@dataclass(frozen=True)
class Within:
    """Each channel is nearer to its `centre` than its `half` width."""

    channels: tuple[str, ...]
    centre: tuple[float, ...]
    half: tuple[float, ...]

    def margin(self, now: Values, before: Values) -> Array:
        parts = zip(self.channels, self.centre, self.half, strict=True)
        return jointly([1 - np.abs(now[name] - centre) / half for name, centre, half in parts])


@dataclass(frozen=True)
class Beyond:
    """A channel is above `limit`, or below it if `room` is negative. So far past it is ample."""

    channels: tuple[str]
    limit: float
    room: float

    def margin(self, now: Values, before: Values) -> Array:
        return np.minimum((now[self.channels[0]] - self.limit) / self.room, 1)


@dataclass(frozen=True)
class InLine:
    """Some bodies, each `length` long, lie end to end in any order, to within `slack`."""

    bodies: tuple[str, ...]
    length: float
    slack: float

    def margin(self, now: Values, before: Values) -> Array:
        places = np.array([[now[f"{body}.{axis}"] for axis in "xyz"] for body in self.bodies])
        yaws = np.array([now[f"{body}.yaw"] for body in self.bodies])
        ways = np.stack([np.cos(yaws), np.sin(yaws), 0 * yaws], axis=1)
        misses = []
        for pair in combinations(range(len(places)), 2):
            apart = places[pair[0]] - places[pair[1]]
            ends = [self.length * ways[i] * np.sign((ways[i] * apart).sum(axis=0)) for i in pair]
            misses.append(np.max([np.linalg.norm(apart - end, axis=0) for end in ends], axis=0))
        # All that are far apart are equally far from being joined.
        joints = np.minimum(np.sort(misses, axis=0)[: len(places) - 1] / self.slack, 3)
        return jointly(list(1 - joints))


@dataclass(frozen=True)
class Near:
    """The point that the channels make is within `radius` of `target`."""

    channels: tuple[str, ...]
    target: tuple[float, ...]
    radius: float

    def margin(self, now: Values, before: Values) -> Array:
        gaps = [now[name] - aim for name, aim in zip(self.channels, self.target, strict=True)]
        return 1 - np.linalg.norm(gaps, axis=0) / self.radius


@dataclass(frozen=True)
class Vertical:
    """One of a body's own axes is within `radians` of straight up or straight down."""

    body: str
    axis: Literal["x", "y", "z"]
    radians: float

    def margin(self, now: Values, before: Values) -> Array:
        roll, pitch = now[f"{self.body}.roll"], now[f"{self.body}.pitch"]
        ups = np.sin(pitch), np.cos(pitch) * np.sin(roll), np.cos(pitch) * np.cos(roll)
        return 1 - np.arccos(np.abs(ups["xyz".index(self.axis)])) / self.radians


@dataclass(frozen=True)
class Still:
    """Over the last step, a body moved slower than `speed`."""

    body: str
    speed: float

    def margin(self, now: Values, before: Values) -> Array:
        moved = [now[f"{self.body}.{axis}"] - before[f"{self.body}.{axis}"] for axis in "xyz"]
        return 1 - np.linalg.norm(moved, axis=0) / STEP / self.speed


@dataclass(frozen=True)
class Not:
    condition: Condition

    def margin(self, now: Values, before: Values) -> Array:
        return np.minimum(-self.condition.margin(now, before), 1)


@dataclass(frozen=True)
class Enough:
    """At least `count` of some conditions hold."""

    count: int
    conditions: tuple[Condition, ...]

    def margin(self, now: Values, before: Values) -> Array:
        margins = np.sort([condition.margin(now, before) for condition in self.conditions], axis=0)
        return jointly(list(np.maximum(margins[-self.count :], -1)))


def subjects_of(condition: Condition) -> set[str]:
    """The objects that a condition speaks of. A channel's object is its name up to the dot."""
    if isinstance(condition, Not):
        return subjects_of(condition.condition)
    names = (*getattr(condition, "channels", ()), getattr(condition, "body", ""))
    names += getattr(condition, "bodies", ())
    return {name.partition(".")[0] for name in names if name}


def channels_of(condition: Condition) -> set[str]:
    """Those that it names."""
    inner = [condition.condition] if isinstance(condition, Not) else []
    inner += getattr(condition, "conditions", ())
    return {*getattr(condition, "channels", ())}.union(*map(channels_of, inner))


def aims_of(condition: Condition) -> dict[str, float]:
    """The value that a condition wants for each channel, if it names any."""
    if isinstance(condition, Within | Near):
        middle = condition.centre if isinstance(condition, Within) else condition.target
        return dict(zip(condition.channels, middle, strict=True))
    return {}


def jointly(margins: list[Array]) -> Array:
    """The least margin where all hold. Elsewhere shortfalls add, so progress on any one shows."""
    stacked = np.array(np.broadcast_arrays(*margins))
    least = stacked.min(axis=0)
    return np.where(least > 0, least, np.minimum(stacked, 0).sum(axis=0))
