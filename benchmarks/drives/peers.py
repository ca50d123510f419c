"""`learn`, `mujoco.sysid` and CMA-ES on one robot, each on one thread.

The other two fit what PACE does: each joint's armature, viscous and dry friction and encoder
offset, and one delay. They stop when they converge, or have had our time.
"""

import time
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from pathlib import Path

import numpy as np
from cmaes import CMA
from mujoco import sysid

import unmodeled
from benchmarks.drives.robot import LONGEST_DELAY, Robot

RANGES = {
    "armature": (1e-3, 0.1),
    "damping": (0.01, 3),
    "friction": (0.01, 1),
    "offset": (-0.1, 0.1),
}


class Trials:
    """Of points in the unit cube. It keeps the best, and raises TimeoutError at the end."""

    def __init__(self, robot: Robot, seconds: float) -> None:
        self._robot, self._end = robot, time.monotonic() + seconds
        self.size = len(RANGES) * len(robot.actuators) + 1
        self.best, self._least = np.full(self.size, 0.5), np.inf

    def values(self, point: np.ndarray) -> dict[str, np.ndarray]:
        shares = zip(RANGES.items(), point[:-1].reshape(len(RANGES), -1), strict=True)
        own = {name: low + (high - low) * share for (name, (low, high)), share in shares}
        return own | {"delay": LONGEST_DELAY * point[-1]}

    def errors(self, point: np.ndarray) -> np.ndarray:
        if time.monotonic() > self._end:
            raise TimeoutError
        errors = self._robot.errors(self.values(point), "train")
        if errors @ errors < self._least:
            self.best, self._least = point.copy(), errors @ errors
        return errors


def _cma(trials: Trials) -> None:
    search = CMA(trials.best, 0.25, np.tile([0.0, 1.0], (trials.size, 1)), seed=0)
    while not search.should_stop():
        points = [search.ask() for _ in range(search.population_size)]
        search.tell([(point, np.square(trials.errors(point)).sum()) for point in points])


def _sysid(trials: Trials) -> None:
    """Its optimiser, on the same residuals."""
    parameters = sysid.ParameterDict()
    parameters.add(sysid.Parameter("shares", trials.best, 0 * trials.best, 1 + 0 * trials.best))

    def residuals(x: np.ndarray, _: object, **__: object) -> tuple:
        errors = np.column_stack(
            [trials.errors(point) for point in np.reshape(x.T, (-1, trials.size))]
        )
        return [errors if x.ndim > 1 else errors[:, 0]], None, None

    with redirect_stdout(None):
        sysid.optimize(parameters, residuals, "scipy_parallel_fd", False, diff_step=1e-3)


def race(case: Path) -> Iterator[str]:
    robot, began = Robot(case), time.monotonic()
    model = unmodeled.learn(
        sorted((case / "train").iterdir()), scene=case / "scene.xml", **robot.options
    )
    ours = time.monotonic() - began
    errors = model.predict(sorted((case / "test").iterdir()), after=robot.after).errors
    error = np.sqrt(np.mean([errors[name].model ** 2 for name in robot.scored]))
    yield f"unmodeled: {1e3 * error:.2f} mrad in {ours:.0f} s"
    for name, fit in (("mujoco.sysid", _sysid), ("CMA-ES", _cma)):
        trials, began = Trials(robot, ours), time.monotonic()
        with suppress(TimeoutError):
            fit(trials)
        error = np.sqrt(np.mean(robot.errors(trials.values(trials.best), "test") ** 2))
        yield f"{name}: {1e3 * error:.2f} mrad in {time.monotonic() - began:.0f} s"
