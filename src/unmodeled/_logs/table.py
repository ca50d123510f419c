"""What every format becomes: named columns of numbers, or of cells that are still text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from unmodeled._errors import InputError
from unmodeled._logs.units import split_header
from unmodeled._types import Array

MOST_COLUMNS, MOST_NUMBERS = 5000, 100_000_000

Cells = Array | tuple[str, ...]
"""Numbers with NaN for a gap, or trimmed text."""
Series = tuple[str, Array, Array]
"""A header, times and values."""


@dataclass(frozen=True, eq=False)
class Table:
    """`units` is the row under the header, and `lines` numbers the rows.

    `part` tells it from the other episodes of its file. The rest is what its format says: what is
    `up`, which headers are `inputs`, and whether units and the order of quaternions are `defined`.
    """

    path: Path
    headers: tuple[str, ...]
    units: tuple[str, ...]
    columns: tuple[Cells, ...]
    lines: Array
    separator: str = ""
    part: str = ""
    up: str = ""
    inputs: frozenset[str] = frozenset()
    defined: bool = False

    @classmethod
    def of(cls, path: Path, columns: Iterable[tuple[str, Cells]], part: str = "") -> "Table":
        """A header that repeats gets a number."""
        if not (listed := list(columns)) or not len(listed[0][1]):
            raise InputError(f"{path} has no rows. A log needs a row for each instant.")
        headers, cells = zip(*listed, strict=True)
        check_size(path, len(cells[0]), len(cells))
        lines = np.arange(1, len(cells[0]) + 1)
        return cls(path, numbered(headers), ("",) * len(cells), cells, lines, part=part)

    @classmethod
    def merged(cls, path: Path, series: Sequence[Series], clock: str = "time [s]") -> "Table":
        """With a row for each time that any series has."""
        time = np.unique(np.concatenate([np.zeros(0), *{id(t): t for _, t, _ in series}.values()]))
        check_size(path, len(time), len(series))
        columns = np.full((len(series), len(time)), np.nan)
        for column, (_, own, values) in zip(columns, series, strict=True):
            seen = ~np.isnan(values)
            column[np.searchsorted(time, own[seen])] = values[seen]
        return cls.of(path, [(clock, time), *zip((s[0] for s in series), columns, strict=True)])

    @property
    def name(self) -> str:
        return f"{self.path}#{self.part}" if self.part else str(self.path)

    def place(self, row: int, column: int) -> str:
        return f"{self.name}, line {self.lines[row]}, column {self.headers[column]!r}"

    def without(self, column: int) -> "Table":
        parts = {name: getattr(self, name) for name in ("headers", "units", "columns")}
        return replace(self, **{n: v[:column] + v[column + 1 :] for n, v in parts.items()})

    def with_first(self, header: str, unit: str, values: Array) -> "Table":
        headers, units = (header, *self.headers), (unit, *self.units)
        return replace(self, headers=headers, units=units, columns=(values, *self.columns))

    def rows(self, first: int, end: int, part: str) -> "Table":
        columns, part = tuple(c[first:end] for c in self.columns), f"{self.part}-{part}".lstrip("-")
        return replace(self, columns=columns, lines=self.lines[first:end], part=part)


def numbered(headers: Iterable[str]) -> tuple[str, ...]:
    """The second `gripper.pos` becomes `gripper_2.pos`."""
    taken, found = Counter[str](), []
    for header in headers:
        name, unit = split_header(header)
        while taken[name.casefold()]:
            taken[name.casefold()] += 1
            owner, dot, part = name.rpartition(".") if "." in name else (name, "", "")
            name = f"{owner}_{taken[name.casefold()]}{dot}{part}"
            header = f"{name} [{unit}]" if unit else name
        taken[name.casefold()] = 1
        found.append(header)
    return tuple(found)


def check_size(path: Path, rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS or rows * columns > MOST_NUMBERS:
        raise InputError(
            f"{path} has {rows} rows of {columns} columns, over the limit of {MOST_COLUMNS} "
            f"columns and {MOST_NUMBERS // 10**6} million numbers. Keep fewer."
        )


def skipped(path: Path, what: str, names: Iterable[str]) -> list[str]:
    """A warning, if there are any names."""
    listed = list(dict.fromkeys(names))
    more = f" and {len(listed) - 20} more" * (len(listed) > 20)
    return [f"{path}: skipped {what}: {', '.join(listed[:20])}{more}."] * bool(listed)


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Each library has its own errors for a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise InputError(f"{path} cannot be read as {kind}: {cause}. Save it again.") from None
