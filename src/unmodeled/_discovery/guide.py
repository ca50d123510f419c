"""The best model's own motion, which has the corners that smoothing would round off."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unmodeled._inference.data import Data
from unmodeled._inference.problem import Fit
from unmodeled._logs.log import POSITION, Channel
from unmodeled._types import Array


@dataclass(frozen=True)
class Guide:
    """One channel of one log, with the engine's own velocity.

    `misread` is what the model says that the sensor added to each row.
    """

    time: Array
    values: Array
    rates: Array
    misread: Array

    def at(self, time: Array, derivative: int = 0) -> Array:
        return np.interp(time, self.time, self.rates if derivative else self.values)


def guides(fit: Fit, data: Data, chosen: Sequence[int], tick: float) -> list[dict[str, Guide]]:
    """For each chosen episode, by the key of each channel that is a position.

    `data` is the fit's own, or else has had its sensors' faults undone.
    """
    replay, first = fit.problem.replay, data.episodes[chosen[0]]
    places = {c: rate for c in first.channels if (rate := _rate_of(c))}
    if fit.misfit.failed or not places or replay.windows_per_log > 1:
        return [{} for _ in chosen]
    values = fit.problem.values(fit.point[None])
    trials = [(values, offsets[None]) for offsets in fit.starts]
    misreads = data is replay.data and replay.system.misreports
    shown = replay.run(trials) if misreads else []
    found: list[dict[str, Guide]] = []
    for index in chosen:
        episode = data.episodes[index]
        time = np.arange(np.ceil(episode.since[-1] / tick - 1e-3) + 1) * tick
        own = replay.true_paths(index, trials[index], [*places, *places.values()], time)[..., 0]
        found.append({})
        for i, channel in enumerate(places):
            misread = np.zeros(len(episode.since))
            if misreads and channel in episode.channels:
                row = shown[index][episode.channels.index(channel), :, 0]
                misread = row - np.interp(episode.since, time, own[i])
            found[-1][channel.key] = Guide(time, own[i], own[len(places) + i], misread)
    return found


def _rate_of(channel: Channel) -> Channel | None:
    if channel.role == "pose" and channel.part in POSITION:
        return replace(channel, part=f"v{channel.part}")
    return (
        replace(channel, part="vel") if (channel.source, channel.part) == ("joint", "pos") else None
    )
