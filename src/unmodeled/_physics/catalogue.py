"""The names and units of a compiled scene, for the log reader."""

import mujoco

from unmodeled._logs.names import ActuatorInfo, SceneNames, SensorInfo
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


def joint_units(model: mujoco.MjModel, joint: int) -> dict[str, str]:
    """The units of a hinge's or a slide's `pos`, `vel` and `effort`, and of its inertia."""
    if model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_SLIDE:
        return {"pos": "m", "vel": "m/s", "effort": "N", "inertia": "kg"}
    return {"pos": "rad", "vel": "rad/s", "effort": "N*m", "inertia": "kg*m^2"}


def sensor_kind(model: mujoco.MjModel, sensor: int) -> str:
    return str(mujoco.mjtSensor(model.sensor_type[sensor]).name).removeprefix("mjSENS_")


def servo_kind(model: mujoco.MjModel, actuator: int) -> str:
    """What an actuator's control commands: "pos", "vel", "effort", or "" for anything else."""
    gain, bias = model.actuator_gainprm[actuator, 0], model.actuator_biasprm[actuator]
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
    actuators = {
        model.actuator(i).name: _actuator(model, i, ctrl)
        for i in range(model.nactuator)
        if model.actuator_ctrlnum[i] == 1
    }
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
    )


def _actuator(model: mujoco.MjModel, actuator: int, ctrl: Array) -> ActuatorInfo:
    start = float(ctrl[model.actuator_ctrladr[actuator]])
    on_joint = model.actuator_trntype[actuator] == mujoco.mjtTrn.mjTRN_JOINT
    if not on_joint:
        return ActuatorInfo(start=start)
    joint, takes = model.actuator_trnid[actuator, 0], servo_kind(model, actuator)
    units = joint_units(model, joint) if abs(model.actuator(actuator).gear.flat[0]) == 1 else {}
    return ActuatorInfo(
        units.get(takes, ""), units.get("effort", ""), start, model.joint(joint).name, takes
    )


def _sensor(model: mujoco.MjModel, sensor: int) -> SensorInfo:
    kind = sensor_kind(model, sensor)
    unit = _SENSOR_UNITS.get(kind, "")
    if kind in _JOINT_SENSORS:
        unit = joint_units(model, model.sensor_objid[sensor])[_JOINT_SENSORS[kind]]
    return SensorInfo(int(model.sensor_dim[sensor]), unit, kind in ("FRAMEQUAT", "BALLQUAT"))
