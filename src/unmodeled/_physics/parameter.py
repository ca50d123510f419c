"""A named unknown and its prior."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from unmodeled._types import Array

_OFF_THE_BOUND = 1e-3
_NINE_TENTHS = 4.26
"""The width, in scales, that holds so much of a prior. Its tails are Student's with 4 degrees."""


@dataclass(frozen=True)
class Parameter:
    """The prior is centred on `value` with scale `spread`, both on an unbounded axis.

    That axis is the logarithm of the distance to a single bound, the logit between two bounds,
    and otherwise the value itself. `size` is a typical distance from the bound, for a value that
    starts on it. One that has `choices` takes only those values, each as likely as another.
    """

    name: str
    value: float
    unit: str = ""
    low: float = -np.inf
    high: float = np.inf
    spread: float = 1.0
    size: float = 1.0
    choices: tuple[float, ...] = ()

    @property
    def bounded(self) -> bool:
        return bool(np.isfinite(self.low) or np.isfinite(self.high))

    @property
    def on_bound(self) -> bool:
        return self.value in (self.low, self.high)

    @property
    def centre(self) -> float:
        return float(self.to_axis(np.array(self.value)))

    def within(self, low: float, high: float) -> "Parameter":
        """With nine tenths of its prior between these."""
        ends = self.to_axis(np.array([low, high], float))
        spread = float(abs(ends[1] - ends[0])) / _NINE_TENTHS
        return replace(self, value=float(self.from_axis(ends.mean())), spread=spread)

    def to_axis(self, value: Array) -> Array:
        if not self.bounded:
            return value
        if np.isfinite(self.low) and np.isfinite(self.high):
            share = (value - self.low) / (self.high - self.low)
            return logit(np.where(share <= 0, 0.01, np.where(share >= 1, 0.99, share)))
        gap = value - self.low if np.isfinite(self.low) else self.high - value
        return np.log(np.where(gap > 0, gap, _OFF_THE_BOUND * self.size))

    def from_axis(self, axis: Array) -> Array:
        if not self.bounded:
            return axis
        if np.isfinite(self.low) and np.isfinite(self.high):
            return self.low + (self.high - self.low) * expit(axis)
        gap = np.exp(np.minimum(axis, 100))
        return self.low + gap if np.isfinite(self.low) else self.high - gap
