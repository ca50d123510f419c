"""The line on which every mass and force grows together.

Unless something fixes a force, such as a motor or a sensor, motion is the same all along it. Rough
slopes would never find so narrow a ridge, and a fit then stays wherever it has strayed to.
"""

import re
from collections.abc import Container

import numpy as np

from unmodeled._estimate.fitting.problem import Fit, Problem
from unmodeled._types import Array

_THE_SAME = 0.01
"""The share of the errors' size by which they may change as all doubles."""
_NEARBY = 0.1
"""Along the line, a move that is not worth a simulation."""


def line_of_scale(problem: Problem) -> Array:
    """1 along each axis that is the logarithm of a mass or a force, and 0 along the others."""
    return np.array(
        [float(p.low == 0 and bool(re.match(r"(kg|N)\b", p.unit))) for p in problem.free]
    )


def at_the_likeliest_scale(fit: Fit, known: Container[str] | None = None) -> Fit:
    """By the priors of the parameters that are `known`, or of all, if the logs have no say."""
    problem, line = fit.problem, line_of_scale(fit.problem)
    asked = line * [known is None or p.name in known for p in problem.free]
    if not asked.any():
        return fit
    move = _to_the_priors(problem, asked, fit.point)
    if abs(move) < _NEARBY or not _is_free_of_scale(fit, line):
        return fit
    return Fit.at(problem, fit.point + move * line, fit.filter)


def at_any_scale(fit: Fit, points: Array, rng: np.random.Generator) -> Array:
    """The same draws, unless they cling to one scale that the logs do not tell."""
    problem, line = fit.problem, line_of_scale(fit.problem)
    if not line.any():
        return points
    moves, spread = _to_the_priors(problem, line, points), (line @ problem.spread**-2.0) ** -0.5
    if moves.std() > spread / 2 or not _is_free_of_scale(fit, line):
        return points
    return points + np.outer(moves + spread * rng.standard_normal(len(points)), line)


def _to_the_priors(problem: Problem, asked: Array, points: Array) -> Array:
    weights = asked / problem.spread**2
    return np.asarray((problem.centre - points) @ weights / weights.sum())


def _is_free_of_scale(fit: Fit, line: Array) -> bool:
    doubled = fit.errors(fit.point[None] + np.log(2) * line)[..., 0]
    change, size = (
        np.nansum(x**2, axis=0) for x in (doubled - fit.misfit.errors, fit.misfit.errors)
    )
    return bool((change <= _THE_SAME**2 * size).all())
