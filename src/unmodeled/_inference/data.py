"""What is learned from: episodes, the channels that they measure, and the noise in those."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from unmodeled._errors import InputError
from unmodeled._inference.noise import white_noise
from unmodeled._logs.log import QUATERNION, Channel, Log
from unmodeled._physics.measure import Comparison
from unmodeled._physics.scene import Scene
from unmodeled._simulate.rollout import Timetable
from unmodeled._types import Array

# No channel is taken to be truer than this share of its range, so that a log with no noise does
# not turn rounding and the integrator's own error into physics.
_FINEST = 3e-4
MOST_STEPS = 20_000_000
"""In the simulation of one log."""
# A gap of more usual intervals, and more steps, than these is a break in the clock.
LONGEST_GAP, STEPS_IN_A_GAP = 1000, 100_000


@dataclass(frozen=True, eq=False)
class Episode:
    """A log and the scene that it was recorded in. Episodes share parameters by name."""

    scene: Scene
    log: Log

    @cached_property
    def since(self) -> Array:
        return self.log.time - self.log.time[0]

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        return self.log.measured

    @cached_property
    def measured(self) -> Array:
        """(channels, rows), with NaN where nothing was measured."""
        return self.log.columns(self.channels).T

    @cached_property
    def comparison(self) -> Comparison:
        return Comparison(self.scene, self.channels)

    @cached_property
    def unwrapped(self) -> Array:
        """`measured`, with no jumps where an angle wraps."""
        values = self.measured.copy()
        for i in self.comparison.angles:
            seen = np.isfinite(values[i])
            values[i, seen] = np.unwrap(values[i, seen])
        return values

    @cached_property
    def interval(self) -> float:
        """The usual time between rows."""
        return float(np.median(np.diff(self.since))) if len(self.since) > 1 else np.inf

    @cached_property
    def jerky(self) -> bool:
        """Whether an input takes an unrelated value in most rows, as a one-step command does."""
        inputs = self.log.columns(self.log.inputs)
        steps = np.abs(np.diff(inputs, axis=0))
        return len(steps) > 0 and bool((np.median(steps, axis=0) > inputs.std(axis=0) / 3).any())

    def inputs(self, channels: Sequence[Channel]) -> Array:
        """(rows, channels). An actuator that the log lacks stays at its starting control."""
        table = self.log.columns(tuple(channels))
        controls, start = self.scene.controls, self.scene.start
        for i, channel in enumerate(channels):
            if np.isnan(table[0, i]):
                field, at = self.scene.mocap_inputs.get(channel.key, ("", 0))
                pose = getattr(start, field).flat[at] if field else 0
                table[:, i] = controls[channel.key].start if channel.key in controls else pose
        return table

    @cached_property
    def _timetables(self) -> dict[float, Timetable]:
        return {}

    def timetable(self, dt: float) -> Timetable:
        """Of its rows. Raises InputError if steps this short would be too many."""
        if dt not in self._timetables:
            self._check_length(dt)
            self._timetables[dt] = Timetable(self.since, dt)
        return self._timetables[dt]

    def _check_length(self, dt: float) -> None:
        log, gaps = self.log, np.diff(self.since)
        if gaps.max(initial=0) > max(LONGEST_GAP * self.interval, STEPS_IN_A_GAP * dt):
            row = int(gaps.argmax())
            raise InputError(
                f"{log.name}: the clock jumps from {log.time[row]:.12g} "
                f"to {log.time[row + 1]:.12g} "
                f"after {row + 1} rows, where rows are usually {self.interval:.3g} s apart. "
                "Correct the times, or split the log there into two files."
            )
        if log.seconds > MOST_STEPS * dt:
            raise InputError(
                f"{log.name} lasts {log.seconds:.3g} s, which is {log.seconds / dt:.3g} steps of "
                f"{dt:.3g} s, and a log may have {MOST_STEPS:,}. Check the unit of its time, split "
                "it, or give the scene a longer timestep."
            )


@dataclass(frozen=True, eq=False)
class Data:
    """`given_noise` holds the standard deviations that are known, by channel key.

    `usual_starts` has a mean and a deviation for readings that a log's first rows may lack.
    `unlogged` readings start at 0 for mechanisms to use, and are compared with nothing.
    """

    episodes: tuple[Episode, ...]
    channels: tuple[Channel, ...]
    given_noise: Mapping[str, float] = field(default_factory=dict)
    usual_starts: Mapping[str, Sequence[float]] = field(default_factory=dict)
    unlogged: tuple[Channel, ...] = ()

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
        floors = []
        for channel, kind in zip(self.measured, kinds, strict=True):
            extent = widest[kind] if widest[kind] > 1e-9 and channel.part not in QUATERNION else 1
            floors.append(self.given_noise.get(channel.key, _FINEST * extent))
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
    def interval(self) -> float:
        """The usual time between rows, in the logs that have them closest."""
        interval = min(episode.interval for episode in self.episodes)
        interval = interval if np.isfinite(interval) else 1.0
        # Steps must stay on evenly spaced rows, or a law from row to row would be blurred.
        steps = sum(len(episode.since) - 1 for episode in self.episodes)
        mean = sum(episode.since[-1] for episode in self.episodes) / max(steps, 1)
        even = all(np.allclose(np.diff(e.since), mean, rtol=0.02) for e in self.episodes)
        return float(f"{mean:.12g}" if even and mean > 0.98 * interval else f"{interval:.3g}")
