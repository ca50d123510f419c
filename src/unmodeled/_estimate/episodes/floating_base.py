"""Where a floating base stands, when only its joints were measured."""

import copy

import mujoco
import numpy as np

from unmodeled._physics.scene import Scene
from unmodeled._types import Array

_SECONDS, _CALMING, _RIGID = 1.0, 0.02, 1e6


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
