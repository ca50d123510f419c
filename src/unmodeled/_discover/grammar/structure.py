"""A model's structure: a sum of terms, each an effect times a product of expressions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from unmodeled._discover.grammar.expression import Expression, Form, Signal, Subject
from unmodeled._discover.grammar.shapes import CUBE, SIGN, SIGNED_SQUARE, SIZE, SQUARE

CONSTANT_PRICE = 3.5
"""Nats. It is about half the logarithm of the rows in a usual set of logs, as Schwarz has it."""
FOR_A_NAMESAKE = 4.0
"""A switch most likely acts near what it is named after."""
_WARINESS, _AGAIN, _UNLIKELY, _OF_A_SENSORS_SCALE = 2.5, 1.0, 2.5, 0.25
_PLAIN = {
    *("lag", "settled lag", "delay", "resonance", "offset", "difference", "sign", "square"),
    *("signed square", "cube", "length", "heading", "toward", "along", "across", "cross"),
}
_VALUE_IN_A_TABLE = 0.7 * CONSTANT_PRICE
_TIMES_X: Mapping[object, Form] = {SIGN: SIZE, SIZE: SIGNED_SQUARE, SQUARE: CUBE}


class Port(NamedTuple):
    """One number that mechanisms can add to. A push may be `at` a site of its body."""

    kind: Literal[
        "push",
        "turn",
        "drive",
        "command",
        "parameter",
        "rate",
        "acceleration",
        "report",
        "weld",
        "limit",
    ]
    name: str
    axis: int = 0
    at: str = ""


@dataclass(frozen=True)
class Effect:
    """Where a term acts. For each object of its subject, `ports` has what it adds to, and a factor.

    A port's name there is code, for an object or a text. The lines of `code` apply a {value}.
    An effect that `changes` a signal adds to that, or takes its place. `noun` names its value.
    `subjects` has any further ones that its code names. Effects of one `family` are on like parts.
    No law may feed the signal that it `settles` back to make it run away. A force against the
    `heading` is dry friction.
    """

    noun: str
    unit: str
    subject: Subject | None
    ports: tuple[tuple[Port, float], ...]
    code: tuple[str, ...]
    name: str
    words: str
    changes: Expression | None = None
    price: float = 3.0
    subjects: tuple[Subject, ...] = ()
    family: str = ""
    settles: Expression | None = field(default=None, compare=False)
    heading: Expression | None = field(default=None, compare=False)

    def __hash__(self) -> int:
        return hash((self.noun, self.words))

    @property
    def kind(self) -> str:
        return self.ports[0][0].kind

    @property
    def vector(self) -> bool:
        return self.kind in ("push", "turn")

    def relative(self, head: Form | Signal) -> str:
        """What something is called, but for the name of this effect's subject."""
        if not isinstance(head, Signal):
            return head.name
        return head.code.partition(".")[2] if head.subjects == (self.subject,) else head.code


@dataclass(frozen=True)
class Term:
    """One that `replaces` the signal that its effect changes may have its coefficient `held` at 1.

    A term with no subject and no code is a correction of one of the engine's parameters.
    """

    effect: Effect
    direction: Expression | None = None
    factors: tuple[Expression, ...] = ()
    replaces: bool = False
    held: bool = False

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.effect, self.direction, self.factors, self.replaces, self.held))

    def __repr__(self) -> str:
        sign = "=" if self.replaces else "+="
        product = " * ".join(map(repr, self.expressions)) or 1
        return f"{self.effect.name} {self.effect.noun} {sign} {product}"

    @property
    def corrects(self) -> str:
        """The parameter's name, if it is a correction."""
        return "" if self.effect.code else self.effect.name

    @property
    def is_event(self) -> bool:
        """Whether it forms or breaks a bond, or stops a reading. No linear model follows those."""
        return self.effect.kind in ("weld", "limit")

    @cached_property
    def expressions(self) -> tuple[Expression, ...]:
        return (*self.factors, self.direction) if self.direction else self.factors

    @cached_property
    def parts(self) -> tuple[Expression, ...]:
        return tuple(dict.fromkeys(part for each in self.expressions for part in each.parts))

    @cached_property
    def tunable(self) -> tuple[Expression, ...]:
        return tuple(part for part in self.parts if part.values)

    @cached_property
    def knobs(self) -> list[tuple[Expression, int]]:
        """Each constant, as its part and its place there."""
        return [(part, i) for part in self.tunable for i in range(len(part.values))]

    @cached_property
    def key(self) -> str:
        """The same for all values of the constants."""
        own = "*".join(each.key for each in self.expressions)
        return f"{self.effect.noun} {self.effect.words}{'=' * self.replaces}{'1' * self.held}:{own}"

    @cached_property
    def pattern(self) -> str:
        """The same for one law on all parts of a family, or on any other like things."""
        if not self.effect.family:
            read = (self.effect.relative(part.head) for x in self.expressions for part in x.parts)
            return f"{self.effect.noun} {[*read]} {self.replaces} {self.held}"
        shapes = sorted(
            " ".join(getattr(part.head, "quantity", part.head.name) for part in factor.parts)
            for factor in self.factors
        )
        return f"{self.effect.family} {shapes} {self.replaces} {self.held}"

    @property
    def outline(self) -> tuple[object, ...]:
        """Where it acts, and what its factors read and remember, whatever their shapes."""
        read = (part.head for factor in self.factors for part in factor.parts)
        return self.effect, frozenset(h for h in read if isinstance(h, Signal) or h.remembers)

    def with_factors(self, factors: Sequence[Expression]) -> "Term":
        """`x` times its sign, size or square has one spelling, lest a law be its own rival."""
        own = [*factors]
        for x in (x for x in factors if x.head in _TIMES_X and x.arguments[0] in own):
            own.remove(x.arguments[0])
            own[own.index(x)] = _TIMES_X[x.head](*x.arguments)
        return replace(self, factors=tuple(sorted(own, key=lambda factor: factor.key)))

    def without(self, factor: Expression) -> "Term":
        at = self.factors.index(factor)
        return replace(self, factors=self.factors[:at] + self.factors[at + 1 :])

    def replaced(self, new: Mapping[Expression, Expression]) -> "Term":
        if new.keys().isdisjoint(self.parts):
            return self
        turned = replace(self, direction=self.direction and self.direction.replaced(new))
        return turned.with_factors([factor.replaced(new) for factor in self.factors])

    def retuned(self, values: Mapping[Expression, tuple[float, ...]]) -> "Term":
        if not self.tunable:
            return self
        factors = tuple(factor.retuned(values) for factor in self.factors)
        return replace(
            self, direction=self.direction and self.direction.retuned(values), factors=factors
        )


def price(terms: Sequence[Term]) -> float:
    """The negative logarithm of a structure's prior and of its constants' Occam factors."""
    total, seen, places = 0.0, set[object](), dict[str, Effect]()
    for term in terms:
        again = (term.parts or term.effect.family) and places.setdefault(
            term.pattern, term.effect
        ) != term.effect
        total += CONSTANT_PRICE * (not term.held and not term.corrects)
        total += _AGAIN + CONSTANT_PRICE * len(term.knobs) if again else 0
        total += 0 if again else term.effect.price * (0.6 if term.effect in seen else 1)
        for part in () if again else term.parts:
            each = _VALUE_IN_A_TABLE if part.head.name == "table" else CONSTANT_PRICE
            nested = any(inner.values for inner in part.arguments)
            total += (
                0.5
                if part in seen
                else part.head.price + each * len(part.values) + nested * part.head.price / 2
            )
        total += _UNLIKELY * _reverses(term) - FOR_A_NAMESAKE * at_a_namesake(term.factors)
        seen |= {term.effect, *term.parts}
    return total


def at_a_namesake(factors: Sequence[Expression]) -> bool:
    """Whether they read an input, and the place of something that has the same name."""
    signals = [signal for x in factors for signal in x.signals]
    places = (s for s in signals if s.unit == "m" and s.quantity != "input")
    inputs = {s.name.casefold() for s in signals if s.quantity == "input"}
    return any(subject.words.casefold() in inputs for s in places for subject in s.subjects)


def _is_odd(part: Expression) -> bool:
    """A memory begins at 0, and if its signal is far from that, its swing may serve as a clock.

    What is plain of a distance is to fade with it, and a polynomial of it is not.
    """
    if not isinstance(form := part.head, Form):
        return False
    if [inner.head.name for inner in part.parts[-3:-1]] == ["toward", "length"]:
        return form.name not in ("decay", "Gaussian", "offset")
    swings = form.name in ("lag", "resonance") and any(map(part.reads, ("reading", "position")))
    return swings or form.name not in _PLAIN


def _reverses(term: Term) -> bool:
    """Whether a force changes its sign at some place. With the place, one usually just fades."""
    places = (x for x in term.factors if x.head.name == "offset" and term.direction)
    return any(all(signal.quantity == "position" for signal in x.signals) for x in places)


def _price_of_its_size(term: Term, coefficient: float) -> float:
    """A sensor's scale is never far off, and a drag seldom has the wrong sign."""
    if term.effect.kind == "report" and term.factors == (term.effect.changes,):
        return (coefficient / _OF_A_SENSORS_SCALE) ** 4
    return _UNLIKELY * pumps(term, coefficient)


def pumps(term: Term, coefficient: float) -> bool:
    """Whether it is a drag with the wrong sign."""
    read = {signal.quantity for x in term.expressions for signal in x.signals}
    way = term.direction or (term.factors[0] if term.factors else None)
    along = way and {form.name for form in way.forms} <= {"heading", "sign", "signed square"}
    moves = term.effect.kind in ("push", "turn", "drive")
    if way and term.effect.kind == "acceleration":  # Another reading's rate may well pull it along.
        moves = all(term.effect.code[0].startswith(f"{s.code} ") for s in way.signals)
    return bool(moves and along and read == {"velocity"} and coefficient > 0)


@dataclass(frozen=True, eq=False)
class Structure:
    """Each term with its coefficient, and by key the order of each reading that is not of order 1.

    A reading of order 2 has a hidden rate, and one of order 0 is no state: it is only reported.
    """

    coefficients: Mapping[Term, float] = field(default_factory=dict)
    orders: Mapping[str, int] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Term]:
        return iter(self.coefficients)

    def __repr__(self) -> str:
        return "; ".join(f"{term} [{value:.4g}]" for term, value in self.coefficients.items())

    @cached_property
    def key(self) -> str:
        shared = len({part for term in self for part in term.tunable})
        return f"{sorted(term.key for term in self.written)} {shared} {sorted(self.orders.items())}"

    @cached_property
    def outline(self) -> frozenset[object]:
        return frozenset(term.outline for term in self.laws)

    @cached_property
    def price(self) -> float:
        unlikely = sum(_price_of_its_size(*each) for each in self.coefficients.items())
        return price(list(self)) + unlikely + CONSTANT_PRICE * [*self.orders.values()].count(2)

    @property
    def is_timed(self) -> bool:
        """Whether it reads the clock, with which it could follow anything that one log does."""
        read = (signal for term in self.laws for x in term.expressions for signal in x.signals)
        return any(signal.quantity == "time" for signal in read)

    @cached_property
    def wary_price(self) -> float:
        """Where no law reaches the noise, all but the plainest parts may just follow quirks."""
        laws = {term.pattern: term for term in self.laws}.values()
        parts = {part for term in laws for part in term.parts}
        forms = (part for part in parts if _is_odd(part))
        odd = sum(part.head.price + CONSTANT_PRICE * len(part.values) for part in forms)
        products = sum(max(len(t.factors) - (t.effect.kind != "parameter"), 0) for t in laws)
        totals = sum(part.head.name == "integral" for part in parts)
        free_rates = [*self.orders.values()].count(2)
        loose = self.is_timed + products + totals + free_rates
        return self.price + _WARINESS * (odd + CONSTANT_PRICE * loose)

    @cached_property
    def knobs(self) -> list[tuple[Expression, int]]:
        return list(dict.fromkeys(knob for term in self for knob in term.knobs))

    @property
    def laws(self) -> list[Term]:
        """The terms that are neither corrections nor events."""
        return [term for term in self if not (term.corrects or term.is_event)]

    @property
    def corrections(self) -> list[Term]:
        return [term for term in self if term.corrects]

    @property
    def events(self) -> list[Term]:
        return [term for term in self if term.is_event]

    @property
    def written(self) -> list[Term]:
        return [term for term in self if not term.corrects]
