"""`unmodeled run`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from unmodeled._cli import options
from unmodeled._cli.running import print_json, working


def run(
    world: options.World,
    agent: Annotated[
        str,
        Option(
            "--agent", metavar="NAME", help="A built-in agent, such as oracle, or FILE.py:NAME."
        ),
    ] = "empiric",
    llm: options.Llm = None,
    max_tokens: options.MaxTokens = None,
    max_cost: options.MaxCost = None,
    start_from: Annotated[
        Path | None, Option("--start-from", metavar="model.py", help="Begin with this model file.")
    ] = None,
    out: Annotated[
        Path | None, Option("--out", metavar="DIR", help="Keep the logs, models and report here.")
    ] = None,
    video: Annotated[
        Path | None, Option("--video", metavar="FILE", help="Film the run, as a GIF or an MP4.")
    ] = None,
    time_limit: Annotated[
        float | None,
        Option("--time-limit", metavar="SECONDS", help="By default 540, or 4 hours with --llm."),
    ] = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Let an agent learn a world's physics by experiment, and reach its goals."""
    with working():
        if llm is not None:
            options.warn_unless_contained()
        from unmodeled._api.runs.run import run
        from unmodeled._cli.narration import Narration, show_run

        result = run(
            world,
            agent=agent,
            start_from=start_from,
            llm=llm,
            max_tokens=max_tokens,
            max_cost=max_cost,
            time_limit=time_limit,
            seed=seed,
            out=out,
            video=video,
            force=force,
            narrator=Narration(),
        )
    if json:
        print_json(result.to_json())
    else:
        show_run(result, out)
