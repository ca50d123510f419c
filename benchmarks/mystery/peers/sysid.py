"""Engine parameters alone, fitted by `mujoco.sysid`.

It fits the scene's own values, then also what could stand in for missing physics, and keeps the
stage that best forecasts a held-out training log. The toolbox takes each log's start as given, so
starts are fitted to the first rows, in turn with the parameters.
"""

from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import mujoco
import numpy as np
from absl import logging
from mujoco import rollout
from mujoco.sysid import (
    ModelSequences,
    Parameter,
    ParameterDict,
    TimeSeries,
    apply_param_modifiers,
    build_residual_fn,
    create_initial_state,
    optimize,
)
from scipy.optimize import least_squares

from benchmarks.mystery.folder import Table, Task
from benchmarks.mystery.peers.cleaning import cleaned, noise_of

EVALUATIONS = 8  # In each round of fitting.
SENSOR, OBJECT = mujoco.mjtSensor, mujoco.mjtObj
PARTS = {
    ("pos",): (SENSOR.mjSENS_JOINTPOS, OBJECT.mjOBJ_JOINT),
    ("vel",): (SENSOR.mjSENS_JOINTVEL, OBJECT.mjOBJ_JOINT),
    ("x", "y", "z"): (SENSOR.mjSENS_FRAMEPOS, OBJECT.mjOBJ_XBODY),
    ("qw", "qx", "qy", "qz"): (SENSOR.mjSENS_FRAMEQUAT, OBJECT.mjOBJ_XBODY),
    ("wx", "wy", "wz"): (SENSOR.mjSENS_FRAMEANGVEL, OBJECT.mjOBJ_XBODY),
}


def add_sensors(spec: mujoco.MjSpec, measured: list[str]) -> dict[str, int]:
    """Give the scene a sensor for each channel that it can predict. Returns their columns."""
    columns, width = {}, 0
    for owner in dict.fromkeys(name.partition(".")[0] for name in measured):
        for parts, (kind, holder) in PARTS.items():
            names = [f"{owner}.{part}" for part in parts]
            if names[0] in measured:
                spec.add_sensor(name=names[0], type=kind, objtype=holder, objname=owner)
                columns |= {name: width + i for i, name in enumerate(names) if name in measured}
                width += len(parts)
    return columns


def free_parameters(spec: mujoco.MjSpec) -> ParameterDict:
    """Each is of order 1: a factor on the scene's value, or an amount of a typical size."""
    model, parameters = spec.compile(), ParameterDict()

    def free(find: Callable[[mujoco.MjSpec], Any], field: str, size: Any, *span: float) -> None:
        def modify(spec: mujoco.MjSpec, parameter: Parameter) -> None:
            part = find(spec)
            if np.ndim(getattr(part, field)) == 0:
                setattr(part, field, size * parameter.value[0])
            else:
                getattr(part, field)[: np.size(size)] = size * parameter.value[0]

        parameters.add(Parameter(f"{field}{len(parameters)}", *span, modifier=modify))

    factor, amount, signed = (1.0, 0.1, 10.0), (0.0, 0.0, 10.0), (0.0, -5.0, 5.0)
    for i, geom in enumerate(spec.geoms):
        if model.geom_bodyid[i]:
            free(lambda s, i=i: s.geoms[i], "mass", geom.mass, *factor)
            if geom.priority:
                free(lambda s, i=i: s.geoms[i], "friction", geom.friction[0], *factor)
    for i in np.flatnonzero(model.jnt_type != mujoco.mjtJoint.mjJNT_FREE):
        turns = model.jnt_type[i] == mujoco.mjtJoint.mjJNT_HINGE  # Its rest is given in degrees.
        damping = model.dof_damping[model.jnt_dofadr[i]]
        free(lambda s, i=i: s.joints[i], "damping", damping, *factor)
        free(lambda s, i=i: s.joints[i], "frictionloss", damping, *amount)
        free(lambda s, i=i: s.joints[i], "stiffness", damping, *amount)
        free(
            lambda s, i=i: s.joints[i],
            "springref",
            10.0 if turns else 0.2,
            *signed,
        )
    for i in range(model.nu):
        free(lambda s, i=i: s.actuators[i], "gear", model.actuator_gear[i].copy(), *factor)
        if stiffness := model.actuator_biasprm[i, 1]:
            free(lambda s, i=i: s.actuators[i], "biasprm", np.array([0, stiffness]), *factor)
    if mujoco.mjtJoint.mjJNT_FREE in model.jnt_type:
        viscosity = model.opt.viscosity
        free(lambda s: s.option, "viscosity", viscosity or 0.05, *(factor if viscosity else amount))
        free(lambda s: s.option, "density", 10.0, *amount)

    def pull(spec: mujoco.MjSpec, parameter: Parameter) -> None:
        spec.option.gravity = model.opt.gravity + parameter.value

    parameters.add(Parameter("gravity", np.zeros(3), [-5.0] * 3, [5.0] * 3, modifier=pull))
    return parameters


class Study:
    """A scene with sensors, and the logs' channels in its terms."""

    def __init__(self, task: Task) -> None:
        self.spec = mujoco.MjSpec.from_file(str(task.scene))
        self.columns = add_sensors(self.spec, task.measured)
        self.noise = np.array([noise_of(task.train, name) for name in self.columns])
        self.model = self.spec.compile()
        times = task.train[0]["time"]
        self.period, self.seen = times[1] - times[0], int(np.sum(times <= task.after))
        self.substeps = round(self.period / self.model.opt.timestep)

    def controls(self, log: Table) -> np.ndarray:
        held = [log[self.model.actuator(i).name] for i in range(self.model.nu)]
        return np.repeat(np.reshape(held, (-1, len(log["time"]))).T, self.substeps, axis=0)

    def rows(self, sensors: np.ndarray) -> np.ndarray:
        return sensors[:: self.substeps, list(self.columns.values())]

    def run(self, start: np.ndarray, controls: np.ndarray) -> np.ndarray:
        return self.rows(
            rollout.rollout(self.model, mujoco.MjData(self.model), start, controls)[1][0]
        )

    def pose(self, log: Table, row: int) -> tuple[np.ndarray, list[int]]:
        """Positions read straight from one row, and the dofs that the log shows."""
        model, qpos, dofs = self.model, self.model.qpos0.copy(), []
        for joint in map(model.joint, range(model.njnt)):
            body, at, dof = model.body(joint.bodyid[0]), joint.qposadr[0], joint.dofadr[0]
            if joint.type[0] == mujoco.mjtJoint.mjJNT_FREE:
                for i, part in enumerate(("x", "y", "z", "qw", "qx", "qy", "qz")):
                    if f"{body.name}.{part}" in log:
                        qpos[at + i] = log[f"{body.name}.{part}"][row]
                        dofs += [dof + i] * (i < 6)
                continue
            dofs.append(dof)
            if f"{joint.name}.pos" in log:
                qpos[at] = log[f"{joint.name}.pos"][row]
            else:
                axis = int(np.argmax(joint.axis))
                qpos[at] = log[f"{body.name}.{'xyz'[axis]}"][row] - body.pos[axis]
        return qpos, dofs

    def start(self, log: Table) -> np.ndarray:
        """The state that best explains the first rows under the present model."""
        model, (qpos, dofs), rough = self.model, self.pose(log, 0), np.zeros(self.model.nv)
        mujoco.mj_differentiatePos(model, rough, 3 * self.period, qpos, self.pose(log, 3)[0])
        controls = self.controls(log)[: self.seen * self.substeps]
        measured = np.column_stack([log[name][: self.seen] for name in self.columns])

        def state(change: np.ndarray) -> np.ndarray:
            moved, steps = qpos.copy(), np.zeros((2, model.nv))
            steps[:, dofs] = change.reshape(2, -1) - 1  # About 1, since differences are relative.
            mujoco.mj_integratePos(model, moved, steps[0], 1.0)
            return create_initial_state(model, moved, rough + steps[1])

        def misfit(change: np.ndarray) -> np.ndarray:
            return ((self.run(state(change), controls) - measured) / self.noise).ravel()

        return state(least_squares(misfit, np.ones(2 * len(dofs)), diff_step=1e-3, max_nfev=5).x)

    def predict(self, log: Table) -> Table:
        rows = self.run(self.start(log), self.controls(log))
        return dict(zip(self.columns, rows.T, strict=True))

    def fit(self, logs: list[Table], parameters: ParameterDict) -> ParameterDict:
        def misfit(
            _: Any, predicted: TimeSeries, measured: TimeSeries, *__: Any, **___: Any
        ) -> tuple:
            errors = (self.rows(predicted.data) - measured.data) / self.noise
            return errors.ravel(), measured, measured

        held = [self.controls(log) for log in logs]
        sequences = ModelSequences(
            "scene",
            self.spec,
            [str(number) for number in range(len(logs))],
            [self.start(log) for log in logs],
            [TimeSeries(np.arange(len(rows)) * self.model.opt.timestep, rows) for rows in held],
            [
                TimeSeries(log["time"], np.column_stack([log[n] for n in self.columns]))
                for log in logs
            ],
            allow_missing_sensors=True,
        )
        residual = build_residual_fn(
            models_sequences=[sequences], modify_residual=misfit, resample_true=False, n_threads=1
        )
        with redirect_stdout(None):  # The toolbox has no way to quieten SciPy.
            fitted, _ = optimize(
                parameters,
                residual,
                "scipy_parallel_fd",
                False,
                max_iters=EVALUATIONS,
                diff_step=1e-3,
            )
        self.model = apply_param_modifiers(fitted, self.spec)
        return fitted


def identify(study: Study, logs: list[Table], scored: list[str]) -> None:
    """Leave the study with its best model."""
    parameters, (*rest, held_out) = free_parameters(study.spec), logs
    stages = []
    for everything in (False, True):
        for parameter in parameters.values():
            parameter.frozen = not everything and parameter.nominal[0] != 1  # Not a factor.
            if everything and parameter.min_value[0] == 0:
                parameter.value = np.array([0.02])  # The optimizer can stall on a bound.
        parameters = study.fit(rest, study.fit(rest, parameters))
        made = study.predict(held_out)
        error = np.linalg.norm([made[name] - held_out[name] for name in scored])
        stages.append((error, study.model, parameters.copy()))
    _, study.model, parameters = min(stages, key=lambda stage: stage[0])
    study.fit(logs, parameters)


def forecast(task: Task) -> list[Table]:
    """A reading, which the engine lacks, is held at the mean of what was seen."""
    forecasts = [
        {name: np.full(len(query["time"]), np.nanmean(query[name])) for name in task.measured}
        for query in task.queries
    ]
    logging.set_verbosity(logging.ERROR)  # It warns of every sensor column that is not measured.
    study = Study(task) if task.scene else None
    if study and set(task.scored) & set(study.columns):
        identify(study, cleaned(task.train, task.measured), task.scored)
        for query, made in zip(task.queries, forecasts, strict=True):
            made.update(study.predict(query))
    return forecasts
