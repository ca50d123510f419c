"""Choosing by the evidence how a model is stepped: its inputs, its substeps and its friction."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from unmodeled._inference.calibrate import Setup
from unmodeled._inference.data import MOST_STEPS, Data
from unmodeled._inference.optimise import converge
from unmodeled._inference.problem import Fit
from unmodeled._simulate.engine import firm_friction
from unmodeled._simulate.system import Stepping

MOST_SUBSTEPS = 256
_FINER = 4
_CLEAR_NATS = 5.0
_ITERATIONS, _PATIENCE = 15, 30
# Of more inputs than this, none is tried alone unless it helps to interpolate them all.
_FEW = 3


@dataclass(frozen=True)
class Wishes:
    """What the user has settled: by key, whether an input is `interpolated`, and the `substeps`.

    Unless it is `open`, all the rest is settled too.
    """

    interpolated: Mapping[str, bool] = field(default_factory=dict)
    substeps: int = 0
    open: bool = True

    def applied_to(self, earlier: Stepping | None, data: Data) -> Stepping:
        """The stepping to begin with. An earlier fit's values suit its inputs and substeps."""
        if earlier and not self.open:
            return earlier
        wanted = dict.fromkeys(earlier.interpolated if earlier else (), True) | {
            **self.interpolated
        }
        smooth = frozenset(key for key, value in wanted.items() if value)
        return Stepping(
            data.interval, self.substeps or (earlier.substeps if earlier else 1), smooth
        )


def stable(setup: Setup, fit: Fit, wishes: Wishes) -> Setup:
    """With shorter steps, if these blow up and shorter ones do not."""
    finer = setup
    while fit.misfit.failed and (stepping := _finer(fit, wishes)):
        finer = replace(setup, stepping=stepping)
        fit = finer.again(fit)
    return setup if fit.misfit.failed else finer


def best_stepping(setup: Setup, fit: Fit, wishes: Wishes, least_cut: float) -> tuple[Setup, Fit]:
    """Take other steppings for as long as one, refitted, is clearly better.

    It must also take away `least_cut` of some channel's squared error.
    """
    tried = {setup.stepping}

    def clearly_better(stepping: Stepping) -> Fit | None:
        if stepping in tried or setup.budget.exhausted:
            return None
        tried.add(stepping)
        trial = _refitted(replace(setup, stepping=stepping).again(fit), fit)
        return trial if _lead(trial, fit) > _CLEAR_NATS and _cut(trial, fit) > least_cut else None

    while not (fit.misfit.failed or fit.misfit.white.all()):
        if not (better := next(filter(None, map(clearly_better, _neighbours(fit, wishes))), None)):
            break
        setup, fit = replace(setup, stepping=better.problem.replay.stepping), better
    return setup, fit


def final_stepping(setup: Setup, fit: Fit) -> Stepping:
    """Real things do not creep under friction, so they stay at rest unless the logs object."""
    firm = replace(setup.stepping, no_slip=True)
    if _may_creep(fit) and _lead(replace(setup, stepping=firm).again(fit), fit) > -_CLEAR_NATS / 2:
        return firm
    return setup.stepping


def _neighbours(fit: Fit, wishes: Wishes) -> Iterator[Stepping]:
    replay = fit.problem.replay
    now, finer = replay.stepping, _finer(fit, wishes)
    open_inputs = _sampled_inputs(replay.data) - wishes.interpolated.keys()
    smooth = now.interpolated | open_inputs
    # With a step for each row, a held input and an interpolated one are the same.
    if not (replay.system.dt == replay.data.interval and replay.timetables[0].exact):
        yield replace(now, interpolated=smooth)
        for key in sorted(open_inputs) if now.interpolated or len(open_inputs) <= _FEW else ():
            yield replace(now, interpolated=now.interpolated ^ {key})
    elif finer:
        yield replace(finer, interpolated=smooth)
    if finer:
        yield finer
    if _may_creep(fit):
        yield replace(now, no_slip=True)


def _finer(fit: Fit, wishes: Wishes) -> Stepping | None:
    """None where the step is the scene's or the user's, or the law goes from row to row."""
    replay = fit.problem.replay
    system, substeps = replay.system, _FINER * replay.stepping.substeps
    longest = max(timetable.steps[-1] for timetable in replay.timetables)
    if wishes.substeps or system.scene.model.nv or (system.trace and not system.trace.timed):
        return None
    if substeps > MOST_SUBSTEPS or _FINER * longest > MOST_STEPS:
        return None
    return replace(replay.stepping, substeps=substeps)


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
    replay = fit.problem.replay
    return not replay.stepping.no_slip and bool(firm_friction(replay.system.scene, fit.values))


def _refitted(trial: Fit, present: Fit) -> Fit:
    """Unless it is no different, or it is soon plain that it will not win."""

    def hopeless(fit: Fit, gain: float) -> bool:
        return _lead(fit, present) + _PATIENCE * gain < _CLEAR_NATS

    if trial.misfit.failed or abs(_lead(trial, present)) < 1:
        return trial
    return converge(trial, iterations=_ITERATIONS, hopeless=hopeless)


def _lead(ours: Fit, theirs: Fit) -> float:
    if ours.misfit.failed or theirs.misfit.failed:
        return -np.inf if ours.misfit.failed else np.inf
    times = np.minimum(ours.misfit.correlation_times, theirs.misfit.correlation_times)
    return theirs.cost(times) - ours.cost(times)


def _cut(ours: Fit, theirs: Fit) -> float:
    after, before = (fit.misfit.squares.sum(axis=0) + 1e-300 for fit in (ours, theirs))
    return float(1 - (after / before).min())
