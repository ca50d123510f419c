"""Draws of the present state that are physically possible, hidden quantities included."""

from collections.abc import Mapping

import numpy as np

from unmodeled._agent.sighting import Sighting, present_readings, sightings, turned
from unmodeled._inference.belief import Belief
from unmodeled._logs.log import EULER, POSITION
from unmodeled._physics import rotations
from unmodeled._physics.program import Program
from unmodeled._physics.simulator import Simulator, Start
from unmodeled._planning.skills.outlook import Outlook, Possibilities
from unmodeled._robot.cell import STEP
from unmodeled._robot.rig import pose_columns
from unmodeled._task.experience import Episode
from unmodeled._types import Array

_ROWS_REPLAYED = 600
_SETTLING_TICKS, _DAMPING = 20, 0.5


def outlook(
    episode: Episode,
    belief: Belief,
    count: int,
    rng: np.random.Generator,
    *,
    held_out: bool = False,
    scatter: bool = True,
    doubt: float = 0.0,
) -> Outlook:
    """`count` draws of parameters and state at the end of `episode`.

    Half of the belief's draws are `held_out` of every search, to judge what it finds. Without
    `scatter`, every draw starts from the likeliest state. `doubt` is a further relative spread of
    each parameter, for the errors of a model that its own draws cannot show.
    """
    seen, groups = sightings(episode), []
    for hypothesis, share in belief.shares(count):
        half = max(hypothesis.count // 2, 1)
        values = hypothesis.take(np.resize(rng.permutation(half), share) + half * held_out)
        if doubt:
            values = _doubted(values, hypothesis.program, doubt, rng)
        sim = Simulator(episode.level.system(hypothesis.program), share, values)
        _replay(sim, episode)
        _draw(sim, episode, seen, rng, float(scatter))
        groups.append(Possibilities(hypothesis.program, values, sim.snapshot(), share))
    return Outlook(episode, {name: sighting.pose for name, sighting in seen.items()}, tuple(groups))


def _doubted(
    values: Mapping[str, Array], program: Program, doubt: float, rng: np.random.Generator
) -> dict[str, Array]:
    """Only sizes are spread. A share of a position or of a signed offset would mean nothing."""
    spread = dict(values)
    for name, drawn in values.items():
        own = program.parameters.get(name)
        if (own.low == 0 and own.high == np.inf) if own else (drawn > 0).all():
            spread[name] = drawn * np.exp(rng.normal(0, doubt, len(drawn)))
    return spread


def _replay(sim: Simulator, episode: Episode) -> None:
    """Run the mechanisms along what was measured, so that their hidden state catches up."""
    log, cell, size = episode.log, episode.level.cell, sim.size
    named = dict(zip((channel.name for channel in log.channels), log.values.T, strict=True))
    qpos = np.tile(sim.system.scene.start.qpos, (len(log.time), 1))
    if cell:
        for name, columns in zip(cell.names, pose_columns(sim, cell).T, strict=True):
            seen = np.array([named[f"{name}.{part}"] for part in (*POSITION, *EULER)])
            qpos[:, columns] = np.concatenate([seen[:3], rotations.from_euler(seen[3:])]).T
    inputs, still = log.columns(sim.system.inputs), np.zeros_like(sim.engine.state["qvel"])
    nowhere, last = np.zeros(size, bool), len(log.time) - 1
    first = max(last - _ROWS_REPLAYED, 0) if sim.system.program.mechanisms else last
    for row in range(first, last + 1):
        readings = {
            c.key: np.full(size, named[c.name][row]) for c in log.channels if c.role == "reading"
        }
        start = Start(np.tile(qpos[row], (size, 1)), still, readings)
        sim.place(start, None if row == first else ~nowhere)
        for _ in range(round(STEP / sim.system.dt) if row < last else 0):
            sim.act(np.tile(inputs[row][:, None], size))
            sim.advance(nowhere)


def _draw(
    sim: Simulator,
    episode: Episode,
    seen: Mapping[str, Sighting],
    rng: np.random.Generator,
    scatter: float,
) -> None:
    size, cell, model = sim.size, episode.level.cell, sim.system.scene.model
    qpos, qvel = sim.engine.state["qpos"].copy(), np.zeros_like(sim.engine.state["qvel"])
    readings = {
        key: value + scatter * rng.normal(0, error, size)
        for key, (value, error) in present_readings(episode).items()
    }
    pinned = np.zeros(model.nq, bool)
    if cell:
        for (name, sighting), columns in zip(seen.items(), pose_columns(sim, cell).T, strict=True):
            off, faster = scatter * rng.standard_normal((2, 6, size))
            off *= sighting.error[:, None]
            quat = turned(sighting.pose[3:, None], off[3:])
            qpos[:, columns] = np.concatenate([sighting.pose[:3, None] + off[:3], quat]).T
            velocity = sighting.velocity[:, None] + faster * sighting.speed_error[:, None]
            velocity[3:] = rotations.rotate(rotations.inverse(quat), velocity[3:])
            qvel[:, model.body(name).dofadr[0] + np.arange(6)] = velocity.T
            pinned[columns] = not sighting.resting
        qpos = _settled(sim, episode, Start(qpos, np.zeros_like(qvel), readings), pinned)
    sim.place(Start(qpos, qvel, readings), np.ones(size, bool))


def _settled(sim: Simulator, episode: Episode, start: Start, pinned: Array) -> Array:
    """Noise leaves resting things tilted, afloat or sunk. Let them down slowly, off the clock."""
    before, everywhere = sim.snapshot(), np.ones(sim.size, bool)
    inputs = np.tile(episode.log.columns(sim.system.inputs)[-1][:, None], sim.size)
    qpos, qvel = start.qpos, start.qvel
    for _ in range(_SETTLING_TICKS):
        sim.place(Start(qpos, qvel, start.readings), everywhere)
        sim.step(inputs)
        qpos = np.where(pinned, start.qpos, sim.engine.state["qpos"])
        qvel = _DAMPING * sim.engine.state["qvel"]
        sim.restore(before)
    return qpos
