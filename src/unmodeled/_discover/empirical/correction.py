"""A smooth correction of the forces and rates, for what the best formula leaves.

It is fitted in the estimator's linear model, as any term is, and that model is then taken anew.
"""

import logging
from copy import copy
from dataclasses import replace
from functools import reduce
from itertools import islice

import numpy as np

from unmodeled._discover.codegen.identifiers import unused_name
from unmodeled._discover.codegen.source import with_classes
from unmodeled._discover.empirical.network import Network, descent
from unmodeled._discover.empirical.wiring import NetworkLayout
from unmodeled._discover.scoring.linear_model import Causes
from unmodeled._discover.scoring.regression import Regression
from unmodeled._discover.search.candidate import Candidate
from unmodeled._estimate.filtering.linearise import BlownUpError
from unmodeled._estimate.fitting.shooting import Forecaster
from unmodeled._types import Array

_UNITS, _ROUNDS, _ITERATIONS, _PATIENCE = 10, 6, 40, 10
_STATES = 2, 0
"""Hidden states may only learn to foretell the disturbance, so none are tried next."""
_PROMISING, _CLEARLY_BETTER = 3.0, 0.7
"""In the rows held back: the nats that earn a round, and the most of the error that is left."""
_WORK_OF_A_NUMBER, _WORK_OF_A_PRODUCT = 4e-9, 3e-11
_log = logging.getLogger(__name__)


def corrected(formula: Candidate, rng: np.random.Generator) -> Candidate | None:
    """With a correction, if one clearly improves the forecasts of logs that it has not seen."""
    if len(formula.setup.data.episodes) < 2 or not (wiring := NetworkLayout.of(formula.vocabulary)):
        return None
    starts = (_Corrected(formula, wiring, count, rng) for count in _STATES)
    return next(filter(None, map(_trained, starts)), None)


def _trained(start: "_Corrected") -> Candidate | None:
    now, best, formula = start, start, start.candidate
    unseen, budget = _held_back(formula), formula.setup.budget
    least = to_beat = _error(formula, unseen)
    for _ in range(_ROUNDS):
        if budget.exhausted or not (new := now.refitted(unseen)):
            break
        now, error = new, _error(new.candidate, unseen)
        _log.debug("A correction leaves %.2f of the error held back", error / to_beat)
        if error < least:
            best, least = now, error
    if least > _CLEARLY_BETTER * to_beat:
        return None
    last, everywhere = best.refitted(np.zeros_like(unseen)), np.ones_like(unseen)
    finalists = [each.candidate for each in (best, last) if each and _is_robust(each.candidate)]
    return min(finalists, key=lambda each: _error(each, everywhere), default=None)


def _is_robust(candidate: Candidate) -> bool:
    """Whether it also holds along its own path. A steep network may be too stiff for the steps."""
    return candidate.begun(candidate.structure, candidate.kept) is not None


def _held_back(formula: Candidate) -> Array:
    """A mask of the rows of every fourth log.

    A part of one log would not do. Its motion often repeats, and a network can learn it by heart.
    """
    counts = np.diff(formula.fit.observer.edges)
    return np.asarray(np.arange(len(counts)) % 4 == 1).repeat(counts)


def _error(candidate: Candidate, rows: Array) -> float:
    """Of forecasts in some rows, as a geometric mean over the channels and the longer horizons."""
    floor, logs = candidate.setup.data.floor, []
    for misfit in Forecaster(candidate.fit, candidate.fit).misfits[-2:]:
        if misfit.failed:
            return np.inf
        seen = misfit.seen[rows]
        squares = (np.where(seen, misfit.errors[rows], 0) ** 2).sum(axis=0) / seen.sum(axis=0).clip(
            1
        )
        logs.append(np.log(np.maximum(squares, floor**2)) / 2)
    return float(np.exp(np.mean(logs)))


class _Corrected:
    """A formula with a network of `count` hidden states, whose outputs are in units of `sizes`."""

    def __init__(
        self, formula: Candidate, wiring: NetworkLayout, count: int, rng: np.random.Generator
    ) -> None:
        self.candidate, self._base, self._wiring = formula, formula.base, wiring
        self._name = unused_name("EmpiricalCorrection", formula.fit.observer.program.names)
        states = wiring.states(formula.samples, count, rng)
        self._network = Network.silent(
            len(wiring.signals), states, _UNITS, len(wiring.outputs), rng
        )
        self._sizes: Array | None = None

    def _response(self, regression: Regression, sizes: Array, changes: Array) -> Array:
        model, causes = regression.model, []
        for term, size, own in zip(self._wiring.outputs, sizes, changes, strict=True):
            causes.append(model.through(term.effect, size * model.gains(term) * own))
        columns = regression.whitened(
            Causes(*(reduce(np.add, each) for each in zip(*causes, strict=True)))
        )
        work = _WORK_OF_A_NUMBER * len(causes) * causes[0].drift.size
        model.setup.budget.spend(work + _WORK_OF_A_PRODUCT * columns.size * columns.shape[1])
        return columns

    def _sizes_in(self, regression: Regression, x: Array, residual: Array) -> Array:
        """Those at which a change like a signal's would do as much as the residual."""
        count = len(self._wiring.outputs)
        each = (self._response(regression, one, np.tile(x, (count, 1, 1))) for one in np.eye(count))
        usual = np.array([np.linalg.norm(columns) for columns in each]) / np.sqrt(len(x))
        return np.asarray(np.linalg.norm(residual) / np.where(usual > 0, usual, np.inf))

    def refitted(self, unseen: Array) -> "_Corrected | None":
        """To all but some rows, for as long as it helps in those. None if it does not."""
        now, wiring = self.candidate, self._wiring
        try:
            regression = now.linearised([term.effect for term in wiring.outputs])
        except BlownUpError:
            return None
        misfit, x = regression.misfit, wiring.values(now.samples)
        residual = (misfit.z * misfit.weights).ravel()
        sizes = self._sizes_in(regression, x, residual) if self._sizes is None else self._sizes
        fitted = (misfit.seen & ~unseen[:, None]).ravel()
        judged = (misfit.seen & unseen[:, None]).ravel() if unseen.any() else fitted
        count = float(misfit.seen[~unseen].sum(axis=0) @ misfit.worth)
        steps = descent(
            self._network,
            x,
            residual,
            lambda d: self._response(regression, sizes, d),
            fitted,
            count,
        )

        def cost(left: Array) -> float:
            return count * judged.sum() / fitted.sum() * float(np.log(np.linalg.norm(left[judged])))

        best, least, since = self._network, (first := cost(residual)), 0
        for network, left in islice(steps, _ITERATIONS // (1 if unseen.any() else 3)):
            error = cost(left)
            since = 0 if error < least - 0.5 else since + 1
            best, least = (network, error) if error < least else (best, least)
            if since > _PATIENCE or now.setup.budget.exhausted:
                break
        _log.debug("A correction promises %.1f nats", gain := first - least)
        if gain < _PROMISING:
            return None
        best = best.pruned()
        base = with_classes(self._base, [wiring.text(self._name, best, sizes)])
        if not (found := replace(now, base=base).begun(now.structure, now.kept)):
            return None
        new = copy(self)
        new.candidate, new._network, new._sizes = found, best, sizes
        return new
