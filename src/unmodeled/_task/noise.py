"""Measurement noise."""

from collections.abc import Mapping, Sequence

import numpy as np

from unmodeled._logs.log import EULER, Channel
from unmodeled._physics import rotations
from unmodeled._types import Array


def noisy(
    channels: Sequence[Channel],
    row: Array,
    sigmas: Mapping[str, float],
    random: np.random.Generator,
) -> Array:
    """`row` with Gaussian noise. Roll, pitch and yaw are disturbed by one small rotation."""
    noise = random.standard_normal(len(row)) * [sigmas.get(c.name, 0.0) for c in channels]
    measured = row + noise
    for i, channel in enumerate(channels):
        if channel.role == "pose" and tuple(c.part for c in channels[i : i + 3]) == EULER:
            turn, true = (
                rotations.from_rotvec(noise[i : i + 3]),
                rotations.from_euler(row[i : i + 3]),
            )
            measured[i : i + 3] = rotations.to_euler(rotations.multiply(turn, true))
    return measured
