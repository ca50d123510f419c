"""Sparing the engine the simulations in which nothing can move. Their mechanisms still run."""

from typing import NamedTuple

import numpy as np

from unmodeled._simulate.simulator import Simulator
from unmodeled._types import Array

_STILL, _SAME_LOAD = 1e-4, 1e-6
_TICKS_TO_FALL_ASLEEP = 2
# A changed parameter or a released weld wakes nothing, so with those no sleep lasts long.
_LONGEST_SECONDS = 0.5


class Pins(NamedTuple):
    """Bodies held still: each one's simulation, columns of `qpos` and `qvel`, and pose."""

    simulations: Array
    columns: Array
    dofs: Array
    poses: Array


class Slumber:
    """A simulation sleeps while it is at rest and the loads that mechanisms apply stay the same."""

    def __init__(self, sim: Simulator) -> None:
        self._sim = sim
        self._calm, self._asleep = np.zeros((2, sim.size), int)
        self._loads = self._present_loads()
        self._inputs: Array | None = None
        self._restless = sim.system.keeps("changes", "welds")

    def wake(self, where: Array, inputs: Array) -> None:
        """Wake these simulations, and those whose `inputs` have changed."""
        if self._inputs is not None:
            where = where | (inputs != self._inputs).any(axis=0)
        self._calm[where], self._inputs = 0, inputs

    def step(self, inputs: Array, steps: int, active: Array, pins: Pins) -> None:
        """As `Simulator.step`."""
        sim = self._sim
        awake = active & (self._calm < _TICKS_TO_FALL_ASLEEP)
        if self._restless:
            awake |= active & (self._asleep * steps * sim.system.dt > _LONGEST_SECONDS)
        self._pin(pins)
        sim.step(inputs, steps, awake)
        loads = self._present_loads()
        if len(idle := np.flatnonzero(active & ~awake)):
            stirred = np.zeros(sim.size, bool)
            stirred[idle] = (np.abs(loads[idle] - self._loads[idle]) > _SAME_LOAD).any(axis=1)
            if stirred.any():
                sim.step_engine(steps, stirred)
                awake |= stirred
        self._pin(pins)
        np.copyto(self._loads, loads, where=awake[:, None])
        still = (np.abs(sim.engine.state["qvel"]) < _STILL).all(axis=1)
        self._calm = np.where(still, self._calm + 1, 0)
        self._asleep = np.where(awake, 0, self._asleep + 1)

    def _pin(self, pins: Pins) -> None:
        if len(pins.simulations):
            engine = self._sim.engine
            engine.state["qpos"][pins.simulations, pins.columns] = pins.poses
            engine.state["qvel"][pins.simulations, pins.dofs] = 0
            engine.moved()

    def _present_loads(self) -> Array:
        state = self._sim.engine.state
        return np.hstack([state["xfrc_applied"].reshape(self._sim.size, -1), state["qfrc_applied"]])
