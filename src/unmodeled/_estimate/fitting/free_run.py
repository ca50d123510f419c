"""Fits by single shooting, for short logs of bodies that start from rest on something.

Friction holds such a body until a force is large enough, so a linear model about its state says
that nothing can move it, and a filter cannot make it follow its log. But its start is well known.
"""

import mujoco
import numpy as np

from unmodeled._estimate.draws import normals
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.resting_poses import separated
from unmodeled._estimate.filtering.linearise import Linearisation
from unmodeled._estimate.filtering.smoother import Filter
from unmodeled._estimate.fitting.problem import Fit, Problem
from unmodeled._logs.log import POSITION
from unmodeled._types import Array

_CHATTER = 0.08
"""The radians by which a body may turn at random, since it hops a little as it slides."""
_STARTS, _OF_THE_NOISE = 8, 0.4
"""The runs that show the scatter, and how far off a start may be that a few rows at rest give."""


def starts_from_rest(data: Data) -> bool:
    """Where every body begins in motion, only a filter can allow for the doubt about its speed."""
    return any(episode.at_rest for episode in data.episodes)


def free_run(problem: Problem, point: Array, scatter: Array | float = 0.0) -> Fit:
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
    filter = Filter(none, np.zeros(0), variances, start, held=True, free=True, scatter=scatter)
    return Fit.at(problem, point, filter)


def scatter_of(fit: Fit, rng: np.random.Generator) -> Array:
    """(rows, channels): the variance of its runs from starts that the logs cannot tell apart.

    Which way a body topples may turn on less than the noise, and then no law is to blame.
    """
    observer, tables = fit.observer, []
    pairs = zip(observer.data.measured, observer.data.noise, strict=True)
    noise = max((sigma for channel, sigma in pairs if channel.part in POSITION), default=0.0)
    for section in observer.sections:
        sim, model = section.simulator(fit.values, _STARTS), section.system.scene.model
        qpos = sim.engine.state["qpos"]
        for at in model.jnt_qposadr[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE]:
            qpos[:, at : at + 2] += _OF_THE_NOISE * noise * normals(sim.size, 2, rng)
        qpos[:] = [separated(model, own) for own in qpos]
        sim.engine.moved()
        tables.append(section.run(sim)[0])
    away = np.nan_to_num(observer.joined(tables) - fit.misfit.errors[..., None], posinf=0, neginf=0)
    return np.mean(away**2, axis=2)
