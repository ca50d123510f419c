"""How well a bare scene carries a log's own motion a moment further. It needs no fit."""

from collections.abc import Iterator

import mujoco
import numpy as np

from unmodeled._logs.log import EULER, POSITION, QUATERNION, Log
from unmodeled._physics import rotations
from unmodeled._physics.engine_warnings import quiet
from unmodeled._physics.scene import Scene
from unmodeled._types import Array

_MOMENT, _PLACES, _MOST_STEPS, _CORRECTIONS = 0.15, 8, 400, 8

Gap = tuple[str, float, Array]
"""A unit, what is measured less what the scene has, and its slopes in the degrees of freedom."""


def replay_errors(scene: Scene, log: Log) -> dict[str, list[float]]:
    """At some places in the log, by unit: "m", "rad", or "" for orientations."""
    placed = (*POSITION, *QUATERNION, *EULER, "pos")
    columns = [i for i, c in enumerate(log.channels) if c.role != "input" and c.part in placed]
    seen = np.isfinite(log.values[:, columns])
    rows = np.flatnonzero(seen[:, seen.mean(axis=0) > seen.mean(axis=0).max(initial=0) / 2].all(1))
    found: dict[str, list[float]] = {}
    if len(rows) < 3 or not columns or not scene.model.nv:
        return found
    interval = np.median(np.diff(log.time[rows]))
    stride = int(np.clip(round(_MOMENT / interval), 1, max(len(rows) // 6, 1)))
    data = mujoco.MjData(scene.model)
    for first in np.unique(np.linspace(0, len(rows) - 2 * stride - 1, _PLACES).astype(int)):
        three = rows[first : first + 2 * stride + 1 : stride]
        if np.ptp(log.time[three]) < _MOST_STEPS * scene.model.opt.timestep:
            with quiet:
                gaps = _shot(scene, data, log, three)
            for unit in {gap[0] for gap in gaps}:
                size = np.linalg.norm([gap[1] for gap in gaps if gap[0] == unit])
                found.setdefault(unit, []).append(float(np.nan_to_num(size, nan=np.inf)))
    return found


def _shot(scene: Scene, data: mujoco.MjData, log: Log, rows: Array) -> list[Gap]:
    """From the first row through the second. What is left is the gap at the third."""
    model, (begin, middle, end) = scene.model, log.time[rows]
    start, through = (_pose(model, data, log, row, scene.start.qpos) for row in rows[:2])
    speed, more = np.zeros((2, model.nv))
    mujoco.mj_differentiatePos(model, speed, middle - begin, start, through)
    driven = [(i, scene.controls.get(c.key)) for i, c in enumerate(log.channels)]
    controls = {control.address: i for i, control in driven if control}
    for until in (middle, middle, end):
        mujoco.mj_resetData(model, data)
        data.qpos, data.qvel, data.ctrl = start, (speed := speed + more), scene.start.ctrl
        steps = np.arange(begin, until - model.opt.timestep / 2, model.opt.timestep)
        for row in np.searchsorted(log.time, steps + 1e-9, side="right") - 1:
            data.ctrl[[*controls]] = log.values[row, [*controls.values()]]
            mujoco.mj_step(model, data)
        mujoco.mj_differentiatePos(model, more, middle - begin, data.qpos, through)
    return list(_gaps(model, data, log, rows[2]))


def _pose(model: mujoco.MjModel, data: mujoco.MjData, log: Log, row: int, guess: Array) -> Array:
    data.qpos = guess
    for _ in range(_CORRECTIONS):
        if not (found := list(_gaps(model, data, log, row))):
            break
        _, gaps, slopes = map(np.array, zip(*found, strict=True))
        step = np.linalg.lstsq(slopes, gaps, rcond=1e-3)[0]
        mujoco.mj_integratePos(model, data.qpos, step, 1.0)
        if np.abs(step).max() < 1e-6:
            break
    return data.qpos.copy()


def _gaps(model: mujoco.MjModel, data: mujoco.MjData, log: Log, row: int) -> Iterator[Gap]:
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    things: dict[tuple[str, str], dict[str, float]] = {}
    for channel, value in zip(log.channels, log.values[row].tolist(), strict=True):
        if channel.role == "pose" and value == value:
            things.setdefault((channel.source, channel.target), {})[channel.part] = value
        elif (channel.role, channel.part) == ("joint", "pos") and value == value:
            slopes = np.arange(model.nv) == model.joint(channel.target).dofadr[0]
            yield channel.unit, value - data.joint(channel.target).qpos[0], 1.0 * slopes
    for (source, name), parts in things.items():
        frame, (moves, turns) = getattr(data, source)(name), np.zeros((2, 3, model.nv))
        getattr(mujoco, f"mj_jac{source.title()}")(model, data, moves, turns, frame.id)
        for part, now, slopes in zip(POSITION, frame.xpos, moves, strict=True):
            yield from [("m", parts[part] - now, slopes)] if part in parts else ()
        mujoco.mju_mat2Quat(quat := np.zeros(4), frame.xmat)
        if parts.keys() >= {*QUATERNION}:
            unit, wanted = "", np.array([parts[part] for part in QUATERNION])
        elif parts.keys() & {*EULER}:
            angles = map(parts.get, EULER, rotations.to_euler(quat))
            unit, wanted = "rad", rotations.from_euler(np.array([*angles]))
        else:
            continue
        yield from zip([unit] * 3, rotations.difference(wanted, quat), turns, strict=True)
