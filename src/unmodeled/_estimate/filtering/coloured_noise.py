"""Noise that is correlated in time, as further states of a filter's linear model.

Each source of process noise and each channel gets an Ornstein-Uhlenbeck process. They share one
correlation time, which is the likeliest of a few.
"""

from dataclasses import dataclass, replace

import numpy as np

from unmodeled._estimate.filtering import kalman
from unmodeled._estimate.filtering.smoother import Filter
from unmodeled._estimate.posterior.discrepancy import FOREVER, Discrepancy
from unmodeled._types import Array

_SHARES_OF_A_LOG, _FEWEST_ROWS = (0.2, 0.04, 0.008), 2.0
_WORTH_HAVING, _WORK = 1.0, 3.0
_UNNOTICED = 1e-2


@dataclass(frozen=True, eq=False)
class Coloured:
    """The states of `filter` are those of the `plain` one, and then the processes, if any."""

    plain: Filter
    filter: Filter
    seconds: float = FOREVER

    @classmethod
    def likeliest(cls, plain: Filter) -> "Coloured":
        observer, best = plain.linear.observer, cls(plain, plain)
        row = observer.intervals.sum() / max(np.count_nonzero(observer.intervals), 1)
        longest, end = observer.since.max(), observer.budget.spent + _WORK
        for share in _SHARES_OF_A_LOG:
            if longest * share > _FEWEST_ROWS * row and observer.budget.spent < end:
                trial = cls(plain, _augmented(plain, longest * share).likeliest(), longest * share)
                if trial.filter.cost > best.filter.cost - _WORTH_HAVING * (best.filter is plain):
                    continue
                best = trial
        return best

    def causes(self, errors: Array) -> tuple[Array, Array]:
        """The drifts and offsets that would leave (rows, channels, k) under the plain gains."""
        plain = self.plain
        drift = np.zeros((*plain.linear.drift.shape, errors.shape[2]))
        drift[1:] = plain.linear.A[1:] @ (plain.K[:-1] @ errors[:-1])
        return drift, errors

    def whitened(self, drift: Array, offset: Array) -> Array:
        """(numbers, k), of the plain model's drifts and offsets."""
        z = kalman.innovations(self.filter.linear.A, self.filter.gains, self._padded(drift), offset)
        return z.reshape(offset[..., 0].size, -1)

    def refitted(self, drift: Array, offset: Array) -> "Coloured":
        """With the noise that these would leave."""
        filter = self.filter.driven(self._padded(drift)[..., 0], offset[..., 0])
        return replace(self, filter=filter.likeliest())

    def _padded(self, drift: Array) -> Array:
        more = self.filter.linear.drift.shape[1] - drift.shape[1]
        return np.pad(drift, ((0, 0), (0, more), (0, 0)))

    @property
    def discrepancy(self) -> Discrepancy:
        """Without what no log would show."""
        filter, sources = self.filter, self.plain.linear.sources
        least = filter.with_process(0 * filter.q).q
        q = np.where(filter.q > least / _UNNOTICED, filter.q, 0)
        keys = [channel.key for channel in filter.linear.observer.data.measured]
        parts = zip(
            (sources, sources, keys), np.split(q, np.cumsum([len(sources)] * 2)), strict=True
        )
        white, coloured, sensor = (
            {name: float(each) for name, each in zip(*part, strict=False) if each} for part in parts
        )
        return Discrepancy(white, coloured, sensor, self.seconds)


def _augmented(plain: Filter, seconds: float) -> Filter:
    linear, intervals = plain.linear, plain.linear.observer.intervals
    (rows, m, n), s = linear.C.shape, len(linear.sources)
    new, kept = np.arange(s + m), np.exp(-intervals / seconds) * (intervals > 0)
    A, G = np.zeros((rows, n + s + m, n + s + m)), np.zeros((rows, 2 * s + m, n + s + m))
    A[:, :n, :n], G[:, :s, :n] = linear.A, linear.G
    A[:, :n, n : n + s] = linear.G.mT * np.sqrt(intervals)[:, None, None]
    A[:, n + new, n + new] = kept[:, None]
    G[:, s + new, n + new] = np.sqrt(seconds / 2 * (1 - kept**2))[:, None]
    C = np.concatenate([linear.C, np.zeros((rows, m, s)), np.tile(np.eye(m), (rows, 1, 1))], axis=2)
    more, row = ((0, 0), (0, s + m)), intervals.mean()
    augmented = replace(
        linear,
        A=A,
        C=C,
        G=G,
        drift=np.pad(linear.drift, more),
        start=np.pad(linear.start, more),
        sources=[*linear.sources, *map(str, new)],
        noticed=np.concatenate([linear.noticed, linear.noticed / seconds**2, plain.r / row]),
    )
    # Each kind begins with a like share of the errors, beyond the sensors' own noise.
    q = np.maximum(plain.q, linear.noticed * (row / seconds) ** 3) / 3
    first = np.concatenate(
        [q, q / (seconds * np.sqrt(seconds * row)), plain.r / np.sqrt(seconds * row)]
    )
    return Filter(augmented, first, plain.r, np.pad(plain.start, more))
