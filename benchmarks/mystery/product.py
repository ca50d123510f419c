"""Runs the `unmodeled` command on a task, in a folder that holds nothing of the truth."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.mystery.folder import Table, Task, read_table, write_table

INSTALLED = str(Path(sys.executable).with_name("unmodeled"))


class ProductError(Exception):
    """The command failed, or ran out of time."""


@dataclass(frozen=True)
class Product:
    command: tuple[str, ...] = (INSTALLED,)
    timeout: float = 600.0

    def learn(self, task: Task, options: list[str], work: Path) -> dict[str, Any]:
        """Write work/model, and return what `learn` says of it."""
        logs = _write(work, "train", task.train)
        if task.scene:
            shutil.copyfile(task.scene, work / "scene.xml")
        return self._run(["learn", *logs, *options, "--out", "model"], work)

    def predict(self, task: Task, work: Path) -> list[Table]:
        logs = _write(work, "test", task.queries)
        self._run(
            ["predict", "model", *logs, "--after", str(task.after), "--out", "forecast"], work
        )
        return [read_table(work / "forecast" / name) for name in logs]

    def _run(self, words: list[str], work: Path) -> dict[str, Any]:
        command = [*self.command, *words, "--json"]
        try:
            done = subprocess.run(
                command, cwd=work, capture_output=True, text=True, timeout=self.timeout
            )
        except subprocess.TimeoutExpired as error:
            raise ProductError(f"{words[0]} took over {self.timeout:g} s") from error
        if done.returncode:
            last = done.stderr.strip().rpartition("\n")[2]
            raise ProductError(f"{words[0]} exited with {done.returncode}: {last[:200]}")
        return json.loads(done.stdout)


def _write(work: Path, stem: str, logs: list[Table]) -> list[str]:
    work.mkdir(parents=True, exist_ok=True)
    names = [f"{stem}{number + 1}.csv" for number in range(len(logs))]
    for name, log in zip(names, logs, strict=True):
        write_table(work / name, log)
    return names


def mechanism_parameters(learned: dict[str, Any]) -> int:
    """How many of the fitted parameters belong to mechanisms, and not to the engine."""
    owners = tuple(f"{mechanism['name']}." for mechanism in learned["mechanisms"])
    return sum(name.startswith(owners) for name in learned["parameters"])
