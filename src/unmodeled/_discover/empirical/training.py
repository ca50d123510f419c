"""Fitting a modal model to free runs of some logs, by Levenberg-Marquardt.

Such a model has long curved valleys, which geodesic acceleration follows in far fewer steps
(Transtrum and Sethna, 2012). The priors of its groups of weights are set by the evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from unmodeled._discover.empirical.modal import GROUPS, POLES, STARTS, ModalModel, ModalRun
from unmodeled._discover.empirical.records import FIRST_ROWS, ScaledLog
from unmodeled._estimate.budget import Budget
from unmodeled._estimate.filtering.noise import correlation_time
from unmodeled._types import Array

_PRECISIONS = np.array([0.05, 0.1, 3.0, 0.5, 3.0, 0.3, 2.0])
"""At first, by group. All signals have a deviation of 1."""
_WARM_UP, _NOW_AND_THEN = 9, 3
"""In iterations: until the evidence sets the priors, and how often it then does."""
_FEWEST_INDEPENDENT, _SETTLED, _TRIES = 100, 0.03, 10
_PROBE, _MOST_ACCELERATION = 0.1, 1.5
"""As shares of a step: that which shows its curvature, and the longest correction of it."""
_STARTS_TRIED, _ROWS_OF_A_START = 30, 200
_LEAST_SPREAD, _OF_FIRST_READINGS = 0.02, 9.0
_WORK_OF_A_LOG, _WORK_OF_A_STEP, _WORK_OF_A_PRODUCT = 5e-4, 3e-7, 1e-10


@dataclass(frozen=True, eq=False)
class Trained:
    """A model on some records, after so many `iterations`. Its priors are about a `centre`."""

    model: ModalModel
    records: Sequence[ScaledLog]
    centre: ModalModel
    precisions: Array
    iterations: int = 0

    @classmethod
    def of(cls, model: ModalModel, records: Sequence[ScaledLog]) -> "Trained":
        centre = replace(model.with_weights(0 * model.weights), poles=model.poles)
        return cls(model, records, centre, _PRECISIONS)

    @cached_property
    def runs(self) -> list[ModalRun]:
        pairs = zip(self.model.starts, self.records, strict=True)
        return [self.model.run(start, record.inputs) for start, record in pairs]

    @cached_property
    def errors(self) -> Array:
        """(rows, readings), log after log."""
        pairs = zip(self.records, self.runs, strict=True)
        return np.concatenate([record.errors(run.outputs) for record, run in pairs])

    @property
    def states(self) -> Array:
        """(steps, order), log after log."""
        return np.concatenate([run.signals[:, : self.model.order] for run in self.runs])

    @cached_property
    def fitted(self) -> Array:
        return np.concatenate([record.fitted for record in self.records])

    @cached_property
    def sizes(self) -> Array:
        """Each reading's RMS error where it is fitted."""
        return rms(self.errors, self.fitted)

    @cached_property
    def independent(self) -> Array:
        """How many of each reading's fitted errors are."""
        z, ends = self.errors / self.sizes, np.cumsum([len(r.fitted) for r in self.records])
        times = [
            correlation_time(np.split(own, ends[:-1])) for own in np.where(self.fitted, z, np.nan).T
        ]
        return np.asarray(self.fitted.sum(axis=0) / times)

    @cached_property
    def fragility(self) -> float:
        """How many times its error grows if the inputs are as noisy as it is wrong.

        A fit may use motions that the logs never stirred, and ring or run away on the next log.
        """
        rng, size, squares = np.random.default_rng(0), self.sizes.mean(), []
        for start, record, run in zip(self.model.starts, self.records, self.runs, strict=True):
            noise = np.pad(rng.normal(0, size, record.inputs[:, 1:].shape), ((0, 0), (0, 1)))
            other = self.model.run(start + rng.normal(0, size, len(start)), record.inputs + noise)
            squares.append((other.outputs - run.outputs) ** 2)
        return float(np.sqrt(1 + np.concatenate(squares).mean() / size**2))

    @property
    def unlike(self) -> float:
        """The variance that the logs' first readings allow their starts. One log allows any."""
        if len(self.records) == 1:
            return np.inf
        firsts = np.array([record.evenly()[1][0] for record in self.records])
        return float(_OF_FIRST_READINGS * firsts.var(axis=0).max() + _LEAST_SPREAD**2)

    @cached_property
    def _by_the_start(self) -> Array:
        """(steps, readings, order): the slopes of the first log's outputs."""
        own = self.model.groups[self.model.columns(0)] == STARTS
        return np.asarray(self.model.slopes(self.runs[0], self.records[0].steps)[..., own])

    @cached_property
    def ambiguity(self) -> float:
        """The RMS error that is left of a doubtful start, once a log's first rows are seen."""
        slopes = self._by_the_start * self.usual_start()[1]
        seen = (slopes[:FIRST_ROWS] / self.sizes[:, None]).reshape(-1, self.model.order)
        if not np.isfinite(slopes**2).all():
            return np.inf
        left = np.linalg.pinv(seen.T @ seen + np.eye(self.model.order), hermitian=True)
        return float(np.sqrt((slopes @ left * slopes).sum(axis=2).mean()))

    def usual_start(self) -> tuple[Array, Array]:
        """Means and spreads: as the logs began, or if those are few, wherever it has been.

        Two states may move together and cancel, so none gets a spread that does more than all do.
        Together they move the readings no further than the logs' first ones differ.
        """
        model, states = self.model, self.states
        few = min(1 / len(self.records) ** 2, self.unlike)
        covariance = (few + _LEAST_SPREAD**2) * np.cov(states.T, ddof=0)
        covariance = np.atleast_2d(covariance + np.cov(model.starts.T, ddof=0))
        slopes = self._by_the_start.reshape(-1, model.order)
        gramian = slopes.T @ slopes
        most = (gramian * covariance).sum() / (np.diag(gramian) + 1e-300)
        means = few * states.mean(axis=0) + (1 - few) * model.starts.mean(axis=0)
        variances = np.minimum(np.diag(covariance), most)
        shown = variances @ np.diag(gramian) / len(slopes) + 1e-300
        return means, np.sqrt(variances * min(self.unlike / _OF_FIRST_READINGS / shown, 1)) + 1e-6

    def on(self, records: Sequence[ScaledLog], dt: float) -> "Trained":
        """With each of other logs begun from the best of the states that it has been in."""
        model, states = replace(self.model, dt=dt), self.states
        tried = [*model.starts[:_STARTS_TRIED], *states[:: len(states) // _STARTS_TRIED + 1]]

        def best_start(record: ScaledLog) -> Array:
            steps, measured = (
                t[:_ROWS_OF_A_START] for t in (record.rows.steps, record.rows.measured)
            )
            runs = (model.run(x, record.inputs[: steps[-1] + 1]).outputs[steps] for x in tried)
            return tried[int(np.argmin([np.nansum((y - measured) ** 2) for y in runs]))]

        starts = np.array([*map(best_start, records)])
        centre = replace(self.centre, starts=np.resize(self.centre.starts, starts.shape))
        return replace(self, model=replace(model, starts=starts), records=records, centre=centre)


def rms(errors: Array, mask: Array) -> Array:
    return np.asarray(np.sqrt(((errors * mask) ** 2).sum(axis=0) / mask.sum(axis=0).clip(1)) + 1e-9)


class _Linearised:
    """About one model, with errors that are weighted to count for so many by reading."""

    def __init__(self, now: Trained, counts: Array) -> None:
        model, self._counts = now.model, counts
        self._weights = now.fitted * np.sqrt(counts / now.fitted.sum(axis=0).clip(1)) / now.sizes
        self._ends = np.cumsum([len(record.fitted) for record in now.records])[:-1]
        self.information, self._slopes = np.zeros((len(model.weights),) * 2), []
        logs = zip(now.records, now.runs, np.split(self._weights, self._ends), strict=True)
        for i, (record, run, weights) in enumerate(logs):
            slopes, at = record.at_rows(model.slopes(run, record.steps)), model.columns(i)
            slopes *= weights[..., None]
            self._slopes.append((slopes := slopes.reshape(-1, len(at)), at))
            self.information[np.ix_(at, at)] += slopes.T @ slopes

    def gradient(self, errors: Array) -> Array:
        found, parts = np.zeros(len(self.information)), np.split(errors * self._weights, self._ends)
        for (slopes, at), own in zip(self._slopes, parts, strict=True):
            found[at] += own.ravel() @ slopes
        return found

    def cost(self, other: Trained) -> float:
        """Twice the negative log posterior."""
        away = other.model.weights - other.centre.weights
        return float(2 * self._counts @ np.log(other.sizes) + _prior(other) @ away**2)


def _prior(now: Trained) -> Array:
    return np.asarray(now.precisions[now.centre.groups])


def _by_the_evidence(now: Trained, information: Array) -> Trained:
    """MacKay's update of the priors. Several logs also show where and how widely logs start."""
    groups, prior, centre = now.centre.groups, _prior(now), now.centre
    values, vectors = np.linalg.eigh(information / np.sqrt(np.outer(prior, prior)))
    pinned = vectors**2 @ (1 - 1 / (1 + values.clip(0)))
    if alike := len(now.records) > 1:
        centre = replace(centre, starts=0 * centre.starts + now.model.starts.mean(axis=0))
    counts, squares = (
        np.bincount(groups, own, len(GROUPS))
        for own in (pinned, (now.model.weights - centre.weights) ** 2)
    )
    old = now.precisions
    new = ((counts + 1) / (squares + 1 / old)).clip(old / 2, 2 * old)
    kept = [POLES, *[STARTS] * (not alike)]
    new[kept] = old[kept]
    new[STARTS] = max(new[STARTS], 1 / now.unlike)
    other = replace(now, centre=centre, precisions=new)
    vars(other).update(runs=now.runs, errors=now.errors)
    return other


def _stepped(now: Trained, linear: _Linearised, damping: float) -> Trained | None:
    weights, prior = now.model.weights, _prior(now)
    brake = damping * np.median(np.diag(linear.information))
    try:
        factor = cho_factor(linear.information + np.diag(prior + brake), check_finite=False)
    except LinAlgError:
        return None

    def moved(step: Array) -> Trained:
        model = now.model.with_weights(weights + step)
        return replace(now, model=model, iterations=now.iterations + 1)

    gradient = linear.gradient(now.errors) + prior * (weights - now.centre.weights)
    step = -cho_solve(factor, gradient, check_finite=False)
    rise = linear.gradient(moved(_PROBE * step).errors - now.errors) / _PROBE
    curvature = 2 / _PROBE * (rise - linear.information @ step)
    acceleration = -cho_solve(factor, curvature, check_finite=False)
    if np.linalg.norm(acceleration) < _MOST_ACCELERATION * np.linalg.norm(step):
        step += acceleration / 2
    return new if linear.cost(new := moved(step)) < linear.cost(now) else None


def work_of(model: ModalModel, records: Sequence[ScaledLog]) -> float:
    """Of one iteration."""
    width, steps = len(model.columns(0)), sum(len(record.inputs) for record in records)
    cells = sum(record.fitted.size for record in records)
    products = width * (2 * steps * model.order * (model.order + 1) + cells * width)
    work = _WORK_OF_A_LOG * (len(records) + 1) + _WORK_OF_A_STEP * steps
    return work + _WORK_OF_A_PRODUCT * (products + 5 * len(model.weights) ** 3)


def trained(now: Trained, iterations: int, budget: Budget) -> Trained:
    """After so many more iterations, or fewer if it settles."""
    damping, model, rows = 1e-2, now.model, now.fitted.sum(axis=0)
    for iteration in range(iterations):
        if iteration and budget.overdue:
            break
        budget.spend(work_of(model, now.records))
        if anew := not iteration % _NOW_AND_THEN:
            counts = np.maximum(now.independent, np.minimum(rows, _FEWEST_INDEPENDENT))
        if not np.isfinite((linear := _Linearised(now, counts)).information).all():
            break
        warm = now.iterations >= _WARM_UP or not model.units
        now = _by_the_evidence(now, linear.information) if anew and warm and iteration else now
        for _ in range(_TRIES):
            if new := _stepped(now, linear, damping):
                break
            damping = max(4 * damping, 1e-10)
        if not new:
            break
        gain, now, damping = linear.cost(now) - linear.cost(new), new, damping / 4
        if warm and gain < _SETTLED:
            break
    return now
