"""Hidden states for an empirical correction. Each lags behind a smooth function of signals."""

from dataclasses import dataclass, replace

import numpy as np

from unmodeled._simulate.compiled.native import cached
from unmodeled._types import Array

_UNITS, _FEWEST_ROWS = 4, 4.0


@cached
def _run(inner: Array, outer: Array, x: Array, shares: Array, path: Array, slopes: Array) -> None:
    """`shares` (rows, states) is how far each goes toward its target, and 0 as a log begins."""
    (units, width), first, count = inner.shape, 1 + x.shape[1], slopes.shape[2]
    read, sources = np.ones(width), np.ones(first + units)
    now = np.zeros((len(outer), count))
    for k in range(len(x)):
        for i in range(1, first):
            read[i] = sources[i] = x[k, i - 1]
        for j in range(units):
            total = 0.0
            for i in range(width):
                total += inner[j, i] * read[i]
            sources[first + j] = np.tanh(total)
        for i in range(len(outer)):
            share, change, rise = shares[k, i], -read[first + i], slopes[k, i]
            for j in range(len(sources)):
                change += outer[i, j] * sources[j]
            path[k, i] = share * change
            for j in range(units * (count > 0)):
                pull = share * outer[i, first + j] * (1 - sources[first + j] ** 2)
                for at in range(width):
                    rise[j * width + at] += pull * read[at]
                for other in range(len(outer)):
                    for at in range(count):
                        rise[at] += pull * inner[j, first + other] * now[other, at]
            if count:
                for j in range(len(sources)):
                    rise[inner.size + i * len(sources) + j] += share * sources[j]
                rise[inner.size + outer.size + i] -= share * change
        for i in range(len(outer)):
            going = shares[k, i] > 0
            before, read[first + i] = read[first + i], going * (read[first + i] + path[k, i])
            path[k, i] = going * (before + read[first + i]) / 2
            for at in range(count):
                before = going * now[i, at]
                now[i, at] = (1 - shares[k, i]) * before + slopes[k, i, at]
                slopes[k, i, at] = (before + now[i, at]) / 2


@dataclass(frozen=True, eq=False)
class States:
    """Units weigh 1, the signals that are `drivers` and the states, by `inner`.

    Targets weigh 1, those signals and the units, by `outer`. Time constants are the `usual` ones
    times the exponential of `slowing`. `intervals` has each sample's, or 0 as a log begins.
    """

    drivers: Array
    intervals: Array
    usual: Array
    inner: Array
    outer: Array
    slowing: Array

    @classmethod
    def drawn(
        cls, drivers: Array, intervals: Array, seconds: Array, rng: np.random.Generator
    ) -> "States":
        count, first = len(seconds), 1 + len(drivers)
        units = _UNITS * bool(count)
        inner = rng.normal(0, (first + count) ** -0.5, (units, first + count))
        outer = rng.normal(0, 2 * (first + units) ** -0.5, (count, first + units))
        return cls(drivers, intervals, seconds, inner, outer, np.zeros(count))

    def __len__(self) -> int:
        return len(self.usual)

    @property
    def weights(self) -> Array:
        return np.concatenate([self.inner.ravel(), self.outer.ravel(), self.slowing])

    @property
    def time_constants(self) -> Array:
        """A quicker one would give away the motion that it is to explain."""
        least = _FEWEST_ROWS * np.median(self.intervals)
        return np.asarray(np.maximum(self.usual * np.exp(self.slowing), least))

    def with_weights(self, weights: Array) -> "States":
        inner, outer, slowing = np.split(weights, np.cumsum([self.inner.size, self.outer.size]))
        shaped = inner.reshape(self.inner.shape), outer.reshape(self.outer.shape)
        return replace(self, inner=shaped[0], outer=shaped[1], slowing=slowing)

    def along(self, x: Array, *, slopes: bool = False) -> tuple[Array, Array]:
        """Their means on the way to each sample, and any slopes of those in the weights."""
        path = np.zeros((x.shape[1], len(self)))
        found = np.zeros((*path.shape, slopes * len(self.weights)))
        if len(self):
            shares = -np.expm1(-np.outer(self.intervals, 1 / self.time_constants))
            _run(self.inner, self.outer, x[self.drivers].T.copy(), shares, path, found)
        return path.T, found.transpose(1, 2, 0)
