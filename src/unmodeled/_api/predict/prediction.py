"""`predict`: open-loop forecasts of new logs, and their files."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from unmodeled._api.plottable import Drawable
from unmodeled._api.predict.extrapolation import untested
from unmodeled._api.predict.inverse_dynamics import effort_errors
from unmodeled._api.predict.situation import Situation
from unmodeled._errors import InputError
from unmodeled._estimate.budget import Budget
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.episodes.grasps import with_held_bodies_driven
from unmodeled._estimate.episodes.tracks import held_bodies
from unmodeled._estimate.forecasting.forecast import Forecast, forecast, rows_seen
from unmodeled._files import check_file, write_files
from unmodeled._logs.log import Log
from unmodeled._logs.write import csv_text
from unmodeled._report.findings import ForecastError, forecast_errors
from unmodeled._types import Array


@dataclass(frozen=True, eq=False)
class LogForecast:
    """By channel, the median and a 90% band at each of `time`. The first `seen` rows were seen.

    `bare` is the forecast of the scene alone.
    """

    log: str
    time: Array
    seen: int
    median: dict[str, Array]
    lo: dict[str, Array]
    hi: dict[str, Array]
    measured: dict[str, Array]
    bare: dict[str, Array]


@dataclass(frozen=True)
class Prediction(Drawable):
    """A forecast for each log, and by channel the error on the measurements that were not seen."""

    forecasts: list[LogForecast]
    errors: dict[str, ForecastError]
    files: list[Path]
    warnings: list[str]

    @property
    def coverage(self) -> float | None:
        """The share of the measurements that were not seen which lie within their bands."""
        held = [
            ((made.lo[name] <= values) & (values <= made.hi[name]))[made.seen :][later]
            for made in self.forecasts
            for name, values in made.measured.items()
            if (later := np.isfinite(values[made.seen :])).any()
        ]
        return float(np.concatenate(held).mean()) if held else None

    def _figure(self) -> Any:
        from unmodeled._report.result_plots import forecast_figure

        return forecast_figure(self.forecasts, {n: error.unit for n, error in self.errors.items()})

    def to_json(self) -> dict[str, Any]:
        return {
            "errors": {name: asdict(error) for name, error in self.errors.items()},
            "coverage": self.coverage,
            "files": [str(file) for file in self.files],
            "warnings": self.warnings,
        }


def predict(situation: Situation, after: float | None, rng: np.random.Generator) -> Prediction:
    episodes = situation.episodes
    if any(map(held_bodies, episodes)):
        channels = situation.belief.channels_with([c for e in episodes for c in e.log.channels])
        episodes = tuple(with_held_bodies_driven(Data(tuple(episodes), channels)))
    seen = [rows_seen(episode, after) for episode in episodes]
    blind = [blinded(*each) for each in zip(episodes, seen, strict=True)]
    made = forecast(situation.belief, blind, seen, rng, Budget())
    made = [replace(f, episode=episode) for f, episode in zip(made, episodes, strict=True)]
    warnings = [*situation.warnings, *(w for f in made for w in _doubts(situation, f))]
    forecasts = [_by_name(*each) for each in zip(made, situation.logs, strict=True)]
    errors = forecast_errors(made) | effort_errors(situation.belief, episodes, situation.options)
    return Prediction(forecasts, errors, [], warnings)


def forecast_files(
    names: Sequence[str], folder: Path, *, force: bool, inputs: Sequence[Path]
) -> list[Path]:
    """Where each log's forecast goes. A stem that repeats gets a number."""
    logs = [Path(_with_its_part(name)) for name in names]
    stems = {log.stem.casefold() for log in logs}
    taken: set[str] = set()
    files = []
    for log in logs:
        stem, number = log.stem, 1
        while stem.casefold() in (taken | stems if number > 1 else taken):
            number += 1
            stem = f"{log.stem}-{number}"
        taken.add(stem.casefold())
        files.append(folder / f"{stem}.csv")
        check_file(files[-1], force=force, inputs=inputs)
    return files


def _with_its_part(name: str) -> str:
    """The episode `runs.csv#2` is saved as `runs-2.csv`."""
    found = re.fullmatch(r"(.*)\.\w+#(.*)", name)
    return f"{found[1]}-{re.sub(r'[^a-zA-Z0-9_-]', '_', found[2])}.csv" if found else name


def write_forecasts(prediction: Prediction, files: Sequence[Path]) -> Prediction:
    texts = {}
    for made, file in zip(prediction.forecasts, files, strict=True):
        parts = (("", made.median), (".lo", made.lo), (".hi", made.hi))
        columns = {name + end: part[name] for name in made.median for end, part in parts}
        texts[file.name] = csv_text(made.time, columns).encode()
    write_files(files[0].parent, texts)
    return replace(prediction, files=list(files))


def blinded(episode: Episode, seen: int) -> Episode:
    values = episode.log.values.copy()
    values[seen:, [channel.role != "input" for channel in episode.log.channels]] = np.nan
    return replace(episode, log=replace(episode.log, values=values))


def _by_name(made: Forecast, log: Log) -> LogForecast:
    """The log's own channels come first among the episode's. If it has none, it gets them all."""
    keys = {channel.key for channel in made.episode.channels}
    names = [c.name for c in log.measured or made.episode.channels if c.key in keys]
    tables = made.median, made.lo, made.hi, made.bare
    median, lo, hi, bare = (dict(zip(names, table, strict=False)) for table in tables)
    aligned = made.episode.comparison.aligned(made.episode.measured, made.median)
    measured = dict(zip(names, aligned, strict=False))
    return LogForecast(log.name, log.time, made.seen, median, lo, hi, measured, bare)


def _doubts(situation: Situation, made: Forecast) -> list[str]:
    log, doubts = made.episode.log, []
    if made.failed == 1:
        raise InputError(
            f"{log.name} cannot be forecast: every simulation of it blows up. Check its units, or "
            "learn from logs that go as far as this one does."
        )
    if made.failed:
        doubts.append(f"{made.failed:.0%} of the simulations blew up. The band leaves them out.")
    if made.seen == len(log.time):
        doubts.append("every row was used to fix the start, so none is a forecast.")
    if made.contradicted:
        doubts.append(
            "the rows that were seen do not follow the model, and the band allows for that."
        )
    channels, values = (*log.inputs, *made.episode.channels), log.columns(log.inputs).T
    if beyond := untested(
        situation.belief, channels, np.vstack([values, made.median]), made.untested
    ):
        doubts.append(f"{beyond}. The forecast extrapolates, and its band allows for surprises.")
    return [f"{log.name}: {doubt}" for doubt in doubts]
