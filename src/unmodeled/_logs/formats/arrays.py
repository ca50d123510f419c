"""Workbooks, Parquet files and NumPy archives."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from unmodeled._errors import InputError
from unmodeled._logs.formats.build import cell_text, reading, table_of
from unmodeled._logs.table import NoTimeColumn, Table

Labeller = Callable[[str, int], Sequence[str]]
"""The headers for a column that holds this many numbers in each row."""


def indexed(name: str, width: int) -> list[str]:
    return [f"{name}[{i}]" for i in range(width)]


def workbook(path: Path, parse: Callable[[list[str]], Table]) -> list[Table]:
    """Each sheet with a time column is an episode. `parse` finds the table in lines of text."""
    from python_calamine import CalamineWorkbook

    with reading(path, "a workbook"), path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
        sheets = {
            n: book.get_sheet_by_name(n).to_python(skip_empty_area=False) for n in book.sheet_names
        }
    tables, refusals = [], []
    for name, rows in sheets.items():
        text = io.StringIO()
        csv.writer(text, delimiter="\t").writerows([list(map(cell_text, row)) for row in rows])
        try:
            tables.append(replace(parse(text.getvalue().split("\r\n")), part=name))
        except NoTimeColumn as refusal:
            refusals.append(refusal)
    if not tables:
        raise refusals[0] if refusals else InputError(f"{path} has no sheet.")
    return tables if len(tables) > 1 else [replace(tables[0], part="")]


def parquet(path: Path, label: Labeller = indexed) -> dict[str, Sequence[Any]]:
    import pyarrow.parquet as pq

    with reading(path, "Parquet"), path.open("rb") as file:
        stored, columns = pq.read_table(file), dict[str, Sequence[Any]]()
        for name, column in zip(stored.column_names, stored.columns, strict=True):
            kind = str(column.type)
            if kind.startswith("timestamp"):
                column = column.cast("timestamp[us]", safe=False)
            if kind.startswith(("struct", "binary", "large_binary", "map")) or name.startswith(
                "__"
            ):
                continue
            if "list<" not in kind:
                columns[name] = column.to_pylist()
            elif kind.count("list<") == 1:
                rows = column.to_pylist()
                width = max((len(row or ()) for row in rows), default=0)
                padded = ([*(row or ()), *[None] * width][:width] for row in rows)
                columns |= zip(label(name, width), zip(*padded, strict=True), strict=True)
    return columns


def archive(path: Path, is_time: Callable[[str], bool], warn: Callable[[str], None]) -> Table:
    """Arrays with a row for each time. A wide one gives NAME[0], NAME[1] and so on."""
    with reading(path, "a NumPy archive"), np.load(path, allow_pickle=False) as stored:
        arrays = dict(_flattened(dict(stored)))
    clock = next((values for name, values in arrays.items() if is_time(name)), None)
    rows = max(map(len, arrays.values()), default=0) if clock is None else len(clock)
    for name in (name for name, values in arrays.items() if len(values) != rows):
        warn(f"{path}: skipped {name!r}, which has {len(arrays[name])} rows and not {rows}.")
    return table_of(path, {name: values for name, values in arrays.items() if len(values) == rows})


def _flattened(arrays: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, values in arrays.items():
        if values.dtype.names:
            yield from _flattened({field: values[field] for field in values.dtype.names})
        elif values.ndim == 1 or values.shape[1:] == (1,):
            yield name, values.ravel()
        elif values.ndim == 2:
            yield from zip(indexed(name, values.shape[1]), values.T, strict=True)
