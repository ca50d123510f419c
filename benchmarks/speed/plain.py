"""All of `learn`, against SciPy over a Python loop that is told the mechanism and its values.

The plain fit takes each log's start from its first rows, and fits the mechanism alone.
"""

from collections.abc import Callable, Iterator

import mujoco
import numpy as np
from scipy.optimize import least_squares

from benchmarks.mystery.folder import Table
from benchmarks.speed.case import Case
from benchmarks.speed.timing import Row, timed

Loop = Callable[[mujoco.MjModel, np.ndarray, Table], np.ndarray]
"""The residuals of one log, at some values."""


def _substeps(model: mujoco.MjModel, log: Table) -> range:
    return range(round((log["time"][1] - log["time"][0]) / model.opt.timestep))


def _gust(model: mujoco.MjModel, values: np.ndarray, log: Table) -> np.ndarray:
    strength, reach, lag, model.geom_friction[:, 0] = values
    data, speed, seen = mujoco.MjData(model), 0.0, []
    data.qpos[:2] = log["puck.x"][:3].mean(), log["puck.y"][:3].mean()
    for fan in log["fan"]:
        seen.append(data.qpos[:2].copy())
        for _ in _substeps(model, log):
            speed += (fan - speed) * model.opt.timestep / lag
            data.xfrc_applied[1, 0] = strength * speed * np.exp(-np.hypot(*data.qpos[:2]) / reach)
            mujoco.mj_step(model, data)
    return (np.array(seen) - np.column_stack([log["puck.x"], log["puck.y"]])).ravel()


def _kettle(model: mujoco.MjModel, values: np.ndarray, log: Table) -> np.ndarray:
    rate, radius, loss, ambient = values
    data, warmth, seen = mujoco.MjData(model), log["jug.temperature"][:3].mean(), []
    burner = model.site("burner").pos[:2]
    for x, y, lit in zip(log["go_x"], log["go_y"], log["burner"], strict=True):
        seen.append(warmth)
        data.ctrl = x, y
        for _ in _substeps(model, log):
            near = np.hypot(*(data.qpos - burner)) < radius
            warmth += (rate * lit * near - loss * (warmth - ambient)) * model.opt.timestep
            mujoco.mj_step(model, data)
    return np.array(seen) - log["jug.temperature"]


TOLD: dict[str, tuple[Loop, list[float]]] = {
    "gust": (_gust, [0.11, 0.7, 0.6, 0.18]),
    "kettle": (_kettle, [4, 0.08, 0.03, 20]),
}


def measure(name: str, case: Case) -> Iterator[Row]:
    (loop, truth), logs = TOLD[name], case.logs()
    model = mujoco.MjModel.from_xml_path(str(case.scene))

    def residuals(values: np.ndarray) -> np.ndarray:
        return np.concatenate([loop(model, values, log) for log in logs])

    plain, _ = timed(lambda: least_squares(residuals, truth, diff_step=1e-3, x_scale=truth))
    ours, _ = timed(case.learn)
    yield Row(
        f"`learn` on {name}, to a plain fit",
        f"{ours:.1f} s",
        f"{plain:.1f} s",
        f"{ours / plain:.1f}",
    )
