"""From joint angles to the hand's pose and back, for any number of arms at once.

A hand pose is (x, y, z, yaw) in the world: the point between the fingertips, and the heading along
which the fingers close. The hand points down. Joints 3 and 5 then stay at zero, which keeps the
elbow up and gives the other five a closed form. Components lie along the first axis.
"""

import numpy as np

from unmodeled._arm.cell import Cell
from unmodeled._physics.rotations import wrap
from unmodeled._types import Array

LOW = np.array([-2.8973, -1.7628, -2.8973, -3.0718, -2.8973, -0.0175, -2.8973])
HIGH = np.array([2.8973, 1.7628, 2.8973, -0.0698, 2.8973, 3.7525, 2.8973])
TOP_SPEED = np.array([2.175, 2.175, 2.175, 2.175, 2.61, 2.61, 2.61])

_SHOULDER, _WRIST_OUT, _WRIST_DOWN = 0.333, 0.088, 0.107 + 0.1034
_UPPER, _UPPER_LEAN = np.hypot(0.0825, 0.316), np.arctan2(0.0825, 0.316)
_FORE, _FORE_LEAN = np.hypot(0.0825, 0.384), -np.arctan2(0.0825, 0.384)
_YAW_AT_ZERO = 0.75 * np.pi
_OFF_THE_STOP = 0.02
# Any nearer to its own axis, the hand could meet the arm's base.
_NEAREST = 0.22


def forward(cell: Cell, joints: Array) -> Array:
    """The hand's pose, (4, n), for joints (7, n) that hold it pointing down or nearly so."""
    q1, q2, _, q4, _, q6, q7 = joints
    upper, fore, tilt = q2 + _UPPER_LEAN, q2 - q4 + _FORE_LEAN, q2 - q4 - q6
    out = _UPPER * np.sin(upper) + _FORE * np.sin(fore)
    out += _WRIST_OUT * np.cos(tilt) - _WRIST_DOWN * np.sin(tilt)
    up = _SHOULDER + _UPPER * np.cos(upper) + _FORE * np.cos(fore)
    up -= _WRIST_OUT * np.sin(tilt) + _WRIST_DOWN * np.cos(tilt)
    (x, y, z), bearing = cell.base, cell.facing + q1
    return np.array(
        [x + out * np.cos(bearing), y + out * np.sin(bearing), z + up, bearing + _YAW_AT_ZERO - q7]
    )


def inverse(cell: Cell, pose: Array) -> tuple[Array, Array]:
    """The joints (7, n) for hand poses (4, n), and which are in reach. Yaw does not wrap."""
    radius, q1 = polar(cell, pose)
    out, up = radius - _WRIST_OUT, pose[2] - cell.base[2] + _WRIST_DOWN - _SHOULDER
    cosine = (out**2 + up**2 - _UPPER**2 - _FORE**2) / (2 * _UPPER * _FORE)
    bend = np.arccos(np.clip(cosine, -1, 1))
    upper = np.arctan2(out, up) - np.arctan2(_FORE * np.sin(bend), _UPPER + _FORE * np.cos(bend))
    q2, q4 = upper - _UPPER_LEAN, _FORE_LEAN - _UPPER_LEAN - bend
    zero = np.zeros_like(q1)
    joints = np.array([q1, q2, zero, q4, zero, q2 - q4, cell.facing + q1 + _YAW_AT_ZERO - pose[3]])
    inside = (joints > LOW[:, None] + _OFF_THE_STOP) & (joints < HIGH[:, None] - _OFF_THE_STOP)
    return joints, inside.all(axis=0) & (np.abs(cosine) < 0.98) & (radius > _NEAREST)


def polar(cell: Cell, point: Array) -> tuple[Array, Array]:
    """A point's distance from the arm's axis, and its bearing from straight ahead."""
    x, y = point[0] - cell.base[0], point[1] - cell.base[1]
    return np.hypot(x, y), wrap(np.arctan2(y, x) - cell.facing)


def easiest_yaw(cell: Cell, point: Array, yaw: Array, period: Array, present: Array) -> Array:
    """`yaw` plus whole `period`s: the nearest to `present` that the wrist can give at `point`."""
    middle = cell.facing + polar(cell, point)[1] + _YAW_AT_ZERO
    options = yaw + period * (np.rint((middle - yaw) / period) + np.arange(-1, 2)[:, None])
    beyond = np.abs(options - middle) >= HIGH[6] - _OFF_THE_STOP
    best = np.argmin(np.abs(options - present) + 100 * beyond, axis=0)
    return options[best, np.arange(len(best))]
