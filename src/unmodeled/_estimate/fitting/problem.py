"""A model against data: its unknowns, their priors, and how well a choice of them fits."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmodeled._estimate.filtering import noise
from unmodeled._estimate.filtering.observer import Observer
from unmodeled._estimate.filtering.smoother import Filter
from unmodeled._estimate.fitting.likelihood import Misfit
from unmodeled._physics.parameter import Parameter
from unmodeled._types import Array

_NUMBERS_AT_A_TIME = 2_000_000


@dataclass(frozen=True, eq=False)
class Problem:
    """`free` parameters are unknown, and lie along their priors' axes. `fixed` ones are given.

    The `discrete` ones are unknown too, but each choice of them is a problem in which it is fixed.
    """

    observer: Observer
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

    def values_at(self, point: Array) -> dict[str, float]:
        return {name: float(value[0]) for name, value in self.values(point[None]).items()}

    def errors(self, points: Array, filter: Filter, block: int = 0) -> Array:
        """(rows, channels, k): the innovations at `points` (k, free), under a filter's gains."""
        return self.observer.errors(self.values(points), len(points), filter.fed_back, block)

    def prior_cost(self, points: Array) -> Array:
        return noise.loss((points - self.centre) / self.spread).sum(axis=-1)


@dataclass(frozen=True, eq=False)
class Fit:
    """A point in a problem, and its misfit."""

    problem: Problem
    point: Array
    misfit: Misfit

    @classmethod
    def at(cls, problem: Problem, point: Array, filter: Filter) -> "Fit":
        return cls(problem, point, Misfit.of(filter, problem.errors(point[None], filter)[..., 0]))

    @property
    def filter(self) -> Filter:
        return self.misfit.filter

    @property
    def observer(self) -> Observer:
        return self.problem.observer

    @cached_property
    def values(self) -> dict[str, float]:
        return self.problem.values_at(self.point)

    @cached_property
    def widening(self) -> float:
        return self.misfit.widening(len(self.point))

    @cached_property
    def smoother(self) -> Filter:
        return self.filter.about(self.misfit.errors)

    @cached_property
    def predicted(self) -> list[Array]:
        """For each section, the state at each row before that row's correction."""
        pairs = zip(self.observer.sections, self.filter.fed_back, strict=True)
        runs = [
            (s, s.run(s.simulator(self.values, 1), keeps_states=True, **own)) for s, own in pairs
        ]
        return [section.states(course)[:, 0] for section, (_, course) in runs]

    @cached_property
    def paths(self) -> list[Array]:
        """Likewise the smoothed states."""
        if self.misfit.failed:
            return list(self.filter.linear.paths)
        return [
            s.coordinates.moved(states, self.smoother.changes[s.rows, : len(s.coordinates.active)])
            for s, states in zip(self.observer.sections, self.predicted, strict=True)
        ]

    @cached_property
    def in_contact(self) -> bool:
        """Whether contacts bear on the logs. Many a scene has a floor that nothing touches."""
        for section, own in zip(self.observer.sections, self.filter.fed_back, strict=True):
            if section.system.scene.touches:
                sims = [section.simulator(self.values, 1) for _ in range(2)]
                sims[1].engine.let_through()
                with_, without = (section.run(sim, **own)[0] for sim in sims)
                if not np.allclose(with_, without, rtol=1e-6, atol=1e-9, equal_nan=True):
                    return True
        return False

    def errors(self, points: Array) -> Array:
        return self.problem.errors(points, self.filter)

    def batches(self, trials: int) -> list[slice]:
        """Of so many trials, such that each takes little memory."""
        size = max(_NUMBERS_AT_A_TIME // self.misfit.errors.size, 2)
        return [slice(first, first + size) for first in range(0, trials, size)]

    def costs(self, points: Array) -> Array:
        """Of other points on this fit's terms, less a constant."""
        costs = [self.misfit.costs(self.errors(points[at])) for at in self.batches(len(points))]
        return np.concatenate(costs) + self.problem.prior_cost(points)

    def cost(self, worth: Array | None = None) -> float:
        """The negative log posterior. To compare two fits, give both the same `worth`."""
        if self.misfit.failed:
            return np.inf
        worth = self.misfit.worth if worth is None else worth
        return float((self.misfit.surprises * worth).sum() + self.problem.prior_cost(self.point))

    def lead(self, other: "Fit") -> float:
        """The nats by which it is the better of two fits of the same logs."""
        if self.misfit.failed or other.misfit.failed:
            return -np.inf if self.misfit.failed else np.inf
        worth = np.maximum(self.misfit.worth, other.misfit.worth)
        return other.cost(worth) - self.cost(worth)
