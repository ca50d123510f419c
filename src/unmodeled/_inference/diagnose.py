"""What a fit says of itself: what it leaves unexplained, and how it drifts."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from unmodeled._inference.problem import Fit
from unmodeled._types import Array

_RUN = 5
_SIGMAS = 4.0
# A fit absorbs the slowest parts of a random walk: two with a log's start, and one more for each
# parameter that the log has to itself. The walk's variance over the whole log is then about this
# many times the variance that is left in the residuals, for each part absorbed.
_FOR_EACH_PART, _PARTS_IN_A_START = 7.5, 2


@dataclass(frozen=True)
class Unexplained:
    """A stretch of one channel in which the residuals are `sigmas` times the noise."""

    log: str
    channel: str
    start: float
    end: float
    sigmas: float


@dataclass(frozen=True)
class Rival:
    """Other physics that the logs do not rule out, and its `odds` against what was chosen."""

    summary: str
    odds: float


def unexplained(fit: Fit) -> list[Unexplained]:
    """Stretches in which most rows are far beyond the noise, worst first. Lone outliers are not."""
    found = []
    data, noise = fit.misfit.data, fit.misfit.white_noise
    for episode, rows, table in zip(data.episodes, data.rows_of, fit.misfit.errors, strict=True):
        for channel, sigma, errors in zip(episode.channels, noise[rows], table, strict=True):
            seen = np.isfinite(errors)
            time, z = episode.log.time[seen], errors[seen] / sigma
            if len(z) < _RUN:
                continue
            typical = np.median(np.lib.stride_tricks.sliding_window_view(z, _RUN), axis=1)
            far = np.convolve(np.abs(typical) > _SIGMAS, np.ones(_RUN)) > 0
            edges = np.flatnonzero(np.diff(far, prepend=False, append=False))
            for begin, end in edges.reshape(-1, 2):
                sigmas = float(np.sqrt(np.mean(z[begin:end] ** 2)))
                span = float(time[begin]), float(time[end - 1])
                found.append(Unexplained(episode.log.name, channel.name, *span, sigmas))
    return sorted(found, key=lambda stretch: -stretch.sigmas)


def noises(fit: Fit) -> Array:
    """Each channel's noise. Where only noise is left, the residuals' own size says it best."""
    misfit, data = fit.misfit, fit.misfit.data
    estimated = np.array([channel.key not in data.given_noise for channel in data.measured], bool)
    whole = np.maximum(misfit.deviations, data.floor)
    return np.where(misfit.white & estimated, whole, misfit.white_noise)


def drifts(fit: Fit, resolved: float) -> Mapping[str, float]:
    """By channel key, the variance a second of a random walk that would leave these residuals.

    `resolved` is how many parameters the logs decide. The fewer logs share them, the more of each
    log's own quirks they have hidden, and the next log will have other quirks.
    """
    misfit, data = fit.misfit, fit.misfit.data
    windows = sum(map(len, fit.problem.replay.windows))
    span = sum(episode.log.seconds for episode in data.episodes) / windows
    beyond_noise = np.maximum(misfit.deviations**2 - misfit.white_noise**2, 0)
    series = np.count_nonzero(misfit.squares) * fit.problem.replay.windows_per_log
    absorbed = _FOR_EACH_PART * (_PARTS_IN_A_START + resolved / max(series, 1))
    rates = np.where(misfit.white, 0, absorbed * beyond_noise / max(span, 1e-9))
    return {channel.key: float(rate) for channel, rate in zip(data.measured, rates, strict=True)}
