"""How channels depend on a scene's coordinates, found numerically so that any channel will do."""

from collections.abc import Sequence

import mujoco
import numpy as np

from unmodeled._logs.log import Channel
from unmodeled._physics.channels import order
from unmodeled._physics.measure import Comparison
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene
from unmodeled._simulate.coordinates import displace
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start
from unmodeled._simulate.system import Stepping, System
from unmodeled._types import Array

_NUDGE = 1e-6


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
