"""How near an episode came to a goal, judged from its noisy measurements alone."""

from dataclasses import replace

import numpy as np

from unmodeled._agent.measurements import smoothed
from unmodeled._planning.skills.progress import GoalProgress
from unmodeled._task.experience import Recording
from unmodeled._task.goal import Goal, GoalCheck
from unmodeled._task.rollouts import Rollouts


def episode_score(episode: Recording, goal: Goal, first: int = 0) -> float:
    """As the planner scores a rollout, from the row `first` on. The goal may be another level's."""
    episode, columns = replace(episode, level=replace(episode.level, goal=goal)), smoothed(episode)
    level, touched = episode.level, episode.touched.T[..., None]
    rows = {name: np.append(own[0], own)[:, None] for name, own in columns.items()}
    margins = GoalCheck(goal, level.things).see(rows, touched, np.array([len(episode.touched)]))
    values, ends = np.array([*columns.values()])[..., None], np.array([[episode.last.row]])
    seen = Rollouts(level.bare_channels, values, touched, margins, ends, ("",), np.zeros(1))
    return float(GoalProgress(episode, {}).scores(seen, first)[0])
