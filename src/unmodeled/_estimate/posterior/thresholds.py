"""Values that the logs only bracket: a threshold between two cliffs, or a friction that holds."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.special import stdtr, stdtrit

from unmodeled._estimate.filtering import noise
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.fitting.slopes import LeastSquares
from unmodeled._physics.parameter import Parameter
from unmodeled._types import Array

# In prior scales. A threshold that is still free at the last one is taken to be free beyond it.
_OFFSETS = np.geomspace(4e-4, 4, 8)
_REFINEMENTS, _BETWEEN = 2, np.arange(1, 6) / 6
# In nats. A smooth loss is level over a third of the stretch that it allows.
_LEVEL, _ALLOWED, _MOSTLY = 0.1, 1.0, 0.55
_FRICTION_STEPS, _JAGS = np.array([-1.4, -1, -0.7, -0.45, -0.2, 0, 0.3, 0.6, 1.2]), 6.0
"""Changes of a friction, in prior scales, and the nats that contact makes of any change."""

Stretch = tuple[float, float]


def holding(fit: Fit, held: Collection[int]) -> Fit:
    """The same fit, with the free parameters at these places fixed."""
    problem = fit.problem
    kept = [i for i in range(len(fit.point)) if i not in held]
    fixed = {problem.free[i].name: fit.values[problem.free[i].name] for i in held}
    rest = replace(
        problem, free=tuple(problem.free[i] for i in kept), fixed={**problem.fixed, **fixed}
    )
    return replace(fit, problem=rest, point=fit.point[kept])


def level_stretches(fit: Fit) -> dict[int, Stretch]:
    """By place, each threshold's stretch of its axis, if that is level and ends in cliffs.

    A cliff that other parameters can make up for is only a slope. An open end is infinite.
    """
    return _between_cliffs(fit) | _frictions_bounded_below(fit)


def with_median_frictions(fit: Fit) -> Fit:
    """A fit stops at the least friction that holds. This has the median of all that do."""
    point = fit.point.copy()
    for i, stretch in _frictions_bounded_below(fit).items():
        point[i] = _quantiles(fit.problem.free[i], stretch, np.array(0.5))
    return fit if (point == fit.point).all() else Fit.at(fit.problem, point, fit.filter)


def _frictions_bounded_below(fit: Fit) -> dict[int, Stretch]:
    """In free runs, frictions under which so little slips that any more would do as well."""
    problem, found = fit.problem, {}
    for i, parameter in enumerate(problem.free if fit.filter.free else ()):
        if parameter.name.endswith(".friction"):
            points = fit.point + np.outer(_FRICTION_STEPS, np.diag(problem.spread)[i])
            costs = fit.misfit.costs(fit.errors(points))
            level = costs[_FRICTION_STEPS >= 0]
            (worse,) = np.nonzero(costs > level.max() + _JAGS)
            if len(worse) and level.max() < level[0] + _JAGS:
                found[i] = points[worse.max() + 1, i], np.inf
    return found


def _between_cliffs(fit: Fit) -> dict[int, Stretch]:
    problem = fit.problem
    thresholds = fit.observer.system.thresholds
    places = [i for i, parameter in enumerate(problem.free) if parameter.name in thresholds]
    if not places:
        return {}
    rest = holding(fit, places)
    linear = LeastSquares.of(rest)
    cov = linear.covariance
    sides = np.kron(np.diag(problem.spread)[places], [[-1], [1]])

    def losses(offsets: Array) -> Array:
        """The offsets (sides, k), their losses, and their losses with all else refitted."""
        points = fit.point + (offsets[..., None] * sides[:, None]).reshape(-1, len(fit.point))
        size, gradient = linear.departure(np.zeros((len(points), len(cov))), fit.errors(points))
        left = size - ((gradient @ cov) * gradient).sum(axis=1)
        return np.stack([offsets, *(np.reshape(x / 2, offsets.shape) for x in (size, left))])

    def bracket(row: int, limit: float) -> tuple[Array, Array]:
        """On each side, the last offset within a limit and the first beyond it."""
        beyond = np.where(scan[row] < limit, np.inf, scan[0]).min(axis=1)
        return np.where(scan[0] < beyond[:, None], scan[0], 0).max(axis=1), beyond

    scan = losses(np.tile(_OFFSETS, (len(sides), 1)))
    for _ in range(_REFINEMENTS):
        within, beyond = bracket(1, _ALLOWED)
        gaps = np.minimum(beyond, _OFFSETS[-1]) - within
        scan = np.concatenate([scan, losses(within[:, None] + np.outer(gaps, _BETWEEN))], axis=-1)
    within, beyond = bracket(1, _ALLOWED)
    level = bracket(1, _LEVEL)[0].reshape(-1, 2).sum(axis=1)
    allowed = np.minimum(bracket(2, _ALLOWED)[1], _OFFSETS[-1]).reshape(-1, 2).sum(axis=1)
    reach = np.where(np.isfinite(beyond), within, np.inf).reshape(-1, 2) * [-1, 1]
    ends = fit.point[places, None] + reach * problem.spread[places, None]
    return {
        i: (lo, hi)
        for i, (lo, hi), flat in zip(places, ends.tolist(), level > _MOSTLY * allowed, strict=True)
        if flat
    }


def draw_within(prior: Parameter, stretch: Stretch, count: int, rng: np.random.Generator) -> Array:
    """The prior, cut to a stretch of its axis, at evenly spaced quantiles in a random order."""
    return _quantiles(prior, stretch, (rng.permutation(count) + 0.5) / count)


def _quantiles(prior: Parameter, stretch: Stretch, shares: Array) -> Array:
    low, high = stdtr(noise.TAILS, (np.array(stretch) - prior.centre) / prior.spread)
    return prior.centre + prior.spread * stdtrit(noise.TAILS, low + (high - low) * shares)
