"""Sparse regression: the best few of many terms, by elimination and by a beam search.

It finds sets of terms of which none gains much alone, such as the two sides of a balance.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, compress, product

import numpy as np

from unmodeled._discover.grammar.expression import Expression, Signal
from unmodeled._discover.grammar.geometry import AXES, DIFFERENCE
from unmodeled._discover.grammar.memories import LATCH
from unmodeled._discover.grammar.shapes import CUBE, POLES, SHAPES, SIGN, SIGNED_SQUARE, SQUARE
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.grammar.structure import Structure, Term, price
from unmodeled._discover.scoring.candidate_score import Scored, scored
from unmodeled._discover.scoring.linear_model import Causes
from unmodeled._discover.scoring.regression import Regression
from unmodeled._discover.scoring.samples import Samples

_MOST_TERMS, _MOST_NUMBERS, _MOST_KEPT, _MOST_GROWN, _WIDTH = 220, 1.5e7, 24, 12, 128
_DEARER = 3.0 ** np.arange(-1, 7)
_ADDITIVE = ("push", "turn", "drive", "rate", "acceleration")


def _plain_factors(slot: Slot, samples: Samples) -> Iterator[Expression]:
    for x in slot.signals:
        reach = samples.range(x)
        if reach.span and reach.quantity != "time" and not (x.tunable or x in slot.gates):
            yield x
            if reach.quantity == "input" and not reach.graded:
                yield LATCH(x, at=reach.levels[:1])


def _products(slot: Slot, samples: Samples) -> Iterator[Sequence[Expression]]:
    factors = list(_plain_factors(slot, samples))
    yield ()
    yield from zip(factors)
    yield from (pair for pair in combinations(factors, 2) if pair[0] not in pair[1].parts)
    yield from ([SQUARE(x)] for x in factors if x.reads("input") and samples.range(x).graded)
    places = [x for x in slot.gates if samples.range(x).quantity == "position" and not x.arguments]
    yield from product((x for x in slot.carriers if not samples.range(x).graded), places)
    for x in (x for x in slot.own if isinstance(x.head, Signal)):
        forms = (SIGN, SIGNED_SQUARE) if samples.range(x).quantity == "velocity" else (SQUARE, CUBE)
        yield from ([form(x)] for form in forms if samples.starts(form, x))


def _curved(slot: Slot, samples: Samples) -> Iterator[Sequence[Expression]]:
    """What the effect moves, in each shape that has no constant, and that times an input."""
    inputs = [x for x in _plain_factors(slot, samples) if x.reads("input")]
    for x, form in product(slot.own, SHAPES):
        if not (form.constants or form in POLES or x.tunable) and samples.starts(form, x):
            yield from ([form(x), *given] for given in ((), *zip(inputs)))


def _suits(direction: Expression, factors: Sequence[Expression]) -> bool:
    """One that is a velocity counts as a factor, and does not depend on the place."""
    read = [signal.quantity for factor in factors for signal in factor.signals]
    moves = any(signal.quantity == "velocity" for signal in direction.signals)
    plain = not any(factor.head in (SQUARE, CUBE) for factor in factors)
    return not moves or (len(factors) < 2 and "position" not in read and plain)


def library(slots: Sequence[Slot], samples: Samples) -> list[Term]:
    """Products of at most two signals or latches, the cheapest first, and then curved ones."""
    return [term for kind in (_products, _curved) for term in _terms(slots, samples, kind)]


def _terms(
    slots: Sequence[Slot],
    samples: Samples,
    kind: Callable[[Slot, Samples], Iterator[Sequence[Expression]]],
) -> list[Term]:
    terms = (
        (slot, Term(slot.effect, direction).with_factors(factors))
        for slot in slots
        if slot.effect.kind in _ADDITIVE and not slot.only_onsets
        for factors in kind(slot, samples)
        for direction in (slot.directions if slot.effect.vector else [None])
        if not direction or (not direction.tunable and _suits(direction, factors))
    )
    return sorted((term for slot, term in terms if slot.admits(term)), key=lambda t: price([t]))


def is_linear(term: Term) -> bool:
    """In the signals, or a constant. A flow is linear in the difference that drives it."""
    varying = [x for x in term.expressions if x not in AXES]
    if term.effect.noun == "flow" and [x.head for x in varying] != [DIFFERENCE]:
        return False
    return len(varying) < 2 and all(form is DIFFERENCE for x in varying for form in x.forms)


def _subsets(regression: Regression, laws: Sequence[Term], causes: Causes) -> list[list[Term]]:
    """The best at each of several prices, the largest first."""
    model, held = regression.model, [term for term in laws if term.held]
    free = [term for term in laws if not term.held]
    own = regression.of_values, regression.whitened(causes), regression.target(laws)
    columns, priced = (
        np.column_stack(own),
        (*model.corrections, *[None] * len(model.ambient), *free),
    )
    prices = np.array([price([term]) if term and not term.replaces else 0 for term in priced])
    problem = regression.quadratic(columns.T @ columns, prices)
    chosen, found = problem.eliminated(_MOST_KEPT), []
    grown = {problem.cost(mask): mask for mask in problem.grown(_MOST_GROWN, _WIDTH)}
    model.setup.budget.spend(len(prices) * (2e-10 * columns.size + 2e-8 * len(prices) ** 2 + 5e-5))
    for factor in _DEARER:
        dearer = replace(problem, prices=factor * prices)
        other = min(grown.items(), key=lambda p: p[0] + (factor - 1) * prices[p[1]].sum())[1]
        chosen = min((dearer.best_near(mask)[0] for mask in (chosen, other)), key=dearer.cost)
        if (count := chosen[-len(free) :].sum()) <= _MOST_KEPT:
            found.append([*held, *filter(None, compress(priced, chosen))])
        if not count:
            break
    return found


def sparse_fits(
    regression: Regression, structure: Structure, terms: Sequence[Term]
) -> list[Scored]:
    """Out of a structure's own laws and the first of some `terms`."""
    model = regression.model
    count = min(_MOST_TERMS, int(_MOST_NUMBERS / sum(table.size for table in model.bare)))
    laws, causes = [term for term in structure.laws if term.held], list[Causes]()
    for term in dict.fromkeys([*structure.laws, *terms]):
        if len(causes) < count and not term.held:
            own = model.through(term.effect, model.gains(term))
            if own.drift.any() or own.offset.any():
                laws.append(term)
                causes.append(own)
    if not causes or not (first := _subsets(regression, laws, joined := Causes.joined(causes))):
        return []
    regression = regression.under_its_own_noise(regression.solve(first[0]))
    subsets = dict.fromkeys(map(tuple, _subsets(regression, laws, joined)))
    return [scored(regression, regression.solve(subset)) for subset in subsets]
