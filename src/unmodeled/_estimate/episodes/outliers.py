"""Lone wild rows in a series that is otherwise smooth."""

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter

from unmodeled._types import Array

_SPAN, _TERMS, _FEWEST_ROWS = 9, 4, 6
_SIGMAS = 4.5


def outliers(time: Array, values: Array, noise: float) -> Array:
    """A mask of the rows that lie far off a curve which their neighbours follow."""
    if len(time) < _FEWEST_ROWS:
        return np.zeros(len(time), bool)
    middle = median_filter(values, 5, mode="nearest")
    stride = maximum_filter1d(np.abs(np.gradient(middle)), 5)
    wild = np.abs(values - middle) > _SIGMAS * noise + 2 * stride
    for ends in (np.arange(min(len(time), _SPAN)), -1 - np.arange(min(len(time), _SPAN))):
        # The median of a few rows says nothing at their end, so there a line stands in for it.
        t, y = time[ends], values[ends]
        slope = np.median((y[3:] - y[:-3]) / (t[3:] - t[:-3])) if len(t) > 3 else 0.0
        off = np.abs(y - slope * t - np.median(y - slope * t))
        reach = np.median(np.abs(np.diff(y))) + 3 * np.median(off)
        # Rows that lie on a line of their own came before a sudden start.
        lone = len(y) < 3 or abs(y[0] - 2 * y[1] + y[2]) > 8 * noise
        wild[ends[:2]] = lone & (off > 5 * noise + 3 * reach)[:2]
    if (~wild).sum() > _SPAN:
        rest = time[~wild], values[~wild], noise
        suspect = _off_the_line(*rest)
        suspect[suspect] = _off_the_curve(*rest, np.flatnonzero(suspect))
        wild[~wild] = suspect
    return wild


def _off_the_line(time: Array, values: Array, noise: float) -> Array:
    """Each row against the line through its two nearest. Rows before a sudden start pass this."""
    a, b = np.arange(len(time)) - 1, np.arange(len(time)) + 1
    a[0], b[-1] = 2, len(time) - 3
    share = (time - time[a]) / (time[b] - time[a])
    miss = values - values[a] - share * (values[b] - values[a])
    limit = 3 * noise * np.sqrt(1 + share**2 + (1 - share) ** 2)
    # Beyond its end, a line says little of a curve that bends.
    limit[[0, -1]] += 6 * np.abs(miss[[2, -3]])
    return np.abs(miss) > limit


def _off_the_curve(time: Array, values: Array, noise: float, rows: Array) -> Array:
    """Some rows against a cubic through their neighbours, less the one of those that fits worst."""
    near = np.clip(rows - _SPAN // 2, 0, len(time) - _SPAN)[:, None] + np.arange(_SPAN)
    near = near[near != rows[:, None]].reshape(len(rows), _SPAN - 1)
    offsets = time[near] - time[rows, None]
    design = (offsets / np.ptp(offsets, axis=1, keepdims=True))[..., None] ** np.arange(_TERMS)
    y, kept = values[near] - values[rows, None], np.ones(near.shape)
    for again in (True, False):
        weighted = (design * kept[..., None]).transpose(0, 2, 1)
        solver = np.linalg.solve(weighted @ design + 1e-12 * np.eye(_TERMS), weighted)
        left = kept * (y - (design @ (solver @ y[..., None]))[..., 0])
        if again:
            leverage = np.einsum("nij,nji->ni", design, solver)
            kept[range(len(rows)), (left**2 / np.maximum(1 - leverage, 1e-9)).argmax(axis=1)] = 0
    miss = np.abs((solver[:, 0] * y).sum(axis=1)) / np.sqrt(1 + (solver[:, 0] ** 2).sum(axis=1))
    roughness = np.sqrt((left**2).sum(axis=1) / (_SPAN - 2 - _TERMS))
    wild = (miss > _SIGMAS * noise) & (roughness < np.maximum(2 * noise, miss / 15))
    # Beside a step, a row is off the curve of one side only.
    slope = (solver[:, 1] * y).sum(axis=1) / np.ptp(offsets, axis=1)
    nearest = np.argsort(np.abs(offsets), axis=1)[:, :2]
    beside = np.take_along_axis(np.abs(y - slope[:, None] * offsets), nearest, axis=1)
    return wild & (beside.min(axis=1) > miss / 3)
