"""A robot's report, joint by joint: its drive's values, and its friction at each speed."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from unmodeled._estimate.filtering.states import source_name
from unmodeled._estimate.posterior.belief import Belief
from unmodeled._physics.drives import speed_limit
from unmodeled._physics.engine_parameters import engine_parameters, fitted_value, geared_joints
from unmodeled._physics.scene import Scene
from unmodeled._report import formatting
from unmodeled._report.findings import Findings, ForecastError
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start
from unmodeled._simulate.system import System
from unmodeled._types import Array

COLUMNS = {
    "armature": "Armature",
    "damping": "Viscous friction",
    "frictionloss": "Dry friction",
    "ref": "Encoder offset",
}
_SPEEDS, _SETTLING_SECONDS = 60, 0.3


@dataclass(frozen=True, eq=False)
class JointSummary:
    """`friction` has the torque against steady motion at `speeds`, in the scene and the model."""

    name: str
    error: ForecastError | None
    values: Mapping[str, formatting.ParameterRow]
    speeds: Array
    friction: tuple[Array, Array]


def joint_summaries(belief: Belief, scene: Scene, findings: Findings) -> list[JointSummary]:
    """Of the geared joints, the worst forecast first."""
    first, table, found = belief.hypotheses[0], engine_parameters(scene), []
    measured = {c.target: c.name for c in belief.channels if (c.source, c.part) == ("joint", "pos")}
    system = System(scene, first.program, belief.channels, first.stepping)
    for name in (scene.model.joint(at).name for at in sorted(geared_joints(scene))):
        dof = int(scene.model.joint(name).dofadr[0])
        tested = first.discrepancy.envelope.ranges.get(source_name(scene.model, dof))
        fastest = max(map(abs, tested)) if tested else speed_limit(scene, name)
        speeds = fastest * np.linspace(-1, 1, _SPEEDS) * np.abs(np.linspace(-1, 1, _SPEEDS))
        viscous, dry = (f"joint.{name}.{part}" for part in ("damping", "frictionloss"))
        bare = table[viscous].prior.value * speeds + table[dry].prior.value * np.sign(speeds)
        drive, changed = _steady_effects(system, first.best, dof, speeds)
        a, b = (changed.get(n, fitted_value(table, first.best, n)) for n in (viscous, dry))
        values = {
            part: formatting.parameter_row(own, findings.parameters[own])
            for part in COLUMNS
            if (own := f"joint.{name}.{part}") in findings.parameters
        }
        curves = bare, a * speeds + b * np.sign(speeds) - drive
        found.append(
            JointSummary(name, findings.errors.get(measured.get(name, "")), values, speeds, curves)
        )
    return sorted(found, key=lambda each: -(each.error.model or np.inf) if each.error else 0)


def _steady_effects(
    system: System, values: Mapping[str, float], dof: int, speeds: Array
) -> tuple[Array, Mapping[str, Array]]:
    """What mechanisms do to a joint that turns steadily through the first pose, with no load."""
    scene, names = system.scene, system.scene.names
    assert names
    sim = Simulator(system, len(speeds), values)
    qvel = np.outer(speeds, np.arange(scene.model.nv) == dof)
    sim.place(Start(np.tile(scene.start.qpos, (len(speeds), 1)), qvel))
    inputs = np.zeros((len(system.inputs), len(speeds)))
    for row, channel in zip(inputs, system.inputs, strict=True):
        if (servo := names.actuators.get(channel.target)) and servo.takes == "pos" and servo.joint:
            row[:] = scene.start.joint(servo.joint).qpos[0]
    sim.step(inputs, system.steps_in(_SETTLING_SECONDS), moving=False)
    return sim.engine.state["qfrc_applied"][:, dof].copy(), sim.state.parts["changes"]
