"""What the agent expected before it acted, kept for the report."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from unmodeled._task.experience import Recording
from unmodeled._task.rollouts import Rollouts
from unmodeled._types import Array

DRAWS = 5


@dataclass(frozen=True)
class PredictedSuccess:
    """A plan that was begun at `step` of the run, and the chance that it was given."""

    episode: str
    step: int
    chance: float


@dataclass(frozen=True, eq=False)
class PoseForecast:
    """Each pose channel, (rows, draws), for the episode's rows after `row`."""

    episode: str
    row: int
    poses: Mapping[str, Array]


def foreseen(forecast: Rollouts, episode: Recording, first: int) -> PoseForecast:
    """For calls made from row `first` on. Each is matched with its forecast from its own start."""
    starts = [e.row for e in episode.events if e.kind == "start" and e.row >= first]
    draws = np.arange(min(DRAWS, len(forecast.steps)))
    ends = np.where(forecast.ends < 0, forecast.steps, forecast.ends)[:, draws]
    begins = np.vstack([0 * draws, ends[:-1]])
    rows = np.arange(first + 1, episode.last.row + 1)
    call = np.minimum(np.searchsorted(starts, rows) - 1, len(ends) - 1)
    own = np.minimum(begins[call] + (rows - np.array(starts, int)[call])[:, None], ends[call])
    poses = {c.name: forecast[c.name][own, draws] for c in forecast.channels if c.role == "pose"}
    return PoseForecast(episode.log.name, first, poses)
