"""A tree of frames that move, as ROS's TF has them. Poses are (x, y, z, w, x, y, z; times)."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from unmodeled._types import Array

_STALE = 0.5
"""The seconds before its first sample and after its last for which a moving frame holds."""


class Transforms:
    def __init__(self) -> None:
        self.parents: dict[str, str] = {}
        self._parts = defaultdict[str, list[Array]](list)
        self._moving: set[str] = set()

    def add(self, parent: str, child: str, time: Array, poses: Array, *, static: bool) -> None:
        self.parents[child] = parent
        self._parts[child].append(np.vstack([np.nan_to_num(time) if static else time, poses]))
        self._moving |= set() if static else {child}

    def chain(self, frame: str) -> Iterator[str]:
        """It and the frames above it. The last is `world`, or else the root."""
        passed = set[str]()
        while frame not in passed:
            yield frame
            passed.add(frame)
            frame = frame if frame == "world" else self.parents.get(frame, frame)

    def times(self, frame: str) -> Array | None:
        """Those of the nearest link above a frame that moves."""
        moving = (link for link in [*self.chain(frame)][:-1] if link in self._moving)
        return next((self._series(link)[0] for link in moving), None)

    def in_the_root(self, frame: str, time: Array, poses: Array) -> Array:
        for link in [*self.chain(frame)][:-1]:
            known, above = self._series(link)
            if link not in self._moving:
                known, above = known[-1:], above[:, -1:]
            flips = np.where((above[3:, 1:] * above[3:, :-1]).sum(axis=0) < 0, -1, 1)
            above[3:, 1:] *= np.cumprod(flips)
            poses = _composed(np.array([np.interp(time, known, row) for row in above]), poses)
            if link in self._moving:
                poses[:, (time < known[0] - _STALE) | (time > known[-1] + _STALE)] = np.nan
        return poses

    def _series(self, frame: str) -> tuple[Array, Array]:
        table = np.hstack(self._parts[frame])
        table = table[:, np.isfinite(table).all(axis=0)]
        table = table[:, np.argsort(table[0], kind="stable")]
        return table[0], table[1:]


def at_the_origin(count: int) -> Array:
    return np.tile(np.eye(7)[:, 3:4], count)


def turned(quat: Array, vector: Array) -> Array:
    w, *axis = quat / np.linalg.norm(quat, axis=0)
    twice = 2 * np.cross(axis, vector, axis=0)
    return np.asarray(vector + w * twice + np.cross(axis, twice, axis=0))


def _composed(outer: Array, inner: Array) -> Array:
    w, axis = outer[3], outer[4:]
    scalar = w * inner[3] - (axis * inner[4:]).sum(axis=0)
    vector = w * inner[4:] + inner[3] * axis + np.cross(axis, inner[4:], axis=0)
    return np.vstack([outer[:3] + turned(outer[3:], inner[:3]), scalar, vector])
