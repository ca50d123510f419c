"""The last choice among what a search has fitted, where that does not explain the logs."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import islice

import numpy as np

from unmodeled._discover.grammar.expression import Form
from unmodeled._discover.grammar.structure import Structure
from unmodeled._discover.search.candidate import Candidate
from unmodeled._discover.search.descent import Descent, far_sighted, laws_of
from unmodeled._discover.search.large_moves import without_an_event
from unmodeled._discover.search.multistart import leader
from unmodeled._discover.search.onsets import cost_of_its_steps
from unmodeled._discover.search.ranking import Finalist, Near, charge, ranked, shared
from unmodeled._estimate.filtering.linearise import BlownUpError
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._estimate.fitting.shooting import Forecaster, polished

_log = logging.getLogger(__name__)
_ROLLOUTS_OF_A_START, _FAR_BEHIND, _MUCH_CLOSER = 1000, 2.5, 1.7
"""The last two are ratios of the errors in two models' worst channels."""
_MOST_LOOKS, _OF_LOOKING_AHEAD = 3, 8.0
"""The far-sighted searches from one leader after another, and the work that is kept for them."""
_MOST_FINALISTS, _FAR_SIGHTED, _DEARER, _IN_DOUBT = 3, 2, 1.5 ** np.arange(15), 5.0
Entry = tuple[float, Structure, Callable[[], Candidate | None]]
"""A misfit, a structure, and the way to have it fitted."""


def _entries(descent: Descent) -> Iterator[Entry]:
    for each in descent.fitted:
        misfit = each.fit.misfit
        yield (
            float((misfit.surprises * misfit.worth).sum()),
            each.structure,
            partial(each.improved, 0),
        )
    for now, found in descent.unfitted:
        yield found.misfit + _IN_DOUBT, found.structure, partial(now.realised, found)


def _finalists(entries: Sequence[Entry], known: Structure, count: int) -> Iterator[Candidate]:
    """Those that would be best if every part were some times dearer, the simplest first."""
    entries = [entry for entry in entries if np.isfinite(entry[0])]
    if not entries:
        return iter(())
    misfits, prices = np.array(
        [(misfit, structure.wary_price) for misfit, structure, _ in entries]
    ).T
    hull = {
        entries[i][1].key: entries[i]
        for i in (np.argmin(misfits + factor * prices) for factor in _DEARER)
    }
    ranked = sorted(
        (e for e in hull.values() if e[1].written and e[1].key != known.key),
        key=lambda entry: entry[1].wary_price,
    )
    places = np.unique(np.linspace(len(ranked) - 1, 0, min(len(ranked), count)).round().astype(int))
    return filter(None, (ranked[i][2]() for i in places))


def chosen(
    plain: Candidate,
    descents: Sequence[Descent],
    added: Sequence[Form],
    whole: Setup,
    rng: np.random.Generator,
) -> tuple[Candidate, Near]:
    """The likeliest, if it explains the logs. If not, the best forecaster of them for its price."""
    best = leader(descents)
    if best.explained:
        return best, ()
    if best.vocabulary.handled and best.setup.data.stepped.keys() >= {*best.setup.data.measured}:
        bare = plain.begun(replace(best.structure, coefficients={}), plain.kept) or plain
        fitted = (each for descent in descents for each in descent.fitted)
        return min([bare, *fitted], key=cost_of_its_steps), ()
    budget = plain.setup.budget
    # Where simulations are dear, no work goes on a start that is far behind.
    dear = (
        _ROLLOUTS_OF_A_START * plain.fit.observer.work_of_one() > budget.left or budget.effort < 1
    )
    dear &= not best.structure.is_timed
    if dear and _FAR_BEHIND * _unpolished(best).worst < _roughly_polished(plain, rng).worst:
        finalists = [Finalist(best, polished(best.fit, rng, thorough=False))]
    else:
        finalists = [Finalist(best := plain, polished(plain.fit, rng))]
        plain = finalists[0].refitted

    def compare(entries: Sequence[Entry], count: int) -> None:
        nonlocal best
        if len(whole.data.episodes) == 1:  # A law of the clock may only replay that log.
            entries = [entry for entry in entries if not entry[1].is_timed]
        for each in _finalists(entries, best.structure, count):
            finalists.append(new := Finalist(each, polished(each.fit, rng, thorough=False)))
            best = ranked(finalists)[0][1].candidate
            _log.debug(
                "Forecasts miss by %.3g times the noise: %s", new.forecaster.worst, each.structure
            )

    def look_ahead(now: Candidate, stages: int | None = None) -> None:
        for found in islice(far_sighted(now, added, rng, laws_of(descents)), stages):
            compare(
                [(s.misfit, s.structure, partial(now.realised, s)) for s in found], _FAR_SIGHTED
            )

    if not (best.structure.laws or budget.exhausted):
        look_ahead(best, stages=2)
    # Inertia alone predicts a smooth reading one row ahead, so each order has its own finalists.
    by_order = defaultdict[frozenset[int], list[Entry]](list)
    for entry in (entry for descent in descents for entry in _entries(descent)):
        by_order[frozenset(entry[1].orders.values())].append(entry)
    for entries in by_order.values():
        compare(entries, _MOST_FINALISTS)
    for each in (each for descent in descents for each in (descent.fitted[0], descent.best)):
        if each.structure.laws and each.structure.key not in {f.structure.key for f in finalists}:
            compare([(0, each.structure, partial(each.improved, 0))], 1)
    budget.allow(_OF_LOOKING_AHEAD * budget.effort)
    seen = list[Candidate]()
    closest = min(finalists, key=lambda each: each.forecaster.worst)
    if closest.forecaster.worst < ranked(finalists)[0][1].forecaster.worst / _MUCH_CLOSER:
        seen.append(closest.candidate)  # Its patches may be all that it loses by.
        look_ahead(closest.candidate)
    while best not in seen and len(seen) < _MOST_LOOKS and not (best.explained or budget.exhausted):
        seen.append(best)
        look_ahead(best)
    for fewer in (*without_an_event(best), *_without_its_oddest_law(best.structure)):
        compare([(0, fewer, partial(best.begun, fewer, best.kept))], 1)
    holds_up = cache(holding_up(plain, whole))
    found = shared(finalists, lambda each: not each.structure.written or holds_up(each.refitted))
    return found or (plain, ())


def _without_its_oddest_law(structure: Structure) -> Iterator[Structure]:
    """The plainest structure that lacks one law. The search may never have fitted it."""
    terms = structure.coefficients
    fewer = (
        replace(structure, coefficients={t: x for t, x in terms.items() if t != law})
        for law in structure.laws * (len(structure.laws) > 1)
    )
    return iter(sorted(fewer, key=lambda each: each.wary_price)[:1])


def _unpolished(candidate: Candidate) -> Forecaster:
    return Forecaster(candidate.fit, candidate.fit)


def _roughly_polished(candidate: Candidate, rng: np.random.Generator) -> Forecaster:
    if candidate.setup.budget.effort < 1:
        return _unpolished(candidate)
    return polished(candidate.fit, rng, thorough=False)


def holding_up(plain: Candidate, whole: Setup) -> Callable[[Candidate], bool]:
    """Tells if a model is still worth its price on all the logs, of which the search saw a part."""
    known = cache(partial(_on_all_logs, plain, whole))

    def holds_up(best: Candidate) -> bool:
        if whole.data is plain.setup.data:
            return True
        if not (ours := _on_all_logs(best, whole)) or not (theirs := known()):
            return bool(ours)
        lead = ours.lead(theirs) - charge(best.structure) + charge(plain.structure)
        _log.debug("On all the logs, forecasts gain %.1f nats", lead)
        return lead > 0

    return holds_up


def _on_all_logs(candidate: Candidate, whole: Setup) -> Forecaster | None:
    setup, fit = replace(whole, stepping=candidate.setup.stepping), candidate.fit
    with suppress(BlownUpError):
        fit = setup.start(fit.observer.program, fit.values, fit)
        return Forecaster(fit, fit)
    return None
