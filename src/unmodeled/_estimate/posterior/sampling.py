"""Draws from the joint posterior of a fit's parameters. Its filter integrates out the states."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from unmodeled._estimate.draws import normals
from unmodeled._estimate.fitting.modes import Mode
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.fitting.scale import at_any_scale, line_of_scale
from unmodeled._estimate.fitting.slopes import LeastSquares
from unmodeled._estimate.posterior.posterior_linearisation import (
    across_the_jags,
    fewest_simulations,
)
from unmodeled._estimate.posterior.ridges import (
    NARROW,
    along_the_loss,
    on_axes_of,
    on_linear_axes,
    within_bounds,
)
from unmodeled._estimate.posterior.thresholds import Stretch, draw_within, holding, level_stretches
from unmodeled._types import Array

DRAWS = 128
_NEAR = 1.4
_SPAN, _FARTHEST_MODE, _STRAIGHTER = 1.5, 3.0, 4.0
# Checking draws against the logs may take this much work. Where they are dear, fewer are drawn.
_WORK, _DEAR, _FEWEST_DRAWS = 2.5, 2.5, 32
_GOLDEN = (np.sqrt(5) - 1) / 2
_CONTACTS = (".friction", ".timeconst", ".dampratio")


@dataclass(frozen=True)
class Posterior:
    """`points` (draws, free) lie along the priors' axes.

    A parameter is `identified` if the data narrowed it, and its width owes little to any prior.
    `stretches` has the thresholds that the data only bracket, by place. `chosen` has the draws of
    discrete parameters. Where there are several `modes`, each is its weight and its point.
    """

    points: Array
    identified: Array
    stretches: Mapping[int, Stretch] = field(default_factory=dict)
    chosen: Mapping[str, Array] = field(default_factory=dict)
    modes: Sequence[tuple[float, Array]] = ()


def sample_modes(modes: Sequence[Mode], rng: np.random.Generator) -> Posterior:
    """Draws from each mode by its weight, in an order of which any part is a fair sample."""
    count = 2 * int(np.clip(DRAWS * modes[0].fit.observer.budget.effort, _FEWEST_DRAWS, DRAWS) / 2)
    first, problem = sample(modes[0].fit, rng, count), modes[0].fit.problem
    edges = np.rint(np.cumsum([0, *(mode.weight for mode in modes)]) * len(first.points))
    owners, parts = np.repeat(np.arange(len(modes)), np.diff(edges).astype(int)), []
    for i, count in enumerate(np.bincount(owners).tolist()):
        own = sample(modes[i].fit, rng, _FEWEST_DRAWS + count, _WORK / 4) if i and count else first
        parts.append(own.points[np.arange(count) % len(own.points)])
    order = np.arange(len(owners))
    order = (order * _GOLDEN % 1).argsort().argsort() if len(modes) > 1 else order
    points = np.concatenate(parts)[order]
    chosen = {
        p.name: np.array([mode.fit.problem.fixed[p.name] for mode in modes])[owners[order]]
        for p in problem.discrete
    }
    one_valley = np.ptp(np.quantile(points, [0.05, 0.95], axis=0), axis=0) <= 8 * first.points.std(
        0
    )
    return replace(
        first,
        points=points,
        identified=first.identified & one_valley,
        chosen=chosen,
        modes=[(mode.weight, mode.fit.point) for mode in modes],
    )


def sample(
    fit: Fit, rng: np.random.Generator, count: int = DRAWS, work: float = _WORK
) -> Posterior:
    """Up to `count` draws. Thresholds on level ground are drawn apart from the rest."""
    stretches, free = level_stretches(fit), fit.problem.free
    rest = _laplace(holding(fit, stretches), rng, count, work)
    points, identified = np.empty((len(rest.points), len(free))), np.empty(len(free), bool)
    sloped = [i for i in range(len(free)) if i not in stretches]
    points[:, sloped], identified[sloped] = rest.points, rest.identified
    for i, (low, high) in stretches.items():
        points[:, i] = draw_within(free[i], (low, high), len(points), rng)
        identified[i] = high - low < free[i].spread
    return Posterior(points, identified, stretches)


def _laplace(fit: Fit, rng: np.random.Generator, count: int, work: float) -> Posterior:
    """Laplace's approximation, measured across its own width and bent to follow the real loss."""
    if not len(fit.point):
        return Posterior(np.zeros((count, 0)), np.zeros(0, bool))
    first, observer, problem, spread = fit, fit.observer, fit.problem, fit.problem.spread
    linear, bends = LeastSquares.of(fit), np.zeros(1)
    # Where it is dear to measure the width, the slopes at the fit must do.
    if fit.in_contact or observer.work(2 * len(spread)) < _DEAR:
        linear, bends = _across_its_width(linear, linear.covariance + _change_of_scale(fit))
    if bends.max() >= 1 and (other := on_linear_axes(linear)):
        other, fewer = _across_its_width(other, linear.covariance)
        linear, bends = (
            (other, fewer) if fewer.sum() < bends.sum() / _STRAIGHTER else (linear, bends)
        )
    fit, cov = linear.fit, linear.covariance
    sd = np.sqrt(np.diag(cov))
    from_the_prior = cov**2 @ linear.precision / sd**2
    values, vectors = np.linalg.eigh(cov / np.outer(sd, sd))
    straight = bends.max() < 1
    affordable = min(work, observer.budget.left) / observer.work_of_one()
    if not straight:
        count = min(count, max(2 * int(affordable / 4), _FEWEST_DRAWS))
    root = vectors * np.sqrt(np.maximum(values, 0))
    steps = fit.widening * normals(count, len(sd), rng) @ root.T * sd + _to_the_mode(linear, cov)
    steps = within_bounds(steps, fit.problem)
    points = _on_rough_ground(linear, cov, len(steps), affordable, rng)
    if points is None and straight:
        points = fit.point + steps
    elif points is None:
        points = along_the_loss(linear, cov, steps, affordable, close=_is_close(fit))
    points = at_any_scale(first, on_axes_of(problem, fit.problem, points), rng)
    width = points.std(axis=0) / fit.widening
    return Posterior(
        points,
        (width < 0.5 * spread)
        & ((from_the_prior < 0.3) | (width < 0.1 * np.maximum(sd, 0.1 * spread))),
    )


def _across_its_width(linear: LeastSquares, cov: Array) -> tuple[LeastSquares, Array]:
    """With secants across the posterior for slopes, and the squared bends over those."""
    spread = linear.fit.problem.spread
    for _ in range(2):
        values, vectors = np.linalg.eigh(cov / np.outer(spread, spread))
        lengths = np.sqrt(np.maximum(values, 1e-16))
        # Across a narrow posterior, a secant would feel only the jags of contact.
        spans = np.clip(NARROW, _SPAN * lengths, 8 * lengths)
        linear, bends = linear.across((vectors * spans).T * spread)
        # A curve bends less over a shorter span. Jags do not, and they matter in a close fit.
        bends *= 1 if _is_close(linear.fit) else (_SPAN * lengths / spans) ** 4
        cov, before = linear.covariance, cov
        if np.abs(np.log(np.abs(np.linalg.eigvals(np.linalg.solve(before, cov))))).max() < 1.5:
            return linear, bends
    return linear, bends + 1  # They were measured across another width. A curved ridge can do that.


def _near(fit: Fit) -> Array:
    """For each channel, whether its systematic error is no larger than its noise."""
    return fit.misfit.sizes < _NEAR * np.sqrt(fit.filter.r)


def _is_close(fit: Fit) -> bool:
    return bool(_near(fit).all())


def _on_rough_ground(
    linear: LeastSquares, cov: Array, count: int, affordable: float, rng: np.random.Generator
) -> Array | None:
    """Draws, where the model is right and yet contact makes the loss jagged."""
    fit = linear.fit
    touches = fit.in_contact and any(p.name.endswith(_CONTACTS) for p in fit.problem.free)
    # An impact that comes a step early leaves more than noise in the few channels that feel it.
    right = _near(fit).mean() > 0.5
    if not (touches and right and affordable > fewest_simulations(len(cov))):
        return None
    if (found := across_the_jags(linear, cov, affordable, fit.widening, rng)) is None:
        return None
    return found[0] + normals(count, len(cov), rng) @ np.linalg.cholesky(found[1]).T


def _to_the_mode(linear: LeastSquares, cov: Array) -> Array:
    """A search can stop on a jag beside the mode, which the wide slopes still point to."""
    gradient = linear.gradient
    step = -cov @ gradient * _is_close(linear.fit)
    return step * min(1, _FARTHEST_MODE / np.sqrt(abs(gradient @ step) + 1e-12))


def _change_of_scale(fit: Fit) -> Array:
    """The prior's covariance along the line of scale, which is among the first to be measured."""
    line = line_of_scale(fit.problem)
    return np.outer(line, line) / max(float((line**2 / fit.problem.spread**2).sum()), 1e-9)
