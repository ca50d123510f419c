"""The story of a run, told as it happens."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from unmodeled._task.world import World

Kind = Literal["level", "thought", "skill", "outcome", "surprise", "model", "usage"]


@dataclass(frozen=True)
class Entry:
    """`step` counts from the start of the run."""

    step: int
    level: str
    kind: Kind
    text: str


Narrator = Callable[[Entry], None]


class EventLog:
    def __init__(self, world: World, narrator: Narrator | None = None) -> None:
        self._world, self._narrator = world, narrator
        self.entries: list[Entry] = []

    def tell(self, kind: Kind, text: str) -> None:
        entry = Entry(self._world.progress().steps, self._world.describe().name, kind, text)
        self.entries.append(entry)
        if self._narrator:
            self._narrator(entry)
