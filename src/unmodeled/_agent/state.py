"""Draws of the present state that are physically possible, hidden quantities included."""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from unmodeled._agent import drift
from unmodeled._agent.locating import located
from unmodeled._agent.replaying import replayed
from unmodeled._agent.sighting import Sighting, present_readings, sightings, turned
from unmodeled._estimate.belief import Belief
from unmodeled._physics import rotations
from unmodeled._physics.program import Program
from unmodeled._planning.skills.outlook import Outlook, Possibilities
from unmodeled._robot.rig import pose_columns
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start
from unmodeled._task.experience import Episode
from unmodeled._types import Array

_SETTLING_SECONDS, _DAMPING = 0.42, 0.5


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
        if episode.level.sensed:
            located(sim, episode, replace(hypothesis, draws=values, count=share), rng)
        else:
            _sighted(sim, episode, seen, rng, float(scatter))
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


def _sighted(
    sim: Simulator,
    episode: Episode,
    seen: Mapping[str, Sighting],
    rng: np.random.Generator,
    scatter: float,
) -> None:
    loose = drift.adrift(episode)
    row = episode.last.row - drift.ROWS * bool(loose)
    deque(replayed(sim, episode, row), maxlen=0)
    if loose:
        start = Start(sim.engine.state["qpos"].copy(), sim.engine.state["qvel"].copy())
        sunk = _settled(sim, episode, row, start, np.zeros(start.qpos.shape[1], bool))
        sim.place(Start(sunk, start.qvel), np.ones(sim.size, bool))
        drift.follow(sim, episode, loose, scatter, rng)
    steady = {n: s for n, s in seen.items() if n not in (thing.name for thing in loose)}
    _draw(sim, episode, steady, rng, scatter)


def _draw(
    sim: Simulator,
    episode: Episode,
    seen: Mapping[str, Sighting],
    rng: np.random.Generator,
    scatter: float,
) -> None:
    size, cell, model = sim.size, episode.level.cell, sim.system.scene.model
    qpos, qvel = sim.engine.state["qpos"].copy(), sim.engine.state["qvel"].copy()
    readings = {
        key: value + scatter * rng.normal(0, error, size)
        for key, (value, error) in present_readings(episode).items()
    }
    pinned = np.ones(model.nq, bool)
    if cell and seen:
        for name, sighting in seen.items():
            columns = pose_columns(sim, cell)[:, cell.names.index(name)]
            off, faster = scatter * rng.standard_normal((2, 6, size))
            off *= sighting.error[:, None]
            quat = turned(sighting.pose[3:, None], off[3:])
            qpos[:, columns] = np.concatenate([sighting.pose[:3, None] + off[:3], quat]).T
            velocity = sighting.velocity[:, None] + faster * sighting.speed_error[:, None]
            velocity[3:] = rotations.rotate(rotations.inverse(quat), velocity[3:])
            qvel[:, model.body(name).dofadr[0] + np.arange(6)] = velocity.T
            pinned[columns] = not sighting.resting
        start = Start(qpos, np.zeros_like(qvel), readings)
        qpos = _settled(sim, episode, episode.last.row, start, pinned)
    sim.place(Start(qpos, qvel, readings), np.ones(size, bool))


def _settled(sim: Simulator, episode: Episode, row: int, start: Start, pinned: Array) -> Array:
    """Noise leaves resting things tilted, afloat or sunk. Let them down slowly, off the clock."""
    before, everywhere = sim.snapshot(), np.ones(sim.size, bool)
    inputs = np.tile(episode.log.columns(sim.system.inputs)[row][:, None], sim.size)
    qpos, qvel = start.qpos, start.qvel
    tick = sim.system.stepping.interval
    for _ in range(round(_SETTLING_SECONDS / tick)):
        sim.place(Start(qpos, qvel, start.readings), everywhere)
        sim.step(inputs, sim.system.steps_in(tick))
        qpos = np.where(pinned, start.qpos, sim.engine.state["qpos"])
        qvel = _DAMPING * sim.engine.state["qvel"]
        sim.restore(before)
    return qpos
