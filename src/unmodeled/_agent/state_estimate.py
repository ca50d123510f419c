"""Draws of the present state, hidden quantities included, from the filter of `learn`."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from unmodeled._agent.measurements import as_logged, measured_poses, present_readings, tracks_of
from unmodeled._arm.cell import STEP
from unmodeled._discover.manipulation_logs import SUBSTEPS
from unmodeled._estimate.budget import Budget
from unmodeled._estimate.episodes import episode as logged
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.grasps import driven, mobile_kinds, segments
from unmodeled._estimate.filtering.smoother import Noise
from unmodeled._estimate.filtering.state_estimation import locate
from unmodeled._estimate.posterior.belief import Belief, Hypothesis
from unmodeled._physics import rotations
from unmodeled._physics.engine_parameters import engine_parameters, fitted_value
from unmodeled._physics.scene import Scene
from unmodeled._planning.skills.belief_state import BeliefState, Particles
from unmodeled._simulate.inputs import Inputs
from unmodeled._simulate.rollout import Timetable, rollout
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Snapshot, Start
from unmodeled._simulate.system import Stepping, System
from unmodeled._task.experience import Recording
from unmodeled._task.features import Features
from unmodeled._task.rollouts import first_state
from unmodeled._types import Array

_SETTLING_SECONDS, _DAMPING, _ROWS_TO_BE_SURE_OF_REST = 0.42, 0.5, 24
_SLACK, _PARTED = 0.005, 0.05
"""In metres, how far a thing may settle beyond its noise, and be seen from where a weld has it."""
_LIKE_ITS_KIND = 0.5
"""How far the mass of a thing that was never seen to move may be off, as a share of its prior."""
_AS_MEASURED = 4.0
"""No reading is further than so many times its noise from the last measurement."""


def belief_state(
    episode: Recording,
    belief: Belief,
    count: int,
    rng: np.random.Generator,
    *,
    moved: Collection[str] = (),
    known: bool = False,
    scatter: bool = True,
) -> BeliefState:
    """`count` draws at the end of `episode`. With no `scatter`, all have the likeliest state.

    The engine's doubtful values that the belief lacks are drawn from their priors, and so is the
    mass of a thing that has not `moved`. That is unless they are `known`.
    """
    level, groups, likeliest = episode.level, [], []
    poses = {name: seen.pose for name, seen in measured_poses(episode).items()}
    for hypothesis, share in belief.shares(count):
        values = hypothesis.take(np.arange(share + 1))
        for name, best in hypothesis.best.items():
            values[name] = np.append(best, values.get(name, np.full(share + 1, best))[1:])
        if not known:
            values |= _untested(episode, values, moved, rng, share)
        own = replace(hypothesis, draws=values, count=share + 1)
        system = level.system(own.program, replace(own.stepping, interpolated=frozenset()))
        spread = np.append(0.0, np.full(share, float(scatter)))
        start = _estimated(episode, own, system, spread, moved, rng)
        state = first_state(level, system, values, share + 1, start, episode, poses)
        likeliest.append(Particles(system, state.take(np.zeros(1, int))))
        groups.append(Particles(system, state.take(1 + np.arange(share))))
    return BeliefState(episode, poses, likeliest[0], tuple(groups))


def _untested(
    episode: Recording,
    values: Mapping[str, Array],
    moved: Collection[str],
    rng: np.random.Generator,
    count: int,
) -> dict[str, Array]:
    table, found = engine_parameters(episode.level.model_scene), dict[str, Array]()
    kinds = {member: name for name, each in table.items() for member in each.members}
    unmoved = {
        f"body.{thing.name}.mass" for thing in episode.level.things if thing.name not in moved
    }
    for name, each in table.items():
        lacking = each.doubted and name not in kinds and not {name, *each.members} & values.keys()
        if lacking or (name in unmoved and name in kinds and name not in values):
            middle = each.prior.to_axis(np.asarray(fitted_value(table, {**values, **found}, name)))
            width = each.prior.spread * (1 if lacking else _LIKE_ITS_KIND)
            if not each.prior.on_bound:
                found[name] = each.prior.from_axis(
                    middle + width * np.append(0, rng.standard_normal(count))
                )
    return found


def _estimated(
    episode: Recording,
    hypothesis: Hypothesis,
    system: System,
    spread: Array,
    moved: Collection[str],
    rng: np.random.Generator,
) -> Snapshot:
    """Mechanisms follow the whole episode, with things on their tracks.

    What moves is then filtered over its last segment. So is what has ever `moved`, soon after an
    input comes on, since it may have gained speed unseen. `spread` scales each draw's scatter.
    """
    log, found, features = as_logged(episode), tracks_of(episode), Features(episode.level)

    def filtered(part: logged.Episode, own: Hypothesis) -> Snapshot:
        noise = {channel.key: features.noise(channel.name) for channel in part.channels}
        own = replace(own, noise=Noise({}, own.noise.process))
        data, draws = Data((part,), part.log.channels, noise), np.arange(own.count)
        with np.errstate(all="ignore"):  # A wrong law may blow up, and its draws then fail.
            located = locate(own, data, [len(part.since)], draws, rng, Budget())
        return replace(located, scatter=located.scatter * spread[:, None]).final_state()

    sim, whole = Simulator(system, hypothesis.count, hypothesis.draws), driven(log, found, found)
    stepping = (
        system.stepping if not found else Stepping(STEP, 1 if whole.scene.model.nv else SUBSTEPS)
    )
    if whole.channels:
        sim.restore(filtered(whole, replace(hypothesis, stepping=stepping)), engine=not found)
    elif system.remembers:
        sim.restore(_replayed(whole, hypothesis, stepping), engine=not found)
    sim.state.ticks[...] = round(episode.last.row * STEP / system.dt)
    for channel in (c for c in log.channels if c.role == "reading" and c.key in sim.state.readings):
        _hold_to_the_measurement(sim.state.readings[channel.key], episode, channel.name, system)
    if not found:
        return sim.snapshot()
    qpos, qvel, welded = _at_rest(sim, episode, spread, rng)
    mobile = mobile_kinds([log], [found])
    mobile |= {log.scene.kind(log.scene.model.body(name).id) for name in found if name in moved}
    last = [*segments(log, found, mobile, _ROWS_TO_BE_SURE_OF_REST)][-1:]
    for part in (part for part in last if part.log.time[-1] == log.log.time[-1]):
        smooth = replace(system.stepping, interpolated=frozenset(part.scene.mocap_inputs))
        engine = filtered(part, replace(hypothesis, stepping=smooth)).parts["engine"]
        # A segment does not know what was welded before it.
        placed = {*(part.scene.names.mocap if part.scene.names else ()), *welded}
        for name in found.keys() - placed:
            (at, dof), (there, its) = (_addresses(scene, name) for scene in (log.scene, part.scene))
            qpos[:, at] = np.where(engine["failed"], qpos[:, at].T, engine["qpos"][there]).T
            qvel[:, dof] = np.where(engine["failed"], 0, engine["qvel"][its]).T
    sim.place(Start(qpos, qvel), np.ones(sim.size, bool))
    return sim.snapshot()


def _welded_to(sim: Simulator, name: str, qpos: Array) -> set[str]:
    """A thing and those that are joined to it, which this puts where their welds have them.

    Where one is plainly seen elsewhere, its weld is undone.
    """
    scene, welds = sim.system.scene, sim.state.welds
    known = {scene.model.body(name).id: np.ones(sim.size, bool)}
    free = [pair for pair in welds if all(scene.free_joint(body) is not None for body in pair)]
    for pair in [pair for pair in free if welds[pair][0].any()] * len(free):
        on, place, turn = welds[pair][0] > 0, welds[pair][1:4], welds[pair][4:]
        back = rotations.inverse(turn)
        ways = (pair, place, turn), (pair[::-1], -rotations.rotate(back, place), back)
        for (a, b), place, turn in ways:
            if (new := on & known.get(a, False) & ~np.asarray(known.get(b, False))).any():
                here, at = (_addresses(scene, scene.model.body(x).name)[0] for x in (a, b))
                origin, quat = qpos[:, here[:3]].T, qpos[:, here[3:]].T
                pose = origin + rotations.rotate(quat, place), rotations.multiply(quat, turn)
                apart = new & (np.linalg.norm(pose[0] - qpos[:, at[:3]].T, axis=0) > _PARTED)
                welds[pair][0], new = welds[pair][0] * ~apart, new & ~apart
                qpos[np.ix_(new, at)], known[b] = np.vstack(pose).T[new], new | known.get(b, False)
    return {scene.model.body(body).name for body, where in known.items() if where.any()}


def _hold_to_the_measurement(values: Array, episode: Recording, name: str, system: System) -> None:
    """A filter that trusts a wrong law may have let a reading stray."""
    if not system.misreports:
        last, noise = episode.last.values[name], Features(episode.level).noise(name)
        steady, error = present_readings(episode)[name.casefold()]
        centre, reach = (steady, noise) if error < noise / 3 else (last, _AS_MEASURED * noise)
        values[...] = np.nan_to_num(values, nan=last).clip(centre - 2 * reach, centre + 2 * reach)


def _addresses(scene: Scene, body: str) -> tuple[Array, Array]:
    model, joint = scene.model, scene.model.body(body).jntadr[0]
    return model.jnt_qposadr[joint] + np.arange(7), model.jnt_dofadr[joint] + np.arange(6)


def _replayed(part: logged.Episode, hypothesis: Hypothesis, stepping: Stepping) -> Snapshot:
    system = System(part.scene, hypothesis.program, part.log.channels, stepping)
    sim = Simulator(system, hypothesis.count, hypothesis.draws)
    inputs = Inputs.of([(part.since, part.inputs(system.inputs))], system.dt)
    rollout(sim, inputs, [Timetable(part.since[-1:], system.dt)], [sim.size], ())
    return sim.snapshot()


def _at_rest(
    sim: Simulator, episode: Recording, spread: Array, rng: np.random.Generator
) -> tuple[Array, Array, set[str]]:
    """Noise leaves resting things tilted, afloat or sunk. Let them down slowly, off the clock.

    Beside the positions and velocities, this gives the things that are welded to others.
    """
    qpos, qvel = sim.engine.state["qpos"].copy(), 0 * sim.engine.state["qvel"]
    pinned, log = np.zeros(qpos.shape[1], bool), as_logged(episode)
    for name, seen in measured_poses(episode).items():
        at = _addresses(log.scene, name)[0]
        off = spread * seen.error[:, None] * rng.standard_normal((6, sim.size))
        quat = rotations.multiply(rotations.from_rotvec(off[3:]), seen.pose[3:, None])
        qpos[:, at], pinned[at] = (
            np.vstack([seen.pose[:3, None] + off[:3], quat]).T,
            not seen.resting,
        )
    found, welded = tracks_of(episode), set[str]()
    for name in sorted(found, key=lambda name: found[name].held[::-1].tolist(), reverse=True):
        if name not in welded and len(group := _welded_to(sim, name, qpos)) > 1:
            welded |= group
            for member in group:
                pinned[_addresses(log.scene, member)[0]] = found[name].held[-1]
    # With every switch off, and any fingertips far away.
    inputs = logged.Episode(log.scene, replace(log.log, channels=())).inputs(sim.system.inputs)[0]
    before, everywhere, first, speeds = sim.snapshot(), np.ones(sim.size, bool), qpos, qvel
    steps = sim.system.steps_in(STEP / 4)
    for _ in range(round(_SETTLING_SECONDS / (steps * sim.system.dt))):
        sim.place(Start(qpos, speeds), everywhere)
        sim.step(inputs[:, None], steps)
        qpos, speeds = (
            np.where(pinned, first, sim.engine.state["qpos"]),
            _DAMPING * sim.engine.state["qvel"],
        )
        sim.restore(before)
    for name in measured_poses(episode):  # What has fallen far hangs by some force.
        at, noise = _addresses(log.scene, name)[0], Features(episode.level).noise(f"{name}.z")
        hangs = first[:, at[2]] - qpos[:, at[2]] > _AS_MEASURED * noise + _SLACK
        qpos[:, at] = np.where(hangs[:, None], first[:, at], qpos[:, at])
    return qpos, qvel, welded
