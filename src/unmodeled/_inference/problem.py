"""A model against data: its unknowns, their priors, and how well a choice of them fits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import median_filter

from unmodeled._inference import noise
from unmodeled._inference.data import Data
from unmodeled._inference.replay import Replay
from unmodeled._physics.parameter import Parameter
from unmodeled._types import Array

_FEWEST_FOR_A_SANDWICH = 10


@dataclass(frozen=True, eq=False)
class Misfit:
    """Residuals, one (channels, rows) table an episode, and the error model that suits them."""

    data: Data
    errors: Sequence[Array]

    @cached_property
    def _series(self) -> list[list[Array]]:
        return [[values for _, values in series] for series in self.data.by_channel(self.errors)]

    @cached_property
    def _pooled(self) -> list[Array]:
        pooled = [np.concatenate([np.zeros(0), *series]) for series in self._series]
        return [values[~np.isnan(values)] for values in pooled]

    @cached_property
    def failed(self) -> bool:
        return any(np.isinf(table).any() for table in self.errors)

    @cached_property
    def counts(self) -> Array:
        return np.array([len(values) for values in self._pooled])

    @cached_property
    def scales(self) -> Array:
        pairs = zip(self._pooled, self.data.floor, strict=True)
        return np.array([noise.likeliest_scale(values, floor) for values, floor in pairs])

    @cached_property
    def deviations(self) -> Array:
        return np.array([noise.deviation(values) for values in self._pooled])

    @cached_property
    def squares(self) -> Array:
        """(episodes, channels): sums of squared residuals, with lone outliers cut down to size."""
        table = np.zeros((len(self.errors), len(self._pooled)))
        for e, (rows, errors) in enumerate(zip(self.data.rows_of, self.errors, strict=True)):
            for c, values in zip(rows, errors, strict=True):
                values = values[~np.isnan(values)]
                usual, slack = median_filter(values, 5), 3 * self.white_noise[c]
                table[e, c] = (np.clip(values, usual - slack, usual + slack) ** 2).sum()
        return table

    @cached_property
    def white_noise(self) -> Array:
        return self.data.noise_in(self.errors)

    @cached_property
    def correlation_times(self) -> Array:
        """Rows for each independent error. Errors far below the noise's floor do not count."""
        times = np.ones(len(self._series))
        for i, series in enumerate(self._series):
            time = noise.correlation_time([values / self.scales[i] for values in series])
            times[i] = 1 + (time - 1) * min(1, (self.deviations[i] / self.data.floor[i]) ** 4)
        return times

    @cached_property
    def surprises(self) -> Array:
        """(episodes, channels): the negative log likelihood, were the errors independent."""
        table = np.zeros((len(self.errors), len(self._pooled)))
        for e, (rows, errors) in enumerate(zip(self.data.rows_of, self.errors, strict=True)):
            for c, values in zip(rows, errors, strict=True):
                table[e, c] = noise.surprise(values[~np.isnan(values)], self.scales[c])
        return table

    @cached_property
    def white(self) -> Array:
        """For each channel, whether nothing that matters beside its noise is left in it."""
        if self.failed:
            return np.zeros(len(self._pooled), bool)
        pairs = zip(self._pooled, self.white_noise, self.data.floor, strict=True)
        return np.array([noise.is_white(*each) for each in pairs], bool)

    @cached_property
    def near(self) -> Array:
        """For each channel, whether its systematic error is no larger than its noise."""
        total = self.squares.sum(axis=0) / np.maximum(self.counts, 1)
        return self.white | (total < 1.7 * self.white_noise**2)

    @cached_property
    def beyond_noise(self) -> float:
        """The sum over the channels of the mean square that is not noise, in units of the noise."""
        return self.beyond_noise_in([True] * len(self.counts))

    def beyond_noise_in(self, channels: Sequence[bool]) -> float:
        means = self.squares.sum(axis=0) / np.maximum(self.counts, 1) / self.data.noise**2
        return float(np.maximum(means - 0.9, 0)[np.array(channels, bool)].sum())

    def widening(self, unknowns: int) -> float:
        """The weights of a heavy-tailed fit overstate its information by the square of this.

        It is the sandwich estimate, and at least what errors with the tails of the loss give.
        """
        z = np.concatenate([v / s for v, s in zip(self._pooled, self.scales, strict=True)])
        least = (noise.TAILS + 3) / (noise.TAILS + 1)
        if self.failed or len(z) < 2 * unknowns + _FEWEST_FOR_A_SANDWICH:
            return float(np.sqrt(least))
        weights = noise.weight(z)
        slopes = weights * (noise.TAILS - z**2) / (noise.TAILS + z**2)
        sandwich = np.mean((weights * z) ** 2) * weights.mean() / max(slopes.mean(), 0.3) ** 2
        return float(np.sqrt(max(sandwich * len(z) / (len(z) - unknowns - 2), least)))

    @cached_property
    def start_weight(self) -> float:
        """How much the starts' priors count."""
        return 1.0

    def scale_of(self, index: int) -> Array:
        """(channels, 1, 1) for one episode."""
        return self.scales[self.data.rows_of[index], None, None]

    def worth_of(self, index: int) -> Array:
        """(channels, 1, 1): the share of an independent measurement that each row is worth."""
        return 1 / self.correlation_times[self.data.rows_of[index], None, None]


@dataclass(frozen=True, eq=False)
class Problem:
    """`free` parameters are unknown, and lie along their priors' axes. `fixed` ones are given.

    The `discrete` ones are unknown too, but each choice of them is a problem in which it is fixed.
    """

    replay: Replay
    free: tuple[Parameter, ...]
    fixed: Mapping[str, float]
    discrete: tuple[Parameter, ...] = ()

    @cached_property
    def centre(self) -> Array:
        return np.array([parameter.centre for parameter in self.free])

    @cached_property
    def spread(self) -> Array:
        return np.array([parameter.spread for parameter in self.free])

    def axis(self, values: Mapping[str, float]) -> Array:
        """The point with these values, and the prior's centre for any that are left out."""
        return np.array([p.to_axis(np.array(values.get(p.name, p.value))) for p in self.free])

    def values(self, points: Array) -> dict[str, Array]:
        """Every parameter's value at `points`, (k, free)."""
        fixed = {name: np.full(len(points), value) for name, value in self.fixed.items()}
        return fixed | {p.name: p.from_axis(points[:, i]) for i, p in enumerate(self.free)}

    def errors(self, points: Array, starts: Sequence[Array]) -> list[Array]:
        """Residuals at `points` (k, free), from each episode's starts (k, unknowns)."""
        values = self.values(points)
        return self.replay.errors([(values, offsets) for offsets in starts])

    def prior_cost(self, points: Array) -> Array:
        return noise.loss((points - self.centre) / self.spread).sum(axis=-1)

    def episode_cost(self, index: int, errors: Array, starts: Array, misfit: Misfit) -> Array:
        """The negative log posterior that one episode adds in each of k trials."""
        losses = noise.loss(errors / misfit.scale_of(index)) * misfit.worth_of(index)
        prior = noise.loss(starts / self.replay.spreads[index]).sum(axis=-1)
        return np.nansum(losses, axis=(0, 1)) + misfit.start_weight * prior


@dataclass(frozen=True, eq=False)
class Fit:
    """A point in a problem: parameters along their axes, each episode's starts, and the misfit."""

    problem: Problem
    point: Array
    starts: tuple[Array, ...]
    misfit: Misfit

    @classmethod
    def at(cls, problem: Problem, point: Array, starts: Sequence[Array] | None = None) -> "Fit":
        starts = starts or [np.zeros_like(spread) for spread in problem.replay.spreads]
        errors = problem.errors(point[None], [offsets[None] for offsets in starts])
        misfit = Misfit(problem.replay.data, [table[..., 0] for table in errors])
        return cls(problem, point, tuple(starts), misfit)

    @property
    def values(self) -> dict[str, float]:
        return {name: float(v[0]) for name, v in self.problem.values(self.point[None]).items()}

    @cached_property
    def widening(self) -> float:
        return self.misfit.widening(len(self.point) + len(self.starts))

    @cached_property
    def start_costs(self) -> Array:
        pairs = zip(self.starts, self.problem.replay.spreads, strict=True)
        return np.array([noise.loss(offsets / spread).sum() for offsets, spread in pairs])

    def cost(self, correlation_times: Array | None = None, start_weight: float = 1.0) -> float:
        """The negative log posterior. To compare two fits, give both the same times."""
        if self.misfit.failed:
            return np.inf
        times = self.misfit.correlation_times if correlation_times is None else correlation_times
        prior = start_weight * self.start_costs.sum() + self.problem.prior_cost(self.point)
        return float((self.misfit.surprises / times).sum() + prior)
