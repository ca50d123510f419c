"""The state of things that move slowly and out of the arm's reach, from many rows and the model.

Three noisy rows say little of a slow speed. So each draw is run over the last few seconds, and
only what it misses there, which is nearly a straight line, is estimated from the rows.
"""

import numpy as np

from unmodeled._agent.rest import steady_rows
from unmodeled._logs.log import POSITION
from unmodeled._robot.cell import STEP, Thing
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start
from unmodeled._task.experience import Episode
from unmodeled._task.features import Features
from unmodeled._types import Array

ROWS = 36
_ROWS_OF_A_START, _ROWS_TO_BE_STILL, _PASSES = 12, 48, 3
_AFLOAT = 4.0


def adrift(episode: Episode) -> list[Thing]:
    """The things that may not be touched, may have moved lately, and have not turned."""
    features, log, found = Features(episode.level), episode.log, []
    if not (cell := episode.level.cell) or len(log.time) <= ROWS:
        return []
    table = features.of(log.channels, log.values[-max(_ROWS_TO_BE_STILL, ROWS + 1) :].T)
    driven = any(np.ptp(episode.columns[switch.name][-ROWS:]) for switch in cell.switches)
    turning = np.char.endswith(features.names, ".orientation")
    for thing in (thing for thing in episode.level.things if not thing.touchable):
        own, rows = features.posed & (features.owners == thing.name), table.shape[1]
        stirred = driven or steady_rows(table[own & ~turning]) < rows
        if stirred and steady_rows(table[own & turning]) == rows:
            found.append(thing)
    return found


def follow(
    sim: Simulator, episode: Episode, things: list[Thing], scatter: float, rng: np.random.Generator
) -> None:
    """Bring `sim`, which stands settled at `ROWS` before the end, to the present."""
    model, features = sim.system.scene.model, Features(episode.level)
    names = [f"{thing.name}.{axis}" for thing in things for axis in POSITION]
    seen = np.array([episode.columns[name][-ROWS - 1 :] for name in names]).T
    noise = np.array([features.noise(name) for name in names])
    joints = [model.body(thing.name).jntadr[0] for thing in things]
    places, speeds = (
        (at[joints, None] + np.arange(3)).ravel() for at in (model.jnt_qposadr, model.jnt_dofadr)
    )
    # The ground decides the height of what lies on it.
    loose = (np.arange(len(names)) % 3 < 2) | (np.ptp(seen, axis=0) > 2 * _AFLOAT * noise)
    loose |= np.abs(seen.mean(axis=0) - sim.engine.state["qpos"][0, places]) > _AFLOAT * noise
    time, everywhere = STEP * np.arange(ROWS + 1), np.ones(sim.size, bool)
    inputs = episode.log.columns(sim.system.inputs)[-ROWS - 1 : -1]

    def shift(place: Array, speed: Array) -> None:
        qpos, qvel = (sim.engine.state[name].copy() for name in ("qpos", "qvel"))
        qpos[:, places] += loose * place
        qvel[:, speeds] += loose * speed
        for thing, dof, afloat in zip(things, speeds[::3], loose[2::3], strict=True):
            if thing.round and not afloat:  # It rolls, and is taken to be upright.
                qpos[:, places[speeds == dof][0] + 3 + np.arange(4)] = 1, 0, 0, 0
                qvel[:, dof + 3 : dof + 6] = (
                    np.cross((0, 0, 1), qvel[:, dof : dof + 3]) / thing.half[2]
                )
        sim.place(Start(qpos, qvel), everywhere)

    _, speed, place = np.polyfit(time[:_ROWS_OF_A_START], seen[:_ROWS_OF_A_START], 2)
    speed *= np.abs(speed) > 2 * noise / time[_ROWS_OF_A_START]
    place, solver = place - sim.engine.state["qpos"][:, places], np.linalg.pinv(np.vander(time, 2))
    before = sim.snapshot()
    for _ in range(_PASSES):
        sim.restore(before)
        shift(place, speed)
        path = [sim.engine.state["qpos"][:, places].copy()]
        for row in inputs:
            sim.step(row[:, None], sim.system.steps_in(STEP))
            path.append(sim.engine.state["qpos"][:, places].copy())
        slope, offset = np.tensordot(solver, seen[:, None] - path, 1)
        place, speed = place + offset, speed + slope
    unsure = np.tensordot(solver, scatter * noise * rng.standard_normal(np.shape(path)), 1)
    moving = np.abs(sim.engine.state["qvel"][:, speeds]) > np.linalg.norm(solver[0]) * noise
    slope, offset = slope + unsure[0], offset + unsure[1]
    shift(offset + slope * time[-1], slope * moving)
