"""Bending Gaussian draws so that they follow a curved ridge of the loss, and keep off cliffs."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from unmodeled._estimate.fitting.problem import Problem
from unmodeled._estimate.fitting.slopes import LeastSquares
from unmodeled._physics.parameter import Parameter
from unmodeled._types import Array

NARROW = 0.02
"""In prior scales, a width across which a smooth loss is straight."""
_CORRECTIONS, _RETREATS, _PATIENT_TRIES, _FARTHEST_CORRECTION = 2, 3, 30, 4.0
_OUT_OF_REACH = 1e3
"""With contact, a draw that departs by so many times what is tolerated is beyond correction."""
_OFF_THE_SLOPES = 0.05
"""On a ridge, the slopes account for all but this share of a departure."""
_UNNOTICED = 0.02
"""The share of the residuals' variance that a draw may add, if there is no work left to mend it."""
_IDLE, _FARTHEST_DOWN = 0.7, 0.98
"""A logarithm's deviation, and the most that a draw on a linear axis loses of a size."""
_PROBES, _NEARER = 6, (30.0, 900.0)


@dataclass(frozen=True, kw_only=True)
class _LinearAbout(Parameter):
    """A size whose axis is the tangent of its logarithm `at` one place."""

    at: float

    @property
    def centre(self) -> float:
        return float(super().to_axis(np.array(self.value)))

    def to_axis(self, value: Array) -> Array:
        return np.asarray(self.at + value / np.exp(self.at) - 1)

    def from_axis(self, axis: Array) -> Array:
        return np.asarray(np.exp(self.at) * np.maximum(1 + axis - self.at, 1e-3))


def on_linear_axes(linear: LeastSquares) -> LeastSquares | None:
    """The same, with the sizes that are neither pinned nor idle on linear axes, if several are.

    Equations of motion are linear in inertias, frictions and gains. The ridge that a sum of those
    leaves is therefore straight in their values, and curved in their logarithms.
    """
    fit, deviations = linear.fit, np.sqrt(np.diag(linear.covariance))
    free = tuple(
        _LinearAbout(**asdict(p), at=at) if (p.low, p.high) == (0, np.inf) and loose else p
        for p, at, loose in zip(
            fit.problem.free,
            fit.point,
            (deviations > NARROW / 4) & (deviations < _IDLE),
            strict=True,
        )
    )
    if fit.in_contact or sum(isinstance(p, _LinearAbout) for p in free) < 2:
        return None
    return replace(linear, fit=replace(fit, problem=replace(fit.problem, free=free)))


def within_bounds(steps: Array, problem: Problem) -> Array:
    """A step that would take a size on a linear axis to 0 is reflected, and stays on its ridge."""
    linear = [isinstance(p, _LinearAbout) for p in problem.free]
    reach = -steps[:, linear].min(axis=1, initial=0, keepdims=True) / _FARTHEST_DOWN
    return np.asarray(steps / np.maximum(reach, 1) ** 2)


def on_axes_of(problem: Problem, other: Problem, points: Array) -> Array:
    """The `points` of an `other` problem with the same unknowns."""
    triples = zip(problem.free, other.free, points.T, strict=True)
    return np.column_stack([x if p is q else p.to_axis(q.from_axis(x)) for p, q, x in triples])


def along_the_loss(
    linear: LeastSquares, cov: Array, steps: Array, affordable: float, *, close: bool
) -> Array:
    """Move each draw until it leaves the residuals that it would if the problem were linear.

    A draw on a curved ridge returns to the ridge. One beyond a cliff retreats toward the fit.
    Where simulations are cheap, corrections go on for as long as they help. Once `affordable`
    ones are spent, draws that are still far off retreat at a stroke. A `close` fit is at its noise.
    """
    fit, smooth = linear.fit, not linear.fit.in_contact
    narrow = _narrow_part(steps, cov, fit.problem.spread) * smooth
    steps, moved, best, doubtful = steps.copy(), steps.copy(), steps.copy(), np.arange(len(steps))
    least, before, tolerated = np.full(len(steps), np.inf), np.full(len(steps), np.inf), np.inf
    patient = smooth and affordable > _PATIENT_TRIES * len(steps)
    for attempt in range(_PATIENT_TRIES if patient else 1 + _CORRECTIONS + _RETREATS):
        size, gradient = linear.departure(steps[doubtful], fit.errors(fit.point + moved[doubtful]))
        if attempt == 0:
            tolerated = 6 + len(cov) + 3 * _roughness(linear, steps, size)
        affordable -= len(doubtful)
        bad, correction = size > tolerated, _within_reach(-gradient @ cov, cov)
        closer = doubtful[~bad | (size < least[doubtful])]
        best[closer], least[doubtful] = moved[closer], np.minimum(size, least[doubtful])
        if close:  # The truth lies on a jag of its own, so the jags add to the doubt.
            best[doubtful[~bad]] += correction[~bad]
        left = size + (gradient * correction).sum(axis=1)
        on_a_ridge = smooth & (left < _OFF_THE_SLOPES * size + tolerated)
        doubtful, size, correction, on_a_ridge = (
            each[bad] for each in (doubtful, size.clip(max=1e12), correction, on_a_ridge)
        )
        rate = size / before[doubtful]
        near = (rate < 0.5) & (on_a_ridge | patient)
        if attempt and near.any():  # It should gain as much again, even if it is not checked.
            sure = near & (rate > 0) & (size <= least[doubtful])
            best[doubtful[sure]] = moved[doubtful[sure]] + correction[sure]
            least[doubtful[sure]] *= rate[sure]
        if not len(doubtful) or (attempt and affordable < len(doubtful)):
            break
        if not patient and attempt < _CORRECTIONS:
            near |= size < _OUT_OF_REACH * tolerated
        before[doubtful] = np.where(near, size, np.inf)
        moved[doubtful[near]] += correction[near]
        far = doubtful[~near]
        shares = 0.5 if patient else np.clip((size[~near, None] / tolerated) ** -0.25, 0.1, 0.5)
        moved[far] = steps[far] = narrow[far] + shares * (steps[far] - narrow[far])
    tolerated = max(tolerated, smooth * _UNNOTICED * float(linear.residual @ linear.residual))
    # On a curve, the departure's square grows as the fourth power of the step.
    shares = np.minimum(tolerated / least[doubtful, None], 1) ** 0.25
    best[doubtful] = narrow[doubtful] + shares * (best[doubtful] - narrow[doubtful])
    return fit.point + best


def _narrow_part(steps: Array, cov: Array, spread: Array) -> Array:
    """That in the directions which the logs pin down. No bend of the loss is owed to it."""
    values, vectors = np.linalg.eigh(cov / np.outer(spread, spread))
    basis = vectors[:, values < NARROW**2]
    return np.asarray(steps / spread @ basis @ basis.T * spread)


def _roughness(linear: LeastSquares, steps: Array, departures: Array) -> float:
    """What jags leave in every draw, and no correction removes. A curve leaves less nearer by."""
    fit, least = linear.fit, float(np.quantile(np.minimum(departures, 1e12), 0.2))
    for factor in () if fit.in_contact else _NEARER:
        if least > len(steps.T):
            near = steps[:_PROBES] / factor
            sizes, gradients = linear.departure(near, fit.errors(fit.point + near))
            removed = (gradients @ linear.covariance * gradients).sum(axis=1)
            departures = factor**2 * np.maximum(sizes - removed, 0)
            least = min(least, float(np.quantile(np.minimum(departures, 1e12), 0.2)))
    return least


def _within_reach(moves: Array, cov: Array) -> Array:
    """Far off the ridge, a linear correction would fling the loosest parameters anywhere."""
    deviations = (np.abs(moves) / np.sqrt(np.diag(cov))).max(axis=1, keepdims=True)
    return moves / np.maximum(1, deviations / _FARTHEST_CORRECTION)
