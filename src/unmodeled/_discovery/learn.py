"""From episodes to a belief: calibrate the engine, search for what is missing, and draw."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from unmodeled._discovery.search import search
from unmodeled._errors import InputError, choices
from unmodeled._inference.belief import Belief, Estimate, Hypothesis, channel_facts
from unmodeled._inference.budget import Budget
from unmodeled._inference.calibrate import Setup, calibrate, choose_windows, settle
from unmodeled._inference.data import Data
from unmodeled._inference.diagnose import Rival, Unexplained, drifts, estimates, unexplained
from unmodeled._inference.posterior import sample
from unmodeled._inference.problem import Fit
from unmodeled._inference.replay import Replay
from unmodeled._physics.check import check_program
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.program import Program
from unmodeled._physics.simulator import System

# Each stage ends at this share of the job. It may spend this much work, or on large data this many
# simulations of every log.
_CALIBRATING, _SEARCHING, _SETTLING, _DRAWING = (
    (0.15, 16, 150),
    (0.72, 36, 500),
    (0.8, 5, 80),
    (0.9, 6, 200),
)


@dataclass(frozen=True)
class Method:
    """`fix` holds parameters at a value, or with None at the one that they have.

    `free` adds some of the engine's. A refit begins at `guess`, such as the last best fit.
    """

    start_from: Program = field(default_factory=Program.from_source)
    search: bool = True
    fix: Mapping[str, float | None] = field(default_factory=dict)
    free: tuple[str, ...] = ()
    guess: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Learned:
    """`explained` says that nothing but noise is left in the residuals."""

    belief: Belief
    fit: Fit
    estimates: Mapping[str, Estimate]
    unexplained: list[Unexplained]
    explained: bool
    rivals: tuple[Rival, ...] = ()


def learn(data: Data, method: Method, rng: np.random.Generator, budget: Budget) -> Learned:
    """Leaves the last tenth of the budget's progress to the caller."""
    program = method.start_from
    for i, scene in enumerate(data.scenes):
        check_program(System(scene, program, data.channels, data.period), strict=i == 0)
    fixed = _fixed(data, method)
    windows = choose_windows(data, program, fixed, budget)
    setup = Setup(data, windows, data.period, budget, fixed, method.free)
    replay = Replay(data, windows, program, data.period, budget)
    each = replay.work(2) - replay.work(1)

    def begin(stage: str, until: float, work: float, simulations: float) -> None:
        budget.begin(stage, until, max(work, simulations * each))

    begin("fitting the scene's own parameters", *_CALIBRATING)
    fit, rivals = calibrate(setup, program, rng, method.guess), tuple[Rival, ...]()
    if method.search:
        begin("looking for what is missing", *_SEARCHING)
        verdict = search(setup, fit, rng)
        fit, rivals = verdict.fit, verdict.rivals
    if fit.misfit.failed:
        culprit = f"{program.filename} and its first guesses" if program.mechanisms else "the scene"
        raise InputError(
            f"The simulation blows up on these logs. Check {culprit}, and the logs' units. "
            "A very stiff force may need a smaller timestep."
        )
    begin("refining the fit", *_SETTLING)
    fit = settle(setup, fit)
    begin("drawing from the posterior", *_DRAWING)
    return replace(conclude(fit, rng), rivals=rivals)


def conclude(fit: Fit, rng: np.random.Generator) -> Learned:
    """The belief that a finished fit amounts to."""
    posterior, data, replay = sample(fit, rng), fit.misfit.data, fit.problem.replay
    draws, drift = fit.problem.values(posterior.points), drifts(fit)
    hypothesis = Hypothesis(
        replay.program, 1.0, replay.period, fit.values, draws, len(posterior.points)
    )
    facts = channel_facts(data, fit.misfit.white_noise)
    facts = {key: replace(fact, drift=drift.get(key, 0.0)) for key, fact in facts.items()}
    belief = Belief((hypothesis,), data.channels, facts)
    explained = bool(fit.misfit.white.all())
    return Learned(belief, fit, estimates(fit, posterior), unexplained(fit), explained)


def _fixed(data: Data, method: Method) -> dict[str, float]:
    known = {n: p.prior for scene in data.scenes for n, p in engine_parameters(scene).items()}
    known |= method.start_from.parameters
    for flag, names in (("--fix", method.fix), ("--free", method.free)):
        for name in names:
            if name not in known:
                hint = choices(name, known, "parameters")
                raise InputError(f"{flag} {name}: there is no such parameter. {hint}")
    for name in method.free:
        if name in method.fix:
            raise InputError(f"{name} is given to both --fix and --free. Remove one of them.")
    for name, value in method.fix.items():
        low, high = known[name].low, known[name].high
        if value is not None and not (np.isfinite(value) and low <= value <= high):
            raise InputError(f"--fix {name}={value:g}: give a value between {low:g} and {high:g}.")
    return {
        name: known[name].value if value is None else value for name, value in method.fix.items()
    }
