"""Excel and OpenDocument workbooks. Each sheet with a time column is an episode."""

import csv
import io
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from unmodeled._errors import InputError
from unmodeled._logs.headers import HeaderReader
from unmodeled._logs.parsers.delimited import NoTimeColumn, read_table
from unmodeled._logs.table import Cells, Table, reading


def tables(path: Path, headers: HeaderReader, warn: Callable[[str], None]) -> list[Table]:
    from python_calamine import CalamineWorkbook

    with reading(path, "a workbook"), path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
        sheets = {
            n: book.get_sheet_by_name(n).to_python(skip_empty_area=False) for n in book.sheet_names
        }
    found, refusals = [], []
    for name, rows in sheets.items():
        # The table is found as in text, where any digit serves for a number.
        layout = ([_text(0 if type(c) in (int, float) else c) for c in row] for row in rows)
        csv.writer(text := io.StringIO(), delimiter="\t").writerows(layout)
        lines, framed = text.getvalue().split("\r\n"), bool(headers.options.fps)
        try:
            table = read_table(path, lines, headers.is_time, warn, framed=framed)
        except NoTimeColumn as refusal:
            refusals.append(refusal)
            continue
        if table.separator == "\t":
            columns = zip(*(rows[line - 1] for line in table.lines), strict=True)
            table = replace(table, columns=tuple(map(_cells, columns)))
        found.append(replace(table, part=name))
    if not found:
        raise refusals[0] if refusals else InputError(f"{path} has no sheet.")
    return found if len(found) > 1 else [replace(found[0], part="")]


def _cells(column: tuple[Any, ...]) -> Cells:
    own = [c.total_seconds() if hasattr(c, "total_seconds") else c for c in column]
    if all(cell == "" or isinstance(cell, int | float) for cell in own):
        return np.array([np.nan if cell == "" else cell for cell in own], float)
    return tuple(map(_text, own))


def _text(cell: Any) -> str:
    return str(cell.isoformat()) if hasattr(cell, "isoformat") else " ".join(str(cell).split())
