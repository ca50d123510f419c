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

_EPOCH_SECONDS, _FINER_UNITS = (9e8, 4.2e9), {"ms": 1e3, "us": 1e6, "ns": 1e9}
_SPREADSHEET_DAYS, _DAY = (30_000, 60_000), 86_400


def read_time(
    table: Table, numbers: NumberReader, column: int, unit: str, warn: Callable[[str], None]
) -> Array:
    """Each row's time in seconds, which never decreases."""
    cells = table.columns[column]
    empty = [*map(is_missing, cells)] if isinstance(cells, tuple) else np.isnan(cells)
    for row in np.flatnonzero(empty)[:1]:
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
    if not len(repeats):
        return time, values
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
    readings = [[instant(str(cell), day_first=order) for cell in cells] for order in (True, False)]
    whole = [np.array(times) for times in readings if None not in times]
    if not whole:
        row = max(times.index(None) for times in readings)
        raise InputError(
            f"{table.place(row, column)}: {str(cells[row])[:40]!r} is not a time. "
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
    place = f"{table.path}, column {table.headers[column]!r}"
    unit = unit_in_cells or unit or _evident_unit(values, place, warn)
    if (convert := conversion(unit, "s")) is None:
        raise InputError(
            f"{place}: {unit!r} is not a unit of time. Give one of s, ms, us, ns, min or h, in "
            "the header or with --unit time=s."
        )
    return convert(values)


def _evident_unit(time: Array, place: str, warn: Callable[[str], None]) -> str:
    for unit, each in _FINER_UNITS.items():
        if _EPOCH_SECONDS[0] < time[0] / each < _EPOCH_SECONDS[1]:
            warn(f"{place}: {time[0]:.3g} is read as {unit} since 1970.")
            return unit
    # Spreadsheets count days since 1900, so a whole log passes within one unit.
    if _SPREADSHEET_DAYS[0] < time[0] < _SPREADSHEET_DAYS[1] and 0 < np.ptp(time) < 1:
        raise InputError(
            f"{place}: {time[0]:g} looks like a spreadsheet's date. Add --unit time=day if it is, "
            "and --unit time=s if not."
        )
    step = np.median(np.diff(time)) if len(time) > 2 else 0
    if step > _DAY and step % _DAY:
        raise InputError(
            f"{place}: it has no unit, and rises by {step:.3g} in a row. Say what it counts, with "
            "--unit time=ns, us or s."
        )
    return "s"


def unrounded(time: Array, frames: Array) -> Array | None:
    """The times of evenly spaced frames, if `time` is those to within its last digit."""
    if len(time) < 3 or not (np.diff(frames) > 0).all() or not time[-1] > time[0]:
        return None
    since, counted = time - time[0], frames - frames[0]
    digits = (10.0**-k for k in range(7))
    digit = next((d for d in digits if np.abs(since / d - np.rint(since / d)).max() < 1e-3), 1e-7)
    rate = 1 / np.polyfit(counted, since, 1)[0]
    for each in (max(round(rate), 1), round(rate, 2) or rate, rate):
        off = time - frames / each
        if np.ptp(off) < 1e-9:
            return time
        if np.ptp(off) < 1.01 * digit:
            return frames / each + (0 if np.abs(off).max() < 1.01 * digit else np.mean(off))
    return None
