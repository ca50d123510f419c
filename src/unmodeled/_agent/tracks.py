"""Where each thing was in an episode, with as little noise as its rests and grasps allow."""

from collections.abc import Iterator

import numpy as np

from unmodeled._agent.rest import steady_rows
from unmodeled._physics import rotations
from unmodeled._robot import arm, kinematics
from unmodeled._task.experience import Episode, mean_pose, poses_of
from unmodeled._task.features import Features
from unmodeled._types import Array


def tracks(episode: Episode) -> dict[str, Array]:
    """(7, rows) for each thing."""
    level, columns = episode.level, episode.columns
    if not level.cell:
        return {}
    features = Features(level)
    table = features.of(episode.log.channels, episode.log.values.T)
    hand = kinematics.forward(level.cell, np.array([columns[c.name] for c in arm.JOINTS[:7]]))
    found = {}
    for name in features.things:
        poses, own = poses_of(name, columns), table[features.posed & (features.owners == name)]
        holding = held(episode, name)
        for rows in _runs(holding):
            poses[:, rows] = _carried(poses[:, rows], hand[:, rows])
        for rows in _runs(~holding):
            end = rows.stop
            while end > rows.start:
                first = end - steady_rows(own[:, rows.start : end])
                poses[:, first:end], end = mean_pose(poses[:, first:end])[:, None], first
        # What the arm never holds may set off a reading at a peak, which averaging would flatten.
        if level.remote and level.readings:
            poses[:3] = poses_of(name, columns)[:3]
        found[name] = poses
    return found


def held(episode: Episode, thing: str) -> Array:
    """A mask of the rows in which the hand has a thing."""
    mask = np.zeros(len(episode.log.time), bool)
    for event in episode.events:
        if event.subject == thing and event.kind in ("grasp", "release"):
            mask[event.row :] = event.kind == "grasp"
    return mask


def _runs(mask: Array) -> Iterator[slice]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    return (slice(first, end) for first, end in edges.tolist())


def _carried(poses: Array, hand: Array) -> Array:
    """The arm's joints are exact, so only how the thing sits in the hand is to be measured."""
    turn = rotations.from_rotvec(np.outer([0, 0, 1], hand[3]))
    back = rotations.inverse(turn)
    seated = rotations.rotate(back, poses[:3] - hand[:3]), rotations.multiply(back, poses[3:])
    grip = np.tile(mean_pose(np.concatenate(seated))[:, None], len(hand[3]))
    place = hand[:3] + rotations.rotate(turn, grip[:3])
    return np.concatenate([place, rotations.multiply(turn, grip[3:])])
