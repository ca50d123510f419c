"""`learn`: from a scene and logs to a model."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeGuard

import numpy as np

from unmodeled._api import folder
from unmodeled._api.edits import current_belief
from unmodeled._api.model import Model
from unmodeled._api.reading import open_scene, overlaid, reading_options
from unmodeled._api.record import Record
from unmodeled._api.training import switches, training_data
from unmodeled._api.work import PathLike, Paths, check_seconds, names, paths, reproducibly
from unmodeled._discovery import learn as discovery
from unmodeled._inference.belief import Belief
from unmodeled._inference.budget import Budget
from unmodeled._inference.data import Data
from unmodeled._inference.forecast import Forecast, forecast, rows_seen
from unmodeled._logs.read import read_logs
from unmodeled._physics.program import Program
from unmodeled._physics.restate import restated
from unmodeled._report.findings import Findings, forecast_errors

_CHECKING_DRAWS = 24
_SHARE_SEEN = 0.1
# The share of the job that is done once the forecasts are checked.
_CHECKED = 0.97


def learn(
    logs: Paths,
    *,
    scene: PathLike | None = None,
    keyframe: str | None = None,
    inputs: Iterable[str] = (),
    ignore: Iterable[str] = (),
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    noise: Mapping[str, float] | None = None,
    start_from: PathLike | None = None,
    search: bool = True,
    fix: Mapping[str, float | None] | Iterable[str] = (),
    free: Iterable[str] = (),
    budget: float | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
    progress: Callable[[str, float], None] | None = None,
) -> Model:
    """Find the physics that `scene` lacks, and infer its parameters and the engine's own.

    `start_from` is a model file, or a model folder to bring up to date with these logs.
    `fix` holds parameters still, at a given value or at their own. `budget` is in seconds.
    `progress` is called with the present stage and the share of the work that is done.
    """
    check_seconds("--budget", budget)
    allowance, files = Budget(budget, progress), paths(logs)
    if out is not None:
        folder.check_destination(Path(out), force=force, logs=files)
    options = reading_options(inputs, ignore, columns, units, noise)
    earlier = folder.read_folder(Path(start_from)) if _is_a_folder(start_from) else None
    world = earlier.scene if earlier and not (scene or keyframe) else open_scene(scene, keyframe)
    if earlier:
        options, begun = overlaid(earlier.options, options), earlier.program
    else:
        begun = Program.from_source() if start_from is None else Program.load(Path(start_from))
    study = read_logs(files, world.names, options)
    data, left_out = training_data(study, world)
    method = discovery.Method(
        begun,
        search,
        dict(fix) if isinstance(fix, Mapping) else dict.fromkeys(names(fix)),
        names(free),
        current_belief(earlier).hypotheses[0].best if earlier else {},
        wary=True,
    )
    with reproducibly(seed) as rng:
        learned = discovery.learn(data, method, rng, allowance)
        forecasts = _forecast_training(learned.belief, data, rng, allowance)
    belief = _with_new_numbers(learned.belief) if earlier else learned.belief
    program = belief.hypotheses[0].program
    findings = Findings(
        logs=tuple(episode.log.name for episode in data.episodes),
        has_scene=world.present,
        parameters=dict(learned.estimates),
        noise={channel.name: belief.facts[channel.key].noise for channel in data.measured},
        errors=forecast_errors([f for i, f in enumerate(forecasts) if i != learned.disturbed]),
        unexplained=tuple(learned.unexplained),
        explained=learned.explained,
        warnings=(
            *study.warnings,
            *left_out,
            *_odd_logs(data, learned),
            *_blown_up(forecasts),
        ),
        rivals=learned.rivals,
    )
    guesses = {name: parameter.value for name, parameter in program.parameters.items()}
    record = Record(belief, program.source, guesses, world, options, switches(data), findings)

    @cache
    def report() -> str:
        from unmodeled._report.page import report_page  # Plotting takes a while to load.

        return report_page(findings, program, forecasts)

    sources = [Path(path) for path in (scene, None if earlier else start_from) if path is not None]
    model = Model(record, report, [*files, *sources])
    if out is not None:
        if progress:
            progress("writing the report", _CHECKED)
        model.save(out, force=force)
    return model


def _is_a_folder(path: PathLike | None) -> TypeGuard[PathLike]:
    return path is not None and Path(path).is_dir()


def _with_new_numbers(belief: Belief) -> Belief:
    first, *rivals = belief.hypotheses
    program = Program.from_source(restated(first.program.source, first.best))
    return replace(belief, hypotheses=(replace(first, program=program), *rivals))


def _forecast_training(
    belief: Belief, data: Data, rng: np.random.Generator, budget: Budget
) -> list[Forecast]:
    """Each training log forecast from its first rows, which is a harder test than the fit."""
    budget.begin("checking forecasts of the logs", _CHECKED, 3)
    seen = [
        max(rows_seen(episode, None), rows_seen(episode, _SHARE_SEEN * episode.log.seconds))
        for episode in data.episodes
    ]
    # A budget that has run out would cut short the search for each start.
    unlimited = Budget(listener=lambda *_: budget.spend(0.05))
    return forecast(belief, data.episodes, seen, rng, unlimited, _CHECKING_DRAWS)


def _odd_logs(data: Data, learned: discovery.Learned) -> list[str]:
    if learned.sole_witness is not None:
        return [
            f"Only {data.episodes[learned.sole_witness].log.name} needs what the search found, "
            "so a disturbance in it could be the cause. Record it again to be sure."
        ]
    if (index := learned.disturbed) is None:
        return []
    return [
        f"{data.episodes[index].log.name} disagrees with the other logs, and is left out of the "
        "fit. Either it was disturbed, or it shows physics that they do not. To tell which, "
        "record it again and learn from both."
    ]


def _blown_up(forecasts: Iterable[Forecast]) -> list[str]:
    return [
        f"{made.episode.log.name}: {made.failed:.0%} of the model's simulations of it blew up."
        for made in forecasts
        if made.failed
    ]
