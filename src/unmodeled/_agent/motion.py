"""Fitting laws of motion to the stretches in which the arm touched nothing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from unmodeled._agent.first_laws import FirstLaws
from unmodeled._agent.notebook import Stretch
from unmodeled._agent.results import Residual
from unmodeled._discover.learn import Method, learn
from unmodeled._estimate.belief import Belief, Estimate
from unmodeled._estimate.budget import Budget
from unmodeled._estimate.cloud import vetted
from unmodeled._estimate.conclude import Learned
from unmodeled._estimate.data import Data
from unmodeled._estimate.diagnose import Residuals
from unmodeled._estimate.episode import Episode
from unmodeled._estimate.stepping import Wishes
from unmodeled._physics.program import Program
from unmodeled._task.features import Features

DRAWS = 64
_SHARE_IN_A_REFIT, _SHARE_IN_A_SEARCH = 0.15, 0.35
_ASTRAY = 3.0
"""In units of noise: the error of a first law beyond which the search is tried too."""


class _Brief(Budget):
    """With a `share` of the usual work. An agent fits often, and to few rows."""

    def __init__(self, share: float) -> None:
        super().__init__()
        self._of_the_usual = share

    def begin(self, stage: str, until: float, allowance: float) -> None:
        super().begin(stage, until, self._of_the_usual * allowance)


@dataclass(frozen=True)
class Motion:
    belief: Belief
    values: Mapping[str, float]
    estimates: Mapping[str, Estimate]
    residuals: tuple[Residual, ...]

    @property
    def error(self) -> float:
        return float(np.sqrt(np.mean([residual.sigmas**2 for residual in self.residuals])))


def fit_motion(
    stretches: Sequence[Stretch],
    program: Program,
    best: Mapping[str, float] | None,
    rng: np.random.Generator,
    *,
    search: bool,
    rough: bool = False,
    known: Mapping[str, Sequence[float]] = {},
) -> Motion:
    """`best` has the last fit's values. With None, the program's guesses may be far off.

    `known` has ranges for some values, from logs that are no longer learned from.
    """
    data, guess = _data(stretches, program), best or {}
    # Things of one kind may look alike and still differ in weight.
    pushed = [s for s in stretches if s.driven]
    masses = tuple({f"body.{t.name}.mass": None for s in pushed for t in s.level.things})
    method = Method(program, search, free=masses, guess=guess, rough=rough, empirical=False)
    method = replace(method, stepping=stretches[0].level.stepping, wishes=Wishes(open=False))

    method = replace(method, priors={n: known[n] for n in program.parameters if n in known})

    def fitted(share: float, **changes: Any) -> Motion:
        learned = learn(data, replace(method, **changes), rng, _Brief(share))
        belief = learned.belief if changes.get("rough", rough) else _vetted(learned)
        return Motion(belief, learned.fit.values, learned.estimates, _residuals(learned, stretches))

    if not search:
        return fitted(1 if best is None else _SHARE_IN_A_REFIT)
    if program.mechanisms:
        return fitted(_SHARE_IN_A_SEARCH)
    first = _first_law(
        FirstLaws(stretches), guess, partial(fitted, _SHARE_IN_A_SEARCH, search=False)
    )
    if first and first.error < _ASTRAY:
        return first
    searched = fitted(_SHARE_IN_A_SEARCH, guess={})
    return first if first and first.error < 2 * searched.error else searched


def _first_law(
    laws: FirstLaws, guess: Mapping[str, float], fitted: Callable[..., Motion]
) -> Motion | None:
    """An earlier fit's values are tried first, if they are of such a law."""
    programs, tried = laws.programs(), list[tuple[Program, Motion]]()
    starts = [(program, guess) for program in programs[:1] if guess.keys() & program.parameters]
    for program, values in (*starts, *((program, {}) for program in programs)):
        tried.append((program, fitted(start_from=program, guess=values, rough=True)))
        if all(residual.explained for residual in tried[-1][1].residuals):
            break
    if not tried:
        return None
    program, best = min(tried, key=lambda pair: pair[1].error)
    return fitted(start_from=laws.narrowed(best.values) or program, guess=best.values)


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
    observer, data, found = learned.fit.observer, learned.fit.observer.data, []
    tables = observer.split(Residuals(learned.fit).table)
    for stretch, own, rows, table in zip(
        stretches, data.rows_of, observer.own_rows, tables, strict=True
    ):
        errors = np.ma.masked_invalid(table[:, own])
        sigmas = np.sqrt((errors**2).mean(axis=0).filled(0)) / data.floor[own]
        log, level, worst = stretch.log, stretch.level, int(sigmas.argmax())
        when = float(log.time[rows.firsts[np.abs(errors[:, worst]).argmax()]])
        name, size = log.measured[worst].name, float(sigmas[worst])
        found.append(Residual(log.name, level.name, name, size, level.remote, when))
    return tuple(found)
