"""What the last rows of an episode say about where each object is now."""

from dataclasses import dataclass

import numpy as np

from unmodeled._agent.rest import steady_rows
from unmodeled._logs.log import EULER, POSITION
from unmodeled._physics import rotations
from unmodeled._robot.boxes import Boxes
from unmodeled._robot.cell import STEP
from unmodeled._task.experience import Episode, poses_of
from unmodeled._task.features import Features
from unmodeled._types import Array

_ROWS_TO_BE_AT_REST = 3


@dataclass(frozen=True)
class Sighting:
    """A thing's position and wxyz, and its linear and angular velocity in the world's frame.

    `error` and `speed_error` are their standard deviations, six numbers each.
    """

    pose: Array
    error: Array
    velocity: Array
    speed_error: Array
    resting: bool


def sightings(episode: Episode) -> dict[str, Sighting]:
    """A thing at rest is the mean of all the rows since it last moved or was touched."""
    features, log = Features(episode.level), episode.log
    table = features.of(log.channels, log.values.T)
    columns = episode.columns
    found, none = {}, np.zeros(6)
    for i, name in enumerate(features.things):
        if episode.last.hand and episode.last.hand.held == name:
            found[name] = Sighting(_in_hand(episode, i), none, none, none, resting=False)
            continue
        noise = np.array([features.noise(f"{name}.{part}") for part in (*POSITION, *EULER)])
        free = max(len(log.time) - np.flatnonzero(episode.touched[:, i]).max(initial=0), 1)
        steady = steady_rows(table[features.posed & (features.owners == name), -free:])
        resting = steady >= min(_ROWS_TO_BE_AT_REST, free)
        rows = steady if resting else min(_ROWS_TO_BE_AT_REST, free)
        seen = poses_of(name, columns)[:, -rows:]
        quats = seen[3:]
        offsets = np.concatenate([seen[:3], rotations.difference(quats, quats[:, -1:])])
        time = STEP * np.arange(1 - rows, 1)
        weights = np.linalg.pinv(np.column_stack([np.ones(rows), time * (not resting)]))
        (now, velocity), errors = weights @ offsets.T, np.linalg.norm(weights, axis=1)
        pose = np.concatenate([now[:3], turned(quats[:, -1], now[3:])])
        found[name] = Sighting(pose, errors[0] * noise, velocity, errors[1] * noise, resting)
    return found


def present_readings(episode: Episode) -> dict[str, tuple[float, float]]:
    """Each reading's value and its standard deviation."""
    features, found = Features(episode.level), {}
    for channel, values in zip(episode.log.channels, episode.log.values.T, strict=True):
        if channel.role == "reading":
            noise = features.noise(channel.name)
            rows = steady_rows(values[None] / noise)
            found[channel.key] = float(values[-rows:].mean()), noise / np.sqrt(rows)
    return found


def turned(quat: Array, rotvec: Array) -> Array:
    return rotations.multiply(rotations.from_rotvec(rotvec), quat)


def _in_hand(episode: Episode, thing: int) -> Array:
    """The hand knows where its load is better than one noisy row does."""
    cell, hand = episode.level.cell, episode.last.hand
    assert cell and hand
    poses = np.array([episode.last.pose(name) for name in cell.names]).T[..., None]
    box, quat = Boxes.around(cell, poses).pick(thing), poses[3:, thing, 0]
    axes = rotations.rotate(np.tile(quat[:, None], 3), np.eye(3)).T
    up = axes[np.abs(axes[:, 2]).argmax()]
    level = turned(quat, np.cross(up * np.sign(up[2]), [0, 0, 1]))
    x, y, z, yaw, _ = hand.command
    askew = rotations.wrap(2 * (yaw - hand.turn - box.heading)) / 2
    upright = turned(level, np.array([0, 0, askew[0]]))
    return np.array([x, y, z - hand.hang + box.half[2, 0], *upright])
