"""`run`: an agent plays one world, from its first training level to its test."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from unmodeled._agent.journal import Entry
from unmodeled._agent.oracle import oracle
from unmodeled._agent.results import Version
from unmodeled._agent.toolbox import Toolbox
from unmodeled._api import run_folder
from unmodeled._api.run_names import find_agent, find_world
from unmodeled._api.work import PathLike, reproducibly
from unmodeled._errors import InputError
from unmodeled._physics.program import Program


@dataclass(frozen=True)
class Played:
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
    """`models` has every version that was written, and `model` is the one in use at the end."""

    world: str
    agent: str
    seed: int
    seconds: float
    budget: int
    levels: tuple[Played, ...]
    model: Version
    models: tuple[Version, ...]
    journal: tuple[Entry, ...]
    outline: bool = False

    @property
    def solved(self) -> bool:
        return all(level.solved for level in self.levels)

    @property
    def steps(self) -> int:
        return sum(level.steps for level in self.levels)

    def to_json(self) -> dict[str, Any]:
        return {
            "world": self.world,
            "agent": self.agent,
            "seed": self.seed,
            "solved": self.solved,
            "steps": self.steps,
            "seconds": round(self.seconds, 1),
            "llm": None,
            "outline": self.outline,
            "levels": [asdict(level) for level in self.levels],
            "mechanisms": [{"name": n, "summary": s} for n, s in self.model.mechanisms.items()],
        }


def run(
    world: str,
    *,
    agent: str = "empiric",
    start_from: PathLike | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
    narrator: Callable[[Entry], None] | None = None,
) -> Run:
    """Let an agent experiment in a world, learn its physics, and try for each level's goal.

    `world` and `agent` are built-in names, or `FILE.py:NAME`. `narrator` hears each entry of the
    journal as it is made. A run that fails its task still returns, and says so.
    """
    began = time.monotonic()
    with reproducibly(seed):
        if out is not None:
            run_folder.check_destination(Path(out), force=force, start_from=start_from)
        blueprint, play = find_world(world), find_agent(agent)
        program = None if start_from is None else Program.load(Path(start_from))
        known, tasks = None, blueprint.tasks(seed)
        if play is oracle:
            if program:
                raise InputError("The oracle has the true model already. Leave out --start-from.")
            program = tasks[0].program
            known = {name: value for task in tasks for name, value in task.values.items()}
        played = blueprint.world(seed)
        tools = Toolbox(played, seed, start_from=program, known=known, narrator=narrator)
        play(tools)
    progress, notebook = tools.progress(), tools.notebook
    levels = (
        Played(
            **asdict(level),
            switches=notebook.switched_on(level.name),
            final=notebook.last_seen(level.name),
        )
        for level in progress.levels
    )
    result = Run(
        world,
        agent,
        seed,
        time.monotonic() - began,
        progress.budget,
        tuple(levels),
        tools.model(),
        tuple(tools.models.versions),
        tuple(tools.journal.entries),
        any(task.level.outline for task in tasks),
    )
    if out is not None:
        run_folder.write_folder(Path(out), result.to_json(), tools)
    return result
