"""Faults of a sensor, which change what some channels report and nothing else."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from unmodeled._discovery.grammar.effects import Whole
from unmodeled._discovery.grammar.part import Evaluation, Knob
from unmodeled._discovery.words import listed, literal
from unmodeled._types import Array

if TYPE_CHECKING:
    from unmodeled._discovery.scribe import Scribe


class Fault(Whole):
    """Its one knob is `sound` in a sensor with no fault.

    `size` is how far the channels move or, for a fault of timing, how long the logs last.
    """

    cost = 1.0
    knob: ClassVar[str]
    words: ClassVar[str]
    sound: ClassVar[float] = 0.0
    channels: tuple[str, ...]
    channel_unit: str
    size: float

    def slope(self, time: Array, values: Array) -> Array:
        """How the report of these true values changes with the knob."""
        raise NotImplementedError

    def undone(self, time: Array, values: Array, knob: float) -> Array:
        """The true values behind these reports."""
        raise NotImplementedError

    def reported(self, scribe: "Scribe", channel: str, true: str, knob: str) -> str:
        raise NotImplementedError

    def is_believable(self, knob: float) -> bool:
        raise NotImplementedError

    @property
    def count(self) -> int:
        return 1

    def write(self, scribe: "Scribe", amount: str, along: str) -> None:
        names, (knob,) = ", ".join(map(literal, self.channels)), scribe.knobs(self)
        channel = names if len(self.channels) == 1 else scribe.fresh("channel")
        *lines, value = self.reported(scribe, channel, f"sim.measure({channel})", knob).splitlines()
        lines.append(f"sim.report({channel}, {value})")
        several = [f"for {channel} in ({names}):", *(f"    {line}" for line in lines)]
        scribe.line("\n".join(lines if channel == names else several))

    @property
    def title(self) -> str:
        return f"sensor {self.knob}"

    @property
    def sentence(self) -> str:
        return f"Reports {listed(self.channels)} {self.words}."


class Late(Fault):
    knob, words = "delay", "after a delay"

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return [Knob(self.knob, "s")]

    def is_believable(self, knob: float) -> bool:
        return 0 < knob < self.size / 5

    def slope(self, time: Array, values: Array) -> Array:
        return -np.gradient(values, time)

    def undone(self, time: Array, values: Array, knob: float) -> Array:
        after = np.searchsorted(time, time + knob).clip(1, len(time) - 1)
        share = (time + knob - time[after - 1]) / (time[after] - time[after - 1])
        early, late = values[after - 1], values[after]
        # Nothing lies between the two sides of an angle's wrap, or of a quaternion's flip.
        jumps = np.abs(late - early) > np.ptp(np.nan_to_num(values)) / 2
        mixed = early + np.where(jumps, share.round(), share) * (late - early)
        return np.where(share <= 1, mixed, np.nan)

    def reported(self, scribe: "Scribe", channel: str, true: str, knob: str) -> str:
        return f"{scribe.delay('past', scribe.settings[self][0])}({true}, {knob}, of={channel})"


class Sluggish(Late):
    knob, words = "lag", "after a lag"

    def reported(self, scribe: "Scribe", channel: str, true: str, knob: str) -> str:
        level = scribe.declare("level", "Hidden(0.0, per_object=True)") + f"[{channel}]"
        return f"{level} = sim.lag({level}, {true}, {knob}, settled=True)\n{level}"


class Biased(Fault):
    knob, words = "bias", "with a constant offset"

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return [Knob(self.knob, self.channel_unit, self.size / 10)]

    def is_believable(self, knob: float) -> bool:
        return abs(knob) < self.size / 2

    def slope(self, time: Array, values: Array) -> Array:
        return np.ones_like(values)

    def undone(self, time: Array, values: Array, knob: float) -> Array:
        return values - knob

    def reported(self, scribe: "Scribe", channel: str, true: str, knob: str) -> str:
        return f"{true} + {knob}"


class Scaled(Fault):
    knob, words, sound = "scale", "at the wrong scale", 1.0

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return [Knob(self.knob)]

    def is_believable(self, knob: float) -> bool:
        return 0.55 < knob < 1.6

    def slope(self, time: Array, values: Array) -> Array:
        return values

    def undone(self, time: Array, values: Array, knob: float) -> Array:
        return values / knob

    def reported(self, scribe: "Scribe", channel: str, true: str, knob: str) -> str:
        return f"{knob} * {true}"
