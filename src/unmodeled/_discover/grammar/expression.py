"""Expressions: trees of forms over the signals that a mechanism can read, with their constants."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from unmodeled._discover.codegen.identifiers import product_of_units

Role = Literal["scale", "level", "number"]
"""A scale is positive. A level is a value of the form's first argument. A number is any other."""


class Constant(NamedTuple):
    """In `unit`, x and y stand for the arguments'. A number varies by about `size`."""

    name: str
    role: Role = "scale"
    unit: str = "x"
    size: float = 1.0


@dataclass(frozen=True)
class Subject:
    """What a law is about. `code` gives the objects of `names`, or yields them in turn."""

    names: tuple[str, ...]
    code: str
    words: str
    loops: bool = False


@dataclass(frozen=True, eq=False)
class Form:
    """`code` is NumPy in the arguments {x} and {y}, and in its constants by their names.

    A memory has `states`, each with its next value, in the order of updating. Those may use {dt}.
    `name` is the field's word for it, and `variable` what a result is called. `price` is in nats.
    `starts` has values of the constants to try on a signal, and none for one that it does not suit.
    Only the `common` forms are tried for a new term. A `passive` one can only resist.
    One that jumps has an `edge`, which is positive where it is high.
    """

    name: str
    code: str
    constants: tuple[Constant, ...] = ()
    unit: str = ""
    variable: str = ""
    starts: Callable[[Any], Sequence[Sequence[float]]] = lambda _: [()]
    states: Mapping[str, str] = field(default_factory=dict)
    price: float = 1.5
    common: bool = False
    passive: bool = False
    knots: tuple[float, ...] = ()
    edge: str = ""

    def __call__(self, *arguments: "Expression", at: Sequence[float] = ()) -> "Expression":
        return Expression(self, arguments, tuple(map(float, at)))

    @property
    def jumps(self) -> bool:
        return any(mark in code for code in (self.code, *self.states.values()) for mark in "<>")

    @property
    def remembers(self) -> bool:
        return bool(self.states) or "{past}" in self.code


@dataclass(frozen=True)
class Signal:
    """A leaf. Its `code` may use `sim` and the names of its `subjects`.

    `quantity` is "input", "time", "position", "angle", "velocity", "effort", "reading", "mass" or
    "". One that has `arrived` is read once the step's other mechanisms have changed it.
    """

    code: str
    name: str
    unit: str = ""
    quantity: str = ""
    subjects: tuple[Subject, ...] = ()
    vector: bool = False
    price: float = 2.0
    arrived: bool = False

    def __call__(self) -> "Expression":
        return Expression(self, (), ())


class Expression:
    """Equal expressions are one: they share their constants and their hidden state."""

    def __init__(
        self, head: Form | Signal, arguments: tuple["Expression", ...], values: tuple[float, ...]
    ) -> None:
        self.head, self.arguments, self.values = head, arguments, values
        self._hash = hash((head, arguments, values))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Expression)
            and self._hash == other._hash
            and (self.head, self.arguments, self.values)
            == (other.head, other.arguments, other.values)
        )

    def __repr__(self) -> str:
        inside = [*map(repr, self.arguments), *(f"{value:.3g}" for value in self.values)]
        return f"{self.head.name}({', '.join(inside)})" if inside else self.head.name

    @cached_property
    def key(self) -> str:
        """The same for all values of the constants."""
        own = self.head.code if isinstance(self.head, Signal) else self.head.name
        arrived = "'" * (isinstance(self.head, Signal) and self.head.arrived)
        return f"{own}{arrived}({','.join(argument.key for argument in self.arguments)})"

    @cached_property
    def parts(self) -> tuple["Expression", ...]:
        """All that it is made of, each after its arguments, and itself last."""
        return tuple(dict.fromkeys([*(p for a in self.arguments for p in a.parts), self]))

    @cached_property
    def tunable(self) -> tuple["Expression", ...]:
        return tuple(part for part in self.parts if part.values)

    @property
    def signals(self) -> Iterator[Signal]:
        return (part.head for part in self.parts if isinstance(part.head, Signal))

    def reads(self, quantity: str) -> bool:
        return any(signal.quantity == quantity for signal in self.signals)

    @property
    def forms(self) -> Iterator[Form]:
        return (part.head for part in self.parts if isinstance(part.head, Form))

    @cached_property
    def subjects(self) -> frozenset[Subject]:
        return frozenset(subject for signal in self.signals for subject in signal.subjects)

    @cached_property
    def unit(self) -> str:
        return self.head.unit if isinstance(self.head, Signal) else self.unit_of(self.head.unit)

    def unit_of(self, pattern: str) -> str:
        """Such as "x*s/y", in which x and y are the arguments' units."""
        units = dict(zip("xy", (argument.unit for argument in self.arguments), strict=False))
        if pattern.startswith("(x)^"):
            return pattern.replace("x", units["x"]) if units["x"] else ""
        above, *below = pattern.split("/")
        return product_of_units(
            *([units.get(u, u) for u in side] for side in (above.split("*"), below))
        )

    def replaced(self, new: Mapping["Expression", "Expression"]) -> "Expression":
        if self in new:
            return new[self]
        return Expression(self.head, tuple(a.replaced(new) for a in self.arguments), self.values)

    def retuned(self, values: Mapping["Expression", tuple[float, ...]]) -> "Expression":
        if not self.tunable:
            return self
        arguments = tuple(argument.retuned(values) for argument in self.arguments)
        return Expression(self.head, arguments, values.get(self, self.values))
