"""Draws of the world as it stands at a log's last row, run forward under candidate inputs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from unmodeled._estimate.budget import Budget, rollout_work
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.filtering.state_estimation import known_data, locate
from unmodeled._estimate.forecasting.perturbation import Perturbation
from unmodeled._estimate.posterior.belief import Belief, Hypothesis
from unmodeled._logs.log import Channel
from unmodeled._planning.inputs.schedules import Schedule
from unmodeled._simulate.inputs import Inputs
from unmodeled._simulate.rollout import Timetable, rollout
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Snapshot
from unmodeled._simulate.system import System
from unmodeled._types import Array

_MOST_NUMBERS, _DRAWS_OF_A_COURSE = 4_000_000, 24
_USUAL_SPACING, _USUAL_INSTANTS, _MOST_INSTANTS = 0.02, 300, 10_000


@dataclass(frozen=True, eq=False)
class Expectation:
    """What a schedule should do. `bands` is (5%, 50% and 95%; channels; instants)."""

    time: Array
    channels: tuple[Channel, ...]
    bands: Array


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The draws of one hypothesis. `seed` fixes how they stray from their simulations.

    `contradicted` says that the log does not follow the model, so that they stray further.
    """

    system: System
    values: Mapping[str, Array]
    state: Snapshot
    perturbation: Perturbation
    seed: int
    contradicted: bool

    def __len__(self) -> int:
        return len(self.state.parts["engine"]["failed"])

    def take(self, draws: Array) -> "Ensemble":
        values = {name: value[draws] for name, value in self.values.items()}
        return replace(
            self,
            values=values,
            state=self.state.take(draws),
            seed=self.seed + int(draws[0] if len(draws) else 0),
        )

    def work(self, horizon: float, simulations: int) -> float:
        return rollout_work(self.system, [self.system.steps_in(horizon)], simulations)

    def instants(self, horizon: float) -> Array:
        """The times at which a plan is looked at, from 0 to the horizon."""
        system, spacing = self.system, self.system.stepping.interval
        if system.scene.model.nv:
            spacing = min(max(spacing, horizon / _USUAL_INSTANTS), _USUAL_SPACING)
            spacing = system.dt * system.steps_in(max(spacing, horizon / _MOST_INSTANTS))
        count = max(int(np.ceil(horizon / spacing - 1e-6)), 1)
        return np.append(np.arange(count) * spacing, horizon)

    def course(self, schedule: Schedule, shown: Sequence[Channel]) -> Expectation:
        """Of the channels `shown`, and then of the inputs."""
        channels = tuple({c.key: c for c in (*shown, *self.system.inputs)}.values())
        some = self.take(np.arange(min(_DRAWS_OF_A_COURSE, len(self))))
        seen = some.outcomes(schedule, channels)
        sound = ~np.isnan(seen).any(axis=(0, 1))
        bands = np.quantile(seen[..., sound] if sound.any() else seen, [0.05, 0.5, 0.95], axis=-1)
        return Expectation(self.instants(schedule.time[-1]), channels, bands)

    def outcomes(self, schedule: Schedule, channels: Sequence[Channel]) -> Array:
        """(channels, instants, draws): what may really happen."""
        return self._strayed(schedule, channels, next(self.run([schedule], channels))[:, :, 0])

    def strays(self, schedule: Schedule, channels: Sequence[Channel]) -> Array:
        """How far that is from the simulations, as it may also be under a like schedule."""
        seen = next(self.run([schedule], channels))[:, :, 0]
        return np.nan_to_num(self._strayed(schedule, channels, seen) - seen)

    def _strayed(self, schedule: Schedule, channels: Sequence[Channel], seen: Array) -> Array:
        time, rng = self.instants(schedule.time[-1]), np.random.default_rng(self.seed)
        own = self.perturbation.deviations(self._inputs([schedule]), time, channels, len(self), rng)
        return self.perturbation.discrepancy.widened(seen + own[0], channels, time)

    def excess(self, schedules: Sequence[Schedule]) -> dict[str, Array]:
        """For what leaves the envelope of training, how far on average under each schedule."""
        found = self.perturbation.excess(
            self._inputs(schedules), self.instants(schedules[0].time[-1])
        )
        return {name: own.mean(axis=1) for name, own in found.items()}

    def _inputs(self, schedules: Sequence[Schedule]) -> Inputs:
        """A schedule is a list of commands, so each of its values holds."""
        return Inputs.of([(each.time, each.values) for each in schedules], self.system.dt)

    def run(self, schedules: Sequence[Schedule], channels: Sequence[Channel]) -> Iterator[Array]:
        """(channels, instants, schedules, draws), for as many schedules at a time as fit."""
        time = self.instants(schedules[0].time[-1])
        timetable = Timetable(time, self.system.dt)
        most = max(1, _MOST_NUMBERS // (max(len(channels), 1) * len(time) * len(self)))
        for at in range(0, len(schedules), most):
            some = schedules[at : at + most]
            tiled = self.take(np.arange(len(some) * len(self)) % len(self))
            sim = Simulator(self.system, len(tiled), tiled.values)
            sim.restore(tiled.state)
            inputs = self._inputs(some)
            seen = rollout(sim, inputs, [timetable] * len(some), [len(self)] * len(some), channels)
            yield np.stack(seen, axis=2)


def draw_futures(
    belief: Belief,
    episode: Episode,
    inputs: Sequence[Channel],
    counts: tuple[int, int],
    rng: np.random.Generator,
) -> tuple[list[Ensemble], list[Ensemble]]:
    """Draws to search with and draws to judge with, which share no parameters and no start."""
    data = known_data(belief, [episode])
    searching, judging = [], []
    for hypothesis, share in belief.shares(sum(counts)):
        # Starts are drawn in mirrored pairs, and a pair must not straddle the two sets.
        few = min(2 * int(np.ceil(share * counts[0] / sum(counts) / 2)), share)
        own = min(few, hypothesis.count // 2)
        draws = np.concatenate(
            [np.arange(few) % max(own, 1), own + np.arange(share - few) % (hypothesis.count - own)]
        )
        futures = futures_of(hypothesis, data, inputs, draws, rng)
        searching.append(futures.take(np.arange(few)))
        if share > few:
            judging.append(futures.take(np.arange(few, share)))
    return searching, judging


def futures_of(
    hypothesis: Hypothesis,
    data: Data,
    inputs: Sequence[Channel],
    draws: Array,
    rng: np.random.Generator,
) -> Ensemble:
    """These draws of a hypothesis, at the last row of the one episode in `data`."""
    (episode,) = data.episodes
    located = locate(hypothesis, data, [len(episode.since)], draws, rng, Budget())
    system = System(
        episode.scene, hypothesis.program, (*inputs, *data.measured), hypothesis.stepping
    )
    ((perturbation, _),) = located.perturbations(system.channels)
    strays = perturbation, int(rng.integers(2**32)), located.contradicted
    return Ensemble(system, hypothesis.take(draws), located.final_state(), *strays)


def first(futures: Sequence[Ensemble], count: int) -> list[Ensemble]:
    """About `count` of these draws, with each hypothesis in its proportion."""
    sizes = np.array([len(each) for each in futures])
    shares = np.rint(sizes * min(count / sizes.sum(), 1)).astype(int)
    shares[0] = max(shares[0], 1)
    return [each.take(np.arange(n)) for each, n in zip(futures, shares, strict=True) if n]
