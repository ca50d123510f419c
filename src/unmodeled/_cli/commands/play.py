"""`unmodeled play`, `tool` and `mcp`: a world that someone else plays."""

import tempfile
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from unmodeled._cli import options
from unmodeled._cli.running import print_json, printable, working
from unmodeled._errors import require

_Outline = Annotated[bool, Option("--outline", help="Show a level's outline, where it has one.")]
_OUT = "The run's folder. An unfinished run in it is taken up."


def play(
    world: options.World,
    out: Annotated[Path, Option("--out", metavar="DIR", help=_OUT)],
    outline: _Outline = False,
    seed: options.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Begin a run that you play with `unmodeled tool`, and print the prompt."""
    with working():
        from unmodeled._api.tool_use import daemon
        from unmodeled._api.tool_use.play import Play
        from unmodeled._api.tool_use.saved_play import Terms
        from unmodeled._cli.tool_arguments import manual

        options.warn_unless_contained()
        daemon.dismiss(out)
        with Play.begun(Terms(world, seed, outline=outline), out, force=force) as begun:
            prompt = f"{begun.prompt}\n\n{manual(begun.tools, out)}"
    print_json({"prompt": prompt}) if json else print(printable(prompt))


def tool(
    context: Context,
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder that play made.")],
    json: options.Json = False,
) -> None:
    """Use one tool in a run: DIR NAME [ARGUMENTS]. With no name, list the tools."""
    with working():
        from unmodeled._cli.tool_arguments import use

        text, picture = use(folder, context.args)
    if json:
        print_json({"text": text, "picture": picture and str(picture)})
    else:
        print(printable(text + (f"\nThe picture is {picture}" if picture else "")))


def mcp(
    world: options.World,
    out: Annotated[Path | None, Option("--out", metavar="DIR", help=_OUT)] = None,
    outline: _Outline = False,
    seed: options.Seed = 0,
    force: options.Force = False,
) -> None:
    """Serve a world's tools to a coding agent, over the Model Context Protocol."""
    with working(divert=False), tempfile.TemporaryDirectory() as scratch:
        require("mcp", "unmodeled mcp", "mcp")
        from unmodeled._api.tool_use.play import Play
        from unmodeled._api.tool_use.saved_play import Terms
        from unmodeled._tools.mcp_server import serve

        options.warn_unless_contained()
        terms = Terms(world, seed, outline=outline)
        with Play.begun(terms, out or Path(scratch), force=force) as begun:
            serve(begun)
            begun.summarised()
