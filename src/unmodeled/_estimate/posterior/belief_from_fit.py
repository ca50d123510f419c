"""From a good fit to a belief."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.linalg import eigh

from unmodeled._estimate.draws import normals
from unmodeled._estimate.episodes.excerpt import excerpt
from unmodeled._estimate.filtering.coloured_noise import Coloured
from unmodeled._estimate.filtering.hidden_starts import with_hidden_starts
from unmodeled._estimate.filtering.initial_trajectory import first_paths
from unmodeled._estimate.filtering.linearise import BlownUpError
from unmodeled._estimate.filtering.observer import Observer
from unmodeled._estimate.fitting.ensemble_descent import vetted
from unmodeled._estimate.fitting.modes import modes
from unmodeled._estimate.fitting.optimise import (
    filtered,
    held,
    optimise,
    unless_diverged,
    with_best_thresholds,
)
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.fitting.scale import at_the_likeliest_scale
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._estimate.fitting.shooting import INDEPENDENT, Forecaster, horizons, polished, shot
from unmodeled._estimate.fitting.stepping import discretisation_error
from unmodeled._estimate.posterior.belief import Belief, Estimate, Hypothesis, channel_facts
from unmodeled._estimate.posterior.bias import Bias, bias_of
from unmodeled._estimate.posterior.diagnose import Residuals, Rival, Unexplained
from unmodeled._estimate.posterior.discrepancy import Discrepancy
from unmodeled._estimate.posterior.envelope import Envelope
from unmodeled._estimate.posterior.identifiability import estimates
from unmodeled._estimate.posterior.recalibration import recalibrated
from unmodeled._estimate.posterior.sampling import Posterior, sample, sample_modes
from unmodeled._physics.engine_parameters import fitted_value
from unmodeled._physics.program import Program
from unmodeled._types import Array

_DRAWS_OF_A_RIVAL, _WORK_FOR_A_RIVAL = 48, 0.4
_BY_CHANCE = 5.0
"""The nats that a fit to free runs may gain by following a random disturbance."""
_CLEARLY_WORSE = 1.3
_NARROWEST = 0.1
"""The share of a variance that is left, however little of it coloured noise would leave."""
_SPOT_CHECKS, _WILD = 12, 10.0
"""Draws, and the share by which one of their errors must exceed the fit's for all to be checked."""
_STUDIED, _ROWS_STUDIED = 2e6, (1000, 20_000)


@dataclass(frozen=True)
class Learned:
    """`explained` says that nothing but noise is left in the residuals.

    `disturbed` is the place of an episode that `fit` leaves out, and `sole_witness` that of the
    only one which needs what the search found. `earlier` has the fit of any other part of the logs.
    A later search may go on from the `structures` that this one chose.
    A model with bonds of handled things is not `refittable`, since only a search reads the lifts.
    """

    belief: Belief
    fit: Fit
    estimates: Mapping[str, Estimate]
    unexplained: list[Unexplained]
    explained: bool
    rivals: tuple[Rival, ...] = ()
    disturbed: int | None = None
    sole_witness: int | None = None
    earlier: tuple[Fit, ...] = ()
    structures: Mapping[str, Any] = field(default_factory=dict)
    refittable: bool = True


@dataclass(frozen=True)
class Settled:
    """The last fit, under its own filter and as it is `scored`, and what its misfit does to it.

    Where that is `random`, the draws follow the `bias`. Otherwise they are of the values that
    forecast best, and only the intervals reach out to the true ones.
    """

    tracked: Fit
    scored: Fit
    bias: Bias | None = None
    random: bool = False


def settle(setup: Setup, program: Program, like: Fit, rng: np.random.Generator) -> Settled:
    """With every doubted parameter free. Raises BlownUpError."""
    names = setup.doubted(like.values)
    values = {name: fitted_value(setup.engine, like.values, name) for name in names} | like.values
    if like.filter.held:
        known = Hypothesis(program, 1, setup.stepping, like.values, {}, 1, like.filter.noise)
        setup = replace(setup, data=with_hidden_starts(known, setup.data, setup.budget))
    tracked = setup.start(program, values, like)
    if tracked.misfit.failed and like.observer.data is setup.data:
        # A stiff law may hold under one filter and not under the next.
        tracked = Fit.at(tracked.problem, tracked.point, like.filter)
    if tracked.misfit.failed and (tracked := setup.start(program, values)).misfit.failed:
        raise BlownUpError
    if like.filter.held:
        scored = held(tracked.problem, tracked.point, tracked.paths, like.filter.noise)
        if like.observer.shape == tracked.observer.shape:
            tracked, scored = unless_diverged(tracked, like), unless_diverged(scored, like)
        return Settled(tracked, scored)
    first, tracked = tracked.point, optimise(with_best_thresholds(tracked))
    bias, fit = None, tracked
    if len(first) and not (tracked.misfit.failed or Residuals(tracked).white.all()):
        part = _affordable(tracked)
        bias = bias_of(part, Coloured.likeliest(part.smoother))
        best = None if tracked.misfit.explained else polished(tracked, rng, first)
        if part is tracked and not bias.systematic:
            own = Forecaster(tracked, Fit.at(tracked.problem, bias.point, tracked.filter))
            other = best or Forecaster(tracked, tracked)
            if other.lead(own) < _BY_CHANCE and own.worst < _CLEARLY_WORSE * other.worst:
                return Settled(tracked, tracked, bias, random=True)
        fit = at_the_likeliest_scale(best.fit) if best else tracked
    # Under a filter that is held, rows whose errors are still correlated count for less.
    scored = Fit.at(fit.problem, fit.point, fit.filter.as_held())
    return Settled(Fit.at(tracked.problem, fit.point, tracked.filter), scored, bias)


def _affordable(fit: Fit) -> Fit:
    """On as much of the logs as a study of the misfit can afford."""
    observer, (_, channels, states) = fit.observer, fit.filter.linear.C.shape
    rows = int(np.clip(_STUDIED / (1.5 * states + channels) ** 2, *_ROWS_STUDIED))
    if (data := excerpt(observer.data, rows)) is observer.data:
        return fit
    part = Observer(data, observer.program, observer.stepping, observer.budget)
    try:
        problem = replace(fit.problem, observer=part)
        return filtered(problem, fit.point, first_paths(part), fit.filter.noise)
    except BlownUpError:
        return fit


def conclude(
    settled: Settled,
    rng: np.random.Generator,
    others: Sequence[tuple[Fit, float]] = (),
    discrepancy: Discrepancy | None = None,
) -> Learned:
    """The belief that a settled fit amounts to, beside `others` at their odds against it."""
    tracked, found = settled.tracked, modes(settled.scored, rng)
    bias = settled.bias if found[0].fit is settled.scored else None
    fit, posterior = found[0].fit, sample_modes(found, rng)
    point = fit.point
    if bias and settled.random:
        point, posterior = bias.point, _following(posterior, bias, fit, rng)
    if point is not tracked.point:
        tracked = Fit.at(fit.problem, point, tracked.filter)
    # Where a filter followed the logs, one free run's luck must not narrow the intervals.
    drawn, posterior = posterior, replace(posterior, points=_vetted(posterior.points, fit, tracked))
    drawn = posterior if fit.filter.free or fit.filter.resets else drawn
    residuals, total = Residuals(tracked), 1 + sum(odds for _, odds in others)
    if not tracked.misfit.failed:
        discrepancy = discrepancy or _discrepancy(residuals, posterior.points, rng)
        discrepancy = replace(discrepancy, envelope=Envelope.of(tracked))
    discrepancy = discrepancy or Discrepancy()
    hypotheses = [_hypothesis(tracked, posterior, 1 / total, discrepancy)]
    for other, odds in others:
        hypotheses.append(_hypothesis(other, _of_a_rival(other, rng), odds / total, discrepancy))
    data = fit.observer.data
    belief = Belief(tuple(hypotheses), data.channels, channel_facts(data, residuals.noise))
    shift = 0.0 if fit.observer.system.scene.model.nv else discretisation_error(_affordable(fit))
    told = estimates(fit, drawn, None if settled.random else bias, shift)
    return Learned(belief, tracked, told, residuals.unexplained(), bool(residuals.white.all()))


def _vetted(points: Array, fit: Fit, tracked: Fit) -> Array:
    """The draws, checked by free runs wherever the slopes may have misled."""
    # A fit to long free runs rests on few independent errors, so its draws may stray far.
    loose = fit.filter.resets and (fit.misfit.counts * fit.misfit.worth).sum() < INDEPENDENT[0]
    if tracked.misfit.explained and not (loose or fit.in_contact):
        return points
    free, some = shot(tracked, horizons(tracked)[-1]), points[:_SPOT_CHECKS]
    if tracked.misfit.explained and not (loose or tracked.filter.free):
        return vetted(free, points, _WILD)  # Its contacts may suit the fit by luck.
    suspect = loose or fit.in_contact or (vetted(free, some, _WILD) != some).any()
    return vetted(free, points) if suspect else points


def _of_a_rival(fit: Fit, rng: np.random.Generator) -> Posterior:
    """Wrong models have no draws. Their doubt is in how they differ, and in the discrepancy."""
    if fit.misfit.explained:
        return sample(fit, rng, _DRAWS_OF_A_RIVAL, _WORK_FOR_A_RIVAL)
    return Posterior(np.tile(fit.point, (_DRAWS_OF_A_RIVAL, 1)), np.zeros(len(fit.point), bool))


def _following(posterior: Posterior, bias: Bias, fit: Fit, rng: np.random.Generator) -> Posterior:
    """Moved to the bias, and given its width. Slow noise tells quick things better than white."""
    scale, away = np.sqrt(np.diag(bias.local)), posterior.points - fit.point
    square = np.outer(scale, scale)
    values, vectors = eigh(
        bias.covariance / square, bias.local / square + 1e-12 * np.eye(len(scale))
    )
    ways = np.linalg.inv(vectors) * scale
    away[:, list(posterior.stretches)] = 0
    less = (away / scale @ vectors) * (np.sqrt(values.clip(_NARROWEST, 1)) - 1)
    more = rng.permutation(normals(len(away), len(scale), rng)) * np.sqrt((values - 1).clip(0))
    steps = bias.point - fit.point + (less + more) @ ways
    steps[:, list(posterior.stretches)] = 0
    return replace(posterior, points=posterior.points + steps)


def _discrepancy(residuals: Residuals, points: Array, rng: np.random.Generator) -> Discrepancy:
    fit, found = residuals.fit, Discrepancy()
    if not (residuals.white.all() or fit.filter.free):
        part = _affordable(fit)
        found = Coloured.likeliest(part.smoother).discrepancy
        if fit.observer.budget.effort >= 1 or not fit.observer.budget.exhausted:
            found = recalibrated(found, part, points, residuals.noise, rng)
        found = found.pooled(fit.observer.data.episodes)
    return found


def _hypothesis(
    fit: Fit, posterior: Posterior, weight: float, discrepancy: Discrepancy
) -> Hypothesis:
    observer, points = fit.observer, posterior.points
    draws = {**fit.problem.values(points), **posterior.chosen}
    given = fit.values, draws, len(points), fit.filter.noise, discrepancy
    return Hypothesis(observer.program, weight, observer.stepping, *given)
