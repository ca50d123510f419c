"""A term is an effect times a direction and some factors. A sketch is a sum of terms."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from unmodeled._discovery.grammar.directions import Direction, Flow, Heading, Wake
from unmodeled._discovery.grammar.effects import Correction, Effect
from unmodeled._discovery.grammar.memory import Lag
from unmodeled._discovery.grammar.part import Part, Settings
from unmodeled._discovery.grammar.shapes import Offset, Shape
from unmodeled._discovery.grammar.signals import Input, Product, Signal, Time
from unmodeled._discovery.grammar.spatial import Distance
from unmodeled._discovery.grammar.subjects import Somewhere
from unmodeled._types import Array


class Term(Part):
    """With `separate`, each object has a coefficient of its own: there are that many."""

    effect: Effect
    direction: Direction | None = None
    factors: tuple[Signal, ...] = ()
    separate: int = 0

    def with_factors(self, factors: Iterable[Signal]) -> "Term":
        return replace(self, factors=tuple(sorted(factors, key=lambda factor: factor.key)))

    def without(self, factor: Signal) -> "Term":
        rest = list(self.factors)
        rest.remove(factor)
        return self.with_factors(rest)

    @property
    def corrects(self) -> str:
        """The name of the existing parameter that this term is a correction of, if it is one."""
        return self.effect.name if isinstance(self.effect, Correction) else ""

    @property
    def price(self) -> float:
        """Its own cost. A corrected parameter is cheaper than any new term."""
        if isinstance(self.effect, Correction):
            return 0.2 if self.effect.doubted else 1.2
        coefficients = self.effect.scaled * (1 + 0.7 * max(self.separate - 1, 0))
        nested = sum(isinstance(p, Shape) and isinstance(p.x, Shape) for p in self.parts)
        return 0.2 + coefficients + 0.15 * len(self.factors) ** 2 + 0.5 * nested

    @cached_property
    def lines(self) -> list[Signal]:
        """Factors by which a force falls off with place in a straight line.

        That is one shape among others, and the worst to extrapolate, so it is priced as they are.
        """
        held = [f for p in self.parts if isinstance(p, Product) for f in (p.a, p.b)]
        scaling = [*held, *self.factors] if held or len(self.factors) > 1 else []
        places = [f for f in scaling if _is_a_place(f.x if type(f) is Offset else f)]
        return places if self.direction else []


def _is_a_place(signal: Signal) -> bool:
    return isinstance(signal, Distance) or getattr(signal, "attribute", "") in ("x", "y", "z")


def complexity(terms: Iterable[Term]) -> float:
    """What it takes to describe some terms, in parameters. A part that they share counts once."""
    parts = {part for term in terms for part in term.parts}
    costs = (p.price if isinstance(p, Term) else p.cost + p.count for p in parts)
    lines = {line for part in parts if isinstance(part, Term) for line in part.lines}
    return round(sum(costs) + 0.9 * len(lines), 6)


@dataclass(frozen=True, eq=False)
class Sketch:
    """Terms, their knobs' settings, and each term's coefficients or its corrected value.

    `misfit` is in nats, by the screen's reckoning.
    """

    terms: tuple[Term, ...] = ()
    settings: Settings = field(default_factory=dict)
    coefficients: Mapping[Term, Array] = field(default_factory=dict)
    misfit: float = 0.0

    @cached_property
    def key(self) -> tuple[str, ...]:
        return tuple(sorted(term.key for term in self.terms))

    @cached_property
    def complexity(self) -> float:
        return complexity(self.terms)

    @cached_property
    def oddity(self) -> float:
        """The part of its complexity that goes beyond a linear model with lags."""
        unusual = Shape | Somewhere | Flow | Wake | Time
        shapes = {p for t in self.terms for p in t.parts if isinstance(p, unusual)}
        plain = {
            p for p in shapes if type(p) is Offset or (type(p) is Lag and isinstance(p.x, Input))
        }
        rare = {term.effect for term in self.terms if term.effect.needs_a_factor}
        odd = sum(part.cost + part.count for part in (shapes - plain) | rare)
        odd += sum(t.separate - 1 for t in self.terms if t.separate and {*t.parts} & shapes - plain)
        odd += sum(
            isinstance(t.direction, Heading) and t.direction.follows_motion for t in self.terms
        )
        return round(odd + sum(max(len(term.factors) - 1, 0) for term in self.terms), 6)

    @property
    def widths(self) -> list[int]:
        """How many coefficients each term has."""
        return [term.separate or 1 for term in self.terms]

    @property
    def laws(self) -> tuple[Term, ...]:
        return tuple(term for term in self.terms if not term.corrects)

    @property
    def corrections(self) -> dict[str, float]:
        return {t.corrects: float(self.coefficients[t][0]) for t in self.terms if t.corrects}
