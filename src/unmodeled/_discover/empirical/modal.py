"""A state-space model in modal form with a few tanh units, and the exact slopes of its outputs.

With inputs u that end in a 1, the units are h = tanh(bends [x, u]), and the outputs are
outputs [x, u, h]. Each state relaxes toward targets [u, h], alone as a lag or in a pair that rings.
Its poles are stable and its units bounded, so no run of it can blow up.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmodeled._discover.empirical.subspace import Modes
from unmodeled._simulate.compiled.native import cached
from unmodeled._types import Array

POLES, LINEAR, FEEDBACK, BENDS, SHOWN, STARTS, DRIVES = GROUPS = range(7)
"""Of the weights. Units read states and are driven by inputs. They are fed back, and shown."""


@cached
def _run(carry: Array, targets: Array, bends: Array, outputs: Array, r: Array, y: Array) -> None:
    """Each row of `r` has [x, u, h]. It comes with all of u, and the first x."""
    n, (units, read) = len(carry), bends.shape
    goal = np.empty(n)
    for t in range(len(r)):
        now = r[t]
        for j in range(units):
            total = 0.0
            for a in range(read):
                total += bends[j, a] * now[a]
            now[read + j] = 1 - 2 / (np.exp(2 * total) + 1)
        for i in range(len(outputs)):
            total = 0.0
            for a in range(len(now)):
                total += outputs[i, a] * now[a]
            y[t, i] = total
        for i in range(n):
            total = 0.0
            for a in range(n, len(now)):
                total += targets[i, a - n] * now[a]
            goal[i] = total
        for i in range(n * (t + 1 < len(r))):
            total = goal[i]
            for a in range(max(i - 1, 0), min(i + 2, n)):
                total += carry[i, a] * (now[a] - goal[a])
            r[t + 1, i] = total


@cached
def _slopes(
    pulls: Array,
    by_pole: Array,
    targets: Array,
    bends: Array,
    r: Array,
    steps: Array,
    work: Array,
    found: Array,
) -> None:
    """Forward sensitivities. The columns are of poles, targets, bends, the start and outputs.

    The next states and the outputs are `pulls` times r. `work` has the first states' slopes, and
    room for the next.
    """
    n, (units, read), sources = len(targets), bends.shape, targets.shape[1]
    first_bend, width, row = n + targets.size, work.shape[2], 0
    now, new, away = work[0], work[1], np.empty(n)
    for t in range(steps[-1] + 1):
        values, recorded = r[t], steps[row] == t
        for i in range(n):
            away[i] = values[i]
            for a in range(sources):
                away[i] -= targets[i, a] * values[n + a]
        for i in range(len(pulls) if recorded else n):
            out = new[i] if i < n else found[row, i - n]
            for q in range(len(out)):
                out[q] = 0
            for a in range(n):
                pull, earlier = pulls[i, a], now[a]
                for j in range(units):
                    pull += pulls[i, read + j] * (1 - values[read + j] ** 2) * bends[j, a]
                for q in range(width * (pull != 0)):
                    out[q] += pull * earlier[q]
            for j in range(units):
                pull = pulls[i, read + j] * (1 - values[read + j] ** 2)
                for a in range(read):
                    out[first_bend + j * read + a] += pull * values[a]
            for a in range(len(values) * (i >= n)):
                out[width + (i - n) * len(values) + a] = values[a]
            for a in range(max(i - 1, 0), min(i + 2, n) * (i < n)):
                for b in range(sources):
                    out[n + a * sources + b] += ((i == a) - pulls[i, a]) * values[n + b]
                for b in range(max(i - 1, 0), min(i + 2, n)):
                    out[a] += by_pole[a, i, b] * away[b]
        now, new, row = new, now, row + recorded


class ModalRun(NamedTuple):
    """At each step, the states with the inputs and units after them, and the outputs."""

    signals: Array
    outputs: Array


@dataclass(frozen=True, eq=False)
class ModalModel:
    """The first states are `lags`, and the rest are pairs. `starts` has a row for each log.

    `poles` has the logarithm of each lag's rate, and of each pair's decay and frequency, in 1/s.
    """

    lags: int
    dt: float
    poles: Array
    targets: Array
    bends: Array
    outputs: Array
    starts: Array

    @classmethod
    def linear(cls, modes: Modes, dt: float, logs: int) -> "ModalModel":
        order = np.argsort(np.abs(modes.poles), kind="stable")
        lags, pairs = (order[(modes.poles[order].imag > 0) == paired] for paired in (False, True))

        def real(table: Array, first: int, second: int) -> Array:
            both = np.stack([first * table[pairs].real, second * table[pairs].imag], axis=1)
            return np.concatenate([first * table[lags].real, both.reshape(-1, *table.shape[1:])])

        targets = real(modes.targets, 1, -1)
        outputs = np.hstack([real(modes.shown.T, 1, 1).T, modes.direct]).copy()
        bends, starts = np.zeros((0, outputs.shape[1])), np.zeros((logs, len(targets)))
        return cls(len(lags), dt, np.log(real(modes.poles, -1, 1)), targets, bends, outputs, starts)

    def bent(self, count: int, rng: np.random.Generator) -> "ModalModel":
        """With more units, which do nothing yet."""
        read, room = self.bends.shape[1], ((0, 0), (0, count))
        bends = np.vstack([self.bends, rng.normal(0, read**-0.5, (count, read))])
        targets, outputs = np.pad(self.targets, room), np.pad(self.outputs, room)
        return replace(self, targets=targets, bends=bends, outputs=outputs)

    @property
    def order(self) -> int:
        return len(self.poles)

    @property
    def units(self) -> int:
        return len(self.bends)

    @property
    def _tables(self) -> tuple[Array, ...]:
        return self.poles, self.targets, self.bends, self.outputs, self.starts

    @cached_property
    def weights(self) -> Array:
        return np.concatenate([table.ravel() for table in self._tables])

    def with_weights(self, weights: Array) -> "ModalModel":
        ends = np.cumsum([table.size for table in self._tables]).tolist()
        pairs = zip(self._tables, ends, strict=True)
        tables = [weights[end - old.size : end].reshape(old.shape) for old, end in pairs]
        return ModalModel(self.lags, self.dt, *tables)

    @property
    def groups(self) -> Array:
        """Of each weight."""
        kinds = POLES, LINEAR, BENDS, LINEAR, STARTS
        tables: list[Array] = [
            np.full(t.shape, kind) for t, kind in zip(self._tables, kinds, strict=True)
        ]
        for table, group in ((tables[1], FEEDBACK), (tables[3], SHOWN)):
            table[:, table.shape[1] - self.units :] = group
        tables[2][:, self.order : -1] = DRIVES
        return np.concatenate([table.ravel() for table in tables])

    def columns(self, log: int) -> Array:
        """The weights that the slopes of one log are of."""
        shared = len(self.weights) - self.starts.size
        first, own = shared - self.outputs.size, shared + log * self.order
        return np.r_[:first, own : own + self.order, first:shared]

    @cached_property
    def _carry(self) -> tuple[Array, Array]:
        """What a step leaves of the states' way to their targets, and its slope in each pole."""
        n, rates = self.order, np.exp(self.poles) * self.dt
        carry, by_pole, lags = np.zeros((n, n)), np.zeros((n, n, n)), np.arange(self.lags)
        carry[lags, lags] = np.exp(-rates[lags])
        by_pole[lags, lags, lags] = -rates[lags] * carry[lags, lags]
        for i in range(self.lags, n, 2):
            pair, (decay, turn) = slice(i, i + 2), rates[i : i + 2]
            cos, sin = np.exp(-decay) * np.cos(turn), np.exp(-decay) * np.sin(turn)
            carry[pair, pair] = [[cos, sin], [-sin, cos]]
            by_pole[i, pair, pair] = -decay * carry[pair, pair]
            by_pole[i + 1, pair, pair] = turn * np.array([[-sin, cos], [-cos, -sin]])
        return carry, by_pole

    def run(self, start: Array, inputs: Array) -> ModalRun:
        signals = np.empty((len(inputs), self.outputs.shape[1]))
        signals[0, : self.order], signals[:, self.order : self.bends.shape[1]] = start, inputs
        outputs = np.empty((len(inputs), len(self.outputs)))
        _run(self._carry[0], self.targets, self.bends, self.outputs, signals, outputs)
        return ModalRun(signals, outputs)

    def slopes(self, run: ModalRun, steps: Array) -> Array:
        """(steps, outputs, columns), at steps in rising order."""
        (carry, by_pole), n, width = self._carry, self.order, len(self.columns(0))
        pulls = np.vstack([np.hstack([carry, (np.eye(n) - carry) @ self.targets]), self.outputs])
        work = np.zeros((2, n, width - self.outputs.size))
        work[0, :, -n:], found = np.eye(n), np.empty((len(steps), len(self.outputs), width))
        _slopes(pulls, by_pole, self.targets, self.bends, run.signals, steps, work, found)
        return found
