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


def vector(*parts: Any) -> Array:
    """A vector from its three components, or from one triple, body or site."""
    if len(parts) == 1:
        whole = getattr(parts[0], "pos", parts[0])
        if len(shape := getattr(whole, "shape", (3,))) >= 2 and shape[0] == 3:
            return whole
        if shape != (3,):
            raise ValueError("a vector is needed here, and this is a single number")
        parts = tuple(whole) if np.iterable(whole) else (whole,)
    if len(parts) != 3:
        raise ValueError(f"a vector has 3 components, and this has {len(parts)}")
    ones = np.ones(np.broadcast_shapes((1,), *map(np.shape, parts)))
    return np.stack([ones * part for part in parts])


def dot(a: Any, b: Any) -> Array:
    """The scalar product."""
    (ax, ay, az), (bx, by, bz) = vector(a), vector(b)
    return ax * bx + ay * by + az * bz


def cross(a: Any, b: Any) -> Array:
    """The vector product."""
    (ax, ay, az), (bx, by, bz) = vector(a), vector(b)
    return np.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])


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
