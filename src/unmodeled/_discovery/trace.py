"""The logs as one long series of samples, on which any part of the grammar can be evaluated."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from unmodeled._inference.budget import Budget
from unmodeled._physics.program import Program
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start
from unmodeled._simulate.system import System
from unmodeled._types import Array


class Trace:
    """Samples are `dt` long, and `counts` of them come from each log in turn.

    `sim` is a simulator with one simulation for each sample, so a signal is read here through the
    same handles that a model file uses.
    """

    def __init__(
        self,
        system: System,
        dt: float,
        counts: Sequence[int],
        states: Start,
        inputs: Array,
        readings: Mapping[str, tuple[Sequence[Array], Sequence[Array]]],
        budget: Budget,
    ) -> None:
        """`readings` has, for each log, smooth values at the samples' edges and what those lack."""
        self.scene, self.channels, self.budget = system.scene, system.channels, budget
        self.dt, self.counts, self.size = dt, counts, sum(counts)
        self._log = np.repeat(np.arange(len(counts)), counts)
        self._step = np.concatenate([np.arange(count) for count in counts])
        # (logs, longest): each log's samples, with a shorter log staying at its last.
        ends = np.cumsum(counts)[:, None]
        self._held = np.minimum(ends - np.array(counts)[:, None] + np.arange(max(counts)), ends - 1)
        self.time = (self._step + 0.5) * dt
        self.before, self.after, middle, first = {}, {}, {}, {}
        for key, (curves, leftovers) in readings.items():
            raw = [curve + leftover for curve, leftover in zip(curves, leftovers, strict=True)]
            self.before[key] = np.concatenate([values[:-1] for values in raw])
            self.after[key] = np.concatenate([values[1:] for values in raw])
            middle[key] = np.concatenate([(curve[1:] + curve[:-1]) / 2 for curve in curves])
            first[key] = np.repeat([curve[0] for curve in curves], counts)
        self.simulator = Simulator(replace(system, program=Program.from_source()), self.size)
        self.simulator.place(Start(states.qpos, states.qvel, middle))
        for key, values in first.items():
            self.simulator.state.parts["first_readings"][key][:] = values
        self.sim = self.simulator.view(inputs)

    @property
    def seconds(self) -> float:
        """The length of the longest log."""
        return max(self.counts) * self.dt

    def along_logs(self, signal: Array, operation: Callable[[Array], Array]) -> Array:
        """Apply an operation on the last axis to each log's part of a signal (objects, samples)."""
        return operation(signal[:, self._held])[:, self._log, self._step]
