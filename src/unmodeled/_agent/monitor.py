"""Watching each step of a plan against its forecast, in units of noise."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from unmodeled._task.experience import Observation
from unmodeled._task.features import Features
from unmodeled._task.level import Level
from unmodeled._task.rollouts import Rollouts
from unmodeled._types import Array

# One row this far outside every draw is a contradiction, and so are two in a row that are less so.
_AT_ONCE, _TWICE = 8.0, 4.5
_WORTH_TELLING, _LATEST = 6.0, 5


@dataclass(frozen=True)
class Surprise:
    """At `step` of the run, `channel` lay `sigmas` outside all that the draws foresaw."""

    step: int
    channel: str
    sigmas: float


@dataclass(frozen=True)
class Change:
    """Where a channel ended, against the forecast's median and central 90%."""

    channel: str
    observed: float
    predicted: float
    lo: float
    hi: float


class NoMonitor:
    """With no forecast, nothing is a surprise."""

    surprise: Surprise | None = None

    def begin(self, call: int) -> None:
        pass

    def see(self, now: Observation) -> bool:
        return False

    def changes(self, before: Observation, now: Observation) -> tuple[Change, ...]:
        return ()


class Monitor:
    """`surprise` is the first contradiction. The pose of a held thing is the skills' concern."""

    def __init__(self, level: Level, forecast: Rollouts, noise: Mapping[str, float]) -> None:
        self._features, self._forecast, self._channels = (
            Features(level),
            forecast,
            level.bare_channels,
        )
        self._paths = self._features.of(forecast.channels, forecast.values)
        self._handled = self._features.handled(forecast.touched)
        self._noise, features = noise, self._features
        self._scales = np.array(
            [noise[n] / features.noise(n) if n in noise else 1 for n in features.names]
        )
        self._draws = np.arange(len(forecast.steps))
        # The arm and its kinematic rollout may be a step apart, and set off a reading a few apart.
        # Raw actions keep exact time.
        self._slack = np.arange(-_LATEST, _LATEST + 1)[:, None] * bool(level.cell)
        self._rows = np.zeros_like(self._draws)
        self._before = np.zeros(len(self._paths))
        self.surprise: Surprise | None = None

    def begin(self, call: int) -> None:
        """A skill's length varies, so each is compared from its own start."""
        if call:
            ended = self._forecast.ends[call - 1]
            self._rows = np.where(ended < 0, self._forecast.steps, ended)

    def see(self, now: Observation) -> bool:
        """Take the next step, and say whether there has been a contradiction."""
        features = self._features
        self._rows = np.minimum(self._rows + 1, self._forecast.steps)
        rows = np.clip(self._rows + self._slack, 0, self._forecast.steps)
        foreseen = self._paths[:, rows, self._draws]
        foreseen[np.ix_(features.posed, np.abs(self._slack[:, 0]) > 1)] = np.nan
        seen = features.of(self._channels, np.array([now.values[c.name] for c in self._channels]))
        low, high = (end.reduce(foreseen, axis=(1, 2)) for end in (np.fmin, np.fmax))
        outside = np.nan_to_num(np.maximum(low - seen, seen - high)) / self._scales
        handled = self._handled[:, rows, self._draws].any(axis=(1, 2))
        outside[features.posed & (handled | np.isin(features.owners, now.touched))] = 0
        alarming = (outside > _AT_ONCE) | (np.minimum(outside, self._before) > _TWICE)
        self._before = outside
        if alarming.any() and not self.surprise:
            worst = int(np.argmax(outside * alarming))
            self.surprise = Surprise(now.step, features.names[worst], float(outside[worst]))
        return self.surprise is not None

    def changes(self, before: Observation, now: Observation) -> tuple[Change, ...]:
        """The positions and readings that changed, or that were expected to."""
        found = []
        for name in self._features.plain:
            drawn: Array = self._forecast[name][self._rows, self._draws]
            if not len(drawn := drawn[np.isfinite(drawn)]):
                continue
            lo, median, hi = np.quantile(drawn, [0.05, 0.5, 0.95]).tolist()
            moved = max(abs(value - before.values[name]) for value in (median, now.values[name]))
            if moved > _WORTH_TELLING * self._noise.get(name, self._features.noise(name)):
                found.append(Change(name, now.values[name], median, lo, hi))
        return tuple(found)
