"""What a rollout is asked to do."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmodeled._logs.log import Channel
from unmodeled._simulate.inputs import Inputs
from unmodeled._types import Array


@dataclass(frozen=True, eq=False)
class Course:
    """Simulation `i` takes `stop[i]` steps under the series of inputs `follows[i]`.

    Its `channels` are recorded at the rising steps that lie in `records` between its two `spans`.
    Where `moving` is false the engine stands still, and only the mechanisms go on.
    """

    inputs: Inputs
    follows: Array
    stop: Array
    moving: Array
    channels: tuple[Channel, ...]
    records: Array
    spans: Array

    @cached_property
    def offsets(self) -> Array:
        """Where each simulation's (records, channels) begin in `output`, and then its size."""
        counts = (self.spans[:, 1] - self.spans[:, 0]) * len(self.channels)
        return np.concatenate([[0], np.cumsum(counts)])

    @cached_property
    def output(self) -> Array:
        """What is recorded, and NaN until it is."""
        return np.full(self.offsets[-1], np.nan)

    def next_records(self, step: int) -> Array:
        """For each simulation, the place in `records` of the first that is not before a step."""
        if not step:
            return self.spans[:, 0]
        spans, which = np.unique(self.spans, axis=0, return_inverse=True)
        return np.array([a + np.searchsorted(self.records[a:b], step) for a, b in spans])[which]
