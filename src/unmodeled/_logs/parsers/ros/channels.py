"""The channels that topics give. A message is known by its fields, whatever its type is called."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from unmodeled._errors import InputError
from unmodeled._logs.headers import HeaderReader
from unmodeled._logs.log import POSITION, QUATERNION
from unmodeled._logs.names import SceneNames
from unmodeled._logs.parsers.ros.topic import Topic, common_clock
from unmodeled._logs.parsers.ros.trajectories import targets
from unmodeled._logs.parsers.ros.transforms import Transforms, at_the_origin, turned
from unmodeled._logs.roles import find
from unmodeled._logs.table import Series, Table, skipped
from unmodeled._types import Array

_COMMANDS = re.compile(r"(?i)cmd|command|target|desired|goal|setpoint|reference")
_OF_A_STATE = {"pos": "position", "vel": "velocity", "effort": "effort"}
_OF_A_POINT = {"pos": "positions", "vel": "velocities", "effort": "effort"}
_SENSORS = {
    "angular_velocity": "rad/s",
    "linear_acceleration": "m/s^2",
    "force": "N",
    "torque": "N*m",
}
_BOOKKEEPING = re.compile(r"header|covariance|layout|time_from_start|orientation\.(roll|pitch|yaw)")
_POSE = (*POSITION, *QUATERNION)


def table(
    path: Path, topics: Sequence[Topic], headers: HeaderReader, warn: Callable[[str], None]
) -> Table:
    """Time starts at 0."""
    recording = _Recording(path, headers, lambda message: warn(f"{path}: {message}"))
    left = recording.read(topics) if topics else []
    for warning in skipped(path, "fields that are no channel", left):
        warn(warning)
    if not (series := recording.series):
        raise InputError(f"{path} has no joint states, poses, transforms or numbers. Record some.")
    zero = min(time.min() for _, time, _ in series)
    found = Table.merged(path, [(n, (time - zero).round(6), v) for n, time, v in series])
    return replace(found, inputs=frozenset(recording.inputs), defined=True)


class _Recording:
    def __init__(self, path: Path, headers: HeaderReader, warn: Callable[[str], None]) -> None:
        self.path, self.headers, self.warn = path, headers, warn
        self.scene = headers.scene or SceneNames()
        self.series, self.inputs, self.frames = list[Series](), set[str](), Transforms()
        self._taken, self._roots = set[str](), dict[str, str]()

    def read(self, topics: Sequence[Topic]) -> list[str]:
        """What was left."""
        times, left = common_clock(topics, self.warn), []
        # Where two topics give one channel, a joint state comes first, and a trajectory last.
        order = sorted(
            topics,
            key=lambda t: ("name.0" not in t.fields, "points.0.time_from_start" in t.fields),
        )
        for topic in order:
            if "child_frame_id" in topic.fields and re.search(r"tf(_static)?$", topic.name):
                self._link(topic, times[topic])
        for topic in order:
            time, fields = times[topic], len(topic.fields)
            for read in (self._joints, self._controller, self._sensors, self._motion):
                read(topic, time)
            rest = [n for n, v in topic.fields.items() if v.dtype == float]
            for field in (name for name in rest if not _BOOKKEEPING.search(name)):
                if len(topic.fields) == fields:
                    self._plain(topic, field, time)
                else:
                    left.append(f"{topic.name}/{field.partition('.')[0]}")
        self._frames()
        if len(set(self._roots.values())) > 1:
            told = ", ".join(f"{name} in {root!r}" for name, root in self._roots.items())
            raise InputError(
                f"{self.path} has poses in frames that no transform links: {told}. Record /tf and "
                "/tf_static too, or leave one out with --ignore 'NAME.*'."
            )
        return left

    def _add(
        self, topic: Topic | None, name: str, time: Array, values: Array, *, given: bool = False
    ) -> bool:
        """Whether it is wanted. What is `given` is an input."""
        if not (seen := np.isfinite(time) & np.isfinite(values)).any():
            return False
        if topic and name.casefold() in self._taken:
            self.warn(f"{topic.name} gives {name} too, which is read as {topic.path}_{name}.")
            name = f"{topic.path}_{name}"
        self._taken.add(name.casefold())
        self.inputs |= {name} if given else set()
        if wanted := self.headers.admit(name):
            self.series.append((name, time[seen], values[seen]))
        return wanted

    def _parts(
        self, topic: Topic | None, owner: str, parts: Iterable[str], time: Array, values: Array
    ) -> bool:
        pairs = zip(parts, values, strict=False)
        return any([self._add(topic, f"{owner}.{part}", time, own) for part, own in pairs])

    def _thing(self, name: str) -> str | None:
        return find(name.rpartition("/")[2], (*self.scene.bodies, *self.scene.sites))

    def _link(self, topic: Topic, time: Array) -> None:
        place = topic.vector("transform.translation")
        turn = topic.vector("transform.rotation", "wxyz")
        if place is not None and turn is not None:
            parent, child = topic.text("header.frame_id"), topic.text("child_frame_id")
            poses, static = np.vstack([place, turn]), topic.name.endswith("static")
            self.frames.add(parent, child, time, poses, static=static)

    def _frames(self) -> None:
        for frame in self.frames.parents:
            name, time = frame.rpartition("/")[2], self.frames.times(frame)
            wanted = self._thing(name) or not self.headers.scene
            if wanted and time is not None and f"{name}.x".casefold() not in self._taken:
                self._pose(None, name, frame, time, at_the_origin(len(time)), _POSE)

    def _pose(
        self,
        topic: Topic | None,
        owner: str,
        frame: str,
        time: Array,
        poses: Array,
        parts: Sequence[str],
    ) -> Array:
        poses, (*_, root) = self.frames.in_the_root(frame, time, poses), self.frames.chain(frame)
        if self._parts(topic, owner, parts, time, poses) and root and self._thing(owner):
            self._roots[owner] = root
            if find(root, self.scene.free):
                raise InputError(
                    f"{self.path}: the pose of {owner} is relative to {root}, which moves. Record "
                    f"the transform from the world to that, or add --ignore '{owner}.*'."
                )
        return poses

    def _motion(self, topic: Topic, time: Array) -> None:
        """Odometry's twist is in its child's frame, and any other in its header's."""
        child, frame = topic.text("child_frame_id"), topic.text("header.frame_id")
        owner = self._thing(topic.owner) or self._thing(child) or topic.owner
        place = topic.vector(r"(pose\.)*position|(transform\.)?translation|point")
        turn = (
            topic.vector(r"(pose\.)*orientation|(transform\.)?rotation", "wxyz")
            if place is not None
            else None
        )
        poses = at_the_origin(len(time))
        if _COMMANDS.search(topic.name):
            for parts, own in ((POSITION, place), (QUATERNION, turn)):
                for part, values in zip(parts, () if own is None else own, strict=False):
                    self._add(topic, f"{topic.path}.{part}", time, values, given=True)
        elif place is not None:
            poses = np.vstack([place, poses[3:] if turn is None else turn])
            poses = self._pose(topic, owner, frame, time, poses, _POSE[: 3 if turn is None else 7])
        else:
            poses = self.frames.in_the_root(frame, time, poses)
        in_the_world = place is not None or (
            frame and not self._thing([*self.frames.chain(frame)][-1])
        )
        for field, letter in (("linear", "v"), ("angular", "w")):
            if (vector := topic.vector(rf"(twist\.)*{field}")) is None:
                continue
            if in_the_world and not _COMMANDS.search(topic.name):
                rates = (letter + axis for axis in POSITION)
                self._parts(topic, owner, rates, time, turned(poses[3:], vector))
                continue
            for axis, values in zip(POSITION, vector, strict=True):
                given = bool(_COMMANDS.search(topic.name))
                self._add(topic, f"{topic.path}_{field}_{axis}", time, values, given=given)

    def _sensors(self, topic: Topic, time: Array) -> None:
        """A covariance that begins with -1 says that its field was not measured."""
        kinds = {field: (self.scene.sensor_of(unit), "xyz") for field, unit in _SENSORS.items()}
        if "angular_velocity.x" in topic.fields and (attitude := self.scene.sensor_of("", 4)):
            kinds["orientation"] = attitude, "wxyz"
        given = bool(_COMMANDS.search(topic.name))
        for field, (sensor, parts) in kinds.items():
            if (vector := topic.vector(rf"(wrench\.)?{field}", parts)) is not None:
                vector = np.where(
                    topic.fields.get(f"{field}_covariance.0", 0) == -1, np.nan, vector
                )
                name = sensor if sensor and not given else f"{topic.owner}_{field}"
                for i, values in enumerate(vector):
                    self._add(topic, f"{name}[{i}]", time, values, given=given)

    def _joints(self, topic: Topic, time: Array) -> None:
        if _COMMANDS.search(topic.name):
            self._commands(topic, time, _OF_A_STATE)
        for prefix in ("reference", "desired"):
            self._commands(topic, time, {p: f"{prefix}.{f}" for p, f in _OF_A_POINT.items()})
        measured = [*_OF_A_STATE.items()]
        measured += [
            (p, f"{own}.{f}") for own in ("feedback", "actual") for p, f in _OF_A_POINT.items()
        ]
        for part, field in measured:
            for joint, values in topic.by_joint(field):
                self._add(topic, f"{joint}.{part}", time, values)
        for joint, ticks, values in targets(topic, time):
            self._command(topic, joint, ticks, {"pos": values})

    def _controller(self, topic: Topic, time: Array) -> None:
        """One joint's controller, which is named after it, and which may set any one quantity."""
        named = [joint for joint in self.scene.joints if joint in topic.name]
        if named and {"set_point", "process_value"} <= topic.fields.keys():
            joint, part = max(named, key=len), "vel" if "velocity" in topic.name else "pos"
            self._add(topic, f"{joint}.{part}", time, topic.fields.pop("process_value"))
            given = {part: topic.fields.pop("set_point"), "effort": topic.fields.pop("command")}
            self._command(topic, joint, time, given)

    def _commands(self, topic: Topic, time: Array, fields: dict[str, str]) -> None:
        given: dict[str, dict[str, Array]] = {}
        for part, field in fields.items():
            for joint, values in topic.by_joint(field):
                given.setdefault(joint, {}).update(
                    {part: values} if np.isfinite(values).any() else {}
                )
        for joint, own in given.items():
            self._command(topic, joint, time, own)

    def _command(self, topic: Topic, joint: str, time: Array, given: dict[str, Array]) -> None:
        """An actuator takes the field that suits it: a servo its target, a motor its effort."""
        actuator = self.scene.driver(joint)
        info, first = self.scene.actuators.get(actuator), next(iter(given), "")
        if (takes := (info and info.takes) or first) in given:
            self._add(topic, f"{actuator}.ctrl", time, given[takes], given=True)
        elif given and self.headers.admit(f"{actuator}.ctrl"):
            advice = "Add --pd '*=KP,KD' for a" if "pos" in given else "Give the scene another"
            raise InputError(
                f"The commands for {joint!r} are of its {_OF_A_STATE[first]}, and the scene's "
                f"actuator takes its {_OF_A_STATE[takes]}. {advice} kind of servo."
            )

    def _plain(self, topic: Topic, field: str, time: Array) -> None:
        """Under a body's name it is that body's."""
        first, _, rest = topic.name.strip("/").partition("/")
        of_a_body = rest and find(first, self.scene.bodies)
        name = f"{first}.{rest.replace('/', '_')}" if of_a_body else topic.path
        part = re.sub(r"\.(\d+)$", r"[\1]", f".{field}").removeprefix(".data").replace(".", "_")
        self._add(topic, name + part, time, topic.fields[field])
