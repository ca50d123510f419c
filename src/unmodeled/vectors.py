"""Vector arithmetic for model files.

A number in a mechanism holds one value for each simulation, with shape (n,). A vector has shape
(3, n), so `x, y, z = body.pos` and `speed * direction` mean what they say. These functions stand in
for the NumPy ones that would mix the simulations up. They take vectors, plain triples such as
`(0, 0, 1)`, and bodies or sites, which stand for their positions.
"""

from typing import Any

import numpy as np

from unmodeled._types import Array

__all__ = ["cross", "distance", "dot", "norm", "unit", "vector"]
_IN_TURN = np.array([1, 2, 0, 1])


def vector(*parts: Any) -> Array:
    """A vector from its three components, or from one triple, body or site."""
    if len(parts) == 1:
        if type(whole := parts[0]) is np.ndarray and whole.ndim == 2 and len(whole) == 3:
            return whole
        whole = getattr(parts[0], "pos", parts[0])
        if isinstance(whole, np.ndarray) and whole.ndim >= 2 and len(whole) == 3:
            return whole
        if isinstance(whole, np.ndarray) and whole.shape != (3,):
            raise ValueError("a vector is needed here, and this is a single number")
        parts = tuple(whole) if np.iterable(whole) else (whole,)
    if len(parts) != 3:
        raise ValueError(f"a vector has 3 components, and this has {len(parts)}")
    stacked = np.empty((3, *np.broadcast(*parts).shape))
    stacked[0], stacked[1], stacked[2] = parts
    return stacked[:, None] if stacked.ndim == 1 else stacked


def dot(a: Any, b: Any) -> Array:
    """The scalar product."""
    a, b = vector(a), vector(b)
    if a.ndim == b.ndim:
        products = a * b
        return products[0] + products[1] + products[2]
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Any, b: Any) -> Array:
    """The vector product."""
    a, b = vector(a), vector(b)
    if a.ndim == b.ndim == 2:
        a, b = a.take(_IN_TURN, 0), b.take(_IN_TURN, 0)
        return a[:3] * b[1:] - a[1:] * b[:3]
    ax, ay, az, bx, by, bz = a[0], a[1], a[2], b[0], b[1], b[2]
    return np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])


def norm(a: Any) -> Array:
    """The length."""
    return np.sqrt(dot(a, a))


def unit(a: Any) -> Array:
    """The direction, or zero for a vector of no length."""
    a = vector(a)
    return a / np.maximum(norm(a), 1e-12)


def distance(a: Any, b: Any) -> Array:
    """The distance between two points, bodies or sites."""
    return norm(vector(a) - vector(b))
