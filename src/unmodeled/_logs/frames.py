"""Bringing poses from a tracker's frame to the scene's: its origin, scale and up direction."""

from collections.abc import Sequence
from dataclasses import replace

from unmodeled._errors import InputError
from unmodeled._logs.columns import Column
from unmodeled._logs.log import EULER, POSITION
from unmodeled._logs.names import SceneNames
from unmodeled._logs.options import ReadingOptions
from unmodeled._logs.roles import MOCAP_PARTS, find, resolve, split_name
from unmodeled._logs.table import Table

# For each direction that is up in a log: which of the scene's axes its x, y and z become.
UPS = {
    "z": ("x", "y", "z"),
    "-z": ("x", "-y", "-z"),
    "y": ("x", "z", "-y"),
    "-y": ("x", "-z", "y"),
    "x": ("z", "y", "-x"),
    "-x": ("-z", "y", "x"),
}
_PIXELS = ("", "px", "pixel", "pixels")
_SCALAR_LAST = {"qw": "qx", "qx": "qy", "qy": "qz", "qz": "qw"}
_SHARES = {"-100..100": -100.0, "0..100": 0.0}
"""LeRobot's units, with the number that each gives to the low end of a joint's range."""


def reframed(
    columns: Sequence[Column], options: ReadingOptions, table: Table, scene: SceneNames | None
) -> tuple[Column, ...]:
    """A body's own axes turn with the world's, so a quaternion's vector part turns too."""
    up = options.up or table.up or "z"
    if up not in UPS:
        raise InputError(f"--up {up} is no direction. Give one of {', '.join(UPS)}.")
    if options.quaternions not in ("", "wxyz", "xyzw"):
        raise InputError(f"--quaternions {options.quaternions} is no order. Give wxyz or xyzw.")
    found = []
    for column in columns:
        owner, part = split_name(column.channel.name)
        driven = scene and part in MOCAP_PARTS and find(owner, scene.mocap)
        if scene and (column.channel.role == "pose" or driven):
            if options.quaternions == "xyzw" and not table.defined:
                part = _SCALAR_LAST.get(part, part)
            column = _reframed(column, part, options, up, scene)
        found.append(_across_its_range(column, scene) if column.unit in _SHARES else column)
    return tuple(found)


def _reframed(
    column: Column, part: str, options: ReadingOptions, up: str, scene: SceneNames
) -> Column:
    channel, values, unit = column.channel, column.values, column.unit
    prefix, axis = part[:-1], part[-1]
    if part in EULER and up != "z":
        raise InputError(
            f"{column.place}: Euler angles cannot be turned for --up. Use quaternions."
        )
    if part in POSITION and POSITION.index(axis) < len(options.origin):
        values = values - options.origin[POSITION.index(axis)]
    if options.scale and (part in (*POSITION, "speed") or prefix == "v"):
        if unit.partition("/")[0].casefold() not in _PIXELS:
            raise InputError(f"{column.place}: it is in {unit!r} already. Leave out --scale.")
        values, unit = values * options.scale, channel.unit
    if axis in POSITION and prefix in ("", "v", "w", "q"):
        to = UPS[up][POSITION.index(axis)]
        part, values = prefix + to[-1], -values if to[0] == "-" else values
    owner, written = split_name(channel.name)
    if part != written:
        channel = resolve(f"{owner}.{part}", scene) or channel
    return replace(column, channel=channel, values=values, unit=unit)


def _across_its_range(column: Column, scene: SceneNames | None) -> Column:
    channel, low_end = column.channel, _SHARES[column.unit]
    if scene is None:
        return column
    info = scene.actuators.get(channel.target) if channel.source == "actuator" else None
    joint = info.joint if info else channel.target
    if channel.part not in ("pos", "ctrl") or joint not in scene.ranges:
        raise InputError(
            f"{column.place}: {column.unit} is a share of a joint's range, and the scene gives it "
            "none. Give the joint limits, or the column another unit."
        )
    low, high = scene.ranges[joint]
    values = low + (high - low) * (column.values - low_end) / (100 - low_end)
    return replace(column, values=values, unit=channel.unit)
