"""One log that no fit of the others accounts for, such as a run in which something was bumped."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from unmodeled._inference.calibrate import Setup
from unmodeled._inference.data import Data
from unmodeled._inference.diagnose import Unexplained, unexplained
from unmodeled._inference.optimise import descend
from unmodeled._inference.problem import Fit, Misfit
from unmodeled._types import Array

_FEWEST_WITNESSES = 2
# In sigmas, and as a multiple of the next worst log's error.
_FAR, _STANDS_OUT = 4.0, 1.5
# Mechanisms that leave less than this share of a log's error may have found physics in it,
# unless they have so many parameters that they could follow any bump.
_MOSTLY_EXPLAINED, _MOST_FOR_ONE_LOG = 0.3, 4
_INPUT_SLACK = 0.25
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class OddOne:
    """The `setup` and `fit` of the other logs, and where that fit misses the one at `index`.

    It is `lawful` if a simple mechanism explains it, which no other log confirms or denies.
    """

    index: int
    setup: Setup
    fit: Fit
    unexplained: list[Unexplained]
    lawful: bool = False


def odd_one_out(setup: Setup, fit: Fit, plain: Fit) -> OddOne | None:
    """The log without which all is explained, by `fit` or by `plain`, the fit before a search."""
    if len(setup.data.episodes) <= _FEWEST_WITNESSES or fit.misfit.failed:
        return None
    left, program = _sigmas(fit.misfit), plain.problem.replay.program
    added = len(fit.problem.replay.program.parameters) - len(program.parameters)
    options = list(dict.fromkeys([plain, fit])) if left.max() > _FAR else []
    if added and not options:
        bare = setup.start(program, setup.corrected(fit), fit.values)
        if not bare.misfit.failed and np.sort(_sigmas(bare.misfit))[-2] < _FAR:
            options = [bare]
    for tried in options:
        if not tried.misfit.failed and (found := _apart(setup, tried)):
            odd, missed = found
            explained = tried is not fit and left[odd.index] < _MOSTLY_EXPLAINED * missed
            return replace(odd, lawful=bool(explained and added <= _MOST_FOR_ONE_LOG))
    return None


def only_one_log_is_far(fit: Fit) -> bool:
    """Then there is little for a long search to find that could be trusted."""
    if len(fit.starts) <= _FEWEST_WITNESSES or fit.misfit.failed:
        return False
    *_, second, worst = np.sort(_sigmas(fit.misfit))
    return bool(second < _FAR / 2 and worst > _FAR)


def _apart(setup: Setup, fit: Fit) -> tuple[OddOne, float] | None:
    """With that log's error in sigmas. A bent fit may blame the wrong log, so two are tried."""
    program, corrected = fit.problem.replay.program, setup.corrected(fit)
    sigmas, values = _sigmas(fit.misfit), fit.values
    for _ in range(2):
        *_, second, worst = np.argsort(sigmas).tolist()
        if sigmas[worst] < _STANDS_OUT * sigmas[second] or not _is_like_the_others(
            setup.data, worst
        ):
            return None
        data = replace(setup.data, episodes=_without(setup.data.episodes, worst))
        others = replace(setup, data=data, windows=_without(setup.windows, worst))
        refit = descend(others.start(program, corrected, values), iterations=8)
        starts = (*refit.starts[:worst], 0 * fit.starts[worst], *refit.starts[worst:])
        judged = setup.start(program, corrected, refit.values, starts)
        if judged.misfit.failed:
            return None
        sigmas, values = _sigmas(judged.misfit), refit.values
        if refit.misfit.near.all():
            name = setup.data.episodes[worst].log.name
            missed = [stretch for stretch in unexplained(judged) if stretch.log == name]
            return (OddOne(worst, others, refit, missed), sigmas[worst]) if missed else None
        sigmas[worst] = 0
    return None


def _sigmas(misfit: Misfit) -> Array:
    """For each episode, the error of its worst channel in units of the noise."""
    data, found = misfit.data, []
    for rows, squares, errors in zip(data.rows_of, misfit.squares, misfit.errors, strict=True):
        means = squares[rows] / np.isfinite(errors).sum(axis=1).clip(1)
        found.append((np.sqrt(means) / misfit.white_noise[rows]).max(initial=0))
    return np.array(found)


def _is_like_the_others(data: Data, index: int) -> bool:
    """A log that alone measures something, or alone tries some input, may show real physics."""
    own, others = data.episodes[index], _without(data.episodes, index)
    for channel in own.channels:
        seen = (np.isfinite(e.log.columns((channel,))).any() for e in others)
        if sum(seen) < _FEWEST_WITNESSES:
            return False
    inputs = own.log.inputs
    tried, usual = own.inputs(inputs), np.vstack([episode.inputs(inputs) for episode in others])
    slack = _INPUT_SLACK * np.ptp(usual, axis=0)
    return bool(((tried >= usual.min(axis=0) - slack) & (tried <= usual.max(axis=0) + slack)).all())


def _without(items: Sequence[_Item], index: int) -> tuple[_Item, ...]:
    return (*items[:index], *items[index + 1 :])
