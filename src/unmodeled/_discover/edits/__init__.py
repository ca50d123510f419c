"""The structures that are one edit away from another."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import combinations, product
from typing import NamedTuple

from unmodeled._discover.edits.adding import (
    additions,
    borrowings,
    companions,
    exchanges,
    generalised,
    siblings,
)
from unmodeled._discover.edits.allowed_terms import Grammar, Terms
from unmodeled._discover.edits.condensing import condensed, surfaces
from unmodeled._discover.edits.editing import edits, mergers, relocations, simplifications
from unmodeled._discover.edits.hidden_states import gatings, modulations
from unmodeled._discover.edits.relative_motion import carried, may_be_carried
from unmodeled._discover.edits.reshaping import curves, rewordings
from unmodeled._discover.grammar.structure import Structure, Term
from unmodeled._discover.scoring.regression import Regression

_OF_A_TERM = {
    relocations: 0.7,
    edits: 1,
    rewordings: 1.2,
    gatings: 1.5,
    modulations: 2.5,
    companions: 3,
    curves: 6,
}
"""Each with its effort."""


class Move(NamedTuple):
    """It gives lists of terms, with first values for their constants. `effort` is in nats."""

    key: str
    effort: float
    candidates: Callable[[Regression], Iterable[Terms]]
    adds: bool = False

    @property
    def kind(self) -> str:
        return self.key.partition(" ")[0]


class Moves(Grammar):
    def of(self, structure: Structure) -> list[Move]:
        def given(
            method: Callable[..., Iterable[Terms]], **terms: Term | Sequence[Term]
        ) -> partial[Iterable[Terms]]:
            return partial(method, self, structure=structure, **terms)

        acting = sorted({term.effect.words for term in structure.laws})
        moves = [
            Move("simplify", 0, given(simplifications)),
            Move(f"add {len(structure.laws)} {acting}", 0.8, given(additions), adds=True),
        ]
        if self.known:
            key = f"borrow {sorted(term.key for term in structure.laws)}"
            moves.append(Move(key, 0.5, given(borrowings), adds=True))
        laws = self.editable(structure)
        for effect in dict.fromkeys(term.effect for term in laws):
            if len(own := [term for term in laws if term.effect == effect]) > 1:
                key = f"replace {sorted(term.key for term in own)}"
                moves.append(Move(key, 0.9, given(exchanges, terms=own)))
        moves += [Move(f"exchanges {t.key}", 4, given(exchanges, terms=[t])) for t in laws[::-1]]
        for terms in surfaces(laws):
            key = f"condense {sorted(term.key for term in terms)}"
            moves.append(Move(key, 0.4, given(condensed, terms=terms)))
        for a, b in combinations(laws, 2):
            if _are_siblings(a, b):
                moves.append(Move(f"merge {a.key} {b.key}", 0.6, given(mergers, a=a, b=b)))
        for term, (method, effort) in product(laws[::-1], _OF_A_TERM.items()):
            key, adds = f"{method.__name__} {term.key}", method in (companions, curves)
            moves.append(Move(key, effort, given(method, term=term), adds))
        for term in {term.pattern: term for term in structure.laws if term.effect.family}.values():
            key = f"siblings {term.pattern} {len(structure.laws)}"
            moves.append(Move(key, 0.7, given(siblings, term=term)))
        for term in (t for t in laws if _is_of_one_thing(t)):
            moves.append(Move(f"generalise {term.key}", 0.5, given(generalised, term=term)))
        for term in (t for t in laws if may_be_carried(structure, t)):
            moves.append(Move(f"carry {term.key}", 1.5, given(carried, term=term)))
        return moves * bool(self.slots)


def _is_of_one_thing(term: Term) -> bool:
    subject = term.effect.subject
    return bool(subject and not (subject.loops or term.effect.family or term.replaces))


def _are_siblings(a: Term, b: Term) -> bool:
    """Whether they may be the parts of one law: they share constants, or differ in one signal."""
    apart = {signal for factor in {*a.factors} ^ {*b.factors} for signal in factor.signals}
    alike = (a.effect, a.direction) == (b.effect, b.direction) and len(apart) == 1
    tied = any(factor.tunable and factor in b.factors for factor in a.factors)
    return (alike or (tied and a.effect.subject == b.effect.subject)) and not (
        a.replaces or b.replaces
    )
