"""Fitting the engine's parameters, by us and by `mujoco.sysid`, until both forecast as well.

The toolbox is told which parameters are wrong, and gets every core. It takes each log's start as
given, so starts are fitted in turn with the parameters. One judge forecasts for both sides.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from typing import Any

import mujoco
import numpy as np
from absl import logging
from mujoco import rollout, sysid
from scipy.interpolate import make_interp_spline
from scipy.optimize import least_squares

from benchmarks.mystery.folder import Table
from benchmarks.mystery.peers.sysid import add_sensors
from benchmarks.speed.case import Case
from benchmarks.speed.timing import Row
from unmodeled._export.mjcf import fitted_spec
from unmodeled._physics.scene import Scene
from unmodeled._simulate.cores import thread_count

_AS_GOOD, _ROUNDS, _ITERATIONS = 1.1, 8, 4


def _places(spec: mujoco.MjSpec, name: str) -> list[tuple[Any, str, int | None]]:
    """Where a parameter lies in the scene. A contact's values are those of every geom."""
    _, owner, *_, attribute = name.split(".")
    if attribute == "mass":
        body = spec.body(owner)
        return [(body if body.explicitinertial else body.geoms[0], "mass", None)]
    if attribute == "damping":
        return [(spec.joint(owner), "damping", 0)]
    field = "friction" if attribute == "friction" else "solref"
    return [(geom, field, int(attribute == "dampratio")) for geom in spec.geoms]


def _write(spec: mujoco.MjSpec, name: str, value: float) -> None:
    for part, field, index in _places(spec, name):
        if index is None:
            setattr(part, field, value)
        else:
            getattr(part, field)[index] = value


def _read(spec: mujoco.MjSpec, name: str) -> float:
    part, field, index = _places(spec, name)[0]
    return float(np.atleast_1d(getattr(part, field))[index or 0])


class _Plant:
    """A case's scene with sensors for its measured channels."""

    def __init__(self, case: Case, spec: mujoco.MjSpec | None = None) -> None:
        self.case, self.spec = case, spec or mujoco.MjSpec.from_file(str(case.scene))
        self.columns = add_sensors(self.spec, list(case.logs()[0]))
        self.model = self.spec.compile()

    def measured(self, log: Table) -> np.ndarray:
        return np.column_stack([log[name] for name in self.columns])

    def controls(self, log: Table, rows: int | None = None) -> np.ndarray:
        step, times = self.model.opt.timestep, log["time"][:rows]
        held = np.searchsorted(times, np.arange(0, times[-1] + 2 * step, step) + 1e-9) - 1
        columns = [log[self.model.actuator(i).name][held] for i in range(self.model.nu)]
        return np.reshape(columns, (self.model.nu, len(held))).T

    def errors(self, sensors: np.ndarray, log: Table, rows: int | None = None) -> np.ndarray:
        steps = np.arange(len(sensors)) * self.model.opt.timestep
        line = make_interp_spline(steps, sensors[:, list(self.columns.values())], k=1)
        return line(log["time"][:rows]) - self.measured(log)[:rows]

    def run(self, start: np.ndarray, log: Table, rows: int | None = None) -> np.ndarray:
        data, controls = mujoco.MjData(self.model), self.controls(log, rows)
        return self.errors(rollout.rollout(self.model, data, start, controls)[1][0], log, rows)

    def start(self, log: Table) -> np.ndarray:
        """The state that best explains a log's first moments."""
        model, rows = self.model, int((log["time"] <= self.case.after).sum())
        # In these scenes the measured channels are the first coordinates, in their order.
        first, later = np.tile(model.qpos0, (2, 1))
        first[: len(self.columns)], later[: len(self.columns)] = self.measured(log)[[0, 3]]
        free, rough = min(len(self.columns), model.nv), np.zeros(model.nv)
        mujoco.mj_differentiatePos(model, rough, log["time"][3], first, later)

        def state(change: np.ndarray) -> np.ndarray:
            qpos, steps = first.copy(), np.zeros((2, model.nv))
            steps[:, :free] = change.reshape(2, -1) - 1  # About 1, since differences are relative.
            mujoco.mj_integratePos(model, qpos, steps[0], 1.0)
            return sysid.create_initial_state(model, qpos, rough + steps[1])

        def misfit(change: np.ndarray) -> np.ndarray:
            return self.run(state(change), log, rows).ravel()

        return state(least_squares(misfit, np.ones(2 * free), diff_step=1e-3, max_nfev=4).x)

    def test_error(self) -> float:
        scored = [list(self.columns).index(name) for name in self.case.scored]
        errors = [
            self.run(self.start(log), log)[log["time"] > self.case.after][:, scored]
            for log in self.case.logs("test")
        ]
        return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))

    def improve(self, parameters: sysid.ParameterDict) -> sysid.ParameterDict:
        logs = self.case.logs()
        longest, step = max(self.measured(log).size for log in logs), self.model.opt.timestep

        def misfit(_: Any, made: Any, seen: Any, *__: Any, **___: Any) -> tuple:
            log = {"time": seen.times, **dict(zip(self.columns, seen.data.T, strict=True))}
            errors = self.errors(made.data, log).ravel()
            return np.pad(errors, (0, longest - len(errors))), seen, seen

        sequences = sysid.ModelSequences(
            "scene",
            self.spec,
            [str(number) for number in range(len(logs))],
            [self.start(log) for log in logs],
            [sysid.TimeSeries(step * np.arange(len(c)), c) for c in map(self.controls, logs)],
            [sysid.TimeSeries(log["time"], self.measured(log)) for log in logs],
            allow_missing_sensors=True,
        )
        residual = sysid.build_residual_fn(
            models_sequences=[sequences],
            modify_residual=misfit,
            resample_true=False,
            n_threads=thread_count(),
        )
        with redirect_stdout(None):  # The toolbox has no way to quieten SciPy.
            fitted, _ = sysid.optimize(
                parameters,
                residual,
                "scipy_parallel_fd",
                False,
                max_iters=_ITERATIONS,
                diff_step=0.02,
            )
        self.model = sysid.apply_param_modifiers(fitted, self.spec)
        return fitted


def _toolbox(case: Case, names: Sequence[str], wanted: float) -> tuple[float, float]:
    """The time until its error is as small as `wanted` or the rounds are over, and its least."""
    plant, parameters, seconds, least = _Plant(case), sysid.ParameterDict(), 0.0, np.inf
    for name in names:
        given = _read(plant.spec, name)

        def modify(
            spec: mujoco.MjSpec, factor: Any, name: str = name, given: float = given
        ) -> None:
            _write(spec, name, given * factor.value[0])

        parameters.add(sysid.Parameter(name, 1.0, 0.1, 10.0, modifier=modify))
    for _ in range(_ROUNDS):
        began = time.perf_counter()
        parameters = plant.improve(parameters)
        seconds += time.perf_counter() - began
        if (least := min(least, plant.test_error())) <= wanted:
            break
    return seconds, least


def measure(name: str, case: Case, wrong: Sequence[str]) -> Iterator[Row]:
    logging.set_verbosity(logging.ERROR)  # It warns of every sensor column that is not measured.
    case.learn(case.files()[:1], search=False, budget=0.1)  # Loads the libraries.
    began, marks = time.perf_counter(), dict[str, float]()
    model = case.learn(
        search=False, progress=lambda stage, _: marks.setdefault(stage, time.perf_counter())
    )
    seconds = marks["checking forecasts of the logs"] - began
    found = model._record.belief.hypotheses[0]
    spec = fitted_spec(Scene.from_xml(case.scene.read_text()), found.best, found.stepping)
    error = _Plant(case, spec).test_error()
    theirs, least = _toolbox(case, wrong, _AS_GOOD * error)
    yield Row(
        f"Engine parameters of {name}, to `mujoco.sysid`",
        f"{seconds:.1f} s, error {error:.2g}",
        f"{theirs:.1f} s, error {least:.2g}",
        f"{theirs / seconds:.1f} times" if least <= _AS_GOOD * error else "It falls short",
    )
