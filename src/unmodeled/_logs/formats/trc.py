"""Markers in a TRC file, whose y axis is up in OpenSim."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from unmodeled._logs.formats.markers import numbers_in, rows_of, short_names
from unmodeled._logs.log import POSITION
from unmodeled._logs.names import SceneNames
from unmodeled._logs.table import Table

NAME, BEGINNING = "TRC", re.compile(rb"PathFileType")


def table(
    path: Path, lines: Sequence[str], _: SceneNames | None, __: Callable[[str], None]
) -> Table | None:
    rows, separator = rows_of(lines)
    facts = dict(zip(filter(None, rows[1]), filter(None, rows[2]), strict=False))
    markers = product(short_names([name for name in rows[3][2:] if name]), POSITION)
    headers = ["frame", "time [s]", *(f"{name}.{a} [{facts['Units']}]" for name, a in markers)]
    columns = zip(headers, numbers_in(path, rows, 5, len(rows), separator), strict=False)
    return replace(Table.of(path, columns), up="y", defined=True)
