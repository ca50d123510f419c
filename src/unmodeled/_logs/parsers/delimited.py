"""Finding the table in delimited text: its separator, its header and its rows."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from unmodeled._errors import InputError, choices
from unmodeled._logs.cells import is_missing, starts_like_a_number
from unmodeled._logs.table import Table, check_size
from unmodeled._logs.units import clock_unit, is_unit, split_header

MOST_LINES_BEFORE_HEADER = 500
_MOST_ROWS_UNDER_HEADER = 3
MOST_FOOTER_ROWS = 10

_SPACE, _SPACES = " ", "  "
_SEPARATORS = (",", ";", "\t", "|", "~", "^", ":", "\x1f", "\x01", _SPACE, _SPACES)
_WORDS = {
    _SPACE: re.compile(r'"([^"]*)"|(\d{4}-\d\d-\d\d \d\d:\S+|\S+(?: [(\[][^()\[\]]*[)\]])?)'),
    _SPACES: re.compile(r'"([^"]*)"|(\S+(?: \S+)*)'),
}
# A spreadsheet's #N/A and #DIV/0! are cells, not comments.
_COMMENT = re.compile(r"(?:#+(?!N/?A\b|[A-Z/0]+[!?])|//|%)\s*")
_SUMMARY = re.compile(r"(?i)(?:grand )?(?:totals?|sum|mean|average|avg|median|min|max|std|count)\b")
_RULE = re.compile(r"[-=:+_]*")


class NoTimeColumn(InputError):
    """No row of the text names one."""


@dataclass(frozen=True)
class _Row:
    line: int
    last_line: int
    cells: list[str]

    @property
    def is_comment(self) -> bool:
        return _COMMENT.match(self.cells[0]) is not None

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class _Header:
    separator: str
    last_line: int
    names: list[str]
    time: int


def read_table(
    path: Path,
    lines: list[str],
    is_time: Callable[[str], bool],
    warn: Callable[[str], None],
    *,
    framed: bool = False,
) -> Table:
    """The table in some text. Its header is the row that names a column for which `is_time` holds.

    With no such row, the columns are named 1, 2 and so on. A `framed` table needs no time.
    """
    first = lines[:MOST_LINES_BEFORE_HEADER]
    header = _find_header(first, is_time) or _numbered(first, is_time)
    if not header and framed:
        header = _find_header(first, lambda name: bool(name) and not starts_like_a_number(name))
    if not header:
        raise NoTimeColumn(_no_time_message(path, first))
    width = len(header.names)
    check_size(path, len(lines), width)
    rows = [
        row
        for row in _rows(lines, header.separator, start=header.last_line)
        if (row.cells != header.names or row.cells[0] == "1") and not row.is_comment
    ]
    if rows and rows[-1].last_line > rows[-1].line and "".join(lines).count('"') % 2:
        raise InputError(f"{path}, line {rows[-1].line}: a quote is never closed. Close it.")
    units = _take_units(path, rows, header, warn)
    _drop_footer(path, rows, header, warn)
    if not rows:
        raise InputError(f"{path} has a header but no rows. A log needs a row for each instant.")
    if len(rows) > 1 and any(header.names[len(rows[-1].cells) :]):
        warn(f"{path}, line {rows.pop().line}: skipped the last row, which is cut off.")
    for row in rows:
        _check_width(path, row, header)
    return Table(
        path=path,
        separator=header.separator,
        headers=tuple(header.names),
        units=units,
        columns=tuple(tuple(row.cell(i) for row in rows) for i in range(width)),
        lines=np.array([row.line for row in rows]),
    )


def _rows(lines: Sequence[str], separator: str, start: int = 0) -> Iterator[_Row]:
    """The rows after the first `start` lines, less blank ones and ruled lines."""
    numbers, first = [i for i, line in enumerate(lines[start:], start + 1) if line], 0
    for count, cells in _split([lines[i - 1] for i in numbers], separator):
        if not _RULE.fullmatch("".join(cells)):
            yield _Row(numbers[first], numbers[count - 1], cells)
        first = count


def _split(lines: Sequence[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    if separator in _WORDS:
        for count, line in enumerate(lines, start=1):
            yield count, [quoted or word for quoted, word in _WORDS[separator].findall(line)]
        return
    # A quote in a remark must not swallow the lines that follow it.
    plain = (line.replace('"', "") if _COMMENT.match(line) else line for line in lines)
    reader = csv.reader((line + "\n" for line in plain), delimiter=separator, skipinitialspace=True)
    while True:
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = ["(a cell that is too long, or a quote that is never closed)"]
        yield reader.line_num, [cell.strip() for cell in cells]


def _find_header(lines: list[str], is_time: Callable[[str], bool]) -> _Header | None:
    """Of the rows that name a time column, under any separator, the one that data follows best."""
    text = "\n".join(lines)
    found = []
    for separator in (s for s in _SEPARATORS if s in text or s == ","):
        rows = list(_rows(lines, separator))
        for i, row in enumerate(rows):
            names = _names(row, separator)
            named = (j for j, name in enumerate(names) if not starts_like_a_number(name))
            time = next((j for j in named if is_time(names[j])), None)
            if time is not None:
                header = _Header(separator, row.last_line, names, time)
                found.append((_merit(header, row, rows[i + 1 :]), header))
    return max(found, key=lambda pair: pair[0])[1] if found else None


def _numbered(lines: list[str], is_time: Callable[[str], bool]) -> _Header | None:
    """For a table with no header, if its time column has been named by its number."""
    for separator in ("\t", ";", "|", ",", _SPACE):
        rows = [
            r
            for r in _rows(lines, separator)
            if all(map(starts_like_a_number, filter(None, r.cells)))
        ]
        if rows and len(rows[0].cells) > 1:
            names = [str(i + 1) for i in range(len(rows[0].cells))]
            time = next((i for i, name in enumerate(names) if is_time(name)), None)
            return None if time is None else _Header(separator, rows[0].line - 1, names, time)
    return None


def _names(row: _Row, separator: str) -> list[str]:
    """A row's cells as column names. NumPy and others write the header as a comment."""
    first = _COMMENT.sub("", row.cells[0], count=1) if row.is_comment else row.cells[0]
    return row.cells[1:] if not first and separator in _WORDS else [first, *row.cells[1:]]


def _merit(header: _Header, row: _Row, following: list[_Row]) -> tuple[int, ...]:
    """Orders candidate headers: a remark such as `Time: 12:30` must lose to the real one."""
    width = len(header.names)
    below = islice((r for r in following if not r.is_comment), _MOST_ROWS_UNDER_HEADER + 1)
    gap, first = next(
        ((n, r) for n, r in enumerate(below) if starts_like_a_number(r.cell(header.time))),
        (0, None),
    )
    has_data = first is not None
    fits = first is not None and len(first.cells) == width > 1
    delimited = header.separator not in _WORDS and width > 1
    return (has_data, delimited and fits, -gap, delimited, fits, not row.is_comment)


def _no_time_message(path: Path, lines: list[str]) -> str:
    tables = [list(_rows(lines, separator)) for separator in ("\t", ";", ",", "|", _SPACE)]
    rows = next((rows for rows in tables if rows and len(rows[-1].cells) > 1), tables[0])
    titles = [
        row.cells
        for row in rows
        if len(row.cells) == len(rows[-1].cells) and not any(map(starts_like_a_number, row.cells))
    ]
    if not titles:
        return (
            f"{path} has no header. Add a first row that names the columns, one of them 'time', "
            "or name them by number: --column 1=time --column 2=CHANNEL."
        )
    names = [name for name in titles[0] if name]
    likely = [name for name in names if re.search(r"(?i)time|stamp|sec|date|^t[^a-z]", name)]
    example = split_header(likely[0])[0] if likely else "HEADER"
    unit = ", and add --unit time=ms or the like if it is not in seconds" * (
        not clock_unit(example)
    )
    return (
        f"{path} has no column named time, t or timestamp. {choices('time', names, 'columns')} "
        f"Name the time column with --column '{example}=time'{unit * (not clock_unit(example))}. "
        "For a video's frames, give --fps."
    )


def _take_units(
    path: Path, rows: list[_Row], header: _Header, warn: Callable[[str], None]
) -> tuple[str, ...]:
    """Removes the rows of words under the header, and returns the units that one of them gives."""
    units = [""] * len(header.names)
    for _ in range(_MOST_ROWS_UNDER_HEADER):
        if not rows or starts_like_a_number(rows[0].cell(header.time)):
            break
        cells = [re.sub(r"^[(\[](.*)[)\]]$", r"\1", rows[0].cell(i)) for i in range(len(units))]
        cells = ["" if is_missing(cell) else cell for cell in cells]
        has_units = any(is_unit(cell) and cell != "1" for cell in cells)
        if any(starts_like_a_number(c) and not (has_units and is_unit(c)) for c in cells):
            break
        row = rows.pop(0)
        if has_units and not any(units):
            units = cells
        else:
            warn(f"{path}, line {row.line}: skipped a row of text under the header.")
    return tuple(units)


def _drop_footer(
    path: Path, rows: list[_Row], header: _Header, warn: Callable[[str], None]
) -> None:
    """Removes the totals and notes under the table."""
    for _ in range(MOST_FOOTER_ROWS):
        if len(rows) < 2 or starts_like_a_number(rows[-1].cell(header.time)):
            return
        label = next(cell for cell in rows[-1].cells if cell)
        if any(map(starts_like_a_number, rows[-1].cells)) and not _SUMMARY.match(label):
            return
        warn(f"{path}, line {rows.pop().line}: skipped {label[:40]!r} under the table.")


def _check_width(path: Path, row: _Row, header: _Header) -> None:
    have, want = len(row.cells), len(header.names)
    if any(row.cells[want:]):
        remedy = "Name every column in the header, and quote any cell that holds the separator."
        if header.separator == ",":
            remedy += " With decimal commas, separate the cells with semicolons."
    elif any(header.names[have:]):
        remedy = "Complete the row, with an empty cell for each value that was not measured."
    else:
        return
    raise InputError(
        f"{path}, line {row.line}: the row has {have} cell{'s' * (have != 1)} "
        f"and the header has {want}. {remedy}"
    )
