"""The `unmodeled` command. Each subcommand imports the engine only when it runs."""

from typing import Annotated

import typer

from unmodeled._cli.commands.bench import bench
from unmodeled._cli.commands.check import check
from unmodeled._cli.commands.effects import effects
from unmodeled._cli.commands.export import export
from unmodeled._cli.commands.inspect import inspect
from unmodeled._cli.commands.learn import learn
from unmodeled._cli.commands.parameters import parameters
from unmodeled._cli.commands.plan import plan
from unmodeled._cli.commands.play import mcp, play, tool
from unmodeled._cli.commands.predict import predict
from unmodeled._cli.commands.run import run
from unmodeled._cli.commands.scene import scene
from unmodeled._cli.commands.suggest import suggest

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    inspect,
    parameters,
    learn,
    predict,
    plan,
    suggest,
    effects,
    export,
    scene,
    run,
    check,
    bench,
    play,
    mcp,
):
    app.command()(command)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(tool)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"unmodeled {version('unmodeled')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Learn the physics that a MuJoCo scene is missing, as readable code, and plan with it."""


def main() -> None:
    app(prog_name="unmodeled")
