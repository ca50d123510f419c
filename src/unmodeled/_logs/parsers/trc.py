"""Markers in a TRC file, whose y axis is up in OpenSim."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from unmodeled._logs.log import POSITION
from unmodeled._logs.names import SceneNames
from unmodeled._logs.parsers.markers import numbers_in, rows_of, short_names
from unmodeled._logs.table import Table

NAME, SIGN = "TRC", re.compile(rb"PathFileType")


def table(
    path: Path, lines: Sequence[str], _: SceneNames | None, __: Callable[[str], None]
) -> Table | None:
    rows, separator = rows_of(lines)
    at = next(i for i, row in enumerate(rows) if row[:1] == ["Frame#"])
    facts = dict(zip(filter(None, rows[at - 2]), filter(None, rows[at - 1]), strict=False))
    markers = product(short_names([name for name in rows[at][2:] if name]), POSITION)
    headers = ["frame", "time [s]", *(f"{name}.{a} [{facts['Units']}]" for name, a in markers)]
    columns = zip(headers, numbers_in(path, rows, at + 2, len(rows), separator), strict=False)
    return replace(Table.of(path, columns), up="y", defined=True)
