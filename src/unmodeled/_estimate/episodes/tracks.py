"""Where a free body was in a log, with as little noise as its rests allow."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d

from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.episodes.rest import steady_rows
from unmodeled._logs.log import EULER, POSITION, QUATERNION, Channel
from unmodeled._physics import rotations
from unmodeled._types import Array

HELD = "is_held"
"""The input `BODY.is_held` is 1 while something that the scene lacks moves that body."""
_ROWS_OF_A_REST, _ROWS_LOOKED_BACK = 8, 2000
_TOPPLED = 0.75
"""A cosine."""


@dataclass(frozen=True, eq=False)
class Track:
    """`poses` is (7, rows), `velocities` (3, rows), and `held` and `resting` are masks of rows.

    `changes` has the rows at which it is seen to have moved by itself. `noise` is a length.
    """

    poses: Array
    velocities: Array
    held: Array
    resting: Array
    changes: Array
    noise: float


def held_bodies(episode: Episode) -> dict[str, Channel]:
    """The free bodies whose position is measured, each with the input that says when it is held."""
    scene, inputs = episode.scene, {channel.key: channel for channel in episode.log.inputs}
    posed = (c.target for c in episode.channels if c.source == "body" and c.part in POSITION)
    return {
        name: inputs[key]
        for name in posed
        if (key := f"{name}.{HELD}".casefold()) in inputs
        and scene.free_joint(scene.model.body(name).id) is not None
    }


def runs(mask: Array) -> Iterator[slice]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    return (slice(first, end) for first, end in edges.tolist())


def tracks(episode: Episode, noise: Mapping[str, float]) -> dict[str, Track]:
    """Of its `held_bodies`. `noise` is by channel key."""
    return {
        name: _track(episode, name, episode.log.columns((flag,))[:, 0] > 0.5, noise)
        for name, flag in held_bodies(episode).items()
    }


@lru_cache(maxsize=256)
def topples(episode: Episode) -> bool:
    """Whether the side of some body that was up at first turns well away from that."""
    poses = (_measured(episode, name, defaultdict(float))[0] for name in held_bodies(episode))
    ups = (rotations.axes(own[3:])[:, 2] for own in poses)
    return any((up[:, 0] @ up).min() < _TOPPLED for up in ups)


def _track(episode: Episode, body: str, held: Array, noise: Mapping[str, float]) -> Track:
    poses, scales = _measured(episode, body, noise)
    axes = rotations.axes(poses[3:]).reshape(9, -1)
    features = np.vstack([poses[:3] / scales[0], axes / scales[1]])
    resting, changes = np.zeros(len(held), bool), list[int]()
    for rows in runs(~held):
        edges = [rows.stop]
        while (end := edges[-1]) > rows.start:
            begin = max(rows.start, end - _ROWS_LOOKED_BACK)
            first = end - steady_rows(features[:, begin:end])
            changes += [first] * (first > begin)
            edges.append(first)
        raw = poses[:, rows].copy()
        poses[:3, rows] = gaussian_filter1d(raw[:3], 1.0, mode="nearest")
        for end, first in pairwise(edges):
            if end - first >= _ROWS_OF_A_REST or len(edges) == 2:
                own = raw[:, first - rows.start : end - rows.start]
                poses[:, first:end], resting[first:end] = own.mean(axis=1, keepdims=True), True
    poses[3:] /= np.linalg.norm(poses[3:], axis=0)
    moves = np.diff(poses[:3], append=poses[:3, -1:]) / np.diff(episode.since, append=np.inf)
    # They add up to the way that it went, even in a nudge between two rests. A grasp is no move.
    moves *= held == np.roll(held, -1)
    return Track(poses, moves, held, resting, np.sort(np.array(changes, int)), scales[0])


def _measured(episode: Episode, body: str, noise: Mapping[str, float]) -> tuple[Array, list[float]]:
    """(7, rows), from the scene where the log is silent, and the noise of a length and a turn."""
    start, at = episode.scene.start, episode.scene.model.body(body).id
    first = [*start.xpos[at], *start.xquat[at], *rotations.to_euler(start.xquat[at])]
    parts = {
        p: np.full(len(episode.since), x)
        for p, x in zip((*POSITION, *QUATERNION, *EULER), first, strict=True)
    }
    sigmas: dict[str, float] = {}
    for channel, values in zip(episode.channels, episode.unwrapped, strict=True):
        own = (channel.source, channel.target) == ("body", body) and channel.part in parts
        if own and (seen := np.isfinite(values)).any():
            parts[channel.part] = np.interp(episode.since, episode.since[seen], values[seen])
            sigmas[channel.part] = noise[channel.key] * (2 if channel.part in QUATERNION else 1)
    quats = np.array([parts[p] for p in QUATERNION])
    if sigmas.keys() & EULER:
        quats = rotations.from_euler(np.array([parts[p] for p in EULER]))
    flips = np.cumsum((quats * np.roll(quats, 1, axis=1)).sum(axis=0) < 0)
    quats *= (-1) ** flips / np.linalg.norm(quats, axis=0)
    scales = [
        max((sigmas[p] for p in kinds if p in sigmas), default=1.0)
        for kinds in (POSITION, (*QUATERNION, *EULER))
    ]
    return np.vstack([*(parts[p] for p in POSITION), quats]), scales
