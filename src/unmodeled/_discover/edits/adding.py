"""Moves that bring in a new term."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from unmodeled._discover.edits.allowed_terms import MOST_FACTORS, Grammar, Ranked, Terms, leaders
from unmodeled._discover.edits.editing import elsewhere
from unmodeled._discover.grammar.expression import Expression, Signal
from unmodeled._discover.grammar.memories import LATENESS
from unmodeled._discover.grammar.shapes import LIMITS, RIPPLES
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.grammar.structure import Structure, Term, price
from unmodeled._discover.scoring.dictionary import Block, Dictionary
from unmodeled._discover.scoring.regression import Regression
from unmodeled._discover.scoring.scan import Scan

_MOST_CARRIERS, _LEADING = 4, 8


def additions(
    grammar: Grammar,
    regression: Regression,
    structure: Structure,
    count: int = 48,
    near: Sequence[Term] = (),
) -> Iterator[Terms]:
    scan, ranked = new_terms(grammar, regression, structure, near)
    for term in leaders(ranked, count):
        yield [*structure, *scan.completed(term)]
        if any(form in LIMITS for factor in term.factors for form in factor.forms):
            yield [*structure, replace(term, held=True)]
    yield from replacements(grammar, regression, structure, scan)


def new_terms(
    grammar: Grammar, regression: Regression, structure: Structure, near: Sequence[Term] = ()
) -> tuple[Scan, Ranked]:
    """Each with what it gains beyond its price. They may take the place of those `near`."""
    for _ in range(1 if grammar.leading else 2):
        columns = [regression.columns(term)[:, 0] for term in (*near, *grammar.leading)]
        scan = Scan(regression, structure, grammar.rng, near=columns)
        each = (_terms_of_a_slot(grammar, scan, slot, structure) for slot in grammar.slots.values())
        ranked = [pair for own in each for pair in own if grammar.admits(pair[1])]
        grammar.leading = leaders(ranked, _LEADING)
    return scan, ranked


def borrowings(grammar: Grammar, regression: Regression, structure: Structure) -> Iterator[Terms]:
    """A law that was found elsewhere. Each of two searches may have a part of the truth."""
    keys = {term.key for term in structure}
    for term in (term for term in grammar.known if term.key not in keys):
        kept = (
            t for t in structure if not (t.replaces and term.replaces and t.effect == term.effect)
        )
        yield [*kept, term]


def companions(
    grammar: Grammar, regression: Regression, structure: Structure, term: Term
) -> Iterator[Terms]:
    """A further term that has some of one term's parts."""
    if grammar.slots[term.effect].only_replaces:
        return
    slot, scan = grammar.slots[term.effect], Scan(regression, structure, grammar.rng)
    words = [grammar.factors.whole(slot, common=True), grammar.found(slot, structure, common=True)]
    free = replace(term, replaces=False, held=False)
    stems = [free] * (len(term.factors) < MOST_FACTORS) + [
        free.without(f) for f in term.factors * (len(term.factors) > 1)
    ]
    ranked = [
        pair
        for stem in stems
        for pair in _with_a_factor(grammar, scan, stem, words, 8)
        if pair[1] != free
    ]
    for new in leaders(
        (p for p in (*ranked, *elsewhere(grammar, scan, free)) if grammar.admits(p[1])), 24
    ):
        yield [*structure, *scan.completed(new)]


def siblings(
    grammar: Grammar, regression: Regression, structure: Structure, term: Term
) -> Iterator[Terms]:
    """The same law on like parts: with values of their own, or with one set for all."""
    own, scan = grammar.slots[term.effect], Scan(regression, structure, grammar.rng)
    alike = {other.effect: other for other in structure.laws if other.pattern == term.pattern}
    new, shared = list[Term](), list[Term]()
    for slot in grammar.slots.values():
        if slot.effect.family == own.effect.family and slot.effect not in alike:
            signals = zip(own.signals, slot.signals, strict=False)  # No loop has other joints.
            loops = slot.effect.subject and slot.effect.subject.loops
            (shared if loops else new).append(
                replace(term.replaced(dict(signals)), effect=slot.effect)
            )
    rest = [other for other in structure if other not in alike.values()]
    if term.effect.subject and term.effect.subject.loops:
        yield [*rest, *new]
        return
    yield from ([*rest, each] for each in shared)
    new.sort(key=scan.gain, reverse=True)
    for count in dict.fromkeys(min(2**i, len(new)) for i in range(len(new))):
        yield [*structure, *new[:count]]


def generalised(
    grammar: Grammar, regression: Regression, structure: Structure, term: Term
) -> Iterator[Terms]:
    """One thing's law, with the terms that share its constants, for each of its kind."""
    tied = [t for t in structure if t == term or {*t.tunable} & {*term.tunable}]
    if any(t.effect != term.effect for t in tied):
        return
    for slot in grammar.slots.values():
        effect = slot.effect
        alike = (effect.noun, effect.kind) == (term.effect.noun, term.effect.kind)
        if alike and effect.subject and effect.subject.loops:
            theirs = {effect.relative(x.head): x for x in slot.readable if not x.arguments}
            leaves = (x for t in tied for x in t.parts if not (x.arguments or x.values))
            new = {x: theirs.get(term.effect.relative(x.head), x) for x in leaves}
            moved = [replace(t.replaced(new), effect=effect) for t in tied]
            yield [*(t for t in structure if t not in tied), *moved]


def exchanges(
    grammar: Grammar, regression: Regression, structure: Structure, terms: Sequence[Term]
) -> Iterator[Terms]:
    """One new term in the place of some. Under the little noise that those leave, it stands out."""
    others = Structure({t: value for t, value in structure.coefficients.items() if t not in terms})
    return additions(grammar, regression, others, 32, terms)


def _terms_of_a_slot(grammar: Grammar, scan: Scan, slot: Slot, structure: Structure) -> Ranked:
    effect, factors = slot.effect, grammar.factors
    if slot.only_replaces:
        return
    words = [factors.whole(slot, common=True), grammar.found(slot, structure, common=True)]
    carriers = [
        x for x in slot.signals if isinstance(x.head, Signal) and x.head.quantity == "input"
    ]
    both = [*product(carriers[:_MOST_CARRIERS], slot.carriers)] * (effect.kind == "rate")
    carriers = [
        *carriers[:_MOST_CARRIERS],
        *slot.carriers,
        *slot.own[:2] * (not effect.vector and not effect.changes),
    ]
    if effect.kind == "command":
        words, carriers = (
            [Dictionary(factors.around(slot, carriers[0], common=True)), *words],
            carriers[:1],
        )
    for x in slot.alone:
        yield from _with_a_factor(
            grammar,
            scan,
            Term(effect),
            [Dictionary([*factors.plain(effect, [x]), *factors.of(effect, RIPPLES, x)])],
            3,
        )
    memories = [
        form(x, at=start)
        for form, x in slot.elements * effect.vector
        for start in factors.samples.starts(form, x)
    ]
    turned = [
        term.direction
        for term in structure
        if term.effect == effect and term.direction and term.direction.tunable
    ]
    ranked: list[tuple[float, Term]]
    ranked, given = (
        [],
        [
            Dictionary([b for x in carriers for b in factors.around(slot, x, common=True)]),
            words[1],
        ],
    )
    for direction in [*slot.directions, *turned] if effect.vector else [None]:
        for own in [(), *((x,) for x in carriers), *both]:
            ranked += _with_a_factor(
                grammar,
                scan,
                Term(effect, direction, own),
                words[: 1 if effect.kind == "command" and not own else 3],
                4,
            )
    for direction, length in slot.lengths.items():
        near = [Dictionary(factors.near(effect, length))]
        for own in [(), *((x,) for x in carriers)]:
            ranked += _with_a_factor(
                grammar, scan, Term(effect, direction, own), near + given * (not own), 1
            )
    ranked += [(scan.gain(term := Term(effect, each)) - price([term]), term) for each in memories]
    yield from ranked


def _with_a_factor(
    grammar: Grammar, scan: Scan, term: Term, words: Sequence[Dictionary], count: int
) -> Ranked:
    """Also the term as it is."""
    base = price([term])
    yield scan.gain(term) - base, term
    centred = grammar.admits(term) and term not in scan.terms
    for net, factor in scan.best(term, words, count, centred=centred):
        yield net - base, term.with_factors([*term.factors, factor])


def replacements(
    grammar: Grammar, regression: Regression, structure: Structure, scan: Scan
) -> Iterator[Terms]:
    """A command or a report, through a shape or a memory."""
    taken, ranked = {term.effect for term in structure if term.replaces}, []
    for slot in grammar.slots.values():
        if (x := slot.effect.changes) and slot.effect not in taken:
            forms = (
                [*grammar.factors.memories, *grammar.factors.shapes]
                if slot.effect.kind == "command"
                else LATENESS
            )
            ranked += [
                _instead(grammar, scan, slot, block, x)
                for block in grammar.factors.of(slot.effect, forms, x)
            ]
    for term in leaders(ranked, 10):
        assert term.effect.changes
        alike = term.factors[0].unit == term.effect.changes.unit
        # A free coefficient lets a constant that begins far off find its way.
        for held in dict.fromkeys([alike, term.effect.kind == "report"]):
            yield [*structure, replace(term, held=held)]


def _instead(
    grammar: Grammar, scan: Scan, slot: Slot, block: Block, x: Expression
) -> tuple[float, Term]:
    """It is judged by how it differs from the signal, beyond a mere scale."""
    own = grammar.factors.samples.on(slot.effect.subject, x, slot.effect.kind == "report")[0]
    change = block.values - np.outer(block.values @ own / (own @ own), own).astype(np.float32)
    scanned = Dictionary([replace(block, values=change)])
    net, factor = next(scan.best(Term(slot.effect), [scanned], 1))
    return net, Term(slot.effect, None, (factor,), replaces=True)
