"""An episode as a log to learn from, and what its last rows say of the present."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.ndimage import median_filter

from unmodeled._arm import arm, kinematics
from unmodeled._estimate.episodes import episode as logged
from unmodeled._estimate.episodes.rest import steady_rows
from unmodeled._estimate.episodes.tracks import HELD, Track, runs, tracks
from unmodeled._logs.log import EULER, POSITION, Channel, Log
from unmodeled._physics import rotations
from unmodeled._task.experience import Recording, mean_pose, poses_of
from unmodeled._task.features import Features
from unmodeled._types import Array

_CLEAR_OF_THINGS, _SHUT = 5.0, 0.004
"""How far fingertips rise for each metre that they open, and the opening that counts as shut."""
_LEVEL_WITHIN = 4.0
"""In deviations of its measured tilt."""
_ROWS_OF_A_VELOCITY = 6


@dataclass(frozen=True)
class MeasuredPose:
    """A thing's position and wxyz, and the deviations of a shift and a turn of it.

    `velocity` is that of a line through its last rows, or all in which it seems to rest.
    """

    pose: Array
    error: Array
    velocity: Array
    velocity_error: float
    resting: bool


@lru_cache(maxsize=64)
def as_logged(episode: Recording) -> logged.Episode:
    """In the scene without the arm. It says what the arm holds, and where its fingertips are."""
    level, columns = episode.level, episode.columns
    channels = level.bare_channels
    if (cell := level.cell) and cell.things:
        joints = np.array([columns[channel.name] for channel in arm.JOINTS])
        hand, opening = kinematics.forward(cell, joints[:7]), joints[7:].sum(axis=0)
        for i, name in enumerate(cell.names):
            touched = episode.touched[:, i] & ((opening > _SHUT) | (not level.fingertips))
            columns[flag := f"{name}.{HELD}"] = _held(episode, name, touched, hand, columns)
            channels += (Channel(flag, "input"),)
        if level.fingertips:
            x, y, z, yaw = hand
            z = z + _CLEAR_OF_THINGS * (opening - arm.SHUT).clip(0)
            tips = x, y, z, np.cos(yaw / 2), np.sin(yaw / 2)
            columns |= {c.name: own for c, own in zip(level.fingertips, tips, strict=True)}
            channels += level.fingertips
    values = np.column_stack([columns[channel.name] for channel in channels])
    return logged.Episode(
        level.model_scene, Log(episode.log.name, episode.log.time, channels, values)
    )


def _held(
    episode: Recording, name: str, touched: Array, hand: Array, columns: dict[str, Array]
) -> Array:
    """A mask of the rows. The arm's joints are exact, so in those it gives a better pose."""
    grasped, poses = np.zeros(len(touched), bool), poses_of(name, columns)
    for event in episode.events:
        if event.subject == name and event.kind in ("grasp", "release"):
            grasped[event.row :] = event.kind == "grasp"
    turn = rotations.from_rotvec(np.outer([0, 0, 1], hand[3]))
    back = rotations.inverse(turn)
    seated = np.vstack(
        [rotations.rotate(back, poses[:3] - hand[:3]), rotations.multiply(back, poses[3:])]
    )
    for rows in runs(held := grasped | touched):
        if len(firm := rows.start + np.flatnonzero(grasped[rows] & touched[rows])):
            grip = np.tile(mean_pose(seated[:, firm])[:, None], rows.stop - rows.start)
            at = np.arange(rows.start, rows.stop).clip(firm[0], firm[-1])
            place = hand[:3, at] + rotations.rotate(turn[:, at], grip[:3])
            angles = rotations.to_euler(rotations.multiply(turn[:, at], grip[3:]))
            for part, values in zip((*POSITION, *EULER), (*place, *angles), strict=True):
                if (key := f"{name}.{part}") in columns:
                    columns[key] = columns[key].copy()
                    columns[key][rows] = values
    return held.astype(float)


@lru_cache(maxsize=64)
def tracks_of(episode: Recording) -> dict[str, Track]:
    log, features = as_logged(episode), Features(episode.level)
    return tracks(log, {channel.key: features.noise(channel.name) for channel in log.channels})


def measured_poses(episode: Recording) -> dict[str, MeasuredPose]:
    """A thing at rest is the mean of all the rows since it last moved or was touched."""
    features, found = Features(episode.level), {}
    for name, track in tracks_of(episode).items():
        noise = np.array([features.noise(f"{name}.{part}") for part in (*POSITION, *EULER)])
        alike = (track.poses == track.poses[:, -1:]).all(axis=0)[::-1]
        rows = len(alike) if alike.all() else int(alike.argmin())
        error = noise / np.sqrt(rows) * (not track.held[-1])
        pose, resting = track.poses[:, -1], bool(track.resting[-1])
        if resting and (level := _on_a_face(pose, _LEVEL_WITHIN * error[3:5].max())) is not None:
            pose, error[3:5] = level, 0
        slope = _velocity(episode, name, rows if resting else _ROWS_OF_A_VELOCITY, noise[0])
        found[name] = MeasuredPose(pose, error, *slope, resting)
    return found


def _velocity(episode: Recording, name: str, rows: int, noise: float) -> tuple[Array, float]:
    time = episode.log.time[-rows:] - episode.log.time[-rows:].mean()
    if len(time) < 2:
        return np.zeros(3), np.inf
    positions = poses_of(name, episode.columns)[:3, -rows:]
    return positions @ time / (time @ time), float(noise / np.linalg.norm(time))


def _on_a_face(pose: Array, most: float) -> Array | None:
    """The nearest level pose, if it is within so many radians. Noise alone might tip it over."""
    axes = rotations.axes(pose[3:])
    up = axes[np.abs(axes[:, 2]).argmax()]
    turn = np.cross(up, [0, 0, np.sign(up[2])])
    if np.linalg.norm(turn) > most:
        return None
    return np.r_[pose[:3], rotations.multiply(rotations.from_rotvec(turn), pose[3:])]


def present_readings(episode: Recording) -> dict[str, tuple[float, float]]:
    """Each reading's value and its standard deviation."""
    features, found = Features(episode.level), {}
    for channel, values in zip(episode.log.channels, episode.log.values.T, strict=True):
        if channel.role == "reading":
            noise = features.noise(channel.name)
            rows = steady_rows(values[None] / noise)
            found[channel.key] = float(values[-rows:].mean()), noise / np.sqrt(rows)
    return found


@lru_cache(maxsize=64)
def smoothed(episode: Recording) -> dict[str, Array]:
    """Each channel of the level without the arm, with things on their tracks."""
    columns = {
        channel.name: episode.columns[channel.name] for channel in episode.level.bare_channels
    }
    for name, track in tracks_of(episode).items():
        parts = zip(
            (*POSITION, *EULER),
            (*track.poses[:3], *rotations.to_euler(track.poses[3:])),
            strict=True,
        )
        columns |= {f"{name}.{part}": own for part, own in parts if f"{name}.{part}" in columns}
    for name in Features(episode.level).plain[3 * len(episode.level.things) :]:
        if sigma := episode.level.noise.get(name):
            rest = steady_rows(columns[name][None] / sigma)
            columns[name] = median_filter(raw := columns[name], 5, mode="nearest")
            columns[name][-rest:] = raw[-rest:].mean()
    return columns
