"""`run`: an agent plays one world, from its first training level to its test."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from unmodeled._agent.journal import Entry, Narrator
from unmodeled._agent.oracle import oracle
from unmodeled._agent.toolbox import Toolbox
from unmodeled._api import run_folder
from unmodeled._api.play import Play
from unmodeled._api.run_names import find_agent, find_world
from unmodeled._api.run_result import Run, played
from unmodeled._api.saved_play import Terms
from unmodeled._api.work import PathLike, reproducibly
from unmodeled._errors import InputError
from unmodeled._llm.speaker import Speaker, speaker
from unmodeled._physics.program import Program


def run(
    world: str,
    *,
    agent: str = "empiric",
    llm: str | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    start_from: PathLike | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
    narrator: Callable[[Entry], None] | None = None,
) -> Run:
    """Let an agent experiment in a world, learn its physics, and try for each level's goal.

    `world` and `agent` are built-in names, or `FILE.py:NAME`. `narrator` hears each entry of the
    journal as it is made. A run that fails its task still returns, and says so.
    With `llm`, a language model plays until it has used `max_tokens`, or `max_cost` dollars. If it
    was stopped or interrupted, the same call with the same `out` goes on from there.
    """
    if talker := speaker(llm, max_tokens, max_cost):
        if agent != "empiric":
            raise InputError(f"--agent {agent} has no form with a language model. Leave one out.")
        with tempfile.TemporaryDirectory() as scratch:
            terms, folder = Terms(world, seed, agent, llm), Path(out or scratch)
            return _talk(talker, terms, folder, force, start_from, narrator)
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
        tools = Toolbox(
            blueprint.world(seed), seed, start_from=program, known=known, narrator=narrator
        )
        play(tools)
    result = Run(
        world,
        agent,
        seed,
        time.monotonic() - began,
        tools.progress().budget,
        played(tools.progress(), tools.notebook),
        tools.model(),
        tuple(tools.models.versions),
        tuple(tools.journal.entries),
        any(task.level.outline for task in tasks),
    )
    if out is not None:
        run_folder.write_folder(Path(out), result, tools.notebook)
    return result


def _talk(
    talker: Speaker,
    terms: Terms,
    folder: Path,
    force: bool,
    start_from: PathLike | None,
    narrator: Narrator | None,
) -> Run:
    with Play.begun(terms, folder, force=force, start_from=start_from, narrator=narrator) as play:
        stopped = talker.work(play, play.usage, play.hear)
        return play.written_up(stopped)
