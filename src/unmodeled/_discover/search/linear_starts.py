"""Linear models of readings, from which searches begin.

Such a model is of several terms, and none gains much without the others. A search that adds one at
a time would find patches instead.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from unmodeled._discover.grammar.memories import SETTLED_LAG
from unmodeled._discover.grammar.shapes import CUBE, SQUARE
from unmodeled._discover.grammar.structure import Structure, Term
from unmodeled._discover.scoring.candidate_score import scored
from unmodeled._discover.scoring.sparse import is_linear, library, sparse_fits
from unmodeled._discover.search.candidate import Candidate
from unmodeled._discover.search.large_moves import fitted_moves
from unmodeled._estimate.filtering.linearise import BlownUpError
from unmodeled._estimate.fitting.stepping import SteppingOptions, best_stepping
from unmodeled._logs.log import Channel

_JERKS = 1.0
"""Process noise, against the sensors' own."""
_LAGS_TRIED = 4


def of_first_order(plain: Candidate) -> Candidate:
    """Leaks, drives and flows, which the sensors may read through a lag. Leaks may be curved."""
    now = _with_terms(plain, is_linear)
    if now is plain or now.explained:
        return now
    lagged = [_with_terms(each, is_linear) for each in fitted_moves(now, [*_with_a_lag(now)])]
    now = max([now, *lagged], key=lambda each: each.lead(now))
    curved = now if now.explained else _with_terms(now, _is_a_power)
    return curved if curved.lead(now) > 0 else now


def _is_a_power(term: Term) -> bool:
    return is_linear(term) or [x.head for x in term.factors] in ([SQUARE], [CUBE])


def _with_terms(now: Candidate, suits: Callable[[Term], bool]) -> Candidate:
    slots = [slot for slot in now.vocabulary.slots if slot.effect.kind == "rate"]
    terms = [*filter(suits, library(slots, now.samples))]
    with suppress(BlownUpError):
        found = sparse_fits(now.linearised([slot.effect for slot in slots]), now.structure, terms)
        best = min(found, key=lambda each: each.cost, default=None)
        return (best and best.structure.laws and now.realised(best)) or now
    return now


def _with_a_lag(now: Candidate) -> Iterator[Structure]:
    row, log = now.samples.times
    for seconds in np.geomspace(2 * row, log / 10, _LAGS_TRIED).tolist():
        lags = {
            Term(e, None, (SETTLED_LAG(e.changes, at=[seconds]),), True, True): 1.0
            for e in now.vocabulary.sensors
            if e.changes
        }
        yield replace(now.structure, coefficients={**now.structure.coefficients, **lags})


def of_second_order(
    plain: Candidate, channels: Sequence[Channel], wishes: SteppingOptions
) -> Candidate | None:
    """With a hidden rate for each of these readings, unless they show no inertia."""
    orders = {channel.key: 2 for channel in channels}
    if not (now := plain.begun(replace(plain.structure, orders=orders), plain.kept)):
        return None
    linear = _resonance(now)
    for _ in range(2):  # The first path is poor, and may give a term the wrong sign.
        regression = now.linearised([term.effect for term in linear])
        if not (now := now.realised(scored(regression, regression.solve(list(linear))))):
            return None
    filter = now.fit.filter
    noise = dict(zip(filter.linear.sources, filter.q / filter.noticed, strict=True))
    # Where it is the values that the linear law misses, and not their rates, they have no inertia.
    if all(
        noise.get(key, 0) > max(noise.get(rate, 0), _JERKS) for key, rate in now.draft.rates.items()
    ):
        return None
    return now.with_fit(best_stepping(now.setup, now.fit, wishes)[1])


def _resonance(start: Candidate) -> Structure:
    """A spring, a damper and a drive."""
    slots = (slot for slot in start.vocabulary.slots if slot.effect.kind == "acceleration")
    inputs = start.vocabulary.free_inputs
    own = ((s.effect, [s.own[0], *s.own[-len(start.draft.rates) :], *inputs]) for s in slots)
    terms = (Term(e, None, factors) for e, signals in own for factors in [(), *zip(signals)])
    return Structure(dict.fromkeys(terms, 1.0), start.structure.orders)
