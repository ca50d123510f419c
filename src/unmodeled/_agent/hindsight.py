"""How well an episode went, judged from its noisy measurements alone."""

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from unmodeled._agent.rest import steady_rows
from unmodeled._logs.log import EULER
from unmodeled._planning.skills.motion import Motion
from unmodeled._task.conditions import subjects_of
from unmodeled._task.experience import Episode
from unmodeled._task.features import Features
from unmodeled._task.goal import Goal, Judge
from unmodeled._task.rehearsal import Rehearsal
from unmodeled._types import Array

_ROWS_SMOOTHED, _NEARNESS = 5, 0.7


def smoothed(episode: Episode) -> dict[str, Array]:
    """Each channel. Its last steady rows are all their middle value."""
    columns = episode.columns
    for name, sigma in episode.level.noise.items():
        raw, rest = columns[name], steady_rows(columns[name][None] / sigma)
        values = median_filter(raw, _ROWS_SMOOTHED, mode="nearest")
        if not name.endswith(EULER):
            values = uniform_filter1d(values, _ROWS_SMOOTHED, mode="nearest")
        values[-rest:] = np.median(raw[-rest:])
        columns[name] = values
    return columns


def margin(episode: Episode, goal: Goal) -> float:
    """How near it came to a goal, which may be another level's."""
    columns, judge = smoothed(episode), Judge(goal, episode.level.things)
    for row, touched in enumerate(episode.touched):
        judge.see({name: each[row : row + 1] for name, each in columns.items()}, touched[:, None])
    return float(judge.margin[0])


def promise(episode: Episode) -> float:
    """The margin is flat until something happens, so motion near the goal's objects counts too."""
    goal, none = episode.level.goal, np.zeros(1)
    values = np.array(list(smoothed(episode).values()))[..., None]
    touched = episode.touched.T[..., None]
    seen = Rehearsal(none, none, ("",), none, episode.log.channels, values, touched, none)
    targets = set().union(*map(subjects_of, goal.reach))
    nearness = Motion(Features(episode.level), seen).nearness(targets).max()
    return margin(episode, goal) + _NEARNESS * float(nearness)


def standing(episode: Episode) -> Array:
    """The margin of each of the goal's conditions at the end, give or take what noise hides."""
    now = {name: values[-1:] for name, values in smoothed(episode).items()}
    reach = episode.level.goal.reach
    return np.nan_to_num([condition.margin(now, now)[0] for condition in reach], nan=-10)
