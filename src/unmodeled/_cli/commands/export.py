"""`unmodeled export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from unmodeled._cli import options
from unmodeled._cli.running import print_json, warn, working


def export(
    folder: options.ModelFolder,
    out: Annotated[Path, Option("--out", metavar="PATH", help="FILE.xml, or with --to a folder.")],
    to: Annotated[
        str | None,
        Option("--to", metavar="SIMULATOR", help="mujoco, mjx or warp: all of it, as code."),
    ] = None,
    scene: options.OtherScene = None,
    draws: Annotated[
        int, Option("--draws", metavar="N", help="Draws from the belief: files, or rows.")
    ] = 0,
    trust: options.Trust = False,
    seed: options.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Write the model as MJCF, as far as that goes, or whole, as code for a simulator."""
    with working():
        from unmodeled._api.model import load
        from unmodeled._cli.show import show_export

        exported = load(folder, trust=trust).export(
            out, to=to, scene=scene, draws=draws, seed=seed, force=force
        )
    warn(exported.warnings)
    if json:
        print_json(exported.to_json())
    else:
        show_export(exported, as_code=to is not None)
