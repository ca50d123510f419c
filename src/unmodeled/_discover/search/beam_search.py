"""A beam search over sums of simple terms, from which the best-first search goes on.

One term of many factors can mimic much of what several simple ones do together, and would then get
all the attention. So this goes for breadth: a sum grows by terms that read different signals, and
those are ranked by what they gain for their price.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from unmodeled._discover.edits.adding import new_terms, replacements
from unmodeled._discover.edits.allowed_terms import Grammar, Terms
from unmodeled._discover.grammar.memories import RESONANCE
from unmodeled._discover.grammar.structure import Term, price
from unmodeled._discover.scoring.candidate_score import Scored, scored
from unmodeled._discover.scoring.tuning import race

_WIDEST, _DEPTH, _RACED, _OF_ONE_SUM = 6, 4, 14, 2
_OVERHEAD = 10.0
"""Nats that are added to a price before a gain is divided by it."""


def sums(
    grammar: Grammar, first: Scored, admits: Callable[[Terms], bool], work: float
) -> Iterator[Scored]:
    """The beam is as wide as that much work allows."""
    grammar, budget = _without_clocks(grammar), first.regression.model.setup.budget
    beam, width, end = [first], _WIDEST, budget.spent + work

    def merit(each: Scored) -> float:
        dearer = each.solution.price - first.solution.price
        return (first.misfit - each.misfit) / (max(dearer, 0) + 3 * _OVERHEAD)

    for _ in range(_DEPTH):
        found, began = dict[object, Scored](), budget.spent
        for now in beam:
            if budget.spent > end or budget.exhausted:
                return
            for terms in _grown(grammar, now, admits, _WIDEST if now is first else _OF_ONE_SUM):
                solution = now.regression.solve(terms)
                if np.isfinite(solution.cost) and solution.structure.outline not in found:
                    yield (new := scored(now.regression, solution))
                    if new.explained:
                        return
                    found[new.structure.outline] = new
        affordable = (end - budget.spent) / (budget.spent - began + 1e-9) * len(beam)
        width = min(width, max(int(affordable / 2), 1))
        if not (beam := sorted(found.values(), key=merit, reverse=True)[:width]):
            return
        width = max(width // 2, 2)


def _without_clocks(grammar: Grammar) -> Grammar:
    """Logs often run alike, and then a curve of the time, or a slow swing, mimics any law."""
    seen = grammar.factors.samples.range
    slots = [
        replace(slot, signals=[x for x in slot.signals if seen(x).quantity != "time"])
        for slot in grammar.slots.values()
    ]
    return Grammar(grammar.factors.without([RESONANCE.name]), slots, grammar.rng)


def _grown(
    grammar: Grammar, now: Scored, admits: Callable[[Terms], bool], count: int
) -> Iterator[Terms]:
    regression, structure = now.regression, now.structure
    scan, scanned = new_terms(grammar, regression, structure)
    hopeful = _unlike(((net + price([t]), t) for net, t in scanned if admits([t])), _RACED, 2)
    entrants = [[*structure, *scan.completed(term)] for term in hopeful]
    entrants += filter(admits, replacements(grammar, regression, structure, scan))
    raced = race(regression, structure, entrants, _RACED)
    sums = {terms[-1]: (now.solution.misfit - misfit, terms) for misfit, _, terms in raced}
    gains = ((gain, term) for term, (gain, _) in sums.items() if gain > price([term]) / 2)
    return (sums[term][1] for term in _unlike(gains, count, 1))


def _unlike(gains: Iterable[tuple[float, Term]], count: int, of_a_sort: int) -> list[Term]:
    """The best for their price, but few that only read more than a better one of their sort."""
    kept: dict[str, Term] = {}
    for _, term in sorted(gains, key=lambda pair: -pair[0] / (price([pair[1]]) + _OVERHEAD)):
        if len(kept) == count:
            break
        if sum(_covers(term, other) for other in kept.values()) < of_a_sort:
            kept.setdefault(term.key, term)
    return [*kept.values()]


def _covers(term: Term, other: Term) -> bool:
    ours, theirs = ({s for x in each.expressions for s in x.signals} for each in (term, other))
    sorts = {
        (each.effect.kind, each.replaces, any(f.remembers for x in each.factors for f in x.forms))
        for each in (term, other)
    }
    return len(sorts) == 1 and (ours == theirs or ours > theirs > set())
