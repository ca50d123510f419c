"""`unmodeled suggest`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from unmodeled._cli import options
from unmodeled._cli.running import print_json, warn, working
from unmodeled._errors import InputError


def suggest(
    horizon: Annotated[float, Option("--horizon", metavar="SECONDS", help="How long it lasts.")],
    out: Annotated[Path, Option("--out", metavar="FILE", help="The log of inputs to write.")],
    folder: Annotated[
        Path | None, Argument(metavar="MODEL", help="Leave it out for a first experiment.")
    ] = None,
    log: Annotated[
        Path | None, Argument(metavar="LOG", help="It starts from its last row.")
    ] = None,
    rate: Annotated[
        float | None,
        Option("--rate", metavar="HZ", help="The rows a second of a first experiment."),
    ] = None,
    pd: options.Pd = None,
    goal: Annotated[
        str | None, Option("--goal", metavar="EXPR", help="Learn only what bears on this goal.")
    ] = None,
    keep: options.Keep = None,
    limit: options.Limit = None,
    slew: options.Slew = None,
    scene: options.Scene = None,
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
    """Choose the experiment that would teach most."""
    with working():
        from unmodeled._api.model import load
        from unmodeled._api.plan.first_experiment import first_experiment
        from unmodeled._api.plottable import check_plot
        from unmodeled._cli.progress import progress
        from unmodeled._cli.show import show_suggestion

        check_plot(plot, force=force, inputs=[out])
        shared: dict[str, Any] = {"horizon": horizon, "limits": options.limits(limit or ())}
        shared |= {"slews": options.slews(slew), "keyframe": keyframe, "seed": seed}
        with progress() as listener:
            shared |= {"out": out, "force": force, "progress": listener}
            if folder and log and rate is None and not pd:
                made = load(folder, trust=trust).suggest(
                    log,
                    goal=goal,
                    keep=options.all_of(keep or []),
                    scene=scene,
                    **options.reading(inputs, ignore, columns, units, noise),
                    **shared,
                )
            elif scene and rate is not None and not (folder or goal or keep):
                made = first_experiment(scene, rate=rate, pd=options.gains(pd), **shared)
            else:
                raise InputError(
                    "Give MODEL and LOG, with any --goal and --keep. For a first experiment, give "
                    "instead --scene FILE and --rate HZ, with any --pd."
                )
        if plot:
            made.plot(plot, force=force)
    warn(made.warnings)
    if json:
        print_json(made.to_json())
    else:
        show_suggestion(made, out, plot)
