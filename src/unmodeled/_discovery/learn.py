"""From episodes to a belief: calibrate the engine, search for what is missing, and draw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from unmodeled._discovery.search import search
from unmodeled._discovery.switched import ASTRAY, search_by_switches
from unmodeled._discovery.write_up import Verdict
from unmodeled._errors import InputError, choices
from unmodeled._inference.belief import Belief, Estimate, Hypothesis, channel_facts
from unmodeled._inference.budget import Budget
from unmodeled._inference.calibrate import Setup, calibrate, choose_windows, settle
from unmodeled._inference.data import Data
from unmodeled._inference.diagnose import Rival, Unexplained, drifts, noises, unexplained
from unmodeled._inference.disturbance import odd_one_out
from unmodeled._inference.identify import estimates
from unmodeled._inference.modes import modes
from unmodeled._inference.posterior import Posterior, sample, sample_modes
from unmodeled._inference.problem import Fit
from unmodeled._inference.stepping import Wishes, best_stepping, final_stepping, stable
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.parameter import Parameter
from unmodeled._physics.program import Program
from unmodeled._simulate.check import check_program
from unmodeled._simulate.system import Stepping, System

# Each stage ends at this share of the job. It may spend this much work, or on large data this many
# simulations of every log.
_CALIBRATING, _SEARCHING, _COMPARING, _SETTLING, _DRAWING = (
    (0.15, 16, 150),
    (0.72, 56, 500),
    (0.75, 3, 60),
    (0.8, 5, 80),
    (0.9, 6, 200),
)
# The share of a channel's squared error that another stepping must remove. Before a search it could
# do a little of a missing mechanism's work, such as a delay's.
_LEAST_CUT, _CUT_AMID_MISSING_PHYSICS = 0.05, 0.5
_DRAWS_OF_A_RIVAL, _WORK_FOR_A_RIVAL = 48, 0.4


@dataclass(frozen=True)
class Method:
    """`fix` holds parameters at a value, or with None at the one that they have.

    `free` adds some of the engine's. A refit begins at `guess`, such as the last best fit.
    `priors` has ranges that hold nine tenths of some parameters' priors.
    With `wary`, one log that disagrees with all the others is left out.
    With `switched`, on/off inputs push bodies about, and a search by simulation comes first.
    `stepping` is the one to begin with, from which the evidence may depart within the `wishes`.
    A `rough` result has the search's own values, and no posterior.
    """

    start_from: Program = field(default_factory=Program.from_source)
    search: bool = True
    fix: Mapping[str, float | None] = field(default_factory=dict)
    free: tuple[str, ...] = ()
    guess: Mapping[str, float] = field(default_factory=dict)
    wary: bool = False
    switched: bool = False
    stepping: Stepping | None = None
    wishes: Wishes = field(default_factory=Wishes)
    priors: Mapping[str, Sequence[float]] = field(default_factory=dict)
    rough: bool = False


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


def learn(data: Data, method: Method, rng: np.random.Generator, budget: Budget) -> Learned:
    """Leaves the last tenth of the budget's progress to the caller."""
    program, wishes = method.start_from, method.wishes
    stepping = wishes.applied_to(method.stepping, data)
    for i, scene in enumerate(data.scenes):
        check_program(
            System(scene, program, data.channels + data.unlogged, stepping), strict=i == 0
        )
    fixed = _fixed(data, method)
    windows = choose_windows(data, program, stepping, fixed, budget)
    priors = {
        name: _known(data, method)[name].within(*ends) for name, ends in method.priors.items()
    }
    freed = (*method.free, *(name for name in priors if name not in fixed))
    setup = Setup(data, windows, stepping, budget, fixed, freed, priors)

    def begin(stage: str, until: float, work: float, simulations: float) -> None:
        replay = setup.replay(program)
        budget.begin(stage, until, max(work, simulations * (replay.work(2) - replay.work(1))))

    begin("fitting the scene's own parameters", *_CALIBRATING)
    if program.mechanisms and wishes.open:
        setup = stable(setup, setup.start(program, method.guess, method.guess), wishes)
    anew = method.search and method.switched
    plain = setup.start(program) if anew else calibrate(setup, program, rng, method.guess)
    if method.search and wishes.open:
        setup, plain = best_stepping(setup, plain, wishes, _CUT_AMID_MISSING_PHYSICS)
    verdict = Verdict(plain)
    if method.search:
        begin("looking for what is missing", *_SEARCHING)
        found = search_by_switches(setup, plain, method.guess, rng) if anew else None
        if not found or found.fit.misfit.beyond_noise > ASTRAY:
            verdict = search(setup, plain, rng)
        if found and not verdict.fit.misfit.beyond_noise < found.fit.misfit.beyond_noise / 2:
            verdict = found
    if verdict.fit.misfit.failed:
        culprit = f"{program.filename} and its first guesses" if program.mechanisms else "the scene"
        raise InputError(
            f"The simulation blows up on these logs. Check {culprit}, and the logs' units. "
            "A very stiff force may need a smaller timestep."
        )
    if method.rough:
        return _as_found(verdict.fit)
    begin("comparing the logs", *_COMPARING)
    odd = odd_one_out(setup, verdict.fit, plain) if method.wary else None
    if odd and not odd.lawful:
        setup, verdict = odd.setup, Verdict(odd.fit)
    begin("refining the fit", *_SETTLING)
    fit = verdict.fit
    if wishes.open:
        setup, fit = best_stepping(setup, fit, wishes, _LEAST_CUT)
    fit = settle(setup, fit)
    begin("drawing from the posterior", *_DRAWING)
    learned = replace(conclude(fit, rng, verdict.others), rivals=verdict.rivals)
    if wishes.open:
        first, *others = learned.belief.hypotheses
        first = replace(first, stepping=final_stepping(setup, learned.fit))
        learned = replace(learned, belief=replace(learned.belief, hypotheses=(first, *others)))
    if odd and not odd.lawful:
        missed = [*odd.unexplained, *learned.unexplained]
        return replace(learned, unexplained=missed, disturbed=odd.index)
    return replace(learned, sole_witness=odd.index) if odd else learned


def conclude(
    fit: Fit, rng: np.random.Generator, others: Sequence[tuple[Fit, float]] = ()
) -> Learned:
    """The belief that a finished fit amounts to, beside `others` at their odds against it."""
    found = modes(fit, rng)
    fit, posterior, data = found[0].fit, sample_modes(found, rng), fit.misfit.data
    drift, total = drifts(fit, posterior.resolved), 1 + sum(odds for _, odds in others)
    hypotheses = [_hypothesis(fit, posterior, 1 / total)]
    for other, odds in others:
        drawn = sample(other, rng, _DRAWS_OF_A_RIVAL, _WORK_FOR_A_RIVAL)
        hypotheses.append(_hypothesis(other, drawn, odds / total))
    facts = channel_facts(data, noises(fit))
    facts = {key: replace(fact, drift=drift.get(key, 0.0)) for key, fact in facts.items()}
    belief = Belief(tuple(hypotheses), data.channels, facts)
    explained = bool(fit.misfit.white.all())
    return Learned(belief, fit, estimates(fit, posterior), unexplained(fit), explained)


def _as_found(fit: Fit) -> Learned:
    replay, data, values = fit.problem.replay, fit.misfit.data, fit.values
    draws = {name: np.full(_DRAWS_OF_A_RIVAL, value) for name, value in values.items()}
    only = Hypothesis(replay.program, 1.0, replay.stepping, values, draws, _DRAWS_OF_A_RIVAL)
    belief = Belief((only,), data.channels, channel_facts(data, noises(fit)))
    units = {name: own.unit for name, own in replay.program.parameters.items()}
    told = {name: Estimate(v, v, v, units.get(name, ""), False) for name, v in values.items()}
    return Learned(belief, fit, told, unexplained(fit), bool(fit.misfit.white.all()))


def _hypothesis(fit: Fit, posterior: Posterior, weight: float) -> Hypothesis:
    replay, points = fit.problem.replay, posterior.points
    draws = {**fit.problem.values(points), **posterior.chosen}
    return Hypothesis(replay.program, weight, replay.stepping, fit.values, draws, len(points))


def _known(data: Data, method: Method) -> dict[str, Parameter]:
    known = {n: p.prior for scene in data.scenes for n, p in engine_parameters(scene).items()}
    return known | method.start_from.parameters


def _fixed(data: Data, method: Method) -> dict[str, float]:
    known = _known(data, method)
    for flag, names in (("--fix", method.fix), ("--free", method.free), ("--prior", method.priors)):
        for name in names:
            if name not in known:
                hint = choices(name, known, "parameters")
                raise InputError(f"{flag} {name}: there is no such parameter. {hint}")
    for name in method.free:
        if name in method.fix:
            raise InputError(f"{name} is given to both --fix and --free. Remove one of them.")
    for name, ends in method.priors.items():
        low, high = known[name].low, known[name].high
        if len(ends) != 2 or known[name].choices or not low < ends[0] < ends[1] < high:
            raise InputError(f"--prior {name}: give LO:HI, with {low:g} < LO < HI < {high:g}.")
    for name, value in method.fix.items():
        low, high = known[name].low, known[name].high
        if value is not None and not (np.isfinite(value) and low <= value <= high):
            raise InputError(f"--fix {name}={value:g}: give a value between {low:g} and {high:g}.")
        if value is not None and (allowed := known[name].choices) and value not in allowed:
            listed = ", ".join(f"{choice:g}" for choice in allowed)
            raise InputError(f"--fix {name}={value:g}: give one of its choices, {listed}.")
    return {
        name: known[name].value if value is None else value for name, value in method.fix.items()
    }
