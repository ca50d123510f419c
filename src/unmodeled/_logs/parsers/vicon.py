"""The CSV export of Vicon's Nexus and Tracker: sections, each with a rate of its own."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from unmodeled._errors import InputError
from unmodeled._logs.log import QUATERNION
from unmodeled._logs.names import SceneNames
from unmodeled._logs.parsers.markers import Rows, numbers_in, rows_of, short_names
from unmodeled._logs.table import Series, Table
from unmodeled._types import Array

NAME = "Vicon's export"
SIGN = re.compile(rb"Frame\W+Sub\W{1,2}Frame")
_TURN = ("RX", "RY", "RZ")
_PARTS = {
    **{f"{kind}{axis}": axis.lower() for kind in ("", "T") for axis in "XYZ"},
    **{f"{kind}{axis}'": f"v{axis.lower()}" for kind in ("", "T") for axis in "XYZ"},
    **{f"R{axis}": f"q{axis.lower()}" for axis in "WXYZ"},
}


def table(
    path: Path, lines: Sequence[str], _: SceneNames | None, __: Callable[[str], None]
) -> Table | None:
    rows, separator = rows_of(lines)
    series: list[Series] = []
    for at in (i for i, row in enumerate(rows) if i > 2 and row[:2] == ["Frame", "Sub Frame"]):
        titles = (
            i
            for i in range(at + 2, len(rows))
            if re.match(r"[A-Za-z ]+$", ",".join(filter(None, rows[i])))
        )
        end = next(titles, len(rows))
        frame, sub, *numbers = numbers_in(path, rows, at + 2, end, separator)
        rate, sub = float(rows[at - 2][0].replace(",", ".")), np.nan_to_num(sub)
        time = np.round(((frame - 1) * (sub.max() + 1) + sub) / rate, 9)
        series += [(name, time, v) for name, v in _section(path, rows[at - 3 : at + 2], numbers)]
    return replace(Table.merged(path, series), defined=True) if series else None


def _section(path: Path, heading: Rows, numbers: list[Array]) -> Iterator[tuple[str, Array]]:
    kind, (titles, parts, units) = heading[0][0], (row[2:] for row in heading[2:])
    firsts = [i for i, title in enumerate(titles) if title]
    names = short_names([re.sub(r"^Global Angle( \(.*?\))? ", "", titles[i]) for i in firsts])
    posed = kind in ("Objects", "Segments", "Trajectories")
    for name, (first, end) in zip(names, pairwise([*firsts, len(parts)]), strict=True):
        own = {parts[i]: (numbers[i], units[i : i + 1]) for i in range(first, end) if parts[i]}
        if posed and "RW" not in own and all(part in own for part in _TURN):
            if re.search(r"\((?!Helical)", titles[first]):
                raise InputError(f"{path}: {name} has Euler angles. Export its helical angle.")
            scale = np.pi / 180 if own["RX"][1] == ["deg"] else 1
            turn = scale * np.array([own.pop(part)[0] for part in _TURN])
            angle = np.linalg.norm(turn, axis=0)
            quat = np.cos(angle / 2), *(turn * np.sinc(angle / (2 * np.pi)) / 2)
            yield from zip((f"{name}.{part}" for part in QUATERNION), quat, strict=True)
        for part, (values, unit) in own.items():
            label = f" [{unit[0]}]" if any(unit) and not (posed and part[0] == "R") else ""
            yield f"{name}.{_PARTS.get(part, part) if posed else part}{label}", values
