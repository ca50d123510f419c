"""Where contact hides a missing force, so that the screen must look away."""

import copy
from collections import Counter
from collections.abc import Mapping

import mujoco
import numpy as np
from scipy.ndimage import maximum_filter1d

from unmodeled._discovery.targets import Targets
from unmodeled._logs.log import POSITION, QUATERNION
from unmodeled._physics.catalogue import servo_kind
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.quiet import quiet
from unmodeled._physics.scene import Scene
from unmodeled._simulate.kinematics import body_of
from unmodeled._types import Array

_SAMPLES_TO_SETTLE = 4
_HELD_BY_THE_GROUND = ("z", "vz", "roll", "pitch", "wx", "wy", *QUATERNION)


class Support:
    """Judges nearness with a margin of a few times the noise, since the poses are no truer."""

    def __init__(self, scene: Scene, targets: Targets) -> None:
        lengths = [s for c, s in zip(targets.channels, targets.noise, strict=True) if c.unit == "m"]
        self.margin = 1e-3 + 2.5 * max(lengths, default=0)
        self._model = model = copy.copy(scene.model)
        model.opt.enableflags |= int(mujoco.mjtEnableBit.mjENBL_OVERRIDE)
        model.opt.o_margin = self.margin
        self._data = mujoco.MjData(model)
        self._data.mocap_pos, self._data.mocap_quat = scene.start.mocap_pos, scene.start.mocap_quat
        self._targets, self._moving = targets, scene.moving
        self.bodies = np.array(
            [model.body_weldid[body_of(scene, c)] for c in targets.channels], int
        )
        self.free = np.array([b > 0 and scene.free_joint(b) is not None for b in self.bodies], bool)
        self.held = self.free & np.isin([c.part for c in targets.channels], _HELD_BY_THE_GROUND)
        self._lines = np.isin([c.part for c in targets.channels], POSITION)
        self._parameters = engine_parameters(scene)
        rubbing = [p for name, p in self._parameters.items() if name.endswith(".friction")]
        self.frictions = [
            next(
                (
                    p.name
                    for p in rubbing
                    if b in scene.bodies(scene.kind(p.body or b)) and p.doubted
                ),
                "",
            )
            if b
            else ""
            for b in self.bodies.tolist()
        ]
        limited = np.flatnonzero(
            model.jnt_limited & (model.jnt_type >= int(mujoco.mjtJoint.mjJNT_SLIDE))
        )
        self._limits = (
            model.jnt_bodyid[limited],
            model.jnt_qposadr[limited],
            model.jnt_range[limited],
        )
        self.pairs = Counter[tuple[int, int]]()

    def near(self, qpos: Array) -> Array:
        """(n, channels): whether each channel's body is at a contact or a joint limit.

        Pairs of bodies that meet, other than by lying on the ground, are counted in `pairs`.
        """
        model, data = self._model, self._data
        near = np.zeros((len(qpos), model.nbody), bool)
        with quiet:
            for flags, pose in zip(near, qpos, strict=True):
                data.qpos[:] = pose
                mujoco.mj_kinematics(model, data)
                mujoco.mj_collision(model, data)
                if data.ncon:
                    touching = model.geom_bodyid[data.contact.geom]
                    flags[model.body_weldid[touching]] = True
                    met = touching[self._moving[touching].all(axis=1)].tolist()
                    self.pairs.update(sorted({(min(pair), max(pair)) for pair in met}))
        bodies, at, ranges = self._limits
        slack = 0.01 * (ranges[:, 1] - ranges[:, 0])
        stopped = (qpos[:, at] < ranges[:, 0] + slack) | (qpos[:, at] > ranges[:, 1] - slack)
        for body, column in zip(bodies, stopped.T, strict=True):
            near[:, body] |= column
        near[:, 0] = False
        return near[:, self.bodies]

    def of_rolling_balls(self, near: Array) -> set[str]:
        """The parameters of balls that are mostly on the ground, and whose spin is not measured.

        The ground spins such a ball up after each correction of its path, so they only echo those.
        """
        model, grounded = self._model, self.bodies[self.free & (near.mean(axis=0) > 0.8)]
        turning = np.isin([c.part for c in self._targets.channels], (*QUATERNION, "wx", "wy"))
        balls = {
            body
            for body in set(grounded.tolist()) - set(self.bodies[turning].tolist())
            if (model.geom_type[model.geom_bodyid == body] == mujoco.mjtGeom.mjGEOM_SPHERE).all()
        }
        return {name for name, known in self._parameters.items() if known.body in balls}

    def masks(self, near: Array, rate: Array, dt: float) -> tuple[Array, Array]:
        """Which of one log's samples show a missing force, and in which a free body lies still.

        Those in flight show it, and so do those of a free body that slides. Rest and impact do
        not. All arrays are (samples, channels).
        """
        moves = np.abs(rate) > slowest(self._targets, dt)
        sliding = (moves & ~self.held) @ (self.bodies[:, None] == self.bodies)
        change = np.diff(near, axis=0, prepend=near[:1]) | np.diff(near, axis=0, append=near[-1:])
        usable = ~change & (~near | (self.free & ~self.held & sliding))
        stirring = maximum_filter1d(sliding | ~near, 2 * _SAMPLES_TO_SETTLE + 1, axis=0)
        return usable, ~stirring & self.free & self._lines


def slowest(targets: Targets, dt: float) -> Array:
    """The least rate at which each channel is seen to move, in samples `dt` long."""
    return targets.noise * np.where(targets.orders == 2, 0.35 / dt, 2)


def springs_and_dampers(scene: Scene, values: Mapping[str, float]) -> Array:
    """(nv, 2): the stiffness and damping on each coordinate, from its joint and its servos."""
    model, table = copy.copy(scene.model), engine_parameters(scene)
    for name, value in values.items():
        for write in (
            table[name].writes if name.startswith(("joint.", "actuator.")) and name in table else ()
        ):
            getattr(model, write.field)[write.index] = write.factor * value
    gains = np.column_stack([model.jnt_stiffness[model.dof_jntid], model.dof_damping])
    for i in np.flatnonzero(model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT)).tolist():
        if model.actuator_biastype[i] == mujoco.mjtBias.mjBIAS_AFFINE and servo_kind(model, i):
            dof, gear = model.jnt_dofadr[model.actuator_trnid[i, 0]], model.actuator(i).gear.flat[0]
            gains[dof] -= gear**2 * model.actuator_biasprm[i, 1:3]
    return np.maximum(gains, 0)


def restoring(gains: Array, slopes: Array, mobility: Array) -> tuple[Array, Array]:
    """For channels that each measure one joint: how to part them, and what holds each in place.

    `slopes` is (channels, nv), and `mobility` (samples, channels, nv). The first result is a matrix
    for each sample that turns accelerations into each joint's own force over its own inertia.
    The second is (channels, 2): the stiffness and damping in `gains`, each over that inertia.
    """
    count = len(slopes)
    dofs = np.abs(slopes).argmax(axis=1) if len(gains) else np.zeros(count, int)
    single = np.flatnonzero(
        ((slopes != 0).sum(axis=1) == 1) & (np.abs(np.abs(slopes).sum(axis=1) - 1) < 1e-3)
    )
    single = np.array(
        [c for c in single if gains[dofs[c]].any() and (dofs[single] == dofs[c]).sum() == 1], int
    )
    parting, holding = np.tile(np.eye(count), (len(mobility), 1, 1)), np.zeros((count, 2))
    if len(single):
        inertia = np.linalg.pinv(mobility[:, single] @ slopes[single].T)
        own = np.maximum(np.median(np.einsum("tii->ti", inertia), axis=0), 1e-12)
        parting[:, single[:, None], single] = inertia / own[:, None]
        holding[single] = gains[dofs[single]] / own[:, None]
    return parting, holding
