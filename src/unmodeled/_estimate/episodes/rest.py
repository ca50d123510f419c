"""Telling rest from motion in noisy rows, and jumps from both."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from unmodeled._types import Array

_SIGMAS, _SIGMAS_OF_A_STEP, _ROWS_OF_A_STEP = 5.0, 10.0, 6
_OF_A_PAUSE = 3.0
"""In units of noise, the most that a pause may drift."""
_A_FALL = 0.6
"""As a share of a step."""
_SCATTER = 1.2
"""The most deviation, in units of noise, that is only noise."""


def steady_rows(features: Array) -> int:
    """How many of the last rows of (features, rows), in units of noise, show no change."""
    while (rows := features.shape[1]) > 1:
        before = np.arange(1, rows)
        sums = np.cumsum(features - features.mean(axis=1, keepdims=True), axis=1)[:, :-1]
        shifts = np.abs(sums).max(axis=0, initial=0) / np.sqrt(before * (rows - before) / rows)
        if shifts.max() < _SIGMAS:
            break
        features = features[:, int(shifts.argmax()) + 1 :]
    return features.shape[1]


def is_constant(series: Sequence[Array], noise: float) -> bool:
    values = np.concatenate([np.zeros(0), *series])
    values = values[np.isfinite(values)] / noise
    return len(values) > 1 and values.std() < _SCATTER and steady_rows(values[None]) == len(values)


def is_a_flag(values: Array, noise: float) -> bool:
    """Whether all lie about two levels that are far apart."""
    values = np.sort(values[np.isfinite(values)])
    if len(values) < 2:
        return False
    parts = np.split(values, [1 + np.diff(values).argmax()])
    apart = parts[1][0] - parts[0][-1]
    return bool(all(own.std() < min(1.5 * noise, apart / 5) for own in parts))


class Steps(NamedTuple):
    """From `low` to `high`, in about so many `rows`. Each series has its onset's row, or -1.

    Likewise it has the row at which it `falls` back.
    """

    low: float
    high: float
    rows: float
    onsets: Array
    falls: Array


def steps_in(series: Sequence[Array], noise: float, *, may_fall: bool = False) -> Steps | None:
    """If all begin at one level, and some go quickly to another and stay there.

    Each may pause on the way, as it does when its cause is stopped. If it `may_fall`, it need only
    stay for a while, and not rise again.
    """
    seen = [np.flatnonzero(np.isfinite(own)) for own in series]
    smooth = [median_filter(x[at], 3, mode="nearest") for x, at in zip(series, seen, strict=True)]
    if not len(every := np.concatenate([np.zeros(0), *smooth])):
        return None
    low = float(np.median([own[0] for own in smooth if len(own)]))
    far = every[np.abs(every - low).argmax()] - low
    if abs(far) < _SIGMAS_OF_A_STEP * noise or not far:
        return None
    shares = [(own - low) / far for own in smooth]
    ups = [own > 0.5 for own in shares]
    downs = [np.maximum.accumulate(own) - own > _A_FALL for own in shares]
    for up, down in zip(ups, downs, strict=True):
        again = (up & np.logical_or.accumulate(down)).any()
        lasts = may_fall and up.sum() > 2 * _ROWS_OF_A_STEP
        if up[:1].any() or again or (down.any() and not lasts):
            return None
    low, high = (float(np.median(every[np.concatenate(ups) == up])) for up in (False, True))
    reach = (0.5 - max(3.5 * noise / abs(far), 0.1)) * abs(high - low)
    between = [own[np.abs(own - (low + high) / 2) < reach] for own in smooth]
    onsets, falls = (
        np.array([at[x.argmax()] if x.any() else -1 for at, x in zip(seen, masks, strict=True)])
        for masks in (ups, downs)
    )
    # Within a band that is no wider than the noise, a slow ramp would look like a pause.
    pauses = sum(_pauses(own / noise) for own in between) * (reach > _OF_A_PAUSE * noise)
    rows = (sum(map(len, between)) - pauses) / (onsets >= 0).sum()
    steps = Steps(low, high, float(rows) * (rows >= 1), onsets, falls)
    return steps if rows <= _ROWS_OF_A_STEP else None


def _pauses(values: Array) -> int:
    """The most rows running that show no change, if a whole step would be shorter.

    Others count too if they are very long. A slow ramp looks like many short ones.
    """
    end, found = len(values), [0]
    while end > _ROWS_OF_A_STEP:
        rows = steady_rows(values[None, :end])
        own, end = values[end - rows : end], end - rows
        if rows > _ROWS_OF_A_STEP:
            drift = np.polyfit(np.linspace(0, 1, rows), own, 1)[0]
            found += [rows] * int(abs(drift) < _OF_A_PAUSE)
    *others, longest = sorted(found)
    return longest + sum(rows for rows in others if rows > 3 * _ROWS_OF_A_STEP)
