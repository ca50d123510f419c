"""The things that a law speaks of: bodies of some kinds, a joint, a reading, or a place."""

from collections.abc import Sequence
from itertools import combinations, product
from typing import TYPE_CHECKING, Any

import numpy as np

from unmodeled._discovery.grammar.part import Evaluation, Knob, Part
from unmodeled._discovery.words import identifier, listed, literal
from unmodeled._types import Array

if TYPE_CHECKING:
    from unmodeled._discovery.scribe import Scribe


class Subject(Part):
    """One or more objects, with a handle each. Its value is their positions."""

    cost = 0.0

    def handles(self, at: Evaluation) -> list[Any]:
        raise NotImplementedError

    def read(self, at: Evaluation, attribute: str) -> Array:
        return np.stack([getattr(handle, attribute) for handle in self.handles(at)], axis=-2)

    def value(self, at: Evaluation) -> Array:
        return self.read(at, "pos")

    def position(self, scribe: "Scribe") -> str:
        return f"{scribe(self)}.pos"


class Bodies(Subject):
    """Every body of some kinds. A law about them carries over to a scene with more."""

    kinds: tuple[str, ...]

    def handles(self, at: Evaluation) -> list[Any]:
        return at.trace.sim.bodies(*self.kinds)

    @property
    def variables(self) -> tuple[str, ...]:
        return (identifier(self.kinds[0]) if len(self.kinds) == 1 else "body",)

    @property
    def source(self) -> str:
        return f"sim.bodies({', '.join(map(literal, self.kinds))})"

    def code(self, scribe: "Scribe") -> str:
        return scribe.loop(self)

    @property
    def noun(self) -> str:
        return f"each {self.kinds[0]}" if len(self.kinds) == 1 else f"each of {listed(self.kinds)}"


class Kin(Bodies):
    """Readings of no body whose `names` differ only in a number, such as the levels of tanks."""

    names: tuple[str, ...]

    def handles(self, at: Evaluation) -> list[Any]:
        return [at.trace.sim.reading(name) for name in self.names]

    @property
    def source(self) -> str:
        return f"map(sim.reading, ({', '.join(map(literal, self.names))}))"


class Pairs(Bodies):
    """The first of every two bodies of some kinds."""

    def pairs(self, at: Evaluation) -> list[tuple[Any, Any]]:
        return list(combinations(super().handles(at), 2))

    def handles(self, at: Evaluation) -> list[Any]:
        return [first for first, _ in self.pairs(at)]

    @property
    def variables(self) -> tuple[str, ...]:
        return (*super().variables, "other")

    @property
    def source(self) -> str:
        return f"combinations({super().source}, 2)"


class Partner(Subject):
    """The second of each pair."""

    of: Pairs

    def handles(self, at: Evaluation) -> list[Any]:
        return [second for _, second in self.of.pairs(at)]

    def code(self, scribe: "Scribe") -> str:
        return scribe.partner(self.of)

    @property
    def noun(self) -> str:
        return "each other one"


class One(Subject):
    """A single `what` by its name: a body, a site, a joint or a reading."""

    what: str
    name: str

    def handles(self, at: Evaluation) -> list[Any]:
        return [getattr(at.trace.sim, self.what)(self.name)]

    def code(self, scribe: "Scribe") -> str:
        return scribe.let(identifier(self.name), f"sim.{self.what}({literal(self.name)})")

    @property
    def noun(self) -> str:
        return self.name if self.what == "reading" else f"the {self.what} {self.name}"


class Readings(Subject):
    """One reading of each of some bodies."""

    of: Bodies
    name: str

    def handles(self, at: Evaluation) -> list[Any]:
        return [body.reading(self.name) for body in self.of.handles(at)]

    def code(self, scribe: "Scribe") -> str:
        return scribe.let(identifier(self.name), f"{scribe(self.of)}.reading({literal(self.name)})")

    @property
    def noun(self) -> str:
        return f"the {self.name} of {self.of.noun}"


class Point(Subject):
    """Readings such as `dot.x` and `dot.y`, as one point.

    It stands where it was when the step began or, if `moved`, where this step has already put it.
    """

    name: str
    readings: tuple[One, ...]
    moved: bool = False

    def value(self, at: Evaluation) -> Array:
        table = at.trace.after if self.moved else at.trace.before
        parts = [table[reading.name.casefold()] for reading in self.readings]
        return np.array([*parts, 0 * parts[0]][:3])[:, None]

    def code(self, scribe: "Scribe") -> str:
        parts = [*(f"{scribe(reading)}.value" for reading in self.readings), "0"][:3]
        return scribe.let(identifier(self.name), f"vector({', '.join(parts)})")

    def position(self, scribe: "Scribe") -> str:
        return scribe(self)

    @property
    def noun(self) -> str:
        return f"the new place of {self.name}" if self.moved else self.name


class Somewhere(Subject):
    """A place that the scene does not mark. It lies along the `axes` on which `near` moves."""

    cost = 1.0
    near: Subject
    axes: tuple[int, ...]
    second: bool = False

    @property
    def count(self) -> int:
        return len(self.axes)

    def _visited(self, at: Evaluation) -> Array:
        return at(self.near)[list(self.axes)].reshape(len(self.axes), -1)

    def remoteness(self, at: Evaluation, where: Sequence[float]) -> float:
        """How far a position is from the middle of what was visited, in deviations."""
        visited = self._visited(at)
        return float(
            np.linalg.norm(where - visited.mean(axis=1)) / np.sqrt(visited.var(axis=1).sum())
        )

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        reach = float(self._visited(at).std(axis=1).max())
        unit = "" if isinstance(self.near, Point) else "m"
        return [Knob(f"centre_{'xyz'[axis]}", unit, reach) for axis in self.axes]

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        shares = np.linspace(0.03, 0.97, (9, 4, 3)[len(self.axes) - 1])
        return list(product(*np.quantile(self._visited(at), shares, axis=1).T.tolist()))

    def value(self, at: Evaluation) -> Array:
        place = at(self.near).copy()
        place[list(self.axes)] = np.array(at.settings[self])[:, None, None]
        return place

    def code(self, scribe: "Scribe") -> str:
        near, of_readings = scribe(self.near), isinstance(self.near, Point)
        parts = [
            f"{near}[{i}]" if of_readings else f"{near}.{axis}" for i, axis in enumerate("xyz")
        ]
        for axis, knob in zip(self.axes, scribe.knobs(self), strict=True):
            parts[axis] = knob
        return scribe.let("centre", f"vector({', '.join(parts)})")

    def position(self, scribe: "Scribe") -> str:
        return scribe(self)

    @property
    def noun(self) -> str:
        return f"{'another' if self.second else 'an'} unmarked centre"
