"""Arithmetic on single 3-vectors, several times quicker than NumPy's general routines."""

import math

import numpy as np

UP = np.array([0.0, 0.0, 1.0])


def norm(vector: np.ndarray) -> float:
    """The length, kept just above zero so that it can divide."""
    return math.hypot(*vector.tolist()) + 1e-12


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    a, b, c = first.tolist()
    x, y, z = second.tolist()
    return np.array([b * z - c * y, c * x - a * z, a * y - b * x])
