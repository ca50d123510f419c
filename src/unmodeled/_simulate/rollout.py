"""The one rollout that fitting, forecasting and planning all use."""

from collections.abc import Mapping, Sequence

import numpy as np

from unmodeled._logs.log import Channel
from unmodeled._physics.measure import Comparison
from unmodeled._simulate.course import Course
from unmodeled._simulate.feedback import Feedback
from unmodeled._simulate.inputs import Inputs, in_steps
from unmodeled._simulate.simulator import Pause, Simulator
from unmodeled._types import Array

# MuJoCo's own threshold for a value that has blown up.
TOO_LARGE = 1e10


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
    course = course_of(inputs, [each.steps for each in timetables], counts, channels)
    recorded = run(sim, course, counts, pauses=pauses, block=block)
    comparison = Comparison(sim.system.scene, channels)
    return [t.between(own, comparison) for t, own in zip(timetables, recorded, strict=True)]


def course_of(
    inputs: Inputs,
    steps: Sequence[Array],
    counts: Sequence[int],
    channels: Sequence[Channel],
    feedback: Feedback | None = None,
) -> Course:
    """Each series is recorded at its own `steps`. With no feedback, equal ones are listed once."""
    follows = np.repeat(np.arange(len(counts)), counts)
    firsts: dict[int, int] = {}
    which = [firsts.setdefault(i if feedback else id(own), i) for i, own in enumerate(steps)]
    edges = np.cumsum([0, *(len(own) * (which[i] == i) for i, own in enumerate(steps))])
    records = np.concatenate([steps[i] for i in firsts.values()])
    spans = edges[np.array(which)[follows, None] + [0, 1]]
    moving, stop = np.ones(len(follows), bool), records[spans[:, 1] - 1]
    return Course(inputs, follows, stop, moving, tuple(channels), records, spans, feedback)


def run(
    sim: Simulator,
    course: Course,
    counts: Sequence[int],
    *,
    pauses: Mapping[int, Pause] = {},
    block: int = 0,
) -> list[Array]:
    """As `rollout`, but each series' (channels, records, k)."""
    if block:
        from unmodeled._simulate.sensitivity import carry_differences  # Numba is slow to load.

        carry_differences(sim, course, block)
    else:
        sim.run(course, pauses)
    failed, found = sim.failed, []
    for first, count in zip(np.cumsum([0, *counts]), counts, strict=False):
        own = course.output[course.offsets[first] : course.offsets[first + count]]
        own = own.reshape(count, int(np.diff(course.spans[first])[0]), len(course.channels))
        extremes = own.max(axis=(1, 2), initial=0), -own.min(axis=(1, 2), initial=0)
        own[failed[first : first + count] | ~(np.maximum(*extremes) < TOO_LARGE)] = np.nan
        found.append(own.T)
    return found
