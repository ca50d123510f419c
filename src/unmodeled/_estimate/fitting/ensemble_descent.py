"""Gauss-Newton steps on slopes that are taken across a cloud of points, which shrinks as it goes.

When a body topples, its timing turns on every parameter at once. The loss is then a narrow, bent
and jagged valley: local slopes feel only the jags, and ranking points by cost alone takes hundreds
of rounds to follow the bend. A regression of the residuals themselves needs about ten.
"""

from dataclasses import replace

import numpy as np

from unmodeled._estimate.draws import normals
from unmodeled._estimate.fitting.likelihood import softened, whitened
from unmodeled._estimate.fitting.problem import Fit, Problem
from unmodeled._estimate.fitting.slopes import secants
from unmodeled._types import Array

_SPARE_POINTS = 8
_LONGEST_STEP, _MOST_SHRINKAGE, _MOST_GROWTH = 3.0, 0.55, 1.4
_FIRST_ROUND = 2  # times as many points as a later one
# The rounds of a cloud, and its first width in prior scales.
_AFAR, _NEARBY = (9, 0.35), (5, 0.15)
_SLIGHT, _ROUGH = 0.005, 0.05
# A draw may leave this share more than the fit does, since its start stays the fit's own.
_TOLERATED, _RETREAT, _MOST_RETREATS = 0.6, (0.15, 0.6), 3


def is_rough(fit: Fit) -> bool:
    """Whether slight changes either way move the errors unevenly, by a good part of their size."""
    if fit.misfit.failed or not len(fit.point):
        return False
    bend = secants(fit, np.outer([_SLIGHT, -_SLIGHT], fit.problem.spread)).mean(axis=1)
    return bool(np.linalg.norm(bend) > _ROUGH * np.linalg.norm(fit.misfit.z * fit.misfit.weights))


def home_in(fit: Fit, rng: np.random.Generator, *, from_afar: bool = False) -> Fit:
    """Improve a fit's parameters with no slope. It keeps its filter."""
    if not len(fit.point):
        return fit
    return shrink(shrink(fit, rng, *_AFAR) if from_afar else fit, rng, *_NEARBY)


def vetted(fit: Fit, points: Array, tolerated: float = _TOLERATED) -> Array:
    """Some draws, with each one that plainly contradicts the logs moved toward the fit.

    A fall or a slide has no slope to show how far it may go, so only a replay can tell.
    """
    if not len(fit.point) or fit.misfit.failed:
        return points
    points, doubtful = points.copy(), np.arange(len(points))
    at_best = (_residuals(fit, fit.point[None]) ** 2).sum()
    for _ in range(_MOST_RETREATS):
        excess = (_residuals(fit, points[doubtful]) ** 2).sum(axis=1) / at_best - 1
        doubtful, excess = doubtful[~(excess < tolerated)], excess[~(excess < tolerated)]
        if not len(doubtful):
            break
        share = np.nan_to_num(tolerated / excess / 2).clip(*_RETREAT)[:, None]
        points[doubtful] = fit.point + share * (points[doubtful] - fit.point)
    return points


def shrink(fit: Fit, rng: np.random.Generator, rounds: int, reach: float) -> Fit:
    """The best fit found from a cloud `reach` prior scales wide."""
    problem, size = fit.problem, len(fit.point)
    if fit.filter.free:  # Its errors last for several rows, so the priors count for more.
        narrower = np.sqrt(fit.misfit.worth.max())
        free = (replace(p, spread=narrower * p.spread) for p in problem.free)
        problem, reach = replace(problem, free=tuple(free)), reach / narrower
    count, root = size + _SPARE_POINTS, np.diag(reach * problem.spread)
    points, residuals = fit.point[None], _residuals(fit, fit.point[None])
    ahead, costs = points, _costs(problem, points, residuals)
    for turn in range(rounds):
        drawn = ahead[0] + normals(count * (1 if turn else _FIRST_ROUND), size, rng) @ root.T
        new = np.vstack([ahead, drawn])
        seen = _residuals(fit, new)
        points, residuals = np.vstack([points, new]), np.vstack([residuals, seen])
        costs = np.concatenate([costs, _costs(problem, new, seen)])
        if not np.isfinite(costs).any() or problem.observer.budget.exhausted:
            break
        ahead, root = _step(problem, points, residuals, costs, root, 2 * count)
    return Fit.at(fit.problem, points[np.argmin(costs)], fit.filter)


def _residuals(fit: Fit, points: Array) -> Array:
    """(points, numbers), in units of noise. A simulation that fails gives infinity."""
    z = whitened(fit.filter, fit.errors(points))
    if fit.filter.resets:
        z /= np.maximum(fit.misfit.scales, 1)[:, None]
    return softened(z.reshape(-1, len(points)).T)


def _costs(problem: Problem, points: Array, residuals: Array) -> Array:
    return (residuals**2).sum(axis=1) / 2 + problem.prior_cost(points)


def _step(
    problem: Problem, points: Array, residuals: Array, costs: Array, root: Array, most: int
) -> tuple[Array, Array]:
    """Some points to try next, likeliest first, and the root of the next cloud's covariance."""
    best, size = int(np.argmin(costs)), len(root)
    offsets = np.linalg.solve(root, (points - points[best]).T).T
    # The slopes come from points that are both near and good, so that cliffs do not spoil them.
    ranks = costs.argsort().argsort() + np.linalg.norm(offsets, axis=1).argsort().argsort()
    near = np.argsort(ranks, kind="stable")[:most]
    near = near[np.isfinite(costs[near])]
    design = np.column_stack([np.ones(len(near)), offsets[near]])
    fitted = np.linalg.solve(
        design.T @ design + 1e-2 * np.eye(size + 1), design.T @ residuals[near]
    )
    bent = ((residuals[near] - design @ fitted) ** 2).sum(axis=0) / max(len(near) - size - 1, 1)
    slopes = fitted[1:] / (1 + bent)
    prior = root / problem.spread[:, None]
    curvature, held = slopes @ fitted[1:].T, prior.T @ prior
    pull = prior.T @ ((points[best] - problem.centre) / problem.spread)
    step = -np.linalg.solve(curvature + held + 0.1 * np.eye(size), slopes @ residuals[best] + pull)
    step *= min(1, _LONGEST_STEP / max(float(np.linalg.norm(step)), 1e-12))
    # While much is unexplained, the cloud stays wide enough to feel it.
    heat = max((2 * costs[best] - residuals.shape[1]) / (4 * size), 4.0)
    values, vectors = np.linalg.eigh(curvature / heat + held * 4)
    widths = np.clip(np.maximum(values, 1e-12) ** -0.5, _MOST_SHRINKAGE, _MOST_GROWTH)
    return points[best] + np.outer([0.6, 1, 0.3], root @ step), root @ (vectors * widths)
