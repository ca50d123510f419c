"""What is done to simulations at the rows of a log: it makes a rollout into a state observer."""

from dataclasses import dataclass, field

import numpy as np

from unmodeled._physics.measure import Comparison
from unmodeled._simulate.coordinates import Coordinates
from unmodeled._types import Array


def _none() -> Array:
    return np.zeros(0)


@dataclass(frozen=True, eq=False)
class Feedback:
    """Arrays have a row for each row of the logs, one log after another. An empty one is unused.

    `rows` has the row that is due at each of a course's records, or -1. At a row:

    1. If `keeps_states`, the state is kept.
    2. The numbers that `path` gives, and that are not NaN, replace the state's. Each simulation
       then changes by its own row of `nudges`.
    3. The channels are recorded, and compared with `measured`. A measurement that was made the
       share `back` of a step ago is compared with that much of the record before.
    4. The state changes by `gains` (rows, active, channels) times what was measured in excess.
    5. It changes by `shocks`, which has the rows of one simulation after those of another.
    """

    coordinates: Coordinates
    comparison: Comparison
    rows: Array
    measured: Array
    back: Array
    gains: Array = field(default_factory=_none)
    path: Array = field(default_factory=_none)
    nudges: Array = field(default_factory=_none)
    shocks: Array = field(default_factory=_none)
    keeps_states: bool = False

    def errors(self, rows: Array | slice, now: Array, before: Array) -> Array:
        """Records (channels, rows, ...) less the measurements, which is NaN in a gap."""
        measured, back = (
            a[rows].T.reshape(*now.shape[:2], *[1] * (now.ndim - 2))
            for a in (self.measured, self.back)
        )
        errors = self.comparison.difference(now, measured)
        if back.any():
            earlier = self.comparison.difference(before, measured)
            errors += np.where(back > 0, back * (earlier - errors), 0)
        return errors
