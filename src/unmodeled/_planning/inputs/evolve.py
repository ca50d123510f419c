"""An evolutionary search of the unit cube, for scores that have steps and many peaks."""

from collections.abc import Callable

import numpy as np

from unmodeled._types import Array

_PARENTS = 16
_STALL = 1e-3


def evolve(
    score: Callable[[Array], Array],
    genes: Array,
    rng: np.random.Generator,
    *,
    brood: int,
    rounds: int,
    patience: int,
) -> Array:
    """The best few points found from `genes`, best first.

    It stops early once the best score is positive and has stood for `patience` rounds.
    """
    scores, stalled = score(genes), 0
    genes, scores = _fittest(genes, scores)
    for _ in range(rounds):
        best, young = scores[0], _offspring(genes, brood, rng)
        genes, scores = _fittest(np.vstack([genes, young]), np.append(scores, score(young)))
        stalled = stalled + 1 if 0 < scores[0] < best + _STALL else 0
        if stalled == patience:
            break
    return genes


def _fittest(genes: Array, scores: Array) -> tuple[Array, Array]:
    """Points that score alike differ only in genes that do nothing, so one of them is enough."""
    _, order = np.unique(-scores, return_index=True)
    return genes[order[:_PARENTS]], scores[order[:_PARENTS]]


def _offspring(parents: Array, count: int, rng: np.random.Generator) -> Array:
    """Half step along the differences between parents. Half change some genes, at any scale."""
    shape = count, parents.shape[1]
    base = parents[(len(parents) * rng.random(count) ** 2).astype(int)]
    a, b = parents[rng.integers(len(parents), size=(2, count))]
    along = rng.uniform(0.1, 0.9, (count, 1)) * (a - b)
    chosen = rng.random(shape) < rng.uniform(0.1, 0.8, (count, 1))
    chosen[np.arange(count), rng.integers(shape[1], size=count)] = True
    scale = np.exp(rng.uniform(np.log(0.005), np.log(0.6), (count, 1)))
    jitter = chosen * scale * rng.standard_normal(shape)
    differs = (rng.random(count) < 0.5) & along.any(axis=1)
    return np.clip(base + np.where(differs[:, None], along, jitter), 0, 1)
