"""What learning found, in the form that people and scripts are told of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from unmodeled._estimate.forecasting.forecast import Forecast
from unmodeled._estimate.posterior.belief import Estimate
from unmodeled._estimate.posterior.diagnose import Rival, Unexplained
from unmodeled._logs.log import Channel
from unmodeled._types import Array


@dataclass(frozen=True)
class ForecastError:
    """A channel's RMS error under the model and under the bare scene. None where that blew up."""

    model: float | None
    bare: float | None
    unit: str


@dataclass(frozen=True)
class Findings:
    """`noise` and `errors` are by channel name. `explained` says that only noise is left."""

    logs: tuple[str, ...]
    has_scene: bool
    parameters: Mapping[str, Estimate]
    noise: Mapping[str, float]
    errors: Mapping[str, ForecastError]
    unexplained: tuple[Unexplained, ...]
    explained: bool
    warnings: tuple[str, ...]
    rivals: tuple[Rival, ...] = ()


def forecast_errors(forecasts: Sequence[Forecast]) -> dict[str, ForecastError]:
    """By channel, the error on every measurement that the forecasts did not look at."""
    first: dict[str, Channel] = {}
    gaps: dict[str, list[Array]] = {}
    for forecast in forecasts:
        episode = forecast.episode
        both = np.stack([forecast.errors(forecast.median), forecast.errors(forecast.bare)], axis=1)
        later = np.isfinite(episode.measured[:, forecast.seen :])
        for channel, errors, measured in zip(episode.channels, both, later, strict=True):
            if measured.any():
                first.setdefault(channel.key, channel)
                gaps.setdefault(channel.key, []).append(errors[:, measured])
    found = {}
    for key, channel in first.items():
        sizes = np.sqrt(np.mean(np.concatenate(gaps[key], axis=1) ** 2, axis=1))
        model, bare = (float(size) if np.isfinite(size) else None for size in sizes)
        found[channel.name] = ForecastError(model, bare, channel.unit)
    return found
