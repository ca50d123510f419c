"""The batched simulator: a scene and a program, stepped together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from unmodeled._logs.log import Channel
from unmodeled._logs.roles import MOCAP_PARTS
from unmodeled._physics.engine import Engine
from unmodeled._physics.program import Program
from unmodeled._physics.readout import Readout
from unmodeled._physics.scene import Scene
from unmodeled._physics.view import Sim
from unmodeled._types import Array

# MuJoCo's own threshold for a value that has blown up.
_TOO_LARGE = 1e10
_PARTS = ("memory", "welds", "readings", "first_readings")


@dataclass(frozen=True, eq=False)
class System:
    """All that defines the dynamics except parameter values.

    Mechanisms act every `period` seconds, which is a whole number of the engine's steps.
    With `strides`, the engine covers a period in that many longer steps, less exactly.
    """

    scene: Scene
    program: Program
    channels: tuple[Channel, ...]
    period: float
    strides: int = 0

    @cached_property
    def inputs(self) -> tuple[Channel, ...]:
        return tuple(channel for channel in self.channels if channel.role == "input")

    @cached_property
    def substeps(self) -> int:
        return max(1, round(self.period / self.scene.model.opt.timestep))

    @cached_property
    def dt(self) -> float:
        timestep = float(self.scene.model.opt.timestep)
        return self.substeps * timestep if self.scene.present else self.period


@dataclass(frozen=True)
class Start:
    """A starting state: `qpos` (n, nq), `qvel` (n, nv), and readings and hidden state by name."""

    qpos: Array
    qvel: Array
    readings: Mapping[str, Array] = field(default_factory=dict)
    hidden: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Snapshot:
    """The whole state of some simulations, which lie along the last axis of every array."""

    parts: Mapping[str, Mapping[Any, Array]]

    def take(self, simulations: Array) -> "Snapshot":
        return Snapshot(
            {
                name: {key: value[..., simulations] for key, value in part.items()}
                for name, part in self.parts.items()
            }
        )


class Simulator:
    """`size` simulations, each with its own parameter values, inputs and hidden state.

    A parameter that `values` leaves out keeps the value in the scene or the model file.
    """

    def __init__(
        self, system: System, size: int, values: Mapping[str, Any] = {}, *, strict: bool = False
    ) -> None:
        self.system, self.size = system, size
        guesses = {name: p.value for name, p in system.program.parameters.items()}
        arrays = {name: np.zeros(size) + value for name, value in {**guesses, **values}.items()}
        for array in arrays.values():
            array.flags.writeable = False
        timestep = system.dt / system.strides if system.strides else None
        self.engine = Engine(system.scene, size, arrays, timestep)
        self.view = Sim(self.engine, system.channels, arrays, system.dt, strict)
        self._mechanisms = [kind() for kind in system.program.mechanisms]
        for mechanism in self._mechanisms:
            vars(mechanism)["_sim"] = self.view
        self._input_keys = [channel.key for channel in system.inputs]
        model, names = system.scene.model, system.scene.names
        actuators = names.actuators if names else {}
        self._controls = {
            f"actuator:{name}:ctrl": int(model.actuator_ctrladr[model.actuator(name).id])
            for name in actuators
        }
        self._idle = {
            key: np.full(size, system.scene.start.ctrl[at]) for key, at in self._controls.items()
        }
        self._mocap = [
            (
                key,
                "mocap_pos" if i < 3 else "mocap_quat",
                model.body(body).mocapid[0],
                i - 3 * (i > 2),
            )
            for body in (names.mocap if names else ())
            for i, part in enumerate(MOCAP_PARTS)
            if (key := f"{body}.{part}".casefold()) in self._input_keys
        ]
        self._failed = np.zeros(size, bool)
        self._observed: Sequence[Channel] | None = None
        self._known: set[str] = set()
        self._substeps = (system.strides or system.substeps) if model.nv else 0

    def place(self, start: Start, where: Array | None = None) -> None:
        """Set the state of all simulations, or move those that the mask `where` selects.

        A move keeps the mechanisms' memory, and what the readings were at first.
        """
        chosen = np.ones(self.size, bool) if where is None else where
        self.engine.state["qpos"][chosen] = start.qpos[chosen]
        self.engine.state["qvel"][chosen] = start.qvel[chosen]
        self.engine.moved()
        view = self.view
        for key, value in start.readings.items():
            view._readings[key] = np.where(chosen & np.isfinite(value), value, view._readings[key])
        if where is None:
            view._first_readings = dict(view._readings)
            view._memory.update({name: value.copy() for name, value in start.hidden.items()})

    def hold(self, inputs: Array) -> None:
        """Take `inputs`, (inputs, n). If no mechanism reports, `observe` needs no more."""
        view = self.view
        view._inputs = self._idle.copy()
        for row, key in enumerate(self._input_keys):
            view._inputs[key] = inputs[row]
        view._reports, view._changes, view._frames = {}, {}, {}
        view._seen = dict(view._readings)

    def act(self, inputs: Array) -> None:
        """Run the mechanisms on the present state, with `inputs` of shape (inputs, n)."""
        view = self.view
        self.hold(inputs)
        if not self._mechanisms:
            return
        view._wrenches[...] = 0
        view._efforts[...] = 0
        with np.errstate(all="ignore"):
            for mechanism in self._mechanisms:
                try:
                    mechanism.step(view)
                except (Exception, SystemExit) as error:
                    raise self.system.program.blame(error, type(mechanism)) from None

    def observe(self, channels: Sequence[Channel]) -> Array:
        """What `channels` report at the present instant, (channels, n). Call `act` first."""
        view = self.view
        known = {**view._seen, **view._reports}
        seen = np.empty((len(channels), self.size))
        if channels is not self._observed or known.keys() != self._known:
            self._observed, self._known = channels, set(known)
            self._readout = Readout(view, channels, self._known)
        self._readout.fill(seen, known)
        self._failed |= ~(np.abs(seen) < _TOO_LARGE).all(axis=0)
        return seen

    def advance(self, active: Array | None = None) -> None:
        """Move one period on under the effects of the last `act`. Only `active` ones need to."""
        view, engine = self.view, self.engine
        view._ticks = view._ticks + 1
        if not self._substeps:
            return
        if self._mechanisms:
            engine.change(view._changes)
            engine.hold(view._welds)
            engine.state["xfrc_applied"][...] = view._wrenches
            engine.state["qfrc_applied"][...] = view._efforts
        for key, at in self._controls.items():
            engine.state["ctrl"][:, at] = view._inputs[key]
        for key, part, body, at in self._mocap:
            engine.state[part][:, body, at] = view._inputs[key]
        engine.advance(self._substeps, active)

    def step(self, inputs: Array) -> None:
        self.act(inputs)
        self.advance()

    @property
    def failed(self) -> Array:
        """The simulations that have blown up. Nothing that they report means anything."""
        failed = self._failed | self.engine.failed
        for value in (*self.view._numbers, *self.view._readings.values()):
            failed = failed | np.isnan(value).reshape(-1, self.size).any(axis=0)
        return failed

    def snapshot(self) -> Snapshot:
        parts = {name: _copied(getattr(self.view, f"_{name}")) for name in _PARTS}
        own = {"ticks": self.view._ticks.copy(), "failed": self._failed.copy()}
        return Snapshot({**parts, "engine": self.engine.save(), "own": own})

    def restore(self, snapshot: Snapshot) -> None:
        for name in _PARTS:
            setattr(self.view, f"_{name}", _copied(snapshot.parts[name]))
        self.view._ticks = snapshot.parts["own"]["ticks"].copy()
        self._failed = snapshot.parts["own"]["failed"].copy()
        self.engine.hold(self.view._welds)
        self.engine.restore(snapshot.parts["engine"])


def _copied(arrays: Mapping[Any, Array]) -> dict[Any, Array]:
    return {key: value.copy() for key, value in arrays.items()}
