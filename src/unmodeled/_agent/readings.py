"""Learning and checking the laws of readings, on whole episodes of an arm's work."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d, uniform_filter1d

from unmodeled._agent.replaying import paths, replayed
from unmodeled._agent.results import Residual
from unmodeled._agent.tracks import held
from unmodeled._discovery.processes.diary import Diary
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Pair
from unmodeled._physics.simulator import Simulator
from unmodeled._task.experience import Episode
from unmodeled._task.features import Features
from unmodeled._task.level import compiled
from unmodeled._types import Array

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
    """For each episode, what the model gets most wrong, were the readings left to it throughout.

    That is one second of a reading, or a thing that did or did not come along with another.
    """
    found = []
    for episode in episodes:
        level, sim = episode.level, Simulator(episode.level.system(program), 1, values)
        own, welds = [], []
        for _ in replayed(sim, episode, episode.last.row, free=not program.adapted):
            own.append([sim.view._readings[name.casefold()][0] for name in level.readings])
            welds.append([pair for pair, weld in sim.view._welds.items() if weld[0, 0]])
        errors = {**_of_readings(episode, np.array(own)), **_of_welds(episode, welds)}
        name = max(errors, key=errors.__getitem__)
        found.append(Residual(episode.log.name, level.name, name, errors[name]))
    return tuple(found)


def _of_readings(episode: Episode, own: Array) -> dict[str, float]:
    level, width = episode.level, 1 + 2 * _ROWS_OF_GRACE
    seen = np.array([episode.columns[name] for name in level.readings]).T
    low, high = (edge(own, width, axis=0) for edge in (minimum_filter1d, maximum_filter1d))
    noise = [level.noise.get(name) or _ROUGHNESS * np.ptp(seen) or 1 for name in level.readings]
    off = uniform_filter1d((seen - np.clip(seen, low, high)) / noise, _ROWS_POOLED, axis=0)
    return dict(zip(level.readings, np.abs(off).max(axis=0).tolist(), strict=True))


def _of_welds(episode: Episode, welds: Sequence[Sequence[Pair]]) -> dict[str, float]:
    """At the top of each lift, just what is welded to the thing in the hand has risen with it."""
    assert episode.level.bare_scene
    model, features = compiled(episode.level.bare_scene).model, Features(episode.level)
    heights = {t: median_filter(episode.columns[f"{t}.z"], 3) for t in features.things}
    errors: dict[str, float] = {}
    for grasp in (event for event in episode.events if event.kind == "grasp"):
        holding = held(episode, grasp.subject)[grasp.row :]
        rows = slice(grasp.row, grasp.row + int(np.argmin(np.append(holding, False))) + 1)
        top = grasp.row + int(heights[grasp.subject][rows].argmax())
        joined = {model.body(grasp.subject).id}
        for _ in welds[top]:
            joined = joined.union(*(pair for pair in welds[top] if joined.intersection(pair)))
        rises = {name: z[top] - z[grasp.row] for name, z in heights.items()}
        for name, rise in rises.items():
            if (rise > rises[grasp.subject] / 2) != (model.body(name).id in joined):
                sigmas = float(rises[grasp.subject] / features.noise(f"{name}.z"))
                errors[f"{name}.z"] = max(sigmas, errors.get(f"{name}.z", 0))
    return errors
