"""Parquet. A list gives NAME[0], NAME[1] and so on, and a structure NAME.FIELD."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from unmodeled._logs.headers import HeaderReader
from unmodeled._logs.table import Cells, Table, check_size, reading, skipped

_WIDEST = 256


def tables(path: Path, _: HeaderReader, warn: Callable[[str], None]) -> list[Table]:
    return [Table.of(path, (part for own in columns(path, warn) for part in own[1]))]


def columns(path: Path, warn: Callable[[str], None]) -> list[tuple[str, list[tuple[str, Cells]]]]:
    """Each stored column's name, and what it holds."""
    import pyarrow.parquet as pq

    with reading(path, "Parquet"), path.open("rb") as file:
        opened, left = pq.ParquetFile(file), list[str]()
        check_size(path, opened.metadata.num_rows, opened.metadata.num_columns)
        stored = opened.read()
        found = [
            (name, list(_flattened(name, column.combine_chunks(), left)))
            for name, column in zip(stored.column_names, stored.columns, strict=True)
            if not name.startswith("__index_level")
        ]
    for warning in skipped(path, "what is neither a number nor a short vector", left):
        warn(warning)
    return found


def _flattened(name: str, column: Any, left: list[str]) -> Iterator[tuple[str, Cells]]:
    import pyarrow as pa
    import pyarrow.compute as pc

    kind, types = column.type, pa.types
    if types.is_struct(kind):
        for field, part in zip(kind, column.flatten(), strict=True):
            yield from _flattened(f"{name}.{field.name}", part, left)
    elif "list<" in str(kind) and not types.is_map(kind):
        width = pc.max(pc.list_value_length(column)).as_py() or 0
        if not 0 < width <= _WIDEST:
            left.append(name)
            return
        padded = pc.list_slice(column, 0, width, return_fixed_size_list=True)
        parts = [
            part
            for i in range(width)
            for part in _flattened(f"{name}[{i}]", pc.list_element(padded, i), left)
        ]
        yield from parts if len(parts) <= _WIDEST else ()
        left += [name] * (len(parts) > _WIDEST)
    elif types.is_timestamp(kind) or types.is_duration(kind):
        ticks = column.cast(pa.int64()).cast(pa.float64(), safe=False).to_numpy(False)
        unit = "" if name.endswith(("]", ")")) else " [s]"
        yield name + unit, ticks / {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[kind.unit]
    elif types.is_string(kind) or types.is_large_string(kind) or types.is_dictionary(kind):
        yield name, tuple("" if cell is None else str(cell).strip() for cell in column.to_pylist())
    elif pa.types.is_temporal(kind):
        yield name, tuple(column.cast(pa.string()).fill_null("").to_pylist())
    elif types.is_nested(kind) or "binary" in str(kind):
        left.append(name)
    else:
        yield name, np.asarray(column.cast(pa.float64(), safe=False).to_numpy(False))
