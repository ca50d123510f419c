"""How the truth strays from a model: the misfit that is part of a belief."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.filtering.states import noise_sources
from unmodeled._estimate.posterior.envelope import Envelope
from unmodeled._logs.log import Channel
from unmodeled._simulate.coordinates import Coordinates
from unmodeled._simulate.system import System
from unmodeled._types import Array

FOREVER = 1e9
"""The seconds for which a random walk remembers."""
# Where nothing was tested, the model is wrong in this share of the draws. A whole range further
# out, it is wrong by this share of the usual rates and accelerations.
_WRONG_BEYOND, _SIZE_BEYOND = 0.45, 0.4
_FREEDOMS = 6


@dataclass(frozen=True)
class Discrepancy:
    """Process noise by source, `white` and `coloured`, and coloured `sensor` noise by channel key.

    Each is a variance a second. What is coloured is a random walk of that, which forgets in about
    `seconds`. So far ahead as each of `horizons`, a channel's draws stray from their median by its
    `factors` more than these say.
    """

    white: Mapping[str, float] = field(default_factory=dict)
    coloured: Mapping[str, float] = field(default_factory=dict)
    sensor: Mapping[str, float] = field(default_factory=dict)
    seconds: float = FOREVER
    horizons: Sequence[float] = ()
    factors: Mapping[str, Sequence[float]] = field(default_factory=dict)
    envelope: Envelope = field(default_factory=Envelope)

    def scaled(self, factor: float) -> "Discrepancy":
        white, coloured, sensor = (
            {name: factor**2 * variance for name, variance in part.items()}
            for part in (self.white, self.coloured, self.sensor)
        )
        return replace(self, white=white, coloured=coloured, sensor=sensor)

    def pooled(self, episodes: Sequence[Episode]) -> "Discrepancy":
        """A fit can follow the few logs of one free body, so it borrows from the others' misfit."""
        logs = Counter(
            name
            for e in episodes
            for name in {c.target for c in e.channels if c.source == "body"}
            if e.scene.free_joint(e.scene.model.body(name).id) is not None
        )
        if len(logs) < 2:
            return self

        def floored(own: Mapping[str, float]) -> dict[str, float]:
            found = dict(own)
            for axis in range(_FREEDOMS):
                mean = float(np.mean([own.get(f"{name}:{axis}", 0.0) for name in logs]))
                for name, count in logs.items() if mean else ():
                    found[f"{name}:{axis}"] = max(own.get(f"{name}:{axis}", 0.0), mean / count)
            return found

        return replace(self, white=floored(self.white), coloured=floored(self.coloured))

    def at_least(self, other: "Discrepancy") -> "Discrepancy":
        """The larger of each noise. Coloured ones keep their size, and take the longer memory."""
        seconds = max((d.seconds for d in (self, other) if d.coloured or d.sensor), default=FOREVER)

        def larger(
            ours: Mapping[str, float], theirs: Mapping[str, float], *scales: float
        ) -> dict[str, float]:
            return {
                name: max(scales[0] * ours.get(name, 0.0), scales[1] * theirs.get(name, 0.0))
                for name in {**ours, **theirs}
            }

        scales = self.seconds / seconds, other.seconds / seconds
        return replace(
            self,
            white=larger(self.white, other.white, 1, 1),
            coloured=larger(self.coloured, other.coloured, *scales),
            sensor=larger(self.sensor, other.sensor, *scales),
            seconds=seconds,
            factors={key: [max(x, 1.0) for x in own] for key, own in self.factors.items()},
        )

    def shocks(
        self,
        system: System,
        coordinates: Coordinates,
        path: Array,
        intervals: Array,
        count: int,
        rng: np.random.Generator,
        excess: Array | float = 0.0,
    ) -> Array:
        """(count, rows, n): what the noise does in the `intervals` that follow the rows of a path.

        At each, the path lies so far in `excess` of the envelope.
        """
        every, root = np.ones(len(coordinates.active), bool), np.sqrt(intervals)
        found = np.zeros((count, len(path), len(every)))
        wrong = rng.permutation(count)[:, None] < _WRONG_BEYOND * count
        for name, change in noise_sources(system, coordinates, path, intervals, every).items():
            beyond = _SIZE_BEYOND * self.envelope.rates.get(name, 0.0) * excess
            white, coloured = self.white.get(name, 0.0), self.coloured.get(name, 0.0)
            if white or coloured or np.any(beyond):
                slow = np.sqrt(coloured) * self._forgetting(intervals, count, rng, settled=True)
                slow += wrong * rng.standard_normal((count, 1)) * beyond
                sizes = np.sqrt(white) * rng.standard_normal(slow.shape) + root * slow
                found += sizes[..., None] * change
        # A force moves a body only by way of its velocity, so friction may hold it.
        found[..., : np.count_nonzero(coordinates.active < coordinates.model.nv)] = 0
        return found

    def wander(
        self, channels: Sequence[Channel], ahead: Array, count: int, rng: np.random.Generator
    ) -> Array:
        """(channels, rows, count): the coloured sensor noise at some rising seconds from now."""
        found, intervals = np.zeros((len(channels), len(ahead), count)), np.diff(ahead, prepend=0)
        for own, channel in zip(found, channels, strict=True):
            if variance := self.sensor.get(channel.key):
                own[:] = np.sqrt(variance) * self._forgetting(intervals, count, rng).T
        return found

    def sensor_variance(self, channel: Channel, ahead: Array) -> Array:
        rise = -self.seconds / 2 * np.expm1(-2 * ahead / self.seconds)
        return self.sensor.get(channel.key, 0.0) * rise

    def widened(self, drawn: Array, channels: Sequence[Channel], ahead: Array) -> Array:
        """Draws (channels, rows, ..., k), as far apart as held-back forecasts call for.

        A channel that was not measured is like those that were.
        """
        if not self.factors:
            return drawn
        usual = np.exp(np.log([*self.factors.values()]).mean(axis=0))
        own = [self.factors.get(c.key, usual) ** np.array(c.role != "input") for c in channels]
        factors = np.reshape(
            [np.interp(ahead, self.horizons, each) for each in own], drawn.shape[:2]
        )
        sound = ~np.isnan(drawn).any(axis=(0, 1))
        middle = np.median(drawn[..., sound] if sound.any() else drawn, axis=-1, keepdims=True)
        return middle + factors[..., None] * (drawn - middle)

    def _forgetting(
        self, intervals: Array, count: int, rng: np.random.Generator, *, settled: bool = False
    ) -> Array:
        """(count, rows): an Ornstein-Uhlenbeck process, from 0 unless it has `settled`."""
        from scipy.signal import lfilter  # It takes a while to load.

        kept = np.exp(-intervals.mean() / self.seconds)
        steps = rng.standard_normal((count, len(intervals)))
        steps *= np.sqrt(-self.seconds / 2 * np.expm1(-2 * intervals / self.seconds))
        if settled:
            steps[:, 0] = np.sqrt(self.seconds / 2) * rng.standard_normal(count)
        return np.asarray(lfilter([1], [1, -kept], steps))
