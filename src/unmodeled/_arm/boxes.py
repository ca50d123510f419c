"""Things as upright boxes, which is all that a skill knows of their shape."""

from dataclasses import dataclass

import numpy as np

from unmodeled._arm.cell import Cell
from unmodeled._physics.rotations import rotate
from unmodeled._types import Array

# A thing that seems this near to a known surface is taken to rest on it.
_RESTING = 0.02


@dataclass(frozen=True)
class Boxes:
    """`centre` and `half` are (3, ..., n). `half` is along the heading, across it, and up."""

    centre: Array
    heading: Array
    half: Array

    @classmethod
    def around(cls, cell: Cell, poses: Array) -> "Boxes":
        """Each thing, from poses (7, things, n), as if it lay on its lowest face.

        The heading of an upright thing is its yaw.
        """
        axes = rotate(poses[3:].reshape(4, -1).repeat(3, axis=1), np.tile(np.eye(3), poses[0].size))
        axes = axes.reshape(3, *poses.shape[1:], 3)
        order = (np.abs(axes[2]).argmax(axis=-1)[..., None] + np.array([1, 2, 0])) % 3
        sizes = np.array([thing.half for thing in cell.things]).reshape(-1, 1, 3)
        half = np.moveaxis(np.take_along_axis(sizes, order, axis=-1), -1, 0)
        ahead = np.take_along_axis(axes, order[None, ..., :1], axis=-1)[..., 0]
        centre = poses[:3].copy()
        for surface in {cell.base[2], *(region.low[2] for region in cell.regions)}:
            resting = np.abs(poses[2] - half[2] - surface) < _RESTING
            centre[2] = np.where(resting, surface + half[2], centre[2])
        return cls(centre, np.arctan2(ahead[1], ahead[0]), half)

    def pick(self, things: Array | int) -> "Boxes":
        """One thing in each simulation."""
        each = np.arange(self.heading.shape[-1])
        return Boxes(
            self.centre[:, things, each], self.heading[things, each], self.half[:, things, each]
        )

    @property
    def top(self) -> Array:
        return self.centre[2] + self.half[2]

    @property
    def bottom(self) -> Array:
        return self.centre[2] - self.half[2]

    def extent(self, heading: Array) -> Array:
        """How far the box reaches from its centre along a heading."""
        turn = heading - self.heading
        return self.half[0] * np.abs(np.cos(turn)) + self.half[1] * np.abs(np.sin(turn))

    def overlap(self, other: "Boxes") -> Array:
        """How deeply two boxes pass into each other. It is negative where they are apart."""
        x, y, z = (self.centre[i] - other.centre[i] for i in range(3))
        depth = self.half[2] + other.half[2] - np.abs(z)
        for heading in (self.heading, other.heading):
            for along in (heading, heading + np.pi / 2):
                apart = np.abs(x * np.cos(along) + y * np.sin(along))
                depth = np.minimum(depth, self.extent(along) + other.extent(along) - apart)
        return depth
