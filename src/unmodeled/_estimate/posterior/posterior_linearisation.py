"""A posterior for a loss that contact has broken into islands.

Slopes at the fit measure only its own island, and which island is deepest is partly luck: from a
slightly different start they would lie elsewhere. So the residuals are regressed on a cloud of
points, and what the regression leaves is counted as noise. The cloud is then redrawn to the width
that this gives. The method is known as iterated posterior linearisation.
"""

import numpy as np

from unmodeled._estimate.draws import normals
from unmodeled._estimate.fitting.slopes import LeastSquares, changes, secants
from unmodeled._types import Array

ROUNDS = 4
_FEWEST_SPARE, _MOST_SPARE = 10, 40
# In prior scales: the least width of the first cloud across, and along its loosest direction.
_ACROSS, _ALONG = 0.01, 0.08
_CLOUD, _MOST_SHRINKAGE = 0.9, 0.4
# Jags across the draws are up to some 30 times those beside the fit. A curve is thousands of times.
_PAIRS, _BESIDE, _CURVED = 4, 0.02, 200


def fewest_simulations(size: int) -> int:
    return ROUNDS * (2 * size + _FEWEST_SPARE)


def across_the_jags(
    linear: LeastSquares, cov: Array, simulations: float, widening: float, rng: np.random.Generator
) -> tuple[Array, Array] | None:
    """The posterior's mean and covariance, from the fit and its local covariance `cov`.

    None if a trial blew up, or if what the regression took for jags is the curve of a ridge.
    """
    fit, size = linear.fit, len(cov)
    problem, spread = fit.problem, fit.problem.spread
    count = int(min(simulations / ROUNDS, 2 * size + _MOST_SPARE))
    values, vectors = np.linalg.eigh(cov / np.outer(spread, spread))
    lengths = np.maximum(np.sqrt(np.abs(values)), [*[_ACROSS] * (size - 1), _ALONG])
    mean, root = fit.point, vectors * np.minimum(lengths, 1) * spread[:, None]
    for _ in range(ROUNDS):
        z = normals(count, size, rng)
        residuals = changes(fit, fit.errors(mean + z @ root.T)) + linear.residual[:, None]
        if np.isinf(residuals).any():
            return None
        # Each row of `parts` mixes the trials into the mean residual, a slope or a jag.
        design = np.column_stack([np.ones(count), z])
        solver = np.linalg.pinv(design)
        jags = (np.eye(count) - design @ solver) / np.sqrt(count - size - 1)
        parts = np.vstack([solver, jags])
        gram, own = parts @ (residuals.T @ residuals) @ parts.T / widening**2, slice(size + 1)
        noisy = gram[size + 1 :, size + 1 :] + np.eye(count)
        gram = gram[own, own] - gram[own, size + 1 :] @ np.linalg.solve(
            noisy, gram[size + 1 :, own]
        )
        gram[1:, 1:] = _less_chance(gram[1:, 1:], noisy, solver[1:])
        prior = root.T * linear.precision
        narrowed = np.linalg.inv(gram[1:, 1:] + prior @ root)
        step = -narrowed @ (gram[1:, 0] + prior @ (mean - problem.centre))
        mean = mean + root @ step * min(1, 3 / max(float(np.linalg.norm(step)), 1e-12))
        cov = root @ narrowed @ root.T
        values, vectors = np.linalg.eigh(narrowed)
        root = root @ (vectors * np.maximum(_CLOUD * np.sqrt(np.abs(values)), _MOST_SHRINKAGE))
    z = z[: 2 * _PAIRS : 2]
    beside = _bend(linear, fit.point, z * _BESIDE * spread)
    across = _bend(linear, mean, z @ np.linalg.cholesky(cov).T)
    return None if across > _CURVED * (1 + beside) else (mean, cov)


def _bend(linear: LeastSquares, point: Array, steps: Array) -> float:
    """The median squared bend of the residuals across ± each step from a point."""
    points = point + np.vstack([steps, -steps, 0 * point]) - linear.fit.point
    ahead, behind, middle = np.split(secants(linear.fit, points), [len(steps), 2 * len(steps)], 1)
    return float(np.median((((ahead + behind) / 2 - middle) ** 2).sum(axis=0)))


def _less_chance(slopes: Array, noisy: Array, solver: Array) -> Array:
    """The slopes' products, less what jags would give a regression where there is no slope.

    The part of a jag that is like no other would pass for a slope, and narrow every round.
    `noisy` is the identity plus the jags' products, and `solver` mixes the trials into slopes.
    """
    size, count = solver.shape
    spare = count - size - 1
    shares = np.linalg.eigvalsh(np.linalg.inv(noisy))[:spare]
    unlike = spare * (1 / shares.mean() - 1)
    values, vectors = np.linalg.eigh(slopes - unlike * solver @ solver.T)
    return (vectors * np.maximum(values, 0)) @ vectors.T
