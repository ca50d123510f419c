"""The present state of a scene that inputs drive, from the channels that are measured in it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from unmodeled._estimate import episode as logged
from unmodeled._estimate.belief import Hypothesis
from unmodeled._estimate.budget import Budget
from unmodeled._estimate.data import Data
from unmodeled._estimate.locate import locate
from unmodeled._robot.cell import STEP
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start
from unmodeled._task.experience import Episode
from unmodeled._task.features import Features
from unmodeled._types import Array

_FEWEST_ROWS, _ROWS = 3, 8


def located(
    sim: Simulator, episode: Episode, hypothesis: Hypothesis, rng: np.random.Generator
) -> None:
    """Put each simulation of `sim`, which has the draws of `hypothesis`, at the episode's end.

    The last few rows are enough, unless there is state that they cannot show.
    """
    level, log, system = episode.level, episode.log, sim.system
    if len(log.time) < _FEWEST_ROWS:
        _from_the_start(sim, level.readings, log.columns(system.inputs)[:-1])
        return
    model = system.scene.model
    if not (system.remembers or model.na or len(level.sensed) < model.nv):
        log = replace(log, time=log.time[-_ROWS:], values=log.values[-_ROWS:])
    noise = {channel.key: Features(level).noise(channel.name) for channel in log.measured}
    seen = Data((logged.Episode(system.scene, log),), log.channels, noise)
    hypothesis = replace(hypothesis, stepping=system.stepping)
    found = locate(hypothesis, seen, [len(log.time)], np.arange(sim.size), rng, Budget())
    sim.restore(found.final_state())
    sim.state.ticks[...] = round(episode.last.row * STEP / system.dt)


def _from_the_start(sim: Simulator, readings: Mapping[str, float], inputs: Array) -> None:
    first = {name.casefold(): np.full(sim.size, value) for name, value in readings.items()}
    sim.place(Start(sim.engine.state["qpos"].copy(), sim.engine.state["qvel"].copy(), first))
    for row in inputs:
        sim.step(row[:, None], sim.system.steps_in(STEP))
