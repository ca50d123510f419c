"""Numbers that a law can depend on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from unmodeled._discovery.grammar.part import Evaluation, Knob, Part
from unmodeled._discovery.grammar.subjects import Subject
from unmodeled._discovery.words import identifier, listed, literal, product_of_units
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
    """One that `rests` is zero before a log begins. Any other has its first value.

    A `free` one drives no actuator.
    """

    name: str
    in_unit: str = ""
    rests: bool = True
    free: bool = True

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


class Blend(Signal):
    """Switches that do the same thing, each by its own amount. The first has a share of 1.

    Those that have been `idle` so far are taken to be alike too, at no cost until they are used.
    """

    inputs: tuple[Input, ...]
    idle: tuple[str, ...] = ()

    @property
    def cost(self) -> float:  # type: ignore[override]
        return -len(self.idle) - 0.3 * (len(self.inputs) - 1)

    @property
    def count(self) -> int:
        return len(self._names) - 1

    @property
    def _names(self) -> list[str]:
        return [*(each.name for each in self.inputs), *self.idle]

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return [Knob(f"{identifier(name)}_share") for name in self._names[1:]]

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        return [(1.0,) * self.count]

    def value(self, at: Evaluation) -> Array:
        shares = zip((1.0, *at.settings[self]), self.inputs, strict=False)
        return np.sum([share * at(each) for share, each in shares], axis=0)

    def code(self, scribe: "Scribe") -> str:
        first, *others = (f"sim.input({literal(name)})" for name in self._names)
        total = scribe.let("switched_on", first)
        for share, other in zip(scribe.knobs(self), others, strict=True):
            scribe.line(f"{total} += {share} * {other}")
        return total

    @property
    def noun(self) -> str:
        return f"a weighted sum of the inputs {listed(self._names)}"


class Tally(Blend):
    """How many of some switches are on."""

    @property
    def cost(self) -> float:  # type: ignore[override]
        return 0.3

    @property
    def count(self) -> int:
        return 0

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return ()

    def value(self, at: Evaluation) -> Array:
        return np.sum([at(each) for each in self.inputs], axis=0)

    def code(self, scribe: "Scribe") -> str:
        return scribe.let("count", f"sum(map(sim.input, ({', '.join(map(literal, self._names))})))")

    @property
    def noun(self) -> str:
        return f"how many of {listed(self._names)} are on"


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
        return self.attribute in ("pos", "x", "y", "z")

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
    """It is dear, since it can stand in for any hidden state that every log builds up alike."""

    cost = 2.0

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


class Product(Signal):
    """Two factors as one, so that a shape or a memory can hold both."""

    cost = 0.4
    a: Signal
    b: Signal

    def value(self, at: Evaluation) -> Array:
        return at(self.a) * at(self.b)

    def code(self, scribe: "Scribe") -> str:
        return f"({scribe(self.a)} * {scribe(self.b)})"

    @property
    def label(self) -> str:
        return self.a.label or self.b.label

    @property
    def noun(self) -> str:
        return f"{self.a.noun} times {self.b.noun}"

    @property
    def unit(self) -> str:
        return product_of_units([self.a.unit, self.b.unit], [])
