"""`unmodeled plan`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unmodeled._cli import options
from unmodeled._cli.running import print_json, warn, working


def plan(
    folder: options.ModelFolder,
    log: Annotated[Path, Argument(metavar="LOG", help="The plan starts from its last row.")],
    goal: Annotated[
        str, Option("--goal", metavar="EXPR", help="Must hold at the end, as in 'cart.x > 0.5'.")
    ],
    horizon: Annotated[float, Option("--horizon", metavar="SECONDS", help="How long to plan for.")],
    out: Annotated[Path, Option("--out", metavar="FILE", help="The log of inputs to write.")],
    keep: options.Keep = None,
    min_chance: Annotated[
        float,
        Option("--min-chance", metavar="P", help="Below this, write no plan and exit with 3."),
    ] = 0.5,
    limit: options.Limit = None,
    slew: options.Slew = None,
    scene: options.OtherScene = None,
    keyframe: options.Keyframe = None,
    inputs: options.Inputs = None,
    ignore: options.Ignore = None,
    columns: options.Columns = None,
    units: options.Units = None,
    noise: options.Noise = None,
    plot: options.Plot = None,
    trust: options.Trust = False,
    seed: options.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Choose inputs that reach a goal. Gives their chance of success too."""
    with working():
        from unmodeled._api.model import load
        from unmodeled._api.plottable import check_plot
        from unmodeled._cli.progress import progress
        from unmodeled._cli.show import show_plan

        check_plot(plot, force=force, inputs=[out])
        with progress() as listener:
            made = load(folder, trust=trust).plan(
                log,
                goal=goal,
                keep=options.all_of(keep or []),
                horizon=horizon,
                min_chance=min_chance,
                limits=options.limits(limit or ()),
                slews=options.slews(slew),
                scene=scene,
                keyframe=keyframe,
                **options.reading(inputs, ignore, columns, units, noise),
                seed=seed,
                out=out,
                force=force,
                progress=listener,
            )
        if plot and made.success >= min_chance:
            made.plot(plot, force=force)
    warn(made.warnings)
    if json:
        print_json(made.to_json())
    if made.success < min_chance:
        print(
            f"No plan was written: the best has a chance of {made.success:.0%}, and --min-chance "
            f"is {min_chance:.0%}.",
            file=sys.stderr,
        )
        raise SystemExit(3)
    if not json:
        show_plan(made, out, plot)
