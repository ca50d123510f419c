"""Draws of the state behind the first rows of new logs, one for each draw of the parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from unmodeled._estimate.budget import Budget
from unmodeled._estimate.draws import normals
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.episodes.grasps import refuse_holds
from unmodeled._estimate.filtering.coloured_noise import Coloured
from unmodeled._estimate.filtering.delays import UNDECLARED
from unmodeled._estimate.filtering.hidden_starts import pull_of_the_prior, with_hidden_starts
from unmodeled._estimate.filtering.initial_trajectory import first_paths
from unmodeled._estimate.filtering.linearise import BlownUpError, Linearisation, linearise
from unmodeled._estimate.filtering.observer import Observer, Section
from unmodeled._estimate.filtering.smoother import Filter, Noise
from unmodeled._estimate.fitting.optimise import unless_diverged, with_likeliest_noise
from unmodeled._estimate.fitting.problem import Fit, Problem
from unmodeled._estimate.forecasting.perturbation import Perturbation
from unmodeled._estimate.posterior.belief import Belief, Hypothesis
from unmodeled._estimate.posterior.discrepancy import Discrepancy
from unmodeled._logs.log import Channel
from unmodeled._simulate.coordinates import Coordinates
from unmodeled._simulate.inputs import Inputs
from unmodeled._simulate.rollout import Timetable, course_of, run
from unmodeled._simulate.simulator import Pause, Simulator
from unmodeled._simulate.state import Snapshot
from unmodeled._simulate.system import System
from unmodeled._types import Array

_PASSES = 3
# In so many rows, innovations of this mean square show that the model strays more than it did.
_ROWS_TO_TELL, _STRAYING, _CONTRADICTING = 12, 2.0, 4.0
_OF_WHAT_IS_NOTICED, _BIAS = 1.5 * np.logspace(-4, 0, 5), 2.5
"""Shares of process noise, and in standard errors the mean innovation that asks for the next."""


def known_data(belief: Belief, episodes: Sequence[Episode]) -> Data:
    """New episodes, with the noise and the usual starts that training showed."""
    for episode in episodes:
        refuse_holds(episode)
    channels = belief.channels_with([c for episode in episodes for c in episode.log.channels])
    facts = {c.key: f for c in channels if c.role != "input" and (f := belief.facts_for(c))}
    usual = {
        c.key: (facts[c.key].start, facts[c.key].start_spread)
        for c in channels
        if c.role == "reading" and c.key in facts
    }
    return Data(tuple(episodes), channels, {key: f.noise for key, f in facts.items()}, usual)


@dataclass(frozen=True, eq=False)
class Located:
    """Draws that follow the rows that were seen of some `episodes`, and then run on by themselves.

    At an episode's last such row, each changes by its row of `scatter` (episodes, draws, n).
    `fit` is that of those rows, which have `contradicted` the model if they stray far from it.
    """

    hypothesis: Hypothesis
    episodes: Sequence[Episode]
    observer: Observer
    values: Mapping[str, Any]
    gains: Array
    scatter: Array
    fit: Fit | None = None
    contradicted: bool = False

    @property
    def noticed(self) -> dict[str, float]:
        """By source, the process noise that would show as much as the sensors' own."""
        linear = self.fit.filter.linear if self.fit else None
        return dict(zip(linear.sources, linear.noticed.tolist(), strict=True)) if linear else {}

    @staticmethod
    def coordinates(section: Section) -> Coordinates:
        """Those of the states that are given out."""
        own = section.coordinates
        numbers = tuple(number for number in own.numbers if not number[1].startswith(UNDECLARED))
        active = own.active[: len(own.active) - len(own.numbers) + len(numbers)]
        return Coordinates(own.model, numbers, active)

    @cached_property
    def discrepancy(self) -> Discrepancy:
        """That of training, and more where these logs contradict it."""
        known = self.hypothesis.discrepancy
        if not (self.fit and self.contradicted):
            return known
        return known.at_least(Coloured.likeliest(self.fit.smoother).discrepancy)

    def perturbations(self, channels: tuple[Channel, ...]) -> list[tuple[Perturbation, float]]:
        """For each episode: from the end of what was seen, which is at so many seconds."""
        found, hypothesis = {}, self.hypothesis
        likeliest = replace(self, values=hypothesis.best, scatter=0 * self.scatter[:, :1])
        for section in self.observer.sections:
            dt = section.system.dt
            ends = [records[-1:] * dt for records in section.records]
            state = _declared(
                likeliest._run(section, [Timetable(end, dt) for end in ends])[0].snapshot()
            )
            system = System(section.system.scene, hypothesis.program, channels, hypothesis.stepping)
            for at, i in enumerate(section.episodes):
                given = self.coordinates(section), hypothesis.best, state.take(np.array([at]))
                found[i] = Perturbation(system, *given, self.discrepancy), float(ends[at][0])
        return [found[i] for i in range(len(self.episodes))]

    def paths(self) -> list[Array]:
        """For each episode, its channels at its rows: (channels, rows, draws)."""
        found: dict[int, Array] = {}
        for section in self.observer.sections:
            timetables = [self.episodes[i].timetable(section.system.dt) for i in section.episodes]
            for i, table in zip(section.episodes, self._run(section, timetables)[1], strict=True):
                rows = np.searchsorted(section.columns, self.observer.data.rows_of[i])
                found[i] = table if np.array_equal(rows, range(len(table))) else table[rows]
        return [found[i] for i in range(len(self.episodes))]

    def states(self, seconds: Array) -> list[Snapshot]:
        """Of the only episode, at some times."""
        (section,), kept = self.observer.sections, list[Snapshot]()
        steps, order = np.unique(
            np.rint(seconds / section.system.dt).astype(int), return_inverse=True
        )
        looks = dict.fromkeys(steps[:-1].tolist(), lambda sim: kept.append(sim.snapshot()))
        sim, _ = self._run(
            section, [Timetable(steps[-1:] * section.system.dt, section.system.dt)], looks
        )
        kept.append(sim.snapshot())
        return [_declared(kept[at]) for at in order]

    def final_state(self) -> Snapshot:
        return self.states(self.episodes[0].since[-1:])[0]

    def _run(
        self, section: Section, timetables: Sequence[Timetable], looks: Mapping[int, Pause] = {}
    ) -> tuple[Simulator, list[Array]]:
        system, (_, count, _) = section.system, self.scatter.shape
        series = [
            (self.episodes[i].since, self.episodes[i].inputs(system.inputs))
            for i in section.episodes
        ]
        steps = [
            np.union1d(own, t.steps) for own, t in zip(section.records, timetables, strict=True)
        ]
        rows = [np.full(len(own), -1) for own in steps]
        for due, own, seen, first in zip(
            rows, steps, section.own_rows, section.edges, strict=False
        ):
            due[np.searchsorted(own, seen.steps)] = first + np.arange(len(seen.steps))
        size = len(section.coordinates.active)
        shocks = [np.zeros((count, length, size)) for length in np.diff(section.edges)]
        for own, i in zip(shocks, section.episodes, strict=True):
            own[:, -1] = self.scatter[i, :, :size]
        feedback = replace(
            section.feedback,
            rows=np.concatenate(rows),
            gains=self.observer.parted(self.gains)[self.observer.sections.index(section)],
            shocks=np.concatenate([*map(np.concatenate, shocks)]),
        )
        sim, counts = section.simulator(self.values, count), [count] * len(steps)
        course = course_of(
            Inputs.of(series, system.dt, system.smooth_inputs),
            steps,
            counts,
            section.channels,
            feedback,
        )
        tables = zip(run(sim, course, counts, pauses=looks), steps, timetables, strict=True)
        return sim, [
            t.between(
                table if len(own) == len(t.steps) else table[:, np.searchsorted(own, t.steps)],
                feedback.comparison,
            )
            for table, own, t in tables
        ]


def _declared(state: Snapshot) -> Snapshot:
    hidden = {n: v for n, v in state.parts["hidden"].items() if not n.startswith(UNDECLARED)}
    return replace(state, parts={**state.parts, "hidden": hidden})


def followed(hypothesis: Hypothesis, data: Data, budget: Budget) -> tuple[Fit, bool]:
    """Its best values under the filter of some episodes, and whether those contradict it.

    Raises BlownUpError.
    """
    data = with_hidden_starts(hypothesis, data, budget)
    problem = Problem(
        Observer(data, hypothesis.program, hypothesis.stepping, budget), (), hypothesis.best
    )
    paths, noise = first_paths(problem.observer), hypothesis.noise
    fit = _keeping_hold(problem, linearise(problem.observer, hypothesis.best, paths), noise)
    strays = False
    for left in reversed(range(_PASSES)):
        if fit.misfit.failed:
            break
        if len(fit.misfit.z) > _ROWS_TO_TELL * len(data.episodes) and _surprise(fit) > _STRAYING:
            strays = True
            # One bounce in the past would otherwise set the noise of every row.
            if not _is_unfitted(fit.filter.linear, noise):
                noise = (fit := with_likeliest_noise(fit)).filter.noise
        if not left or (again := _relinearised(fit, noise)) is fit:
            break
        fit = again
    if fit.misfit.failed or not strays:
        return fit, False
    expected = replace(Filter.of(fit.filter.linear, hypothesis.noise, 0), start=fit.filter.start)
    return fit, _surprise(Fit.at(problem, fit.point, expected)) > _CONTRADICTING


def _relinearised(fit: Fit, noise: Noise) -> Fit:
    """About its smoothed path, unless the step to that has overshot."""
    try:
        linear = linearise(fit.observer, fit.values, fit.paths)
    except BlownUpError:
        return fit
    return unless_diverged(_keeping_hold(fit.problem, linear, noise), fit)


def _surprise(fit: Fit) -> float:
    """The mean square of the worst channel's whitened errors."""
    squares = np.minimum(fit.misfit.z**2, 25).sum(axis=0) / fit.misfit.counts.clip(_ROWS_TO_TELL)
    return float(squares.max(initial=0))


def _keeping_hold(problem: Problem, linear: Linearisation, noise: Noise) -> Fit:
    """Sources that were never fitted get the least noise that leaves the last rows unbiased.

    A model that was fitted in free runs has none, and would lose a body at its first odd bounce.
    """
    for share in _OF_WHAT_IS_NOTICED if _is_unfitted(linear, noise) else (0.0,):
        fit = Fit.at(problem, np.zeros(0), Filter.of(linear, noise, share))
        if fit.misfit.failed:
            break
        fit = Fit.at(problem, fit.point, fit.smoother.with_doubted_starts())
        if _is_unbiased(fit):
            break
    return fit


def _is_unfitted(linear: Linearisation, noise: Noise) -> bool:
    return not noise.process.keys() >= {*linear.sources}


def _is_unbiased(fit: Fit) -> bool:
    lately = (own[-_ROWS_TO_TELL:] for own in fit.observer.split(fit.misfit.z))
    return all((np.abs(own.sum(axis=0)) < _BIAS * len(own) ** 0.5).all() for own in lately)


def locate(
    hypothesis: Hypothesis,
    data: Data,
    seen: Sequence[int],
    draws: Array,
    rng: np.random.Generator | None,
    budget: Budget,
) -> Located:
    """From each episode's first `seen` rows. With no `rng`, each draw has its likeliest state."""
    heads = [replace(e, log=e.log.head(rows)) for e, rows in zip(data.episodes, seen, strict=True)]
    early = replace(data, episodes=tuple(heads))
    values: dict[str, Any] = {**hypothesis.best, **hypothesis.take(draws)}
    try:
        fit, contradicted = followed(hypothesis, early, budget)
    except BlownUpError:
        observer = Observer(early, hypothesis.program, hypothesis.stepping, budget)
        n = max(len(s.coordinates.active) for s in observer.sections)
        none = (
            np.zeros((observer.shape[0], n, observer.shape[1])),
            np.zeros((len(heads), len(draws), n)),
        )
        return Located(hypothesis, data.episodes, observer, values, *none)
    last, gains = fit.observer.edges[1:] - 1, fit.filter.gains
    covariances = np.nan_to_num(
        gains.P[last] - gains.M[last] @ gains.M[last].mT, posinf=0, neginf=0
    )
    scales = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2).clip(1e-100))[..., None]
    variances, vectors = np.linalg.eigh(covariances / scales / scales.mT)
    roots = scales * vectors * np.sqrt(variances.clip(0))[:, None]
    z = np.array(
        [
            normals(len(draws), len(root), rng) if rng else np.zeros((len(draws), len(root)))
            for root in roots
        ]
    )
    scatter = (
        z @ roots.mT + np.nan_to_num(pull_of_the_prior(fit.filter), posinf=0, neginf=0)[:, None]
    )
    feedback = np.nan_to_num(fit.filter.K, posinf=0, neginf=0), scatter
    return Located(hypothesis, data.episodes, fit.observer, values, *feedback, fit, contradicted)
