"""Long delimited text. Its ends are read as any text is, and the rows between them by Arrow."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from unmodeled._logs.numeric import NumberReader, plain_mark
from unmodeled._logs.parsers.delimited import MOST_FOOTER_ROWS, MOST_LINES_BEFORE_HEADER
from unmodeled._logs.parsers.text import lines_of
from unmodeled._logs.table import Cells, Table, check_size

_SHORT = 500_000


def table(path: Path, data: bytes, parse: Callable[[list[str]], Table]) -> Table | None:
    """None if the text is short, or the rows between its ends are not all alike."""
    first, last = 0, len(data)
    for _ in range(MOST_LINES_BEFORE_HEADER + 20):
        first = data.find(b"\n", first) + 1 or last
    for _ in range(2 * MOST_FOOTER_ROWS):
        last = data.rfind(b"\n", 0, max(last - 1, 0)) + 1
    if last - first < _SHORT or b"\0" in data[:first]:
        return None
    lines, count = lines_of(path, data[:first] + data[last:]), data.count(b"\n", first, last)
    before = data.count(b"\n", 0, first)
    # Empty lines stand in for those between, so that a message has the right line.
    ends = parse([*lines[:before], *[""] * count, *lines[before:]])
    check_size(path, count, len(ends.headers))
    cut, marks = int(np.searchsorted(ends.lines, before + 1)), [*map(plain_mark, ends.columns)]
    mark = "," if "," in marks else "."
    numeric = [own in ("", mark) for own in marks]
    if not 0 < cut < len(ends.lines) or ends.separator.startswith(" "):
        return None
    between = _between(memoryview(data)[first:last], ends.separator, mark, numeric)
    if between is None or between.num_rows != count:
        return None
    numbers, columns = NumberReader(ends), list[Cells]()
    for i, (cells, column) in enumerate(zip(ends.columns, between.columns, strict=True)):
        if numeric[i]:
            own = numbers.read(i)[0]
            parts = (part.to_numpy(zero_copy_only=False) for part in column.chunks)
            columns.append(np.concatenate([own[:cut], *parts, own[cut:]]))
        else:
            columns.append((*cells[:cut], *map(str.strip, column.to_pylist()), *cells[cut:]))
    numbered = np.insert(ends.lines, cut, before + 1 + np.arange(count))
    whole = replace(ends, columns=tuple(columns), lines=numbered)
    blank = np.all([np.isnan(c) for c in columns if not isinstance(c, tuple)], axis=0)
    return None if blank.any() else whole


def _between(data: memoryview, separator: str, mark: str, numeric: list[bool]) -> Any:
    import pyarrow as pa
    from pyarrow import csv

    types = {str(i): pa.float64() if own else pa.string() for i, own in enumerate(numeric)}
    try:
        return csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=list(types)),
            csv.ParseOptions(delimiter=separator),
            csv.ConvertOptions(column_types=types, decimal_point=mark),
            pa.system_memory_pool(),
        )
    except pa.ArrowInvalid:
        return None
