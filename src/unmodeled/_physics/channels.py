"""What the engine's channels measure."""

import mujoco

from unmodeled._logs.log import EULER, POSITION, QUATERNION, Channel
from unmodeled._physics.catalogue import sensor_kind
from unmodeled._physics.scene import Scene

_POSITION_SENSORS = {"JOINTPOS", "TENDONPOS", "ACTUATORPOS", "FRAMEPOS", "FRAMEQUAT", "BALLQUAT"}
_VELOCITY_SENSORS = {"JOINTVEL", "TENDONVEL", "ACTUATORVEL", "FRAMELINVEL", "FRAMEANGVEL"}
_VELOCITY_SENSORS |= {"GYRO", "VELOCIMETER", "BALLANGVEL"}


def order(scene: Scene, channel: Channel) -> int:
    """How many integrations lie between a force and this channel: 2, 1, or 0 for the rest."""
    if channel.source == "sensor":
        kind = sensor_kind(scene.model, scene.model.sensor(channel.target).id)
        return 2 if kind in _POSITION_SENSORS else int(kind in _VELOCITY_SENSORS)
    if channel.role not in ("pose", "joint") or channel.part in ("speed", "effort", "force"):
        return 0
    return 2 if channel.part in (*POSITION, *QUATERNION, *EULER, "pos") else 1


def body_of(scene: Scene, channel: Channel) -> int:
    """The body that one of the engine's channels measures, or 0 where there is none."""
    model = scene.model
    if channel.role in ("reading", "input"):
        return 0
    kind: str = channel.source
    index = getattr(model, channel.source)(channel.target).id
    owners = {"site": model.site_bodyid, "joint": model.jnt_bodyid, "geom": model.geom_bodyid}
    if kind == "sensor":
        name = mujoco.mju_type2Str(int(model.sensor_objtype[index])) or ""
        kind, index = name.removeprefix("x"), model.sensor_objid[index]
    if kind == "actuator" and model.actuator_trntype[index] == mujoco.mjtTrn.mjTRN_JOINT:
        kind, index = "joint", model.actuator_trnid[index, 0]
    return int(index if kind == "body" else owners[kind][index] if kind in owners else 0)
