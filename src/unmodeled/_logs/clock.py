"""A log's time column."""

from collections.abc import Callable

import numpy as np

from unmodeled._errors import InputError
from unmodeled._logs.cells import is_missing
from unmodeled._logs.dates import instant
from unmodeled._logs.numeric import NumberReader
from unmodeled._logs.table import Table
from unmodeled._logs.units import conversion
from unmodeled._types import Array

# In order of preference, for a log that has several.
TIME_NAMES = ("time", "timestamp", "t")

_LATEST_EPOCH_SECONDS = 1e11
_SPREADSHEET_DAYS = (30_000, 60_000)


def read_time(
    table: Table, numbers: NumberReader, column: int, unit: str, warn: Callable[[str], None]
) -> Array:
    """Each row's time in seconds, which never decreases."""
    cells = table.columns[column]
    for row, cell in enumerate(cells):
        if is_missing(cell):
            raise InputError(
                f"{table.place(row, column)}: the row has no time. Fill it in or delete the row."
            )
    if numbers.is_text(column):
        time = _instants(table, column)
    else:
        time = _seconds(table, numbers, column, unit, warn)
    for row in np.flatnonzero(time[1:] < time[:-1])[:1] + 1:
        raise InputError(
            f"{table.place(row, column)}: time runs backwards, from {cells[row - 1]} to "
            f"{cells[row]}. Sort the rows by time or, if the clock restarted, save each episode "
            "as its own file."
        )
    return time


def merge_repeats(
    table: Table, time: Array, values: Array, names: list[str]
) -> tuple[Array, Array]:
    """Joins rows that share a time, as when two sensors each write their own. They must agree."""
    repeats = np.flatnonzero(time[1:] == time[:-1]) + 1
    values = values.copy()
    for row in repeats:
        before, now = values[row - 1], values[row]
        for column in np.flatnonzero((before < now) | (before > now))[:1]:
            raise InputError(
                f"{table.path}, line {table.lines[row]}: the time is the same as on line "
                f"{table.lines[row - 1]}, but {names[column]!r} differs. Save time with more "
                "digits, or delete one of the rows."
            )
        values[row] = np.where(np.isnan(now), before, now)
    return np.delete(time, repeats - 1), np.delete(values, repeats - 1, axis=0)


def _instants(table: Table, column: int) -> Array:
    """Dates or clock times, in whichever order of day and month fits every row."""
    cells = table.columns[column]
    readings = [[instant(cell, day_first=order) for cell in cells] for order in (True, False)]
    whole = [np.array(times) for times in readings if None not in times]
    if not whole:
        row = max(times.index(None) for times in readings)
        raise InputError(
            f"{table.place(row, column)}: {cells[row][:40]!r} is not a time. "
            "Write seconds, h:mm:ss or an ISO date such as 2025-03-14T09:26:53.5."
        )
    for row in np.flatnonzero(abs(np.diff(whole[0]) - np.diff(whole[-1])) > 1)[:1] + 1:
        raise InputError(
            f"{table.place(row, column)}: {cells[row]!r} could have the day or the month first. "
            "Write ISO dates, such as 2025-03-14T09:26:53.5."
        )
    return whole[0]


def _seconds(
    table: Table, numbers: NumberReader, column: int, unit: str, warn: Callable[[str], None]
) -> Array:
    values, unit_in_cells = numbers.read(column)
    unit = unit_in_cells or unit
    place = f"{table.path}, column {table.headers[column]!r}"
    convert = conversion(unit or "s", "s")
    if convert is None:
        raise InputError(
            f"{place}: {unit!r} is not a unit of time. Give one of s, ms, us, ns, min or h, in "
            "the header or with --unit time=s."
        )
    if not unit and values[0] > _LATEST_EPOCH_SECONDS:
        warn(
            f"{place}: {values[0]:.3g} is read as seconds but looks like a finer epoch clock. "
            "If so, add --unit time=ms, us or ns."
        )
    if not unit and _looks_like_days(values):
        warn(
            f"{place}: {values[0]:g} is read as seconds but looks like a spreadsheet's date. "
            "If so, add --unit time=day."
        )
    return convert(values)


def _looks_like_days(time: Array) -> bool:
    """Spreadsheets count days since 1900, so a whole log passes within one unit."""
    return bool(_SPREADSHEET_DAYS[0] < time[0] < _SPREADSHEET_DAYS[1] and 0 < np.ptp(time) < 1)
