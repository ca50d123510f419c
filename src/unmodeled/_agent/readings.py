"""Learning and checking the laws of readings, on whole episodes of an arm's work."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d, uniform_filter1d

from unmodeled._agent.processes.diary import Diary
from unmodeled._agent.replaying import paths, replayed
from unmodeled._agent.results import Residual
from unmodeled._agent.tracks import held
from unmodeled._estimate.noise import loss
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Pair
from unmodeled._simulate.simulator import Simulator
from unmodeled._task.conditions import Beyond
from unmodeled._task.experience import Episode
from unmodeled._task.features import Features
from unmodeled._task.level import compiled
from unmodeled._types import Array

_ROWS_OF_GRACE, _ROWS_POOLED, _ROUGHNESS = 5, 9, 0.05
Errors = dict[str, tuple[float, int]]
"""By channel, the worst error in units of noise, and its row."""


def diary(episode: Episode) -> Diary:
    level, log = episode.level, episode.log
    assert level.bare_scene
    bare = replace(log, channels=level.bare_channels, values=log.columns(level.bare_channels))
    noise = {name: level.noise.get(name, 0.0) for name in level.readings}
    asked = {
        c.channels[0]: c.limit for c in level.goal.reach if isinstance(c, Beyond) and c.room > 0
    }
    return Diary(compiled(level.bare_scene), bare, paths(episode), noise, asked)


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
            own.append([sim.state.readings[name.casefold()][0] for name in level.readings])
            welds.append([pair for pair, weld in sim.state.welds.items() if weld[0, 0]])
        errors = {**_of_readings(episode, np.array(own)), **_of_welds(episode, welds)}
        name = max(errors, key=errors.__getitem__)
        sigmas, row = errors[name]
        when = float(episode.log.time[row])
        found.append(Residual(episode.log.name, level.name, name, sigmas, seconds=when))
    return tuple(found)


def misfit(episode: Episode, program: Program, values: Mapping[str, Any], count: int) -> Array:
    """In nats, how badly each of `count` sets of values follows the readings."""
    level, sim = episode.level, Simulator(episode.level.system(program), count, values)
    seen, sigmas = _measured(episode)
    total = np.zeros(count)
    for row in replayed(sim, episode, episode.last.row, free=not program.adapted):
        own = np.array([sim.state.readings[name.casefold()] for name in level.readings])
        total += loss((own.T - seen[row]) / sigmas).sum(axis=1)
    return np.nan_to_num(total, nan=np.inf)


def _measured(episode: Episode) -> tuple[Array, Array]:
    """(rows, readings), and the noise of each. An exact one is given some."""
    level, columns = episode.level, episode.columns
    seen = np.array([columns[name] for name in level.readings]).T
    sigmas = [level.noise.get(name) or _ROUGHNESS * np.ptp(seen) or 1 for name in level.readings]
    return seen, np.array(sigmas)


def _of_readings(episode: Episode, own: Array) -> Errors:
    (seen, noise), width = _measured(episode), 1 + 2 * _ROWS_OF_GRACE
    low, high = (edge(own, width, axis=0) for edge in (minimum_filter1d, maximum_filter1d))
    off = np.abs(uniform_filter1d((seen - np.clip(seen, low, high)) / noise, _ROWS_POOLED, axis=0))
    worst = zip(off.max(axis=0).tolist(), off.round(3).argmax(axis=0).tolist(), strict=True)
    return dict(zip(episode.level.readings, worst, strict=True))


def _of_welds(episode: Episode, welds: Sequence[Sequence[Pair]]) -> Errors:
    """At the top of each lift, just what is welded to the thing in the hand has risen with it."""
    assert episode.level.bare_scene
    model, features = compiled(episode.level.bare_scene).model, Features(episode.level)
    heights = {t: median_filter(episode.columns[f"{t}.z"], 3) for t in features.things}
    errors: Errors = {}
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
                errors[f"{name}.z"] = max((sigmas, top), errors.get(f"{name}.z", (0, 0)))
    return errors
