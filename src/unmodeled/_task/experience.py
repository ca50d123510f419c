"""What a world gives back: observations, outcomes and episodes, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from unmodeled._arm.controller import Hand
from unmodeled._arm.switches import SwitchState
from unmodeled._logs.log import EULER, POSITION, Log
from unmodeled._physics.rotations import from_euler
from unmodeled._task.level import Level
from unmodeled._types import Array


def poses_of(thing: str, values: Mapping[str, Any]) -> Array:
    """(7, ...): its position and wxyz, from channels by name. A round thing is taken as upright."""
    place = np.array([values[f"{thing}.{part}"] for part in POSITION])
    angles = np.array([values.get(f"{thing}.{part}", 0 * place[0]) for part in EULER])
    return np.concatenate([place, from_euler(angles)])


def mean_pose(poses: Array) -> Array:
    """Of (7, n) that lie close together, but for a few."""
    middle = poses[:, np.argmin(np.abs(poses[:3].T - np.median(poses[:3], axis=1)).sum(axis=1))]
    quat = (poses[3:] * np.sign(middle[3:] @ poses[3:])).mean(axis=1)
    gaps = np.linalg.norm(poses[:3].T - middle[:3], axis=1)
    place = poses[:3, gaps <= 4 * np.median(gaps)].mean(axis=1)
    return np.concatenate([place, quat / np.linalg.norm(quat)])


@dataclass(frozen=True)
class Observation:
    """The present instant. `row` counts from the episode's start, and `step` from the run's.

    `values` has every channel, with inputs as they last were, except that a switch shows what it
    will be in the coming step. `touched` names the things that the arm touched in the last step.
    """

    step: int
    row: int
    values: Mapping[str, float]
    solved: bool
    touched: tuple[str, ...] = ()
    hand: Hand | None = None
    switches: tuple[SwitchState, ...] = ()

    def pose(self, thing: str) -> Array:
        """A thing's measured position and wxyz."""
        return poses_of(thing, self.values)


@dataclass(frozen=True)
class Event:
    """`subject` is a call, as text, for a start or an end, and otherwise a thing or a switch."""

    row: int
    kind: Literal["start", "end", "grasp", "release", "touch", "leave", "on", "off", "solved"]
    subject: str = ""
    failure: str = ""


@dataclass(frozen=True)
class Outcome:
    """How an action ended. `failure` is the reason that it failed, or ""."""

    steps: int
    failure: str
    stopped: bool
    observation: Observation
    events: tuple[Event, ...]


@dataclass(frozen=True, eq=False)
class Recording:
    """A level from its start or a reset until `last`, with a row of the log for every step.

    `touched`, (rows, things), says what the arm touched in the step that led to each row.
    """

    level: Level
    log: Log
    events: tuple[Event, ...]
    touched: Array
    last: Observation

    @property
    def columns(self) -> dict[str, Array]:
        return dict(zip((c.name for c in self.log.channels), self.log.values.T, strict=True))

    def without_arm(self, shortest: int = 2) -> list[Log]:
        """The stretches in which the arm touched no thing, as logs of the scene without the arm."""
        free = np.concatenate([[False], ~self.touched.any(axis=1), [False]])
        edges = np.flatnonzero(np.diff(free)).reshape(-1, 2)
        channels = self.level.bare_channels
        values = self.log.columns(channels)
        return [
            Log(f"{self.log.name}-{first}", self.log.time[first:end], channels, values[first:end])
            for first, end in edges
            if end - first >= shortest
        ]
