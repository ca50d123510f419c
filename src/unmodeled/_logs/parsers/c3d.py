"""Markers and analogue channels in a C3D file."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from unmodeled._logs.headers import HeaderReader
from unmodeled._logs.log import POSITION
from unmodeled._logs.parsers.markers import short_names
from unmodeled._logs.table import Series, Table, reading


def tables(path: Path, _: HeaderReader, __: Callable[[str], None]) -> list[Table]:
    from c3d import Reader

    series: list[Series] = []
    with reading(path, "C3D"), path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        stored = Reader(file)
        frames, points, analog = map(np.array, zip(*stored.read_frames(), strict=True))
        time, unit = (frames - 1) / float(stored.point_rate), _texts(stored, "POINT:UNITS")[0]
        # A residual below zero marks a marker that was not seen.
        places = np.where(points[..., 3:4] < 0, np.nan, points[..., :3]).astype(float)
        names = short_names(_texts(stored, "POINT:LABELS")[: places.shape[1]])
        for name, own in zip(names, places.transpose(1, 2, 0), strict=False):
            headers = (f"{name}.{axis} [{unit or 'mm'}]" for axis in POSITION)
            series += zip(headers, [time.round(9)] * 3, own, strict=True)
        if analog.size:
            finer = time[:, None] + np.arange(analog.shape[2]) / float(stored.analog_rate)
            names, units = _texts(stored, "ANALOG:LABELS"), _texts(stored, "ANALOG:UNITS")
            units += [""] * len(names)
            for name, unit, own in zip(names, units, analog.swapaxes(0, 1), strict=False):
                series.append(
                    (name + f" [{unit}]" * bool(unit), finer.ravel().round(9), own.ravel())
                )
        up = _texts(stored, "POINT:Y_SCREEN")[0].lower().lstrip("+")
    return [replace(Table.merged(path, series), up="y" * (up == "y"), defined=True)]


def _texts(stored: Any, name: str) -> list[str]:
    found = stored.get(name)
    return [str(text).strip(" \0") for text in np.ravel(found.string_array if found else [])] or [
        ""
    ]
