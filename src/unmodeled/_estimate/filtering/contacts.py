"""Contacts in a linear model.

A body that slides in the engine chatters, so secants across its contacts are noise. They are taken
with no contact instead, and then projected onto the motion that rigid contacts would allow.
"""

import copy

import mujoco
import numpy as np

from unmodeled._physics.engine_warnings import quiet
from unmodeled._physics.scene import Scene
from unmodeled._types import Array

_STUCK = 3e-3
"""The speed in m/s below which a contact is taken to stick. The engine's friction creeps."""
_RANK, _FOLLOWED = 1e-5, 0.02


def projections(
    scene: Scene, states: Array, mocap: Array, dofs: Array
) -> tuple[Array, Array, Array]:
    """The rows at which some states have contacts, and for each two projections (dofs, dofs).

    The first takes away what contacts would undo of a displacement, and the second of a velocity.
    `mocap` has the positions and then the quaternions of the mocap bodies at each row.
    """
    model = copy.copy(scene.model)
    model.opt.cone, model.opt.jacobian = (
        mujoco.mjtCone.mjCONE_ELLIPTIC,
        mujoco.mjtJacobian.mjJAC_DENSE,
    )
    data, nq, nv = mujoco.MjData(model), model.nq, model.nv
    rows, squares, masses = [], [], []
    with quiet:
        for row, (state, placed) in enumerate(zip(states, mocap, strict=True)):
            data.qpos, data.qvel = state[:nq], state[nq : nq + nv]
            if model.nmocap:
                data.mocap_pos.flat, data.mocap_quat.flat = np.split(placed, [3 * model.nmocap])
            mujoco.mj_fwdPosition(model, data)
            if not data.ncon:
                continue
            contact, J = data.contact, data.efc_J[: data.nefc * nv].reshape(-1, nv)
            first = contact.efc_address
            along = J[first[(first >= 0) & (contact.dim > 1), None] + [1, 2]]
            stuck = along[((along @ data.qvel) ** 2).sum(axis=1) < _STUCK**2].reshape(-1, nv)
            normal, mass = J[first[first >= 0]], np.zeros((nv, nv))
            mujoco.mj_fullM(model, data, mass)
            rows.append(row)
            squares.append((normal.T @ normal, stuck.T @ stuck))
            masses.append(mass[dofs][:, dofs])
    held, mass = (
        np.reshape(squares, (-1, 2, nv, nv)).cumsum(axis=1),
        np.reshape(masses, (-1, 1, len(dofs), len(dofs))),
    )
    scale = np.sqrt(model.dof_M0)
    values, vectors = np.linalg.eigh(held / np.outer(scale, scale))
    allowed = (vectors * (values <= _RANK * values[..., -1:])[..., None, :])[..., dofs, :]
    # The degrees of freedom that are left out are taken to go along, as a rolling ball's spin does.
    allowed = allowed / scale[dofs, None]
    values, vectors = np.linalg.eigh(allowed.mT @ mass @ allowed)
    basis = (
        allowed @ vectors * ((values > _FOLLOWED) / np.sqrt(values.clip(_FOLLOWED)))[..., None, :]
    )
    found = basis @ basis.mT @ mass
    return np.array(rows, int), found[:, 0], found[:, 1]
