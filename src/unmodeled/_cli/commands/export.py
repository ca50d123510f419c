"""`unmodeled export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from unmodeled._cli import options
from unmodeled._cli.running import print_json, warn, working


def export(
    folder: options.ModelFolder,
    out: Annotated[Path, Option("--out", metavar="FILE.xml", help="The scene to write.")],
    draws: Annotated[
        int, Option("--draws", metavar="N", help="Also write this many, drawn from the belief.")
    ] = 0,
    trust: options.Trust = False,
    seed: options.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Write MJCF with the fitted values, and the mechanisms that it can express."""
    with working():
        from unmodeled._api.model import load
        from unmodeled._cli.show import show_export

        exported = load(folder, trust=trust).export(out, draws=draws, seed=seed, force=force)
    warn(exported.warnings)
    if json:
        print_json(exported.to_json())
    else:
        show_export(exported)
