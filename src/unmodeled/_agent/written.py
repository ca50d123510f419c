"""Fitting a program just as it was written: first to the motion, and then to the readings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from unmodeled._agent import readings
from unmodeled._agent.motion import DRAWS, fit_motion
from unmodeled._agent.notebook import Notebook
from unmodeled._agent.results import Residual
from unmodeled._estimate import noise
from unmodeled._estimate.belief import Estimate, Hypothesis
from unmodeled._physics.parameter import Parameter
from unmodeled._physics.program import Program
from unmodeled._simulate.check import check_program
from unmodeled._task.experience import Episode
from unmodeled._task.level import Level
from unmodeled._types import Array

_DOUBT_OF_A_GUESS, _FIRST_SPREAD = 0.02, 0.5
_WALKERS, _ROUNDS = 2 * DRAWS, 12
_KNOWN_TOGETHER = ("only the", "only its", "known only")


@dataclass(frozen=True)
class Fitted:
    whole: Hypothesis
    estimates: Mapping[str, Estimate] = field(default_factory=dict)
    residuals: tuple[Residual, ...] = ()


def guessed(program: Program, level: Level, rng: np.random.Generator) -> Fitted:
    """With its guesses taken nearly at their word."""
    system, priors = level.system(program), program.parameters
    check_program(system)
    draws = {
        name: np.full(DRAWS, p.value)
        if p.choices
        else p.from_axis(rng.normal(p.centre, _DOUBT_OF_A_GUESS * p.spread, DRAWS))
        for name, p in priors.items()
    }
    guesses = {name: prior.value for name, prior in priors.items()}
    return Fitted(Hypothesis(program, 1.0, system.stepping, guesses, draws, DRAWS))


def fitted(begun: Hypothesis, notebook: Notebook, rng: np.random.Generator) -> Fitted:
    program, stretches = begun.program, list(notebook.trusted.values())
    episodes = [e for e in notebook.with_readings if e.level.system(program).uses_readings]
    found, welds = Fitted(begun), any(e.level.system(program).keeps("welds") for e in episodes)
    # A stretch begins between two touches of the arm, and does not know what is welded by then.
    if stretches and not welds:
        motion = fit_motion(stretches, program, begun.best, rng, search=False)
        if not all(residual.explained for residual in motion.residuals):
            wider = fit_motion(stretches, program, None, rng, search=False)
            motion = min(motion, wider, key=lambda m: sum(r.sigmas**2 for r in m.residuals))
        found = Fitted(motion.belief.hypotheses[0], motion.estimates, motion.residuals)
    if episodes:
        found = _with_readings(found, episodes, rng)
    checked = readings.residuals(notebook.with_readings, program, found.whole.best)
    return replace(found, residuals=(*found.residuals, *checked))


def _with_readings(found: Fitted, episodes: Sequence[Episode], rng: np.random.Generator) -> Fitted:
    whole, told = found.whole, found.estimates
    system = episodes[0].level.system(whole.program)
    free = [
        prior
        for name, prior in whole.program.parameters.items()
        if system.only(name.partition(".")[0]).uses_readings and not prior.choices
        if name not in told
        or not (told[name].identified or told[name].note.startswith(_KNOWN_TOGETHER))
    ]
    if not free:
        return found
    drawn, best = _walked(whole, free, episodes, rng)
    estimates = dict(told)
    for prior in free:
        median, lo, hi = np.quantile(drawn[prior.name], [0.5, 0.05, 0.95]).tolist()
        narrowed = prior.to_axis(drawn[prior.name]).std() < _FIRST_SPREAD / 2 * prior.spread
        estimates[prior.name] = Estimate(median, lo, hi, prior.unit, bool(narrowed))
    draws = {**whole.draws, **{name: values[: whole.count] for name, values in drawn.items()}}
    return Fitted(
        replace(whole, best={**whole.best, **best}, draws=draws), estimates, found.residuals
    )


def _walked(
    whole: Hypothesis,
    free: Sequence[Parameter],
    episodes: Sequence[Episode],
    rng: np.random.Generator,
) -> tuple[dict[str, Array], dict[str, float]]:
    """Differential evolution, in which stragglers join the leaders. Returns draws, and the best."""
    centre, spread = np.array([(p.centre, p.spread) for p in free]).T

    def named(points: Array) -> dict[str, Array]:
        return {p.name: p.from_axis(points[:, i]) for i, p in enumerate(free)}

    def costs(points: Array) -> Array:
        values = {**whole.best, **named(points)}
        misfit = sum(readings.misfit(e, whole.program, values, len(points)) for e in episodes)
        return misfit + noise.loss((points - centre) / spread / _FIRST_SPREAD).sum(axis=1)

    sizes = _FIRST_SPREAD * rng.random((_WALKERS, 1)) ** 0.5
    points = centre + sizes * spread * rng.standard_normal((_WALKERS, len(free)))
    points[0] = [p.to_axis(np.array(whole.best[p.name])) for p in free]
    cost = costs(points)
    for _ in range(_ROUNDS):
        lost = cost > cost.min() + 3 + len(free)
        leaders = rng.choice(np.flatnonzero(~lost), lost.sum())
        points[lost], cost[lost] = points[leaders], cost[leaders]
        jolt = (
            spread * 10 ** rng.uniform(-2, -0.3, (_WALKERS, 1)) * rng.standard_normal(points.shape)
        )
        step = 0.7 * (rng.permutation(points) - rng.permutation(points)) + jolt
        step *= rng.random(points.shape) < 0.5
        new = costs(points + step)
        moved = new < cost + rng.exponential(size=_WALKERS)
        points[moved], cost[moved] = (points + step)[moved], new[moved]
    best = named(points[[cost.argmin()]])
    return named(points), {name: float(values[0]) for name, values in best.items()}
