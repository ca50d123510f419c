"""What a channel's name means in a scene."""

import re
from collections.abc import Iterable
from dataclasses import replace

from unmodeled._errors import InputError
from unmodeled._logs.log import EULER, POSITION, QUATERNION, Channel
from unmodeled._logs.names import SceneNames

POSE_UNITS = {
    **dict.fromkeys(POSITION, "m"),
    **dict.fromkeys(QUATERNION, ""),
    **dict.fromkeys(EULER, "rad"),
    **dict.fromkeys(("vx", "vy", "vz", "speed"), "m/s"),
    **dict.fromkeys(("wx", "wy", "wz"), "rad/s"),
}
JOINT_UNITS = {
    "hinge": {"pos": "rad", "vel": "rad/s", "effort": "N m"},
    "slide": {"pos": "m", "vel": "m/s", "effort": "N"},
}
MOCAP_PARTS = (*POSITION, *QUATERNION)
JOINT_PARTS = ("pos", "vel", "effort")
ACTUATOR_PARTS = ("ctrl", "force")

_INDEXED = re.compile(r"(.*\S)\s*(?:\[\s*(\d+)\s*\]|\(\s*(\d+)\s*\))")


def resolve(name: str, scene: SceneNames | None) -> Channel | None:
    """The channel of the scene that `name` means, or None if the scene has none such.

    Any other `BODY.something` is a reading of that body, whether or not a model predicts it.
    Raises InputError for a name that points into the scene but not at one number.
    """
    if scene is None:
        return None
    name = name.strip()
    owner, part = split_name(name)
    return (
        _bare(name, scene)
        or _pose(name, owner, part, scene)
        or _joint(name, owner, part, scene)
        or _actuator(name, owner, part, scene)
        or _sensor(name, owner, part, scene)
        or _body_reading(name, scene)
    )


def as_input(name: str, scene: SceneNames | None) -> Channel:
    """The channel that `--input NAME` means: an actuator's control, or an input for mechanisms."""
    if scene is None:
        return Channel(name, "input")
    control = _actuator(name, *split_name(name), scene) or _actuator(name, name, "ctrl", scene)
    return control if control and control.role == "input" else Channel(name, "input")


def split_name(name: str) -> tuple[str, str]:
    """The owner and the lower-case part of `puck.X` or `imu[0]`. A bare name has no owner."""
    if match := _INDEXED.fullmatch(name):
        return match[1], match[2] or match[3]
    owner, _, part = name.rpartition(".")
    return owner, part.casefold()


def find(name: str, names: Iterable[str]) -> str | None:
    """The one of `names` that is `name`, in any letter case. An exact match comes first."""
    folded = name.casefold()
    matches = [candidate for candidate in names if candidate and candidate.casefold() == folded]
    return name if name in matches else next(iter(matches), None)


def _bare(name: str, scene: SceneNames) -> Channel | None:
    actuator, sensor = find(name, scene.actuators), find(name, scene.sensors)
    joint = find(name, scene.joints)
    if actuator and (joint or sensor):
        kind, measured = ("a sensor", f"{sensor}[0]") if sensor else ("a joint", f"{joint}.pos")
        raise InputError(
            f"{name!r} names both an actuator and {kind}. "
            f"Write '{actuator}.ctrl' for the command or '{measured}' for the measurement."
        )
    if actuator:
        return _actuator(name, actuator, "ctrl", scene)
    if sensor and (size := scene.sensors[sensor].size) > 1:
        raise InputError(
            f"The sensor {sensor!r} has {size} components. "
            f"Name one, from '{sensor}[0]' to '{sensor}[{size - 1}]'."
        )
    return _sensor(name, name, "0", scene)


def _pose(name: str, owner: str, part: str, scene: SceneNames) -> Channel | None:
    if part not in POSE_UNITS:
        return None
    if part in MOCAP_PARTS and find(owner, scene.mocap):
        return Channel(name, "input", unit=POSE_UNITS[part])
    if body := find(owner, scene.bodies):
        return Channel(name, "pose", "body", body, part, POSE_UNITS[part])
    if site := find(owner, scene.sites):
        return Channel(name, "pose", "site", site, part, POSE_UNITS[part])
    return None


def _joint(name: str, owner: str, part: str, scene: SceneNames) -> Channel | None:
    joint = find(owner, scene.joints)
    if joint is None or part not in JOINT_PARTS:
        return None
    kind = scene.joints[joint]
    if kind not in JOINT_UNITS:
        raise InputError(
            f"{joint!r} is a {kind} joint, so {name!r} is not one number. "
            "Name a part of its body's pose instead, such as BODY.x or BODY.qw."
        )
    return Channel(name, "joint", "joint", joint, part, JOINT_UNITS[kind][part])


def _actuator(name: str, owner: str, part: str, scene: SceneNames) -> Channel | None:
    """`servo.ctrl[1]` or `servo.ctrl.vel` is one of several. With no index it is the first."""
    which = "0"
    if part not in ACTUATOR_PARTS:
        (owner, part), which = split_name(owner), part
    actuator = find(owner, scene.actuators)
    if actuator is None or part not in ACTUATOR_PARTS:
        return None
    info = scene.actuators[actuator]
    labels = [control.name for control in info.controls] if part == "ctrl" else [""] * info.forces
    index = next((i for i, label in enumerate(labels) if which in (str(i), label)), None)
    if index is None:
        known = ", ".join(f"'{actuator}.{part}.{label or i}'" for i, label in enumerate(labels))
        raise InputError(
            f"{name!r} is nothing that the actuator {actuator!r} has. "
            + (f"Name one of {known}." if known else "It takes no control, so ignore the column.")
        )
    if part == "ctrl":
        return replace(scene.control_channel(actuator, index), name=name)
    part = f"force.{index}" if index else "force"
    return Channel(name, "joint", "actuator", actuator, part, info.force_unit)


def _sensor(name: str, owner: str, part: str, scene: SceneNames) -> Channel | None:
    sensor = find(owner, scene.sensors)
    if sensor is None:
        return None
    info = scene.sensors[sensor]
    letters = (QUATERNION, ("w", *POSITION)) if info.quaternion else (POSITION,)
    index = next((names.index(part) for names in letters if part in names), None)
    if part.isdecimal() and len(part) < 10:
        index = int(part)
    if index is None:
        return None
    if index >= info.size:
        raise InputError(
            f"The sensor {sensor!r} has no component {part!r}. "
            f"Its last is '{sensor}[{info.size - 1}]', counting from 0."
        )
    return Channel(name, "sensor", "sensor", sensor, str(index), info.unit)


def _body_reading(name: str, scene: SceneNames) -> Channel | None:
    owner = name
    while owner := owner.rpartition(".")[0]:
        part = name[len(owner) + 1 :]
        if part and (body := find(owner, scene.bodies)):
            return Channel(name, "reading", "body", body, part.casefold())
    return None
