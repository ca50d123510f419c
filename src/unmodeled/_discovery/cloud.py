"""Gauss-Newton steps on slopes that are taken across a cloud of points, which shrinks as it goes.

When a body topples, its timing turns on every parameter at once. The loss is then a narrow, bent
and jagged valley: local slopes feel only the jags, and ranking points by cost alone takes hundreds
of rounds to follow the bend. A regression of the residuals themselves needs about ten.
"""

from collections.abc import Mapping

import numpy as np

from unmodeled._inference.budget import Budget
from unmodeled._inference.calibrate import Setup, choose_windows
from unmodeled._inference.data import Data
from unmodeled._inference.linear import normals
from unmodeled._inference.optimise import descend
from unmodeled._inference.problem import Fit, Problem
from unmodeled._physics.program import Program
from unmodeled._simulate.system import Stepping
from unmodeled._types import Array

# Beyond this many sigmas a residual grows only as its logarithm.
_KNEE = 3.0
_SPARE_POINTS = 8
_LONGEST_STEP, _MOST_SHRINKAGE, _MOST_GROWTH = 3.0, 0.55, 1.4
_FIRST_ROUND = 2  # times as many points as a later one
# The rounds of a cloud, and its first width in prior scales.
_AFAR, _NEARBY = (9, 0.35), (5, 0.15)
_SCANNED = 250
# A draw may leave this share more than the fit does, since the starts stay the fit's own.
_TOLERATED, _RETREAT, _MOST_RETREATS = 1.0, 0.4, 7


def home_in(fit: Fit, rng: np.random.Generator, *, from_afar: bool = False) -> Fit:
    """Improve a fit's parameters. Its starts are fitted only once the parameters are near."""
    if not len(fit.point):
        return fit
    if from_afar:
        fit = descend(_shrink(fit, rng, *_AFAR), frozen=True, iterations=1)
    return _shrink(fit, rng, *_NEARBY)


def carried_over(
    data: Data,
    program: Program,
    values: Mapping[str, float],
    rng: np.random.Generator,
    stepping: Stepping,
    free: tuple[str, ...] = (),
) -> dict[str, float]:
    """Values that were fitted to other logs, moved to where a full fit of these should begin."""
    budget = Budget()
    setup = Setup(
        data, choose_windows(data, program, stepping, {}, budget), stepping, budget, {}, free
    )
    fit = setup.start(program, values, values)
    if not data.scenes[0].present:
        fit = _scanned(fit)
    return home_in(fit, rng, from_afar=not fit.misfit.near.all()).values


def vetted(fit: Fit, draws: Mapping[str, Array]) -> dict[str, Array]:
    """The draws, with each one that plainly contradicts the logs moved toward the fit.

    A threshold or a fall has no slope to show how far it may go, so only a replay can tell.
    """
    problem = fit.problem
    if not problem.free:
        return dict(draws)
    points = np.array([p.to_axis(draws[p.name]) for p in problem.free]).T
    at_best = _residuals(fit, fit.point[None])
    limit = (at_best**2).sum() * (1 + _TOLERATED)
    doubtful = np.arange(len(points))
    for _ in range(_MOST_RETREATS):
        doubtful = doubtful[~((_residuals(fit, points[doubtful]) ** 2).sum(axis=1) < limit)]
        if not len(doubtful):
            break
        points[doubtful] = fit.point + _RETREAT * (points[doubtful] - fit.point)
    return {**draws, **{p.name: p.from_axis(points[:, i]) for i, p in enumerate(problem.free)}}


def _scanned(fit: Fit) -> Fit:
    """Each parameter in turn, moved to the middle of its best stretch, which may be narrow."""
    offsets = np.geomspace(1e-4, 1, _SCANNED)
    offsets, point = np.concatenate([-offsets[::-1], [0], offsets]), fit.point
    for step in np.diag(fit.problem.spread):
        points = point + np.outer(offsets, step)
        costs = (_residuals(fit, points) ** 2).sum(axis=1) / 2
        good = np.flatnonzero(costs <= costs.min() + 0.5)
        if costs[_SCANNED] > costs.min() + 0.5:
            point = points[good[len(good) // 2]]
    return Fit.at(fit.problem, point, fit.starts)


def _shrink(fit: Fit, rng: np.random.Generator, rounds: int, reach: float) -> Fit:
    """The best fit found from a cloud `reach` prior scales wide, with every start held."""
    problem, size = fit.problem, len(fit.point)
    count, root = size + _SPARE_POINTS, np.diag(reach * problem.spread)
    points, residuals = fit.point[None], _residuals(fit, fit.point[None])
    ahead, costs = points, _costs(problem, points, residuals)
    for turn in range(rounds):
        drawn = ahead[0] + normals(count * (1 if turn else _FIRST_ROUND), size, rng) @ root.T
        new = np.vstack([ahead, drawn])
        seen = _residuals(fit, new)
        points, residuals = np.vstack([points, new]), np.vstack([residuals, seen])
        costs = np.concatenate([costs, _costs(problem, new, seen)])
        if not np.isfinite(costs).any() or problem.replay.budget.exhausted:
            break
        ahead, root = _step(problem, points, residuals, costs, root, 2 * count)
    return Fit.at(problem, points[np.argmin(costs)], fit.starts)


def _residuals(fit: Fit, points: Array) -> Array:
    """(points, numbers), in units of noise. A simulation that fails gives infinity."""
    data = fit.problem.replay.data
    starts = [np.tile(offsets, (len(points), 1)) for offsets in fit.starts]
    tables = zip(data.rows_of, fit.problem.errors(points, starts), strict=True)
    z = [(errors / data.noise[own, None, None]).reshape(-1, len(points)) for own, errors in tables]
    return _KNEE * np.arcsinh(np.nan_to_num(np.vstack(z).T, posinf=np.inf) / _KNEE)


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
