"""A model that runs along some logs, and is corrected at their rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from unmodeled._estimate.budget import Budget, rollout_work
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.rows import Rows
from unmodeled._estimate.filtering.delays import Observed
from unmodeled._estimate.filtering.states import active_coordinates
from unmodeled._logs.log import Channel
from unmodeled._physics.measure import Comparison
from unmodeled._physics.program import Program
from unmodeled._simulate.coordinates import Coordinates
from unmodeled._simulate.course import Course
from unmodeled._simulate.feedback import Feedback
from unmodeled._simulate.inputs import Inputs
from unmodeled._simulate.rollout import course_of, run
from unmodeled._simulate.sensitivity import can_linearise
from unmodeled._simulate.simulator import Pause, Simulator
from unmodeled._simulate.state import Start
from unmodeled._simulate.system import Stepping, System
from unmodeled._types import Array

_LEAST_BLOCK, _MOST_BLOCK, _SECONDS_TO_SLEEP = 8, 40, 0.04
_POINTS_IN_A_MEAN = 4

Values = Mapping[str, Any]
"""By parameter, one value or a value for each of some trials."""


@dataclass(frozen=True, eq=False)
class Section:
    """The episodes of one scene, which have these `rows` of all and these `columns` of channels."""

    data: Data
    system: System
    episodes: Sequence[int]
    own_rows: Sequence[Rows]
    rows: Array
    columns: Array
    budget: Budget

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(self.data.measured[i] for i in self.columns.tolist())

    @cached_property
    def coordinates(self) -> Coordinates:
        return active_coordinates(self.system, [self.data.starts[i] for i in self.episodes])

    @cached_property
    def edges(self) -> Array:
        return np.cumsum([0, *(len(rows.steps) for rows in self.own_rows)])

    @cached_property
    def records(self) -> list[Array]:
        return [rows.records for rows in self.own_rows]

    @cached_property
    def inputs(self) -> Inputs:
        system, episodes = self.system, (self.data.episodes[i] for i in self.episodes)
        series = [(episode.since, episode.inputs(system.inputs)) for episode in episodes]
        return Inputs.of(series, system.dt, system.smooth_inputs)

    @cached_property
    def inputs_at_rows(self) -> Array:
        """(rows, inputs)."""
        return np.concatenate(
            [self.inputs.at(i, rows.steps) for i, rows in enumerate(self.own_rows)]
        )

    @cached_property
    def mean_inputs(self) -> Array:
        """(rows, inputs): on the way to each row."""
        means, shares = [], (np.arange(_POINTS_IN_A_MEAN) + 0.5) / _POINTS_IN_A_MEAN
        for i, rows in enumerate(self.own_rows):
            backs = np.ceil(np.outer(shares, np.diff(rows.steps, prepend=rows.steps[0])))
            means.append(np.mean([self.inputs.at(i, rows.steps - b) for b in backs.astype(int)], 0))
        return np.concatenate(means)

    @cached_property
    def _places(self) -> list[Array]:
        """For each episode, which of its records are its rows."""
        pairs = zip(self.records, self.own_rows, strict=True)
        return [np.searchsorted(records, rows.steps) for records, rows in pairs]

    @cached_property
    def feedback(self) -> Feedback:
        """With nothing fed back yet."""
        due = [np.full(len(records), -1) for records in self.records]
        for own, places, first in zip(due, self._places, self.edges, strict=False):
            own[places] = first + np.arange(len(places))
        measured, back = (
            np.concatenate([getattr(rows, name)[:, self.columns] for rows in self.own_rows])
            for name in ("measured", "back")
        )
        comparison = Comparison(self.system.scene, self.channels)
        return Feedback(self.coordinates, comparison, np.concatenate(due), measured, back)

    def simulator(self, values: Values, trials: int, away: Mapping[str, Array] = {}) -> Simulator:
        """With each episode's trials at its start, one episode after another.

        `away` has by how many spreads each simulation's hidden states of unknown start differ.
        """
        starts = [self.data.starts[i] for i in self.episodes]
        tiled = {n: np.tile(v, len(starts)) if np.ndim(v) else v for n, v in values.items()}
        sim = Simulator(self.system, trials * len(starts), tiled)
        qpos, qvel, ctrl, act = (
            np.repeat([getattr(start, name) for start in starts], trials, axis=0)
            for name in ("qpos", "qvel", "ctrl", "act")
        )
        readings = {
            key: np.repeat([start.readings.get(key, np.nan) for start in starts], trials)
            for key in dict.fromkeys(key for start in starts for key in start.readings)
        }
        begun = [self.data.episodes[i].hidden_start for i in self.episodes]
        hidden = {
            name: np.repeat([own.get(name, state.start) for own in begun], trials)
            + state.spread * away.get(name, 0)
            for name, state in self.system.program.unknown_starts.items()
        }
        sim.place(Start(qpos, qvel, readings, hidden, ctrl, act))
        return sim

    def run(
        self, sim: Simulator, block: int = 0, pauses: Mapping[int, Pause] = {}, **fed_back: Any
    ) -> tuple[Array, Course]:
        """The errors (rows, channels, trials), which are infinite where a simulation failed."""
        feedback, trials = replace(self.feedback, **fed_back), sim.size // len(self.episodes)
        counts = [trials] * len(self.episodes)
        if fed_back:
            course = course_of(self.inputs, self.records, counts, self.channels, feedback)
        else:  # Trials may then share an engine until they part, and that may sleep.
            course = course_of(self.inputs, self.records, counts, self.channels)
            course = replace(course, steps_to_sleep=self.system.steps_in(_SECONDS_TO_SLEEP))
        errors = np.empty((self.edges[-1], len(self.channels), trials))
        for i, recorded in enumerate(run(sim, course, counts, block=block, pauses=pauses)):
            rows, at = slice(*self.edges[i : i + 2]), self._places[i]
            now, before = recorded, recorded
            if len(at) < recorded.shape[1] or feedback.back[rows].any():
                now, before = recorded[:, at], recorded[:, at - 1]
            errors[rows] = feedback.errors(rows, now, before).transpose(1, 0, 2)
            errors[rows, :, np.isnan(recorded[:1, :1]).any(axis=(0, 1))] = np.inf
        lengths, copies = [steps[-1] for steps in self.records], 2 + trials / 8 if block else trials
        self.budget.spend(rollout_work(self.system, lengths, copies, sim.engine_steps))
        return errors, course

    @cached_property
    def block(self) -> int:
        """How seldom the engine may be linearised, in steps. 0 means not at all.

        Inputs jump at the rows, so blocks had best begin there.
        """
        row = self.system.steps_in(self.data.interval * self.data.stride)
        block = row * -(-_LEAST_BLOCK // row) if row <= _MOST_BLOCK else _MOST_BLOCK // 2
        return block * can_linearise(self.system)

    def states(self, course: Course, most: int | None = None) -> Array:
        """(rows, trials, numbers): those that a course kept, of so many trials at `most`."""
        trials = len(course.follows) // len(self.episodes)
        parts = zip(
            np.split(course.states, trials * self.edges[1:-1]), np.diff(self.edges), strict=True
        )
        kept = [part.reshape(trials, rows, part.shape[1])[:most] for part, rows in parts]
        return np.concatenate(kept, axis=1).transpose(1, 0, 2)


class Observer:
    """Tables have the rows of all episodes, one after another, and the data's measured channels.

    `block` is that of its sections, until slopes prove to need a shorter one.
    """

    def __init__(self, data: Data, program: Program, stepping: Stepping, budget: Budget) -> None:
        self.data, self.program, self.stepping, self.budget = data, program, stepping, budget
        channels = data.channels + data.unlogged
        systems = {scene: Observed(scene, program, channels, stepping) for scene in data.scenes}
        self.own_rows = [data.rows(i, systems[e.scene].dt) for i, e in enumerate(data.episodes)]
        self.edges = np.cumsum([0, *(len(rows.steps) for rows in self.own_rows)])
        self.sections = [self._section(system) for system in systems.values()]

    @cached_property
    def block(self) -> int:
        return min(section.block for section in self.sections)

    def _section(self, system: System) -> Section:
        data = self.data
        own = [i for i, episode in enumerate(data.episodes) if episode.scene is system.scene]
        rows = np.concatenate([np.arange(*self.edges[i : i + 2]) for i in own])
        columns = np.unique(np.concatenate([data.rows_of[i] for i in own]))
        tables = [self.own_rows[i] for i in own]
        return Section(data, system, own, tables, rows, columns, self.budget)

    @property
    def system(self) -> System:
        """That of the first scene."""
        return self.sections[0].system

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.edges[-1]), len(self.data.measured)

    @cached_property
    def counts(self) -> Array:
        """How many measurements each cell stands for."""
        return np.concatenate([rows.counts for rows in self.own_rows])

    def work_of_one(self) -> float:
        """Of one more trial."""
        return max(self.work(2) - self.work(1), 1e-9)

    @cached_property
    def since(self) -> Array:
        """Each row's seconds since its log began."""
        seconds = np.zeros(self.shape[0])
        for s in self.sections:
            seconds[s.rows] = np.concatenate([rows.steps for rows in s.own_rows]) * s.system.dt
        return seconds

    @cached_property
    def intervals(self) -> Array:
        """The seconds from the row before, or 0 at a log's first."""
        return np.maximum(np.diff(self.since, prepend=0), 0)

    def split(self, table: Array) -> list[Array]:
        return np.split(table, self.edges[1:-1])

    def work(self, copies: int) -> float:
        """The work of simulating every episode `copies` times."""
        return sum(
            rollout_work(s.system, [steps[-1] for steps in s.records], copies)
            for s in self.sections
        )

    @property
    def _is_one_table(self) -> bool:
        return len(self.sections) == 1 and len(self.sections[0].columns) == self.shape[1]

    def joined(self, tables: Sequence[Array]) -> Array:
        """From each section's (rows, channels, ...), with NaN for what its scene lacks."""
        if self._is_one_table:
            return tables[0]
        whole = np.full((*self.shape, *tables[0].shape[2:]), np.nan)
        for section, table in zip(self.sections, tables, strict=True):
            whole[np.ix_(section.rows, section.columns)] = table
        return whole

    def parted(self, gains: Array) -> list[Array]:
        """Each section's part of (rows, n, channels)."""
        if self._is_one_table:
            return [gains]
        return [gains[s.rows, : len(s.coordinates.active)][..., s.columns] for s in self.sections]

    def errors(
        self, values: Values, trials: int, fed_back: Sequence[Mapping[str, Any]], block: int = 0
    ) -> Array:
        """(rows, channels, trials): predictions less measurements. NaN marks a gap.

        With `block`, the later trials are very near the first, and are linearised about it.
        """
        pairs = zip(self.sections, fed_back, strict=True)
        return self.joined(
            [s.run(s.simulator(values, trials), block, **own)[0] for s, own in pairs]
        )
