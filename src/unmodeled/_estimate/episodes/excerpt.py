"""As much of some logs as a search needs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._types import Array

_FEWEST_ROWS_OF_A_LOG, _WINDOWS, _FOR_THE_HEAD = 400, 8, 1.5
_SMOOTH = 0.03
"""The share of a channel's deviation by which it may bend between the rows that are kept."""


def excerpt(data: Data, rows: int, errors: Sequence[Array] = ()) -> Data:
    """About so many rows: fewer a second while the motion allows, and then the liveliest.

    Given each episode's `errors` (rows, channels), it is those in which they are largest.
    """
    total = sum(len(episode.since) for episode in data.episodes)
    if total <= 1.3 * rows:
        return data
    stride = 1
    while total > 1.3 * rows * stride and _is_smooth(data, 2 * stride):
        stride *= 2
    wanted, episodes = rows * stride, data.episodes
    each = max(min(total / len(episodes), _FEWEST_ROWS_OF_A_LOG * stride), 1)
    if (count := int(np.ceil(wanted / each))) < len(episodes):
        worst = np.argsort([-np.nanmean(own**2) for own in errors], kind="stable")[:count]
        kept = np.sort(worst) if errors else np.arange(count) * len(episodes) // count
        episodes = tuple(episodes[i] for i in kept)
    share = wanted / sum(len(episode.since) for episode in episodes)
    if share < 1 / 1.3:
        episodes = tuple(
            _window(data, e, int(np.ceil(share * len(e.since))), errors) for e in episodes
        )
    return replace(data, episodes=episodes, stride=stride)


def _is_smooth(data: Data, stride: int) -> bool:
    for series, noise in zip(
        data.by_channel([e.unwrapped for e in data.episodes]), data.noise, strict=True
    ):
        if not series:
            continue
        bends = np.concatenate([np.diff(values[::stride], 2) for _, values in series])
        spread = np.nanvar(np.concatenate([values for _, values in series]))
        if (
            not np.isfinite(bends).any()
            or np.nanmean(bends**2) > 9 * noise**2 + _SMOOTH**2 * spread
        ):
            return False
    return True


def _window(data: Data, episode: Episode, rows: int, errors: Sequence[Array]) -> Episode:
    """Hidden states are known only where a log begins, so its head is preferred."""
    rows, log = max(rows, min(len(episode.since), _FEWEST_ROWS_OF_A_LOG // 8)), episode.log
    index = data.episodes.index(episode)
    scales = (data.ranges + data.noise)[data.rows_of[index], None]
    table = np.ma.masked_invalid(errors[index].T if errors else episode.unwrapped / scales)
    firsts = np.linspace(0, len(log.time) - rows, _WINDOWS).astype(int)
    ends = np.add.outer(firsts, [0, rows]) * table.shape[1] // len(log.time)
    spreads = np.array([table[:, begin:end].var(axis=1).filled(0).sum() for begin, end in ends])
    first = firsts[np.argmax(spreads * np.where(firsts == 0, _FOR_THE_HEAD, 1))]
    kept = slice(first, first + rows)
    cut = replace(log, time=log.time[kept], values=log.values[kept])
    if first:
        return replace(episode, log=cut, at_rest={}, hidden_start={})
    return replace(episode, log=cut)
