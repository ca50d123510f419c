"""Simpler laws that the linear model cannot vouch for, so that only a fit can judge them."""

from collections.abc import Iterator
from dataclasses import replace
from operator import itemgetter

import numpy as np

from unmodeled._discover.edits.editing import simplifications
from unmodeled._discover.edits.reshaping import other_causes
from unmodeled._discover.grammar.structure import Term, price
from unmodeled._discover.scoring.candidate_score import PAST_EXPLAINING, Scored, scored
from unmodeled._discover.scoring.dictionary import Dictionary
from unmodeled._discover.scoring.linear_model import removed
from unmodeled._discover.scoring.regression import Solution
from unmodeled._discover.search.best_first import Search
from unmodeled._discover.search.calibration import calibrated
from unmodeled._discover.search.candidate import Candidate
from unmodeled._estimate.filtering.linearise import BlownUpError

RIVAL = 4.0
"""By these nats a rival may trail in the linear model and be fitted."""
_LINEAR_ERROR = 0.1
"""As a share of the misfit that a term removes."""


def plainer_laws(search: Search) -> Iterator[Scored]:
    first = search.first
    yield from _nearly_as_good(search)
    regression, structure = first.regression, first.structure
    options = simplifications(search.moves, regression, structure) if search.best is first else ()
    solved = map(regression.solve, filter(search.admits, options))
    # Their corrections cost most when they do just what a law did.
    costs = {each: each.misfit + each.structure.price for each in solved if np.isfinite(each.cost)}
    costs[first.solution] = first.solution.misfit + structure.price + RIVAL
    simpler = (s for s in costs if price(s.structure.laws) < price(structure.laws) - 1)
    if (best := min([first.solution, *simpler], key=costs.__getitem__)) is not first.solution:
        yield scored(regression, best)


def with_a_law_less(now: Candidate) -> Iterator[Candidate]:
    """Fits without each law whose work the rest can nearly take over, the likeliest first.

    The linear model errs by a share of that work, so it cannot tell whether they take over all.
    """
    try:
        regression = now.linearised([])
    except BlownUpError:
        return
    first, shares = regression.solve(list(now.structure)), list[tuple[float, Solution]]()
    for law in now.structure.laws:
        column = now.structure.coefficients[law] * regression.columns(law)[:, 0]
        if law.replaces:
            column = column - regression.columns(removed(law))[:, 0]
        fewer = regression.solve([term for term in now.structure if term != law])
        lost = fewer.misfit - first.misfit - PAST_EXPLAINING * price([law])
        shares.append((2 * lost / (float(column @ column) + 1e-300), fewer))
    for share, fewer in sorted(shares, key=itemgetter(0)):
        if not share < _LINEAR_ERROR / 2 or now.setup.budget.exhausted:
            return
        if new := now.realised(Scored(fewer, regression, fewer.misfit)):
            yield calibrated(new, 1) if new.fit.misfit.borderline else new


def _nearly_as_good(search: Search) -> Iterator[Scored]:
    """Of laws that lose no more than the linear model may err by, the cheapest and the closest.

    That model omits products of changes, as when a gain and a law of its command offset each
    other. And it knows only the row in which a relay switches, and not the instant.
    """
    first, found = search.first, []
    regression, now = first.regression, first.solution
    for law in first.structure.laws:
        rest = [term for term in first.structure if term != law]
        if cheaper := [*_cheaper(search, law)]:
            work = regression.solve(rest).misfit - now.misfit
            solved = (regression.solve([*rest, term]) for term in cheaper * (work > 0))
            found += [((each.misfit - now.misfit) / work, each) for each in solved]
    near = [each for share, each in sorted(found, key=lambda p: p[0]) if share < _LINEAR_ERROR]
    cheapest = sorted(near, key=lambda each: each.structure.price)
    return (scored(regression, each) for each in dict.fromkeys(cheapest[:1] + near[:1]))


def _cheaper(search: Search, law: Term) -> Iterator[Term]:
    """With a factor less, or with a plainer cause for a gate."""
    grammar, first = search.moves, search.first
    for factor in law.factors:
        stem = replace(law.without(factor), held=False)
        yield from [stem] * bool(stem.factors)
        slot = grammar.slots.get(law.effect)
        blocks = [
            block
            for _, new, starts in (other_causes(grammar, slot, factor) if slot else ())
            if price([term := law.replaced({factor: new})]) < price([law]) - 1
            and search.admits([term])
            and (block := grammar.factors.block(law.effect, new, new, starts))
        ]
        if blocks:
            scan = grammar.scan_without(first.regression, first.structure, law)
            for _, new in scan.best(stem, [Dictionary(blocks)], 1):
                yield law.replaced({factor: new})
