"""Telling rest from motion in noisy rows."""

import numpy as np

from unmodeled._types import Array

_SIGMAS = 5.0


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


def is_a_flag(values: Array, noise: float) -> bool:
    """Whether all lie about two levels that are far apart."""
    values = np.sort(values[np.isfinite(values)])
    if len(values) < 2:
        return False
    parts = np.split(values, [1 + np.diff(values).argmax()])
    apart = parts[1][0] - parts[0][-1]
    return bool(all(own.std() < min(1.5 * noise, apart / 5) for own in parts))
