"""The names and units of a compiled scene, for the log reader."""

import math

import mujoco

from unmodeled._logs.names import ActuatorInfo, Control, SceneNames, SensorInfo
from unmodeled._types import Array

_JOINT_TYPES = ("free", "ball", "slide", "hinge")
_SENSORS_BY_UNIT = {
    "m": "RANGEFINDER FRAMEPOS SUBTREECOM GEOMDIST GEOMFROMTO",
    "m/s": "VELOCIMETER FRAMELINVEL SUBTREELINVEL",
    "m/s^2": "ACCELEROMETER FRAMELINACC",
    "rad/s": "GYRO BALLANGVEL FRAMEANGVEL",
    "rad/s^2": "FRAMEANGACC",
    "N": "TOUCH FORCE",
    "N*m": "TORQUE",
    "s": "CLOCK",
}
_SENSOR_UNITS = {kind: unit for unit, kinds in _SENSORS_BY_UNIT.items() for kind in kinds.split()}
_JOINT_SENSORS = {"JOINTPOS": "pos", "JOINTVEL": "vel", "JOINTACTFRC": "effort"}
_WITH_SETPOINTS = (int(mujoco.mjtGain.mjGAIN_PID), int(mujoco.mjtGain.mjGAIN_DCMOTOR))
_LINEAR = {"pos": "m", "vel": "m/s", "effort": "N", "inertia": "kg"}
_SETPOINTS = {"pos": "pos", "vel": "vel", "ff": "effort"}


def joint_units(model: mujoco.MjModel, joint: int) -> dict[str, str]:
    """The units of a hinge's or a slide's `pos`, `vel` and `effort`, and of its inertia."""
    if model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_SLIDE:
        return _LINEAR
    return {"pos": "rad", "vel": "rad/s", "effort": "N*m", "inertia": "kg*m^2"}


def sensor_kind(model: mujoco.MjModel, sensor: int) -> str:
    return str(mujoco.mjtSensor(model.sensor_type[sensor]).name).removeprefix("mjSENS_")


def control_names(model: mujoco.MjModel, actuator: int) -> list[str]:
    """The engine's name for each of an actuator's controls, or "" where it has none."""
    count = model.actuator_ctrlnum[actuator]
    return [mujoco.mj_actuatorInputName(model, actuator, i) or "" for i in range(count)]


def servo_kind(model: mujoco.MjModel, actuator: int) -> str:
    """What an actuator's first control commands: "pos", "vel", "effort", or nothing."""
    gain, bias = model.actuator_gainprm[actuator, 0], model.actuator_biasprm[actuator]
    if model.actuator_gaintype[actuator] in _WITH_SETPOINTS:
        return _SETPOINTS.get(next(iter(control_names(model, actuator)), ""), "")
    if model.actuator_gaintype[actuator] != mujoco.mjtGain.mjGAIN_FIXED:
        return ""
    if model.actuator_dyntype[actuator] == mujoco.mjtDyn.mjDYN_INTEGRATOR:
        return ""
    if model.actuator_biastype[actuator] == mujoco.mjtBias.mjBIAS_NONE:
        return "effort" if gain == 1 else ""
    if bias[1] == -gain:
        return "pos"
    return "vel" if bias[1] == 0 and bias[2] == -gain else ""


def scene_names(model: mujoco.MjModel, ctrl: Array) -> SceneNames:
    joints = {model.joint(i).name: _JOINT_TYPES[model.jnt_type[i]] for i in range(model.njnt)}
    actuators = {model.actuator(i).name: _actuator(model, i, ctrl) for i in range(model.nactuator)}
    sensors = {model.sensor(i).name: _sensor(model, i) for i in range(model.nsensor)}
    return SceneNames(
        bodies=tuple(model.body(i).name for i in range(1, model.nbody)),
        sites=tuple(name for i in range(model.nsite) if (name := model.site(i).name)),
        joints={name: kind for name, kind in joints.items() if name},
        actuators={name: info for name, info in actuators.items() if name},
        sensors={name: info for name, info in sensors.items() if name},
        tips=tuple(
            model.body(i).name
            for i in range(1, model.nbody)
            if model.body_dofnum[model.body_weldid[i]] and i not in model.body_parentid
        ),
        mocap={
            model.body(i).name: (*model.body_pos[i].tolist(), *model.body_quat[i].tolist())
            for i in range(model.nbody)
            if model.body_mocapid[i] >= 0
        },
        free=tuple(model.body(i).name for i in model.jnt_bodyid[model.jnt_type == 0]),
        ranges={
            model.joint(i).name: (float(low), float(high))
            for i, (low, high) in enumerate(model.jnt_range)
            if model.jnt_limited[i]
        },
    )


def _actuator(model: mujoco.MjModel, actuator: int, ctrl: Array) -> ActuatorInfo:
    joint, takes, units = "", "", {}
    forces, first = int(model.actuator_outnum[actuator]), int(model.actuator_ctrladr[actuator])
    if model.actuator_trntype[actuator] == mujoco.mjtTrn.mjTRN_JOINT:
        driven = model.actuator_trnid[actuator, 0]
        joint, takes = model.joint(driven).name, servo_kind(model, actuator)
        units = _units_along(model, driven, model.actuator_gear[model.actuator_outadr[actuator]])
    controls = []
    for at, name in enumerate(control_names(model, actuator), first):
        limited = model.actuator_ctrllimited[at]
        low, high = model.actuator_ctrlrange[at].tolist() if limited else (-math.inf, math.inf)
        unit = units.get(takes if at == first else _SETPOINTS.get(name, ""), "")
        controls.append(Control(at, float(ctrl[at]), low, high, unit, name))
    return ActuatorInfo(tuple(controls), units.get("effort", ""), joint, takes, forces)


def _units_along(model: mujoco.MjModel, joint: int, gear: Array) -> dict[str, str]:
    """Empty unless the gear only picks a direction. A free joint's first three are of a force."""
    kind = _JOINT_TYPES[model.jnt_type[joint]]
    used = gear[: {"free": 6, "ball": 3}.get(kind, 1)]
    if not math.isclose(used @ used, 1) or (used[:3].any() and used[3:].any()):
        return {}
    return _LINEAR if kind == "free" and used[:3].any() else joint_units(model, joint)


def _sensor(model: mujoco.MjModel, sensor: int) -> SensorInfo:
    kind = sensor_kind(model, sensor)
    unit = _SENSOR_UNITS.get(kind, "")
    if kind in _JOINT_SENSORS:
        unit = joint_units(model, model.sensor_objid[sensor])[_JOINT_SENSORS[kind]]
    return SensorInfo(int(model.sensor_dim[sensor]), unit, kind in ("FRAMEQUAT", "BALLQUAT"))
