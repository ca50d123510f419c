"""`unmodeled learn`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from unmodeled._cli import options
from unmodeled._cli.running import print_json, warn, working


def learn(
    logs: options.Logs,
    out: Annotated[Path, Option("--out", metavar="MODEL", help="The folder to write.")],
    scene: options.Scene = None,
    keyframe: options.Keyframe = None,
    inputs: options.Inputs = None,
    ignore: options.Ignore = None,
    columns: options.Columns = None,
    units: options.Units = None,
    noise: options.Noise = None,
    fps: options.Fps = None,
    scale: options.Scale = None,
    origin: options.Origin = None,
    up: options.Up = None,
    quaternions: options.Quaternions = None,
    pd: options.Pd = None,
    interpolate: Annotated[
        options.Texts,
        Option("--interpolate", metavar="INPUT", help="It is a smooth signal that was sampled."),
    ] = None,
    hold: Annotated[
        options.Texts, Option("--hold", metavar="INPUT", help="It holds from each row to the next.")
    ] = None,
    substeps: Annotated[
        int | None, Option("--substeps", metavar="N", help="Steps for each timestep or row.")
    ] = None,
    delay: Annotated[
        str | None, Option("--delay", metavar="SIDE", help="What is late: commands or sensors.")
    ] = None,
    start_from: Annotated[
        Path | None,
        Option(
            "--start-from",
            metavar="model.py",
            help="Begin with this model file, or update this model folder.",
        ),
    ] = None,
    trust: options.Trust = False,
    no_search: Annotated[bool, Option("--no-search", help="Only fit. Add no mechanism.")] = False,
    fix: Annotated[
        options.Texts,
        Option("--fix", metavar="PARAMETER[=VALUE]", help="Hold it still. * is any text."),
    ] = None,
    free: Annotated[
        options.Texts, Option("--free", metavar="PARAMETER", help="Also fit it. * is any text.")
    ] = None,
    prior: Annotated[
        options.Texts,
        Option("--prior", metavar="PARAMETER=LO:HI", help="Where it lies, nine times in ten."),
    ] = None,
    llm: options.Llm = None,
    max_tokens: options.MaxTokens = None,
    max_cost: options.MaxCost = None,
    budget: Annotated[
        float | None, Option("--budget", metavar="SECONDS", help="Finish in about this time.")
    ] = None,
    effort: Annotated[
        float, Option("--effort", metavar="FACTOR", help="Do so many times the usual work.")
    ] = 1.0,
    seed: options.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Learn what the scene is missing from logs, and write a model."""
    with working():
        if llm is not None:
            options.warn_unless_contained()
        from unmodeled._api.learn.learning import learn
        from unmodeled._cli.progress import EarlyWarnings, progress
        from unmodeled._cli.show import show_model

        with progress() as listener:
            model = learn(
                logs,
                scene=scene,
                keyframe=keyframe,
                **options.reading(inputs, ignore, columns, units, noise),
                **options.tracking(fps, scale, origin, up, quaternions, pd),
                interpolate=interpolate or (),
                hold=hold or (),
                substeps=substeps,
                delay=delay,
                start_from=start_from,
                trust=trust,
                search=not no_search,
                fix=options.fixed(fix or ()),
                free=free or (),
                budget=budget,
                effort=effort,
                priors=options.limits(prior or (), "--prior"),
                llm=llm,
                max_tokens=max_tokens,
                max_cost=max_cost,
                seed=seed,
                out=out,
                force=force,
                progress=(early := EarlyWarnings(listener)),
            )
    warn([warning for warning in model.warnings if warning not in early.told])
    if json:
        print_json(model.to_json())
    else:
        show_model(model, out)
