"""Two ways for mechanisms to act on a user's own `MjData`, whose forces and controls they add to.

Each has `inputs` for those that no actuator takes, and the arrays that an `act` has `written`.
"""

import copy
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import mujoco
import numpy as np

from unmodeled._estimate.posterior.belief import Belief
from unmodeled._export.physics import Code
from unmodeled._simulate.engine import weld_values
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start
from unmodeled._simulate.system import System
from unmodeled._simulate.wiring import APPLIED, input_places
from unmodeled._types import Array

_STATE = ("qpos", "qvel", "act", "mocap_pos", "mocap_quat")


@lru_cache(maxsize=8)
def _module(source: str) -> dict[str, Any]:
    """The source comes from a checked graph, in which users' words are only literals."""
    from numba import njit

    names: dict[str, Any] = {"__file__": "physics.py"}
    exec(compile(source, "physics.py", "exec"), names)
    for name in ("recall", "mechanisms"):
        names[name] = njit(error_model="numpy")(names[name])
    return names


class CompiledActor:
    """The code of `export --to mujoco`, compiled, on the user's own arrays."""

    def __init__(
        self, system: System, belief: Belief, values: Mapping[str, float], model: Any, data: Any
    ) -> None:
        code = Code(system, belief)
        module = _module(code.physics("mujoco"))
        self._physics, self._stage = module["Physics"](model, data), module["ACTING"]
        self._draw = [values.get(*each) for each in code.best.items()]
        self.inputs, self._ctrl = self._physics.inputs, data.ctrl
        self._feels = "forces" in (self._stage, module["MEASURING"])
        self.written = [getattr(data, n) for n in APPLIED if self._feels or n in code.written]
        self.written += [getattr(data, n) for n in _STATE if n in code.written]
        self._last = [array.copy() for array in self.written]

    def restart(self, readings: Mapping[str, float]) -> None:
        self._physics.restart(self._draw, readings)

    def act(self) -> None:
        physics = self._physics
        physics.command[...] = self._ctrl
        if self._stage != "state":
            self._swap()
            physics.sense(self._stage)
            self._swap()
        physics.act()
        if self._feels:
            self._last = [array.copy() for array in self.written]

    def measure(self) -> Array:
        command = self._ctrl.copy()
        self._swap()
        shown = self._physics.measure(command, self.inputs)
        self._swap()
        return shown

    def _swap(self) -> None:
        """What is sensed of forces is sensed under the last step's effects."""
        for array, last in zip(self.written, self._last, strict=True) if self._feels else ():
            array[...], last[...] = last.copy(), array.copy()


class ShadowActor:
    """A simulator of our own follows the user's state. It has welds, and runs any Python."""

    def __init__(
        self, system: System, belief: Belief, values: Mapping[str, float], model: Any, data: Any
    ) -> None:
        names = system.scene.names
        assert names
        unlogged = (
            names.control_channel(name, i)
            for name, actuator in names.actuators.items()
            for i in range(len(actuator.controls))
        )
        channels = belief.channels_with([*unlogged])
        self._system = System(system.scene, system.program, channels, system.stepping)
        self._values, self._facts, self._model, self._data = values, belief.facts, model, data
        places = input_places(self._system, ())
        self._controls = {
            i: places[c.key][1] for i, c in enumerate(self._system.inputs) if c.source
        }
        self._free = [i for i, channel in enumerate(self._system.inputs) if not channel.source]
        self.inputs, self.written = np.zeros(len(self._free)), [getattr(data, n) for n in APPLIED]
        self._welded: Any = None

    def restart(self, readings: Mapping[str, float]) -> None:
        self._sim = Simulator(self._system, 1, self._values)
        own = (channel for channel in self._system.channels if channel.role == "reading")
        first = {c.key: np.array([readings.get(c.name, self._facts[c.key].start)]) for c in own}
        self._sim.place(Start(self._data.qpos[None], self._data.qvel[None], first))

    def act(self) -> None:
        sim, data = self._sim, self._data
        sim.step(self._followed(), 1, moving=False)
        state = sim.engine.state
        data.xfrc_applied += state["xfrc_applied"][0]
        data.qfrc_applied += state["qfrc_applied"][0]
        data.ctrl = state["ctrl"][0]
        if changes := sim.state.parts["changes"]:
            sim.engine.change(changes)
            sim.engine.write_into(self._model)
        if any(weld[0, 0] for weld in sim.state.welds.values()):
            data.qfrc_applied += self._weld_forces()

    def measure(self) -> Array:
        channels = [channel for channel in self._system.channels if channel.role != "input"]
        return self._sim.observe(self._followed(), channels)[:, 0]

    def _followed(self) -> Array:
        """Take the user's state, and give all the inputs."""
        for name in _STATE:
            self._sim.engine.state[name][0] = getattr(self._data, name)
        self._sim.engine.moved()
        inputs = np.zeros((len(self._system.inputs), 1))
        inputs[self._free, 0] = self.inputs
        inputs[[*self._controls], 0] = self._data.ctrl[[*self._controls.values()]]
        return inputs

    def _weld_forces(self) -> Array:
        """The solver is convex, so these forces move the user's scene as the welds would."""
        engine, scene = self._sim.engine, self._system.scene
        if self._welded is None or self._welded.model.neq != engine.model.neq:
            self._welded = mujoco.MjData(copy.copy(engine.model))
        model, data = self._welded.model, self._welded
        engine.write_into(model)
        for name in (*_STATE, *APPLIED):
            getattr(data, name)[...] = getattr(self._data, name)
        data.eq_active[: scene.model.neq] = self._data.eq_active
        for (field, at), value in weld_values(scene, engine.welds, self._sim.state.welds).items():
            getattr(data if field == "eq_active" else model, field).put(at, value)
        mujoco.mj_forward(model, data)
        ours = (data.efc_type == int(mujoco.mjtConstraint.mjCNSTR_EQUALITY)) & (
            data.efc_id >= scene.model.neq
        )
        mujoco.mj_mulJacTVec(model, data, forces := np.zeros(model.nv), data.efc_force * ours)
        return forces
