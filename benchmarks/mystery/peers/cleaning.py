"""Repairs a training log, as a careful user of either peer would."""

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import median_filter

from benchmarks.mystery.folder import Table


def noise_of(logs: list[Table], name: str) -> float:
    """A robust estimate from fourth differences, whose variance is 70 times the noise's."""
    differences = np.concatenate([np.diff(log[name], 4) for log in logs])
    return float(1.4826 * np.nanmedian(np.abs(differences)) / np.sqrt(70))


def filled(values: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(np.isfinite(values))
    return PchipInterpolator(rows, values[rows])(np.clip(np.arange(len(values)), *rows[[0, -1]]))


def cleaned(logs: list[Table], measured: list[str]) -> list[Table]:
    """Drop single wild values, and bridge them and the gaps smoothly."""
    tables = [dict(log) for log in logs]
    for name in measured:
        noise = noise_of(logs, name)
        for table in tables:
            values = filled(table[name])
            slope = median_filter(np.gradient(values), 7, mode="nearest")
            wobble = values - np.cumsum(slope)
            wild = np.abs(wobble - median_filter(wobble, 5, mode="nearest")) > 8 * noise
            table[name] = filled(np.where(wild, np.nan, table[name]))
    return tables
