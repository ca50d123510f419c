"""The usual moves, and one for switches that are alike."""

from collections.abc import Iterator
from functools import partial

from unmodeled._discover.from_rest.prior import first_terms, has_a_cause
from unmodeled._discover.grammar.shapes import GAUSSIAN, OFFSET
from unmodeled._discover.grammar.structure import Structure, Term
from unmodeled._discover.moves import Move, Moves
from unmodeled._discover.moves.grammar import Terms
from unmodeled._discover.scoring.regression import Regression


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
