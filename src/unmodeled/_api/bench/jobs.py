"""One run to play, and the row that records it."""

import hashlib
import json
import math
import platform
import re
import subprocess
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from unmodeled._api.runs.user_file import code_of, names_a_file
from unmodeled._errors import InputError
from unmodeled._worlds.registry import version_of

FORMAT = 1
Row = dict[str, Any]


@dataclass(frozen=True)
class Job:
    world: str
    agent: str
    seed: int
    llm: str | None = None
    timeout: float | None = None

    @property
    def entrant(self) -> str:
        return f"{self.agent}@{self.llm}" if self.llm else self.agent

    @property
    def name(self) -> str:
        """For its files. Names that must be simplified get a digest, so that they stay apart."""
        whole = f"{self.world}_{self.entrant}_{self.seed}"
        if re.fullmatch(r"[a-z-]+_[a-z-]+_\d+", whole):
            return whole
        return f"{re.sub(r'[^A-Za-z0-9]+', '-', whole)[-80:].strip('-')}_{_digest(whole)}"

    def crashed(self, cause: str, seconds: float) -> Row:
        told = {"world": self.world, "agent": self.agent, "seed": self.seed, "llm": self.llm}
        lost = {"solved": False, "steps": 0, "outline": False, "levels": [], "mechanisms": []}
        return {**told, **lost, "seconds": round(seconds, 1), "error": cause}

    def stopped(self, seconds: float) -> Row:
        cause = f"it was stopped at the time limit of {self.timeout:g} s"
        return {**self.crashed(cause, seconds), "timeout": self.timeout}


def code_version(name: str) -> str:
    """Of a built-in world, or a digest of a user's code less its comments and layout."""
    return _digest(code_of(name)) if names_a_file(name) else version_of(name)


def provenance() -> dict[str, Any]:
    """`commit` is None for an installed package, and ends in -dirty if files were changed."""
    root, commit = Path(__file__).resolve().parents[4], None
    if (root / ".git").exists() and (root / "src" / "unmodeled").is_dir():
        asked = ["git", "-C", str(root), "describe", "--always", "--dirty", "--exclude=*"]
        try:
            commit = subprocess.run(asked, capture_output=True, text=True).stdout.strip() or None
        except OSError:
            commit = None
    versions = {name: version(name) for name in ("unmodeled", "mujoco", "numpy", "scipy")}
    return {"commit": commit, "versions": {**versions, "python": platform.python_version()}}


def read_row(path: Path, versions: Row, timeout: float | None) -> Row | None:
    """None for a crash of an agent that has changed since, or a run stopped before `timeout`."""
    try:
        row = json.loads(path.read_bytes())
        newer, failed = row["format"] > FORMAT, row["error"]
        row["solved"], row["steps"], row["seconds"]
        cut_short = row.get("timeout", math.inf) < (timeout or math.inf)
    except (OSError, ValueError, LookupError, TypeError):
        raise InputError(
            f"{path} is not a result. Delete it, and its run is played again."
        ) from None
    if newer:
        raise InputError(f"{path} was written by a later version of unmodeled. Upgrade.")
    for kind in ("world", "agent"):
        if row.get(key := f"{kind}_version") != versions.get(key):
            if failed and kind == "agent":
                return None
            raise InputError(f"{path} is from another version of {row[kind]}. Change --out.")
    return None if cut_short else dict(row)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]
