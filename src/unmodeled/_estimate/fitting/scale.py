"""The line on which every mass and force grows together.

Unless something fixes a force, such as a motor or a sensor, motion is the same all along it. Rough
slopes would never find so narrow a ridge, and a fit then stays wherever it has strayed to.
"""

import re
from collections.abc import Container

import numpy as np

from unmodeled._estimate.filtering import noise
from unmodeled._estimate.fitting.problem import Fit, Problem
from unmodeled._types import Array

_THE_SAME = 0.01
"""The share of the errors' size by which they may change as all doubles."""
_MOVES, _NEARBY = np.linspace(-5, 5, 201), 0.12
"""Along the line: those that are tried, and one that is not worth a simulation."""


def line_of_scale(problem: Problem) -> Array:
    """1 along the logarithm of each mass, force or motor's gain, and 0 along other axes."""
    scaled = (re.match(r"(kg|N)\b", p.unit) or p.name.endswith(".gainprm") for p in problem.free)
    return np.array(
        [float(bool(s) and p.low == 0) for s, p in zip(scaled, problem.free, strict=True)]
    )


def at_the_likeliest_scale(fit: Fit, known: Container[str] | None = None) -> Fit:
    """By the priors of the parameters that are `known`, or of all, if the logs have no say."""
    problem, line = fit.problem, line_of_scale(fit.problem)
    asked = line * [known is None or p.name in known for p in problem.free]
    if not asked.any():
        return fit
    move = _MOVES[_prior_costs(problem, asked, fit.point[None])[0].argmin()]
    if abs(move) < _NEARBY or not _is_free_of_scale(fit, line):
        return fit
    return Fit.at(problem, fit.point + move * line, fit.filter)


def at_any_scale(fit: Fit, points: Array, rng: np.random.Generator) -> Array:
    """The same draws, unless they cling to one scale that the logs do not tell."""
    problem, line = fit.problem, line_of_scale(fit.problem)
    if not line.any():
        return points
    costs = _prior_costs(problem, line, points)
    drawn = _MOVES[(costs - rng.gumbel(size=costs.shape)).argmin(axis=1)]
    present = (points @ line) / line.sum()
    if present.std() > (present + drawn).std() / 2 or not _is_free_of_scale(fit, line):
        return points
    return points + np.outer(drawn, line)


def _prior_costs(problem: Problem, asked: Array, points: Array) -> Array:
    """(points, moves), in the parameters that are `asked`."""
    (own,) = np.nonzero(asked)
    away = (points - problem.centre)[:, None, own] + _MOVES[:, None]
    return noise.loss(away / problem.spread[own]).sum(axis=2)


def _is_free_of_scale(fit: Fit, line: Array) -> bool:
    doubled = fit.errors(fit.point[None] + np.log(2) * line)[..., 0]
    change, size = (
        np.nansum(x**2, axis=0) for x in (doubled - fit.misfit.errors, fit.misfit.errors)
    )
    return bool((change <= _THE_SAME**2 * size).all())
