"""`unmodeled parameters`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument

from unmodeled._cli import options
from unmodeled._cli.running import print_json, working


def parameters(
    scene: Annotated[Path, Argument(metavar="SCENE", help="MJCF or URDF.")],
    pattern: Annotated[str, Argument(metavar="PATTERN", help="Such as 'joint.*'.")] = "*",
    pd: options.Pd = None,
    json: options.Json = False,
) -> None:
    """List a scene's parameters, as --fix, --free and --prior name them."""
    with working():
        from unmodeled._api.logs.parameters import parameters
        from unmodeled._cli.screen import Screen

        found = parameters(scene, pattern, pd=options.gains(pd))
    if json:
        print_json({"parameters": {name: asdict(each) for name, each in found.items()}})
    else:
        rows = [(name, f"{p.value:.4g}", p.unit, p.fitted) for name, p in found.items()]
        Screen().table(("name", "in the scene", "unit", "fitted"), rows, numbers=(1,))
