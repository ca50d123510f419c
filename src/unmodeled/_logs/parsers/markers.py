"""What the formats of motion capture share."""

import csv
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np

from unmodeled._logs.numeric import NumberReader
from unmodeled._logs.table import Table
from unmodeled._types import Array

Rows = list[list[str]]


def rows_of(lines: Sequence[str]) -> tuple[Rows, str]:
    """The cells, and their separator: a spreadsheet may have saved them with another."""
    separator = max(",;\t", key=lambda s: sum(line.count(s) for line in lines[:20]))
    return [
        [" ".join(c.split()) for c in row] for row in csv.reader(lines, delimiter=separator)
    ], separator


def numbers_in(path: Path, rows: Rows, first: int, end: int, separator: str) -> list[Array]:
    """The columns of some rows, as far as the row before them goes."""
    lines = np.array([i for i in range(first, end) if any(rows[i])], int)
    header = rows[first - 1]
    columns = [*zip_longest(header, *(rows[i] for i in lines), fillvalue="")]
    names, cells = tuple(str(i + 1) for i in range(len(columns))), tuple(c[1:] for c in columns)
    reader = NumberReader(Table(path, names, ("",) * len(names), cells, lines + 1, separator))
    return [reader.read(i)[0] for i in range(len(names))]


def short_names(titles: Sequence[str]) -> list[str]:
    """`rig:bob` is `bob`, unless another subject has one too."""
    own = Counter(title.rpartition(":")[2].strip().casefold() for title in set(titles))
    names = [title.rpartition(":")[2].strip() for title in titles]
    return [
        name if own[name.casefold()] == 1 else title.replace(":", "_")
        for name, title in zip(names, titles, strict=True)
    ]
