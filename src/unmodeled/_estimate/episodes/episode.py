"""A log in its scene."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from unmodeled._errors import InputError
from unmodeled._logs.jitter import steady_times
from unmodeled._logs.log import Channel, Log
from unmodeled._physics.measure import Comparison
from unmodeled._physics.scene import Scene
from unmodeled._simulate.rollout import Timetable
from unmodeled._types import Array

MOST_STEPS = 20_000_000
"""In the simulation of one log."""
# A gap of more usual intervals, and more steps, than these is a break in the clock.
LONGEST_GAP, STEPS_IN_A_GAP = 1000, 100_000


@dataclass(frozen=True, eq=False)
class Episode:
    """A log and the scene that it was recorded in. Episodes share parameters by name.

    `rests` has the times between which a body is known to lie on something, undisturbed. Where
    one began before the log, `at_rest` has its channels' means by key, each with a count of rows.
    `hidden_start` has, by name, where hidden states began if that is not their usual place.
    The rows of a `steady` one were measured on an even clock, about which their stamps jitter.
    """

    scene: Scene
    log: Log
    rests: tuple[tuple[str, float, float], ...] = ()
    at_rest: Mapping[str, tuple[float, int]] = field(default_factory=dict)
    hidden_start: Mapping[str, float] = field(default_factory=dict)
    steady: bool = False

    def resting(self, since: Array) -> Array:
        """(times, nv): a mask of the degrees of freedom that those hold."""
        model, time = self.scene.model, self.log.time[0] + since[:, None]
        mask = np.zeros((len(since), model.nv), bool)
        for body, begin, end in self.rests:
            mask |= (begin <= time) & (time <= end) & (model.dof_bodyid == model.body(body).id)
        return mask

    @cached_property
    def since(self) -> Array:
        ticks = steady_times(self.log.time) if self.steady else None
        return self.log.time - self.log.time[0] if ticks is None else ticks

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
        """`measured`, with no jumps where an angle wraps or a quaternion changes its sign."""
        values = self.measured.copy()
        for i in self.comparison.angles:
            seen = np.isfinite(values[i])
            values[i, seen] = np.unwrap(values[i, seen])
        for group in self.comparison.quaternions:
            seen = np.ix_(np.array(group), np.isfinite(values[group]).all(axis=0))
            flips = (values[seen] * np.roll(values[seen], 1, axis=1)).sum(axis=0) < 0
            flips[:1] = False
            values[seen] *= (-1) ** np.cumsum(flips)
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
            self.check_length(dt)
            self._timetables[dt] = Timetable(self.since, dt)
        return self._timetables[dt]

    def check_length(self, dt: float) -> None:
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
