"""LeRobot's data sets: Parquet files, whose vectors `meta/info.json` names."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from unmodeled._errors import InputError
from unmodeled._logs.headers import HeaderReader
from unmodeled._logs.names import SceneNames
from unmodeled._logs.parsers import parquet
from unmodeled._logs.table import Cells, Table, reading

_INFO = Path("meta", "info.json")
_PARTS = {"observation.state": "pos", "observation.velocity": "vel", "observation.effort": "effort"}
_BOOKKEEPING = ("index", "task_index", "next.done", "next.reward", "next.success")


def root_of(path: Path) -> Path | None:
    """The data set that is this folder, or that holds this file."""
    folders = [path] if path.is_dir() else list(path.absolute().parents)[:3]
    return next((folder for folder in folders if (folder / _INFO).is_file()), None)


def tables(path: Path, headers: HeaderReader, warn: Callable[[str], None]) -> list[Table]:
    with reading(info := (root_of(path) or path) / _INFO, "LeRobot's description"):
        features = json.loads(info.read_bytes())["features"]
        listed = {name: feature.get("names") for name, feature in features.items()}
    files = sorted(path.glob("data/**/*.parquet")) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} has no Parquet file under data. Download its episodes first.")
    found = []
    for file in files:
        columns, inputs = list[tuple[str, Cells]](), list[bool]()
        for feature, parts in parquet.columns(file, warn):
            if feature not in _BOOKKEEPING:
                columns += _named(feature, parts, listed.get(feature), headers.scene)
                inputs += [feature.partition(".")[0] == "action"] * len(parts)
        table = Table.of(path, columns, f"{file.parent.name}-{file.stem}" * (len(files) > 1))
        commands = (header for header, own in zip(table.headers, inputs, strict=True) if own)
        found.append(replace(table, inputs=frozenset(commands)))
    return found


def _named(
    feature: str, parts: list[tuple[str, Cells]], names: Any, scene: SceneNames | None
) -> Iterator[tuple[str, Cells]]:
    """Names tell one feature's components apart at best, so the feature decides what they are."""
    names = next(iter(names.values()), None) if isinstance(names, dict) else names
    if not isinstance(names, list) or len(names) != len(parts):
        yield from parts
        return
    for name, (_, cells) in zip(map(str, names), parts, strict=True):
        joint, part = name.removesuffix(".pos"), _PARTS.get(feature)
        if feature == "action":
            yield f"{scene.driver(joint) if scene else joint}.ctrl", cells
        elif part:
            yield joint if "." in joint else f"{joint}.{part}", cells
        else:
            yield f"{feature.removeprefix('observation.')}.{name}", cells
