"""How channels depend on a scene's coordinates, found numerically so that any channel will do."""

from collections.abc import Sequence

import mujoco
import numpy as np

from unmodeled._logs.log import EULER, POSITION, QUATERNION, Channel
from unmodeled._physics.catalogue import sensor_kind
from unmodeled._physics.measure import Comparison
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene
from unmodeled._simulate.coordinates import displace
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start
from unmodeled._simulate.system import Stepping, System
from unmodeled._types import Array

_NUDGE = 1e-6
_POSITION_SENSORS = {"JOINTPOS", "TENDONPOS", "ACTUATORPOS", "FRAMEPOS", "FRAMEQUAT", "BALLQUAT"}
_VELOCITY_SENSORS = {"JOINTVEL", "TENDONVEL", "ACTUATORVEL", "FRAMELINVEL", "FRAMEANGVEL"}
_VELOCITY_SENSORS |= {"GYRO", "VELOCIMETER", "BALLANGVEL"}


def order(scene: Scene, channel: Channel) -> int:
    """How many integrations lie between a force and this channel: 2, 1, or 0 for the rest."""
    if channel.source == "sensor":
        kind = sensor_kind(scene.model, scene.model.sensor(channel.target).id)
        return 2 if kind in _POSITION_SENSORS else int(kind in _VELOCITY_SENSORS)
    if channel.role not in ("pose", "joint") or channel.part in ("speed", "effort", "force"):
        return 0
    return 2 if channel.part in (*POSITION, *QUATERNION, *EULER, "pos") else 1


def body_of(scene: Scene, channel: Channel) -> int:
    """The body that one of the engine's channels measures, or 0 where there is none."""
    model = scene.model
    if channel.role in ("reading", "input"):
        return 0
    kind: str = channel.source
    index = getattr(model, channel.source)(channel.target).id
    owners = {"site": model.site_bodyid, "joint": model.jnt_bodyid, "geom": model.geom_bodyid}
    if kind == "sensor":
        name = mujoco.mju_type2Str(int(model.sensor_objtype[index])) or ""
        kind, index = name.removeprefix("x"), model.sensor_objid[index]
    if kind == "actuator" and model.actuator_trntype[index] == mujoco.mjtTrn.mjTRN_JOINT:
        kind, index = "joint", model.actuator_trnid[index, 0]
    return int(index if kind == "body" else owners[kind][index] if kind in owners else 0)


class Kinematics:
    """Values of `channels` at `size` states at once, and their derivatives."""

    def __init__(self, scene: Scene, channels: Sequence[Channel], size: int, dofs: Array) -> None:
        self._model, self._channels, self._size, self._dofs = scene.model, channels, size, dofs
        self.comparison = Comparison(scene, channels)
        self.orders = np.array([order(scene, channel) for channel in channels])
        system = System(scene, Program.from_source(), (), Stepping(scene.model.opt.timestep))
        self._sim = Simulator(system, size * (1 + len(dofs)))
        self._no_inputs = np.zeros((0, self._sim.size))
        nudges = np.vstack([np.zeros(scene.model.nv), _NUDGE * np.eye(scene.model.nv)[dofs]])
        self._nudges = np.tile(nudges, (size, 1))

    @property
    def turning(self) -> Array:
        """A mask of its degrees of freedom that are angles."""
        model = self._model
        kinds = model.jnt_type[model.dof_jntid]
        within = np.arange(model.nv) - model.jnt_dofadr[model.dof_jntid]
        slides = (kinds == mujoco.mjtJoint.mjJNT_FREE) & (within < 3)
        return ~(slides | (kinds == mujoco.mjtJoint.mjJNT_SLIDE))[self._dofs]

    def at(self, qpos: Array, qvel: Array) -> tuple[Array, Array]:
        """Values (channels, n), and (n, channels, dofs): how each channel's rate follows `qvel`.

        For a channel that is itself a velocity, it is the value that follows `qvel`.
        """
        copies = 1 + len(self._dofs)
        qpos, qvel = np.repeat(qpos, copies, axis=0), np.repeat(qvel, copies, axis=0)
        seen = np.empty((len(self._channels), self._sim.size))
        for kind in set(self.orders.tolist()):
            if kind == 2:
                self._sim.place(Start(displace(self._model, qpos, self._nudges), qvel))
            else:
                self._sim.place(Start(qpos, qvel + self._nudges))
            rows = np.flatnonzero(self.orders == kind).tolist()
            seen[rows] = self._sim.observe(self._no_inputs, [self._channels[row] for row in rows])
        table = seen.reshape(len(seen), self._size, copies)
        slopes = self.comparison.difference(table[..., 1:], table[..., :1]) / _NUDGE
        return table[..., 0], np.where(np.abs(slopes) < 1e-5, 0, slopes).transpose(1, 0, 2)
