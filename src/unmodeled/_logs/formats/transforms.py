"""A tree of frames that move, as ROS's TF has them."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from unmodeled._types import Array

Pose = Array
"""x, y, z, and then wxyz."""


class Transforms:
    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._poses = defaultdict[str, dict[int, Pose]](dict)
        self.moving: dict[str, None] = {}

    def add(self, parent: str, child: str, when: int | None, pose: Pose) -> None:
        """A transform with no time is static."""
        self._parents[child := child.lstrip("/")] = parent.lstrip("/")
        self._poses[child][when or 0] = pose
        if when is not None:
            self.moving[child] = None

    def in_the_root(self, frame: str) -> Iterator[tuple[int, list[float]]]:
        """At each of a frame's own times, with the frames above it interpolated."""
        times, poses = self._series(frame)
        passed = {frame}
        while (frame := self._parents[frame]) in self._parents and frame not in passed:
            passed.add(frame)
            known, above = self._series(frame)
            flips = np.where((above[3:, 1:] * above[3:, :-1]).sum(axis=0) < 0, -1, 1)
            above[3:, 1:] *= np.cumprod(flips)
            poses = _composed(np.array([np.interp(times, known, row) for row in above]), poses)
        return zip(times.tolist(), poses.T.tolist(), strict=True)

    def _series(self, frame: str) -> tuple[Array, Array]:
        times = sorted(self._poses[frame])
        return np.array(times), np.array([self._poses[frame][when] for when in times]).T


def _composed(outer: Array, inner: Array) -> Array:
    turn = outer[3:] / np.linalg.norm(outer[3:], axis=0)
    w, axis = turn[0], turn[1:]
    twice = 2 * np.cross(axis, inner[:3], axis=0)
    place = outer[:3] + inner[:3] + w * twice + np.cross(axis, twice, axis=0)
    scalar = w * inner[3] - (axis * inner[4:]).sum(axis=0)
    return np.vstack(
        [place, scalar, w * inner[4:] + inner[3] * axis + np.cross(axis, inner[4:], axis=0)]
    )
