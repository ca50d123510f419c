"""The versions of a run's model: writing them, fitting them, and choosing the one in use."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from unmodeled._agent.notebook import Stretch
from unmodeled._agent.restate import restated
from unmodeled._agent.results import Residual, Version
from unmodeled._discovery.cloud import carried_over, vetted
from unmodeled._discovery.learn import Learned, Method, learn
from unmodeled._errors import InputError
from unmodeled._inference.belief import Belief, Hypothesis
from unmodeled._inference.budget import Budget
from unmodeled._inference.data import Data, Episode
from unmodeled._physics.check import check_program
from unmodeled._physics.program import Program
from unmodeled._task.features import Features
from unmodeled._task.level import Level

_DRAWS = 64
_SHARE_OF_THE_WORK_IN_A_REFIT = 0.15


class _Brief(Budget):
    """A refit begins next to its answer, and so needs little of the usual work."""

    def begin(self, stage: str, until: float, allowance: float) -> None:
        super().begin(stage, until, _SHARE_OF_THE_WORK_IN_A_REFIT * allowance)


class Models:
    """`versions` only grows. `present` is the one that plans and forecasts use."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self.versions: list[Version] = []
        self._beliefs: list[Belief] = []
        self._written = Program.from_source()
        self._present = 0

    @property
    def present(self) -> Version:
        return self.versions[self._present]

    @property
    def belief(self) -> Belief:
        return self._beliefs[self._present]

    def adopt(self, number: int) -> Version:
        if number not in range(len(self.versions)):
            last = len(self.versions) - 1
            raise InputError(f"There is no version {number!r}. Give one from 0 to {last}.")
        self._present = number
        return self.present

    def write(
        self, program: Program, level: Level, known: Mapping[str, float] | None = None
    ) -> Version:
        """Until it is fitted, a program's parameters are drawn from their priors, or are `known`."""
        system = level.system(program)
        check_program(system)
        priors = program.parameters
        draws = {
            name: prior.from_axis(self._rng.normal(prior.centre, prior.spread, _DRAWS))
            for name, prior in priors.items()
        }
        guesses = {name: prior.value for name, prior in priors.items()}
        if known is not None:
            guesses |= known
            draws = {name: np.full(_DRAWS, value) for name, value in guesses.items()}
        hypothesis = Hypothesis(program, 1.0, system.period, guesses, draws, _DRAWS)
        self._written = program
        source = restated(program.source, known or {})
        version = Version(len(self.versions), source, program.summaries, {}, ())
        return self._add(version, Belief((hypothesis,), level.bare_channels, {}))

    def fit(self, stretches: Sequence[Stretch], *, search: bool) -> Version:
        """Refit the present program, or `search` for what the last written one lacks."""
        present = self.belief.hypotheses[0]
        program = self._written if search else present.program
        data = _data(stretches, program)
        # Things of one kind may look alike and still differ in weight.
        masses = tuple({f"body.{t.name}.mass": None for s in stretches for t in s.level.things})
        guess = {} if search else carried_over(data, program, present.best, self._rng, masses)
        method = Method(start_from=program, search=search, free=masses, guess=guess)
        learned = learn(data, method, self._rng, Budget() if search else _Brief())
        found = learned.belief.hypotheses[0].program
        residuals = _residuals(learned, stretches)
        source = restated(found.source, learned.fit.values)
        version = Version(len(self.versions), source, found.summaries, learned.estimates, residuals)
        return self._add(version, _vetted(learned))

    def _add(self, version: Version, belief: Belief) -> Version:
        self.versions.append(version)
        self._beliefs.append(belief)
        return self.adopt(version.number)


def _data(stretches: Sequence[Stretch], program: Program) -> Data:
    channels = {channel.key: channel for s in stretches for channel in s.log.channels}
    noise = {c.key: Features(s.level).noise(c.name) for s in stretches for c in s.log.measured}
    episodes = (Episode(s.level.system(program).scene, s.log) for s in stretches)
    return Data(tuple(episodes), tuple(channels.values()), noise)


def _vetted(learned: Learned) -> Belief:
    """As many draws of the likeliest program as plans use, each checked against the logs."""
    first, *others = learned.belief.hypotheses
    count = min(first.count, _DRAWS)
    draws = vetted(learned.fit, first.take(np.arange(count)))
    return replace(learned.belief, hypotheses=(replace(first, draws=draws, count=count), *others))


def _residuals(learned: Learned, stretches: Sequence[Stretch]) -> tuple[Residual, ...]:
    misfit, found = learned.fit.misfit, []
    for stretch, rows, errors in zip(stretches, misfit.data.rows_of, misfit.errors, strict=True):
        sigmas = np.sqrt(np.nanmean(errors**2, axis=1)) / misfit.data.floor[rows]
        channel = stretch.log.measured[int(sigmas.argmax())]
        found.append(
            Residual(stretch.log.name, stretch.level.name, channel.name, float(sigmas.max()))
        )
    return tuple(found)
