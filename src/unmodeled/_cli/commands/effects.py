"""`unmodeled effects`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unmodeled._cli import options
from unmodeled._cli.running import print_json, warn, working


def effects(
    folder: options.ModelFolder,
    log: Annotated[Path, Argument(metavar="LOG", help="Its inputs are the action.")],
    over: Annotated[
        list[str], Option("--over", metavar="CHANNEL=LO:HI", help="Starts to try. Once or twice.")
    ],
    plot: Annotated[Path, Option("--plot", metavar="FILE", help="The map: PNG, SVG or PDF.")],
    scene: options.OtherScene = None,
    trust: options.Trust = False,
    seed: options.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Map what one action does from a grid of starts, and how sure that is."""
    with working():
        from unmodeled._api.model import load
        from unmodeled._api.plottable import check_plot

        check_plot(plot, force=force)
        made = load(folder, trust=trust).effects(
            log, over=options.limits(over, "--over"), scene=scene, seed=seed
        )
        made.plot(plot, force=force)
    warn(made.warnings)
    if json:
        print_json(made.to_json())
    else:
        print(f"The map is in {plot}.")
