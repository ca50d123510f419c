"""The versions of a run's model: writing them, learning them, and choosing the one in use."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from unmodeled._agent.ablation import Ablation
from unmodeled._agent.results import CLOSE, Residual, Version
from unmodeled._arm.cell import STEP
from unmodeled._discover.grammar.structure import Structure
from unmodeled._discover.learn import learn
from unmodeled._discover.method import Method
from unmodeled._errors import InputError
from unmodeled._estimate.budget import Budget
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.tracks import held_bodies
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.fitting.shooting import horizons, shot
from unmodeled._estimate.fitting.stepping import SteppingOptions
from unmodeled._estimate.posterior.belief import Belief, Estimate, Hypothesis
from unmodeled._estimate.posterior.diagnose import Residuals
from unmodeled._physics.program import ModelFileError, Program
from unmodeled._physics.update_source import restated
from unmodeled._simulate.check import check_program
from unmodeled._simulate.system import Stepping
from unmodeled._task.level import Level

_DRAWS, _ROWS_OF_A_MISS, _ROWS_OF_A_BLIP, _LOST = 64, 24, 5, 1e4
_Miss = tuple[float, str, float]
"""Its size in units of noise, its channel, and its time."""


class Models:
    """`versions` only grows. `present` is the one that plans and forecasts use.

    Searches add to the program that was last `written`.
    """

    def __init__(self, rng: np.random.Generator, ablation: Ablation) -> None:
        self._rng, self._ablation = rng, ablation
        self.versions: list[Version] = []
        self._beliefs: list[Belief] = []
        self.written, self._present = Program.from_source(), 0
        self._structures: dict[int, tuple[Program, Mapping[str, Structure]]] = {}

    @property
    def present(self) -> Version:
        return self.versions[self._present]

    @property
    def belief(self) -> Belief:
        belief = self._beliefs[self._present]
        if self._ablation.doubt:
            return belief
        return replace(belief, hypotheses=(replace(belief.hypotheses[0], draws={}, count=1),))

    @property
    def program(self) -> Program:
        return self.belief.hypotheses[0].program

    def belief_in(self, version: int) -> Belief:
        return self._beliefs[version]

    def adopt(self, number: int) -> Version:
        if number not in range(len(self.versions)):
            last = len(self.versions) - 1
            raise InputError(f"There is no version {number!r}. Give one from 0 to {last}.")
        self._present = number
        return self.present

    def latest_for(self, level: Level) -> int:
        """The present version, or else the newest that names nothing which a level lacks."""
        for number in (self._present, *range(len(self.versions))[::-1]):
            with suppress(ModelFileError):
                check_program(
                    level.system(self._beliefs[number].hypotheses[0].program), strict=False
                )
                return number
        return self._present

    def write(
        self,
        program: Program,
        level: Level,
        known: Mapping[str, float] | None = None,
        doubt: float = 1.0,
    ) -> Version:
        """Until it is fitted, its parameters are `known`, or have this share of their priors."""
        check_program(level.system(program))
        priors = program.parameters
        draws = {
            name: prior.from_axis(self._rng.normal(prior.centre, doubt * prior.spread, _DRAWS))
            for name, prior in priors.items()
            if known is None and not prior.choices
        }
        guesses = {name: prior.value for name, prior in priors.items()} | dict(known or {})
        self.written, own = (
            program,
            Hypothesis(program, 1.0, Stepping(STEP), guesses, draws, _DRAWS),
        )
        source = restated(program.source, known or {})
        return self.add(Belief((own,), level.bare_channels, {}), source, {}, ())

    def add(
        self,
        belief: Belief,
        source: str,
        estimates: Mapping[str, Estimate],
        residuals: tuple[Residual, ...],
        refittable: bool = True,
    ) -> Version:
        summaries = belief.hypotheses[0].program.summaries
        number = len(self.versions)
        self.versions.append(Version(number, source, summaries, estimates, residuals, refittable))
        self._beliefs.append(belief)
        return self.adopt(len(self.versions) - 1)

    def learn(
        self,
        data: Data,
        levels: Mapping[str, str],
        budget: Budget,
        *,
        search: bool,
        afresh: bool = False,
        substeps: int = 0,
    ) -> Version:
        """Refit the present program, or search for what the written one lacks.

        Unless it begins `afresh`, a search goes on from the last one.
        `levels` has each log's level by its name.
        """
        ablation, best = self._ablation, self.belief.hypotheses[0].best
        # Where nothing is fitted, only the writer can change a value.
        search = (
            search or not (ablation.fitting and self.present.refittable)
        ) and ablation.mechanisms
        start = self.written if search else self.program
        base, structures = self._structures.get(self._present, (None, {}))
        structures = structures if base is self.written and not afresh else {}
        guess = {n: v for n, v in best.items() if not search or structures or n in start.parameters}
        method = Method(
            start,
            search,
            {} if self.written.mechanisms else _unit_of_mass(data),
            guess=guess,
            wishes=SteppingOptions(substeps=substeps),
            structures=structures if search else {},
        )
        learned = learn(data, method, self._rng, budget)
        self._structures[len(self.versions)] = (
            self.written,
            learned.structures if search else structures,
        )
        belief, estimates, first = learned.belief, learned.estimates, learned.belief.hypotheses[0]
        # A mix of wrong models would foresee anything, and so hide the surprises that mend them.
        if not learned.explained:
            belief = replace(belief, hypotheses=(replace(first, weight=1.0),))
        if not ablation.fitting:
            declared = {name: prior.value for name, prior in first.program.parameters.items()}
            first = replace(first, best={**first.best, **declared})
            belief, estimates = replace(belief, hypotheses=(first,)), {}
        misses = defaultdict[str, list[_Miss]](list)
        for log, own in (each for fit in (*learned.earlier, learned.fit) for each in _misses(fit)):
            misses[log if log in levels else log.rpartition("-")[0]] += own
        residuals = tuple(_residual(log, levels[log], misses[log]) for log in levels if misses[log])
        source = restated(first.program.source, first.best)
        return self.add(belief, source, estimates, residuals, learned.refittable)


def _unit_of_mass(data: Data) -> dict[str, None]:
    """Motion shows masses only as ratios, so the first thing keeps the one in the scene."""
    return {f"body.{name}.mass": None for name in [*held_bodies(data.episodes[0])][:1]}


def _misses(fit: Fit) -> Iterator[tuple[str, list[_Miss]]]:
    """Each log's worst stretches, from the start that suits it. A row or two late is no miss.

    That start is the linear model's, or where contact defies that, the smoothed one.
    """
    observer, data = fit.observer, fit.observer.data
    noise = np.sqrt(fit.filter.r + fit.filter.scatter) if fit.filter.free else data.noise
    both = Residuals(fit).table, shot(fit, horizons(fit)[-1]).misfit.errors
    tables = (observer.split(np.nan_to_num(each / noise).clip(-_LOST, _LOST)) for each in both)
    for episode, rows, *own in zip(data.episodes, observer.own_rows, *tables, strict=True):
        lasting = median_filter(np.array(own), (1, _ROWS_OF_A_BLIP, 1), mode="nearest")
        squares = uniform_filter1d(lasting**2, min(_ROWS_OF_A_MISS, lasting.shape[1]), axis=1)
        sigmas = np.sqrt(1 + min(squares.clip(0), key=np.max))
        times, names = (
            episode.log.time[rows.firsts[sigmas.argmax(axis=0)]],
            (c.name for c in data.measured),
        )
        yield (
            episode.log.name,
            [*zip(sigmas.max(axis=0).tolist(), names, times.tolist(), strict=True)],
        )


def _residual(log: str, level: str, misses: Sequence[_Miss]) -> Residual:
    sigmas, channel, seconds = max(misses)
    others = {name: own for own, name, _ in sorted(misses) if own > CLOSE and name != channel}
    return Residual(log, level, channel, sigmas, seconds, others)
