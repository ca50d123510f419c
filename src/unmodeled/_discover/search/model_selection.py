"""The last choice among what a search has fitted, and that choice as a person will read it."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from unmodeled._discover.grammar.expression import Form
from unmodeled._discover.grammar.structure import Structure
from unmodeled._discover.search.candidate import Candidate
from unmodeled._discover.search.leaps import without_a_release
from unmodeled._discover.search.lines import leader
from unmodeled._discover.search.onsets import gives_false_alarms
from unmodeled._discover.search.rounds import Line, far_sighted
from unmodeled._estimate.filtering.linearise import BlownUpError
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._estimate.fitting.shooting import Forecaster, horizons, polished, shot
from unmodeled._estimate.posterior.diagnose import Rival
from unmodeled._physics.program import Program

_log = logging.getLogger(__name__)
_RULED_OUT = np.log(50)
_MOST_RIVALS, _MOST_KEPT, _WORTH_KEEPING = 3, 2, 0.15
_NEAR_THE_FLOOR, _ROLLOUTS_OF_A_START = 1.2, 1000
_WARY_FROM = 1.5, 4.0
"""Errors in units of the noise. A law that leaves little more than that follows no mere quirks."""
_DECISIVE = 2.5
"""A model whose worst channel misses by this factor more loses, whatever the prices."""
_MOST_FINALISTS, _FAR_SIGHTED, _DEARER, _IN_DOUBT = 3, 2, 1.5 ** np.arange(15), 5.0
_FOR_ODDS_OF_E, _LEAST_ODDS, _MOST_SHARING = 40.0, 0.2, 5
"""The nats by which a wrong model trails to have e times less weight, and which get any."""
_OF_AN_EQUAL, _MOST_ODDS = 0.55, 3.0
"""The most odds of one, and of them all. The model that the user reads must count for much."""
_CLEARLY, _EXCUSED = 1.3, 8.0
"""One whose errors are so many times smaller trails by so many times less. One whose errors are
so many times larger has no share."""
Finalist = tuple[float, Candidate, Forecaster]
Near = Sequence[tuple[float, Candidate]]
"""Other models, each with the logarithm of its odds against the best."""


@dataclass(frozen=True)
class Selection:
    """A program with its values. `others` has the fits of the likeliest rivals, with their odds."""

    program: Program
    fit: Fit
    rivals: tuple[Rival, ...] = ()
    others: tuple[tuple[Fit, float], ...] = ()
    simpler: tuple[Fit, ...] = ()
    structure: Structure | None = None


Entry = tuple[float, Structure, Callable[[], Candidate | None]]
"""A misfit, a structure, and the way to have it fitted."""


def _entries(line: Line) -> Iterator[Entry]:
    for each in line.fitted:
        misfit = each.fit.misfit
        yield (
            float((misfit.surprises * misfit.worth).sum()),
            each.structure,
            partial(each.improved, 0),
        )
    for now, found in line.unfitted:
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
    lines: Sequence[Line],
    added: Sequence[Form],
    whole: Setup,
    rng: np.random.Generator,
) -> tuple[Candidate, Near]:
    """The likeliest, if it explains the logs. If not, the best forecaster of them for its price.

    Which of several wrong models does best on the logs is partly luck, so those come with it.
    """
    best = leader(lines)
    if best.explained:
        return best, ()
    if best.vocabulary.handled and best.setup.data.stepped.keys() >= {*best.setup.data.measured}:
        # Few rows may follow a step, and the score of forecasts would take those for outliers.
        bare = plain.begun(replace(best.structure, coefficients={}), plain.kept) or plain
        fitted = (each for line in lines for each in line.fitted if not gives_false_alarms(each))
        return max([bare, *fitted], key=lambda each: each.lead(best)), ()
    starts, budget = dict.fromkeys([plain, best]), plain.setup.budget
    # Where simulations are dear, no work goes on a start that is far behind.
    dear = (
        _ROLLOUTS_OF_A_START * plain.fit.observer.work_of_one() > budget.left or budget.effort < 1
    )
    dear &= not best.structure.is_timed
    if dear and _DECISIVE * _unpolished(best).worst < _roughly_polished(plain, rng).worst:
        starts, forecaster = {best: None}, polished(best.fit, rng, thorough=False)
    else:
        best, forecaster = plain, polished(plain.fit, rng)
        plain = _at(plain, forecaster)

    finalists, compared, score = [(0.0, best, forecaster)], {best.structure.key}, 0.0

    def compare(entries: Sequence[Entry], count: int) -> None:
        nonlocal best, forecaster, score
        for each in _finalists(entries, best.structure, count):
            trial = polished(each.fit, rng, thorough=False)
            lead = _lead(each, trial, best, forecaster)
            compared.add(each.structure.key)
            _log.debug(
                "Forecasts gain %.1f nats, missing by %.3g times the noise: %s",
                lead,
                trial.worst,
                each.structure,
            )
            finalists.append((score + lead, each, trial))
            if lead > 0:
                score, best, forecaster = finalists[-1]

    def look_ahead(now: Candidate) -> None:
        for found in far_sighted(now, added, rng, last=now not in starts):
            compare(
                [(s.misfit, s.structure, partial(now.realised, s)) for s in found], _FAR_SIGHTED
            )

    for start in starts:
        if not budget.exhausted:
            look_ahead(start)
    # Inertia alone predicts a smooth reading one row ahead, so each order has its own finalists.
    by_order = defaultdict[frozenset[int], list[Entry]](list)
    for entry in (entry for line in lines for entry in _entries(line)):
        by_order[frozenset(entry[1].orders.values())].append(entry)
    for entries in by_order.values():
        compare(entries, _MOST_FINALISTS)
    if (likeliest := leader(lines)).structure.key not in compared:
        compare([(0, likeliest.structure, lambda: likeliest)], 1)
    if best not in starts and not budget.exhausted:
        look_ahead(best)
    for fewer in without_a_release(best):
        compare([(0, fewer, partial(best.begun, fewer, best.kept))], 1)
    return _with_near_equals(finalists, plain, whole)


def _with_near_equals(
    finalists: Sequence[Finalist], plain: Candidate, whole: Setup
) -> tuple[Candidate, Near]:
    """Of those with their scores. One that forecasts better and lost by its price may be right."""
    holds_up = holding_up(plain, whole)

    def sound(entries: Iterable[Finalist]) -> Iterator[Finalist]:
        for score, each, trial in sorted(entries, key=lambda entry: -entry[0])[: _MOST_SHARING + 1]:
            if not each.structure.written or holds_up(_at(each, trial)):
                yield score, each, trial

    if not (winner := next(sound(each for each in finalists if each[0] >= 0), None)):
        return plain, ()
    top, best, forecaster = winner
    odds = []
    for score, each, trial in (entry for entry in finalists if entry[1] is not best):
        better = _CLEARLY * trial.worst < forecaster.worst and not each.structure.is_timed
        lead = (score - top) / _FOR_ODDS_OF_E / (_EXCUSED if better else 1)
        if np.log(_LEAST_ODDS) < lead < 0 and trial.worst < _CLEARLY * forecaster.worst:
            odds.append((lead + np.log(_OF_AN_EQUAL), each, trial))
    near = [*sound(odds)][:_MOST_SHARING]
    excess = float(np.log(max(sum(np.exp(each[0]) for each in near) / _MOST_ODDS, 1)))
    return _at(best, forecaster), [(lead - excess, _at(each, trial)) for lead, each, trial in near]


def _lead(new: Candidate, ours: Forecaster, old: Candidate, theirs: Forecaster) -> float:
    """The nats by which a model's forecasts beat another's, after the prices of both."""
    if _is_at_the_floor(ours) and _is_at_the_floor(theirs):
        return new.lead(old)
    timed = new.structure.is_timed or old.structure.is_timed
    least, most = min(ours.worst, theirs.worst), max(ours.worst, theirs.worst)
    wary = 1.0 if timed else float(np.interp(least, _WARY_FROM, (0, 1)))
    new_price, old_price = (
        wary * each.structure.wary_price + (1 - wary) * each.structure.price for each in (new, old)
    )
    lead = ours.lead(theirs) - new_price + old_price
    if most > _DECISIVE * least and not timed:
        return float(np.copysign(lead, theirs.worst - ours.worst))
    return lead


def _unpolished(candidate: Candidate) -> Forecaster:
    return Forecaster(candidate.fit, candidate.fit)


def _roughly_polished(candidate: Candidate, rng: np.random.Generator) -> Forecaster:
    if candidate.setup.budget.effort < 1:
        return _unpolished(candidate)
    return polished(candidate.fit, rng, thorough=False)


def _is_at_the_floor(forecaster: Forecaster) -> bool:
    """Forecasts cannot rank two such models, but their likelihoods can."""
    misfit, floor = forecaster.misfits[-1], forecaster.tracked.observer.data.floor
    return not misfit.failed and bool((misfit.sizes <= _NEAR_THE_FLOOR * floor).all())


def holding_up(plain: Candidate, whole: Setup) -> Callable[[Candidate], bool]:
    """Tells if a model is still worth its price on all the logs, of which the search saw a part."""
    known = cache(partial(_on_all_logs, plain, whole))

    def holds_up(best: Candidate) -> bool:
        if whole.data is plain.setup.data:
            return True
        if not (ours := _on_all_logs(best, whole)) or not (theirs := known()):
            return bool(ours)
        lead = ours.lead(theirs) - (best.structure.wary_price - plain.structure.wary_price) / 2
        _log.debug("On all the logs, forecasts gain %.1f nats", lead)
        return lead > 0

    return holds_up


def _on_all_logs(candidate: Candidate, whole: Setup) -> Forecaster | None:
    setup, fit = replace(whole, stepping=candidate.setup.stepping), candidate.fit
    with suppress(BlownUpError):
        fit = setup.start(fit.observer.program, fit.values, fit)
        return Forecaster(fit, fit)
    return None


def _at(candidate: Candidate, forecaster: Forecaster) -> Candidate:
    fit = forecaster.tracked
    return candidate.with_fit(Fit.at(fit.problem, forecaster.fit.point, fit.filter))


def written_up(best: Candidate, fitted: Sequence[Candidate], near: Near = ()) -> Selection:
    """Its rivals are those that forecast nearly as well, or else those that fit so."""
    _log.debug("Chosen: %s", best.structure)
    evidence = {name: _evidence(best, name) for name in best.draft.names}
    program = best.written(best.structure, evidence)[1]
    rivals = dict(_rivals(best, near or [(each.lead(best), each) for each in fitted]))
    others = [(own, rival.odds) for rival, own in rivals.items() if rival.odds > _WORTH_KEEPING]
    cheaper = (each for each in fitted if 0 < each.structure.price < best.structure.price)
    simpler = [each.fit for each in sorted(cheaper, key=lambda each: each.structure.price)]
    held = ((each.fit, each.fit.filter.as_held(), float(np.exp(lead))) for lead, each in near)
    shared = [(Fit.at(fit.problem, fit.point, filter), odds) for fit, filter, odds in held]
    kept = tuple(shared or others[:_MOST_KEPT]), tuple(simpler[:_MOST_KEPT])
    return Selection(program, best.fit, tuple(rivals), *kept, best.structure)


def _evidence(best: Candidate, mechanism: str) -> str:
    program, data = best.fit.observer.program, best.setup.data
    try:
        without = best.under(program.only(program.summaries.keys() - {mechanism}))
    except ArithmeticError:
        return "Without it, the simulation of the training logs fails."
    missing, whole = (shot(fit, horizons(fit)[-1]).misfit for fit in (without, best.fit))
    if missing.failed or whole.failed:
        return "Without it, the simulation of the training logs fails." * (not whole.failed)
    channel = data.measured[worst := int(np.argmax(missing.sizes / whole.sizes))]
    before, after = (f"{each.sizes[worst]:.2g} {channel.unit}".strip() for each in (missing, whole))
    return f"Without it, {channel.name} misses the training logs by {before}. With it, by {after}."


def _keys(structure: Structure) -> set[str]:
    return {term.key for term in structure.written}


def _rivals(best: Candidate, others: Near) -> Iterator[tuple[Rival, Fit]]:
    """Other laws that fit about as well. The best one with something added is no rival."""
    own = list(best.fit.observer.program.summaries.values())
    told = {frozenset(own)}
    for lead, other in sorted(others, key=lambda pair: -pair[0]):
        said = list(other.fit.observer.program.summaries.values())
        new = frozenset(said) not in told and not _keys(other.structure) >= _keys(best.structure)
        if new and abs(lead) < _RULED_OUT and len(told) <= _MOST_RIVALS:
            told.add(frozenset(said))
            differences = " ".join(summary for summary in said if summary not in own)
            fewer = f"The same without this: {' '.join(s for s in own if s not in said)}"
            yield Rival(differences or fewer, float(np.exp(min(lead, 0)))), other.fit
