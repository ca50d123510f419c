"""Inverse dynamics: how far a model's efforts are from the logged ones, for the logged motion."""

import copy
from collections.abc import Mapping, Sequence

import mujoco
import numpy as np

from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.filtering.noise import white_noise
from unmodeled._estimate.posterior.belief import Belief
from unmodeled._logs.log import Channel
from unmodeled._logs.options import ReadingOptions
from unmodeled._physics.program import Program
from unmodeled._report.findings import ForecastError
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start
from unmodeled._simulate.system import System
from unmodeled._types import Array

_DEGREE, _MOST_ROWS = 5, 2000


def effort_errors(
    belief: Belief, episodes: Sequence[Episode], options: ReadingOptions
) -> dict[str, ForecastError]:
    """For each joint that its logged effort drives, the RMS of the effort that is lacking."""
    if not (options.efforts and episodes and (names := episodes[0].scene.names)):
        return {}
    scene, first = episodes[0].scene, belief.hypotheses[0]
    driven = {
        channel: int(scene.model.joint(joint).dofadr[0])
        for channel in belief.channels
        if channel.role == "input" and channel.target in names.actuators
        if (joint := names.actuators[channel.target].joint) in options.efforts
    }
    paths = [(each, path) for each in episodes if (path := _smooth_path(each))]
    sizes = []
    for program, values in ((first.program, first.best), (Program.from_source(), {})):
        system = System(scene, program, belief.channels, first.stepping)
        gaps = [_lacking(system, values, episode, *path) for episode, path in paths]
        rms = np.sqrt(np.mean(np.square(np.vstack(gaps)), axis=0)) if gaps else []
        sizes.append([float(size) if np.isfinite(size) else None for size in rms])
    return {
        channel.name: ForecastError(sizes[0][dof], sizes[1][dof], channel.unit)
        for channel, dof in driven.items()
        if paths
    }


def _smooth_path(episode: Episode) -> tuple[Array, Array] | None:
    """`qpos` and `qvel` at the first rows, from splines. None unless every joint is measured."""
    from scipy.interpolate import splev, splrep

    model, time = episode.scene.model, episode.since[:_MOST_ROWS]
    keys, path = [channel.key for channel in episode.channels], []
    for joint in range(model.njnt):
        if (key := Channel("", "joint", "joint", model.joint(joint).name, "pos").key) not in keys:
            return None
        values = episode.unwrapped[keys.index(key), :_MOST_ROWS]
        if (seen := np.isfinite(values)).sum() <= 2 * _DEGREE:
            return None
        slack = seen.sum() * white_noise([(time, values)]) ** 2
        spline = splrep(time[seen], values[seen], k=_DEGREE, s=slack, full_output=True)[0]
        path.append([splev(time, spline, order) for order in (0, 1)])
    qpos, qvel = np.transpose(path, (1, 2, 0))
    return qpos, qvel


def _lacking(
    system: System, values: Mapping[str, float], episode: Episode, qpos: Array, qvel: Array
) -> Array:
    """(rows, nv): the inertia, times how far each row's step misses the next row's velocity."""
    sim, model = Simulator(system, 1, values), copy.copy(system.scene.model)
    sim.engine.write_into(model)
    data, inputs = mujoco.MjData(model), episode.inputs(system.inputs)
    inputs = np.where(system.smooth_inputs, (inputs[:-1] + inputs[1:]) / 2, inputs[:-1])
    gaps = np.zeros((len(qpos) - 1, model.nv))
    for row, (gap, seconds) in enumerate(zip(gaps, np.diff(episode.since), strict=False)):
        sim.place(Start(qpos[[row]], qvel[[row]]), np.ones(1, bool) if row else None)
        sim.step(inputs[row, :, None], steps := system.steps_in(seconds))
        made = (sim.engine.state["qvel"][0] - qvel[row]) / (steps * system.dt)
        data.qpos = qpos[row]
        mujoco.mj_fwdPosition(model, data)
        mujoco.mj_mulM(model, data, gap, (qvel[row + 1] - qvel[row]) / seconds - made)
    return gaps
