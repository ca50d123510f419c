"""Smooth curves through noisy rows that have gaps and outliers."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.interpolate import CubicSpline
from scipy.linalg import cho_solve_banded, cholesky_banded

from unmodeled._discovery.guide import Guide
from unmodeled._inference.spikes import spikes
from unmodeled._types import Array

_FEWEST_ROWS = 6
# Smoothing stops a little short of the noise, since a blunted corner would look like a lag.
_MISFIT, _SUPPLE = 0.75, 0.75
_NATS_FOR_A_GUIDE = 5.0


@dataclass(frozen=True)
class Curve:
    """A spline, and the rows that it was drawn through, less the outliers and any `guide`."""

    spline: CubicSpline
    time: Array
    values: Array
    guide: Guide | None = None

    def at(self, time: Array, derivative: int = 0, age: float = 0) -> Array:
        """The engine's velocities are already of this `age`."""
        own = self.spline(np.clip(time - age, self.time[0], self.time[-1]), derivative)
        return own + self.guide.at(time, derivative) if self.guide else own

    def spans(self, time: Array) -> Array:
        """Whether rows lie close on either side of each time."""
        after = np.clip(np.searchsorted(self.time, time), 1, len(self.time) - 1)
        gaps = np.diff(self.time)
        inside = (time >= self.time[0] - 1e-9) & (time <= self.time[-1] + 1e-9)
        return inside & (gaps[after - 1] <= 6 * np.median(gaps))

    def leftover(self, edges: Array) -> Array:
        """What smoothing removed, averaged about each of some evenly spaced times."""
        removed, step = self.values - self.spline(self.time), edges[1] - edges[0]
        if np.median(np.diff(self.time)) > 0.6 * step:
            return np.interp(edges, self.time, removed)
        nearest = np.rint(self.time / step).astype(int)
        total, count = (np.bincount(nearest, w, len(edges))[: len(edges)] for w in (removed, None))
        return total / np.maximum(count, 1)


def smooth(
    time: Array, values: Array, noise: float, *, jerky: bool = False, guide: Guide | None = None
) -> Curve | None:
    """The smoothest curve that stays within the noise, or None if there are too few rows.

    In a `jerky` series, a lone row that stands out is no outlier. A `guide` is a simulation of the
    series. Where it has the series' corners, only the difference from it needs smoothing.
    """
    kept = np.isfinite(values)
    if kept.sum() < _FEWEST_ROWS:
        return None
    sound = jerky | ~spikes(time[kept], values[kept], noise)
    if sound.sum() >= _FEWEST_ROWS:
        kept[kept] = sound
    time, values = time[kept], values[kept]
    smoother = _Smoother(time, noise)
    if guide and np.isfinite(left := values - guide.at(time)).all():
        surprise, stiffness = smoother.likeliest(left - guide.misread[kept])
        if surprise < smoother.likeliest(values)[0] - _NATS_FOR_A_GUIDE:
            fitted = smoother.fit(left - guide.misread[kept], stiffness - _SUPPLE)[0]
            return Curve(CubicSpline(time, fitted), time, left, guide)
    return Curve(CubicSpline(time, smoother.within_the_noise(values)), time, values)


class _Smoother:
    """Penalises the third derivative. A stiffness is the penalty's weight, as a power of ten."""

    def __init__(self, time: Array, noise: float) -> None:
        unit_time = time / np.median(np.diff(time))
        jerk = sparse.identity(len(time), format="csr")
        for k in (1, 2, 3):
            jerk = sparse.diags(k / (unit_time[k:] - unit_time[:-k])) @ (jerk[1:] - jerk[:-1])
        penalty = jerk.T @ jerk
        self._bands = np.array([np.pad(penalty.diagonal(k), (k, 0)) for k in (3, 2, 1, 0)])
        self._noise, self._range = noise, (-4.0, 11 - np.log10(max(self._bands.max(), 1)))

    def fit(self, values: Array, stiffness: float) -> tuple[Array, float]:
        """The curve at the rows, and the negative log likelihood of this stiffness."""
        matrix, centred = self._bands * 10**stiffness, values - values.mean()
        matrix[-1] += 1
        root = cholesky_banded(matrix, check_finite=False)
        fitted = cho_solve_banded((root, False), centred, check_finite=False)
        volume = np.log(root[-1]).sum() - (len(values) - 3) * stiffness * np.log(10) / 2
        return fitted + values.mean(), centred @ (centred - fitted) / self._noise**2 / 2 + volume

    def likeliest(self, values: Array) -> tuple[float, float]:
        """The least negative log likelihood, and its stiffness."""
        return min((self.fit(values, s)[1], s) for s in np.arange(-4, self._range[1] - 2, 0.75))

    def within_the_noise(self, values: Array) -> Array:
        low, high = self._range
        for _ in range(9):
            fitted = self.fit(values, middle := (low + high) / 2)[0]
            squares = np.minimum(((fitted - values) / self._noise) ** 2, 25)
            low, high = (middle, high) if squares.mean() < _MISFIT else (low, middle)
        return fitted
