"""From a file of any format to a table for each episode in it."""

import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

from unmodeled._errors import InputError, choices
from unmodeled._logs.cells import number
from unmodeled._logs.formats import arrays, capture, lerobot, ros
from unmodeled._logs.formats.build import reading, table_of
from unmodeled._logs.headers import HeaderReader
from unmodeled._logs.table import Table, read_table
from unmodeled._logs.text import read_lines

_RECORDINGS = (b"\x89MCAP", b"#ROSBAG", b"SQLite format")
_EPISODE = re.compile(r"(?i)(episode|trial|run|take)([ _]?(index|id|number|no))?")
_FRAME = re.compile(r"(?i)frame([ _]?(index|id|number|no))?")
_FEWEST_ROWS = 3

Warner = Callable[[str], None]


def read_tables(path: Path, headers: HeaderReader, warn: Warner) -> list[Table]:
    timed = (_timed(table, headers) for table in _tables(path, headers, warn))
    return [episode for table in timed for episode in _episodes(table, headers, warn)]


def _tables(path: Path, headers: HeaderReader, warn: Warner) -> list[Table]:
    def parse(lines: list[str]) -> Table:
        return read_table(path, lines, headers.is_time, warn, framed=bool(headers.options.fps))

    start = b""
    if path.is_file():
        with reading(path, "a log"), path.open("rb") as file:
            start = file.read(16)
    if start.startswith(_RECORDINGS) or (path / "metadata.yaml").is_file():
        return [ros.table(path, headers.scene, warn)]
    if (path.is_dir() or start.startswith(b"PAR1")) and (root := lerobot.root_of(path)):
        return lerobot.tables(path, root, headers.scene)
    if start.startswith(b"PAR1"):
        return [table_of(path, arrays.parquet(path))]
    if start.startswith(b"PK\x03\x04"):
        with reading(path, "a workbook or a NumPy archive"), zipfile.ZipFile(path) as packed:
            of_arrays = all(name.endswith(".npy") for name in packed.namelist())
        return (
            [arrays.archive(path, headers.is_time, warn)]
            if of_arrays
            else arrays.workbook(path, parse)
        )
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        return arrays.workbook(path, parse)
    lines = read_lines(path)
    return [capture.table(path, lines) or parse(lines)]


def _timed(table: Table, headers: HeaderReader) -> Table:
    """With `--fps`, time comes from the frame's number, or else from the row's."""
    has_time = any(map(headers.is_time, table.headers))
    if has_time:
        return table
    if not (fps := headers.options.fps):
        raise InputError(
            f"{table.name} has no column named time, t or timestamp. "
            f"{choices('time', table.headers, 'columns')} Name it with --column 'HEADER=time'."
        )
    frames: list[float | None] = list(map(float, range(len(table.lines))))
    if found := [i for i, header in enumerate(table.headers) if _FRAME.fullmatch(header)]:
        frames, table = (
            [number(cell, ".") for cell in table.columns[found[0]]],
            table.without(found[0]),
        )
    time = tuple("" if frame is None else str(frame / fps) for frame in frames)
    return replace(
        table,
        headers=("time", *table.headers),
        units=("s", *table.units),
        columns=(time, *table.columns),
    )


def _episodes(table: Table, headers: HeaderReader, warn: Warner) -> Iterator[Table]:
    """A column such as `episode` parts them, and so does a clock that goes back to its start."""
    for column, header in enumerate(table.headers):
        if _EPISODE.fullmatch(header) and not headers.mentions(header):
            labels, rest = table.columns[column], table.without(column)
            runs = [(label, len(list(rows))) for label, rows in groupby(labels)]
            if len(runs) == len(set(labels)) <= len(labels) / _FEWEST_ROWS:
                edges = np.cumsum([0, *(count for _, count in runs)]).tolist()
                for (label, _), span in zip(runs, pairwise(edges), strict=True):
                    yield rest.rows(*span, label) if len(runs) > 1 else rest
                return
    cells = table.columns[[*map(headers.is_time, table.headers)].index(True)]
    time = np.array([_roughly(cell) for cell in cells])
    edges = [0, *(np.flatnonzero(time[1:] < time[:-1]) + 1).tolist(), len(time)]
    whole = len(edges) == 2 or np.diff(edges).min() < _FEWEST_ROWS
    if whole or not (time[edges[1:-1]] <= time[1]).all():
        yield table
        return
    warn(f"{table.name}: the clock starts again, so it is read as {len(edges) - 1} episodes.")
    yield from (table.rows(*span, str(i)) for i, span in enumerate(pairwise(edges), 1))


def _roughly(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan
