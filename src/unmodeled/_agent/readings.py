"""Learning and checking the laws of readings, on whole episodes of an arm's work."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from unmodeled._agent.replaying import paths, replayed
from unmodeled._agent.results import Residual
from unmodeled._discovery.processes.diary import Diary
from unmodeled._physics.program import Program
from unmodeled._physics.simulator import Simulator
from unmodeled._task.experience import Episode
from unmodeled._task.level import compiled

_ROWS_OF_GRACE, _ROWS_POOLED, _ROUGHNESS = 5, 9, 0.05


def diary(episode: Episode) -> Diary:
    level, log = episode.level, episode.log
    assert level.bare_scene
    bare = replace(log, channels=level.bare_channels, values=log.columns(level.bare_channels))
    noise = {name: level.noise.get(name, 0.0) for name in level.readings}
    return Diary(compiled(level.bare_scene), bare, paths(episode), noise)


def residuals(
    episodes: Sequence[Episode], program: Program, values: Mapping[str, float]
) -> tuple[Residual, ...]:
    """For each episode, the worst second of any reading, were it left to the model throughout."""
    found = []
    for episode in episodes:
        level, sim = episode.level, Simulator(episode.level.system(program), 1, values)
        own = [
            [sim.view._readings[name.casefold()][0] for name in level.readings]
            for _ in replayed(sim, episode, episode.last.row, free=True)
        ]
        seen = np.array([episode.columns[name] for name in level.readings]).T
        low, high = (
            f(own, 1 + 2 * _ROWS_OF_GRACE, axis=0) for f in (minimum_filter1d, maximum_filter1d)
        )
        noise = [level.noise.get(name) or _ROUGHNESS * np.ptp(seen) or 1 for name in level.readings]
        off = uniform_filter1d((seen - np.clip(seen, low, high)) / noise, _ROWS_POOLED, axis=0)
        worst = np.abs(off).max(axis=0)
        name = list(level.readings)[int(worst.argmax())]
        found.append(Residual(episode.log.name, level.name, name, float(worst.max())))
    return tuple(found)
