"""A log and its channels, as every later layer sees them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from unmodeled._types import Array

Role = Literal["input", "pose", "joint", "sensor", "reading"]
Source = Literal["", "actuator", "body", "site", "joint", "sensor"]

POSITION = ("x", "y", "z")
QUATERNION = ("qw", "qx", "qy", "qz")
EULER = ("roll", "pitch", "yaw")
VELOCITY = ("vx", "vy", "vz", "speed", "wx", "wy", "wz")


@dataclass(frozen=True)
class Channel:
    """What one column means.

    `source`, `target` and `part` locate it in the scene, in the scene's spelling:

    | role    | source       | part                                                  |
    | ------- | ------------ | ----------------------------------------------------- |
    | input   | actuator     | ctrl, or for its further controls ctrl.1, ctrl.2, ... |
    | input   | (none)       | (none): an input that only mechanisms see             |
    | pose    | body or site | one of POSITION, QUATERNION, EULER, VELOCITY          |
    | joint   | joint        | pos, vel or effort                                    |
    | joint   | actuator     | force, and likewise force.1, ...                      |
    | sensor  | sensor       | the component's index as text: "0", "1", ...          |
    | reading | body         | the rest of the name: "charge" for `cart.charge`      |
    | reading | (none)       | (none)                                                |
    """

    name: str
    role: Role
    source: Source = ""
    target: str = ""
    part: str = ""
    unit: str = ""

    @cached_property
    def key(self) -> str:
        """The same for every spelling of one quantity."""
        if self.source and self.role != "reading":
            return f"{self.source}:{self.target}:{self.part}"
        return self.name.casefold()

    @property
    def component(self) -> int:
        """Which of an actuator's controls or forces it is."""
        return int(self.part.partition(".")[2] or 0)


@dataclass(frozen=True, eq=False)
class Log:
    """One episode: `values[row, channel]` at `time[row]`, in seconds on the log's own clock.

    A measurement is NaN where it was not measured. Inputs are never NaN.
    """

    name: str
    time: Array
    channels: tuple[Channel, ...]
    values: Array

    @property
    def seconds(self) -> float:
        return float(self.time[-1] - self.time[0])

    @property
    def inputs(self) -> tuple[Channel, ...]:
        return tuple(channel for channel in self.channels if channel.role == "input")

    @property
    def measured(self) -> tuple[Channel, ...]:
        return tuple(channel for channel in self.channels if channel.role != "input")

    def columns(self, channels: tuple[Channel, ...]) -> Array:
        """The values of `channels`, (rows, channels), with NaN for those that the log lacks."""
        index = {channel.key: i for i, channel in enumerate(self.channels)}
        table = np.full((len(self.time), len(channels)), np.nan)
        for i, channel in enumerate(channels):
            if channel.key in index:
                table[:, i] = self.values[:, index[channel.key]]
        return table

    def head(self, rows: int) -> "Log":
        return replace(self, time=self.time[:rows], values=self.values[:rows])
