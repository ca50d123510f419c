"""Running mechanisms along what was measured, so that their hidden state catches up."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from unmodeled._agent.tracks import held, tracks
from unmodeled._robot.cell import STEP
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start
from unmodeled._task.experience import Episode
from unmodeled._task.level import compiled
from unmodeled._types import Array

_ROWS_OF_GRACE = 6


@lru_cache(maxsize=16)
def paths(episode: Episode) -> Array:
    """(rows, nq), in the scene without the arm."""
    assert episode.level.bare_scene
    scene = compiled(episode.level.bare_scene)
    qpos = np.tile(scene.start.qpos, (len(episode.log.time), 1))
    for name, poses in tracks(episode).items():
        first = scene.model.jnt_qposadr[scene.model.body(name).jntadr[0]]
        qpos[:, first : first + 7] = poses.T
    return qpos


def replayed(sim: Simulator, episode: Episode, last: int, *, free: bool = False) -> Iterator[int]:
    """Yields each row up to `last` once `sim` stands there.

    With an arm, a model keeps its own readings unless the rows about it deny them, or always if
    it is `free`. So an event that it times a step or two off still happens in it.
    """
    log, cell, size = episode.log, episode.level.cell, sim.size
    qpos = paths(episode) if cell else np.tile(sim.system.scene.start.qpos, (len(log.time), 1))
    readings = tuple(channel for channel in log.channels if channel.role == "reading")
    seen, width = log.columns(readings), 1 + 2 * _ROWS_OF_GRACE * bool(cell)
    low, high = (edge(seen, width, axis=0) for edge in (minimum_filter1d, maximum_filter1d))
    inputs, still = log.columns(sim.system.inputs), np.zeros_like(sim.engine.state["qvel"])
    nowhere, program = np.zeros(size, bool), sim.system.program
    remembers = free or sim.system.remembers
    # A program in the paper's format keeps no readings of its own, and must be shown them.
    low, high = (seen, seen) if program.adapted else (low, high)
    in_hand = {thing.name: held(episode, thing.name) for thing in episode.level.things}
    for row in range(first := 0 if remembers else last, last + 1):
        values = {}
        for i, channel in enumerate(readings if row == first or not free else ()):
            own = sim.state.readings[channel.key]
            if row == first:
                own = np.full(size, episode.level.readings[channel.name] if cell else seen[row, i])
            values[channel.key] = own if free else np.clip(own, low[row, i], high[row, i])
        sim.place(
            Start(np.tile(qpos[row], (size, 1)), still, values), None if row == first else ~nowhere
        )
        sim.held = {name: rows[row] for name, rows in in_hand.items()}
        yield row
        if row < last:
            sim.step(inputs[row][:, None], sim.system.steps_in(STEP), nowhere)
