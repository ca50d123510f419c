"""`unmodeled predict`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from unmodeled._cli import options
from unmodeled._cli.running import print_json, warn, working


def predict(
    folder: options.ModelFolder,
    logs: options.Logs,
    out: Annotated[Path, Option("--out", metavar="DIR", help="The folder for the forecasts.")],
    after: Annotated[
        float | None,
        Option(
            "--after",
            metavar="SECONDS",
            help="See measurements for this long. By default, just enough to fix the start.",
        ),
    ] = None,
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
    """Forecast logs from their inputs and first rows, with 90% bands."""
    with working():
        from unmodeled._api.model import load
        from unmodeled._api.plottable import check_plot
        from unmodeled._cli.show import show_prediction

        check_plot(plot, force=force, inputs=[out])
        model = load(folder, trust=trust)
        prediction = model.predict(
            logs,
            after=after,
            scene=scene,
            keyframe=keyframe,
            **options.reading(inputs, ignore, columns, units, noise),
            seed=seed,
            out=out,
            force=force,
        )
        if plot:
            prediction.plot(plot, force=force)
    warn(prediction.warnings)
    if json:
        print_json(prediction.to_json())
    else:
        show_prediction(prediction, model, plot)
