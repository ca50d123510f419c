"""Which way each switch pushes, by trial in the engine.

The screen leaves out a coordinate while it rests, so a few noisy rows can aim a push sideways.
"""

from collections.abc import Sequence

import numpy as np

from unmodeled._discovery.grammar.term import Term
from unmodeled._inference.problem import Fit
from unmodeled._types import Array

_STRENGTHS, _SWEEPS, _STRETCHES = (0.7, 1.0, 1.4, 2.0), 2, 20


def aimed(fit: Fit, names: Sequence[Sequence[str]], forces: Array) -> Array:
    """Better `forces`, (switches, axes), whose parameters in `fit` have these `names`.

    Each switch in turn keeps its push, or takes one of the usual size along a single axis.
    """
    forces, axes = forces.copy(), np.eye(forces.shape[1])
    usual = np.median(np.abs(forces).max(axis=1))
    others = np.vstack([sign * size * usual * axes for sign in (1, -1) for size in _STRENGTHS])
    for switch in [*range(len(forces))] * _SWEEPS:
        options = np.vstack([forces[switch], others])
        trials = np.repeat(forces[..., None], len(options), axis=-1)
        trials[switch] = options.T
        values = {name: np.full(len(options), value) for name, value in fit.values.items()}
        values |= dict(zip(np.ravel(names), trials.reshape(-1, len(options)), strict=True))
        forces[switch] = options[np.argmin(_costs(fit, values, len(options)))]
    return forces


def signed(table: Sequence[Sequence[Term]], forces: Array) -> dict[Term, Array]:
    """The terms of a table that have a force, each with its own."""
    return {table[i][j]: forces[i, j : j + 1] for i, j in np.argwhere(forces).tolist()}


def _costs(fit: Fit, values: dict[str, Array], count: int) -> Array:
    """By how fast errors grow, so that one wrong push is not charged for all that follows it."""
    data, total = fit.misfit.data, np.zeros(count)
    trials = [(values, np.tile(offsets, (count, 1))) for offsets in fit.starts]
    for own, errors in zip(data.rows_of, fit.problem.replay.errors(trials), strict=True):
        lag = max(errors.shape[1] // _STRETCHES, 1)
        with np.errstate(invalid="ignore"):
            z = (errors[:, lag:] - errors[:, :-lag]) / data.noise[own, None, None]
        total += np.nansum(np.log1p(z**2 / 8), axis=(0, 1))
        total[np.isinf(errors).any(axis=(0, 1))] = np.inf
    return total
