"""Forecasts of the training logs. A model is used free-running, and so that is its last test.

Where a model is wrong, the values that predict one row best are not those that forecast best.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unmodeled._estimate.filtering.linearise import BlownUpError
from unmodeled._estimate.fitting.cross_validation import optimism
from unmodeled._estimate.fitting.ensemble_descent import home_in, is_rough
from unmodeled._estimate.fitting.likelihood import ROWS_OF_AN_ERROR, Misfit
from unmodeled._estimate.fitting.modes import modes
from unmodeled._estimate.fitting.optimise import descend, filtered, optimise, with_best_thresholds
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._logs.log import Channel
from unmodeled._types import Array

_FEWEST_ROWS, _FURTHER, _MOST_HORIZONS = 12, 4, 4
_FEW_FORECASTS = 4
_OVERFITTED = 1.7
"""The factor by which its errors grow on parts of the logs that are held back."""
_ROWS_OF_A_PRIOR = 3.0
"""The other bodies' errors count as so many rows of a body's own. To fit it far better than any of
them is to follow the quirks of its logs."""
_ASTRAY = 0.15
"""The share of a joint's range by which a forecast misses once it has lost its log."""
_ITERATIONS, _A_LONG_WAY = 12, 0.05
INDEPENDENT = 20, 100
"""The fewest and the most rows that a channel counts for in forecasts."""


def independent_rows(counts: Array, worth: Array) -> Array:
    """For how many of its rows each channel counts. A short log may count for fewer yet."""
    fewest = np.minimum(counts / ROWS_OF_AN_ERROR, INDEPENDENT[0])
    return np.clip(counts * worth, fewest, INDEPENDENT[1])


def horizons(tracked: Fit) -> list[int]:
    """In rows, up to the longest log."""
    longest = int(np.diff(tracked.observer.edges).max())
    found = [-(-longest // _FURTHER**i) for i in range(_MOST_HORIZONS)]
    return [rows for rows in found[::-1] if rows >= min(_FEWEST_ROWS, longest)]


def shot(tracked: Fit, horizon: int, point: Array | None = None) -> Fit:
    """With no correction, except that every so many rows the state is the smoothed one."""
    if tracked.filter.free:
        return tracked if point is None else Fit.at(tracked.problem, point, tracked.filter)
    resets = []
    for section, path in zip(tracked.observer.sections, tracked.paths, strict=True):
        coordinates, counts = section.coordinates, np.diff(section.edges)
        due = np.concatenate([np.arange(count) % horizon == 0 for count in counts])
        estimated = coordinates.places(np.ones(len(coordinates.active), bool))
        resets.append(np.where(np.outer(due, estimated), path, np.nan))
    filter = replace(tracked.filter, resets=resets, held=True)
    return Fit.at(tracked.problem, tracked.point if point is None else point, filter)


@dataclass(frozen=True, eq=False)
class Forecaster:
    """A `fit` to be judged by forecasts that begin from the path of a `tracked` one."""

    tracked: Fit
    fit: Fit

    @cached_property
    def shots(self) -> list[Fit]:
        """At each horizon."""
        return [shot(self.tracked, rows, self.fit.point) for rows in horizons(self.tracked)]

    @property
    def misfits(self) -> list[Misfit]:
        return [each.misfit for each in self.shots]

    @cached_property
    def optimism(self) -> Array:
        """(horizons, channels)."""
        if self.tracked.filter.free:
            return np.tile(optimism(self.shots[0]), (len(self.shots), 1))
        return np.array([optimism(each) for each in self.shots])

    @property
    def worst(self) -> float:
        """The error of its worst channel in units of noise, as a geometric mean over horizons."""
        noise = self.tracked.observer.data.noise
        sizes = [np.inf if m.failed else (m.sizes / noise).max() for m in self.misfits]
        return float(np.exp(np.log(sizes).mean()))

    def lead(self, other: "Forecaster", *, held_back: bool = False) -> float:
        """In nats, as a mean over the horizons. The longer count more, if they recur enough."""
        leads, vectors = [], _vectors(self.tracked.observer.data.measured)
        firsts = [self.tracked.observer.data.measured[at] for at in vectors.argmax(axis=1)]
        for i, (ours, theirs) in enumerate(zip(self.misfits, other.misfits, strict=True)):
            if ours.failed or theirs.failed:
                leads.append(1e6 * (theirs.failed - ours.failed))
                continue
            own, others = (
                vectors @ (each.misfits[i].sizes * (each.optimism[i] if held_back else 1)) ** 2
                for each in (self, other)
            )
            independent = independent_rows(ours.counts, np.sqrt(ours.worth * theirs.worth))
            shares = vectors * ours.sizes * theirs.sizes
            shares /= shares.sum(axis=1, keepdims=True)
            counts = shares @ independent / np.linalg.norm(shares, axis=1)
            leads.append(gained(own, others, counts, firsts))
        lengths = np.diff(self.tracked.observer.edges)
        forecasts = np.array([np.ceil(lengths / rows).sum() for rows in horizons(self.tracked)])
        weights = np.arange(1, len(leads) + 1) * forecasts / (forecasts + _FEW_FORECASTS)
        data = self.tracked.observer.data
        sizes = [
            [0 * data.noise if m.failed else m.sizes for m in f.misfits] for f in (self, other)
        ]
        weights *= foreseeable(np.array(sizes), data.ranges, data.measured)
        return float(np.average(leads, weights=weights))


def gained(own: Array, others: Array, counts: Array, channels: Sequence[Channel]) -> float:
    """In nats, by mean squared errors over so many independent rows."""
    kinds = np.array([c.unit if c.role == "pose" and c.source == "body" else "" for c in channels])
    alike = (kinds == kinds[:, None]) & (kinds != "") & ~np.eye(len(kinds), dtype=bool)
    usual = np.exp(alike @ np.log(np.minimum(own, others)) / alike.sum(axis=1).clip(1))
    floor = alike.any(axis=1) * usual * _ROWS_OF_A_PRIOR / counts
    return float(np.log((others + floor) / (own + floor)) @ counts / 2)


def foreseeable(errors: Array, ranges: Array, channels: Sequence[Channel]) -> Array:
    """The horizons that can rank models, from their RMS `errors` (models, horizons, channels).

    Once all have lost a linkage's log, it is luck which joints stay near it. A joint that hardly
    moves is judged by the range of its like. The shortest horizon always counts.
    """
    joints = np.array([c.source == "joint" and c.part == "pos" for c in channels])
    units = np.array([c.unit for c in channels])[joints]
    alike, own = units == units[:, None], ranges[joints]
    usual = np.maximum(own, alike @ own / alike.sum(axis=1))
    lost = (errors[..., joints] > _ASTRAY * usual).any(axis=2).all(axis=0) & (joints.sum() > 1)
    return np.array([True, *~lost[1:]])


def _vectors(channels: Sequence[Channel]) -> Array:
    """Masks (vectors, channels). A body's position is one, and so is its orientation.

    Their axes are arbitrary, and a body that goes astray does so along all of them.
    """
    keys = [(c.target, c.unit) if c.role == "pose" and c.source == "body" else c for c in channels]
    return np.array([[key == each for each in keys] for key in dict.fromkeys(keys)])


def _refits(
    tracked: Fit, rng: np.random.Generator, point: Array, *, thorough: bool, from_afar: bool
) -> Iterator[Fit]:
    for rows in horizons(tracked):
        fit = descend(shot(tracked, rows, point), _ITERATIONS // (1 if thorough else 3), 0.1)
        if _is_overfitted(fit, rows):
            return
        if thorough and rows == horizons(tracked)[-1] and is_rough(fit):
            yield fit
            fit = home_in(fit, rng, from_afar=from_afar)
        point = fit.point
        yield fit


def _is_overfitted(fit: Fit, horizon: int) -> bool:
    """Many parameters can steer a few long forecasts, which then say nothing of any other."""
    forecasts = np.ceil(np.diff(fit.observer.edges) / horizon).sum() * fit.observer.shape[1]
    return bool(forecasts < len(fit.point) and np.log(optimism(fit)).mean() > np.log(_OVERFITTED))


def polished(
    tracked: Fit, rng: np.random.Generator, guess: Array | None = None, *, thorough: bool = True
) -> Forecaster:
    """Refitted to ever longer forecasts, for as long as that helps. A `guess` may be better yet."""
    best, misses = Forecaster(tracked, tracked), 0
    if not len(tracked.point) or tracked.misfit.failed:
        return best
    guessed = shot(
        tracked, horizons(tracked)[-1], tracked.problem.centre if guess is None else guess
    )
    best = trial if (trial := Forecaster(tracked, guessed)).lead(best) > 0 else best
    for fit in _refits(
        tracked,
        rng,
        best.fit.point,
        thorough=thorough,
        from_afar=guess is None or best.fit is tracked,
    ):
        if (trial := Forecaster(tracked, fit)).lead(best) > 0:
            best = trial
        elif (misses := misses + 1) > 1 or tracked.observer.budget.exhausted:
            break
    return best


def shot_again(fit: Fit, rng: np.random.Generator) -> Fit:
    """From where free runs lead, if that is better. A filter far from the truth may mislead."""
    for _ in range(2):
        if fit.misfit.explained or fit.observer.budget.exhausted:
            break
        point = polished(fit, rng, thorough=False).fit.point
        if np.abs((point - fit.point) / fit.problem.spread).max(initial=0) < _A_LONG_WAY:
            break
        try:
            other = optimise(filtered(fit.problem, point, fit.paths, fit.filter.noise), 3)
        except BlownUpError:
            break
        if other.lead(fit) <= 0:
            break
        fit = other
    return fit


def converge(fit: Fit, rng: np.random.Generator) -> Fit:
    """From first guesses, which may be far off. Where slopes lead nowhere, a cloud is tried."""
    first = fit.point
    fit = optimise(
        with_best_thresholds(fit) if not (fit := optimise(fit)).misfit.explained else fit
    )
    if fit.problem.discrete:
        fit = optimise(modes(fit, rng)[0].fit)
    whole = shot(fit, horizons(fit)[-1])
    if fit.misfit.explained or not is_rough(whole) or fit.observer.budget.exhausted:
        return fit
    begun = shot(fit, horizons(fit)[-1], first)
    found = home_in(begun if begun.lead(whole) > 0 else whole, rng, from_afar=True)
    other = optimise(filtered(fit.problem, found.point, fit.paths, fit.filter.noise))
    return other if other.lead(fit) > 0 else fit
