"""What a fit says of itself: its noise, and what it leaves unexplained."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmodeled._estimate.filtering import noise
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.fitting.shooting import horizons, shot
from unmodeled._types import Array

_RUN = 5
_SIGMAS = 4.0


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


@dataclass(frozen=True, eq=False)
class Residuals:
    """Those of a tracked fit with no process noise, and so of the model itself."""

    fit: Fit

    @cached_property
    def table(self) -> Array:
        """(rows, channels)."""
        smoother = self.fit.smoother
        return smoother.with_process(0 * smoother.q).residuals

    @cached_property
    def _columns(self) -> list[Array]:
        return [column[np.isfinite(column)] for column in self.table.T]

    @cached_property
    def white_noise(self) -> Array:
        """The part that is independent from row to row, unless the noise was given."""
        observer, data = self.fit.observer, self.fit.observer.data
        times, weighted = observer.split(observer.since), self.table * np.sqrt(observer.counts)
        found = [noise.white_noise(zip(times, observer.split(c), strict=True)) for c in weighted.T]
        return np.where(self._estimated, np.maximum(found, data.floor), data.floor)

    @property
    def _estimated(self) -> Array:
        data = self.fit.observer.data
        return np.array([channel.key not in data.given_noise for channel in data.measured], bool)

    @cached_property
    def deviations(self) -> Array:
        return np.array([noise.deviation(column) for column in self._columns])

    @cached_property
    def white(self) -> Array:
        """For each channel, whether nothing that matters beside its noise is left in it."""
        each = zip(self._columns, self.white_noise, self.fit.observer.data.floor, strict=True)
        return np.array([noise.is_white(*own) for own in each], bool)

    @property
    def noise(self) -> Array:
        """Where only noise is left, the residuals' own size says it best."""
        observer = self.fit.observer
        counts = observer.counts.sum(axis=0) / np.maximum(self.fit.misfit.counts, 1)
        whole = np.maximum(self.deviations * np.sqrt(counts), observer.data.floor)
        return np.where(self.white & self._estimated, whole, self.white_noise)

    def sigmas(self) -> Array:
        """(episodes, channels): RMS errors in units of the noise."""
        firsts, z = self.fit.observer.edges[:-1], self.table / self.white_noise
        counts = np.add.reduceat(np.isfinite(z), firsts, dtype=int)
        return np.sqrt(np.add.reduceat(np.nan_to_num(z) ** 2, firsts) / counts.clip(1))

    def unexplained(self) -> list[Unexplained]:
        """Stretches in which most rows of a free run are far beyond the noise, worst first."""
        observer, data, found = self.fit.observer, self.fit.observer.data, []
        free = shot(self.fit, horizons(self.fit)[-1]).misfit
        tables = observer.split((self.table if free.failed else free.errors) / self.white_noise)
        for episode, rows, table in zip(data.episodes, observer.own_rows, tables, strict=True):
            for channel, errors in zip(data.measured, table.T, strict=True):
                seen = np.isfinite(errors)
                time, z = episode.log.time[rows.firsts[seen]], errors[seen]
                if len(z) < _RUN:
                    continue
                run = np.ones(_RUN, np.int8)
                over, under = (np.convolve(x, run, "valid") for x in (z > _SIGMAS, z < -_SIGMAS))
                far = np.convolve(np.maximum(over, under) > _RUN // 2, run) > 0
                edges = np.flatnonzero(np.diff(far, prepend=False, append=False))
                for begin, end in edges.reshape(-1, 2):
                    sigmas = float(np.sqrt(np.mean(z[begin:end] ** 2)))
                    span = float(time[begin]), float(time[end - 1])
                    found.append(Unexplained(episode.log.name, channel.name, *span, sigmas))
        return sorted(found, key=lambda stretch: -stretch.sigmas)
