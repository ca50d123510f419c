"""The versions of a run's model: writing them, fitting them, and choosing the one in use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from unmodeled._agent import readings, reenacting
from unmodeled._agent.means import Means
from unmodeled._agent.motion import DRAWS, fit_motion
from unmodeled._agent.notebook import Stretch
from unmodeled._agent.processes.choose import find_laws
from unmodeled._agent.processes.writing import IMPORTS, Processes, written
from unmodeled._agent.results import Residual, Version
from unmodeled._agent.written import Fitted
from unmodeled._errors import InputError
from unmodeled._estimate.belief import Belief, Estimate, Hypothesis
from unmodeled._physics.program import FORMAT, Program
from unmodeled._physics.restate import restated
from unmodeled._simulate.check import check_program
from unmodeled._task.experience import Episode as ArmEpisode
from unmodeled._task.level import Level

_DOUBT_OF_A_GIVEN_VALUE = 0.02


@dataclass(frozen=True)
class _Layers:
    """What a version is made of. With an arm, the laws of `readings` are learned apart.

    `given` is a written program that speaks of readings, for as long as the logs bear it out.
    `inputs` are those that the laws of motion use.
    """

    motion: Belief
    source: str
    readings: Processes = field(default_factory=Processes)
    given: Hypothesis | None = None
    estimates: Mapping[str, Estimate] = field(default_factory=dict)
    residuals: tuple[Residual, ...] = ()
    inputs: frozenset[str] = frozenset()


class Models:
    """`versions` only grows. `present` is the one that plans and forecasts use.

    `refutation` is why the last fit gave up a written program of readings, if it did.
    """

    def __init__(self, rng: np.random.Generator, means: Means) -> None:
        self._rng, self._means = rng, means
        self.versions: list[Version] = []
        self._beliefs: list[Belief] = []
        self._layers: list[_Layers] = []
        self._written = Program.from_source()
        self._known: dict[str, tuple[float, float]] = {}
        self._present = 0
        self.refutation: Residual | None = None

    @property
    def present(self) -> Version:
        return self.versions[self._present]

    @property
    def belief(self) -> Belief:
        belief = self._beliefs[self._present]
        if self._means.doubt:
            return belief
        first = belief.hypotheses[0]
        best = {name: first.best.get(name, np.median(v)) for name, v in first.draws.items()}
        draws = {name: np.full(first.count, value) for name, value in best.items()}
        return replace(belief, hypotheses=(replace(first, draws=draws),))

    def belief_in(self, version: int) -> Belief:
        return self._beliefs[version]

    @property
    def moves_things(self) -> bool:
        """Whether the present version has mechanisms of motion."""
        return bool(self._layers[self._present].motion.hypotheses[0].program.mechanisms)

    @property
    def inputs(self) -> frozenset[str]:
        """Those that the laws of readings use, or the laws of things out of the arm's reach."""
        layers = self._layers[self._present]
        remote = any(residual.smooth for residual in layers.residuals)
        return layers.readings.inputs | (layers.inputs if remote else set())

    def adopt(self, number: int) -> Version:
        if number not in range(len(self.versions)):
            last = len(self.versions) - 1
            raise InputError(f"There is no version {number!r}. Give one from 0 to {last}.")
        self._present = number
        return self.present

    def write(
        self, program: Program, level: Level, known: Mapping[str, float] | None = None
    ) -> Version:
        """Until it is fitted, its parameters are drawn from their priors, or are `known`."""
        system = level.system(program)
        check_program(system)
        apart = bool(level.cell and level.readings and system.uses_readings)
        priors, share = program.parameters, _DOUBT_OF_A_GIVEN_VALUE if apart else 1
        draws = {
            name: prior.from_axis(self._rng.normal(prior.centre, share * prior.spread, DRAWS))
            for name, prior in priors.items()
        }
        guesses = {name: prior.value for name, prior in priors.items()}
        if known is not None:
            guesses |= known
            draws = {name: np.full(DRAWS, value) for name, value in guesses.items()}
        whole = Hypothesis(program, 1.0, system.stepping, guesses, draws, DRAWS)
        source = restated(program.source, known or {})
        self._written, self._known = Program.from_source() if apart else program, {}
        motion = replace(whole, program=self._written, best={}, draws={}) if apart else whole
        belief = Belief((motion,), level.bare_channels, {})
        return self._add(_Layers(belief, "" if apart else source, given=whole if apart else None))

    def add(self, fitted: Fitted, source: str) -> Version:
        """A version that was fitted elsewhere, as one program."""
        belief = replace(self._beliefs[0], hypotheses=(fitted.whole,))
        source = restated(source, fitted.whole.best) if fitted.residuals else source
        return self._add(
            _Layers(belief, source, Processes(), None, fitted.estimates, fitted.residuals)
        )

    def carry_over(self) -> None:
        """Let later fits add to the present version, and begin from what it knows of its values."""
        layers = self._layers[self._present]
        self._written = program = Program.from_source(layers.source)
        self._known = {}
        for name, each in layers.estimates.items():
            margin = max(each.hi - each.lo, _DOUBT_OF_A_GIVEN_VALUE * abs(each.median))
            ends, prior = (each.median - margin, each.median + margin), program.parameters.get(name)
            if prior and prior.low < ends[0] < ends[1] < prior.high:
                self._known[name] = ends

    def start_again(self, program: Program) -> None:
        """Let the next search add to `program`, and owe nothing to the present version."""
        self._written, self._present, self._known = program, 0, {}

    def fit(
        self,
        stretches: Sequence[Stretch],
        episodes: Sequence[ArmEpisode],
        pushes: Sequence[reenacting.Push],
        *,
        search: bool,
    ) -> Version:
        """Refit the present program, or `search` for what the last written one lacks.

        With no mechanism yet, a refit learns only friction from the arm's `pushes`, if it made any.
        The laws of readings in an arm's `episodes` are cheap to find, and are always found anew.
        """
        layers, checked = self._layers[self._present], tuple[Residual, ...]()
        rough = not self._means.fitting
        if pushes and not (search or self.moves_things or any(s.driven for s in stretches)):
            layers = self._with_friction(layers, pushes)
        elif stretches and (self.moves_things or any(s.moved for s in stretches) or not episodes):
            layers = self._with_motion(layers, stretches, search=search)
        if layers.given:
            checked = readings.residuals(episodes, layers.given.program, layers.given.best)
        refuted = [residual for residual in checked if not residual.explained]
        self.refutation = max(refuted, key=lambda residual: residual.sigmas, default=None)
        if episodes and (refuted or not checked):
            diaries = [readings.diary(episode) for episode in episodes]
            laws = find_laws(diaries, self._rng, rough=rough) if self._means.mechanisms else []
            found = written(laws, layers.source, self._rng)
            layers = replace(layers, readings=found, given=None)
            program = Program.from_source(_joined("", found))
            checked = readings.residuals(episodes, program, {})
        return self._add(layers, checked)

    def _with_friction(self, layers: _Layers, pushes: Sequence[reenacting.Push]) -> _Layers:
        kept, residuals = reenacting.reenact(pushes, self._rng, rough=not self._means.fitting)
        found = reenacting.estimates(kept, pushes[-1][0].level)
        best = {name: estimate.median for name, estimate in found.items()}
        draws = {name: np.resize(values, DRAWS) for name, values in kept.items()}
        bare = replace(layers.motion.hypotheses[0], weight=1.0, best=best, draws=draws, count=DRAWS)
        return replace(
            layers,
            motion=replace(layers.motion, hypotheses=(bare,)),
            source=reenacting.source(found),
            estimates=found,
            residuals=residuals,
        )

    def _with_motion(
        self, layers: _Layers, stretches: Sequence[Stretch], *, search: bool
    ) -> _Layers:
        rough = not self._means.fitting
        # Where nothing is fitted, only the writer can change a value.
        search |= rough and self._means.mechanisms
        present, levels = layers.motion.hypotheses[0], {s.level.name for s in stretches}
        program = self._written if search else present.program
        level = stretches[0].level
        # Other levels have other scenes, and what other levels have taught is built upon.
        if search and len(levels) > 1 and level.cell and not level.remote:
            stretches, program = stretches[::-1], Program.from_source(layers.source)
        motion = fit_motion(
            stretches,
            program,
            present.best,
            self._rng,
            search=search,
            rough=rough,
            known=self._known,
        )
        return replace(
            layers,
            motion=motion.belief,
            source=restated(motion.belief.hypotheses[0].program.source, motion.values),
            estimates=motion.estimates,
            inputs=level.system(motion.belief.hypotheses[0].program).inputs_read,
            residuals=motion.residuals,
        )

    def _add(self, layers: _Layers, checked: tuple[Residual, ...] = ()) -> Version:
        given, found = layers.given, layers.readings
        first = f"{given.program.source}\n\n" if given else ""
        draws = {**found.draws, **(given.draws if given else {})}
        best = {name: float(np.median(values)) for name, values in draws.items()}

        def whole(motion: Hypothesis) -> Hypothesis:
            if not (given or found.classes):
                return motion
            source = _joined(first + motion.program.source, found)
            own = {name: np.resize(values, motion.count) for name, values in draws.items()}
            return replace(
                motion,
                program=Program.from_source(source, (given or motion).program.filename),
                best={**motion.best, **best},
                draws={**motion.draws, **own},
            )

        belief = replace(layers.motion, hypotheses=tuple(map(whole, layers.motion.hypotheses)))
        program = belief.hypotheses[0].program
        estimates = {}
        for name, own in found.draws.items():
            median, lo, hi = np.quantile(own, [0.5, 0.05, 0.95]).tolist()
            estimates[name] = Estimate(median, lo, hi, program.parameters[name].unit, True)
        version = Version(
            len(self.versions),
            _joined(first + layers.source, found),
            program.summaries,
            {**layers.estimates, **estimates},
            (*layers.residuals, *checked),
        )
        self.versions.append(version)
        self._beliefs.append(belief)
        self._layers.append(layers)
        return self.adopt(version.number)


def _joined(source: str, found: Processes) -> str:
    if not found.classes:
        return source
    if "(Mechanism)" not in source:
        source = f'"""The physics that the scene was missing."""\n\n{IMPORTS}\n\nFORMAT = {FORMAT}'
    else:
        source = f"{source.rstrip()}\n\n\n# The laws of readings.\n\n{IMPORTS}"
    return "\n\n\n".join([source, *found.classes]) + "\n"
