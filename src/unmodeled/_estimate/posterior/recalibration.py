"""Checking a belief's spread on held-back stretches of the training logs, and correcting it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from unmodeled._estimate.fitting.cross_validation import optimism
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.fitting.shooting import horizons, shot
from unmodeled._estimate.posterior.discrepancy import Discrepancy
from unmodeled._types import Array

_DRAWS = 16
_FORECASTS_TO_NARROW, _SELDOM = 4, 0.05
_LEAST, _NARROW, _MOST, _NINE_TENTHS = 0.1, 0.3, 5.0, 1.645


@dataclass(frozen=True)
class _Check:
    """Squares (rows, channels) of forecasts about so many `seconds` ahead, with NaN in a gap.

    They are of the errors in the fit and when held back, and of how far the draws and the
    discrepancy say that those should be. `counts` has how many forecasts show each channel.
    """

    seconds: float
    counts: Array
    fitted: Array
    held_back: Array
    of_draws: Array
    of_discrepancy: Array


def recalibrated(
    discrepancy: Discrepancy, fit: Fit, points: Array, noise: Array, rng: np.random.Generator
) -> Discrepancy:
    """So that the `points`, it and the white `noise` together hold nine tenths of the errors."""
    lengths = horizons(fit)
    each = (_check(discrepancy, fit, points, rows, rows == lengths[0], rng) for rows in lengths)
    if not (checks := [check for check in each if check]):
        return discrepancy
    ratios = []
    for check in checks:
        fitted, held_back, of_draws, own = (
            np.ma.masked_where(np.isnan(table), table).mean(axis=0).filled(np.nan)
            for table in (check.fitted, check.held_back, check.of_draws, check.of_discrepancy)
        )
        wanted = np.maximum(held_back - of_draws, fitted) - noise**2
        told = (np.maximum(wanted, own) > noise**2 / 2) & (own > 0) & (own < np.inf)
        found = np.sqrt(np.maximum(wanted, noise**2 / 2) / own)
        ratios += (_doubted(found[told], check.counts[told]) ** 2).tolist()
    scale = float(np.median(ratios)) if ratios else 1.0
    factors = []
    for check in checks:
        needed = (check.held_back / _NINE_TENTHS**2 - noise**2) / (
            check.of_draws + scale * check.of_discrepancy + 1e-3 * noise**2
        )
        found = np.sqrt(np.nanquantile(needed, 0.9, axis=0).clip(0)).clip(_LEAST, _MOST)
        told = np.nanmean(check.fitted, axis=0) > 1.5 * noise**2
        factors.append(np.where(told, _doubted(found, check.counts), 1))
    keys = (channel.key for channel in fit.observer.data.measured)
    return replace(
        discrepancy.scaled(np.sqrt(scale)),
        horizons=[check.seconds for check in checks],
        factors=dict(zip(keys, np.transpose(factors).tolist(), strict=True)),
    )


def _doubted(factors: Array, counts: Array) -> Array:
    """A few forecasts that went well may have been lucky, or fitted, so they narrow little.

    But luck has its limit: the RMS of so many normal errors is seldom smaller by more.
    """
    wary = factors.clip(_NARROW) ** (counts / (counts + _FORECASTS_TO_NARROW))
    luck = np.sqrt(counts.clip(1) / chdtri(counts.clip(1), 1 - _SELDOM))
    return np.maximum(factors, np.minimum(wary, luck * factors))


def _check(
    discrepancy: Discrepancy,
    fit: Fit,
    points: Array,
    horizon: int,
    shortest: bool,
    rng: np.random.Generator,
) -> _Check | None:
    free, observer = shot(fit, horizon), fit.observer
    if free.misfit.failed:
        return None
    age = np.concatenate([np.arange(count) % horizon for count in np.diff(observer.edges)])
    ahead, errors = observer.since - observer.since[np.arange(len(age)) - age], free.misfit.errors
    fed_back = [dict(own) for own in free.filter.fed_back]
    for own, section, path in zip(fed_back, observer.sections, fit.paths, strict=True):
        intervals = np.roll(observer.intervals[section.rows], -1)
        shocks = discrepancy.shocks(
            section.system, section.coordinates, path, intervals, _DRAWS, rng
        )
        own["shocks"] = np.concatenate(
            [*map(np.concatenate, np.split(shocks, section.edges[1:-1], 1))]
        )
    of_draws, of_shocks = (
        np.quantile(np.abs(trials - errors[..., None]), 0.8, axis=2, method="lower") ** 2 / 1.28**2
        for trials in (free.errors(points[:_DRAWS]), observer.errors(fit.values, _DRAWS, fed_back))
    )
    of_sensors = np.transpose(
        [discrepancy.sensor_variance(c, ahead) for c in observer.data.measured]
    )
    late = age >= horizon // 4 * (not shortest)
    tables = errors**2, (errors * optimism(free)) ** 2, of_draws, of_shocks + of_sensors
    counts = np.add.reduceat(free.misfit.seen, np.flatnonzero(age == 0)).astype(bool).sum(axis=0)
    return _Check(float(np.median(ahead[late])), counts, *(table[late] for table in tables))
