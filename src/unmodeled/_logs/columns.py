"""One file's columns, with their channels, in the units in which they were written."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from unmodeled._errors import InputError
from unmodeled._logs.cells import is_missing
from unmodeled._logs.clock import TIME_NAMES, read_time
from unmodeled._logs.headers import HeaderReader
from unmodeled._logs.log import Channel
from unmodeled._logs.numeric import NumberReader
from unmodeled._logs.table import Cells, Table
from unmodeled._logs.units import conversion
from unmodeled._types import Array

_UNNAMED = re.compile(r"(?i)|unnamed: \d+")
_INDEX = re.compile(r"(?i)index|idx|id|row|frame|sample|seq|n[or]\.?|#")


@dataclass(frozen=True, eq=False)
class Column:
    """`unit` is the one that `values` are in, or "" if the log does not say."""

    place: str
    header: str
    channel: Channel
    unit: str
    values: Array


@dataclass(frozen=True, eq=False)
class Sheet:
    """A log before units are converted and gaps filled. It is `timed` if its clock had a unit."""

    table: Table
    time: Array
    columns: tuple[Column, ...]
    timed: bool


def read_sheet(table: Table, headers: HeaderReader, warn: Callable[[str], None]) -> Sheet:
    numbers = NumberReader(table)
    admitted = [i for i, header in enumerate(table.headers) if headers.admit(header)]
    clock, *other_clocks = _clocks(table, headers, admitted)
    note = _about(table, clock, warn)
    unit = headers.unit(table.headers[clock], table.units[clock], note, clock=True)
    time = read_time(table, numbers, clock, unit, warn)
    for i in other_clocks:
        _about(table, i, warn)(f"skipped, as time is read from {table.headers[clock]!r}.")

    names = {i: headers.rename(table.headers[i])[0] for i in admitted}
    columns: dict[str, Column] = {}
    for i in admitted:
        if i == clock or i in other_clocks or _is_padding(table, i, names[i], warn):
            continue
        column = _read_column(table, numbers, headers, i, list(names.values()), warn)
        if column and (twin := columns.setdefault(column.channel.key, column)) is not column:
            raise InputError(_twice(table, twin.header, column.header))
    return Sheet(table, time, tuple(columns.values()), bool(unit) or numbers.is_text(clock))


def _place(table: Table, column: int) -> str:
    return f"{table.name}, column {table.headers[column] or column + 1!r}"


def _about(table: Table, column: int, warn: Callable[[str], None]) -> Callable[[str], None]:
    return lambda message: warn(f"{_place(table, column)}: {message}")


def _twice(table: Table, first: str, second: str) -> str:
    return (
        f"{table.name}: the columns {first!r} and {second!r} are the same channel. "
        "Rename or delete one of them."
    )


def _clocks(table: Table, headers: HeaderReader, admitted: list[int]) -> list[int]:
    """The columns that hold time, best first. Beside another, `T` is a temperature or the like."""
    found: dict[str, int] = {}
    for i in admitted:
        name = headers.rename(table.headers[i])[0]
        spelling = "T" if name == "T" else name.casefold()
        if name.casefold() in TIME_NAMES and found.setdefault(spelling, i) != i:
            raise InputError(_twice(table, table.headers[found[spelling]], table.headers[i]))
    clocks = [found[name] for name in TIME_NAMES if name in found] or [found["T"]]
    units = {i: headers.rename(table.headers[i])[1] or table.units[i] or "s" for i in clocks}
    return [i for i in clocks if conversion(units[i], "s")] or clocks[:1]


def _is_padding(table: Table, column: int, name: str, warn: Callable[[str], None]) -> bool:
    """Whether a column only numbers the rows, or has no name."""
    cells = table.columns[column]
    if _UNNAMED.fullmatch(name):
        if not _counts_rows(cells) and not all(is_missing(str(cell)) for cell in cells):
            _about(table, column, warn)("skipped, as it has no name in the header.")
        return True
    if _INDEX.fullmatch(name) and _counts_rows(cells):
        _about(table, column, warn)("skipped, as it only numbers the rows.")
        return True
    return False


def _counts_rows(cells: Cells) -> bool:
    if not isinstance(cells, tuple):
        return bool(np.all(np.diff(cells) == 1))
    if not all(cell.isdecimal() and len(cell) < 19 for cell in cells):
        return False
    return bool(np.all(np.diff([int(cell) for cell in cells]) == 1))


def _read_column(
    table: Table,
    numbers: NumberReader,
    headers: HeaderReader,
    column: int,
    names: list[str],
    warn: Callable[[str], None],
) -> Column | None:
    header, place = table.headers[column], _place(table, column)
    note = _about(table, column, warn)
    is_text = numbers.is_text(column)
    try:
        tell = (lambda _: None) if is_text else note
        channel = headers.channel(header, names, tell, is_input=header in table.inputs)
    except InputError as error:
        if not is_text:
            raise InputError(f"{place}: {error}") from None
        channel = None
    if is_text and (channel is None or channel.role == "reading"):
        note("skipped, as it holds text.")
        return None
    if channel is None:
        return None
    values, unit_in_cells = numbers.read(column)
    unit = headers.unit(header, unit_in_cells or table.units[column], note)
    return Column(place, header, channel, unit, values)
