"""ROS messages as `rostopic echo -p` and PlotJuggler write them."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from unmodeled._logs.headers import HeaderReader
from unmodeled._logs.numeric import NumberReader
from unmodeled._logs.parsers.ros import channels
from unmodeled._logs.parsers.ros.topic import Topic
from unmodeled._logs.table import Table
from unmodeled._types import Array

PLOTJUGGLER_TIME = "__time"
_JOINT = re.compile(r"(.*)/([^/]+)/(position|velocity|effort)")
_LINK = re.compile(r"(.*/tf(?:_static)?)/([^/]+)/(.+?)/((?:translation|rotation|header)/.*)")
_MESSAGE = re.compile(
    r"(.+?)/((?:(?:pose|twist|wrench|transform)/)*(?:position|orientation|linear|angular|force"
    r"|torque|translation|rotation|angular_velocity|linear_acceleration)/\w+|data.*|[^/]+)"
)


def table(plain: Table, headers: HeaderReader, warn: Callable[[str], None]) -> Table | None:
    """None if it is neither's."""
    first, *rest = plain.headers
    echoed = first == "time" and rest and all(re.match(r"field(\.|$)|$", name) for name in rest)
    if not (echoed or first == PLOTJUGGLER_TIME):
        return None
    numbers = NumberReader(plain)
    time, *columns = (
        np.array(cells) if numbers.is_text(i) else numbers.read(i)[0]
        for i, cells in enumerate(plain.columns)
    )
    named = {name: column for name, column in zip(rest, columns, strict=True) if name}
    if not echoed:
        return channels.table(plain.path, [*_plotted(time, named)], headers, warn)
    # The file's name is all that is left of the topic's.
    topic = Topic(plain.path.stem.replace("_slash_", "/"), time / 1e9, dict(_echoed(named)))
    scene = headers.scene
    posed = any(re.search(r"(position|translation)\.x$", field) for field in topic.fields)
    if posed and scene and scene.subject and topic.owner not in (*scene.bodies, *scene.sites):
        topic = Topic(f"/{scene.subject}/pose", topic.received, topic.fields)
    return channels.table(plain.path, [topic], headers, warn)


def _echoed(columns: dict[str, Array]) -> Iterator[tuple[str, Array]]:
    """An array's index follows its name, and times are in nanoseconds."""
    for header, values in columns.items():
        field = re.sub(r"(?<=[a-z])(\d+)(?=\.|$)", r".\1", header[6:]) or "data"
        if field.endswith(("stamp", "time_from_start")):
            values = values / 1e9
        if field.endswith("frame_id") or "name" in field:
            values = (
                np.char.replace(values.astype(str), "nan", "") if values.dtype == float else values
            )
        yield field.removeprefix("transforms.0."), values


def _plotted(time: Array, columns: dict[str, Array]) -> Iterator[Topic]:
    """A column is a topic and then a field, and a joint's or a frame's name is in its path."""
    stamped = [name.partition("/header/")[0] for name in columns if "/header/" in name]
    topics, joints = dict[tuple[str, ...], dict[str, Array]](), dict[str, list[str]]()
    for name, values in columns.items():
        topic = max((own for own in stamped if name.startswith(f"{own}/")), key=len, default="")
        texts: dict[str, str] = {}
        if link := _LINK.fullmatch(name):
            key, texts = (
                link.group(1, 2, 3),
                {"header.frame_id": link[2], "child_frame_id": link[3]},
            )
            field = "transform/" * (not link[4].startswith("header")) + link[4]
        elif (joint := _JOINT.fullmatch(name)) and joint[1] and topic in ("", joint[1]):
            known = joints.setdefault(joint[1], [])
            known += [joint[2]] * (joint[2] not in known)
            key, at = (joint[1],), known.index(joint[2])
            field, texts = f"{joint[3]}.{at}", {f"name.{at}": joint[2]}
        elif topic or not (split := _MESSAGE.fullmatch(name)):
            key, field = (topic or name,), name[len(topic) + 1 :] if topic else "data"
        else:
            key, field = (split[1],), split[2]
        own = topics.setdefault(key, {})
        own[re.sub(r"/?\[(0;)?(\d+)]", r".\2", field).replace("/", ".")] = values
        own |= {field: np.full(len(time), text) for field, text in texts.items()}
    for key, fields in topics.items():
        if "header.stamp.sec" in fields:
            whole, rest = (fields.pop(f"header.stamp.{p}", 0 * time) for p in ("sec", "nanosec"))
            fields["header.stamp"] = whole + rest / 1e9
        rows = np.any([np.isfinite(v) for v in fields.values() if v.dtype == float], axis=0)
        if rows.any():
            yield Topic(key[0], time[rows], {field: v[rows] for field, v in fields.items()})
