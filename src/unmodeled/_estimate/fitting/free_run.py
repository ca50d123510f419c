"""Fits by single shooting, for short logs of bodies that start from rest on something.

Friction holds such a body until a force is large enough, so a linear model about its state says
that nothing can move it, and a filter cannot make it follow its log. But its start is well known.
"""

import numpy as np

from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.filtering.linearise import Linearisation
from unmodeled._estimate.filtering.smoother import Filter
from unmodeled._estimate.fitting.problem import Fit, Problem
from unmodeled._logs.log import POSITION
from unmodeled._types import Array

_CHATTER = 0.08
"""The radians by which a body may turn at random, since it hops a little as it slides."""


def starts_from_rest(data: Data) -> bool:
    return any(episode.rests for episode in data.episodes)


def free_run(problem: Problem, point: Array) -> Fit:
    """With no correction from any row."""
    observer = problem.observer
    observer.block = 0  # The chain rule does not hold across contacts.
    (rows, m), n = observer.shape, max(len(s.coordinates.active) for s in observer.sections)
    shapes = (rows, n), (rows, m), (rows, n, 0), (rows, m, 0), (rows, n, n), (rows, m, n)
    drift, offset, by_drift, by_offset, A, C = map(np.zeros, shapes)
    G, start = np.zeros((rows, 0, n)), np.zeros((len(observer.data.episodes), n))
    none = Linearisation(
        observer, (), drift, offset, by_drift, by_offset, A, C, (), G, start, np.zeros(0)
    )
    turns = np.array(
        [c.source == "body" and c.part not in POSITION for c in observer.data.measured]
    )
    variances = observer.data.noise**2 + turns * _CHATTER**2
    filter = Filter(none, np.zeros(0), variances, start, held=True, free=True)
    return Fit.at(problem, point, filter)
