"""`unmodeled scene`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unmodeled._cli import options
from unmodeled._cli.running import print_json, printable, working

_SIZE = "The ball's diameter, the pendulum's length, the block's height or the cart's length."


def scene(
    kind: Annotated[str, Argument(metavar="KIND", help="ball, pendulum, ramp or cart.")],
    out: Annotated[Path, Option("--out", metavar="FILE.xml", help="The scene to write.")],
    size: Annotated[float | None, Option("--size", metavar="METRES", help=_SIZE)] = None,
    mass: Annotated[float, Option("--mass", metavar="KG", help="Of the thing that moves.")] = 0.1,
    angle: Annotated[float, Option("--angle", metavar="DEGREES", help="The ramp's slope.")] = 20.0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Write a first scene, to use as it is or to edit."""
    with working():
        from unmodeled._api.logs.starter_scenes import write_starter

        channels = write_starter(kind, out, size=size, mass=mass, angle=angle, force=force)
    if json:
        print_json({"file": str(out)})
    else:
        print(printable(f"Wrote {out}. Its log should have time, {channels}."))
