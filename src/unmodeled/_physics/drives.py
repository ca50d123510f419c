"""A joint's drive: its limits, and the effort that it is asked for."""

from typing import TYPE_CHECKING, Any

import mujoco
import numpy as np

from unmodeled._logs.log import Channel
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.scene import Scene
from unmodeled._types import Array

if TYPE_CHECKING:
    from unmodeled._physics.handles import Joint
    from unmodeled._physics.view import Sim

# With no limit given, nothing that a joint carries goes faster than this, in m/s and rad/s.
_USUAL_SPEED, _FASTEST_SPIN = 3.0, 12.0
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


def stated_speed(scene: Scene, joint: str) -> float | None:
    """A URDF's own limit, or that of a `<numeric name="JOINT.speed_limit">`."""
    at = mujoco.mj_name2id(scene.model, mujoco.mjtObj.mjOBJ_NUMERIC, f"{joint}.speed_limit")
    return float(scene.model.numeric(at).data[0]) if at >= 0 else None


def speed_limit(scene: Scene, joint: str) -> float:
    model, start, own = scene.model, scene.start, scene.model.joint(joint)
    if (stated := stated_speed(scene, joint)) or own.type[0] != mujoco.mjtJoint.mjJNT_HINGE:
        return stated or _USUAL_SPEED
    carried = np.arange(model.nbody) == own.bodyid[0]
    for body in range(own.bodyid[0] + 1, model.nbody):
        carried[body] = carried[model.body_parentid[body]]
    anchor, geoms = start.xanchor[own.id], carried[model.geom_bodyid]
    ends = np.linalg.norm(start.geom_xpos[geoms] - anchor, axis=1) + model.geom_rbound[geoms]
    reach = max([*ends, *np.linalg.norm(start.xipos[carried] - anchor, axis=1)])
    return _USUAL_SPEED / max(float(reach), _USUAL_SPEED / _FASTEST_SPIN)


def target_slew(scene: Scene, channel: Channel) -> float:
    """A joint's target may change no faster than the joint moves. Other inputs may jump."""
    servo = scene.names.actuators.get(channel.target) if scene.names else None
    if servo and servo.joint and servo.takes == "pos" and channel.part == "ctrl":
        return speed_limit(scene, servo.joint)
    return np.inf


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
