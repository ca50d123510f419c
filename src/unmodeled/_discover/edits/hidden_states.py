"""Moves that change what feeds a hidden state, or how that state acts.

Its parts gain nothing one at a time: a threshold suits only one time constant. So they are tried
together.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, permutations, product

from unmodeled._discover.edits.allowed_terms import (
    MOST_FACTORS,
    MOST_SIGNALS,
    Grammar,
    Terms,
    leaders,
)
from unmodeled._discover.grammar.expression import Expression, Form, Signal
from unmodeled._discover.grammar.memories import GATES, LAG, PEAK_HOLD, TOTAL
from unmodeled._discover.grammar.shapes import (
    ABOVE,
    BELOW,
    EXCESS,
    HYPERBOLA,
    PRODUCT,
    SQUARE,
)
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.grammar.structure import Structure, Term, price
from unmodeled._discover.scoring.dictionary import Dictionary
from unmodeled._discover.scoring.regression import Regression

_GATES_TRIED, _STATES_TRIED, _MOST_SOURCES = 6, 8, 4


def gatings(
    grammar: Grammar, regression: Regression, structure: Structure, term: Term
) -> Iterator[Terms]:
    """A memory that takes in its signal only while a condition holds, or takes in a product."""
    factors, slot = grammar.factors, grammar.slots[term.effect]
    if slot.only_replaces:
        return
    for a, b in permutations(term.factors, 2):
        if _accumulates(a):
            both = Expression(a.head, (PRODUCT(a.arguments[0], b),), a.values)
            yield [term.without(b).replaced({a: both}) if t == term else t for t in structure]
        elif a.key < b.key and not any(form.remembers for form in (*a.forms, *b.forms)):
            for new, starts in factors.applied((TOTAL, LAG), PRODUCT(a, b)):
                kept = term.without(b).replaced(
                    {a: new.retuned({new: (*starts[len(starts) // 2],)})}
                )
                yield [replace(kept, held=False) if t == term else t for t in structure]
    parts = [p for p in term.parts if _accumulates(p) and PRODUCT not in p.forms]
    scan = grammar.scan_without(regression, structure, term) if parts else None
    signals = [*islice((y for y in slot.signals if isinstance(y.head, Signal)), MOST_SIGNALS)]
    for factor in term.factors:
        blocks = [
            factors.block(
                term.effect,
                factor.replaced(
                    {part: Expression(part.head, (PRODUCT(part.arguments[0], gate),), part.values)}
                ),
                gate,
                starts,
            )
            for part, y in product((p for p in parts if p in factor.parts), signals)
            if not (y in part.parts or y.reads("time"))
            for gate, starts in factors.applied(GATES, y)
        ]
        if scan and (words := list(filter(None, blocks))):
            rest = replace(term.without(factor), held=False)
            for _, new in scan.best(rest, [Dictionary(words)], _GATES_TRIED):
                yield from grammar.swapped(structure, term, factor, new)


def _accumulates(part: Expression) -> bool:
    form = part.head
    return isinstance(form, Form) and form.remembers and not (form.passive or form.jumps)


def modulations(
    grammar: Grammar, regression: Regression, structure: Structure, term: Term
) -> Iterator[Terms]:
    """A term, or most of one, times a curve of something that builds up, as heat or wear does."""
    slot, free = grammar.slots[term.effect], replace(term, held=False, replaces=False)
    if slot.only_replaces or slot.still_at_first:
        return
    # Those that share its memory may only make up for that being the wrong one.
    states = {part for part in term.parts if _accumulates(part)}
    tied = [t for t in structure.laws if t.effect == term.effect and states.intersection(t.parts)]
    structure = Structure({t: x for t, x in structure.coefficients.items() if t not in tied})
    words, scan = [_of_states(grammar, slot)], grammar.scan_without(regression, structure, term)
    stems = [*[free] * (len(term.factors) < MOST_FACTORS), *map(free.without, term.factors)]
    stems += [free.with_factors([x]) for x in term.factors if not x.arguments]
    rest, stem_of, ranked = [t for t in structure if t != term], dict[Term, Term](), []
    for stem in dict.fromkeys(stems):
        for net, factor in scan.best(stem, words, _STATES_TRIED):
            stem_of[new := stem.with_factors([*stem.factors, factor])] = stem
            ranked += [(net - price([stem]), new)] * grammar.admits(new)
    for new in leaders(ranked, 2 * _STATES_TRIED):
        yield [*rest, new]
        if grammar.admits(stem_of[new]):
            yield [*rest, stem_of[new], new]


def _of_states(grammar: Grammar, slot: Slot) -> Dictionary:
    if slot.effect not in grammar.states:
        factors, effect = grammar.factors, slot.effect
        plain = [x for x in slot.signals if isinstance(x.head, Signal) and not x.reads("time")]
        plain.sort(key=lambda x: not (x.reads("input") or x in slot.own))
        inputs = [x for x in plain if x.reads("input")][:1]
        sources = [
            *(x for x in plain[:_MOST_SOURCES] if not factors.samples.range(x).signed),
            *(new for x in plain[:_MOST_SOURCES] for new, _ in factors.applied([SQUARE], x)),
            *(PRODUCT(u, x) for u, x in product(inputs, slot.own[:1]) if u != x),
        ]
        states = [
            form(x, at=start)
            for x in sources
            for form, first in ((LAG, 2), (TOTAL, 0))
            if form in factors.memories
            for start in factors.samples.starts(form, x)[first:]
        ]
        states += [new for x in slot.own[:1] for new, _ in factors.applied([PEAK_HOLD], x)]
        blocks = factors.plain(effect, states)
        blocks += [
            b for x in states for b in factors.of(effect, (ABOVE, BELOW, EXCESS, HYPERBOLA), x)
        ]
        grammar.states[effect] = Dictionary(blocks)
    return grammar.states[slot.effect]
