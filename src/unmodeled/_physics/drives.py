"""The effort that a joint's actuator is asked for, from the state and the command alone."""

from typing import TYPE_CHECKING, Any

import mujoco
import numpy as np

from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.scene import Scene
from unmodeled._types import Array

if TYPE_CHECKING:
    from unmodeled._physics.handles import Joint
    from unmodeled._physics.view import Sim

_LINEAR = int(mujoco.mjtBias.mjBIAS_NONE), int(mujoco.mjtBias.mjBIAS_AFFINE)


def plain_actuator(scene: Scene, joint: str) -> int | None:
    """A joint's only actuator, if that is a motor or a servo with a name and no state."""
    model, actuators = scene.model, scene.names.actuators if scene.names else {}
    own = [model.actuator(name).id for name, info in actuators.items() if info.joint == joint]
    if len(own) != 1 or model.actuator_gaintype[own[0]] or model.actuator_dyntype[own[0]]:
        return None
    return own[0] if model.actuator_biastype[own[0]] in _LINEAR else None


def effort_limit(scene: Scene, joint: str) -> float:
    """Infinity if the scene gives none."""
    model, limits = scene.model, [np.inf]
    if model.jnt_actfrclimited[at := model.joint(joint).id]:
        limits.append(np.abs(model.jnt_actfrcrange[at]).max())
    if (i := plain_actuator(scene, joint)) is not None:
        out, control = model.actuator_outadr[i], model.actuator_ctrladr[i]
        gear = abs(model.actuator_gear[out, 0])
        if model.actuator_forcelimited[i]:
            limits.append(gear * np.abs(model.actuator_forcerange[i]).max())
        if model.actuator_ctrllimited[control] and not model.actuator_biastype[i]:
            reach = np.abs(model.actuator_ctrlrange[control]).max()
            limits.append(gear * abs(model.actuator_gainprm[i, 0]) * reach)
    return float(min(limits))


def effort(sim: "Sim", joint: "Joint") -> Array:
    scene, model = sim._scene, sim._scene.model
    if (i := plain_actuator(scene, joint.name)) is None:
        raise ValueError(f"{joint.name} has no effort, as no one motor or servo drives it")
    name, control = model.actuator(i).name, model.actuator_ctrladr[i]
    numbers: dict[Any, Any] = {("actuator_gainprm", (i, 0)): model.actuator_gainprm[i, 0]}
    numbers |= {("actuator_biasprm", (i, k)): model.actuator_biasprm[i, k] for k in range(3)}
    for parameter in engine_parameters(scene).values():
        for write in (w for w in parameter.writes if (w.field, w.index) in numbers):
            numbers[write.field, write.index] = write.factor * sim.parameter(parameter.name)
    (gain, bias, of_pos, of_vel), command = numbers.values(), sim.input(f"{name}.ctrl")
    if model.actuator_ctrllimited[control]:
        command = np.clip(command, *model.actuator_ctrlrange[control])
    gear, force = model.actuator_gear[model.actuator_outadr[i], 0], gain * command
    if model.actuator_biastype[i]:
        force = force + bias + gear * (of_pos * joint.pos + of_vel * joint.vel)
    if model.actuator_forcelimited[i]:
        force = np.clip(force, *model.actuator_forcerange[i])
    limit = effort_limit(scene, joint.name)
    return np.clip(gear * force, -limit, limit) if limit < np.inf else gear * force
