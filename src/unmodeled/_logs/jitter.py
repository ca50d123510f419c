"""Timestamps that jitter about a steady clock, as when a computer stamps rows on arrival.

The rows may also have been measured at those uneven times. Then each moving channel is off a smooth
curve by its rate times the jitter, and so the measurements tell which it is.
"""

from collections.abc import Sequence

import numpy as np

from unmodeled._logs.log import Log
from unmodeled._types import Array

_FEWEST_ROWS, _MOST_ROWS = 8, 20_000
_SLIGHT, _WILD, _SURE = 1e-3, 0.5, 3.0
"""Shares of the time between rows that jitter lies between, and a number of standard errors."""


def steady_times(time: Array) -> Array | None:
    """The ticks since the first row, if the stamps jitter about those. Rows may be missing."""
    if len(time) < _FEWEST_ROWS:
        return None
    since, steps = time - time[0], np.diff(time)
    fits = []
    for skips in (np.ones(len(steps)), np.rint(steps / np.median(steps)).clip(1)):
        ticks = np.append(0, np.cumsum(skips))
        period, first = np.polyfit(ticks, since, 1)
        fits.append((float(np.std(since - first - period * ticks)), period, ticks))
    jitter, period, ticks = min(fits, key=lambda fit: fit[0])
    if not _SLIGHT * period < jitter < _WILD * period:
        return None
    whole = 1 / max(round(1 / period), 1)
    doubt = _SURE * jitter / (ticks.std() * np.sqrt(len(ticks)))
    return np.asarray(ticks * (whole if abs(whole - period) < doubt else period))


def are_steady(logs: Sequence[Log]) -> bool:
    """Whether some logs' stamps jitter, and their measurements clearly do not."""
    slopes, weights = [], []
    for log in logs:
        time = log.time[:_MOST_ROWS]
        if (ticks := steady_times(time)) is None:
            continue
        steps = np.lib.stride_tricks.sliding_window_view(np.diff(ticks), 4)
        even = np.ptp(steps, axis=1) < _SLIGHT * steps.min()
        for values in log.columns(log.measured)[:_MOST_ROWS].T:
            shifts = np.gradient(values, ticks) * (time - time[0] - ticks)
            x, y = (np.diff(each, 4) for each in (shifts, values))
            x, y = (each[even & np.isfinite(x + y)] for each in (x, y))
            if len(x) >= _FEWEST_ROWS and x.any() and y.any():
                slopes.append(slope := x @ y / (x @ x))
                # Each row is in five differences, and errors are largest where things move fast.
                weights.append((x @ x) ** 2 / (5 * ((x * (y - slope * x)) ** 2).sum() + 1e-300))
    return (
        bool(slopes) and np.average(slopes, weights=weights) + _SURE / np.sqrt(sum(weights)) < 0.5
    )
