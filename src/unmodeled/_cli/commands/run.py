"""`unmodeled run`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unmodeled._cli import options
from unmodeled._cli.running import print_json, working
from unmodeled._errors import InputError

_WORLDS = "domino, bridge, balloons, boil, fan, fan-domino, pusher or FILE.py:NAME."


def run(
    world: Annotated[str, Argument(metavar="WORLD", help=_WORLDS)],
    agent: Annotated[
        str, Option("--agent", metavar="NAME", help="empiric, oracle or FILE.py:NAME.")
    ] = "empiric",
    llm: Annotated[
        str | None, Option("--llm", metavar="PROVIDER:NAME", help="Not in this version.")
    ] = None,
    start_from: Annotated[
        Path | None, Option("--start-from", metavar="model.py", help="Begin with this model file.")
    ] = None,
    out: Annotated[
        Path | None, Option("--out", metavar="DIR", help="Keep the logs, models and report here.")
    ] = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Let an agent learn a world's physics by experiment, and reach its goals."""
    with working():
        if llm is not None:
            raise InputError(
                f"--llm {llm}: this version of unmodeled has no language model support. "
                "Remove the option: the built-in agent needs none."
            )
        from unmodeled._api.run import run
        from unmodeled._cli.narration import Narration, show_run

        result = run(
            world,
            agent=agent,
            start_from=start_from,
            seed=seed,
            out=out,
            force=force,
            narrator=Narration(),
        )
    if json:
        print_json(result.to_json())
    else:
        show_run(result, out)
