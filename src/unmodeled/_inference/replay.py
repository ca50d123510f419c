"""Simulating episodes again, with many parameter values and starts in one batch."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np

from unmodeled._inference.budget import Budget, rollout_work
from unmodeled._inference.data import Data
from unmodeled._inference.starts import LOOSER_IF_MISREAD, Window, estimate_window
from unmodeled._logs.log import Channel
from unmodeled._physics.measure import Unreported
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene
from unmodeled._simulate.inputs import Inputs, in_steps
from unmodeled._simulate.rollout import Timetable, rollout
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Snapshot, Start
from unmodeled._simulate.system import Stepping, System
from unmodeled._types import Array

Windows = tuple[tuple[Window, ...], ...]
Trial = tuple[Mapping[str, Array], Array]
"""For one episode: parameter values, each (k,), and offsets of its starts, (k, unknowns)."""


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
    `block` is how seldom the engine may be linearised, once that is known. 0 means not at all.
    """

    def __init__(
        self, data: Data, windows: Windows, program: Program, stepping: Stepping, budget: Budget
    ) -> None:
        self.data, self.windows, self.program = data, windows, program
        self.stepping, self.budget = stepping, budget
        self.block: int | None = None
        channels = data.channels + data.unlogged
        self.systems = {s: System(s, program, channels, stepping) for s in data.scenes}
        self.timetables = [e.timetable(self.systems[e.scene].dt) for e in data.episodes]
        self._inputs: dict[tuple[int, ...], Inputs] = {}

    @property
    def system(self) -> System:
        """That of the first scene."""
        return self.systems[self.data.scenes[0]]

    @cached_property
    def spreads(self) -> list[Array]:
        """The prior scales of each episode's unknown starts."""
        hidden = [state.spread for state in self.program.unknown_starts.values()]
        looser = LOOSER_IF_MISREAD if self.system.misreports else 1
        return [
            np.concatenate([hidden, *(looser * window.spread for window in windows)])
            for windows in self.windows
        ]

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
            rollout_work(
                system, [self.timetables[i].steps[-1] for i in self._members(scene)], copies
            )
            for scene, system in self.systems.items()
        )

    def run(self, trials: Sequence[Trial], block: int = 0) -> list[Array]:
        """For each episode, its channels at its rows in each trial: (channels, rows, k).

        With `block`, an episode's later trials are very near its first, and are linearised.
        """
        found: dict[int, Array] = {}
        for scene in self.systems:
            own = {i: trials[i] for i in self._members(scene)}
            channels = {c.key: c for i in own for c in self.data.episodes[i].channels}
            tables = self._run(own, [self.timetables[i] for i in own], [*channels.values()], block)
            for i, table in zip(own, tables, strict=True):
                rows = [[*channels].index(c.key) for c in self.data.episodes[i].channels]
                found[i] = table if rows == [*range(len(table))] else table[rows]
        return [found[i] for i in range(len(trials))]

    def errors(self, trials: Sequence[Trial], block: int = 0) -> list[Array]:
        """As `run`, less what was measured. NaN marks a gap, and infinity a failed simulation."""
        found = []
        for episode, rows in zip(self.data.episodes, self.run(trials, block), strict=True):
            failed, gaps = np.isnan(rows[:1, :1]).any(axis=(0, 1)), np.isnan(episode.measured)
            errors = episode.comparison.difference(rows, episode.measured[..., None])
            errors[..., failed], errors[gaps] = np.inf, np.nan
            found.append(errors)
        return found

    def final_state(self, index: int, trial: Trial) -> Snapshot:
        """The state of each trial at an episode's last row."""
        return self.states(index, trial, np.array([-1]))[0]

    def states(self, index: int, trial: Trial, rows: Array) -> list[Snapshot]:
        episode, kept = self.data.episodes[index], []
        dt = self.systems[episode.scene].dt
        steps, order = np.unique(np.rint(episode.since[rows] / dt).astype(int), return_inverse=True)
        looks = dict.fromkeys(steps.tolist(), lambda sim: kept.append(sim.snapshot()))
        self._run({index: trial}, [Timetable(steps[-1:] * dt, dt)], [], looks=looks)
        return [kept[at] for at in order]

    def true_paths(
        self, index: int, trial: Trial, channels: Sequence[Channel], time: Array
    ) -> Array:
        """(channels, time, k): the truth in an episode, however mechanisms report it."""
        timetable = Timetable(time, self.systems[self.data.episodes[index].scene].dt)
        return self._run({index: trial}, [timetable], list(map(Unreported.of, channels)))[0]

    def _members(self, scene: Scene) -> list[int]:
        return [i for i, episode in enumerate(self.data.episodes) if episode.scene is scene]

    def _run(
        self,
        trials: Mapping[int, Trial],
        timetables: Sequence[Timetable],
        channels: Sequence[Channel],
        block: int = 0,
        looks: Mapping[int, Callable[[Simulator], None]] = {},
    ) -> list[Array]:
        """For some episodes of one scene."""
        episodes = [self.data.episodes[i] for i in trials]
        system, counts = self.systems[episodes[0].scene], [len(t[1]) for t in trials.values()]
        if not sum(counts):
            return [np.zeros((len(channels), len(episode.since), 0)) for episode in episodes]
        names = next(iter(trials.values()))[0]
        values = {name: np.concatenate([own[name] for own, _ in trials.values()]) for name in names}
        sim = Simulator(system, sum(counts), values)
        offsets = {i: own for i, (_, own) in trials.items()}
        calls = self._place(sim, offsets, np.repeat(np.arange(len(trials)), counts))
        for step, call in looks.items():
            calls[step].append(call)
        if (key := tuple(trials)) not in self._inputs:
            series = [(e.since, e.inputs(system.inputs)) for e in episodes]
            self._inputs[key] = Inputs.of(series, system.dt, system.smooth_inputs)
        pauses = {step: _in_turn(listed) for step, listed in calls.items()}
        found = rollout(
            sim, self._inputs[key], timetables, counts, channels, pauses=pauses, block=block
        )
        lengths = [timetable.steps[-1] for timetable in timetables]
        copies = sum(counts) / len(counts)
        copies = 2 + copies / 8 if block else copies
        self.budget.spend(rollout_work(system, lengths, copies, sim.engine_steps, 1 + len(pauses)))
        return found

    def _place(
        self, sim: Simulator, offsets: Mapping[int, Array], schedule: Array
    ) -> dict[int, list[Callable[[Simulator], None]]]:
        """Set every simulation's start, and return the later windows' restarts by step."""
        scene, hidden = sim.system.scene, self.program.unknown_starts
        qpos, qvel, ctrl, act = (
            sim.engine.state[f].copy() for f in ("qpos", "qvel", "ctrl", "act")
        )
        readings: dict[str, Array] = defaultdict(lambda: np.full(sim.size, np.nan))
        calls: dict[int, list[Callable[[Simulator], None]]] = defaultdict(list)
        for place, (i, own) in enumerate(offsets.items()):
            mine, since = schedule == place, self.data.episodes[i].since
            first, *later = self.windows[i]
            qpos[mine], qvel[mine], values = first.state(scene, own[:, len(hidden) :])
            ctrl[mine], act[mine] = first.actuators(own[:, len(hidden) :])
            for key, value in values.items():
                readings[key][mine] = value
            for window, (_, unknowns) in zip(later, self.blocks(i)[1:], strict=True):
                step = int(in_steps(since[window.row], sim.system.dt))
                calls[step].append(_restart(window, own[:, unknowns], mine))
        stacked = np.concatenate([own[:, : len(hidden)] for own in offsets.values()])
        states = {name: h.start + stacked[:, k] for k, (name, h) in enumerate(hidden.items())}
        sim.place(Start(qpos, qvel, readings, states, ctrl, act))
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
