"""Choosing by the evidence how a model is stepped: its inputs, its substeps and its friction."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.episode import MOST_STEPS
from unmodeled._estimate.filtering.linearise import BlownUpError
from unmodeled._estimate.filtering.observer import Observer
from unmodeled._estimate.fitting.optimise import optimise, with_best_thresholds
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._estimate.fitting.shooting import Forecaster
from unmodeled._estimate.fitting.slopes import FIRST_STEP, LeastSquares
from unmodeled._logs.options import MOST_SUBSTEPS
from unmodeled._physics.program import Program
from unmodeled._simulate.engine import firm_friction
from unmodeled._simulate.system import Stepping
from unmodeled._types import Array

_FINER, _FEW_ROWS = 4, 1500
_CLEAR_NATS, _CLOSE = 5.0, 1.0
_LEAST_CUT = 0.03
"""The share of some channel's error that another stepping must take away."""
# Of more inputs than this, none is tried alone unless it helps to interpolate them all.
_FEW = 3
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SteppingOptions:
    """What the user has settled: by key, whether an input is `interpolated`, and the `substeps`."""

    interpolated: Mapping[str, bool] = field(default_factory=dict)
    substeps: int = 0

    def applied_to(self, earlier: Stepping | None, data: Data) -> Stepping:
        """The stepping to begin with. An earlier fit's values suit its inputs and substeps."""
        wanted = dict.fromkeys(earlier.interpolated if earlier else (), True) | {
            **self.interpolated
        }
        smooth = frozenset(key for key, value in wanted.items() if value)
        return Stepping(
            data.interval, self.substeps or (earlier.substeps if earlier else 1), smooth
        )


def flowing(observer: Observer, wishes: SteppingOptions) -> Stepping:
    """With no scene, a law that flows between the rows needs several steps for each.

    One step would often fit as well, but with rates that are off by half the change in a row.
    """
    now = observer.stepping
    if now.substeps >= _FINER or not _finer(observer, wishes):
        return now
    return replace(now, substeps=_FINER ** (2 if observer.shape[0] < _FEW_ROWS else 1))


def stable_start(
    setup: Setup, program: Program, values: Mapping[str, float], wishes: SteppingOptions
) -> tuple[Setup, Fit]:
    """With shorter steps if need be. Raises BlownUpError."""
    while True:
        with suppress(BlownUpError):
            if not (fit := setup.start(program, values)).misfit.failed:
                merged = setup.stepping.substeps < _FINER and fit.observer.counts.max() > 1
                if not (merged and _finer(fit.observer, wishes)):
                    return setup, fit
        if not (stepping := _finer(setup.observer(program), wishes)):
            raise BlownUpError
        setup = replace(setup, stepping=stepping)


def best_stepping(setup: Setup, fit: Fit, wishes: SteppingOptions) -> tuple[Setup, Fit]:
    """Take other steppings for as long as one, refitted, is clearly better."""
    tried = {setup.stepping}

    def clearly_better(stepping: Stepping) -> Fit | None:
        if stepping in tried or setup.budget.exhausted:
            return None
        tried.add(stepping)
        trial = _stepped(setup, fit, stepping)
        if not trial or abs(trial.lead(fit)) < 1:
            return None
        if stepping.substeps < setup.stepping.substeps:  # A gate then opens at another instant.
            trial = with_best_thresholds(trial)
        if len(trial.point) > _FEW and stepping.substeps == setup.stepping.substeps:
            steps = FIRST_STEP * trial.problem.spread
            promised = (LeastSquares.rough(trial, steps) or LeastSquares.of(trial)).promised
            if trial.lead(fit) + 2 * promised < _CLEAR_NATS:
                return None
        trial = optimise(trial, 3, lambda now, gain: now.lead(fit) + 3 * gain < _CLEAR_NATS)
        cut = (
            (fit.misfit.surprises - trial.misfit.surprises).sum(axis=0) / fit.misfit.counts.clip(1)
        ).max()
        halved = trial.misfit.excess.max() < fit.misfit.excess.max() / 2
        _log.debug(
            "%s gains %.1f nats, and leaves %s", stepping, trial.lead(fit), trial.misfit.excess
        )
        # Very fine steps slow all else, and a slight gain from them may only serve a wrong law.
        dear = stepping.substeps > max(setup.stepping.substeps, _FINER**2)
        enough = halved or (cut > _LEAST_CUT and not dear)
        return trial if trial.lead(fit) > _CLEAR_NATS and enough else None

    while not (fit.misfit.failed or fit.misfit.excess.max() < _LEAST_CUT * 3):
        if not (better := next(filter(None, map(clearly_better, _neighbours(fit, wishes))), None)):
            break
        setup, fit = replace(setup, stepping=better.observer.stepping), better
    return setup, fit


def affordable(stepping: Stepping, data: Data, wishes: SteppingOptions) -> Stepping:
    """With no more substeps than the longest log allows. They were chosen on a part of it."""
    model = data.scenes[0].model
    longest = max(episode.log.seconds for episode in data.episodes)
    rows = longest / (model.opt.timestep if model.nv else stepping.interval)
    most = wishes.substeps or max(int(MOST_STEPS / (2 * rows + 1)), 1)
    return replace(stepping, substeps=min(stepping.substeps, most))


def final_stepping(setup: Setup, fit: Fit) -> Stepping:
    """Real things do not creep under friction, so they stay at rest unless the logs object."""
    if not _may_creep(fit):
        return setup.stepping
    firm = replace(setup.stepping, no_slip=True)
    observer = replace(setup, stepping=firm).observer(fit.observer.program)
    trial = Fit.at(replace(fit.problem, observer=observer), fit.point, fit.filter)
    lead = trial.lead(fit)
    if lead > -_CLEAR_NATS / 2 and not fit.misfit.explained:
        lead = Forecaster(trial, trial).lead(Forecaster(fit, fit))
    return firm if lead > -_CLEAR_NATS / 2 else setup.stepping


def discretisation_error(fit: Fit) -> Array:
    """How far its point would move if a law that flows were stepped exactly (Richardson)."""
    observer = fit.observer
    finer = observer.stepping.substeps >= _FINER and _finer(observer, SteppingOptions())
    if not (finer and len(fit.point)) or fit.misfit.failed or observer.budget.overdue:
        return np.zeros(len(fit.point))
    other = Observer(observer.data, observer.program, finer, observer.budget)
    if other.shape != observer.shape:
        return np.zeros(len(fit.point))
    errors = replace(fit.problem, observer=other).errors(fit.point[None], fit.filter)
    linear = LeastSquares.of(fit)
    pull = linear.departure(np.zeros((1, len(fit.point))), errors)[1][0]
    return np.asarray(-linear.covariance @ pull * _FINER / (_FINER - 1))


def _stepped(setup: Setup, fit: Fit, stepping: Stepping) -> Fit | None:
    with suppress(BlownUpError):
        trial = replace(setup, stepping=stepping).start(fit.observer.program, fit.values, fit)
        # Rows that fall in one step are averaged, and such scores cannot be compared.
        return (
            trial
            if trial.observer.shape == fit.observer.shape and not trial.misfit.failed
            else None
        )
    return None


def _neighbours(fit: Fit, wishes: SteppingOptions) -> Iterator[Stepping]:
    observer = fit.observer
    now, finer = observer.stepping, _finer(observer, wishes)
    # Real motion has no steps. Once little else is missed, the engine's own may be what is.
    model, close = observer.system.scene.model, fit.misfit.excess.max() < _CLOSE
    if (
        model.nv
        and close
        and now.substeps == 1
        and not (observer.system.scene.touches or model.nhistory or wishes.substeps)
    ):
        yield replace(now, substeps=2)
    open_inputs = _sampled_inputs(observer.data) - wishes.interpolated.keys()
    smooth = now.interpolated | open_inputs
    # With a step for each row, a held input and an interpolated one are the same.
    if observer.system.dt != observer.data.interval or observer.own_rows[0].back.any():
        yield replace(now, interpolated=smooth)
        for key in sorted(open_inputs) if now.interpolated or len(open_inputs) <= _FEW else ():
            yield replace(now, interpolated=now.interpolated ^ {key})
    elif finer:
        yield replace(finer, interpolated=smooth)
    if finer:
        yield finer
        yield replace(now, substeps=1)
    if _may_creep(fit):
        yield replace(now, no_slip=True)


def _finer(observer: Observer, wishes: SteppingOptions) -> Stepping | None:
    """None where the step is the scene's or the user's, or the law goes from row to row."""
    system, substeps = observer.system, _FINER * observer.stepping.substeps
    longest = max(rows.steps[-1] for rows in observer.own_rows)
    by_rows = system.program.mechanisms and system.trace and not system.trace.timed
    if wishes.substeps or system.scene.model.nv or by_rows:
        return None
    if substeps > MOST_SUBSTEPS or _FINER * longest > MOST_STEPS:
        return None
    return replace(observer.stepping, substeps=substeps)


def _sampled_inputs(data: Data) -> frozenset[str]:
    """The keys of the inputs that change in most rows. One that does not is no smooth signal."""
    found = set()
    for channel in (channel for channel in data.channels if channel.role == "input"):
        changes = np.concatenate([np.diff(e.inputs([channel])[:, 0]) != 0 for e in data.episodes])
        # Rest before and after a recording says nothing, so only the rows after a change count.
        if (changes[1:] & changes[:-1]).sum() > changes.sum() / 2:
            found.add(channel.key)
    return frozenset(found)


def _may_creep(fit: Fit) -> bool:
    observer = fit.observer
    return not observer.stepping.no_slip and bool(firm_friction(observer.system.scene, fit.values))
