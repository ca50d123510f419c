"""The true value of each kind of channel, and the difference between two sets of values."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import TYPE_CHECKING

import mujoco
import numpy as np

from unmodeled._errors import InputError
from unmodeled._logs.log import EULER, POSITION, QUATERNION, Channel
from unmodeled._physics import rotations
from unmodeled._physics.scene import Scene
from unmodeled._types import Array

if TYPE_CHECKING:
    from unmodeled._physics.view import Sim

_POSE_PARTS = {
    part: (attribute, index)
    for attribute, parts in (
        ("pos", POSITION),
        ("quat", QUATERNION),
        ("vel", ("vx", "vy", "vz")),
        ("spin", ("wx", "wy", "wz")),
    )
    for index, part in enumerate(parts)
}


class Unreported(Channel):
    """A channel whose true value is wanted, whatever mechanisms report."""

    @classmethod
    def of(cls, channel: Channel) -> "Unreported":
        return cls(*astuple(channel))


def measured(sim: "Sim", channel: Channel) -> Array:
    """The true value of a channel that is no input."""
    model, part = sim._scene.model, channel.part
    if channel.role == "reading":
        return sim.reading(channel.name).value
    if channel.source in ("body", "site"):
        frame = sim.body(channel.target) if channel.source == "body" else sim.site(channel.target)
        if part in EULER:
            return rotations.to_euler(frame.quat)[EULER.index(part)]
        if part == "speed":
            return frame.speed
        attribute, index = _POSE_PARTS[part]
        return getattr(frame, attribute)[index]
    if channel.source == "joint":
        joint = sim.joint(channel.target)
        if part != "effort":
            return getattr(joint, part)
        field, at = "qfrc_actuator", joint._dof
    elif channel.source == "actuator":
        first = model.actuator_outadr[model.actuator(channel.target).id]
        field, at = "actuator_force", first + channel.component
    else:
        sensor = model.sensor(channel.target)
        if sensor.type[0] == mujoco.mjtSensor.mjSENS_USER:
            raise InputError(
                f"{channel.name} is a <user> sensor, whose value comes from a callback that "
                "no scene file holds. Rename the column, so that it is learned as a reading, or "
                "ignore it."
            )
        field, at = "sensordata", sensor.adr[0] + int(part)
    return sim._backend.field(field, at, 1)[0]


class Comparison:
    """Subtracts values of some channels, which lie along the first axis.

    Angles wrap. A quaternion equals its negative. Roll, pitch and yaw together differ by a
    rotation, whose three components take their places.
    """

    def __init__(self, scene: Scene, channels: Sequence[Channel]) -> None:
        index = {(c.source, c.target, c.part): i for i, c in enumerate(channels)}
        self.quaternions: list[list[int]] = []
        self.eulers: list[list[int]] = []
        self.angles = [i for i, c in enumerate(channels) if _wraps(scene, c)]
        for source, target in dict.fromkeys((c.source, c.target) for c in channels):
            parts: Sequence[str] = QUATERNION if source in ("body", "site") else ()
            if source == "sensor" and scene.names and scene.names.sensors[target].quaternion:
                parts = "0123"
            if found := [index[source, target, p] for p in parts if (source, target, p) in index]:
                self.quaternions.append(found)
            if source != "sensor" and all((source, target, p) in index for p in EULER):
                self.eulers.append([index[source, target, p] for p in EULER])

    def aligned(self, values: Array, reference: Array) -> Array:
        """The same poses as `values`, written as near to `reference` as they can be."""
        values = np.array(np.broadcast_to(values, np.broadcast(values, reference).shape))
        for group in self.quaternions:
            values[group] *= np.where(np.nansum(values[group] * reference[group], 0) < 0, -1, 1)
        if self.angles:
            turns = np.nan_to_num((reference[self.angles] - values[self.angles]) / (2 * np.pi))
            values[self.angles] += 2 * np.pi * np.rint(turns)
        return values

    def difference(self, values: Array, reference: Array) -> Array:
        plain = not (self.quaternions or self.angles)
        gap = (values if plain else self.aligned(values, reference)) - reference
        for group in self.eulers:
            turn = rotations.difference(
                *map(rotations.from_euler, (values[group], reference[group]))
            )
            gap[group] = np.where(np.isnan(turn), gap[group], turn)
        return gap


def _wraps(scene: Scene, channel: Channel) -> bool:
    if channel.source == "joint" and channel.part == "pos":
        joint = scene.model.joint(channel.target)
        return bool(joint.type[0] == mujoco.mjtJoint.mjJNT_HINGE and not joint.limited[0])
    return channel.role == "pose" and channel.part in EULER
