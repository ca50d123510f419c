"""Many copies of a scene on `mujoco.batch`, each with its own parameter values."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError

from unmodeled._physics.cores import thread_count
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.quiet import quiet
from unmodeled._physics.scene import Pair, Scene
from unmodeled._physics.twins import Twins
from unmodeled._types import Array

NONE, VELOCITY, ACCELERATION = (
    int(getattr(mujoco.mjtStage, f"mjSTAGE_{stage}")) for stage in ("NONE", "VEL", "ACC")
)
_STEPPED = ("time", "qpos", "qvel", "act", "history", "qacc_warmstart", "plugin_state", "plastic")
_APPLIED = ("ctrl", "qfrc_applied", "xfrc_applied", "mocap_pos", "mocap_quat")
_STATE = (*_STEPPED, *_APPLIED, "userdata")
_NEED_CONSTANTS = {"body_mass", "body_inertia", "body_ipos", "dof_armature"}
_BLENDS: dict[str, Callable[..., Any]] = {"min": np.min, "max": np.max, "mean": np.mean}
_GRAVE_WARNINGS = np.delete(
    np.arange(int(mujoco.mjtWarning.mjNWARNING)), int(mujoco.mjtWarning.mjWARN_INERTIA)
)


class _Source(NamedTuple):
    """The parameters from which one of the model's numbers is made."""

    names: tuple[str, ...]
    factor: float
    blend: str = ""

    def value(self, values: Mapping[str, Array]) -> Array:
        if len(self.names) == 1:
            return self.factor * values[self.names[0]]
        return _BLENDS[self.blend]([values[name] for name in self.names], axis=0)


class Engine:
    """Arrays here have the simulation on their first axis, as in `mujoco.batch`.

    Everything derived is computed from the present state when it is first asked for, so the state
    alone restores a simulation. Welds and contact sensors join the model when they are first used.
    `steps` counts the engine's steps so far. `timestep` takes the place of the scene's.
    """

    def __init__(
        self, scene: Scene, size: int, values: Mapping[str, Array], timestep: float | None = None
    ) -> None:
        self.scene, self.size, self._timestep = scene, size, timestep
        self.table = engine_parameters(scene)
        self.values = {name: values[name] for name in self.table if name in values}
        self._changes: dict[str, Array] = {}
        self._changing: list[tuple[Array, _Source, bool]] = []
        self._welds: tuple[Pair, ...] = ()
        self._touches: tuple[Pair, ...] = ()
        self._failed = np.zeros(size, bool)
        self._wanted_stage = NONE
        self._twins: Twins | None = None
        self.steps = 0
        self._build()
        for field in _STATE:
            self.state[field][...] = getattr(scene.start, field)
        self.state["qacc_warmstart"][...] = 0

    def _build(self) -> None:
        model = self.scene.with_extras(self._welds, self._touches)
        self.batch = Batch(model, self.size, min(thread_count(), self.size))
        self.state = {field: self.batch.bind(field) for field in _STATE}
        self.state["eq_active"] = self.batch.bind("eq_active")[:, : self.scene.model.neq]
        self._stepped, self._applied = (
            [self.state[field] for field in fields if self.state[field].size]
            for fields in (_STEPPED, _APPLIED)
        )
        if self._timestep:
            self.batch.expand("opt.timestep")[...] = self._timestep
        self._bound: dict[str, Array] = {}
        self._written: set[str] = set()
        self._stage = NONE
        self._write_parameters()

    def _rebuild(self) -> None:
        self._separate()
        state, self._failed = self.state, self.failed
        held = self.batch.bind("eq_active").copy()
        poses = self.batch.expand("eq_data").copy()
        self._build()
        for field, value in state.items():
            self.state[field][...] = value
        self.batch.bind("eq_active")[:, : held.shape[1]] = held
        self.batch.expand("eq_data")[:, : held.shape[1]] = poses

    def _write_parameters(self) -> None:
        values = {**self.values, **self._changes}
        direct: dict[tuple[str, tuple[int, ...]], _Source] = {}
        blended: dict[tuple[str, tuple[int, ...], str], list[str]] = {}
        # What a mechanism changes comes last, so that it overrides every fitted value.
        for name in [*(n for n in self.values if n not in self._changes), *self._changes]:
            for write in self.table[name].writes:
                if write.blend:
                    blended.setdefault((write.field, write.index, write.blend), []).append(name)
                else:
                    direct[write.field, write.index] = _Source((name,), write.factor)
        for (field, index, blend), names in blended.items():
            direct.setdefault((field, index), _Source(tuple(names), 1.0, blend))
        self._written |= {field for field, _ in direct}
        heavy = {f: self.batch.expand(f).copy() for f in self._written & _NEED_CONSTANTS}
        model = self.batch.model
        for field in self._written:
            holder = model.opt if field.startswith("opt.") else model
            self.batch.expand(field)[...] = getattr(holder, field.removeprefix("opt."))
        self._changing = []
        for (field, index), source in direct.items():
            target = self.batch.expand(field)[(slice(None), *index)]
            target[...] = source.value(values)
            if not self._changes.keys().isdisjoint(source.names):
                self._changing.append((target, source, field in _NEED_CONSTANTS))
        if any((self.batch.expand(field) != before).any() for field, before in heavy.items()):
            self._call(self.batch.set_const)
        self._stage = NONE

    def write_into(self, model: mujoco.MjModel) -> None:
        """Give a model of the same scene the first simulation's values."""
        heavier = False
        for field in self._written:
            holder, value = (
                model.opt if field.startswith("opt.") else model,
                self.batch.expand(field)[0],
            )
            heavier |= field in _NEED_CONSTANTS and bool((getattr(model, field) != value).any())
            if np.ndim(value):
                getattr(holder, field.removeprefix("opt."))[...] = value
            else:
                setattr(holder, field.removeprefix("opt."), value)
        if heavier:
            mujoco.mj_setConst(model, mujoco.MjData(model))

    def change(self, changes: dict[str, Array]) -> None:
        """Override parameters, in place of any earlier overrides."""
        before, self._changes = self._changes, changes
        if list(changes) != list(before):
            self._write_parameters()
        elif changes:
            values, heavier = {**self.values, **changes}, False
            for target, source, heavy in self._changing:
                value = source.value(values)
                heavier |= heavy and bool((target != value).any())
                target[...] = value
            if heavier:
                self._call(self.batch.set_const)
            self._stage = NONE

    def hold(self, welds: Mapping[Pair, Array]) -> None:
        """Set every weld: (8, n), whether it holds and the second body's pose in the first's."""
        if new := tuple(pair for pair in welds if pair not in self._welds):
            self._welds += new
            self._rebuild()
        if not self._welds:
            return
        active, data = self.batch.bind("eq_active"), self.batch.expand("eq_data")
        for i, pair in enumerate(self._welds, self.scene.model.neq):
            weld = welds.get(pair)
            active[:, i] = 0 if weld is None else weld[0]
            if weld is not None:
                data[:, i, :3], data[:, i, 3:10], data[:, i, 10] = 0, weld[1:].T, 1

    def contact(self, pair: Pair) -> Array:
        """(n, 4): the number of contacts between two bodies, and their net force."""
        if pair not in self._touches:
            self._touches += (pair,)
            self._rebuild()
        at = self.scene.model.nsensordata + 4 * self._touches.index(pair)
        return self.derived("sensordata", ACCELERATION)[:, at : at + 4]

    def held_by_constraints(self, body: int) -> Array:
        """(n, 3): the net force on a body from contacts and welds. Ask for a `contact` first."""
        total = self.derived("cfrc_ext", ACCELERATION)[:, body, 3:]
        return total - self.state["xfrc_applied"][:, body, :3]

    def derived(self, field: str, stage: int = VELOCITY) -> Array:
        """A field of MjData, computed at the present state."""
        if field not in self._bound:
            self._bound[field] = self.batch.bind(field)
            self._stage = NONE
        if self._stage < stage:
            # Plain kinematics are wanted at every step or never. Forces may be wanted rarely.
            self._wanted_stage = VELOCITY
            self._call(self.batch.forward, stage=stage)
            self._stage, self.steps = stage, self.steps + self.size
        if not self._twins:
            return self._bound[field]
        self._twins.copy([values := self._bound[field].copy()])
        return values

    def moved(self) -> None:
        """Say that `state` was written to."""
        self._separate()
        self._stage = NONE

    def share(self) -> None:
        """Step identical simulations as one, until they are pushed differently or moved."""
        self._separate()
        self._twins = Twins(self.size, [*self.state.values(), *self.values.values()])

    def advance(self, substeps: int, active: Array | None = None) -> None:
        if self._changes or self._welds:
            self._separate()
        if twins := self._twins:
            active = np.ones(self.size, bool) if active is None else active.copy()
            if (parting := twins.parting([active, *self._applied])) is not None:
                self._failed = self.failed
                twins.part(parting, [active, *self._applied])
            active[twins.followers] = False
        if count := self.size if active is None else int(np.count_nonzero(active)):
            self.steps += substeps * count
            self._call(self.batch.step, active, substeps, self._wanted_stage)
        if twins:
            twins.copy(self._stepped)
        self._stage = self._wanted_stage

    def _separate(self) -> None:
        if self._twins:
            self._failed, self._stage = self.failed, NONE
        self._twins = None

    def _call(self, method: Callable[..., None], *args: Any, **options: Any) -> None:
        try:
            with quiet:
                method(*args, **options)
        except SimulationError as error:
            self._failed[error.ids] = True

    @property
    def failed(self) -> Array:
        """MuJoCo resets a simulation that blows up, and only its warning counters tell."""
        counts = self.batch.warning[:, _GRAVE_WARNINGS, 1]
        failed = self._failed | counts.any(axis=1)
        if self._twins:
            self._twins.copy([failed])
        return failed

    def save(self) -> dict[str, Array]:
        """Copies of the state, with the simulation on the last axis."""
        saved = {field: np.moveaxis(value, 0, -1).copy() for field, value in self.state.items()}
        changes = {f"={name}": value.copy() for name, value in self._changes.items()}
        return {**saved, **changes, "failed": self.failed}

    def restore(self, saved: Mapping[str, Array]) -> None:
        self._twins = None
        for field, value in self.state.items():
            value[...] = np.moveaxis(saved[field], -1, 0)
        self.batch.warning[...] = 0
        self._failed = saved["failed"].copy()
        self.change({name[1:]: value for name, value in saved.items() if name.startswith("=")})
        self.moved()
