"""Finding the best fit: Levenberg-Marquardt, and wider searches for jagged losses."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from unmodeled._inference.linear import Linearised, Steps, normals
from unmodeled._inference.problem import Fit, Misfit, Problem
from unmodeled._types import Array

Move = tuple[Array, Sequence[Sequence[Array]]]
"""A step of the parameters, and some choices of each episode's shift of its starts."""
_FAR, _FEWEST_INDEPENDENT, _AS_SQUARES = 10.0, 1000, 2.0
_STEPS = np.concatenate([-np.geomspace(0.1, 4e-4, 7), [0], np.geomspace(4e-4, 0.1, 7)])


def descend(
    fit: Fit,
    *,
    iterations: int = 25,
    tolerance: float = 0.3,
    frozen: bool = False,
    hopeless: Callable[[Fit, float], bool] = lambda fit, gain: False,
) -> Fit:
    """Improve a fit until a step gains less than `tolerance` nats.

    `frozen` moves only the starts. `hopeless` sees each new fit and its gain, and may end it early.
    """
    steps, damping, stalls = Steps.first(fit), 1e-3, 0
    still = [np.zeros_like(offsets) for offsets in fit.starts]
    linear = None
    for iteration in range(iterations):
        if fit.misfit.failed or (iteration and fit.problem.replay.budget.exhausted):
            break
        # The starts' slopes change slowly, and in three dimensions they are most of the work.
        stale = frozen or stalls or iteration % 4 == 0 or not len(fit.point)
        linear = Linearised(
            fit, steps, frozen=frozen, like=None if stale else linear, exact=not stalls
        )
        steps, before = linear.next_steps(steps), fit
        weights = before.misfit.correlation_times, before.misfit.start_weight
        for tries in ([(0.1, 1.0), (10, 0.5)], [(300, 0.25), (1e4, 0.1)]):
            moves: list[Move] = []
            for factor, reach in tries:
                step, shifts = linear.step(damping * factor, reach)
                # One chaotic log must not veto a step that suits the others.
                choices = [shifts] if factor <= 10 else [shifts, still]
                moves.append((np.zeros_like(step) if frozen else step, choices))
            chosen, trial = _best(before, moves)
            if trial.cost(*weights) < before.cost(*weights):
                fit, damping = trial, float(np.clip(damping * tries[chosen][0], 1e-7, 1))
                break
        gain = before.cost(*weights) - fit.cost(*weights)
        curvature, gradient = linear.information()
        gradient = gradient + linear.pull
        promised = gradient @ np.linalg.solve(curvature + np.diag(linear.precision), gradient) / 2
        stalls = stalls + 1 if gain < tolerance else 0
        if stalls > (promised > 3 * tolerance and not frozen) or hopeless(fit, gain):
            break
    # A threshold's slope can spoil every joint step, and leave the starts unfinished.
    if (
        not frozen
        and not fit.misfit.failed
        and fit.misfit.near.all()
        and not fit.misfit.white.all()
    ):
        return descend(fit, iterations=3, frozen=True)
    return fit


class _Trusting(Misfit):
    """Errors that count as independent, however smooth they are. No smooth one is wild."""

    @cached_property
    def scales(self) -> Array:
        whole = np.sqrt(self.squares.sum(axis=0) / self.counts.clip(1))
        return np.maximum(self._plain.scales, _AS_SQUARES * np.where(self.near, 0, whole))

    @cached_property
    def correlation_times(self) -> Array:
        return np.minimum(self._plain.correlation_times, 1 + self.counts / _FEWEST_INDEPENDENT)

    @cached_property
    def start_weight(self) -> float:
        """The first rows gain as much weight, or the start would absorb the misfit."""
        return float((self._plain.correlation_times / self.correlation_times).max())

    @cached_property
    def _plain(self) -> Misfit:
        return Misfit(self.data, self.errors)


def converge(fit: Fit, **options: Any) -> Fit:
    """As `descend`, to the end. Smooth errors count for so little that priors would keep them."""
    done = descend(replace(fit, misfit=_Trusting(fit.misfit.data, fit.misfit.errors)), **options)
    return replace(done, misfit=Misfit(done.misfit.data, done.misfit.errors))


class _Eager(Misfit):
    """Errors judged as if the model were nearly right, so that the rows which fit best lead."""

    def scale_of(self, index: int) -> Array:
        return np.minimum(
            super().scale_of(index), 3 * self.data.noise[self.data.rows_of[index], None, None]
        )

    def worth_of(self, index: int) -> Array:
        return np.maximum(super().worth_of(index), 0.3)


def approach(fit: Fit, iterations: int = 2) -> Fit:
    """First steps from afar. Large errors weigh too little even to move the starts."""
    if fit.misfit.failed or fit.misfit.beyond_noise < _FAR:
        return fit
    moved, linear = fit, None
    for _ in range(iterations):
        eager = replace(moved, misfit=_Eager(fit.misfit.data, moved.misfit.errors))
        linear = Linearised(eager, Steps.first(fit), like=linear)
        moves = [linear.step(*each) for each in ((1e-4, 1.0), (1e-2, 0.4))]
        trial = _best(eager, [(step, [shifts]) for step, shifts in moves])[1]
        if trial.misfit.failed or trial.misfit.beyond_noise > moved.misfit.beyond_noise:
            break
        moved = trial
    return moved


def _best(fit: Fit, moves: Sequence[Move]) -> tuple[int, Fit]:
    """The best of some moves, with each episode taking its own best choice of start."""
    problem = fit.problem
    owner = np.array([i for i, (_, choices) in enumerate(moves) for _ in choices])
    points = fit.point + np.array([step for step, _ in moves]).reshape(len(moves), -1)
    starts = [
        offsets + np.array([shifts[e] for _, choices in moves for shifts in choices])
        for e, offsets in enumerate(fit.starts)
    ]
    errors = problem.errors(points[owner], starts)
    costs = np.array(
        [problem.episode_cost(e, errors[e], starts[e], fit.misfit) for e in range(len(starts))]
    )
    totals = [costs[:, owner == i].min(axis=1).sum() for i in range(len(moves))]
    chosen = int(np.argmin(totals + problem.prior_cost(points)))
    picks = np.where(owner == chosen, costs, np.inf).argmin(axis=1)
    picks = np.where(owner[picks] == chosen, picks, np.argmax(owner == chosen))
    kind = _Trusting if isinstance(fit.misfit, _Trusting) else Misfit
    misfit = kind(fit.misfit.data, [t[..., k].copy() for t, k in zip(errors, picks, strict=True)])
    kept = tuple(offsets[k] for offsets, k in zip(starts, picks, strict=True))
    return chosen, Fit(problem, points[chosen], kept, misfit)


def with_best_starts(problem: Problem, point: Array, like: Fit) -> Fit:
    """A fit in which each episode starts as it does in `like`, or as its first rows say."""
    starts = [np.stack([offsets, 0 * offsets]) for offsets in like.starts]
    errors = problem.errors(np.stack([point, point]), starts)
    noise = [like.misfit.data.noise[rows, None, None] for rows in like.misfit.data.rows_of]
    picks = [
        int(np.nansum(np.log1p((e / n) ** 2), axis=(0, 1)).argmin())
        for e, n in zip(errors, noise, strict=True)
    ]
    misfit = Misfit(like.misfit.data, [e[..., k] for e, k in zip(errors, picks, strict=True)])
    return Fit(problem, point, tuple(s[k] for s, k in zip(starts, picks, strict=True)), misfit)


def costs_at(fit: Fit, points: Array) -> Array:
    """The cost of each of `points` from this fit's starts, under its error model."""
    problem = fit.problem
    starts = [np.tile(offsets, (len(points), 1)) for offsets in fit.starts]
    errors = problem.errors(points, starts)
    costs = [problem.episode_cost(e, errors[e], starts[e], fit.misfit) for e in range(len(starts))]
    return np.sum(costs, axis=0) + problem.prior_cost(points)


def step_thresholds(fit: Fit) -> Fit:
    """Move each threshold to the middle of its best stretch. It may have no slope to follow."""
    problem = fit.problem
    for i, parameter in enumerate(problem.free):
        if parameter.name not in problem.replay.system.thresholds or fit.misfit.failed:
            continue
        points = np.tile(fit.point, (len(_STEPS), 1))
        points[:, i] += _STEPS * parameter.spread
        costs = costs_at(fit, points)
        best = first = last = int(costs.argmin())
        while first > 0 and costs[first - 1] < costs[best] + 0.3:
            first -= 1
        while last < len(costs) - 1 and costs[last + 1] < costs[best] + 0.3:
            last += 1
        moved = Fit.at(problem, (points[first] + points[last]) / 2, fit.starts)
        times = fit.misfit.correlation_times
        fit = moved if moved.cost(times) < fit.cost(times) + 0.3 else fit
    return fit


def roam(
    fit: Fit, rng: np.random.Generator, *, rounds: int = 6, reach: float = 1.0, work: float = np.inf
) -> Fit:
    """Search the parameters widely by the cross-entropy method, with the starts held.

    A cloud of points feels the trend of a loss whose slope at any one point says little. It takes
    no more rounds than `work` pays for.
    """
    size = len(fit.point)
    if not size or fit.misfit.failed:
        return fit
    count = min(16 + 6 * size, 64)
    rounds = int(min(rounds, work / fit.problem.replay.work(count)))
    mean, cov = fit.point, np.diag((reach * fit.problem.spread) ** 2)
    ranks = np.log(count / 4 + 0.5) - np.log(np.arange(1, count // 4 + 1))
    weights = ranks / ranks.sum()
    for _ in range(rounds):
        points = mean + normals(count, size, rng) @ np.linalg.cholesky(cov).T
        elite = points[np.argsort(costs_at(fit, points), kind="stable")[: len(weights)]]
        cov = 0.35 * cov + 0.65 * ((elite - weights @ elite).T * weights) @ (
            elite - weights @ elite
        )
        cov += 0.1 * np.outer(weights @ elite - mean, weights @ elite - mean)
        mean = weights @ elite
        still = [np.zeros_like(offsets) for offsets in fit.starts]
        _, trial = _best(fit, [(point - fit.point, [still]) for point in (mean, elite[0])])
        times = fit.misfit.correlation_times
        fit = trial if trial.cost(times) < fit.cost(times) else fit
        if fit.problem.replay.budget.exhausted:
            break
    return fit
