"""Moves that drop, merge or exchange the factors of terms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, permutations

import numpy as np

from unmodeled._discover.codegen.naming import causes
from unmodeled._discover.edits.allowed_terms import MOST_FACTORS, Grammar, Ranked, Terms, leaders
from unmodeled._discover.grammar import geometry
from unmodeled._discover.grammar.expression import Expression, Form
from unmodeled._discover.grammar.shapes import COMPLEMENTS, LIMITS
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.grammar.structure import Structure, Term, price
from unmodeled._discover.scoring.regression import Regression
from unmodeled._discover.scoring.scan import Scan

_SHARED, _MOST_PAIRED, _MOST_VARIANTS = 12, 10, 30


def simplifications(
    grammar: Grammar, regression: Regression, structure: Structure
) -> Iterator[Terms]:
    """Terms, a factor or a shape left out, or one of two like parts used for both."""
    for term in grammar.editable(structure):
        rest = [other for other in structure if other != term]
        yield rest
        if term.replaces or any(form in LIMITS for x in term.factors for form in x.forms):
            yield [*rest, replace(term, held=not term.held)]
        for factor in term.factors:
            yield [*rest, replace(term.without(factor), held=False)]
            if factor.head in COMPLEMENTS and factor.arguments == (term.effect.changes,):
                left = COMPLEMENTS[factor.head](*factor.arguments, at=factor.values)
                yield [*rest, Term(term.effect, None, (left,), replaces=True, held=True)]
            for part in (
                part
                for part in factor.parts
                if part.head is not geometry.DIFFERENCE and grammar.is_number(part)
            ):
                for x in (x for x in part.arguments if grammar.is_number(x)):
                    yield from grammar.swapped(structure, term, factor, factor.replaced({part: x}))
    # Two terms may only undo each other's side effects, so that neither can go alone.
    plain = [term for term in structure.laws if not (term.tunable or term.replaces)]
    for pair in combinations(plain[:_MOST_PAIRED], 2):
        yield [term for term in structure if term not in pair]
    parts = dict.fromkeys(part for term in structure for part in term.tunable)
    for a, b in permutations(parts, 2):
        if a.key == b.key:
            yield [term.replaced({a: b}) for term in structure]


def mergers(
    grammar: Grammar, regression: Regression, structure: Structure, a: Term, b: Term
) -> Iterator[Terms]:
    """One term in the place of two, with what they share and one more factor."""
    rest = {term: value for term, value in structure.coefficients.items() if term not in (a, b)}
    scan, shared = (
        Scan(regression, Structure(rest), grammar.rng, near=[*map(regression.columns, (a, b))]),
        [x for x in a.factors if x in b.factors],
    )
    for stem in dict.fromkeys(term.with_factors(shared) for term in (a, b)):
        slot = grammar.slots[stem.effect]
        words = [
            grammar.factors.whole(slot, common=False),
            grammar.found(slot, structure, common=False),
        ]
        for _, new in scan.best(stem, words, 20):
            yield [*rest, stem.with_factors([*shared, new])]


def edits(
    grammar: Grammar, regression: Regression, structure: Structure, term: Term
) -> Iterator[Terms]:
    """Of one term: another factor in the place of one, one more, or another direction."""
    slot, free = grammar.slots[term.effect], replace(term, held=False)
    if slot.only_replaces or (term.replaces and term.effect.kind == "report"):
        return
    rest, scan = (
        [t for t in structure if t != term],
        grammar.scan_without(regression, structure, term),
    )
    words = [
        grammar.factors.whole(slot, common=False),
        grammar.found(slot, structure, common=False),
    ]
    for factor in term.factors:
        for _, new in scan.best(free.without(factor), words, 12):
            yield from grammar.swapped(structure, term, factor, new)
    # What several inputs do in one way, they may all do less in some place or state.
    like = [
        t for t in rest if (t.effect, t.direction) == (term.effect, term.direction) and causes([t])
    ]
    like = [t for t in like if len(t.factors) < MOST_FACTORS] * bool(causes([term]))
    for at, (_, new) in enumerate(scan.best(free, words, 20 * (len(term.factors) < MOST_FACTORS))):
        yield [*rest, free.with_factors([*term.factors, new])]
        if like and at < _SHARED:
            grown = (
                t.with_factors([*t.factors, new]) if new not in t.factors else t
                for t in (free, *like)
            )
            yield [*(t for t in rest if t not in like), *grown]
    for a, b in combinations(term.factors, 2):
        for _, new in scan.best(
            bare := free.without(a).without(b),
            words,
            8 * (not {*a.signals}.isdisjoint(b.signals)),
        ):
            yield [*rest, bare.with_factors([*bare.factors, new])]
    stems = [
        free,
        *(
            free.without(f)
            for f in term.factors
            if term.direction and not {*f.signals}.isdisjoint(term.direction.signals)
        ),
    ]
    for moved in leaders((pair for stem in stems for pair in elsewhere(grammar, scan, stem)), 12):
        yield [*rest, moved]


def relocations(
    grammar: Grammar, regression: Regression, structure: Structure, term: Term
) -> Iterator[Terms]:
    """A place to be fitted instead of a landmark that is only near it, or the other way round.

    Likewise a world axis instead of a fitted bearing.
    """
    slot, samples = grammar.slots[term.effect], grammar.factors.samples
    points = [x for x in slot.points if not np.ptp(samples.of(x), axis=-1).any()]
    marks = [x for x in points if not x.values]
    forms = dict.fromkeys(x.head for x in points if isinstance(x.head, Form))
    for old in (part for part in term.parts if part.head is geometry.LEVEL_AXIS):
        nearest = geometry.AXES[round(old.values[0] / (np.pi / 2)) % 2]
        yield [t.replaced({old: nearest}) for t in structure]
    for old in term.parts:
        others = [geometry.at_the_point(form, samples.of(old)) for form in forms if old in marks]
        for new in marks if old.head in forms else others:
            yield [t.replaced({old: new}) if t == term else t for t in structure]
            yield [t.replaced({old: new}) for t in structure]


def variants(grammar: Grammar, structure: Structure) -> Terms:
    """Its tuned laws with a factor less, or for another effect that acts on some of the same."""
    found = list[Term]()
    for term in (t for t in grammar.editable(structure) if t.tunable and not t.replaces):
        free, ports = replace(term, held=False), {port for port, _ in term.effect.ports}
        found += map(free.without, term.factors)
        near = (e for e in grammar.slots if not ports.isdisjoint(port for port, _ in e.ports))
        found += (replace(free, effect=effect) for effect in near)
    return [*filter(grammar.admits, found)][:_MOST_VARIANTS]


def elsewhere(grammar: Grammar, scan: Scan, term: Term) -> Ranked:
    """The same factors, in another direction or for another effect."""
    vectors = [p for p in term.parts if p.tunable and p.head in (geometry.TOWARD, geometry.AROUND)]
    for slot in grammar.slots.values() if not term.replaces else ():
        if not slot.only_replaces and all(
            grammar.usable(slot, f) and not any(form.passive for form in f.forms)
            for f in term.factors
        ):
            fixed = [way for way in slot.lengths if not way.tunable or not vectors]
            ways = (
                [*slot.directions, *fixed, *_about(grammar, vectors, slot)]
                if slot.effect.vector
                else [None]
            )
            for other in (replace(term, effect=slot.effect, direction=way) for way in ways):
                if other.key != term.key and grammar.admits(other):
                    yield scan.gain(other) - price([other]), other


def _about(grammar: Grammar, vectors: Sequence[Expression], slot: Slot) -> list[Expression]:
    usable = [vector for vector in vectors if grammar.usable(slot, vector)]
    ways = [
        form(*vector.arguments) for vector in usable for form in (geometry.TOWARD, geometry.AROUND)
    ]
    return [*ways, *map(geometry.HEADING, ways)]
