"""A log's measurements on the steps of a simulation."""

from dataclasses import dataclass

import numpy as np

from unmodeled._simulate.inputs import in_steps
from unmodeled._types import Array


@dataclass(frozen=True, eq=False)
class Rows:
    """Each row is at one of `steps`, and has the means of what was `measured` since the last step.

    Tables are (rows, channels). A mean is of `counts` measurements, which were made the share
    `back` of a step earlier. `firsts` has each row's first row in the log.
    """

    steps: Array
    measured: Array
    counts: Array
    back: Array
    firsts: Array

    @classmethod
    def of(cls, since: Array, measured: Array, dt: float, stride: int = 1) -> "Rows":
        """Of (rows, channels). With a `stride`, only one row in so many is kept."""
        clock = in_steps(since, dt)
        steps, firsts = np.unique(np.ceil(clock).astype(int), return_index=True)
        seen = np.isfinite(measured)
        counts = np.add.reduceat(seen, firsts, dtype=np.float32)
        sums, early = (
            np.add.reduceat(np.where(seen, table, 0), firsts)
            for table in (measured, (np.ceil(clock) - clock)[:, None])
        )
        with np.errstate(invalid="ignore"):
            tables = steps, sums / counts, counts, early / np.maximum(counts, 1), firsts
        return cls(*(table[::stride] for table in tables))

    @property
    def records(self) -> Array:
        """The steps at which a simulation must be recorded."""
        return np.union1d(self.steps, self.steps[self.back.any(axis=1)] - 1)
