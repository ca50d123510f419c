"""What a run amounts to."""

from dataclasses import asdict, dataclass
from typing import Any

from unmodeled._agent.event_log import Entry
from unmodeled._agent.experience import Experience
from unmodeled._agent.results import Version
from unmodeled._llm.usage import Usage
from unmodeled._task.world import Progress


@dataclass(frozen=True)
class LevelSummary:
    """One level. `switches` counts how often each was turned on.

    `final` has the last measured positions and readings, or nothing if the agent never acted.
    """

    name: str
    test: bool
    solved: bool
    steps: int
    switches: dict[str, int]
    final: dict[str, float]


@dataclass(frozen=True)
class Run:
    """`models` has every version that was written, and `model` is the one in use at the end.

    `stopped` says why it did not play to the end, if it did not.
    """

    world: str
    agent: str
    seed: int
    seconds: float
    budget: int
    levels: tuple[LevelSummary, ...]
    model: Version
    models: tuple[Version, ...]
    journal: tuple[Entry, ...]
    outline: bool = False
    llm: str | None = None
    usage: Usage | None = None
    stopped: str = ""

    @property
    def solved(self) -> bool:
        return all(level.solved for level in self.levels)

    @property
    def steps(self) -> int:
        return sum(level.steps for level in self.levels)

    def _repr_html_(self) -> str:
        from unmodeled._report.templates import render

        return render("summary.html", run=self)

    def to_json(self) -> dict[str, Any]:
        talk = {"usage": asdict(self.usage)} if self.usage else {}
        return {
            "world": self.world,
            "agent": self.agent,
            "seed": self.seed,
            "solved": self.solved,
            "steps": self.steps,
            "seconds": round(self.seconds, 1),
            "llm": self.llm,
            "outline": self.outline,
            "levels": [asdict(level) for level in self.levels],
            "mechanisms": [{"name": n, "summary": s} for n, s in self.model.mechanisms.items()],
            "stopped": self.stopped,
            **talk,
        }


def played(progress: Progress, experience: Experience) -> tuple[LevelSummary, ...]:
    return tuple(
        LevelSummary(
            **asdict(level),
            switches=experience.switched_on(level.name),
            final=experience.last_seen(level.name),
        )
        for level in progress.levels
    )
