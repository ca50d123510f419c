"""The one score: the likelihood of a filter's innovations, with heavy tails."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import uniform_filter1d

from unmodeled._estimate.filtering import noise
from unmodeled._estimate.filtering.observer import Observer
from unmodeled._estimate.filtering.smoother import Filter
from unmodeled._types import Array

_FEWEST_FOR_A_SANDWICH, _MOST_INDEPENDENT, _MOST_RELAXATION = 10, 1500, 1.5
KNEE = 3.0
"""Beyond this many sigmas, the error of a free run grows only as its logarithm."""
_LEAST_SQUARE, ROWS_OF_AN_ERROR = 0.5, 7.0
"""A free run is never corrected, so its errors may last for so many rows. Even white ones count
for only a third, since its start is a little off."""
_FAR, _SLIGHT, _OF_NOISE = 4.0, 0.3, 1.2
_STRETCH, _BY_CHANCE = 24, 1.0
"""Rows, and a square of their mean that noise never gives."""


def whitened(filter: Filter, errors: Array) -> Array:
    """Of (rows, channels, trials). A gap gives 0, and a trial that failed infinity."""
    failed = np.isinf(errors).any(axis=(0, 1))
    z = filter.gains.W @ np.nan_to_num(errors, posinf=0)
    z[..., failed] = np.inf
    return z


@dataclass(frozen=True, eq=False)
class Misfit:
    """The `errors` (rows, channels) of a model that ran under a filter's gains.

    Each channel counts for its `independent` rows, where those are given.
    """

    filter: Filter
    errors: Array
    independent: Array | None = None

    @staticmethod
    def of(filter: Filter, errors: Array, independent: Array | None = None) -> "Misfit":
        kind = FreeRunMisfit if filter.free else SquaredMisfit if filter.squared else Misfit
        return kind(filter, errors, independent)

    @property
    def observer(self) -> Observer:
        return self.filter.linear.observer

    @cached_property
    def failed(self) -> bool:
        return bool(np.isinf(self.errors).any())

    @cached_property
    def z(self) -> Array:
        return whitened(self.filter, self.errors[..., None])[..., 0]

    @cached_property
    def seen(self) -> Array:
        return self.observer.counts > 0

    @cached_property
    def counts(self) -> Array:
        return self.seen.sum(axis=0)

    @cached_property
    def scales(self) -> Array:
        """Of each channel's whitened errors. None is taken to be truer than the noise's floor."""
        floors = self.observer.data.floor / np.sqrt(self.filter.r)
        columns = zip(self.z.T, self.seen.T, floors, strict=True)
        return np.array(
            [noise.likeliest_scale(z[seen], min(floor, 1)) for z, seen, floor in columns]
        )

    @cached_property
    def correlation_times(self) -> Array:
        """Rows for each independent error. Errors far below the noise's floor do not count."""
        times, floors = np.ones(len(self.counts)), self.observer.data.floor
        z = np.where(self.seen, self.z / self.scales, np.nan)
        for i, (floor, errors) in enumerate(zip(floors, self.errors.T, strict=True)):
            time = noise.correlation_time(self.observer.split(z[:, i]))
            times[i] += (time - 1) * min(1, (noise.deviation(errors[self.seen[:, i]]) / floor) ** 4)
        return times

    @cached_property
    def excess(self) -> Array:
        """By what share of its noise's variance each channel misses, with no process noise."""
        if self.failed:
            return np.full(len(self.counts), np.inf)
        filter, data = self.filter.about(self.errors), self.observer.data
        z = filter.with_process(0 * filter.q).innovations.clip(-_FAR, _FAR)
        squares = (z**2).sum(axis=0) / np.maximum(self.counts, 1)
        # Against noise that is stated, one stretch may stand out that the mean of many logs hides.
        stated = [c.role == "reading" and c.key in data.given_noise for c in data.measured]
        lasting = (uniform_filter1d(z[:, stated], _STRETCH, axis=0) ** 2).max(axis=0)
        squares[stated] = np.maximum(squares[stated], lasting - _BY_CHANCE)
        return squares * np.maximum(filter.r / data.noise**2 / _OF_NOISE, 1) - 1

    @property
    def explained_channels(self) -> Array:
        """Those in which what is left may be chance, or the error of stepping in time."""
        return self.excess < self._tolerance

    @property
    def _tolerance(self) -> Array:
        return np.maximum(_SLIGHT, 3 / np.sqrt(self.counts.clip(1)))

    @property
    def borderline(self) -> bool:
        """Whether it is so nearly explained that chance or one more step may decide."""
        return bool((self.excess < self._tolerance + 2 / np.sqrt(self.counts.clip(1))).all())

    @property
    def explained(self) -> bool:
        return bool(self.explained_channels.all())

    @cached_property
    def surprises(self) -> Array:
        """(episodes, channels): the negative log likelihood, were the innovations independent."""
        each = noise.surprise(self.z, self.scales) + self.filter.log_deviations
        return np.add.reduceat(each * self.seen, self.observer.edges[:-1])

    @cached_property
    def worth(self) -> Array:
        """The share of an independent measurement that each channel's rows count for."""
        if self.independent is not None:
            return np.minimum(self.independent / np.maximum(self.counts, 1), 1)
        times = self.correlation_times if self.filter.held and not self.failed else 1
        return np.minimum(1 / times, _MOST_INDEPENDENT / np.maximum(self.counts, 1))

    @cached_property
    def sizes(self) -> Array:
        """Each channel's RMS error, in which no lone outlier counts for much."""
        squares = np.where(self.seen, self.errors, 0) ** 2
        most = _FAR**2 * np.quantile(squares, 0.97, axis=0) + self.observer.data.floor**2
        means = np.minimum(squares, most).sum(axis=0) / np.maximum(self.counts, 1)
        return np.maximum(np.sqrt(means), self.observer.data.floor)

    def costs(self, errors: Array) -> Array:
        """The negative log likelihood of other trials' errors on these terms, less a constant."""
        z = whitened(self.filter, errors)
        z /= self.scales[:, None]
        return (noise.loss(z).sum(axis=0) * self.worth[:, None]).sum(axis=0)

    @cached_property
    def weights(self) -> Array:
        """What least squares multiplies `z` by, to take a step on the score."""
        return np.sqrt(noise.weight(self.z / self.scales) * self.worth) / self.scales

    @cached_property
    def relaxation(self) -> float:
        """The weights overstate the score's curvature, so a step on them falls short by this."""
        z = (self.z / self.scales)[self.seen]
        weights = noise.weight(z)
        curvature = np.mean(weights * (noise.TAILS - z**2) / (noise.TAILS + z**2))
        return float(weights.mean() / max(curvature, weights.mean() / _MOST_RELAXATION))

    def widening(self, unknowns: int) -> float:
        """The weights of a heavy-tailed fit overstate its information by the square of this.

        It is the sandwich estimate, and at least what errors with the tails of the loss give.
        """
        least = (noise.TAILS + 3) / (noise.TAILS + 1)
        if self.failed or self.counts.sum() < 2 * unknowns + _FEWEST_FOR_A_SANDWICH:
            return float(np.sqrt(least))
        z = (self.z / self.scales)[self.seen]
        weights = noise.weight(z)
        slopes = weights * (noise.TAILS - z**2) / (noise.TAILS + z**2)
        sandwich = np.mean((weights * z) ** 2) * weights.mean() / max(slopes.mean(), 0.3) ** 2
        return float(np.sqrt(max(sandwich * len(z) / (len(z) - unknowns - 2), least)))


class SquaredMisfit(Misfit):
    """As if the errors were normal and independent."""

    relaxation = 1.0

    @cached_property
    def scales(self) -> Array:
        squares = (self.z**2).sum(axis=0) / self.counts.clip(1)
        return np.sqrt(np.maximum(squares, self.observer.data.floor**2 / self.filter.r))

    @cached_property
    def surprises(self) -> Array:
        each = (self.z / self.scales) ** 2 / 2 + np.log(self.scales)
        return np.add.reduceat(each * self.seen, self.observer.edges[:-1])

    @cached_property
    def worth(self) -> Array:
        return np.minimum(_MOST_INDEPENDENT / self.counts.clip(1), 1)

    def costs(self, errors: Array) -> Array:
        return (self.worth / self.scales**2) @ (whitened(self.filter, errors) ** 2).sum(axis=0) / 2

    @cached_property
    def weights(self) -> Array:
        return np.broadcast_to(np.sqrt(self.worth) / self.scales, self.z.shape)


def softened(z: Array) -> Array:
    return KNEE * np.arcsinh(z / KNEE)


class FreeRunMisfit(Misfit):
    """Channels of one unit share a scale, since a body that goes astray does so in all of them."""

    relaxation = 1.0

    @cached_property
    def scales(self) -> Array:
        units = np.array([channel.unit for channel in self.observer.data.measured])
        alike = units == units[:, None]
        squares = alike @ (softened(self.z) ** 2).sum(axis=0) / (alike @ self.counts).clip(1)
        return np.sqrt(squares.clip(_LEAST_SQUARE))

    @cached_property
    def excess(self) -> Array:
        return (softened(self.z) ** 2).sum(axis=0) / np.maximum(self.counts, 1) / _OF_NOISE - 1

    @cached_property
    def surprises(self) -> Array:
        each = (softened(self.z) / self.scales) ** 2 / 2 + np.log(self.scales)
        return np.add.reduceat(each * self.seen, self.observer.edges[:-1])

    @cached_property
    def worth(self) -> Array:
        lasting = 1 + 2 * self.correlation_times.max() if not self.failed else np.inf
        return np.full(len(self.counts), 1 / min(lasting, ROWS_OF_AN_ERROR))

    def costs(self, errors: Array) -> Array:
        z = softened(whitened(self.filter, errors)) / self.scales[:, None]
        return self.worth @ (z**2).sum(axis=0) / 2

    @cached_property
    def weights(self) -> Array:
        z = np.abs(self.z) + 1e-9
        return np.sqrt(softened(z) / z / np.hypot(1, z / KNEE) * self.worth) / self.scales
