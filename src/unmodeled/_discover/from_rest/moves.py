"""The usual moves, one for switches that are alike, and one that only a run can judge."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from itertools import product

import numpy as np

from unmodeled._discover.from_rest.prior import first_terms, has_a_cause
from unmodeled._discover.from_rest.run import RunCandidate
from unmodeled._discover.grammar.expression import Expression
from unmodeled._discover.grammar.geometry import HEADING
from unmodeled._discover.grammar.shapes import GAUSSIAN, OFFSET
from unmodeled._discover.grammar.structure import Structure, Term
from unmodeled._discover.moves import Move, Moves
from unmodeled._discover.moves.grammar import Terms
from unmodeled._discover.scoring.regression import Regression
from unmodeled._types import Array

_OPPOSED = 0.9
"""The share of a force's work that must go against the motion."""


class SwitchMoves(Moves):
    def of(self, structure: Structure) -> list[Move]:
        ways = {(t.effect, t.direction): t for t in structure.laws if t.direction}
        more = (
            Move(f"every switch {term.key}", 0.7, partial(self._every_switch, structure, term))
            for term in ways.values()
        )
        return [*super().of(structure), *more]

    def _every_switch(self, structure: Structure, term: Term, _: Regression) -> Iterator[Terms]:
        """One field for all of them. Where their forces add up, neither part gains alone."""
        slot = self.slots[term.effect]
        plain = first_terms([slot], self.factors.samples)
        alike = [t for t in plain if t.factors and t.direction == term.direction]
        rest = [t for t in structure if (t.effect, t.direction) != (term.effect, term.direction)]
        drags = [t for t in plain if not t.factors and t not in rest][:1]
        for x in slot.own[1:] * (len(alike) > 1):
            for shape, starts in self.factors.applied([OFFSET, GAUSSIAN], x):
                field = shape.retuned({shape: tuple(starts[-1])})
                yield [*rest, *drags, *(t.with_factors([*t.factors, field]) for t in alike)]


class CausedMoves(SwitchMoves):
    """A tether starts every motion itself, so a force with no cause would fit as well as any."""

    def admits(self, term: Term) -> bool:
        return super().admits(term) and has_a_cause(term)


def as_resistances(now: RunCandidate) -> Iterator[Structure]:
    """A force in some place that only ever opposed the motion, as a drag and as dry friction.

    They differ most as a body stops, which a linear model misses. A body may only ever have come
    there under one input, so each is also tried with no input as its gate.
    """
    structure, samples = now.structure, now.samples
    slots = {slot.effect: slot for slot in now.vocabulary.slots}
    for term in (t for t in structure.laws if t.effect.kind == "push" and t.effect in slots):
        ways = slots[term.effect].directions
        velocity = next((x for x in ways if x.unit == "m/s" and not x.arguments), None)
        where = [x for x in term.factors if not x.reads("velocity")]
        if not (velocity and any(x.reads("position") for x in where)):
            continue

        def power(own: Term, velocity: Expression = velocity) -> Array:
            values = (samples.on(own.effect.subject, x) for x in (*own.expressions, velocity))
            return np.sum(reduce(np.multiply, values), axis=0)

        given = structure.coefficients[term] * power(term)
        if not given.sum() < -_OPPOSED * np.abs(given).sum():
            continue
        rest = {other: value for other, value in structure.coefficients.items() if other != term}
        passive = tuple(x for x in where if not x.reads("input"))
        for own, way in product(dict.fromkeys([passive, (*where,)]), (HEADING(velocity), velocity)):
            new = replace(term, direction=way).with_factors([*own])
            if new.key != term.key and (work := power(new).sum()):
                yield replace(structure, coefficients=rest | {new: float(given.sum() / work)})
