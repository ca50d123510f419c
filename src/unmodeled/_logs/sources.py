"""From a file of any format to a table for each episode in it."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from unmodeled._errors import InputError, choices
from unmodeled._logs.clock import unrounded
from unmodeled._logs.headers import HeaderReader
from unmodeled._logs.numeric import NumberReader
from unmodeled._logs.parsers import tables_in
from unmodeled._logs.table import Table
from unmodeled._types import Array

_EPISODE = re.compile(r"(?i)(episode|trial|run|take)([ _]?(index|id|number|no))?")
_FRAME = re.compile(r"(?i)frame([ _]?(index|id|number|no|#))?")
_FEWEST_ROWS = 3

Warner = Callable[[str], None]


def read_tables(path: Path, headers: HeaderReader, warn: Warner) -> list[Table]:
    timed = (_timed(table, headers) for table in tables_in(path, headers, warn))
    episodes = (episode for table in timed for episode in _episodes(table, headers, warn))
    return [_by_frames(episode, headers) for episode in episodes]


def _frames(table: Table) -> int | None:
    return next((i for i, header in enumerate(table.headers) if _FRAME.fullmatch(header)), None)


def _clock(table: Table, headers: HeaderReader) -> int:
    return [*map(headers.is_time, table.headers)].index(True)


def _timed(table: Table, headers: HeaderReader) -> Table:
    """With `--fps`, time comes from the frame's number, or else from the row's."""
    if any(map(headers.is_time, table.headers)):
        return table
    if not (fps := headers.options.fps):
        raise InputError(
            f"{table.name} has no column named time, t or timestamp. "
            f"{choices('time', table.headers, 'columns')} Name it with --column 'HEADER=time', "
            "or give the rows in a second with --fps."
        )
    if (at := _frames(table)) is None:
        return table.with_first("time", "s", np.arange(len(table.lines)) / fps)
    return table.without(at).with_first("time", "s", _numbers(table, at) / fps)


def _by_frames(table: Table, headers: HeaderReader) -> Table:
    """A frame's number is exact, where the time beside it was rounded."""
    clock = _clock(table, headers)
    if (at := _frames(table)) is None or headers.mentions(table.headers[at]):
        return table
    if (time := unrounded(_numbers(table, clock), _numbers(table, at))) is None:
        return table
    unit = NumberReader(table).read(clock)[1] or table.units[clock]
    rest = table.without(max(at, clock)).without(min(at, clock))
    return rest.with_first(table.headers[clock], unit, time)


def _episodes(table: Table, headers: HeaderReader, warn: Warner) -> Iterator[Table]:
    """A column such as `episode` parts them, and so does a clock that goes back to its start."""
    for column, header in enumerate(table.headers):
        if _EPISODE.fullmatch(header) and not headers.mentions(header):
            labels, rest = np.asarray(table.columns[column]), table.without(column)
            edges = [0, *(np.flatnonzero(labels[1:] != labels[:-1]) + 1).tolist(), len(labels)]
            if len(edges) - 1 == len(np.unique(labels)) <= len(labels) / _FEWEST_ROWS:
                for first, end in pairwise(edges):
                    label = str(labels[first]).removesuffix(".0")
                    yield rest.rows(first, end, label) if len(edges) > 2 else rest
                return
    time = _numbers(table, _clock(table, headers))
    edges = [0, *(np.flatnonzero(time[1:] < time[:-1]) + 1).tolist(), len(time)]
    whole = len(edges) == 2 or np.diff(edges).min() < _FEWEST_ROWS
    if whole or not (time[edges[1:-1]] <= time[1]).all():
        yield table
        return
    warn(f"{table.name}: the clock starts again, so it is read as {len(edges) - 1} episodes.")
    yield from (table.rows(*span, str(i)) for i, span in enumerate(pairwise(edges), 1))


def _numbers(table: Table, column: int) -> Array:
    """All NaN for a column of anything else, which is refused later if need be."""
    try:
        return NumberReader(table).read(column)[0]
    except InputError:
        return np.full(len(table.lines), np.nan)
