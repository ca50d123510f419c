"""How a fit would do on rows that it has not seen, to first order in its parameters."""

import numpy as np

from unmodeled._estimate.fitting.problem import Fit
from unmodeled._estimate.fitting.slopes import LeastSquares
from unmodeled._types import Array

_FOLDS, _MOST_OPTIMISM = 4, 3.0


def optimism(fit: Fit) -> Array:
    """For each channel, how much larger its errors are where each part of the logs is held back."""
    misfit, shape = fit.misfit, fit.misfit.z.shape
    if misfit.failed or not len(fit.point):
        return np.ones(shape[1])
    linear = LeastSquares.of(fit)
    curvature, residual = np.linalg.inv(linear.covariance), linear.residual.copy()
    step = -linear.covariance @ linear.gradient
    parts = [np.arange(rows) * _FOLDS // rows for rows in np.diff(fit.observer.edges)]
    for fold in np.repeat(np.concatenate(parts), shape[1]) == np.arange(_FOLDS)[:, None]:
        own = linear.slopes[fold]
        gradient = linear.gradient - own.T @ residual[fold]
        residual[fold] -= own @ (np.linalg.lstsq(curvature - own.T @ own, gradient)[0] + step)
    before, after = (
        np.linalg.norm(each.reshape(shape) / misfit.weights, axis=0)
        for each in (linear.residual, residual)
    )
    return np.clip(after / (before + 1e-300), 1, _MOST_OPTIMISM)
