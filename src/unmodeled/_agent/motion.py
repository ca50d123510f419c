"""Fitting laws of motion to the stretches in which the arm touched nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from unmodeled._agent.notebook import Stretch
from unmodeled._agent.results import Residual
from unmodeled._discovery.cloud import carried_over, vetted
from unmodeled._discovery.learn import Learned, Method, learn
from unmodeled._inference.belief import Belief, Estimate
from unmodeled._inference.budget import Budget
from unmodeled._inference.data import Data, Episode
from unmodeled._inference.stepping import Wishes
from unmodeled._physics.program import Program
from unmodeled._task.features import Features

DRAWS = 64
_SHARE_OF_THE_WORK_IN_A_REFIT = 0.15


class _Brief(Budget):
    """A refit begins next to its answer, and so needs little of the usual work."""

    def begin(self, stage: str, until: float, allowance: float) -> None:
        super().begin(stage, until, _SHARE_OF_THE_WORK_IN_A_REFIT * allowance)


@dataclass(frozen=True)
class Motion:
    belief: Belief
    values: Mapping[str, float]
    estimates: Mapping[str, Estimate]
    residuals: tuple[Residual, ...]


def fit_motion(
    stretches: Sequence[Stretch],
    program: Program,
    best: Mapping[str, float] | None,
    rng: np.random.Generator,
    *,
    search: bool,
    rough: bool = False,
) -> Motion:
    """`best` has the last fit's values. With None, the program's guesses may be far off."""
    level, data = stretches[0].level, _data(stretches, program)
    # Things of one kind may look alike and still differ in weight.
    pushed = [s for s in stretches if s.driven]
    masses = tuple({f"body.{t.name}.mass": None for s in pushed for t in s.level.things})
    if best is None or (search and not program.mechanisms):
        guess = dict(best or {}) if level.remote else {}
    else:
        guess = carried_over(data, program, best, rng, level.stepping, masses)
    method = Method(
        program,
        search,
        free=masses,
        guess=guess,
        switched=level.remote,
        rough=rough,
        stepping=level.stepping,
        wishes=Wishes(open=False),
    )
    learned = learn(data, method, rng, Budget() if search or best is None else _Brief())
    residuals = _residuals(learned, stretches)
    belief = learned.belief if rough else _vetted(learned)
    return Motion(belief, learned.fit.values, learned.estimates, residuals)


def _data(stretches: Sequence[Stretch], program: Program) -> Data:
    channels = {channel.key: channel for s in stretches for channel in s.log.channels}
    noise = {c.key: Features(s.level).noise(c.name) for s in stretches for c in s.log.measured}
    episodes = (Episode(s.level.system(program).scene, s.log) for s in stretches)
    readings = {c.key: c for s in stretches for c in s.level.bare_channels if c.role == "reading"}
    uses_readings = any(s.level.system(program).uses_readings for s in stretches)
    unlogged = (c for key, c in readings.items() if key not in channels and uses_readings)
    return Data(tuple(episodes), tuple(channels.values()), noise, unlogged=tuple(unlogged))


def _vetted(learned: Learned) -> Belief:
    """As many draws of the likeliest program as plans use, each checked against the logs."""
    first, *others = learned.belief.hypotheses
    count = min(first.count, DRAWS)
    draws = vetted(learned.fit, first.take(np.arange(count)))
    return replace(learned.belief, hypotheses=(replace(first, draws=draws, count=count), *others))


def _residuals(learned: Learned, stretches: Sequence[Stretch]) -> tuple[Residual, ...]:
    misfit, found = learned.fit.misfit, []
    for stretch, rows, errors in zip(stretches, misfit.data.rows_of, misfit.errors, strict=True):
        sigmas = np.sqrt(np.nanmean(errors**2, axis=1)) / misfit.data.floor[rows]
        log, level, worst = stretch.log, stretch.level, int(sigmas.argmax())
        when = float(log.time[np.nan_to_num(np.abs(errors[worst])).argmax()])
        name, size = log.measured[worst].name, float(sigmas[worst])
        found.append(Residual(log.name, level.name, name, size, level.remote, when))
    return tuple(found)
