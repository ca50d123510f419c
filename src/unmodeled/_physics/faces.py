"""The six sides of the box around a body."""

from typing import TYPE_CHECKING, Any

import numpy as np

from unmodeled._types import Array
from unmodeled.vectors import dot, norm, vector

if TYPE_CHECKING:
    from unmodeled._physics.handles import Body

SIDES = ("+x", "-x", "+y", "-y", "+z", "-z")
_SQUARELY = float(np.cos(np.radians(15)))


class Face:
    """`pos` is its middle, and `axis` points out of the body."""

    def __init__(self, body: "Body", side: str) -> None:
        if side not in SIDES:
            raise ValueError(f"a body has no face {side!r}. Give one of {', '.join(SIDES)}")
        self.name, self.kind, self._body = f"{body.name}{side}", f"{body.kind}{side}", body
        self._index, self._sign = "xyz".index(side[1]), 1 if side[0] == "+" else -1
        middle, self._half = (part[:, None].copy() for part in body._box)
        middle[self._index] += self._sign * self._half[self._index]
        self._middle, self._half[self._index] = middle, 0

    @property
    def pos(self) -> Array:
        origin, axes = self._body._frame
        return origin + (axes * self._middle[:, :, None]).sum(axis=0)

    @property
    def axis(self) -> Array:
        return self._sign * self._body._frame[1][self._index]

    def distance(self, point: Any) -> Array:
        """From a point to the nearest part of the face."""
        origin, axes = self._body._frame
        local = (axes * (vector(point) - origin)).sum(axis=1)
        return norm(np.maximum(np.abs(local - self._middle) - self._half, 0))

    def gap(self, other: "Body") -> Array:
        """How far off a face of `other` stands, or infinity unless one is squarely opposite."""
        (origin, axes), (middle, half) = other._frame, other._box
        local = (axes * (self.pos - origin)).sum(axis=1) - middle[:, None]
        way = (axes * self.axis).sum(axis=1)
        along = np.abs(way) > _SQUARELY
        opposite = along.any(axis=0) & (along | (np.abs(local) <= half[:, None])).all(axis=0)
        gap = -dot(1.0 * along, half[:, None] + np.sign(way) * local)
        return np.where(opposite & (gap > -half.min()), gap, np.inf)

    def __repr__(self) -> str:
        return f"Face({self.name!r})"
