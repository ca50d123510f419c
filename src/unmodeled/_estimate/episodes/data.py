"""What is learned from: episodes, the channels that they measure, and the noise in those."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.episodes.outliers import outliers
from unmodeled._estimate.episodes.rest import Steps, is_a_flag, is_constant, steps_in
from unmodeled._estimate.episodes.rows import Rows
from unmodeled._estimate.episodes.starts import StartPrior, start_prior
from unmodeled._estimate.episodes.tracks import HELD
from unmodeled._estimate.filtering.noise import rounding_noise, white_noise
from unmodeled._logs.log import QUATERNION, Channel
from unmodeled._physics.scene import Scene
from unmodeled._types import Array

# No channel is taken to be truer than this share of its range, so that a log with no noise does
# not turn rounding and the integrator's own error into physics.
_FINEST = 3e-4
AS_MEASURED = " as measured"
"""After an unlogged reading's name, it names the input that has its values."""


@dataclass(frozen=True, eq=False)
class Data:
    """`given_noise` holds the standard deviations that are known, by channel key.

    `usual_starts` has a mean and a deviation for readings that a log's first rows may lack.
    `unlogged` readings start at 0 for mechanisms to use, and are compared with nothing.
    With a `stride`, only one row in so many is compared.
    `late` is "commands" or "sensors", where the user knows on which side any delay is.
    """

    episodes: tuple[Episode, ...]
    channels: tuple[Channel, ...]
    given_noise: Mapping[str, float] = field(default_factory=dict)
    usual_starts: Mapping[str, Sequence[float]] = field(default_factory=dict)
    unlogged: tuple[Channel, ...] = ()
    stride: int = 1
    late: str = ""

    @cached_property
    def measured(self) -> tuple[Channel, ...]:
        return tuple(channel for channel in self.channels if channel.role != "input")

    @cached_property
    def scenes(self) -> tuple[Scene, ...]:
        return tuple(dict.fromkeys(episode.scene for episode in self.episodes))

    @cached_property
    def rows_of(self) -> list[Array]:
        """For each episode, the index in `measured` of each of its channels."""
        keys = [channel.key for channel in self.measured]
        return [np.array([keys.index(c.key) for c in e.channels], int) for e in self.episodes]

    @cached_property
    def flags(self) -> frozenset[Channel]:
        """The readings that have two values, and jump from one to the other.

        Where bodies are handled, few rows lie in between, so a quick step counts too.
        """
        handled = any(channel.key.endswith(HELD) for channel in self.channels)
        return frozenset(
            channel
            for channel, (own, noise) in self._readings.items()
            if is_a_flag(np.concatenate([np.zeros(0), *own]), noise)
            or (handled and channel in self.stepped)
        )

    @cached_property
    def stepped(self) -> dict[Channel, Steps]:
        """The readings that step at most once in a log, always between the same two levels.

        The same reading of several bodies is judged as one, and has the same `Steps`.
        What a body has may also be used up.
        """
        kinds: dict[str, list[Channel]] = {}
        for channel in (readings := self._readings):
            kinds.setdefault(channel.part or channel.key, []).append(channel)
        found: dict[Channel, Steps] = {}
        for alike in kinds.values():
            series = [each for channel in alike for each in readings[channel][0]]
            noise = max(readings[channel][1] for channel in alike)
            if steps := steps_in(series, noise, may_fall=bool(alike[0].part)):
                found |= dict.fromkeys(alike, steps)
        return found

    @cached_property
    def constant(self) -> frozenset[Channel]:
        """The readings that show only noise about one value, in all logs.

        Under jerky inputs, a response may look just like that.
        """
        if self.episodes[0].jerky:
            return frozenset()
        readings = self._readings.items()
        return frozenset(c for c, (own, noise) in readings if is_constant(own, noise))

    @property
    def _readings(self) -> dict[Channel, tuple[list[Array], float]]:
        """Each one's values by episode, and its noise."""
        series = self.by_channel([e.measured for e in self.episodes])
        each = zip(self.measured, series, self.noise, strict=True)
        return {c: ([x for _, x in own], noise) for c, own, noise in each if c.role == "reading"}

    def by_channel(self, tables: Sequence[Array]) -> list[list[tuple[Array, Array]]]:
        """Regroup one (channels, rows) table an episode into each channel's (time, values)."""
        series: list[list[tuple[Array, Array]]] = [[] for _ in self.measured]
        for episode, rows, table in zip(self.episodes, self.rows_of, tables, strict=True):
            for row, values in zip(rows, table, strict=True):
                series[row].append((episode.since, values))
        return series

    @cached_property
    def ranges(self) -> Array:
        """How far each measured channel moves over all episodes, outliers aside."""
        ranges = np.zeros(len(self.measured))
        for i, series in enumerate(self.by_channel([e.unwrapped for e in self.episodes])):
            values = np.concatenate([np.zeros(0), *(v[np.isfinite(v)] for _, v in series)])
            if len(values):
                ranges[i] = np.ptp(np.quantile(values, [0.01, 0.99])) or np.ptp(values)
        return ranges

    @cached_property
    def floor(self) -> Array:
        """The least noise that each measured channel is taken to have."""
        widest: dict[tuple[str, str], float] = {}
        kinds = [
            (c.target or c.key, c.unit if c.role != "reading" else c.key) for c in self.measured
        ]
        for kind, extent in zip(kinds, self.ranges, strict=True):
            widest[kind] = max(widest.get(kind, 0), extent)
        floors, series = [], self.by_channel([e.measured for e in self.episodes])
        for channel, kind, own in zip(self.measured, kinds, series, strict=True):
            extent = widest[kind] if widest[kind] > 1e-9 and channel.part not in QUATERNION else 1
            rounding = rounding_noise(np.concatenate([np.zeros(0), *(x for _, x in own)]))
            floors.append(self.given_noise.get(channel.key, max(_FINEST * extent, rounding)))
        return np.array(floors)

    def noise_in(self, tables: Sequence[Array]) -> Array:
        """Each channel's row-to-row noise in measurements or in residuals, unless it was given."""
        found = np.array([white_noise(series) for series in self.by_channel(tables)])
        given = [channel.key in self.given_noise for channel in self.measured]
        return np.where(given, self.floor, np.maximum(found, self.floor))

    @cached_property
    def noise(self) -> Array:
        return self.noise_in([episode.unwrapped for episode in self.episodes])

    @cached_property
    def starts(self) -> list[StartPrior]:
        pairs = zip(self.episodes, self.rows_of, strict=True)
        return [start_prior(e, self.noise[own], self.usual_starts) for e, own in pairs]

    @cached_property
    def _inliers(self) -> list[Array]:
        """Each episode's (rows, measured channels), with its lone outliers made into gaps."""
        tables = []
        for episode, own in zip(self.episodes, self.rows_of, strict=True):
            wild = np.zeros(episode.measured.shape, bool)
            for mask, values, noise in zip(wild, episode.unwrapped, self.noise[own], strict=True):
                seen = np.isfinite(values)
                mask[seen] = outliers(episode.since[seen], values[seen], noise)
            for group in episode.comparison.eulers:
                wild[group] = wild[group].any(axis=0)
            tables.append(np.full((len(episode.since), len(self.measured)), np.nan))
            tables[-1][:, own] = np.where(wild, np.nan, episode.unwrapped).T
        return tables

    @cached_property
    def _rows(self) -> dict[tuple[int, float], Rows]:
        return {}

    def rows(self, index: int, dt: float) -> Rows:
        """An episode's, on steps of `dt`. Raises InputError if those would be too many."""
        if (index, dt) not in self._rows:
            (episode := self.episodes[index]).check_length(dt)
            self._rows[index, dt] = Rows.of(episode.since, self._inliers[index], dt, self.stride)
        return self._rows[index, dt]

    @cached_property
    def interval(self) -> float:
        """The usual time between rows, in the logs that have them closest."""
        interval = min(episode.interval for episode in self.episodes)
        interval = interval if np.isfinite(interval) else 1.0
        # Steps must stay on evenly spaced rows, or a law from row to row would be blurred.
        steps = sum(len(episode.since) - 1 for episode in self.episodes)
        mean = sum(episode.since[-1] for episode in self.episodes) / max(steps, 1)
        even = all(np.allclose(np.diff(e.since), mean, rtol=0.02) for e in self.episodes)
        return float(f"{mean:.12g}" if even and mean > 0.98 * interval else f"{interval:.3g}")
