"""What has been learned: weighted programs with their draws, and what the logs were like."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.filtering.smoother import Noise
from unmodeled._estimate.posterior.discrepancy import Discrepancy
from unmodeled._logs.log import Channel, Log
from unmodeled._physics.program import Program
from unmodeled._simulate.system import Stepping
from unmodeled._types import Array


@dataclass(frozen=True)
class GivenMass:
    """What a parameter is if the parameter `mass` is `kg`, as the scene says."""

    mass: str
    kg: float
    median: float
    lo: float
    hi: float


@dataclass(frozen=True)
class Estimate:
    """A parameter's median and central 90% interval.

    `identified` says that the logs pinned it down, and `given` that the user did. `scene` is an
    engine parameter's value in the scene, and `note` says in words why a value is not identified.
    `given_mass` is there where only its ratio to a mass is known.
    """

    median: float
    lo: float
    hi: float
    unit: str
    identified: bool
    scene: float | None = None
    note: str = ""
    given_mass: GivenMass | None = None
    given: bool = False

    @property
    def shown(self) -> "Estimate | GivenMass":
        return self.given_mass or self

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Estimate":
        given = stored.get("given_mass")
        return cls(**{**stored, "given_mass": given and GivenMass(**given)})


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """One program, the values that fit it best, and equally weighted draws of those.

    `noise` is that of its filter, and `discrepancy` what forecasts allow for.
    """

    program: Program
    weight: float
    stepping: Stepping
    best: Mapping[str, float]
    draws: Mapping[str, Array]
    count: int
    noise: Noise = field(default_factory=Noise)
    discrepancy: Discrepancy = field(default_factory=Discrepancy)

    def take(self, draws: Array) -> dict[str, Array]:
        return {name: values[draws % self.count] for name, values in self.draws.items()}


@dataclass(frozen=True)
class ChannelFacts:
    """What training showed of one channel.

    For a measurement: its white `noise`. For an input: its `fastest` change a second. `interval`
    is the usual time between the rows that have a value.
    """

    low: float
    high: float
    start: float = 0.0
    start_spread: float = 0.0
    noise: float = 0.0
    fastest: float = 0.0
    interval: float = 0.0


@dataclass(frozen=True, eq=False)
class Belief:
    """`hypotheses` come heaviest first. `facts` is by channel key."""

    hypotheses: tuple[Hypothesis, ...]
    channels: tuple[Channel, ...]
    facts: Mapping[str, ChannelFacts]

    def shares(self, count: int) -> list[tuple[Hypothesis, int]]:
        """`count` draws, shared out among the hypotheses by weight."""
        weights = np.array([hypothesis.weight for hypothesis in self.hypotheses])
        edges = np.rint(np.cumsum(weights) / weights.sum() * count).astype(int)
        counts = np.diff(edges, prepend=0)
        return [(h, int(n)) for h, n in zip(self.hypotheses, counts, strict=True) if n]

    def one(self, draw: int | None) -> tuple[Hypothesis, dict[str, float]]:
        """The first program's best fit, or one of its draws."""
        first = self.hypotheses[0]
        drawn = {} if draw is None else first.take(np.array(draw))
        return first, {**first.best, **{name: float(value) for name, value in drawn.items()}}

    def facts_for(self, channel: Channel) -> ChannelFacts | None:
        """A channel's facts, or those of the same quantity on another object."""
        if channel.key in self.facts:
            return self.facts[channel.key]
        for like in (
            lambda c: channel.part and (c.role, c.part) == (channel.role, channel.part),
            lambda c: channel.unit and (c.role, c.unit) == (channel.role, channel.unit),
        ):
            for known in filter(like, self.channels):
                return self.facts[known.key]
        return None

    def channels_with(self, others: Sequence[Channel]) -> tuple[Channel, ...]:
        return tuple({c.key: c for c in (*self.channels, *others)}.values())


def _felt(episode: Episode) -> Log:
    """The rows whose inputs some later measurement can have shown."""
    measured = np.flatnonzero(np.isfinite(episode.measured).any(axis=0))
    return episode.log.head(max(int(measured.max(initial=0)), 1))


def channel_facts(data: Data, noise: Array) -> dict[str, ChannelFacts]:
    """The facts that the logs give directly, with this noise for the measured channels."""
    facts = {}
    sigmas = dict(zip((channel.key for channel in data.measured), noise, strict=True))
    for channel in data.channels:
        logs = [_felt(e) if channel.role == "input" else e.log for e in data.episodes]
        columns = [(log.time - log.time[0], log.columns((channel,))[:, 0]) for log in logs]
        columns = [
            (t[np.isfinite(v)], v[np.isfinite(v)]) for t, v in columns if np.isfinite(v).any()
        ]
        values = np.concatenate([v for _, v in columns] or [np.zeros(1)])
        low, high = float(values.min()), float(values.max())
        gaps = np.concatenate([np.zeros(0), *(np.diff(t) for t, _ in columns)])
        interval = float(np.median(gaps)) if len(gaps) else data.interval
        if channel.role == "input":
            rates = np.concatenate([[0.0], *(np.abs(np.diff(v) / np.diff(t)) for t, v in columns)])
            facts[channel.key] = ChannelFacts(
                low, high, fastest=float(rates.max()), interval=interval
            )
        else:
            firsts, sigma = [v[0] for _, v in columns] or [0.0], float(sigmas[channel.key])
            spread = float(np.hypot(np.std(firsts), sigma))
            facts[channel.key] = ChannelFacts(
                low, high, float(np.mean(firsts)), spread, sigma, interval=interval
            )
    return facts
