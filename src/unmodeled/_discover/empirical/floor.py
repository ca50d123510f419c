"""Whether empirical filters take the place of the best formula."""

import logging
from dataclasses import replace

import numpy as np

from unmodeled._discover.empirical.flexible import Ensemble
from unmodeled._discover.empirical.records import held_back_rows, scales_of
from unmodeled._discover.empirical.training import rms
from unmodeled._discover.search.candidate import Candidate
from unmodeled._discover.search.write_up import Selection
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._estimate.fitting.shooting import horizons, shot
from unmodeled._physics.program import Program

_log = logging.getLogger(__name__)
_NEAR_THE_NOISE, _CLEARLY = 1.25, 1.4
"""A formula is kept within these factors of the noise, or of the filters' error."""
_FOR_HAVING_SEEN, _OF_A_CORRECTION = 150.0, 110.0
"""A formula was chosen on all rows. For so many nats of price, or as many as those have independent
errors, its error counts e times more. A correction of it has the second price."""
_NARROWLY, _ODDS_OF_ANOTHER = 1.7, 0.7


def in_the_place_of(
    formula: Candidate, base: Program, setup: Setup, more: Data, rng: np.random.Generator
) -> Selection | None:
    """Filters after a `base` program, if they forecast clearly better. They end on `more` rows."""
    data, error = setup.data, _held_back(formula.fit)
    if error < _NEAR_THE_NOISE * np.exp(np.log(data.noise).mean()) and not data.episodes[0].jerky:
        return None
    if not (filters := Ensemble.of(setup, formula.structure, rng)):
        return None
    price = formula.structure.wary_price + _OF_A_CORRECTION * (formula.base is not base)
    error *= np.exp(price / max(_FOR_HAVING_SEEN, filters.independent))
    lead = error / (_CLEARLY * filters.held_back * filters.luck)
    _log.debug("Filters miss by %.3g, and lead by a factor of %.2f", filters.held_back, lead)
    if not (lead > 1 and (fits := filters.finished(replace(setup, data=more), base))):
        return None
    # Beyond the logs, a formula that nearly kept up may well be the better.
    own = Fit.at(formula.fit.problem, formula.fit.point, formula.fit.filter.as_held())
    first, *rest = *fits, *[own] * bool(lead < _NARROWLY)
    others = tuple((fit, _ODDS_OF_ANOTHER) for fit in rest)
    return Selection(first.observer.program, first, (), others, discrepancy=filters.discrepancy)


def _held_back(fit: Fit) -> float:
    """Of its free runs in the rows that filters do not see, as a geometric mean over readings."""
    misfit, observer = shot(fit, horizons(fit)[-1]).misfit, fit.observer
    pairs = zip(held_back_rows(observer.data), observer.own_rows, strict=True)
    mask = misfit.seen & np.concatenate([own[rows.firsts] for own, rows in pairs])[:, None]
    if misfit.failed:
        return np.inf
    varying = [c in scales_of(observer.data) for c in observer.data.measured] & mask.any(axis=0)
    return float(np.exp(np.log(rms(np.nan_to_num(misfit.errors), mask)[varying]).mean()))
