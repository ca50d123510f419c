"""A move that takes a push and a drag for the two halves of one drag in a moving medium."""

from collections.abc import Iterator
from itertools import product

from unmodeled._discover.edits.allowed_terms import Grammar, Terms
from unmodeled._discover.grammar import geometry as g
from unmodeled._discover.grammar.expression import Expression
from unmodeled._discover.grammar.shapes import PRODUCT, SATURATION
from unmodeled._discover.grammar.structure import Structure, Term
from unmodeled._discover.scoring.regression import Regression

_FLOWS, _STICKING = (-0.4, 0.4), 0.04
"""As shares of the body's highest speed: the medium's, and the slip at which dry friction fades."""


def may_be_carried(structure: Structure, push: Term) -> bool:
    """Whether it acts along a way of its own, and it or another such force turns on the speed."""
    if push.effect.kind != "push" or not push.direction or push.direction.reads("velocity"):
        return False
    return any(_reads_a_speed(term) for term in structure.laws if term.effect == push.effect)


def _reads_a_speed(term: Term) -> bool:
    return any(x.reads("velocity") for x in term.expressions)


def carried(
    grammar: Grammar, regression: Regression, structure: Structure, term: Term
) -> Iterator[Terms]:
    """A linear, quadratic or dry drag toward a belt, a wind or a current that runs along it.

    Only a linear drag is the sum of two simple terms, so no smaller edit leads to the others.
    """
    slot, seen = grammar.slots[term.effect], grammar.factors.samples.range
    velocity = next((x for x in slot.directions if x.reads("velocity") and not x.arguments), None)
    if not (velocity and term.direction):
        return
    inputs = [x for x in term.parts if x.reads("input") and not x.arguments]
    where = [x for x in term.factors if not (x.reads("velocity") or x.reads("input"))]
    rest = [t for t in structure if t != term]
    without_drags = [t for t in rest if t.effect != term.effect or not _reads_a_speed(t)]
    speed = seen(g.LENGTH(velocity)).size
    ways = [PRODUCT(x, term.direction) for x in inputs] or [term.direction]
    for way, share in product(ways, _FLOWS):
        flow = share * speed / (seen(g.LENGTH(way)).size + 1e-300)
        for direction, factors in _drags(g.TOWARD(velocity, g.STREAM(way, at=[flow])), speed):
            drag = Term(term.effect, direction).with_factors([*where, *factors])
            yield from ([*others, drag] for others in (without_drags, rest))


def _drags(slip: Expression, speed: float) -> Iterator[tuple[Expression, list[Expression]]]:
    yield slip, []
    yield slip, [g.LENGTH(slip)]
    yield g.HEADING(slip), [SATURATION(g.LENGTH(slip), at=[_STICKING * speed])]
