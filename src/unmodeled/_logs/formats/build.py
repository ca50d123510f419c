"""Tables from columns of values."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from unmodeled._errors import InputError
from unmodeled._logs.table import MOST_COLUMNS, Table


def table_of(path: Path, columns: Mapping[str, Iterable[Any]], part: str = "") -> Table:
    if len(columns) > MOST_COLUMNS:
        raise InputError(f"{path} has {len(columns)} columns, over the limit of {MOST_COLUMNS}.")
    cells = tuple(tuple(map(cell_text, values)) for values in columns.values())
    if not cells or not cells[0]:
        raise InputError(f"{path} has no rows. A log needs a row for each instant.")
    lines = tuple(range(1, len(cells[0]) + 1))
    return Table(path, "\t", tuple(columns), ("",) * len(cells), cells, lines, part)


def cell_text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if value != value else str(value).removesuffix(".0")
    if hasattr(value, "total_seconds"):
        return str(value.total_seconds())
    return "" if value is None else value.isoformat() if hasattr(value, "isoformat") else str(value)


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
