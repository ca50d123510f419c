"""The likeliest noise of a linearised model, its filter, and the path that it makes of the logs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from unmodeled._estimate.filtering import kalman, noise
from unmodeled._estimate.filtering.linearise import Linearisation
from unmodeled._types import Array

_MOST_ITERATIONS, _SETTLED, _FASTEST = 14, 0.3, 6.0
_COLLAPSED = 0.1
_WORK_OF_A_PASS, _WORK_OF_A_PRODUCT = 2e-4, 1e-9


@dataclass(frozen=True)
class Noise:
    """Standard deviations by channel key, and the process noise's variances a second by source."""

    sensor: Mapping[str, float] = field(default_factory=dict)
    process: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Filter:
    """A linearisation, with the variances of its process noise `q`, its sensors `r` and its starts.

    A `held` one has noise that was chosen and not estimated, so its innovations need not be white.
    One with `resets`, a path for each section, makes no correction but to put the state there,
    and a `free` one makes none at all, but may allow for its own `scatter`, a variance by cell.
    A `squared` one is scored by plain least squares.
    """

    linear: Linearisation
    q: Array
    r: Array
    start: Array
    held: bool = False
    resets: Sequence[Array] = ()
    free: bool = False
    squared: bool = False
    scatter: Array | float = 0.0

    @classmethod
    def of(
        cls, linear: Linearisation, given: Noise | None = None, unknown: float = 1.0
    ) -> "Filter":
        """A source of noise that is not `given` is `unknown` times as large as would be noticed."""
        data = linear.observer.data
        sensor = given.sensor if given else {}
        r = np.array(
            [sensor.get(c.key, sd) for c, sd in zip(data.measured, data.noise, strict=True)]
        )
        plain = cls(linear, np.zeros(len(linear.sources)), r**2, linear.start)
        known = given.process if given else {}
        q = [
            known.get(name, unknown * own)
            for name, own in zip(linear.sources, plain.noticed, strict=True)
        ]
        return plain.with_process(np.array(q))

    @property
    def noise(self) -> Noise:
        keys = (channel.key for channel in self.linear.observer.data.measured)
        sensor = dict(zip(keys, np.sqrt(self.r).tolist(), strict=True))
        return Noise(sensor, dict(zip(self.linear.sources, self.q.tolist(), strict=True)))

    def with_process(self, q: Array) -> "Filter":
        """Some is always left, which no log shows, but which keeps hold of unstable motion."""
        longest = np.diff(self.linear.observer.edges).max()
        return replace(self, q=np.maximum(q, 0.03 * self.noticed / float(longest) ** 3))

    def as_held(self) -> "Filter":
        other = replace(self, held=True)
        vars(other).update(gains=self.gains, K=self.K, log_deviations=self.log_deviations)
        return other

    @property
    def noticed(self) -> Array:
        return self.linear.noticed

    @cached_property
    def gains(self) -> kalman.Gains:
        linear, observer = self.linear, self.linear.observer
        fresh = np.zeros(linear.drift.shape)
        fresh[observer.edges[:-1]] = self.start * (not self.resets)
        with np.errstate(divide="ignore"):
            R = self.r / observer.counts + self.scatter
        observer.budget.spend(
            _WORK_OF_A_PASS + _WORK_OF_A_PRODUCT * linear.A.size * (30 + linear.A.shape[1])
        )
        return kalman.gains(linear.A, linear.C, linear.G, self.q * (not self.resets), fresh, R)

    @cached_property
    def K(self) -> Array:
        """(rows, n, channels): how the state changes with what is measured beyond prediction."""
        return self.gains.M @ self.gains.W

    @cached_property
    def fed_back(self) -> list[dict[str, Any]]:
        """For each section, as `Feedback` takes it."""
        if self.free:
            return [{} for _ in self.linear.observer.sections]
        gains = [] if self.resets else self.linear.observer.parted(self.K)
        return [*({"path": path} for path in self.resets), *({"gains": own} for own in gains)]

    @cached_property
    def log_deviations(self) -> Array:
        """(rows, channels): the logarithms of the innovations' deviations, and 0 in a gap."""
        diagonal = np.diagonal(self.gains.W, axis1=1, axis2=2)
        return -np.log(np.where(diagonal > 0, diagonal, 1))

    @cached_property
    def _forward(self) -> tuple[Array, Array]:
        linear, predicted = self.linear, np.empty((*self.linear.drift.shape, 1))
        given = linear.drift[..., None], linear.offset[..., None]
        return kalman.innovations(linear.A, self.gains, *given, predicted), predicted[..., 0]

    @cached_property
    def _backward(self) -> tuple[Array, Array]:
        r, u = kalman.adjoint(self.linear.A, self.gains, self._forward[0])
        return r[..., 0], u[..., 0]

    @property
    def innovations(self) -> Array:
        """Those of the linearised model, whitened."""
        return self._forward[0][..., 0]

    @property
    def errors(self) -> Array:
        """Likewise, before they are whitened."""
        errors = self.linear.offset + np.einsum("kij,kj->ki", self.linear.C, self._forward[1])
        return np.where(self.linear.observer.counts > 0, errors, np.nan)

    @property
    def cost(self) -> float:
        """The negative log likelihood of the linearised model."""
        return float(np.vdot(self.innovations, self.innovations) / 2 + self.log_deviations.sum())

    @cached_property
    def changes(self) -> Array:
        """(rows, n): from the linearisation's path to the smoothed one."""
        return self._forward[1] - np.einsum("kij,kj->ki", self.gains.P, self._backward[0])

    @property
    def residuals(self) -> Array:
        """(rows, channels): the errors of the smoothed path."""
        errors = self.linear.offset + np.einsum("kij,kj->ki", self.linear.C, self.changes)
        return np.where(self.linear.observer.counts > 0, errors, np.nan)

    @property
    def causal_changes(self) -> tuple[Array, Array]:
        """Likewise to what the rows so far show, given the start: before a row, and after."""
        linear, firsts = self.linear, self.linear.observer.edges[:-1]
        drift = linear.drift.copy()
        drift[firsts] = self.changes[firsts]
        known = replace(self, linear=replace(linear, drift=drift), start=0 * self.start)
        return known._forward[1], known.corrected

    @property
    def corrected(self) -> Array:
        """(rows, n): from the linearisation's path to the filter's state after each row."""
        z, before = self._forward
        return before - (self.gains.M @ z)[..., 0]

    def about(self, errors: Array) -> "Filter":
        """With the linear model drawn through a real run under these gains, which had `errors`.

        Its `changes` are then from the states that the run predicted.
        """
        offset, drift = np.nan_to_num(errors), np.zeros_like(self.linear.drift)
        drift[1:] = (self.linear.A[1:] @ (self.K[:-1] @ offset[:-1, :, None]))[..., 0]
        return self.driven(drift, offset)

    def driven(self, drift: Array, offset: Array) -> "Filter":
        other = replace(self, linear=replace(self.linear, drift=drift, offset=offset))
        vars(other)["gains"] = self.gains
        return other

    @property
    def disturbances(self) -> Array:
        """(rows, n): the smoothed process noise."""
        G = self.linear.G
        return -np.einsum("ks,ksi->ki", self.q * np.einsum("ksi,ki->ks", G, self._backward[0]), G)

    def likeliest(self, *, sensors: bool = True) -> "Filter":
        """With the variances that make the logs likeliest, by MacKay's fixed point, hastened."""
        data, best, now = self.linear.observer.data, self, self
        free = np.array([sensors and c.key not in data.given_noise for c in data.measured], bool)
        # A variance that has collapsed would hardly grow again.
        if (collapsed := free & (self.r < _COLLAPSED * data.noise**2)).any():
            now = replace(self, r=np.where(collapsed, data.noise**2 / 2, self.r))
        haste, before = np.ones(len(self.q) + len(self.r)), np.zeros(len(self.q) + len(self.r))
        for _ in range(_MOST_ITERATIONS):
            step, gain = now._log_steps(free)
            haste = np.where(step * before > 0, np.minimum(1.7 * haste, _FASTEST), 1)
            before, factors = step, np.exp(np.clip(haste * step, -5, 7))
            r = np.where(free, np.maximum(now.r * factors[len(self.q) :], data.floor**2), now.r)
            now = replace(now.with_doubted_starts(), r=r).with_process(
                now.q * factors[: len(self.q)]
            )
            settled = gain < _SETTLED and abs(now.cost - best.cost) < _SETTLED
            best = now if now.cost < best.cost + _SETTLED else best
            if settled:
                break
        return best

    def _log_steps(self, free: Array) -> tuple[Array, float]:
        """Of each variance toward its best value, and about how many nats are to be gained."""
        linear, (r, u) = self.linear, self._backward
        of_sources, of_offsets = kalman.adjoint_variances(linear.A, self.gains, linear.G)
        shares = 1 / np.maximum(linear.observer.counts, 1)
        seen = np.concatenate(
            [(np.einsum("ksi,ki->ks", linear.G, r) ** 2).sum(0), (shares * u**2).sum(0)]
        )
        expected = np.concatenate([of_sources, (shares * of_offsets).sum(axis=0)])
        step = np.log((seen + 1e-300) / (np.maximum(expected, 0) + 1e-300)) * (expected > 0)
        floor = linear.observer.data.floor**2
        step[len(self.q) :] *= free & ((self.r > floor) | (step[len(self.q) :] > 0))
        return step, float(np.concatenate([self.q, self.r]) @ np.abs((seen - expected) * step) / 4)

    def with_doubted_starts(self) -> "Filter":
        """The starts' priors have heavy tails, so one that proves far off counts for less."""
        firsts, prior = self.linear.observer.edges[:-1], self.linear.start
        away = (self.changes[firsts] - self.linear.drift[firsts]) ** 2
        wider = np.maximum(prior, (noise.TAILS * prior + away) / (noise.TAILS + 1))
        return replace(self, start=wider * (prior > 0))
