"""`play.json`: all that is needed to take up a run that is played through tools."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from unmodeled._errors import InputError
from unmodeled._files import write_files

FORMAT = 1
STATE, TRANSCRIPT = "play.json", "transcript.jsonl"


@dataclass(frozen=True)
class Terms:
    """What is played, and by whom. `outline` lets the player see a level's outline."""

    world: str
    seed: int = 0
    agent: str = "outside"
    llm: str | None = None
    outline: bool = False


@dataclass
class Saved:
    """The world is deterministic, so `moves` restore it. `rehearsed` has this episode's calls."""

    terms: Terms
    moves: list[dict[str, Any]] = field(default_factory=list)
    versions: list[dict[str, Any]] = field(default_factory=list)
    present: int = 0
    journal: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    rehearsed: list[str] = field(default_factory=list)
    usage: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0.0
    finished: bool = False

    @classmethod
    def read(cls, folder: Path) -> "Saved":
        path = folder / STATE
        if not path.is_file():
            raise InputError(
                f"{folder} holds no run to play. Begin one with `unmodeled play WORLD --out DIR`."
            )
        try:
            stored = json.loads(path.read_bytes())
            if (written := stored.pop("format")) == FORMAT:
                return cls(**{**stored, "terms": Terms(**stored["terms"])})
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is damaged: {error}. Begin again with --force.") from None
        raise InputError(f"{path} has format {written}, and not {FORMAT}. Upgrade unmodeled.")

    def write(self, folder: Path) -> None:
        stored = {"format": FORMAT, **vars(self), "terms": asdict(self.terms)}
        write_files(folder, {STATE: json.dumps(stored).encode()})
