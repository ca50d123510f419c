"""What a rollout is asked to do."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmodeled._logs.log import Channel
from unmodeled._simulate.feedback import Feedback
from unmodeled._simulate.inputs import Inputs
from unmodeled._types import Array


@dataclass(frozen=True, eq=False)
class Carrying:
    """Free bodies that follow `poses` (simulations, rows, bodies, 10), except where those are NaN.

    A pose is a position, wxyz and a velocity.
    `joints` has each one's place in `qpos` and in `qvel`, and a row holds for `steps`. Whatever
    else is at rest is left so, until it is touched or the mechanisms change what they do.
    That is once all are at rest, or if `islands_sleep`, each group of bodies by itself.
    """

    joints: Array
    poses: Array
    steps: int
    islands_sleep: bool = False


@dataclass(frozen=True, eq=False)
class Course:
    """Simulation `i` takes `stop[i]` steps under the series of inputs `follows[i]`.

    Its `channels` are recorded at the rising steps that lie in `records` between its two `spans`.
    Where `moving` is false the engine stands still, and only the mechanisms go on.
    An engine that has been at rest for `steps_to_sleep` may skip its steps, as under `carrying`.
    """

    inputs: Inputs
    follows: Array
    stop: Array
    moving: Array
    channels: tuple[Channel, ...]
    records: Array
    spans: Array
    feedback: Feedback | None = None
    carrying: Carrying | None = None
    steps_to_sleep: int = 0

    @cached_property
    def offsets(self) -> Array:
        """Where each simulation's (records, channels) begin in `output`, and then its size."""
        counts = (self.spans[:, 1] - self.spans[:, 0]) * len(self.channels)
        return np.concatenate([[0], np.cumsum(counts)])

    @cached_property
    def output(self) -> Array:
        """What is recorded, and NaN until it is."""
        return np.full(self.offsets[-1], np.nan)

    @cached_property
    def row_spans(self) -> Array:
        """(simulations, 2): each one's first row of the feedback, and one beyond its last."""
        assert self.feedback
        rows = self.feedback.rows
        ends = np.maximum.accumulate(rows)[self.spans[:, 1] - 1] + 1
        counts = np.concatenate([[0], np.cumsum(rows >= 0)])[self.spans]
        return np.column_stack([ends - counts[:, 1] + counts[:, 0], ends])

    @cached_property
    def row_offsets(self) -> Array:
        """For each simulation, what to add to a row to find it among the states or the shocks."""
        return np.cumsum(np.diff(self.row_spans)) - self.row_spans[:, 1]

    @cached_property
    def states(self) -> Array:
        """Those that the feedback keeps."""
        if not (self.feedback and self.feedback.keeps_states):
            return np.zeros((0, 0))
        return np.full((np.diff(self.row_spans).sum(), self.feedback.coordinates.width), np.nan)

    @cached_property
    def differences(self) -> Array:
        """(rows, active, k): what is kept of the k simulations that are linearised about each."""
        assert self.feedback
        others = np.count_nonzero(self.follows == 0) - 1
        return np.zeros(
            (len(self.feedback.measured), len(self.feedback.coordinates.active), others)
        )

    def next_records(self, step: int) -> Array:
        """For each simulation, the place in `records` of the first that is not before a step."""
        if not step:
            return self.spans[:, 0]
        spans, which = np.unique(self.spans, axis=0, return_inverse=True)
        return np.array([a + np.searchsorted(self.records[a:b], step) for a, b in spans])[which]
