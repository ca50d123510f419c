"""Numbers that a law can depend on."""

from typing import TYPE_CHECKING

import numpy as np

from unmodeled._discovery.grammar.part import Evaluation, Part
from unmodeled._discovery.grammar.subjects import Point, Subject
from unmodeled._discovery.words import identifier, literal
from unmodeled._types import Array

if TYPE_CHECKING:
    from unmodeled._discovery.scribe import Scribe

_WORDS = {"x": "x", "y": "y", "z": "height", "pos": "position", "vel": "velocity"}


class Signal(Part):
    """`label` starts the names of knobs and variables that are derived from it."""

    @property
    def periodic(self) -> bool:
        """Whether things commonly repeat along it."""
        return False

    @property
    def label(self) -> str:
        return ""


class Input(Signal):
    """One that `rests` is zero before a log begins. Any other has its first value."""

    name: str
    in_unit: str = ""
    rests: bool = True

    def value(self, at: Evaluation) -> Array:
        return at.trace.sim.input(self.name)[None]

    def code(self, scribe: "Scribe") -> str:
        return f"sim.input({literal(self.name)})"

    @property
    def label(self) -> str:
        return identifier(self.name)

    @property
    def noun(self) -> str:
        return f"the input {self.name}"

    @property
    def unit(self) -> str:
        return self.in_unit


class State(Signal):
    """A number on a subject's handle, such as `z`, `speed`, `pos`, `value` or `start`."""

    of: Subject
    attribute: str
    in_unit: str = ""

    def value(self, at: Evaluation) -> Array:
        return self.of.read(at, self.attribute)

    def code(self, scribe: "Scribe") -> str:
        return f"{scribe(self.of)}.{self.attribute}"

    @property
    def periodic(self) -> bool:
        return self.attribute in ("pos", "x", "y")

    @property
    def noun(self) -> str:
        if self.attribute in ("value", "start"):
            return self.of.noun if self.attribute == "value" else "its value when the log began"
        owner = "its" if hasattr(self.of, "kinds") else f"{self.of.noun}'s"
        return f"{owner} {_WORDS.get(self.attribute, self.attribute)}"

    @property
    def unit(self) -> str:
        return self.in_unit


class Time(Signal):
    cost = 1.0

    def value(self, at: Evaluation) -> Array:
        return at.trace.time[None]

    def code(self, scribe: "Scribe") -> str:
        return "sim.time"

    @property
    def periodic(self) -> bool:
        return True

    @property
    def noun(self) -> str:
        return "the time since the log began"

    @property
    def unit(self) -> str:
        return "s"


class Distance(Signal):
    cost = 0.2
    of: Subject
    to: Subject

    def value(self, at: Evaluation) -> Array:
        return np.sqrt(((at(self.of) - at(self.to)) ** 2).sum(axis=0))

    def code(self, scribe: "Scribe") -> str:
        return f"distance({scribe(self.of)}, {scribe(self.to)})"

    @property
    def noun(self) -> str:
        return f"the distance to {self.to.noun}"

    @property
    def unit(self) -> str:
        return "" if isinstance(self.of, Point) else "m"


class Difference(Signal):
    cost = 0.0
    a: Signal
    b: Signal

    def value(self, at: Evaluation) -> Array:
        return at(self.a) - at(self.b)

    def code(self, scribe: "Scribe") -> str:
        return f"({scribe(self.a)} - {scribe(self.b)})"

    @property
    def noun(self) -> str:
        return f"how far {self.a.noun} exceeds {self.b.noun}"

    @property
    def unit(self) -> str:
        return self.a.unit if self.a.unit == self.b.unit else self.b.unit or self.a.unit


class Facing(Signal):
    """How squarely a body's broad face, whose normal is its axis `normal`, meets a direction."""

    cost = 0.6
    of: Subject
    normal: str
    way: Part

    def value(self, at: Evaluation) -> Array:
        return np.abs((self.of.read(at, self.normal) * at(self.way)).sum(axis=0))

    def code(self, scribe: "Scribe") -> str:
        return scribe.let(
            "facing", f"np.abs(dot({scribe(self.of)}.{self.normal}, {scribe(self.way)}))"
        )

    @property
    def noun(self) -> str:
        return "how squarely its broad face meets that direction"
