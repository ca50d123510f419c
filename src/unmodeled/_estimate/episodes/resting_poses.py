"""First poses that agree with what bodies stand on and lean against."""

import copy

import mujoco
import numpy as np

from unmodeled._physics.scene import Scene
from unmodeled._types import Array

_SECONDS, _CALMING, _RIGID = 1.0, 0.02, 1e6
_PASSES, _OVERLAP = 6, 2e-4
"""The second is in metres, and about what a contact gives under a body's weight."""


def separated(model: mujoco.MjModel, qpos: Array) -> Array:
    """With free bodies moved out of what noise has sunk them into, which would fling them off."""
    data, free = mujoco.MjData(model), model.jnt_type == mujoco.mjtJoint.mjJNT_FREE
    places = dict(zip(model.jnt_bodyid[free].tolist(), model.jnt_qposadr[free], strict=True))
    data.qpos = qpos
    for _ in range(_PASSES * bool(places)):
        mujoco.mj_fwdPosition(model, data)
        contacts = data.contact
        bodies = model.body_rootid[model.geom_bodyid[contacts.geom]].reshape(-1, 2)
        loose = np.isin(bodies, [*places]).sum(axis=1)
        if (depths := -contacts.dist * (loose > 0)).max(initial=0) < 2 * _OVERLAP:
            break
        at = depths.argmax()
        move = (depths[at] - _OVERLAP) / loose[at] * contacts.frame[at, :3]
        for body, sign in zip(bodies[at].tolist(), (-1, 1), strict=True):
            if body in places:
                data.qpos[places[body] :][:3] += sign * move
    return data.qpos.copy()


def stood(scene: Scene, qpos: Array, measured: Array) -> Array:
    """Let each such base down onto the ground, with its joints held. One in flight stays put.

    `measured` is a mask of the degrees of freedom that the log shows.
    """
    model, bases = scene.model, []
    for joint in np.flatnonzero(model.jnt_type == mujoco.mjtJoint.mjJNT_FREE):
        own, tree = model.dof_jntid == joint, model.body_rootid[model.dof_bodyid]
        if measured[tree == model.jnt_bodyid[joint]].any() and not measured[own].any():
            bases.append(joint)
    if not bases:
        return qpos
    stiff, loose = copy.copy(model), np.isin(model.dof_jntid, bases)
    stiff.dof_armature[~loose] = _RIGID
    data, qpos = mujoco.MjData(stiff), qpos.copy()
    data.qpos = qpos
    for _ in range(round(_SECONDS / model.opt.timestep)):
        mujoco.mj_step(stiff, data)
        data.qvel *= np.exp(-model.opt.timestep / _CALMING)
    touching = model.body_rootid[model.geom_bodyid[data.contact.geom]]
    for joint in bases:
        pose = slice(model.jnt_qposadr[joint], model.jnt_qposadr[joint] + 7)
        if ((touching == model.jnt_bodyid[joint]).sum(axis=1) == 1).any():
            qpos[pose] = data.qpos[pose]
    return qpos
