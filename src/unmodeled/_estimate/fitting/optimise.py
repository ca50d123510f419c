"""The one optimiser: Levenberg-Marquardt under a filter, whose noise is estimated in turn."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from unmodeled._estimate.filtering.linearise import linearise
from unmodeled._estimate.filtering.smoother import Filter, Noise
from unmodeled._estimate.fitting.likelihood import Misfit
from unmodeled._estimate.fitting.problem import Fit, Problem
from unmodeled._estimate.fitting.slopes import FIRST_STEP, LeastSquares
from unmodeled._types import Array

_ITERATIONS_IN_A_ROUND = 6
# The nats for each parameter that a step must gain. Rough slopes may overstate them so much.
_FOR_EACH, _ROUGHLY = 0.02, 20.0
_AS_PROMISED = 0.5
_OFFSETS, _BETWEEN, _A_JUMP = np.geomspace(1e-3, 1, 16), 8, 8.0
"""Thresholds to try, in prior scales. More are tried if a row misses by so many sigmas."""
_LOST, _FAR_MORE, _NOTABLE = 30.0, 100.0, 0.05
_DIVERGED = 1.3
CLOSE = 2.0
"""An excess over the noise that one small change may take away."""
_VAST, _ABOUT_RIGHT, _A_ROW = 200_000, 0.3, 0.01
"""Rows, the logarithm by which their noise may be off, and the nats a row that outdate a filter."""
# Nats by which process noise must beat none, and by which a round must gain to earn another.
_WORTH_HAVING, _WORTH_A_ROUND = 2.0, 3.0


def filtered(
    problem: Problem, point: Array, paths: Sequence[Array], noise: Noise | None = None
) -> Fit:
    """The fit at a point, under the filter that suits it. Raises BlownUpError."""
    filter = Filter.of(linearise(problem.observer, problem.values_at(point), paths), noise)
    fit = Fit.at(problem, point, filter) if noise else None
    if not fit or fit.misfit.failed or np.mean(fit.misfit.z**2) > _LOST:
        fit = Fit.at(problem, point, filter.with_process(filter.noticed).likeliest())
    elif _is_vast(fit) and np.abs(np.log(fit.misfit.scales)).max() < _ABOUT_RIGHT:
        return fit
    return with_likeliest_noise(fit)


def _is_vast(fit: Fit) -> bool:
    """Each filter of so many rows takes much memory, and a part of them tells the noise as well."""
    return fit.observer.shape[0] > _VAST


def held(problem: Problem, point: Array, paths: Sequence[Array], noise: Noise) -> Fit:
    """Likewise with this noise, and no other."""
    linear = linearise(problem.observer, problem.values_at(point), paths)
    return Fit.at(problem, point, replace(Filter.of(linear, noise, unknown=0), held=True))


def unless_diverged(new: Fit, old: Fit) -> Fit:
    """Where an output folds, the gains about a new path may overshoot. The old ones then stay."""
    if new.misfit.failed or old.misfit.failed:
        return old
    return new if new.misfit.sizes.mean() < _DIVERGED * old.misfit.sizes.mean() else old


def with_likeliest_noise(fit: Fit) -> Fit:
    """The linear model proposes the noise, and the model itself decides."""
    if fit.misfit.failed:
        # Either the model is unstable, or the corrections are what tears it apart.
        filter = fit.filter
        trial = Fit.at(fit.problem, fit.point, filter.with_process(_FAR_MORE * filter.q))
        idle = replace(filter, start=0 * filter.start).with_process(0 * filter.q)
        return Fit.at(fit.problem, fit.point, idle) if trial.misfit.failed else trial
    filter = fit.smoother
    filter = filter.with_process(np.maximum(filter.q, 1e-3 * filter.noticed)).likeliest()
    best = Fit.at(fit.problem, fit.point, filter)
    best = fit if fit.lead(best) > _WORTH_HAVING else best
    # Contacts and welds are what the linear model may misjudge: a path may float above its floor.
    system, none = fit.observer.system, filter.with_process(0 * filter.q)
    rough = system.keeps("welds") or system.scene.touches
    # Its noise is normal, so a lone jump can argue for much where all other rows need none.
    if (none.q < best.filter.q).any() and (
        rough or none.cost < filter.cost + _FAR_MORE or best.misfit.explained
    ):
        trial = Fit.at(fit.problem, fit.point, none)
        if trial.lead(best) > -_WORTH_HAVING:
            return trial
    for source in np.flatnonzero(rough & (best.filter.q > _NOTABLE * filter.noticed)):
        q = np.where(np.arange(len(filter.q)) == source, 0, best.filter.q)
        trial = Fit.at(fit.problem, fit.point, best.filter.with_process(q))
        best = trial if trial.lead(best) > -_WORTH_HAVING else best
    return best


def optimise(
    fit: Fit, rounds: int = 5, hopeless: Callable[[Fit, float], bool] | None = None
) -> Fit:
    """As the parameters come right the process noise falls, and predictions reach further.

    `hopeless` sees each round's fit and its gain, and may end it early.
    """
    for _ in range(rounds):
        moved = descend(fit, _ITERATIONS_IN_A_ROUND)
        if fit.misfit.failed or fit.observer.budget.exhausted:
            return moved
        if _is_vast(fit) and moved.lead(fit) < _A_ROW * fit.observer.shape[0]:
            return moved
        try:
            again = (held if fit.filter.held else filtered)(
                fit.problem, moved.point, moved.paths, fit.filter.noise
            )
        except ArithmeticError:
            return moved
        before, fit = (
            fit,
            again
            if again.lead(moved) > -_WORTH_A_ROUND * (1 + again.misfit.counts.sum() / 100)
            else moved,
        )
        if (gain := fit.lead(before)) < _WORTH_A_ROUND or (hopeless and hopeless(fit, gain)):
            break
    return _without_process_noise(fit) if rounds else fit


def _without_process_noise(fit: Fit) -> Fit:
    """If that is likelier. Process noise hides values that are a little off, and they keep it."""
    filter = fit.filter
    none = filter.with_process(0 * filter.q)
    if filter.held or filter.free or not (none.q < filter.q).any() or fit.misfit.explained:
        return fit
    if fit.misfit.excess.max() > CLOSE:
        return fit
    trial = descend(Fit.at(fit.problem, fit.point, none), _ITERATIONS_IN_A_ROUND)
    return trial if trial.lead(fit) > 0 else fit


def descend(fit: Fit, iterations: int = 25, tolerance: float = 0.3) -> Fit:
    """Improve the parameters under one filter, until a step gains less than `tolerance` nats.

    Rough slopes serve until they lead nowhere, then checked ones, and secants last.
    """
    steps, damping, stalls, rough = FIRST_STEP * fit.problem.spread, 1e-3, 0, True
    for iteration in range(iterations * bool(len(fit.point))):
        if fit.misfit.failed or (iteration and fit.observer.budget.exhausted):
            break
        quick = LeastSquares.rough(fit, steps) if rough else None
        linear, before = quick or LeastSquares.of(fit, steps, exact=not stalls), fit
        rough = bool(quick)
        promised, enough = linear.promised, max(tolerance, _FOR_EACH * len(fit.point))
        if promised < enough / 3:
            break
        steps = linear.next_steps(steps)
        for tries in ([(0.1, 1.0, fit.misfit.relaxation), (10, 0.5)], [(300, 0.25), (1e4, 0.1)]):
            points = fit.point + [linear.step(damping * factor, *rest) for factor, *rest in tries]
            chosen, trial = best_of(fit, points)
            if trial.cost(fit.misfit.worth) < fit.cost():
                fit, damping = trial, float(np.clip(damping * tries[chosen][0], 1e-9, 1))
                break
        if _has_arrived(linear, fit, enough / 3):
            break
        stalled = before.cost() - fit.cost(before.misfit.worth) < enough
        if quick and stalled and promised > _ROUGHLY * enough:
            rough = False
        elif (stalls := stalls + 1 if stalled else 0) > (not quick and promised > 3 * enough):
            break
    return fit


def _has_arrived(linear: LeastSquares, fit: Fit, nats: float) -> bool:
    """Whether a step did as its slopes promised, and by those no other would gain so many nats."""
    gain = linear.fit.cost() - fit.cost(linear.fit.misfit.worth)
    as_promised = abs(gain - linear.promised) < _AS_PROMISED * linear.promised
    return as_promised and replace(linear, fit=fit).promised < nats


def with_best_thresholds(fit: Fit) -> Fit:
    """Each in the middle of its best stretch. It may have no slope to follow."""
    problem, offsets = fit.problem, np.concatenate([-_OFFSETS[::-1], [0], _OFFSETS])
    for step, parameter in zip(np.diag(problem.spread), problem.free, strict=True):
        if parameter.name in fit.observer.system.thresholds and not fit.misfit.failed:
            points = fit.point + np.outer(offsets, step)
            first, last = _lowest_stretch(costs := fit.costs(points))
            if np.abs(fit.misfit.z).max() > _A_JUMP:  # A narrow one may lie just beyond its ends.
                ends = (at for at in (last, first - 1) if 0 <= at < len(points) - 1)
                for at in ends:
                    between = np.linspace(points[at], points[at + 1], _BETWEEN + 2)[1:-1]
                    points = np.insert(points, at + 1, between, axis=0)
                    costs = np.insert(costs, at + 1, fit.costs(between))
                first, last = _lowest_stretch(costs)
            moved = Fit.at(problem, (points[first] + points[last]) / 2, fit.filter)
            fit = moved if moved.lead(fit) > -0.3 else fit
    return fit


def _lowest_stretch(costs: Array) -> tuple[int, int]:
    """Its first and its last place."""
    stretches = np.cumsum(worse := costs > costs.min() + 0.3)
    (places,) = np.nonzero(~worse & (stretches == stretches[costs.argmin()]))
    return int(places[0]), int(places[-1])


def best_of(fit: Fit, points: Array) -> tuple[int, Fit]:
    errors = fit.errors(points)
    chosen = int(np.argmin(fit.misfit.costs(errors) + fit.problem.prior_cost(points)))
    return chosen, Fit(
        fit.problem, points[chosen], Misfit.of(fit.filter, errors[..., chosen].copy())
    )
