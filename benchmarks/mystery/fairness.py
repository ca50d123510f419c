"""Checks that a drawn problem is fair. None of them involves a learner."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import mujoco
import numpy as np

from benchmarks.mystery.episodes import Episode
from benchmarks.mystery.law import Law
from benchmarks.mystery.rig import Rig
from benchmarks.mystery.truth import RunawayError, simulate

# Each is a root mean square over the scored channels, in units of their noise.
LEAST_BARE_ERROR = 10.0
LEAST_EFFECT = 4.0
MOST_DRIFT = 2.0


class UnfairError(Exception):
    """The drawn problem fails a check, which the message names."""


@dataclass(frozen=True)
class Run:
    """An episode, and what the truth does in it."""

    episode: Episode
    trace: np.ndarray


def scored_part(rig: Rig, trace: np.ndarray) -> np.ndarray:
    return trace[rig.times > rig.after][:, [name in rig.scored for name in rig.noise]]


def rmse(rig: Rig, traces: Iterable[np.ndarray], others: Iterable[np.ndarray]) -> float:
    errors = [scored_part(rig, a - b) for a, b in zip(traces, others, strict=True)]
    return float(np.sqrt(np.mean(np.square(errors))))


def noise(rig: Rig) -> float:
    return rig.noise[rig.scored[0]]


def bare_forecast(rig: Rig, scene: mujoco.MjModel, run: Run) -> np.ndarray:
    """What the scene alone does. It holds each reading at its first value."""
    first = dict(zip(rig.noise, run.trace[0], strict=True))
    start = replace(run.episode.start, readings={name: first[name] for name in rig.readings})
    return simulate(replace(rig, limit=np.inf), scene, (), replace(run.episode, start=start))


def check_gap(rig: Rig, bare: list[np.ndarray], runs: Sequence[Run]) -> None:
    if rmse(rig, bare, [run.trace for run in runs]) < LEAST_BARE_ERROR * noise(rig):
        raise UnfairError("the bare scene is nearly right")


def check_steady(rig: Rig, told: list[np.ndarray], runs: Sequence[Run]) -> None:
    """`told` holds the true model's forecasts from starts that are known only to the noise."""
    if rmse(rig, told, [run.trace for run in runs]) > MOST_DRIFT * noise(rig):
        raise UnfairError("the forecast is too sensitive to its start")


def check_matters(
    rig: Rig, model: mujoco.MjModel, laws: Sequence[Law], runs: Sequence[Run]
) -> None:
    for law in laws:
        others = [other for other in laws if other is not law]
        if not departs(rig, model, others, runs):
            raise UnfairError(f"{type(law).__name__} hardly matters")


def departs(rig: Rig, model: mujoco.MjModel, laws: Sequence[Law], runs: Sequence[Run]) -> bool:
    """Whether these laws miss the runs by the least effect. Stops once the sum is past it."""
    wanted = len(runs) * (LEAST_EFFECT * noise(rig)) ** 2
    for run in runs:
        try:
            wanted -= rmse(rig, [simulate(rig, model, laws, run.episode)], [run.trace]) ** 2
        except RunawayError:
            return True
        if wanted <= 0:
            return True
    return False
