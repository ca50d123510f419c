"""Bringing poses from a tracker's frame to the scene's: its origin, scale and up direction."""

from collections.abc import Sequence
from dataclasses import replace

from unmodeled._errors import InputError
from unmodeled._logs.columns import Column
from unmodeled._logs.log import EULER, POSITION
from unmodeled._logs.options import ReadingOptions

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


def reframed(columns: Sequence[Column], options: ReadingOptions, up: str) -> tuple[Column, ...]:
    """A body's own axes turn with the world's, so a quaternion's vector part turns too."""
    up = options.up or up or "z"
    if up not in UPS:
        raise InputError(f"--up {up} is no direction. Give one of {', '.join(UPS)}.")
    return tuple(_reframed(c, options, up) if c.channel.role == "pose" else c for c in columns)


def _reframed(column: Column, options: ReadingOptions, up: str) -> Column:
    channel, values, unit = column.channel, column.values, column.unit
    prefix, axis = channel.part[:-1], channel.part[-1]
    if channel.part in EULER and up != "z":
        raise InputError(
            f"{column.place}: Euler angles cannot be turned for --up. Use quaternions."
        )
    if channel.part in POSITION and POSITION.index(axis) < len(options.origin):
        values = values - options.origin[POSITION.index(axis)]
    if options.scale and (channel.part in (*POSITION, "speed") or prefix == "v"):
        if unit.partition("/")[0].casefold() not in _PIXELS:
            raise InputError(f"{column.place}: it is in {unit!r} already. Leave out --scale.")
        values, unit = values * options.scale, channel.unit
    if up != "z" and axis in POSITION and prefix in ("", "v", "w", "q"):
        to = UPS[up][POSITION.index(axis)]
        part, values = prefix + to[-1], -values if to[0] == "-" else values
        channel = replace(channel, name=f"{channel.target}.{part}", part=part)
    return replace(column, channel=channel, values=values, unit=unit)
