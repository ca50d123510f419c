"""A simulation's continuous state as one vector, and small changes of it."""

from dataclasses import dataclass
from functools import cached_property

import mujoco
import numpy as np

from unmodeled._physics import rotations
from unmodeled._simulate.engine import Engine
from unmodeled._simulate.state import MechanismState
from unmodeled._types import Array

Number = tuple[str, str, int]
"""One number of the mechanisms' state: its part, its key and its component."""
_MOTION = ("qpos", "qvel", "act")


def _joints(model: mujoco.MjModel) -> list[tuple[int, int, int, bool]]:
    """Each one's place in `qpos` and `qvel`, its straight coordinates, and whether it turns too."""
    shapes = ((3, True), (0, True), (1, False), (1, False))
    places = zip(model.jnt_qposadr, model.jnt_dofadr, model.jnt_type, strict=True)
    return [(at, dof, *shapes[kind]) for at, dof, kind in places]


def displace(model: mujoco.MjModel, qpos: Array, step: Array) -> Array:
    """`qpos` (n, nq) moved by `step` (n, nv), as `mj_integratePos` does."""
    moved = qpos.copy()
    for at, dof, lines, turns in _joints(model):
        moved[:, at : at + lines] += step[:, dof : dof + lines]
        if turns and (rotvec := step[:, dof + lines : dof + lines + 3].T).any():
            quat = slice(at + lines, at + lines + 4)
            moved[:, quat] = rotations.multiply(qpos[:, quat].T, rotations.from_rotvec(rotvec)).T
    return moved


def displacement(model: mujoco.MjModel, qpos: Array, origin: Array) -> Array:
    """The step (..., nv) from `origin` to `qpos`, as `mj_differentiatePos` gives it."""
    qpos, origin = np.broadcast_arrays(qpos, origin)
    step = np.zeros((*qpos.shape[:-1], model.nv))
    for at, dof, lines, turns in _joints(model):
        step[..., dof : dof + lines] = (qpos - origin)[..., at : at + lines]
        if turns:
            a, b = (q[..., at + lines : at + lines + 4].T for q in (qpos, origin))
            turn = -rotations.difference(rotations.inverse(a), rotations.inverse(b))
            step[..., dof + lines : dof + lines + 3] = turn.T
    return step


@dataclass(frozen=True, eq=False)
class Coordinates:
    """A state is `qpos`, `qvel`, `act`, and then some `numbers` of the mechanisms.

    A full change has `nv` numbers in place of `qpos`. A change has just the `active` ones of those.
    """

    model: mujoco.MjModel
    numbers: tuple[Number, ...]
    active: Array

    @cached_property
    def width(self) -> int:
        """Of a state."""
        return int(self.model.nq + self.model.nv + self.model.na + len(self.numbers))

    def moved(self, states: Array, changes: Array) -> Array:
        nq, nv = self.model.nq, self.model.nv
        full = np.zeros((len(states), self.width - nq + nv))
        full[:, self.active] = changes
        qpos = displace(self.model, states[:, :nq], full[:, :nv])
        return np.hstack([qpos, states[:, nq:] + full[:, nv:]])

    def change(self, states: Array, origins: Array) -> Array:
        nq = self.model.nq
        step = displacement(self.model, states[..., :nq], origins[..., :nq])
        return np.concatenate([step, (states - origins)[..., nq:]], axis=-1)[..., self.active]

    def places(self, chosen: Array) -> Array:
        """A mask of the numbers of a state that the `chosen` numbers of a change move."""
        general = self.moved(self.origin, np.full((1, len(self.active)), 0.3))
        return (
            self.moved(general, (chosen * np.linspace(0.1, 0.2, len(chosen)))[None])[0]
            != general[0]
        )

    @property
    def origin(self) -> Array:
        """(1, width): the scene's reference pose, at rest."""
        return np.pad(self.model.qpos0, (0, self.width - self.model.nq))[None]

    def _columns(self, engine: Engine, state: MechanismState) -> list[Array]:
        own = [state.parts[part][key].reshape(-1, state.size)[i] for part, key, i in self.numbers]
        return [*(column for field in _MOTION for column in engine.state[field].T), *own]

    def read(self, engine: Engine, state: MechanismState) -> Array:
        return np.reshape(self._columns(engine, state), (self.width, state.size)).T

    def write(self, engine: Engine, state: MechanismState, states: Array) -> None:
        """NaN leaves a number as it is."""
        for column, values in zip(self._columns(engine, state), states.T, strict=True):
            np.copyto(column, values, where=~np.isnan(values))
        engine.moved()
