"""The error model: heavy-tailed, with a scale and a correlation time for each channel."""

from collections.abc import Iterable, Sequence
from math import lgamma

import numpy as np

from unmodeled._types import Array

TAILS = 4.0
"""Degrees of freedom of the Student-t distribution of residuals, and of every prior."""

_T_SCALE_OF_NORMAL = 0.82
_MAD_OF_NORMAL = 0.6745
_ENOUGH_ROWS = 50_000
_FEWEST_LEVELS, _UNEVEN = 8, 0.15
"""Fewer levels may be a machine's own. A resolution's steps may differ by this share."""


def loss(z: Array) -> Array:
    """The negative log density of a standardised error, less a constant."""
    return (TAILS + 1) / 2 * np.log1p(z**2 / TAILS)


def weight(z: Array) -> Array:
    """The weight with which least squares takes a step on `loss`."""
    return (TAILS + 1) / (TAILS + z**2)


def surprise(errors: Array, scale: Array) -> Array:
    """The negative log density of each error."""
    constant = lgamma(TAILS / 2) - lgamma((TAILS + 1) / 2) + np.log(TAILS * np.pi) / 2
    return loss(errors / scale) + np.log(scale) + constant


def likeliest_scale(errors: Array, floor: float) -> float:
    if not len(errors):
        return floor
    floor *= _T_SCALE_OF_NORMAL
    scale = max(float(np.quantile(np.abs(errors), 0.7)), floor)
    for _ in range(12):
        scale = max(float(np.sqrt(np.mean(weight(errors / scale) * errors**2))), floor)
    return scale


def deviation(errors: Array) -> float:
    """A standard deviation that outliers do not move."""
    if not len(errors):
        return 0.0
    rough = float(np.median(np.abs(errors))) / _MAD_OF_NORMAL
    if rough < 1e-6 * np.abs(errors).max():  # a coarse sensor that mostly repeats its value
        return float(np.sqrt(np.mean(errors**2)))
    return float(np.sqrt(np.mean(errors[np.abs(errors) <= 4 * rough] ** 2)))


def white_noise(series: Iterable[tuple[Array, Array]]) -> float:
    """The noise that is independent from row to row, from (time, values) with NaN for gaps.

    It is what is left of each four rows beyond a parabola, so smooth motion does not count.
    """
    left = []
    for time, values in series:
        seen = np.isfinite(values)
        time, values = time[seen], values[seen]
        if (span := min(4, len(time))) < 2:
            continue
        t, y = (np.lib.stride_tricks.sliding_window_view(a, span) for a in (time, values))
        t, y = (a[:: 1 + len(a) // _ENOUGH_ROWS] for a in (t, y))
        taps = 1 / (t[:, :, None] - t[:, None, :] + np.eye(span)).prod(axis=2)
        left.append((taps * (y - y[:, :1])).sum(axis=1) / np.linalg.norm(taps, axis=1))
    return deviation(np.concatenate(left)) if left else 0.0


def rounding_noise(values: Array) -> float:
    """The deviation that a sensor's resolution causes, or 0 if its values show none.

    A slow signal rests on one level for many rows, so `white_noise` sees too little of it.
    """
    levels = np.unique(values := values[np.isfinite(values)])
    if not _FEWEST_LEVELS <= len(levels) <= len(values) / 2:
        return 0.0
    steps = np.diff(levels) / (step := np.quantile(np.diff(levels), 0.4))
    even = np.abs(steps - steps.round().clip(1)) < _UNEVEN
    return float(step / np.sqrt(12)) * bool(even.mean() > 1 - _UNEVEN)


def correlation_time(series: Sequence[Array]) -> float:
    """How many rows it takes to give one independent error, from standardised residuals."""
    series = [np.clip(z[np.isfinite(z)][:_ENOUGH_ROWS], -4, 4) for z in series]
    count, longest = sum(map(len, series)), max(map(len, series), default=0)
    if longest < 4:
        return 1.0
    products = np.zeros(longest)
    for z in filter(len, series):
        products[: len(z)] += np.fft.irfft(np.abs(np.fft.rfft(z, 2 * len(z))) ** 2)[: len(z)]
    if products[0] <= 0:
        return 1.0
    lagged = products[1:] / products[0]
    recent = np.convolve(lagged, np.ones(3) / 3)[2:]
    ended = np.flatnonzero(recent < 1.3 / np.sqrt(count))
    return float(1 + 2 * max(lagged[: ended[0] if len(ended) else longest].sum(), 0))


def is_white(errors: Array, noise: float, floor: float) -> bool:
    """Whether the systematic part of some residuals is well below the noise, and stays there."""
    if len(errors) < 4:
        return True
    z = np.clip(errors / noise, -4, 4)
    stretches = np.abs(np.convolve(z, np.ones(8) / 8)) > 2.5
    shared = np.mean([np.mean(z[lag:] * z[:-lag]) for lag in (1, 2, 3)])
    slight = shared < 0.12 + 1.5 / np.sqrt(len(z)) or deviation(errors) <= 0.7 * floor
    return bool(slight and stretches.mean() < 0.005 and deviation(errors) <= 1.5 * noise)
