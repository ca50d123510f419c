"""Smooth curves through noisy rows that have gaps and outliers."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.interpolate import CubicSpline
from scipy.linalg import solveh_banded

from unmodeled._inference.spikes import spikes
from unmodeled._types import Array

_FEWEST_ROWS = 6
# Smoothing stops a little short of the noise, since a blunted corner would look like a lag.
_MISFIT = 0.75


@dataclass(frozen=True)
class Curve:
    """A spline, and the rows that it was drawn through, less the outliers."""

    spline: CubicSpline
    time: Array
    values: Array

    def at(self, time: Array, derivative: int = 0) -> Array:
        return self.spline(np.clip(time, self.time[0], self.time[-1]), derivative)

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


def smooth(time: Array, values: Array, noise: float, *, jerky: bool = False) -> Curve | None:
    """The smoothest curve that stays within the noise, or None if there are too few rows.

    In a `jerky` series, a lone row that stands out is no outlier.
    """
    seen = np.isfinite(values)
    time, values = time[seen], values[seen]
    if len(time) < _FEWEST_ROWS:
        return None
    kept = jerky | ~spikes(time, values, noise)
    if kept.sum() >= _FEWEST_ROWS:
        time, values = time[kept], values[kept]

    unit_time = time / np.median(np.diff(time))
    jerk = sparse.identity(len(time), format="csr")
    for k in (1, 2, 3):
        jerk = sparse.diags(k / (unit_time[k:] - unit_time[:-k])) @ (jerk[1:] - jerk[:-1])
    penalty = jerk.T @ jerk
    bands = np.array([np.pad(penalty.diagonal(k), (k, 0)) for k in (3, 2, 1, 0)])
    low, high, level = -4.0, 11 - np.log10(max(bands.max(), 1)), values.mean()
    for _ in range(9):
        matrix = bands * 10 ** ((low + high) / 2)
        matrix[-1] += 1
        fitted = level + solveh_banded(matrix, values - level)
        within = np.mean(np.minimum((fitted - values) ** 2, (5 * noise) ** 2)) < _MISFIT * noise**2
        low, high = ((low + high) / 2, high) if within else (low, (low + high) / 2)
    return Curve(CubicSpline(time, fitted), time, values)
