"""What a log would teach, from the paths that draws of a belief take, as if those were Gaussian.

Paths are (..., draws, numbers), in units in which the noise is white and of size 1.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from unmodeled._types import Array

_NO_VARIATION = 1e-7


def whitened(values: Array, time: Array, noise: Array, drift: Array) -> Array:
    """Paths from (channels, instants, ..., draws), given each channel's noise and random walk."""
    walk = np.minimum.outer(time, time)
    flat = values.reshape(*values.shape[:2], -1)
    covariance = noise[:, None, None] ** 2 * np.eye(len(time)) + drift[:, None, None] * walk
    white = np.linalg.inv(np.linalg.cholesky(covariance)) @ flat
    return np.moveaxis(white.reshape(-1, *values.shape[2:]), 0, -1)


def nats_about(paths: Array, targets: Array) -> Array:
    """The information about `targets`, (draws, k). All else in which draws differ is a nuisance.

    It is how far a linear estimate narrows them, or their logarithms, and so is a lower bound.
    """
    apart, most = _deviations(paths), np.zeros(paths.shape[:-2])
    left = np.linalg.inv(np.eye(len(targets)) + apart @ apart.swapaxes(-1, -2))
    for basis in map(_basis, (targets, logged(targets))):
        most = np.maximum(most, -np.linalg.slogdet(basis.T @ left @ basis)[1] / 2)
    return most


def logged(targets: Array) -> Array:
    """With each column that is positive throughout as its logarithm."""
    return np.log(targets, out=targets.astype(float), where=(targets > 0).all(axis=0))


def nats_about_each(paths: Array, targets: Array) -> Array:
    """For each target, the information about it alone or, if that is more, given the others."""
    centred, found = logged(targets) - logged(targets).mean(axis=0), []
    for i, own in enumerate(centred.T):
        others = _basis(np.delete(centred, i, axis=1))
        beyond = own - others @ (others.T @ own)
        views = [own, beyond] if beyond.std() > _NO_VARIATION * own.std() else [own]
        found.append(max(float(nats_about(paths, view[:, None])) for view in views))
    return np.array(found)


def nats_about_rivals(paths: Sequence[Array], weights: Array) -> Array:
    """A lower bound on the information about which hypothesis holds, from each one's paths.

    It rests on Bhattacharyya distances, and tends to the entropy of `weights` as the paths part.
    """
    overlap = np.ones((*paths[0].shape[:-2], len(paths), len(paths)))
    for i, j in combinations(range(len(paths)), 2):
        a, b = _deviations(paths[i]), _deviations(paths[j])
        gap = (paths[i].mean(axis=-2) - paths[j].mean(axis=-2))[..., None]
        both = np.concatenate([a, b], axis=-2) / np.sqrt(2)
        gram = np.eye(both.shape[-2]) + both @ both.swapaxes(-1, -2)
        along = both @ gap
        far = (gap**2).sum(axis=(-2, -1)) - (along * np.linalg.solve(gram, along)).sum(
            axis=(-2, -1)
        )
        distance = far / 8 + _volume(both) - (_volume(a) + _volume(b)) / 2
        overlap[..., i, j] = overlap[..., j, i] = np.exp(-np.maximum(distance, 0))
    return np.maximum(-np.log(overlap @ weights) @ weights, 0)


def _deviations(paths: Array) -> Array:
    return (paths - paths.mean(axis=-2, keepdims=True)) / np.sqrt(paths.shape[-2])


def _volume(apart: Array) -> Array:
    return np.linalg.slogdet(np.eye(apart.shape[-2]) + apart @ apart.swapaxes(-1, -2))[1] / 2


def _basis(targets: Array) -> Array:
    """Orthonormal columns that span the ways in which the targets vary."""
    centred = targets - targets.mean(axis=0)
    sizes = np.linalg.norm(centred, axis=0)
    varied = sizes > _NO_VARIATION * np.linalg.norm(targets, axis=0)
    vectors, values, _ = np.linalg.svd(centred[:, varied] / sizes[varied], full_matrices=False)
    return vectors[:, values > _NO_VARIATION]
