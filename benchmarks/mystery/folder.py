"""Reads a case's folder, and judges a forecast of its test logs."""

import csv
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Table = dict[str, np.ndarray]  # Columns by header. An empty cell is NaN.


def read_table(path: Path) -> Table:
    with path.open(newline="") as file:
        header, *rows = csv.reader(file)
    cells = np.array([[float(cell or "nan") for cell in row] for row in rows])
    return dict(zip(header, cells.T, strict=True))


def write_table(path: Path, table: Table) -> None:
    rows = np.column_stack(list(table.values()))
    lines = [",".join("" if np.isnan(x) else f"{x:.6g}" for x in row) for row in rows]
    path.write_text("\n".join([",".join(table), *lines]) + "\n")


@dataclass(frozen=True)
class Task:
    """All that a learner may know of a case. Queries have no measurements past `after`."""

    scene: Path | None
    inputs: list[str]
    scored: list[str]
    after: float
    train: list[Table]
    queries: list[Table]

    @property
    def measured(self) -> list[str]:
        return [name for name in self.train[0] if name != "time" and name not in self.inputs]


@dataclass(frozen=True)
class Folder:
    path: Path
    facts: dict[str, Any]

    @classmethod
    def open(cls, path: Path) -> "Folder":
        facts = tomllib.loads((path / "case.toml").read_text())
        if "seed" not in facts:
            raise ValueError(f"{path} was not written by `generate`: its case.toml has no seed")
        return cls(path, facts)

    @property
    def null(self) -> bool:
        return not self.facts["laws"]

    def logs(self, part: str) -> list[Table]:
        return [read_table(path) for path in sorted((self.path / part).glob("*.csv"))]

    def task(self, train: list[Table], test: list[Table]) -> Task:
        inputs, after = self.facts["inputs"], self.facts["after"]
        queries = [
            {
                name: np.where((log["time"] <= after) | (name in ("time", *inputs)), values, np.nan)
                for name, values in log.items()
            }
            for log in test
        ]
        scene = self.path / "scene.xml"
        scored = self.facts["scored"]
        return Task(scene if scene.exists() else None, inputs, scored, after, train, queries)

    def rmse(self, forecasts: list[Table], logs: list[Table]) -> float:
        """Over the scored channels past `after`. It is NaN if a forecast has a hole there."""
        errors = [
            (forecast[name] - log[name])[log["time"] > self.facts["after"]]
            for forecast, log in zip(forecasts, logs, strict=True)
            for name in self.facts["scored"]
        ]
        return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))


def find(paths: list[Path]) -> list[Folder]:
    """Each path is a case, or a folder of cases."""
    folders = []
    for path in paths:
        found = sorted([*path.glob("case.toml"), *path.glob("*/case.toml")])
        if not found:
            raise ValueError(f"{path} holds no case.toml. Write cases with `generate`")
        folders += [Folder.open(file.parent.resolve()) for file in found]
    return folders
