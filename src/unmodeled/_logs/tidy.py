"""Putting a log's values in the form that later layers count on."""

from collections.abc import Callable, Sequence

import numpy as np

from unmodeled._logs.log import QUATERNION, Channel
from unmodeled._logs.names import SceneNames
from unmodeled._logs.roles import MOCAP_PARTS, find, split_name
from unmodeled._types import Array


def hold_inputs(
    values: Array,
    channels: Sequence[Channel],
    scene: SceneNames | None,
    warn: Callable[[str], None],
) -> None:
    """Fills each empty input, in place, with its last value or else its starting one."""
    for column, channel in zip(values.T, channels, strict=True):
        if channel.role != "input":
            continue
        if np.isnan(column[0]):
            control = scene.controls.get(channel.key) if scene else None
            column[0] = control.start if control else _first_pose(channel, scene)
            warn(
                f"the input {channel.name!r} starts empty, so it is {column[0]:g} until it is set."
            )
        last_set = np.maximum.accumulate(np.where(np.isnan(column), 0, np.arange(len(column))))
        column[:] = column[last_set]


def _first_pose(channel: Channel, scene: SceneNames | None) -> float:
    """Where the scene has a mocap body, or 0 for any other input."""
    owner, part = split_name(channel.name)
    body = find(owner, scene.mocap) if scene and part in MOCAP_PARTS else None
    return scene.mocap[body][MOCAP_PARTS.index(part)] if scene and body else 0.0


def smooth_quaternions(
    values: Array,
    channels: Sequence[Channel],
    scene: SceneNames | None,
    warn: Callable[[str], None],
) -> None:
    """Gives whole quaternions unit length, in place, and the sign nearest the one before."""
    for target, columns in _quaternions(channels, scene):
        rows = np.flatnonzero(~np.isnan(values[:, columns]).any(axis=1))
        lengths = np.hypot.reduce(values[np.ix_(rows, columns)], axis=1)
        if (lost := rows[lengths == 0]).size:
            values[np.ix_(lost, columns)] = np.nan
            warn(f"{target!r} has an all-zero quaternion in {lost.size} rows, taken as unmeasured.")
        rows, lengths = rows[lengths > 0], lengths[lengths > 0]
        unit = values[np.ix_(rows, columns)] / lengths[:, None]
        flips = np.where(np.sum(unit[1:] * unit[:-1], axis=1) < 0, -1.0, 1.0)
        unit[1:] *= np.cumprod(flips)[:, None]
        values[np.ix_(rows, columns)] = unit


def _quaternions(channels: Sequence[Channel], scene: SceneNames | None) -> list[tuple[str, Array]]:
    """The columns of each body, site or sensor that has all four components."""
    groups: dict[tuple[str, str], list[int]] = {}
    for i, channel in enumerate(channels):
        sensor = scene.sensors.get(channel.target) if scene and channel.role == "sensor" else None
        if (sensor and sensor.quaternion) or (
            channel.role == "pose" and channel.part in QUATERNION
        ):
            groups.setdefault((channel.source, channel.target), []).append(i)
    return [(target, np.array(group)) for (_, target), group in groups.items() if len(group) == 4]
