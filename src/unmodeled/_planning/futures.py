"""Draws of the world as it stands at a log's last row, run forward under candidate inputs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from unmodeled._inference.belief import Belief, Hypothesis
from unmodeled._inference.budget import Budget, rollout_work
from unmodeled._inference.data import Data, Episode
from unmodeled._inference.locate import known_data, locate
from unmodeled._logs.log import Channel
from unmodeled._physics.rollout import held_inputs, rollout
from unmodeled._physics.simulator import Simulator, Snapshot, System
from unmodeled._planning.schedules import Schedule
from unmodeled._types import Array

_MOST_NUMBERS, _DRAWS_OF_A_COURSE = 4_000_000, 24


@dataclass(frozen=True, eq=False)
class Course:
    """What a schedule should do. `bands` is (5%, 50% and 95%; channels; instants)."""

    time: Array
    channels: tuple[Channel, ...]
    bands: Array


@dataclass(frozen=True, eq=False)
class Futures:
    """The draws of one hypothesis. `seeds` fix how each draw strays from its simulation."""

    system: System
    values: Mapping[str, Array]
    state: Snapshot
    seeds: Array

    def __len__(self) -> int:
        return len(self.seeds)

    def take(self, draws: Array) -> "Futures":
        values = {name: value[draws] for name, value in self.values.items()}
        return Futures(self.system, values, self.state.take(draws), self.seeds[draws])

    def work(self, horizon: float, simulations: int) -> float:
        system = self.system
        ticks = int(np.ceil(horizon / system.dt))
        steps = ticks * system.substeps * simulations
        return rollout_work(ticks, steps, system.scene.model.nv, len(system.program.mechanisms))

    def course(self, schedule: Schedule, shown: Sequence[Channel]) -> Course:
        """Of the channels `shown`, and then of the inputs."""
        channels = tuple({c.key: c for c in (*shown, *self.system.inputs)}.values())
        some = self.take(np.arange(min(_DRAWS_OF_A_COURSE, len(self))))
        seen = next(some.run([schedule], channels, np.zeros(len(channels))))[:, :, 0]
        sound = ~np.isnan(seen).any(axis=(0, 1))
        bands = np.quantile(seen[..., sound] if sound.any() else seen, [0.05, 0.5, 0.95], axis=-1)
        time = np.minimum(np.arange(seen.shape[1]) * self.system.dt, schedule.time[-1])
        return Course(time, channels, bands)

    def run(
        self, schedules: Sequence[Schedule], channels: Sequence[Channel], drift: Array
    ) -> Iterator[Array]:
        """(channels, instants, schedules, draws), for as many schedules at a time as fit in memory.

        The last instant is the horizon. Each channel takes a random walk, of variance `drift` a
        second, which is the same under every schedule.
        """
        dt = self.system.dt
        clock = schedules[0].time[-1] / dt
        ticks = np.arange(max(int(np.ceil(clock - 1e-6)), 1) + 1)
        walks = np.zeros((len(channels), len(ticks), 1, len(self)))
        for draw, seed in enumerate(self.seeds if drift.any() else ()):
            steps = np.random.default_rng(seed).standard_normal((len(channels), len(ticks) - 1))
            walks[:, 1:, 0, draw] = np.cumsum(steps, axis=1) * np.sqrt(drift * dt)[:, None]
        most = max(1, _MOST_NUMBERS // max(walks.size, len(ticks) * len(self.system.inputs)))
        for at in range(0, len(schedules), most):
            some = schedules[at : at + most]
            follows, draws = np.divmod(np.arange(len(some) * len(self)), len(self))
            tiled = self.take(draws)
            sim = Simulator(self.system, len(draws), tiled.values)
            sim.restore(tiled.state)
            held = np.stack([held_inputs(s.time, s.values, dt, len(ticks)) for s in some], axis=-1)
            seen = rollout(sim, held, follows, channels, ticks)
            seen = seen.reshape(len(channels), len(ticks), len(some), len(self)) + walks
            seen[:, -1] += (ticks[-1] - clock) * (seen[:, -2] - seen[:, -1])
            yield seen


def draw_futures(
    belief: Belief,
    episode: Episode,
    inputs: Sequence[Channel],
    counts: tuple[int, int],
    rng: np.random.Generator,
) -> tuple[list[Futures], list[Futures]]:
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
) -> Futures:
    """These draws of a hypothesis, at the last row of the one episode in `data`."""
    (episode,) = data.episodes
    located = locate(hypothesis, data, [len(episode.since)], draws, rng, Budget())
    trial, system = located.trials[0], located.replay.systems[episode.scene]
    return Futures(
        replace(system, channels=(*inputs, *data.measured)),
        trial[0],
        located.replay.final_state(0, trial),
        rng.integers(2**32, size=len(draws)),
    )


def first(futures: Sequence[Futures], count: int) -> list[Futures]:
    """About `count` of these draws, with each hypothesis in its proportion."""
    sizes = np.array([len(each) for each in futures])
    shares = np.rint(sizes * min(count / sizes.sum(), 1)).astype(int)
    shares[0] = max(shares[0], 1)
    return [each.take(np.arange(n)) for each, n in zip(futures, shares, strict=True) if n]
