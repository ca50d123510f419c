"""The EuRoC layout, in which `p_RS_R_x` is a position and `w_RS_S_x` a rate of turn."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from unmodeled._logs.names import SceneNames
from unmodeled._logs.numeric import NumberReader
from unmodeled._logs.table import Series, Table, skipped
from unmodeled._logs.units import split_header

_COLUMN = re.compile(r"([pqvwa])_RS_(?:[RS]_)?([wxyz])")
_SENSORS = {"w": ("rad/s", "gyro"), "a": ("m/s^2", "accelerometer")}
_TRUTHS = ("state_groundtruth_estimate0", "mocap0", "vicon0", "leica0")


def renamed(table: Table, scene: SceneNames | None) -> Table:
    """Any other table stays as it is."""
    found = [_COLUMN.fullmatch(split_header(header)[0]) for header in table.headers]
    if not any(found):
        return table
    headers, body = list(table.headers), (scene and scene.subject) or "body"
    headers[0] += " [ns]" * (not split_header(headers[0])[1])
    for i, (kind, axis) in ((i, match.groups()) for i, match in enumerate(found) if match):
        if kind in _SENSORS:
            unit, name = _SENSORS[kind]
            headers[i] = f"{(scene and scene.sensor_of(unit)) or name}[{'xyz'.find(axis)}] [{unit}]"
        else:
            unit = {"p": " [m]", "v": " [m/s]", "q": ""}[kind]
            headers[i] = f"{body}.{kind.strip('p')}{axis}{unit}"
    return replace(table, headers=tuple(headers), defined=True)


def files(folder: Path, warn: Callable[[str], None]) -> list[Path]:
    """Those of the IMU and of the best ground truth, if it is a sequence's folder."""
    found = {f.parent.name: f for own in ("", "mav0/") for f in folder.glob(f"{own}*/data.csv")}
    wanted = [name for name in _TRUTHS if name in found][:1] + ["imu0"] * ("imu0" in found)
    for warning in skipped(folder, "other sensors", sorted(found.keys() - wanted)) * bool(wanted):
        warn(warning)
    return [found[name] for name in wanted]


def joined(folder: Path, tables: Sequence[Table]) -> Table:
    series: list[Series] = []
    for table in tables:
        time, *columns = (NumberReader(table).read(i)[0] for i in range(len(table.headers)))
        series += zip(
            table.headers[1:], [(time / 1e3).round()] * len(columns), columns, strict=True
        )
    return replace(Table.merged(folder, series, "time [us]"), defined=True)
