"""`run`: an agent plays one world, from its first training level to its test."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from unmodeled._agent.event_log import Entry, Narrator
from unmodeled._agent.experience import Experience
from unmodeled._agent.registry import toolbox_for
from unmodeled._agent.time_limit import SECONDS, OutOfTime, TimeLimit
from unmodeled._api.common import PathLike, check_seconds, paths, reproducibly
from unmodeled._api.runs import run_folder
from unmodeled._api.runs.clips import Truth
from unmodeled._api.runs.names import check_playable_by_llm, find_agent, find_world, opening
from unmodeled._api.runs.result import Run, played
from unmodeled._api.runs.user_file import blaming
from unmodeled._api.tool_use.play import Play
from unmodeled._api.tool_use.saved_play import Terms
from unmodeled._files import check_file
from unmodeled._llm.provider import Provider, provider_of
from unmodeled._physics.program import Program
from unmodeled._task.simulated import SimulatedWorld
from unmodeled._task.world import OutOfStepsError
from unmodeled._worlds.solutions import Checked, check_solutions

_INTERRUPTED = "It was interrupted."


def run(
    world: str,
    *,
    agent: str = "empiric",
    llm: str | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    start_from: PathLike | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    video: PathLike | None = None,
    force: bool = False,
    narrator: Callable[[Entry], None] | None = None,
) -> Run:
    """Let an agent experiment in a world, learn its physics, and try for each level's goal.

    `world` and `agent` are built-in names, or `FILE.py:NAME`. `narrator` hears each entry of the
    journal as it is made. A run that fails its task still returns, and says so.
    With `llm`, a language model plays until it has used `max_tokens`, or `max_cost` dollars. If it
    was stopped or interrupted, the same call with the same `out` goes on from there.
    `video` names a GIF or an MP4 to write. A run that passes its `time_limit`, in seconds, or is
    interrupted, still writes its logs and report to `out`.
    """
    check_seconds("--time-limit", time_limit)
    film = _checked_video(video, force, start_from)
    if provider := provider_of(llm, max_tokens, max_cost, time_limit):
        check_playable_by_llm(agent)
        with tempfile.TemporaryDirectory() as scratch:
            terms, folder = Terms(world, seed, agent, llm), Path(out or scratch)
            return _talk(provider, terms, folder, film, force, start_from, narrator)
    limit, stopped = TimeLimit(time_limit or SECONDS), None
    with reproducibly(seed):
        if out is not None:
            run_folder.check_destination(Path(out), force=force, start_from=start_from)
        blueprint, player = find_world(world), find_agent(agent)
        program = None if start_from is None else Program.load(Path(start_from))
        with blaming(world):
            tasks, arena = blueprint.tasks(seed), blueprint.world(seed)
        program, known = opening(player, tasks, start_from) or (program, None)
        tools = toolbox_for(
            player.ablation,
            arena,
            seed,
            start_from=program,
            known=known,
            narrator=narrator,
            limit=limit,
        )
        try:
            with blaming(agent), suppress(OutOfStepsError):
                player.play(tools)
        except (OutOfTime, KeyboardInterrupt) as error:
            stopped = error
    result = Run(
        world,
        agent,
        seed,
        limit.elapsed,
        tools.progress().budget,
        played(tools.progress(), tools.experience),
        tools.model(),
        tuple(tools.models.versions),
        tuple(tools.journal.entries),
        player.ablation.outline and any(task.level.outline for task in tasks),
        stopped="" if stopped is None else str(stopped) or _INTERRUPTED,
    )
    truth = arena.truth if isinstance(arena, SimulatedWorld) else {}
    if out is not None:
        run_folder.write_folder(Path(out), result, tools.experience, truth)
    if isinstance(stopped, KeyboardInterrupt):
        raise _saying_where(stopped, out)
    _film(film, result, tools.experience, truth)
    return result


def check_world(world: str, seeds: Sequence[int]) -> list[Checked]:
    """Play the reference solution of each level, on each of these seeds."""
    blueprint = find_world(world)
    with blaming(world):
        return [level for seed in seeds for level in check_solutions(blueprint, seed)]


def _saying_where(interrupt: KeyboardInterrupt, out: PathLike | None) -> KeyboardInterrupt:
    if out is not None:
        interrupt.add_note(f"The logs and the report so far are in {out}.")
    return interrupt


def _talk(
    provider: Provider,
    terms: Terms,
    folder: Path,
    film: Path | None,
    force: bool,
    start_from: PathLike | None,
    narrator: Narrator | None,
) -> Run:
    from unmodeled._llm.conversation import converse  # It needs the extra.

    with Play.begun(terms, folder, force=force, start_from=start_from, narrator=narrator) as play:
        try:
            stopped = converse(provider, play, play.usage, play.hear)
        except KeyboardInterrupt:
            play.summarised(_INTERRUPTED)
            raise
        result = play.summarised(stopped)
        _film(film, result, play.experience, {})
        return result


def _checked_video(video: PathLike | None, force: bool, start_from: PathLike | None) -> Path | None:
    if video is None:
        return None
    from unmodeled._report.video import check_video

    check_video(path := Path(video))
    check_file(path, force=force, inputs=paths(start_from or ()), flag="--video")
    return path


def _film(path: Path | None, result: Run, experience: Experience, truth: Truth) -> None:
    """This comes last, so that the run is saved even if it fails."""
    if path:
        from unmodeled._api.runs.report import write_video

        write_video(path, result, experience, truth)
