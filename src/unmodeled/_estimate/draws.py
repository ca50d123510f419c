"""Random draws that cover their distribution evenly."""

import numpy as np
from scipy.special import ndtri

from unmodeled._types import Array


def normals(count: int, size: int, rng: np.random.Generator) -> Array:
    """Standard normal draws (count, size) in mirrored pairs, whitened if there are enough.

    Each column is stratified. Otherwise a 90% interval from 128 draws is often a tenth off.
    """
    pairs = (count + 1) // 2
    strata = rng.random((pairs, size)).argsort(axis=0) + rng.uniform(1e-9, 1, (pairs, size))
    half = ndtri(strata / pairs / 2) * rng.choice([-1, 1], (pairs, size))
    if len(half) > 2 * size > 0:
        half = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T
    return np.stack([half, -half], axis=1).reshape(2 * len(half), size)[:count]
