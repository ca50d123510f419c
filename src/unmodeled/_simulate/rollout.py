"""The one rollout that fitting, forecasting and planning all use."""

from collections.abc import Mapping, Sequence

import numpy as np

from unmodeled._logs.log import Channel
from unmodeled._physics.measure import Comparison
from unmodeled._simulate.course import Course
from unmodeled._simulate.inputs import Inputs, in_steps
from unmodeled._simulate.simulator import Pause, Simulator
from unmodeled._types import Array

# MuJoCo's own threshold for a value that has blown up.
_TOO_LARGE = 1e10


class Timetable:
    """The steps on either side of some rising `seconds`, and how far between them each one lies."""

    def __init__(self, seconds: Array, dt: float) -> None:
        clock = in_steps(seconds, dt)
        floor, ceiling = np.floor(clock).astype(int), np.ceil(clock).astype(int)
        self.exact = bool((floor == ceiling).all() and np.diff(floor).all())
        self.steps = floor if self.exact else np.union1d(floor, ceiling)
        if not self.exact:
            self._before, self._after = np.searchsorted(self.steps, [floor, ceiling])
            self._share = (clock % 1)[:, None]

    def between(self, recorded: Array, comparison: Comparison) -> Array:
        """From (channels, steps, k) to (channels, seconds, k)."""
        if self.exact:
            return recorded
        before = recorded[:, self._before]
        return before + self._share * (
            comparison.aligned(recorded[:, self._after], before) - before
        )


def rollout(
    sim: Simulator,
    inputs: Inputs,
    timetables: Sequence[Timetable],
    counts: Sequence[int],
    channels: Sequence[Channel],
    *,
    pauses: Mapping[int, Pause] = {},
    block: int = 0,
) -> list[Array]:
    """Run `sim`, and give for each series of `inputs` what `channels` show: (channels, times, k).

    The first `counts[0]` simulations follow the first series, and so on. Each stops at the end of
    its timetable. One that fails shows NaN throughout.

    With `block`, only each series' first simulation is run. The others must be very near it, and
    are linearised about it, with the engine's slopes taken once in every `block` steps.
    """
    follows, distinct = np.repeat(np.arange(len(counts)), counts), list(dict.fromkeys(timetables))
    edges = np.cumsum([0, *(len(each.steps) for each in distinct)])
    which = np.array([distinct.index(each) for each in timetables])[follows]
    records, spans = (
        np.concatenate([each.steps for each in distinct]),
        edges[which[:, None] + [0, 1]],
    )
    moving, stop = np.ones(sim.size, bool), records[spans[:, 1] - 1]
    course = Course(inputs, follows, stop, moving, tuple(channels), records, spans)
    if block:
        from unmodeled._simulate.sensitivity import (
            carry_differences,  # Numba takes a while to load.
        )

        carry_differences(sim, course, block)
    else:
        sim.run(course, pauses)
    comparison, failed, found = Comparison(sim.system.scene, channels), sim.failed, []
    for first, count, timetable in zip(np.cumsum([0, *counts]), counts, timetables, strict=False):
        own = course.output[course.offsets[first] : course.offsets[first + count]]
        own = own.reshape(count, len(timetable.steps), len(channels))
        extremes = own.max(axis=(1, 2), initial=0), -own.min(axis=(1, 2), initial=0)
        own[failed[first : first + count] | ~(np.maximum(*extremes) < _TOO_LARGE)] = np.nan
        found.append(timetable.between(own.T, comparison))
    return found
