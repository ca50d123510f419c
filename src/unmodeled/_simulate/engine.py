"""Many copies of a scene in the engine, each with its own parameter values."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import mujoco
import numpy as np

from unmodeled._physics.engine_parameters import INERTIAL, engine_parameters, model_values
from unmodeled._physics.scene import Pair, Scene
from unmodeled._simulate.batch import Batch
from unmodeled._simulate.cores import thread_count
from unmodeled._types import Array

NONE, VELOCITY, ACCELERATION = (
    int(getattr(mujoco.mjtStage, f"mjSTAGE_{stage}")) for stage in ("NONE", "VEL", "ACC")
)
STAGES = {
    **dict.fromkeys(("qpos", "qvel", "xfrc_applied"), NONE),
    **dict.fromkeys(("xpos", "xquat", "xipos", "site_xpos", "site_xquat"), VELOCITY),
    **dict.fromkeys(("cvel", "cdof", "subtree_com", "M", "sensordata"), VELOCITY),
    **dict.fromkeys(("qfrc_actuator", "actuator_force", "cfrc_ext"), ACCELERATION),
}
"""The fields of MjData that may be read, and the stage of the engine that computes each."""
# Friction in a contact creeps in inverse proportion to `impratio`, which costs nothing. The
# engine's NoSlip pass leaves that of a pyramidal cone, but it alone holds a joint's dry friction.
_IMPRATIO, _NO_SLIP_PASSES = 100.0, 3


def stage_of(model: mujoco.MjModel, field: str, index: int) -> int:
    if field == "sensordata":
        sensor = np.searchsorted(model.sensor_adr, index, side="right") - 1
        return max(int(model.sensor_needstage[sensor]), VELOCITY)
    return STAGES[field]


def firm_friction(scene: Scene, fitted: Collection[str]) -> dict[tuple[str, tuple[()]], float]:
    """The options that would keep a scene's bodies from creeping, and that it does not have yet."""
    model, options = scene.model, {}
    if scene.touches and model.opt.impratio < _IMPRATIO:
        options["opt.impratio", ()] = _IMPRATIO
    rubs = model.dof_frictionloss.any() or model.tendon_frictionloss.any()
    rubs |= any(name.endswith(".frictionloss") for name in fitted)
    if rubs and not (model.opt.noslip_iterations or model.nflex):
        options["opt.noslip_iterations", ()] = _NO_SLIP_PASSES
    return options


def _idle_stages(scene: Scene) -> int:
    """The flags of what the engine would do in vain. That is a quarter of a small scene's step."""
    flags, model = mujoco.mjtDisableBit, scene.model
    contact = int(flags.mjDSBL_CONTACT) * (not (scene.touches or model.nflex))
    return (contact | int(flags.mjDSBL_ISLAND) * (model.ntree == 1)) * bool(model.nv)


def model_field(model: mujoco.MjModel, field: str) -> Any:
    return getattr(model.opt if field.startswith("opt.") else model, field.removeprefix("opt."))


def flat_values(model: mujoco.MjModel, values: Mapping[Any, Any]) -> dict[tuple[str, int], Any]:
    """What `model_values` gives, by the place in each flattened field."""
    return {
        (field, int(np.ravel_multi_index(index, np.shape(model_field(model, field))))): value
        for (field, index), value in values.items()
    }


class Engine:
    """Arrays here have the simulation on their first axis.

    Everything derived is computed from the present state when it is first asked for, so the state
    alone restores a simulation. `welds` and `contacts` are the pairs of bodies for which the model
    has an added weld or contact sensor. `failed` masks the simulations that have blown up.
    """

    def __init__(
        self,
        scene: Scene,
        size: int,
        values: Mapping[str, Array],
        *,
        no_slip: bool = False,
        substeps: int = 1,
        welds: Sequence[Pair] = (),
        contacts: Sequence[Pair] = (),
    ) -> None:
        self.scene, self.size, self._no_slip = scene, size, no_slip
        self._substeps = substeps
        self.table = engine_parameters(scene)
        self.values = {name: values[name] for name in self.table if name in values}
        self.welds, self.contacts = tuple(welds), tuple(contacts)
        self.failed = np.zeros(size, bool)
        self._changes: Mapping[str, Array] = {}
        self._build()
        for field, value in self.state.items():
            value[...] = getattr(scene.start, field)
        self.state["qacc_warmstart"][...] = 0

    def _build(self) -> None:
        scene = self.scene
        self.model = scene.with_extras(self.welds, self.contacts)
        self.batch = Batch(self.model, self.size, min(thread_count(), self.size))
        self.state = {}
        for field, rows in self.batch.state.items():
            own = getattr(scene.start, field)
            self.state[field] = rows[:, : np.size(own)].reshape(self.size, *np.shape(own))
        self._outputs: dict[str, Array] = {}
        self._written: set[str] = set()
        if idle := _idle_stages(scene) * (not self.contacts):
            self.batch.expand("opt.disableflags")[...] |= idle
        if self._substeps > 1 and self.model.nv:
            self._write({("opt.timestep", ()): self.model.opt.timestep / self._substeps})
        if self._no_slip:
            self._write(firm_friction(scene, self.values))
        self._write(model_values(self.table, self.values))

    def _rebuild(self) -> None:
        state, changes, self._changes = self.state, self._changes, {}
        held, poses = self.batch.state["eq_active"], self.batch.expand("eq_data")
        self._build()
        for field, value in state.items():
            self.state[field][...] = value
        self.batch.state["eq_active"][:, : held.shape[1]] = held
        self.batch.expand("eq_data")[:, : poses.shape[1]] = poses
        self.change(changes)

    def _write(self, numbers: Mapping[Any, Any]) -> None:
        heavier = False
        for (field, index), value in flat_values(self.model, numbers).items():
            column = self.batch.expand(field)[:, index]
            heavier |= field in INERTIAL and bool((column != value).any())
            column[...] = value
            self._written.add(field)
        if heavier:
            self.failed |= self.batch.set_const()
        self.moved()

    def let_through(self) -> None:
        """Take all force from the contacts. They are still found, if any is sensed."""
        if self.contacts:
            self.batch.expand("opt.enableflags")[...] |= int(mujoco.mjtEnableBit.mjENBL_OVERRIDE)
            self.batch.expand("opt.o_solimp")[:, :2] = mujoco.mjMINIMP
        else:
            self.batch.expand("opt.disableflags")[...] |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)

    def change(self, changes: Mapping[str, Array]) -> None:
        """Override parameters, in place of any earlier overrides."""
        numbers = {}
        if self._changes.keys() - changes.keys():
            undone = model_values(self.table, self.values, self._changes)
            numbers = {at: np.asarray(model_field(self.model, at[0]))[at[1]] for at in undone}
            numbers |= model_values(self.table, self.values)
        if changes or numbers:
            self._write(
                numbers | (model_values(self.table, self.values, changes) if changes else {})
            )
        self._changes = changes

    def hold(self, welds: Mapping[Pair, Array]) -> None:
        """Set every weld."""
        if new := tuple(pair for pair in welds if pair not in self.welds):
            self.welds += new
            self._rebuild()
        for (field, index), value in weld_values(self.scene, self.welds, welds).items():
            rows = self.batch.state[field] if field == "eq_active" else self.batch.expand(field)
            rows[:, index] = value

    def write_into(self, model: mujoco.MjModel) -> None:
        """Give a model of the same scene the first simulation's values."""
        heavier = False
        for field in self._written:
            old, value = model_field(model, field), self.batch.expand(field)[0]
            heavier |= field in INERTIAL and bool((np.ravel(old) != value).any())
            if np.ndim(old):
                old.flat = value
            else:
                setattr(model.opt, field.removeprefix("opt."), value[0])
        if heavier:
            mujoco.mj_setConst(model, mujoco.MjData(model))

    def contact(self, pair: Pair) -> Array:
        """(n, 4): the number of contacts between two bodies, and their net force."""
        if pair not in self.contacts:
            self.contacts += (pair,)
            self._rebuild()
        at = self.scene.model.nsensordata + 4 * self.contacts.index(pair)
        return self.read("sensordata", ACCELERATION)[:, at : at + 4]

    def read(self, field: str, stage: int = VELOCITY) -> Array:
        """A flattened field of MjData at the present state, once `stage` has been computed."""
        if field in self.state:
            return self.batch.state[field]
        if field not in self._outputs:
            self._outputs[field], self._stage = self.batch.output(field), NONE
        if self._stage < stage:
            self.failed |= self.batch.forward(stage)
            self._stage = stage
        return self._outputs[field]

    def jacobian(self, body: int, *, turning: bool) -> Array:
        """(n, 3, nv): how a body's centre of mass moves, or how it turns, with each coordinate."""
        model, chain, dof = self.model, [], self.model.body_weldid[body]
        dof = model.body_dofadr[dof] + model.body_dofnum[dof] - 1
        while dof >= 0:
            chain.append(dof)
            dof = model.dof_parentid[dof]
        axes = (
            self.read("cdof").reshape(self.size, -1, 6) * np.isin(range(model.nv), chain)[:, None]
        )
        centre, root = (self.read(f).reshape(self.size, -1, 3) for f in ("xipos", "subtree_com"))
        arm = (centre[:, body] - root[:, model.body_rootid[body]])[:, None]
        return (axes[..., :3] if turning else axes[..., 3:] + np.cross(axes[..., :3], arm)).mT

    def moved(self) -> None:
        """Say that `state` was written to."""
        self._stage = NONE

    def save(self) -> dict[str, Array]:
        """Copies of the state, with the simulation on the last axis."""
        saved = {field: np.moveaxis(value, 0, -1).copy() for field, value in self.state.items()}
        return {**saved, "failed": self.failed.copy()}

    def restore(self, saved: Mapping[str, Array]) -> None:
        for field, value in self.state.items():
            value[...] = np.moveaxis(saved[field], -1, 0)
        self.failed[...] = saved["failed"]
        self.moved()


def weld_values(
    scene: Scene, order: Sequence[Pair], welds: Mapping[Pair, Any]
) -> dict[tuple[str, int], Any]:
    """What some welds put into the flattened `eq_active` and `eq_data`."""
    values: dict[tuple[str, int], Any] = {}
    for i, pair in enumerate(order, scene.model.neq):
        if pair in welds:
            values["eq_active", i], *pose = welds[pair]
            numbers = enumerate((0, 0, 0, *pose, 1), i * mujoco.mjNEQDATA)
            values |= {("eq_data", at): number for at, number in numbers}
    return values
