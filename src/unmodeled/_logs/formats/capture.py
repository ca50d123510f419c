"""The CSV exports of motion capture: OptiTrack's Motive and Vicon's Nexus or Tracker."""

import csv
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import numpy as np

from unmodeled._errors import InputError
from unmodeled._logs.formats.build import reading, table_of
from unmodeled._logs.log import QUATERNION
from unmodeled._logs.table import Table

_LENGTHS = {"Meters": "m", "Centimeters": "cm", "Millimeters": "mm"}


def table(path: Path, lines: Sequence[str]) -> Table | None:
    """None if the text is neither's."""
    if lines[0].startswith("Format Version,"):
        with reading(path, "Motive's export"):
            return _motive(path, [row for row in csv.reader(lines) if any(row)])
    if (
        len(lines) > 5
        and lines[0].strip(", ") in ("Objects", "Segments")
        and "Sub Frame" in lines[3]
    ):
        with reading(path, "Vicon's export"):
            return _vicon(path, list(csv.reader(lines)))
    return None


def _motive(path: Path, rows: list[list[str]]) -> Table:
    """Its y axis is up unless the export was told otherwise. Markers are left out."""
    facts = dict(zip(rows[0][::2], rows[0][1::2], strict=False))
    end = next(i for i, row in enumerate(rows) if row[0] == "Frame")
    labelled = {row[1]: row for row in rows[1:end]}
    described = zip(labelled["Type"], labelled["Name"], rows[end - 1], rows[end], strict=False)
    cells = list(zip_longest(*rows[end + 1 :], fillvalue=""))
    columns, unit = {"time": cells[1]}, _LENGTHS[facts.get("Length Units", "Meters")]
    for (kind, name, what, axis), values in zip(described, cells, strict=False):
        if kind == "Rigid Body" and what == "Position":
            columns[f"{name}.{axis.lower()} [{unit}]"] = values
        elif kind == "Rigid Body" and what == "Rotation":
            if facts.get("Rotation Type", "Quaternion") != "Quaternion":
                raise InputError(f"{path} has Euler angles. Export it with quaternions.")
            columns[f"{name}.q{axis.lower()}"] = values
    if len(columns) == 1:
        raise InputError(f"{path} has no rigid body. Make one of the markers, and export again.")
    return replace(table_of(path, columns), up="y")


def _vicon(path: Path, rows: list[list[str]]) -> Table:
    """Its rotations are helical: an axis times an angle."""
    rate, names, parts, units = float(rows[1][0]), *rows[2:5]
    end = next((i for i, row in enumerate(rows) if i > 4 and not any(row)), len(rows))
    cells = list(zip_longest(*rows[5:end], fillvalue=""))
    numbers = np.array([[float(cell or "nan") for cell in column] for column in cells])
    columns = {"time": (numbers[0] - 1) / rate}
    for first, title in ((i, title) for i, title in enumerate(names) if title):
        name = title.rpartition(":")[2].strip()
        if parts[first : first + 6] != ["RX", "RY", "RZ", "TX", "TY", "TZ"]:
            raise InputError(f"{path}: {name} lacks RX to TZ. Export its global helical angle.")
        turn = numbers[first : first + 3] * (np.pi / 180 if units[first] == "deg" else 1)
        angle = np.linalg.norm(turn, axis=0)
        quat = np.cos(angle / 2), *(turn * np.sinc(angle / (2 * np.pi)) / 2)
        columns |= {
            f"{name}.{a} [{units[first + i]}]": numbers[first + i] for i, a in enumerate("xyz", 3)
        }
        columns |= {f"{name}.{part}": values for part, values in zip(QUATERNION, quat, strict=True)}
    return table_of(path, columns)
