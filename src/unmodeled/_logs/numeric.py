"""Turning a table's columns into numbers."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from unmodeled._errors import InputError
from unmodeled._logs.cells import Mark, is_missing, number
from unmodeled._logs.table import Cells, Table
from unmodeled._logs.units import is_unit
from unmodeled._types import Array

_QUANTITY = re.compile(r"([+\-−]?[\d.,]*\d(?:[eE][+-]?\d+)?)\s*([^\d\s.,].*)")


class NumberReader:
    """Reads columns with the decimal mark that the column shows, or else the whole file."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def is_text(self, column: int) -> bool:
        """Whether most of what a column holds is not numbers."""
        cells = self._table.columns[column]
        if not isinstance(cells, tuple) or _plain(cells) is not None:
            return False
        filled = [cell for cell in _split_unit(cells)[0] if not is_missing(cell)]
        words = sum(number(cell, ".") is None and number(cell, ",") is None for cell in filled)
        return words > len(filled) / 2

    def read(self, column: int) -> tuple[Array, str]:
        """A column's values, NaN where missing, and the unit that its cells end in, if any."""
        cells, unit = self._table.columns[column], ""
        if not isinstance(cells, tuple):
            values = cells
        elif (plain := _plain(cells)) is None or ("," in self._marks and "." in "".join(cells)):
            bare, unit = _split_unit(cells)
            marks = _marks_shown(bare) or self._marks
            values = np.array([self._cell(c, row, column, marks) for row, c in enumerate(bare)])
        else:
            values = plain
        for row in np.flatnonzero(np.isinf(values))[:1]:
            raise InputError(
                f"{self._table.place(row, column)}: {str(cells[row])!r} is not finite. "
                "Empty the cell if nothing was measured."
            )
        return values, unit

    @cached_property
    def _marks(self) -> set[Mark]:
        columns = [cells for cells in self._table.columns if isinstance(cells, tuple)]
        if not any("," in "".join(cells) for cells in columns):
            return {"."}
        shown = set().union(*(_marks_shown(_split_unit(cells)[0]) for cells in columns))
        return shown or ({","} if self._table.separator == ";" else set())

    def _cell(self, cell: str, row: int, column: int, marks: set[Mark]) -> float:
        point, comma = number(cell, "."), number(cell, ",")
        if point is None:
            if comma is None:
                raise InputError(
                    f"{self._table.place(row, column)}: {cell[:40]!r} is not a number. Correct "
                    "it, empty the cell if nothing was measured, or --ignore the column."
                )
            return comma
        if comma is None or comma == point or is_missing(cell):
            return point
        if marks == {","}:
            return comma
        if marks == {"."} or (not marks and "." in cell):
            return point
        raise InputError(
            f"{self._table.place(row, column)}: {cell!r} could be {point:g} or {comma:g}. "
            "Save the file with decimal points and no thousands separators."
        )


def plain_mark(cells: Cells) -> str | None:
    """The decimal mark that a column of ordinary numbers proves, or "" if it has none at all."""
    texts = [*map(str, cells)]
    marks = {mark for mark in ".," if mark in "".join(texts)}
    if _plain([text.replace(",", ".") for text in texts]) is None:
        return None
    return "".join(marks) if len(marks) < 2 and marks == _marks_shown(texts) else None


def _plain(cells: Sequence[str]) -> Array | None:
    """The quick way, for a column of ordinary numbers and empty cells."""
    if "_" in "".join(cells):
        return None
    try:
        return np.array([float(cell or "nan") for cell in cells])
    except ValueError:
        return None


def _marks_shown(cells: Sequence[str]) -> set[Mark]:
    """The decimal marks that some cell proves: `0,5` does, and `1,234` does not."""
    marks: set[Mark] = set()
    for cell in cells:
        point, comma = number(cell, "."), number(cell, ",")
        if (point is None) != (comma is None):
            marks.add("." if comma is None else ",")
    return marks


def _split_unit(cells: Sequence[str]) -> tuple[Sequence[str], str]:
    """Takes off a unit that every value ends in, as a spreadsheet's `50%` does."""
    numbers, units = [], set()
    for cell in cells:
        if match := _QUANTITY.fullmatch(cell):
            units.add(match[2])
        elif not is_missing(cell):
            return cells, ""
        numbers.append(match[1] if match else "")
    unit = units.pop() if len(units) == 1 else ""
    return (numbers, unit) if is_unit(unit) else (cells, "")
