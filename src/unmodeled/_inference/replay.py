"""Simulating episodes again, with many parameter values and starts in one batch."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmodeled._inference.budget import Budget, rollout_work
from unmodeled._inference.data import Data, Episode
from unmodeled._inference.starts import LOOSER_IF_MISREAD, Window, estimate_window
from unmodeled._logs.log import Channel
from unmodeled._physics.program import Program
from unmodeled._physics.rollout import held_inputs, rollout
from unmodeled._physics.scene import Scene
from unmodeled._physics.simulator import Simulator, Snapshot, Start, System
from unmodeled._types import Array

_MOST_NUMBERS = 12_000_000

Windows = tuple[tuple[Window, ...], ...]
Trial = tuple[Mapping[str, Array], Array]
"""For one episode: parameter values, each (k,), and offsets of its starts, (k, unknowns)."""


@dataclass(frozen=True, eq=False)
class Shortcut:
    """A coarser `period` and `strides` to simulate with, and the `defects` that this leaves.

    Those are each episode's exact paths less its coarse ones, for one fit. They serve for any model
    that moves much as that one does.
    """

    period: float
    strides: int
    defects: tuple[Array, ...] = ()


def cut(data: Data, rows: Sequence[Sequence[int]] | None = None) -> Windows:
    """Each episode's windows, which begin at `rows`. By default each episode is one window."""
    rows = rows or [[0]] * len(data.episodes)
    return tuple(
        tuple(estimate_window(episode, data.noise[own], row, data.usual_starts) for row in firsts)
        for episode, own, firsts in zip(data.episodes, data.rows_of, rows, strict=True)
    )


class Replay:
    """A program set to run over the episodes of some data.

    An episode's unknown starts are the program's uncertain hidden states, then each window's own.
    At a later window the measured state is set afresh, and all else carries on.
    """

    def __init__(
        self,
        data: Data,
        windows: Windows,
        program: Program,
        period: float,
        budget: Budget,
        shortcut: Shortcut | None = None,
    ) -> None:
        self.data, self.windows, self.program = data, windows, program
        self.period, self.budget, self.shortcut = period, budget, shortcut
        pace = (shortcut.period, shortcut.strides) if shortcut else (period, 0)
        channels = data.channels + data.unlogged
        self.systems = {s: System(s, program, channels, *pace) for s in data.scenes}

    @cached_property
    def spreads(self) -> list[Array]:
        """The prior scales of each episode's unknown starts."""
        hidden = [state.spread for state in self.program.unknown_starts.values()]
        looser = LOOSER_IF_MISREAD if "sim.report(" in self.program.source else 1
        return [
            np.concatenate([hidden, *(looser * window.spread for window in windows)])
            for windows in self.windows
        ]

    @cached_property
    def _lines(self) -> float:
        """About how many lines of the program run in a tick. Those in loops run for each object."""
        objects = max(
            1, max(int((s.model.body_parentid[s.moving] == 0).sum()) for s in self.systems)
        )
        indents = [len(line) - len(line.lstrip()) for line in self.program.source.splitlines()]
        return sum(objects if indent > 8 else 1 for indent in indents if indent >= 8)

    @property
    def windows_per_log(self) -> float:
        return sum(map(len, self.windows)) / len(self.windows)

    def blocks(self, index: int) -> list[tuple[slice, slice]]:
        """For each window of an episode: its rows, and its part of the unknown starts."""
        windows = self.windows[index]
        rows = [*(w.row for w in windows), len(self.data.episodes[index].since)]
        ends = len(self.program.unknown_starts) + np.cumsum([len(w.spread) for w in windows])
        edges = [0, *ends.tolist()]
        return [(slice(*rows[i : i + 2]), slice(*edges[i : i + 2])) for i in range(len(windows))]

    def work(self, copies: int) -> float:
        """The work of simulating every episode `copies` times."""
        return sum(
            self._work(scene, np.repeat([self._clock(e)[1] for e in self._episodes(scene)], copies))
            for scene in self.systems
        )

    def run(self, trials: Sequence[Trial]) -> list[Array]:
        """For each episode, its channels at its rows in each trial: (channels, rows, k)."""
        episodes = self.data.episodes
        results = [
            np.empty((*episode.measured.shape, len(offsets)))
            for episode, (_, offsets) in zip(episodes, trials, strict=True)
        ]
        for scene in self.systems:
            members = [i for i, e in enumerate(episodes) if e.scene is scene]
            owner = np.concatenate([np.full(len(trials[i][1]), i) for i in members])
            column = np.concatenate([np.arange(len(trials[i][1])) for i in members])
            ticks = len(self._ticks([episodes[i] for i in members]))
            most = max(1, _MOST_NUMBERS // (ticks * max(len(self.data.measured), 1)))
            for at in range(0, len(owner), most):
                part = slice(at, at + most)
                picks = {int(i): column[part][owner[part] == i] for i in np.unique(owner[part])}
                for i, rows in self._run(scene, picks, trials).items():
                    results[i][..., picks[i]] = rows
        return results

    def errors(self, trials: Sequence[Trial]) -> list[Array]:
        """As `run`, less what was measured. NaN marks a gap, and infinity a failed simulation."""
        found = []
        for episode, rows in zip(self.data.episodes, self.run(trials), strict=True):
            errors = episode.comparison.difference(rows, episode.measured[..., None])
            errors[..., np.isnan(rows).any(axis=(0, 1))] = np.inf
            found.append(np.where(np.isnan(episode.measured[..., None]), np.nan, errors))
        if self.shortcut and self.shortcut.defects:
            return [e + d[..., None] for e, d in zip(found, self.shortcut.defects, strict=True)]
        return found

    def final_state(self, index: int, trial: Trial) -> Snapshot:
        """The state of each trial at an episode's last row."""
        return self.states(index, trial, np.array([-1]))[0]

    def states(self, index: int, trial: Trial, rows: Array) -> list[Snapshot]:
        episode, kept = self.data.episodes[index], []
        ticks = np.rint(episode.since[rows] / self.systems[episode.scene].dt).astype(int)
        distinct, order = np.unique(ticks, return_inverse=True)
        looks = dict.fromkeys(distinct.tolist(), lambda sim: kept.append(sim.snapshot()))
        trials = [trial] * len(self.data.episodes)
        self._run(episode.scene, {index: np.arange(len(trial[1]))}, trials, looks)
        return [kept[at] for at in order]

    def true_paths(
        self, trials: Sequence[Trial], chosen: Sequence[int], channels: Sequence[Channel]
    ) -> Array:
        """(ticks, chosen, channels): the truth in some episodes' first trials, however reported."""
        episodes, seen = [self.data.episodes[i] for i in chosen], []

        def look(sim: Simulator) -> None:
            seen.append([sim.view._true(channel) for channel in channels])

        every = dict.fromkeys(range(self._ticks(episodes)[-1] + 1), look)
        self._run(episodes[0].scene, dict.fromkeys(chosen, np.arange(1)), trials, every)
        return np.array(seen).transpose(0, 2, 1)

    def _episodes(self, scene: Scene) -> list[Episode]:
        return [episode for episode in self.data.episodes if episode.scene is scene]

    def _clock(self, episode: Episode) -> tuple[Array, int]:
        """The rows' times in ticks, and the last tick that they need."""
        clock = episode.since / self.systems[episode.scene].dt
        clock = np.where(np.abs(clock - np.rint(clock)) < 1e-3, np.rint(clock), clock)
        return clock, int(np.ceil(clock[-1]))

    def _ticks(self, episodes: Sequence[Episode]) -> Array:
        clocks = np.concatenate([self._clock(episode)[0] for episode in episodes])
        return np.unique([np.floor(clocks), np.ceil(clocks)]).astype(int)

    def _work(self, scene: Scene, last: Array, steps: int | None = None) -> float:
        system = self.systems[scene]
        steps = int(last.sum()) * (system.strides or system.substeps) if steps is None else steps
        return rollout_work(int(last.max()), steps, scene.model.nv, self._lines)

    def _run(
        self,
        scene: Scene,
        picks: Mapping[int, Array],
        trials: Sequence[Trial],
        also: Mapping[int, Callable[[Simulator], None]] = {},
    ) -> dict[int, Array]:
        system, episodes = self.systems[scene], [self.data.episodes[i] for i in picks]
        counts = [len(columns) for columns in picks.values()]
        schedule = np.repeat(np.arange(len(picks)), counts)
        values = {
            name: np.concatenate([trials[i][0][name][columns] for i, columns in picks.items()])
            for name in trials[next(iter(picks))][0]
        }
        sim = Simulator(system, len(schedule), values)
        offsets = {i: trials[i][1][columns] for i, columns in picks.items()}
        calls = self._place(sim, offsets, schedule)
        for tick, call in also.items():
            calls[tick].append(call)
        events = {tick: _in_turn(listed) for tick, listed in calls.items()}

        ticks = self._ticks(episodes)
        held = [
            held_inputs(e.since, e.inputs(system.inputs), system.dt, ticks[-1] + 1)
            for e in episodes
        ]
        last = np.repeat([self._clock(episode)[1] for episode in episodes], counts)
        channels = list({c.key: c for episode in episodes for c in episode.channels}.values())
        seen = rollout(
            sim, np.stack(held, axis=-1), schedule, channels, ticks, last=last, events=events
        )
        self.budget.spend(self._work(scene, last, sim.engine.steps))

        keys, results = [channel.key for channel in channels], {}
        for place, (i, episode) in enumerate(zip(picks, episodes, strict=True)):
            own = seen[[keys.index(c.key) for c in episode.channels]][..., schedule == place]
            clock = self._clock(episode)[0]
            before, after = (own[:, np.searchsorted(ticks, f(clock))] for f in (np.floor, np.ceil))
            after = episode.comparison.aligned(after, before)
            results[i] = before + (clock % 1)[:, None] * (after - before)
        return results

    def _place(
        self, sim: Simulator, offsets: Mapping[int, Array], schedule: Array
    ) -> dict[int, list[Callable[[Simulator], None]]]:
        """Set every simulation's start, and return the later windows' restarts by tick."""
        scene, hidden = sim.system.scene, self.program.unknown_starts
        qpos, qvel = np.empty((sim.size, scene.model.nq)), np.empty((sim.size, scene.model.nv))
        readings: dict[str, Array] = defaultdict(lambda: np.full(sim.size, np.nan))
        calls: dict[int, list[Callable[[Simulator], None]]] = defaultdict(list)
        for place, (i, own) in enumerate(offsets.items()):
            mine, clock = schedule == place, self._clock(self.data.episodes[i])[0]
            first, *later = self.windows[i]
            qpos[mine], qvel[mine], values = first.state(scene, own[:, len(hidden) :])
            for key, value in values.items():
                readings[key][mine] = value
            for window, (_, unknowns) in zip(later, self.blocks(i)[1:], strict=True):
                calls[int(clock[window.row])].append(_restart(window, own[:, unknowns], mine))
        stacked = np.concatenate([own[:, : len(hidden)] for own in offsets.values()])
        states = {name: h.start + stacked[:, k] for k, (name, h) in enumerate(hidden.items())}
        sim.place(Start(qpos, qvel, readings, states))
        return calls


def _restart(window: Window, offsets: Array, mine: Array) -> Callable[[Simulator], None]:
    def restart(sim: Simulator) -> None:
        scene = sim.system.scene
        qpos, qvel = sim.engine.state["qpos"].copy(), sim.engine.state["qvel"].copy()
        *motion, values = window.state(scene, offsets)
        for state, new, covered in zip((qpos, qvel), motion, window.covers(scene), strict=True):
            state[mine] = np.where(covered, new, state[mine])
        readings = {key: np.full(sim.size, np.nan) for key in values}
        for key, value in values.items():
            readings[key][mine] = value
        sim.place(Start(qpos, qvel, readings), mine)

    return restart


def _in_turn(calls: Sequence[Callable[[Simulator], None]]) -> Callable[[Simulator], None]:
    def call_each(sim: Simulator) -> None:
        for call in calls:
            call(sim)

    return call_each
