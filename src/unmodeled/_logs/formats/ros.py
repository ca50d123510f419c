"""ROS 1 and 2 bags, and MCAP. Each message counts at its header's stamp, if it has one."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from unmodeled._errors import InputError, require
from unmodeled._logs.formats.build import reading, table_of
from unmodeled._logs.formats.transforms import Pose, Transforms
from unmodeled._logs.log import POSITION, QUATERNION
from unmodeled._logs.names import SceneNames
from unmodeled._logs.roles import find
from unmodeled._logs.table import Table

_COMMANDS = re.compile(r"(?i)cmd|command|target|desired|goal|setpoint|reference")
_FILLERS = {"pose", "pose_stamped", "odom", "odometry", "position", "transform", "data", "raw"}
_SCALAR = re.compile(r"(Float|U?Int)\d+|Bool")
_POSES = (
    "PoseStamped",
    "PoseWithCovarianceStamped",
    "Odometry",
    "TransformStamped",
    "PointStamped",
)
_FIELDS = {"pos": "position", "vel": "velocity", "effort": "effort"}

Values = Iterator[tuple[str, float]]


def table(path: Path, scene: SceneNames | None, warn: Callable[[str], None]) -> Table:
    require("ros", f"Reading {path}", "rosbags")
    from rosbags.highlevel import AnyReader
    from rosbags.typesys import Stores, get_typestore

    series, frames = defaultdict[str, dict[int, float]](dict), Transforms()
    topics: dict[str, str] = {}
    with (
        reading(path, "a ROS recording"),
        AnyReader([path], default_typestore=get_typestore(Stores.LATEST)) as bag,
    ):
        wanted = [c for c in bag.connections if _is_known(_kind(c))]
        if skipped := sorted({c.topic for c in bag.connections if c not in wanted}):
            warn(f"{path}: skipped topics of other types: {', '.join(skipped)}.")
        for connection, received, raw in bag.messages(wanted) if wanted else ():
            message: Any = bag.deserialize(raw, connection.msgtype)
            kind, topic = _kind(connection), connection.topic
            for each in message.transforms if kind in ("TFMessage", "tfMessage") else ():
                when = None if topic.endswith("static") else _stamp(each, received)
                frames.add(each.header.frame_id, each.child_frame_id, when, _pose(each))
            for name, value in _values(kind, topic, message, scene):
                name = name if topics.setdefault(name, topic) == topic else f"{_path(topic)}_{name}"
                series[name][_stamp(message, received)] = value
    for frame in frames.moving:
        name = frame.rpartition("/")[2]
        if f"{name}.x" not in series and (not scene or find(name, (*scene.bodies, *scene.sites))):
            for when, pose in frames.in_the_root(frame):
                for part, value in zip((*POSITION, *QUATERNION), pose, strict=True):
                    series[f"{name}.{part}"][when] = value
    if not series:
        raise InputError(f"{path} has no joint states, poses, transforms or numbers. Record some.")
    _check_one_clock(path, series)
    stamps = sorted(set().union(*series.values()))
    columns = {name: [values.get(stamp) for stamp in stamps] for name, values in series.items()}
    return table_of(path, {"time": [(stamp - stamps[0]) / 1e6 for stamp in stamps], **columns})


def _check_one_clock(path: Path, series: dict[str, dict[int, float]]) -> None:
    spans = {name: (min(values), max(values)) for name, values in series.items()}
    early, late = min(spans, key=lambda n: spans[n][1]), max(spans, key=lambda n: spans[n][0])
    if (gap := (spans[late][0] - spans[early][1]) / 1e6) > 3600:
        raise InputError(
            f"{path}: {late} begins {gap:.0f} s after {early} ends, so their stamps are on "
            "different clocks. Record them on one, or leave one topic out of the bag."
        )


def _kind(connection: Any) -> str:
    return str(connection.msgtype).rpartition("/")[2]


def _is_known(kind: str) -> bool:
    plain = _SCALAR.fullmatch(kind.removesuffix("MultiArray"))
    return bool(plain) or kind in ("JointState", "TFMessage", "tfMessage", "Imu", *_POSES)


def _stamp(message: Any, received: int) -> int:
    """In microseconds. A stamp that nobody set gives way to the time of recording."""
    stamp = message.header.stamp if hasattr(message, "header") else None
    return round(((stamp and stamp.sec * 10**9 + stamp.nanosec) or received) / 1000)


def _path(topic: str) -> str:
    return topic.strip("/").replace("/", "_")


def _owner(topic: str) -> str:
    """`/mocap/puck/pose` is about the puck."""
    words = [word for word in topic.split("/") if word and word not in _FILLERS]
    return words[-1].removesuffix("_pose") if words else _path(topic)


def _pose(message: Any) -> Pose:
    while hasattr(message, "pose") or hasattr(message, "transform"):
        message = message.pose if hasattr(message, "pose") else message.transform
    place = getattr(message, "position", None) or message.translation
    turn = getattr(message, "orientation", None) or message.rotation
    return np.array([place.x, place.y, place.z, turn.w, turn.x, turn.y, turn.z])


def _values(kind: str, topic: str, message: Any, scene: SceneNames | None) -> Values:
    owner = _owner(topic)
    if kind == "JointState":
        yield from _commands(message, scene) if _COMMANDS.search(topic) else _joints(message)
    elif kind == "PointStamped":
        yield from ((f"{owner}.{axis}", getattr(message.point, axis)) for axis in POSITION)
    elif kind in _POSES:
        yield from zip(
            (f"{owner}.{p}" for p in (*POSITION, *QUATERNION)), _pose(message), strict=True
        )
    elif kind == "Imu":
        for field, unit in (("angular_velocity", "rad/s"), ("linear_acceleration", "m/s^2")):
            fitting = [
                n
                for n, s in (scene.sensors if scene else {}).items()
                if (s.unit, s.size) == (unit, 3)
            ]
            name, vector = (
                fitting[0] if len(fitting) == 1 else f"{owner}_{field}",
                getattr(message, field),
            )
            yield from ((f"{name}[{i}]", getattr(vector, axis)) for i, axis in enumerate(POSITION))
    elif kind.endswith("MultiArray"):
        yield from ((f"{_path(topic)}[{i}]", float(value)) for i, value in enumerate(message.data))
    elif _SCALAR.fullmatch(kind):
        first, _, rest = topic.strip("/").partition("/")
        of_a_body = rest and scene and find(first, scene.bodies)
        yield f"{first}.{_path(rest)}" if of_a_body else _path(topic), float(message.data)


def _joints(message: Any) -> Values:
    for part, field in _FIELDS.items():
        for name, value in zip(message.name, getattr(message, field), strict=False):
            yield f"{name}.{part}", float(value)


def _commands(message: Any, scene: SceneNames | None) -> Values:
    """Each actuator takes the field that suits it: a servo its target, and a motor its effort."""
    filled = [part for part, field in _FIELDS.items() if len(getattr(message, field))]
    for i, joint in enumerate(message.name if filled else ()):
        actuator = scene.driver(joint) if scene else joint
        takes = scene.actuators[actuator].takes if scene and actuator in scene.actuators else ""
        if takes and takes not in filled:
            advice = "Add --pd '*=KP,KD' for a" if "pos" in filled else "Give the scene another"
            raise InputError(
                f"The commands for {joint!r} are of its {_FIELDS[filled[0]]}, and the scene's "
                f"actuator takes its {_FIELDS[takes]}. {advice} kind of servo."
            )
        yield f"{actuator}.ctrl", float(getattr(message, _FIELDS[takes or filled[0]])[i])
