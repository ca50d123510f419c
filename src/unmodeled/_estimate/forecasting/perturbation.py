"""What a model's discrepancy does to its likeliest future."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from unmodeled._estimate.posterior.discrepancy import Discrepancy
from unmodeled._logs.log import Channel
from unmodeled._physics.measure import Comparison
from unmodeled._simulate.coordinates import Coordinates
from unmodeled._simulate.feedback import Feedback
from unmodeled._simulate.inputs import Inputs
from unmodeled._simulate.rollout import course_of, run
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Snapshot
from unmodeled._simulate.system import System
from unmodeled._types import Array


@dataclass(frozen=True, eq=False)
class Perturbation:
    """One simulation with these `values`, from this `state`. Times are seconds from then."""

    system: System
    coordinates: Coordinates
    values: Mapping[str, float]
    state: Snapshot
    discrepancy: Discrepancy

    def excess(self, inputs: Inputs, ahead: Array) -> dict[str, Array]:
        """As `Envelope.excess`: (series, steps) under each series of some inputs."""
        return self._excess(inputs, steps := self._steps(ahead), self._run(inputs, steps, ())[1])

    def deviations(
        self,
        inputs: Inputs,
        ahead: Array,
        channels: Sequence[Channel],
        count: int,
        rng: np.random.Generator,
    ) -> tuple[Array, list[str]]:
        """(channels, times, count) under one series, and the names of what leaves the envelope."""
        system, discrepancy, steps = self.system, self.discrepancy, self._steps(ahead)
        found = discrepancy.wander(channels, ahead, count, rng)
        clean, states = self._run(inputs, steps, channels)
        if np.isnan(states).any():
            return found, []
        beyond, intervals = self._excess(inputs, steps, states), np.diff(steps, append=steps[-1])
        excess = np.max([np.zeros((1, len(steps))), *beyond.values()], axis=0)[0]
        shocks = discrepancy.shocks(
            system, self.coordinates, states[0], intervals * system.dt, count, rng, excess
        )
        if shocks.any():
            moved = self._run(inputs, steps, channels, shocks)[0]
            changes = Comparison(system.scene, channels).aligned(moved, clean) - clean
            found += changes[:, np.searchsorted(steps, np.rint(ahead / system.dt))]
        return found, list(beyond)

    def _steps(self, ahead: Array) -> Array:
        return np.union1d(0, np.rint(ahead / self.system.dt).astype(int))

    def _excess(self, inputs: Inputs, steps: Array, states: Array) -> dict[str, Array]:
        given = np.array([inputs.at(i, steps) for i in range(len(states))])
        return self.discrepancy.envelope.excess(self.system, self.coordinates, states, given)

    def _run(
        self, inputs: Inputs, steps: Array, channels: Sequence[Channel], shocks: Array | None = None
    ) -> tuple[Array, Array]:
        """The records (channels, steps, k), and without `shocks` the states (k, steps, width)."""
        series = len(inputs.edges) - 1
        counts = [1] * series if shocks is None else [len(shocks)]
        sim = Simulator(self.system, sum(counts), self.values)
        sim.restore(self.state.take(np.zeros(sim.size, int)))
        unmeasured = np.zeros((series * len(steps), len(channels)))
        feedback = Feedback(
            self.coordinates,
            Comparison(self.system.scene, channels),
            np.arange(len(unmeasured)),
            unmeasured,
            unmeasured,
            shocks=np.zeros(0) if shocks is None else np.concatenate(shocks),
            keeps_states=shocks is None,
        )
        course = course_of(inputs, [steps] * series, counts, channels, feedback)
        recorded = np.concatenate(run(sim, course, counts), axis=2)
        return recorded, course.states.reshape(series, len(steps), -1)
