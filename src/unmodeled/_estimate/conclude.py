"""From a good fit to a belief."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from unmodeled._estimate.belief import Belief, Estimate, Hypothesis, channel_facts
from unmodeled._estimate.diagnose import Residuals, Rival, Unexplained
from unmodeled._estimate.identify import estimates
from unmodeled._estimate.modes import modes
from unmodeled._estimate.optimise import held, optimise, with_best_thresholds
from unmodeled._estimate.posterior import Posterior, sample, sample_modes
from unmodeled._estimate.problem import Fit
from unmodeled._estimate.setup import Setup
from unmodeled._estimate.shooting import polished
from unmodeled._physics.engine_parameters import fitted_value
from unmodeled._physics.program import Program

_DRAWS_OF_A_RIVAL, _WORK_FOR_A_RIVAL = 48, 0.4


@dataclass(frozen=True)
class Learned:
    """`explained` says that nothing but noise is left in the residuals.

    `disturbed` is the place of an episode that `fit` leaves out, and `sole_witness` that of the
    only one which needs what the search found.
    """

    belief: Belief
    fit: Fit
    estimates: Mapping[str, Estimate]
    unexplained: list[Unexplained]
    explained: bool
    rivals: tuple[Rival, ...] = ()
    disturbed: int | None = None
    sole_witness: int | None = None


def settle(
    setup: Setup, program: Program, like: Fit, rng: np.random.Generator, *, refit: bool = True
) -> tuple[Fit, Fit]:
    """The last fit, with every doubted parameter free: under its own filter, and as scored."""
    names = setup.doubted(like.values)
    values = {name: fitted_value(setup.engine, like.values, name) for name in names} | like.values
    tracked = setup.start(program, values, like)
    if like.filter.held:
        return tracked, held(tracked.problem, tracked.point, tracked.paths, like.filter.noise)
    if not refit:
        return tracked, tracked
    first, tracked = tracked.point, optimise(with_best_thresholds(tracked))
    fit = tracked if tracked.misfit.explained else polished(tracked, rng, first).fit
    # Under a filter that is held, rows whose errors are still correlated count for less.
    scored = Fit.at(fit.problem, fit.point, replace(fit.filter, held=True))
    return Fit.at(tracked.problem, fit.point, tracked.filter), scored


def conclude(
    tracked: Fit,
    fit: Fit,
    rng: np.random.Generator,
    others: Sequence[tuple[Fit, float]] = (),
    *,
    rough: bool = False,
) -> Learned:
    """The belief that a settled fit amounts to, beside `others` at their odds against it.

    A `rough` one has the fit's own values, and no doubt.
    """
    if rough:
        posterior = Posterior(
            np.tile(fit.point, (_DRAWS_OF_A_RIVAL, 1)),
            np.zeros(len(fit.point), bool),
            chosen={
                p.name: np.full(_DRAWS_OF_A_RIVAL, fit.values[p.name]) for p in fit.problem.discrete
            },
        )
    else:
        found = modes(fit, rng)
        fit, posterior = found[0].fit, sample_modes(found, rng)
        tracked = Fit.at(fit.problem, fit.point, tracked.filter)
    residuals, total = Residuals(tracked), 1 + sum(odds for _, odds in others)
    hypotheses = [_hypothesis(tracked, posterior, 1 / total)]
    for other, odds in () if rough else others:
        drawn = sample(other, rng, _DRAWS_OF_A_RIVAL, _WORK_FOR_A_RIVAL)
        hypotheses.append(_hypothesis(other, drawn, odds / total))
    data = fit.observer.data
    facts = channel_facts(data, residuals.noise)
    for channel, drift in zip(data.measured, residuals.drifts(posterior.resolved), strict=True):
        facts[channel.key] = replace(facts[channel.key], drift=float(drift))
    belief, told = Belief(tuple(hypotheses), data.channels, facts), estimates(fit, posterior)
    return Learned(belief, tracked, told, residuals.unexplained(), bool(residuals.white.all()))


def _hypothesis(fit: Fit, posterior: Posterior, weight: float) -> Hypothesis:
    observer, points = fit.observer, posterior.points
    draws = {**fit.problem.values(points), **posterior.chosen}
    return Hypothesis(
        observer.program,
        weight,
        observer.stepping,
        fit.values,
        draws,
        len(points),
        fit.filter.noise,
    )
