"""Fewer rows of logs that were sampled far faster than anything in them changes."""

from dataclasses import replace

import numpy as np

from unmodeled._inference.data import Data, Episode
from unmodeled._physics.rollout import held_inputs
from unmodeled._types import Array

_FEWEST_ROWS, _LONGEST_GAP = 2000, 0.02
# Lines between the rows that are kept must miss the rest by no more than the noise and this share
# of a channel's range.
_MOST_LOST = 0.005


def thinned(data: Data) -> Data:
    """With no scene a law may act from row to row, so all rows are kept."""
    if not data.scenes[0].present:
        return data
    timestep = float(data.scenes[0].model.opt.timestep)
    seconds = sum(episode.log.seconds for episode in data.episodes)
    finest = min(episode.interval for episode in data.episodes)
    steps = int(min(_LONGEST_GAP, seconds / _FEWEST_ROWS) / timestep + 1e-3)
    while (gap := steps * timestep) > 1.9 * finest:
        fewer = tuple(_resampled(e, gap) if gap > e.interval else e for e in data.episodes)
        pairs = zip(data.episodes, fewer, data.rows_of, strict=True)
        limits = 1.5 * data.noise + _MOST_LOST * data.ranges
        if all((_lost(whole, part) <= limits[own]).all() for whole, part, own in pairs):
            return replace(data, episodes=fewer)
        steps //= 2
    return data


def _resampled(episode: Episode, gap: float) -> Episode:
    """An input becomes its mean until the next row. A measurement keeps its gaps."""
    log, since = episode.log, episode.since
    grid = gap * np.arange(int(since[-1] / gap + 1e-6) + 1)
    if len(grid) < 3:
        return episode
    values = np.full((len(grid), len(log.channels)), np.nan)
    given = np.array([channel.role == "input" for channel in log.channels])
    means = held_inputs(since, log.values[:, given], gap, len(grid))
    # Averaging and holding each dull a smooth command a little, which would pass for less inertia.
    smooth = (np.diff(means, axis=0) != 0).mean(axis=0) > 0.5
    means[1:-1] -= smooth * np.diff(means, 2, axis=0) / 12
    values[:, given] = means
    seen = np.isfinite(episode.measured)
    before, after = np.full((2, len(seen), len(grid)), np.nan)
    shares = np.zeros_like(before)
    for i, (row, mine) in enumerate(zip(episode.measured, seen, strict=True)):
        if len(times := since[mine]) < 2:
            continue
        later = np.searchsorted(times, grid).clip(1, len(times) - 1)
        early, late = grid - times[later - 1], times[later] - grid
        near = np.minimum(np.abs(early), np.abs(late)) <= gap / 2
        near &= early + late <= 3 * np.median(np.diff(times))
        before[i, near], after[i, near] = row[mine][later - 1][near], row[mine][later][near]
        shares[i] = early / (early + late)
    after = episode.comparison.aligned(after, before)
    values[:, ~given] = (before + shares * (after - before)).T
    return replace(episode, log=replace(log, time=log.time[0] + grid, values=values))


def _lost(whole: Episode, part: Episode) -> Array:
    """For each channel, the root mean square of what lines through `part` miss of `whole`."""
    lines = np.full_like(whole.measured, np.nan)
    for i, row in enumerate(part.unwrapped):
        if (seen := np.isfinite(row)).any():
            lines[i] = np.interp(whole.since, part.since[seen], row[seen])
    missed = np.nan_to_num(whole.comparison.difference(lines, whole.measured))
    return np.sqrt((missed**2).sum(axis=1) / np.maximum(np.isfinite(whole.measured).sum(axis=1), 1))
