"""Draws from the joint posterior of a fit's parameters, with every start integrated out."""

import re
from dataclasses import dataclass

import numpy as np

from unmodeled._inference.linear import Linearised, Steps, normals
from unmodeled._inference.problem import Fit
from unmodeled._types import Array

DRAWS = 128
_SPAN, _WIDE = 1.5, 0.02
_CORRECTIONS, _RETREATS = 2, 3


@dataclass(frozen=True)
class Posterior:
    """`points` (draws, free) lie along the priors' axes.

    A parameter is `identified` if the data narrowed it, and its width owes little to any prior.
    """

    points: Array
    identified: Array


def sample(fit: Fit, rng: np.random.Generator, count: int = DRAWS) -> Posterior:
    """Laplace's approximation, measured across its own width and bent to follow the real loss."""
    if not len(fit.point):
        return Posterior(np.zeros((count, 0)), np.zeros(0, bool))
    linear, spread = Linearised(fit, Steps.first(fit)), fit.problem.spread
    cov = linear.covariance() + _change_of_scale(fit)
    for _ in range(2):
        values, vectors = np.linalg.eigh(cov / np.outer(spread, spread))
        lengths = np.sqrt(np.maximum(values, 1e-16))
        # Across a narrow posterior, a secant would feel only the jags of contact.
        spans = np.clip(_WIDE, _SPAN * lengths, 8 * lengths)
        bends = linear.widen((vectors * spans).T * spread) * (_SPAN * lengths / spans) ** 4
        cov, before = linear.covariance(), cov
        if np.abs(np.log(np.abs(np.linalg.eigvals(np.linalg.solve(before, cov))))).max() < 1.5:
            break
    sd = np.sqrt(np.diag(cov))
    from_the_prior = cov**2 @ linear.precision / sd**2
    values, vectors = np.linalg.eigh(cov / np.outer(sd, sd))
    steps = normals(count, len(sd), rng) @ (vectors * np.sqrt(np.maximum(values, 0))).T * sd
    points = fit.point + steps if bends.max() < 1 else _follow_the_loss(linear, cov, steps)
    width = points.std(axis=0)
    return Posterior(
        points,
        (width < 0.5 * spread)
        & ((from_the_prior < 0.3) | (width < 0.1 * np.maximum(sd, 0.1 * spread))),
    )


def _change_of_scale(fit: Fit) -> Array:
    """The prior's covariance along the line on which every mass and force grows together.

    Motion alone cannot tell where on it the truth lies. Rough slopes would never find so narrow a
    ridge, so it is among the first directions to be measured.
    """
    free = fit.problem.free
    line = np.array([float(p.low == 0 and bool(re.match(r"(kg|N)\b", p.unit))) for p in free])
    return np.outer(line, line) / max(float((line**2 / fit.problem.spread**2).sum()), 1e-9)


def _follow_the_loss(linear: Linearised, cov: Array, steps: Array) -> Array:
    """Move each draw until it leaves the residuals that it would if the problem were linear.

    A draw on a curved ridge returns to the ridge. One beyond a cliff retreats toward the fit.
    """
    fit = linear.fit
    steps, moved, doubtful = steps.copy(), steps.copy(), np.arange(len(steps))
    tolerated = np.inf
    for attempt in range(1 + _CORRECTIONS + _RETREATS):
        starts = [np.tile(offsets, (len(doubtful), 1)) for offsets in fit.starts]
        errors = fit.problem.errors(fit.point + moved[doubtful], starts)
        size, gradient = linear.departure(steps[doubtful], errors)
        if attempt == 0:
            # Contact leaves some roughness in every draw, which no correction removes.
            tolerated = 6 + len(cov) + 3 * np.quantile(np.minimum(size, 1e12), 0.2)
        bad = size > tolerated
        doubtful = doubtful[bad]
        if not len(doubtful):
            break
        if attempt < _CORRECTIONS:
            moved[doubtful] -= gradient[bad] @ cov
        else:
            moved[doubtful] = steps[doubtful] = steps[doubtful] / 2
    moved[doubtful] = 0
    return fit.point + moved
