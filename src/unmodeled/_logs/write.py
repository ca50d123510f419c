"""Writing a table that `read_logs` reads back."""

import csv
import io
import math
from collections.abc import Mapping

from unmodeled._logs.units import FORMULA
from unmodeled._types import Array


def csv_text(time: Array, columns: Mapping[str, Array]) -> str:
    """CSV with `time` first. Every number round-trips exactly, and NaN is an empty cell."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["time", *map(as_text, columns)])
    for row in zip(time, *columns.values(), strict=True):
        writer.writerow(["" if math.isnan(value) else repr(float(value)) for value in row])
    return text.getvalue()


def as_text(name: str) -> str:
    """With an apostrophe before whatever a spreadsheet would take for a formula."""
    return FORMULA.sub("'", name)
