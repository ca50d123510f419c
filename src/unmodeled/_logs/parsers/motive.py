"""The CSV export of OptiTrack's Motive, whose y axis is up unless it was told otherwise."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from unmodeled._errors import InputError
from unmodeled._logs.names import SceneNames
from unmodeled._logs.parsers.markers import Rows, numbers_in, rows_of, short_names
from unmodeled._logs.roles import find
from unmodeled._logs.table import Series, Table, skipped

NAME = "Motive's export"
SIGN = re.compile(rb"(?i)Format\W{1,2}Version|Rigid\W{1,2}Body\W+Rigid|(right|left)handed")
_KINDS = {"Rigid Body", "Rigid Body Marker", "Marker", "Bone"}
_LENGTHS = {"Meters": "m", "Centimeters": "cm", "Millimeters": "mm"}
_OF_A_BODY = ("x [m]", "y [m]", "z [m]", "qx", "qy", "qz", "qw")


def table(
    path: Path, lines: Sequence[str], scene: SceneNames | None, warn: Callable[[str], None]
) -> Table | None:
    """Markers are read if the scene has them, or there is nothing else."""
    rows, separator = rows_of(lines)
    if any(row[:2] == ["info", "framecount"] for row in rows[:200]):
        return _by_frame(path, rows)
    if (top := next((i for i, row in enumerate(rows[:200]) if _KINDS & {*row}), None)) is None:
        return None
    end = next(i for i, row in enumerate(rows) if row[:1] == ["Frame"])
    facts = {key: value for row in rows[:top] for key, value in pairwise(row)}
    kinds, titles, *_, whats = [row[2:] for row in rows[top:end] if any(row)]
    frames, time, *numbers = numbers_in(path, rows, end + 1, len(rows), separator)
    columns, left = [("time [s]", time), ("frame", frames)], []
    unit, things = _LENGTHS[facts.get("Length Units", "Meters")], scene.sites if scene else ()
    described = zip(kinds, short_names(titles), whats, rows[end][2:], numbers, strict=False)
    for kind, name, what, axis, values in described:
        wanted = kind == "Rigid Body" or "Rigid Body" not in kinds or find(name, things)
        if not wanted or kind == "Rigid Body Marker" or name.startswith("Unlabeled"):
            left += [name] * (not wanted)
        elif what == "Position":
            columns.append((f"{name}.{axis.lower()} [{unit}]", values))
        elif what == "Rotation":
            if facts.get("Rotation Type", "Quaternion") != "Quaternion":
                raise InputError(f"{path} has Euler angles. Export it with quaternions.")
            columns.append((f"{name}.q{axis.lower()}", values))
    for warning in skipped(path, "markers that the scene has no site for", left):
        warn(warning)
    return replace(Table.of(path, columns), up="y", defined=True)


def _by_frame(path: Path, rows: Rows) -> Table:
    """Before version 1.7, each frame's row lists the bodies that were tracked in it."""
    if any(row[:1] == ["lefthanded"] for row in rows):
        raise InputError(f"{path} is left-handed. Export it with right-handed axes.")
    frames = [row for row in rows if row[:1] == ["frame"]]
    declared = rows[: rows.index(frames[0])]
    names = {row[2]: row[1] for row in declared if row[:1] in (["rigidbody"], ["trackable"])}
    seen: dict[str, list[list[str]]] = {}
    for row in frames:
        for at in range(4, 4 + 11 * int(row[3]), 11):
            seen.setdefault(names[row[at]], []).append([row[2], *row[at + 1 : at + 8]])
    series: list[Series] = []
    for name, own in seen.items():
        time, *pose = np.array(own, float).T
        series += [(f"{name}.{p}", time, v) for p, v in zip(_OF_A_BODY, pose, strict=True)]
    return replace(Table.merged(path, series), up="y", defined=True)
