"""Separate fits of one program: other discrete choices, and other valleys of the loss."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from unmodeled._estimate.fitting.optimise import descend
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.fitting.slopes import LeastSquares
from unmodeled._types import Array

_RULED_OUT = np.log(100)
_MOST_MODES, _MOST_PASSES, _CHOICES_REFITTED, _LEAPS_REFITTED = 8, 4, 6, 3
_ROUNDS, _ITERATIONS = 4, 4
_SCAN, _PRIOR_DRAWS = np.linspace(-2.5, 2.5, 24), 32
_WORK_OF_LEAPS, _WORK_OF_REFITS = 0.5, 0.7
_LEAPS_FOLLOWED, _ALONG_THE_WAY = 16, np.array([0.15, 0.5, 0.85])
# In deviations of a mode, and in nats.
_APART, _RIDGE = 4.0, 3.0


@dataclass(frozen=True)
class Mode:
    """`volume` is the logarithm of its posterior's width, and `weight` its share of the belief."""

    fit: Fit
    cov: Array
    volume: float
    weight: float = 1.0

    @classmethod
    def at(cls, fit: Fit) -> "Mode":
        if not len(fit.point):
            return cls(fit, np.zeros((0, 0)), 0.0)
        cov = LeastSquares.of(fit).covariance
        return cls(fit, cov, float(np.linalg.slogdet(cov)[1]) / 2)

    def holds(self, points: Array) -> Array:
        away = points - self.fit.point
        # A phase that is a whole turn off is no other answer.
        turns = np.array([p.unit == "rad" and not p.bounded for p in self.fit.problem.free], bool)
        away = np.where(turns, (away + np.pi) % (2 * np.pi) - np.pi, away)
        return (away * np.linalg.solve(self.cov, away.T).T).sum(axis=-1) < _APART**2 + len(self.cov)


def modes(fit: Fit, rng: np.random.Generator) -> list[Mode]:
    """The fits that the logs do not rule out, weighed by Laplace's evidence, the heaviest first."""
    if fit.misfit.failed:
        return [Mode(fit, np.diag(fit.problem.spread**2), 0.0)]
    found, budget = [Mode.at(fit)], fit.observer.budget
    limit = budget.spent + _WORK_OF_LEAPS + _WORK_OF_REFITS
    for start in _leaps(found[0], rng):
        found = _joined(found, _refitted(start, found[0].fit, limit))
    left: list[Fit] = []
    for _ in range(_MOST_PASSES):
        for fit in [mode.fit for mode in found if mode.fit not in left][:1]:
            left.append(fit)
            for start in _other_choices(fit, found):
                found = _joined(found, _refitted(start, found[0].fit, np.inf))
    return found


def _joined(found: list[Mode], fit: Fit | None) -> list[Mode]:
    return found if fit is None or _is_known(fit, found) else _weighed([*found, Mode.at(fit)])


def _weighed(found: list[Mode]) -> list[Mode]:
    worth = np.max([mode.fit.misfit.worth for mode in found], axis=0)
    nats = np.array([mode.volume - mode.fit.cost(worth) for mode in found])
    # The first fit keeps its place against an equal, since it is the one nearest the guess.
    order = np.argsort(-nats - 0.5 * (np.arange(len(nats)) == 0), kind="stable")[:_MOST_MODES]
    order = order[nats[order] > nats.max() - _RULED_OUT]
    odds = np.exp(nats[order] - nats.max())
    return [replace(found[i], weight=w) for i, w in zip(order, odds / odds.sum(), strict=True)]


def _is_known(fit: Fit, found: list[Mode]) -> bool:
    alike = (mode for mode in found if mode.fit.problem.fixed == fit.problem.fixed)
    return any(not len(fit.point) or mode.holds(fit.point) for mode in alike)


def _refitted(start: Fit, best: Fit, most_spent: float) -> Fit | None:
    """The bottom of a start's valley, unless that is ruled out or takes too much work to reach."""
    budget, fit = best.observer.budget, start
    if start.misfit.failed or budget.exhausted or budget.spent > most_spent:
        return None
    for _ in range(_ROUNDS):
        before, fit = fit, descend(fit, _ITERATIONS)
        if fit.lead(before) < 1 or (best.lead(fit) > 2 * _RULED_OUT and budget.spent > most_spent):
            break
    return fit if best.lead(fit) < 2 * _RULED_OUT else None


def _other_choices(fit: Fit, found: list[Mode]) -> Iterator[Fit]:
    """For each discrete parameter, the choices that fit best before anything is refitted."""
    problem, known = fit.problem, [mode.fit.problem.fixed for mode in found]
    for parameter in problem.discrete:
        options = [{**problem.fixed, parameter.name: choice} for choice in parameter.choices]
        options = [fixed for fixed in options if fixed not in known]
        fits = [Fit.at(replace(problem, fixed=fixed), fit.point, fit.filter) for fixed in options]
        fits.sort(key=lambda other: other.cost(fit.misfit.worth))
        yield from fits[:_CHOICES_REFITTED]


def _leaps(mode: Mode, rng: np.random.Generator) -> list[Fit]:
    """Far points that fit comparatively well, and have a ridge between them and the mode."""
    fit, observer = mode.fit, mode.fit.observer
    spare = max(_WORK_OF_LEAPS - 2 * observer.work(1), 0)
    affordable = int(spare / observer.work_of_one())
    points = _far_points(fit, rng)
    points = points[~mode.holds(points)][: affordable // 2]
    if not len(points):
        return []
    costs = fit.costs(points)
    best = np.argsort(costs, kind="stable")[: min(_LEAPS_FOLLOWED, 1 + affordable // 6)]
    ways = fit.point + _ALONG_THE_WAY[:, None, None] * (points[best] - fit.point)
    ridges = fit.costs(np.concatenate(ways)).reshape(len(ways), -1).max(axis=0)
    beyond = best[ridges > costs[best] + _RIDGE][:_LEAPS_REFITTED]
    return [Fit.at(fit.problem, point, fit.filter) for point in points[beyond]]


def _far_points(fit: Fit, rng: np.random.Generator) -> Array:
    """Mirror images and exchanges of the mechanisms' values, then points across their priors."""
    problem = fit.problem
    own = [i for i, p in enumerate(problem.free) if p.name in fit.observer.program.parameters]
    signed = [i for i in own if not problem.free[i].bounded]

    def moved(places: list[int], values: Array) -> Array:
        point = fit.point.copy()
        point[places] = values
        return point

    points = [moved(flipped, -fit.point[flipped]) for flipped in ([i] for i in signed)]
    for i, j in combinations(own, 2):
        a, b = problem.free[i], problem.free[j]
        if (a.unit, a.low, a.high) == (b.unit, b.low, b.high):
            points.append(moved([i, j], fit.point[[j, i]]))
        if i in signed and j in signed:
            points.append(moved([i, j], -fit.point[[i, j]]))
    centre, spread = problem.centre, problem.spread
    wider = [moved([i], centre[i] + step * spread[i]) for i in own for step in _SCAN]
    wider += [moved(own, rng.normal(centre[own], spread[own])) for _ in range(_PRIOR_DRAWS)]
    points += [wider[i] for i in rng.permutation(len(wider) if own else 0)]
    return np.reshape(points, (len(points), len(fit.point)))
