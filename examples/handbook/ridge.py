"""The chapter's two models: ridge regressions of the next state, without and with nearness."""

import numpy as np

from .toy import nearness, unrolled

PENALTY = 1e-4


def plain_features(states, moves):
    return np.hstack([states, moves])


def contact_features(states, moves):
    near = nearness(states)[:, None]
    return np.hstack([states, moves, near, near * moves])


def fit_ridge(features, episodes):
    """Gives a world. Centring the data keeps the intercept out of the penalty."""
    steps = episodes.transitions()
    x, y = features(steps.starts, steps.moves[:, 0]), steps.paths[:, 1]
    x_mean, y_mean = x.mean(axis=0), y.mean(axis=0)
    x, y = x - x_mean, y - y_mean
    weights = np.linalg.solve(x.T @ x + PENALTY * np.eye(x.shape[1]), x.T @ y)
    return unrolled(lambda states, moves: (features(states, moves) - x_mean) @ weights + y_mean)
