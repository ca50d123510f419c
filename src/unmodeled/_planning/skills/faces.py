"""Which things are at each other's faces. That is where they can act on each other by touch."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from unmodeled._arm.cell import Thing
from unmodeled._physics import rotations
from unmodeled._physics.faces import SIDES
from unmodeled._task.experience import poses_of
from unmodeled._types import Array

_GAP, _OVERLAP = 0.011, 0.005
"""In metres: the most between two that meet, and the least by which they face each other."""


class Meeting(NamedTuple):
    """In the `rows` of a mask, the `guest` is at one `side` of the `host`."""

    guest: str
    host: str
    side: str
    rows: Array


def meetings(things: Sequence[Thing], values: Mapping[str, Array]) -> Iterator[Meeting]:
    """From channels that are (rows, n)."""
    poses = {thing.name: poses_of(thing.name, values) for thing in things}
    axes = {name: rotations.axes(pose[3:]) for name, pose in poses.items()}
    for guest, host in permutations(things, 2):
        apart = poses[guest.name][:3] - poses[host.name][:3]
        reach = np.linalg.norm(guest.half) + np.linalg.norm(host.half)
        if not (near := (apart**2).sum(axis=0) < reach**2).any():
            continue
        ours, theirs = axes[guest.name][..., near], axes[host.name][..., near]
        along = np.einsum("ijn,jn->in", theirs, apart[:, near])
        extents = np.einsum(
            "k,ikn->in", guest.half, np.abs(np.einsum("ijn,kjn->ikn", theirs, ours))
        )
        gaps = np.abs(along) - extents - np.array(host.half)[:, None]
        _, second, widest = np.sort(gaps, axis=0)
        axis, sides = gaps.argmax(axis=0), np.full(near.shape, -1)
        side = 2 * axis + (np.take_along_axis(along, axis[None], 0)[0] < 0)
        sides[near] = np.where((widest < _GAP) & (second < -_OVERLAP), side, -1)
        for at in np.unique(sides[sides >= 0]).tolist():
            yield Meeting(guest.name, host.name, SIDES[at], sides == at)
