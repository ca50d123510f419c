"""A scene with training and test logs, in a folder with a `case.toml`."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import unmodeled
from benchmarks.mystery.folder import Table, read_table


@dataclass(frozen=True)
class Case:
    """A forecast sees a test log's first `after` seconds, and is judged on `scored` channels."""

    path: Path
    inputs: list[str]
    after: float
    scored: list[str]

    @classmethod
    def open(cls, path: Path) -> "Case":
        facts = tomllib.loads((path / "case.toml").read_text())
        options = facts["options"]
        inputs = [options[i + 1] for i, flag in enumerate(options) if flag == "--input"]
        return cls(path, inputs, facts["after"], facts["scored"])

    @property
    def scene(self) -> Path:
        return self.path / "scene.xml"

    def files(self, part: str = "train") -> list[Path]:
        return sorted((self.path / part).glob("*.csv"))

    def logs(self, part: str = "train") -> list[Table]:
        return [read_table(path) for path in self.files(part)]

    def learn(self, logs: list[Path] | None = None, **options: Any) -> unmodeled.Model:
        files = logs or self.files()
        return unmodeled.learn(files, scene=self.scene, inputs=self.inputs, **options)
