"""A candidate that is judged by one run of each log, free or on a tether."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from unmodeled._discover.codegen.mechanisms import Generated
from unmodeled._discover.from_rest.impulses import ImpulseModel, Impulses, TetheredImpulses
from unmodeled._discover.from_rest.prior import PassiveRegression, laws_without_an_input, price_of
from unmodeled._discover.from_rest.tether import RATE
from unmodeled._discover.grammar.structure import Effect, Structure
from unmodeled._discover.scoring.candidate_score import Scored
from unmodeled._discover.scoring.regression import Regression
from unmodeled._discover.search.candidate import Candidate
from unmodeled._estimate.episodes.tracks import topples
from unmodeled._estimate.filtering.linearise import BlownUpError
from unmodeled._estimate.filtering.smoother import Noise
from unmodeled._estimate.fitting.ensemble_descent import is_rough, shrink
from unmodeled._estimate.fitting.free_run import free_run
from unmodeled._estimate.fitting.likelihood import softened
from unmodeled._estimate.fitting.optimise import descend
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._logs.log import POSITION
from unmodeled._physics.program import Program
from unmodeled._types import Array

QUICK, THOROUGH = 2, 4
"""The rounds of a cloud."""
AMISS = 1.5
"""An error, in units of noise, that asks for a tether and for rarer terms."""
_ROWS_OF_A_STRETCH, _OF_THE_WORST, _FAR_OFF = 24, (0.3, 0.5), 6.0
_REACH = 0.12
"""Its first width on a tether, in prior scales. A free run is more sensitive."""
_STILL_ON_ITS_WAY = 15.0
"""A cloud that gains so many nats is followed by another."""
_WRONG_FALLS, _OF_THE_TIMING = 0.25, 0.3
"""Shares: of all topples, and of the squared error in one."""


class RunCandidate(Candidate):
    @classmethod
    def of(cls, setup: Setup, program: Program, values: Mapping[str, float]) -> "RunCandidate":
        """With no structure. Raises BlownUpError."""
        if (fit := _run(setup, program, values)).misfit.failed:
            raise BlownUpError
        return cls(setup, program, Structure(), Generated(), fit).with_fit(fit)

    @property
    def is_tethered(self) -> bool:
        return RATE in self.setup.fixed

    @property
    def rate(self) -> float:
        """Its tether's, in radians a row."""
        return self.setup.fixed.get(RATE, 0.0) * self.setup.data.interval

    @property
    def usual_error(self) -> float:
        """Of its positions, in units of their noise."""
        placed = [channel.part in POSITION for channel in self.setup.data.measured]
        return float(self.fit.misfit.scales[placed].max(initial=1))

    @property
    def error(self) -> float:
        """Likewise, but a stretch that is far off counts too, and more where nothing topples."""
        misfit = self.fit.misfit
        placed = [channel.part in POSITION for channel in self.setup.data.measured]
        squares = uniform_filter1d(misfit.z[:, placed] ** 2, _ROWS_OF_A_STRETCH, axis=0)
        worst = min(np.sqrt(squares.max(initial=0)), _FAR_OFF)
        steady = not (self.is_tethered or any(map(topples, self.setup.data.episodes)))
        return max(self.usual_error, _OF_THE_WORST[steady] * float(worst))

    @property
    def explained(self) -> bool:
        """A short stretch that is far off hardly shows in the mean of many logs."""
        return self.fit.misfit.explained and self.error < AMISS

    def lead(self, other: Candidate) -> float:
        dearer = price_of(self.structure, self.setup) - price_of(other.structure, other.setup)
        return self.fit.lead(other.fit) - dearer - _luck(self, other) + _luck(other, self)

    def begun(
        self, structure: Structure, values: Mapping[str, float], noise: Noise | None = None
    ) -> "RunCandidate | None":
        written, program = self.written(structure)
        fit = _run(self.setup, program, values)
        return None if fit.misfit.failed else replace(self, draft=written).with_fit(fit)

    def proposed(self, found: Scored) -> "RunCandidate | None":
        """What a search found in its linear model, as yet unfitted."""
        return self.begun(found.structure, self._values_in(found))

    def under(self, program: Program) -> Fit:
        return _run(self.setup, program, self.fit.values)

    def with_scatter(self, scatter: Array | float) -> "RunCandidate":
        setup = replace(self.setup, scatter=scatter)
        return replace(self, setup=setup).with_fit(
            free_run(self.fit.problem, self.fit.point, scatter)
        )

    def refitted(self, rng: np.random.Generator, rounds: int) -> "RunCandidate":
        """Sliding bodies chatter, so slopes are then taken across a cloud.

        But a cloud creeps along a valley that true slopes follow in a few steps.
        """
        if not len((fit := self.fit).point):
            return self
        if not is_rough(fit):
            fit = descend(fit, 1 + rounds, 1.0)
            if rounds == QUICK and fit.lead(self.fit) > 1:
                return self.with_fit(fit)
        far = self.is_tethered or self.usual_error > AMISS
        for _ in range(1 if self.is_tethered else rounds // 2 + 1):
            before, fit = fit, shrink(fit, rng, rounds, _REACH if far else _REACH / 2)
            if fit.lead(before) < _STILL_ON_ITS_WAY or self.setup.budget.exhausted:
                break
        return self.with_fit(fit if self.is_tethered or rounds == QUICK else descend(fit, 3, 1.0))

    def linearised(self, effects: Sequence[Effect]) -> Regression:
        setup, fit, structure, samples = self.setup, self.fit, self.structure, self.samples
        ambient = [p for p in fit.problem.free if p.name in self.kept]
        effects = [*dict.fromkeys([*effects, *(term.effect for term in structure.laws)])]
        kind = TetheredImpulses if self.is_tethered else Impulses
        responses = kind(setup, samples, effects, ambient)
        model = ImpulseModel(setup, fit, structure, samples, responses, ambient, ())  # type: ignore[arg-type]
        return PassiveRegression(model, replace(fit.misfit, filter=fit.smoother))


def _luck(dearer: Candidate, plainer: Candidate) -> float:
    """The nats that a further law gains in topples, as far as any nudge might have.

    A nudge mends a few in which a body falls the wrong way, and a little of the timing of all.
    Only a switch tells a force apart from the blow.
    """
    ours, theirs = dearer.fit.misfit, plainer.fit.misfit
    further = laws_without_an_input(dearer.structure) - laws_without_an_input(plainer.structure)
    if ours.failed or theirs.failed or not further:
        return 0.0
    before, after = (
        (softened(each.z) ** 2 / (ours.scales * theirs.scales)) @ ours.worth / 2
        for each in (theirs, ours)
    )
    falls, firsts = [*map(topples, dearer.setup.data.episodes)], ours.observer.edges[:-1]
    gains, costs = (np.add.reduceat(own, firsts)[falls] for own in (before - after, before))
    most = _OF_THE_TIMING * costs
    most[np.argsort(-gains)[: math.ceil(_WRONG_FALLS * len(gains))]] = np.inf
    return float(gains.clip(0, most).sum())


def _run(setup: Setup, program: Program, values: Mapping[str, float]) -> Fit:
    problem = setup.problem(program, values)
    return free_run(problem, problem.axis(values), setup.scatter)
