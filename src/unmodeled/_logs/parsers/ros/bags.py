"""ROS 1 and 2 bags, and MCAP."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from unmodeled._errors import require
from unmodeled._logs.headers import HeaderReader
from unmodeled._logs.parsers.ros import channels
from unmodeled._logs.parsers.ros.topic import Topic
from unmodeled._logs.table import Table, reading, skipped
from unmodeled._types import Array

_KNOWN = re.compile(
    r"(Float|U?Int)\d+(MultiArray)?|Bool|JointState|(TF|tf)Message|Imu|Odometry|JointTrajectory"
    r"|(Pose|Twist|Wrench|Transform|Point)(WithCovariance)?(Stamped)?"
    r"|Joint(Trajectory)?ControllerState"
)


def tables(path: Path, headers: HeaderReader, warn: Callable[[str], None]) -> list[Table]:
    require("ros", f"Reading {path}", "rosbags")
    from rosbags.highlevel import AnyReader
    from rosbags.typesys import Stores, get_typestore

    # Each link of a tree of transforms is a topic of its own.
    streams = defaultdict[tuple[str, str], dict[str, list[Any]]](dict)
    with (
        reading(path, "a ROS recording"),
        AnyReader([path], default_typestore=get_typestore(Stores.LATEST)) as bag,
    ):
        wanted = [c for c in bag.connections if _KNOWN.fullmatch(c.msgtype.rpartition("/")[2])]
        others = sorted(c.topic for c in bag.connections if c not in wanted)
        for warning in skipped(path, "topics of other types", others):
            warn(warning)
        for connection, received, raw in bag.messages(wanted) if wanted else ():
            message: Any = bag.deserialize(raw, connection.msgtype)
            for each in getattr(message, "transforms", [message]):
                link = "" if each is message else each.child_frame_id
                _append(streams[connection.topic, link], received / 1e9, each)
        topics = []
        for (name, link), own in streams.items():
            times = np.array(own.pop(""))
            fields = {field: _column(values, len(times)) for field, values in own.items()}
            tree = "/tf_static" if name.endswith("static") else "/tf"
            topics.append(Topic(tree if link else name, times, fields))
    return [channels.table(path, topics, headers, warn)]


def _append(stream: dict[str, list[Any]], received: float, message: Any) -> None:
    count = len(stream.get("", ()))
    for field, value in (("", received), *_flattened("", message)):
        own = stream.setdefault(field[1:], [])
        own += [None] * (count - len(own))
        own.append(value)


def _flattened(path: str, node: Any) -> Iterator[tuple[str, Any]]:
    if hasattr(node, "nanosec"):
        yield path, node.sec + node.nanosec / 1e9
    elif hasattr(node, "__msgtype__"):
        for name, part in vars(node).items():
            if name != "__msgtype__" and not name.isupper():
                yield from _flattened(f"{path}.{name}", part)
    elif isinstance(node, np.ndarray):
        values = node[:1] if path.endswith("covariance") else node
        yield from ((f"{path}.{i}", value) for i, value in enumerate(values.tolist()))
    elif isinstance(node, list):
        for i, part in enumerate(node):
            yield from _flattened(f"{path}.{i}", part)
    else:
        yield path, node


def _column(values: list[Any], count: int) -> Array:
    values += [None] * (count - len(values))
    if isinstance(next(value for value in values if value is not None), str):
        return np.array([value or "" for value in values])
    return np.array(values, float)
