"""One log that no fit of the others accounts for, such as a run in which something was bumped."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.fitting.optimise import optimise
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._estimate.posterior.diagnose import Residuals, Unexplained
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
class OutlierLog:
    """The `setup` and `fit` of the other logs, and where that fit misses the one at `index`.

    It is `lawful` if a simple mechanism explains it, which no other log confirms or denies.
    """

    index: int
    setup: Setup
    fit: Fit
    unexplained: list[Unexplained]
    lawful: bool = False


def odd_one_out(setup: Setup, fit: Fit, plain: Fit) -> OutlierLog | None:
    """The log without which all is explained, by `fit` or by `plain`, the fit before a search."""
    if len(setup.data.episodes) <= _FEWEST_WITNESSES or fit.misfit.failed:
        return None
    left = _sigmas(fit)
    added = len(fit.observer.program.parameters) - len(plain.observer.program.parameters)
    # A state that may start anywhere in each log can follow a bump too.
    loose = len(fit.observer.program.unknown_starts) > len(plain.observer.program.unknown_starts)
    for tried in dict.fromkeys([plain] * bool(added) + [fit] * bool(left.max() > _FAR)):
        if not tried.misfit.failed and (found := _apart(setup, tried)):
            odd, missed = found
            explained = tried is not fit and left[odd.index] < _MOSTLY_EXPLAINED * missed
            return replace(odd, lawful=bool(explained and added <= _MOST_FOR_ONE_LOG and not loose))
    return None


def _apart(setup: Setup, fit: Fit) -> tuple[OutlierLog, float] | None:
    """With that log's error in sigmas. A bent fit may blame the wrong log, so two are tried."""
    program, sigmas, values = fit.observer.program, _sigmas(fit), fit.values
    for _ in range(2):
        *_, second, worst = np.argsort(sigmas).tolist()
        stands_out = sigmas[worst] > max(_STANDS_OUT * sigmas[second], _FAR / 2)
        if not (stands_out and _is_like_the_others(setup.data, worst)):
            return None
        data = replace(setup.data, episodes=_without(setup.data.episodes, worst))
        others = replace(setup, data=data, stepping=fit.observer.stepping)
        refit = optimise(others.start(program, values), 3)
        judged = replace(others, data=setup.data).start(program, refit.values, fit)
        if judged.misfit.failed:
            return None
        sigmas, values = _sigmas(judged), refit.values
        if refit.misfit.explained:
            name = setup.data.episodes[worst].log.name
            missed = [stretch for stretch in Residuals(judged).unexplained() if stretch.log == name]
            return (OutlierLog(worst, others, refit, missed), sigmas[worst]) if missed else None
        sigmas[worst] = 0
    return None


def _sigmas(fit: Fit) -> Array:
    """For each episode, the error of its worst channel in units of the noise."""
    return Residuals(fit).sigmas().max(axis=1)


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
