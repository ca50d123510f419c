"""The share of a belief that empirical filters take from the best formula."""

import logging
from dataclasses import replace

import numpy as np

from unmodeled._discover.codegen.identifiers import listed
from unmodeled._discover.empirical.flexible import FilterEnsemble
from unmodeled._discover.empirical.records import held_back_rows, scales_of
from unmodeled._discover.empirical.training import rms
from unmodeled._discover.search.candidate import Candidate
from unmodeled._discover.search.summary import Selection
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._estimate.fitting.shooting import horizons, shot
from unmodeled._estimate.posterior.diagnose import Rival
from unmodeled._physics.program import Program

_log = logging.getLogger(__name__)
_NEAR_THE_NOISE, _CLEARLY = 1.25, 1.4
"""A formula stands alone within these factors of the noise, or of the filters' own rows."""
_FOR_HAVING_SEEN, _OF_A_CORRECTION = 150.0, 110.0
"""A formula was chosen on all rows. For so many nats of price, or as many as those have independent
errors, its error counts e times more. A correction of it has the second price."""
_HELD_BACK = 0.632
"""The weight of the filters' error in those rows. At last they see all (Efron's 0.632 rule)."""
_LEADS = 0.6, 1.5, 4.0
"""The leads by which filters get a share, the model file, and all. It is also their odds."""


def with_filters(
    verdict: Selection,
    formula: Candidate,
    base: Program,
    setup: Setup,
    more: Data,
    rng: np.random.Generator,
) -> Selection:
    """The `verdict` on a formula, with any filters after a `base` program, fitted to `more` rows.

    Beyond the logs either may be the better. Where the filters disagree, the median of a belief
    that has both lies with the formula.
    """
    data, error = setup.data, _held_back(formula.fit)
    if error < _NEAR_THE_NOISE * np.exp(np.log(data.noise).mean()) and not data.episodes[0].jerky:
        return verdict
    filters = FilterEnsemble.of(setup, formula.structure, rng)
    if not filters or error < _CLEARLY * filters.in_sample:
        return verdict
    price = formula.structure.wary_price + _OF_A_CORRECTION * (formula.base is not base)
    error *= np.exp(price / max(_FOR_HAVING_SEEN, filters.independent))
    theirs = filters.luck * filters.held_back**_HELD_BACK * filters.in_sample ** (1 - _HELD_BACK)
    # Rows held back are much like their neighbours. A new log is less so, if not as new as these.
    theirs = np.sqrt(theirs * np.hypot(theirs, filters.disagreement(rng) / 2))
    _log.debug("Filters miss by %.3g, and lead by %.2f times", theirs, lead := error / theirs)
    if not (lead > _LEADS[0] and (fits := filters.finished(replace(setup, data=more), base, rng))):
        return verdict
    odds = float(lead)
    if lead < _LEADS[1]:
        each = odds * (1 + sum(own for _, own in verdict.others)) / len(fits)
        rival = Rival(f"Empirical filters of {listed([c.name for c in data.measured])}.", odds)
        both = *verdict.others, *((_fixed(fit), each) for fit in fits)
        return replace(verdict, others=both, rivals=(rival, *verdict.rivals))
    others, rivals = [(_fixed(fit), 1.0) for fit in fits[1:]], []
    if lead < _LEADS[2]:
        own = Fit.at(formula.fit.problem, formula.fit.point, formula.fit.filter.as_held())
        others.append((own, len(fits) / odds))
        if laws := " ".join(verdict.program.summaries.values()):
            rivals.append(Rival(laws, 1 / odds))
    chosen = fits[0].observer.program, fits[0], tuple(rivals), tuple(others), verdict.simpler
    return Selection(*chosen, discrepancy=filters.discrepancy)


def _fixed(fit: Fit) -> Fit:
    """The filters' differences are their doubt, so they need no draws."""
    return Fit(replace(fit.problem, free=(), fixed=fit.values), np.zeros(0), fit.misfit)


def _held_back(fit: Fit) -> float:
    """Of its free runs in the rows that filters do not see, as a geometric mean over readings."""
    misfit, observer = shot(fit, horizons(fit)[-1]).misfit, fit.observer
    pairs = zip(held_back_rows(observer.data), observer.own_rows, strict=True)
    mask = misfit.seen & np.concatenate([own[rows.firsts] for own, rows in pairs])[:, None]
    if misfit.failed:
        return np.inf
    scales = scales_of(observer.data)
    varying = [c in scales for c in observer.data.measured] & mask.any(axis=0)
    sizes = rms(np.nan_to_num(misfit.errors), mask)[varying]
    return float(np.exp(np.log(sizes).mean())) if len(sizes) else 0.0
