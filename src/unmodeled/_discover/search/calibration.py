"""The corrections of the engine's own values that some logs ask for."""

import logging
from itertools import islice

import numpy as np

from unmodeled._discover.scoring.candidate_score import Scored, scored, wariness
from unmodeled._discover.scoring.responses import LinearAxis
from unmodeled._discover.search.candidate import Candidate
from unmodeled._estimate.filtering.linearise import BlownUpError
from unmodeled._estimate.fitting.shooting import shot_again
from unmodeled._physics.engine_parameters import fitted_value

_CALIBRATIONS, _PAYLOADS_TRIED = 4, 2
PROGRESS, PROGRESS_AT_THE_END = 3.0, 15.0
"""In nats, the gains that earn another round."""
_FAR_FETCHED = 2.5
"""In widths of a prior, or for an inertia that the scene leaves at 0, in the one it adds to."""
_log = logging.getLogger(__name__)


def calibrated(now: Candidate, rounds: int = _CALIBRATIONS) -> Candidate:
    """With the corrections of the engine's values that the logs ask for."""
    for _ in range(rounds):
        try:
            regression = now.linearised([])
        except BlownUpError:
            break
        found = _surest(now, scored(regression, regression.solve(list(now.structure))))
        if not differs(found, now) or not (new := now.realised(found)) or new.lead(now) < 0:
            break
        before, now = now, new
        _log.debug("Calibration gains %.1f nats: %s", now.lead(before), now.structure)
        if now.lead(before) < PROGRESS_AT_THE_END or now.setup.budget.exhausted:
            break
    return now


def _surest(now: Candidate, found: Scored) -> Scored:
    """A linkage is far from linear in its inertias, so beside a large gain, small ones wait."""
    dearer = wariness(_gain(found, now))
    if dearer == 1 or not any(parameter.link for parameter in now.setup.engine.values()):
        return found
    fewer = found.regression.solve(list(now.structure), dearer)
    return Scored(fewer, found.regression, found.misfit + fewer.misfit - found.solution.misfit)


def _gain(found: Scored, now: Candidate) -> float:
    misfit = now.fit.misfit
    return float((misfit.surprises * misfit.worth).sum()) - found.misfit


def is_far_fetched(now: Candidate) -> bool:
    """Whether a value has moved so far from the scene's that it may only mimic what is missing."""
    corrections = now.setup.corrections(now.fit).items()
    pairs = ((now.setup.engine[name].prior, value) for name, value in corrections)
    return any(
        LinearAxis(prior).inertial and value > _FAR_FETCHED * prior.size
        if prior.on_bound
        else abs(prior.to_axis(np.array(value)) - prior.centre) > _FAR_FETCHED * prior.spread
        for prior, value in pairs
    )


def from_the_scenes_values(now: Candidate) -> Candidate | None:
    """Fitted again from there, and with no correction where scenes are seldom wrong.

    Corrections that stood in for a law stay on beside it, if its coefficients make up for them.
    """
    engine = now.setup.engine
    named = [engine[term.corrects] for term in now.structure.corrections]
    odd = {own.name for own in named if not (own.doubted or own.always or own.link)}
    if not (odd or (now.explained and is_far_fetched(now))):
        return None
    values = now.kept | {own.name: own.prior.value for own in named}
    new = now.begun(now.structure, {n: value for n, value in values.items() if n not in odd})
    return new and new.improved(3, now)


def recalibrated(now: Candidate, rng: np.random.Generator) -> Candidate:
    """A value that is far off may show no slope under a filter, and yet one in free runs."""
    setup = now.setup
    if now.explained or setup.budget.exhausted:
        return now
    doubted = {name: fitted_value(setup.engine, now.kept, name) for name in setup.doubted(now.kept)}
    wide = now.begun(now.structure, doubted | now.kept) if doubted else now
    if not wide or (fit := shot_again(wide.fit, rng)) is wide.fit:
        return now
    new = calibrated(wide.with_fit(fit), 1)
    return new if new.lead(now) > 0 else now


def with_plainer_links(now: Candidate) -> Candidate:
    """Moved centres may only stand in for wrong masses, or share out what one link carries.

    Either is too far away for a linear model to see.
    """
    engine = now.setup.engine
    owners = {name: engine[name].body for name in now.setup.adjustable if engine[name].link}
    masses = {name for name in owners if name.endswith(".mass")}
    links = sorted({owners[name] for name in now.kept if name in owners}, reverse=True)
    if len(links) < 2 or now.kept.keys() & owners <= masses:
        return now
    payloads = ({name for name in owners if owners[name] == link} for link in links)
    for names in (*islice(payloads, _PAYLOADS_TRIED * now.explained), masses):
        values = {name: value for name, value in now.kept.items() if name not in owners}
        values |= {name: fitted_value(engine, now.kept, name) for name in owners if name in names}
        new = now.begun(now.structure, values)
        new = new and new.improved(5, now)
        if new and new.fit.misfit.borderline and (new := calibrated(new, 1)).lead(now) > 0:
            return new
    return now


def differs(found: Scored, now: Candidate) -> bool:
    keys = (
        {term.key for term in each if not term.is_event}
        for each in (found.structure, now.structure)
    )
    return _gain(found, now) > PROGRESS or next(keys) != next(keys)
