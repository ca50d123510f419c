"""Quaternions (wxyz) and Euler angles, with components on the first axis."""

import numpy as np

from unmodeled._types import Array
from unmodeled.vectors import cross


def multiply(a: Array, b: Array) -> Array:
    (aw, ax, ay, az), (bw, bx, by, bz) = a, b
    return np.stack(
        [
            aw * bw - ax * bx - ay * by - az * bz,
            aw * bx + ax * bw + ay * bz - az * by,
            aw * by - ax * bz + ay * bw + az * bx,
            aw * bz + ax * by - ay * bx + az * bw,
        ]
    )


def inverse(quat: Array) -> Array:
    return np.concatenate([quat[:1], -quat[1:]])


def rotate(quat: Array, vector: Array) -> Array:
    twice = 2 * cross(quat[1:], vector)
    return vector + quat[0] * twice + cross(quat[1:], twice)


def axes(quat: Array) -> Array:
    """(3, 3, ...): a body's x, y and z axes in the world."""
    w, x, y, z = quat
    xx, yy, zz, xy, xz, yz, wx, wy, wz = (
        x * x,
        y * y,
        z * z,
        x * y,
        x * z,
        y * z,
        w * x,
        w * y,
        w * z,
    )
    rows = (
        (0.5 - yy - zz, xy + wz, xz - wy),
        (xy - wz, 0.5 - xx - zz, yz + wx),
        (xz + wy, yz - wx, 0.5 - xx - yy),
    )
    return 2 * np.stack([np.stack(row) for row in rows])


def from_rotvec(rotvec: Array) -> Array:
    angle = np.sqrt((rotvec**2).sum(axis=0))
    return np.concatenate([np.cos(angle / 2)[None], rotvec * np.sinc(angle / (2 * np.pi)) / 2])


def difference(a: Array, b: Array) -> Array:
    """The shortest rotation from `b` to `a`, as a rotation vector in the world's frame."""
    turn = multiply(a, inverse(b))
    turn = turn * np.where(turn[0] < 0, -1.0, 1.0)
    sine = np.maximum(np.sqrt((turn[1:] ** 2).sum(axis=0)), 1e-15)
    return turn[1:] * 2 * np.arctan2(sine, turn[0]) / sine


def to_euler(quat: Array) -> Array:
    """Roll, pitch and yaw about the fixed x, y and z axes, in that order, as in URDF."""
    w, x, y, z = quat
    # Half-angle sums stay well defined at a pitch of 90 degrees, where a toppled body lies.
    total, gap = np.arctan2(z + x, w - y), np.arctan2(z - x, w + y)
    pitch = 2 * np.arctan2(np.hypot(w + y, z - x), np.hypot(w - y, z + x)) - np.pi / 2
    return np.stack([wrap(total - gap), pitch, wrap(total + gap)])


def from_euler(angles: Array) -> Array:
    (cr, cp, cy), (sr, sp, sy) = np.cos(angles / 2), np.sin(angles / 2)
    return np.stack(
        [
            cr * cp * cy + sr * sp * sy,
            sr * cp * cy - cr * sp * sy,
            cr * sp * cy + sr * cp * sy,
            cr * cp * sy - sr * sp * cy,
        ]
    )


def wrap(angle: Array) -> Array:
    return (angle + np.pi) % (2 * np.pi) - np.pi
