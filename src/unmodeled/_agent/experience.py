"""A run's episodes: the logs that they give to learn from, and what they have covered."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from unmodeled._agent.forecasts import PoseForecast, PredictedSuccess
from unmodeled._agent.measurements import as_logged, smoothed, tracks_of
from unmodeled._estimate.episodes import episode as logged
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.rest import steady_rows
from unmodeled._estimate.episodes.tracks import runs
from unmodeled._logs.log import Channel
from unmodeled._planning.skills.experiments import Coverage, covered
from unmodeled._planning.skills.facts import Facts
from unmodeled._planning.skills.landmarks import Landmarks
from unmodeled._planning.skills.progress import Ranges
from unmodeled._task.experience import Recording
from unmodeled._task.features import Features
from unmodeled._task.level import Level

_FEWEST_ROWS, _ROWS_OF_A_CHANGE, _FEW_VALUES, _SIGMAS_OF_A_MOVE = 4, 6, 5, 8.0
OF_A_FLAG = 0.05
"""The noise of an exact reading with few values, as a share of their range."""


class Experience:
    """`aside` names the logs that are no longer learned from."""

    def __init__(self) -> None:
        self.episodes: dict[str, Recording] = {}
        self.aside: set[str] = set()
        self.forecasts: list[PoseForecast] = []
        self.predictions: list[PredictedSuccess] = []
        self._cuts: dict[str, set[int]] = {}

    def keep(self, episode: Recording) -> None:
        """Add an episode, or a later view of one."""
        self.episodes[episode.log.name] = episode

    def isolate(self, episode: Recording, row: int) -> tuple[str, ...]:
        """Make the rows from this one to the last a log of their own."""
        self._cuts.setdefault(episode.log.name, set()).update((row - 1, episode.last.row))
        self.keep(episode)
        pieces = (piece.log for piece in self._pieces(episode))
        return tuple(log.name for log in pieces if log.time[-1] >= episode.log.time[row])

    def _pieces(self, episode: Recording) -> Iterator[logged.Episode]:
        """The row at a cut ends one piece and begins the next."""
        whole, cuts = as_logged(episode), self._cuts.get(episode.log.name, set())
        for first, last in pairwise(sorted({0, *cuts, episode.last.row})):
            log, rows = whole.log, slice(first, last + 1)
            name = f"{log.name}-{first}" if first else log.name
            if last - first >= _FEWEST_ROWS - 1:
                yield replace(
                    whole, log=replace(log, name=name, time=log.time[rows], values=log.values[rows])
                )

    @property
    def logs(self) -> dict[str, tuple[Level, logged.Episode]]:
        """By name, oldest first."""
        every = ((e.level, piece) for e in self.episodes.values() for piece in self._pieces(e))
        return {piece.log.name: (level, piece) for level, piece in every}

    @property
    def trusted(self) -> list[str]:
        return [name for name in self.logs if name not in self.aside]

    def data(self, names: Sequence[str]) -> Data:
        """Of some logs, with the noise that their levels state."""
        logs = self.logs
        levels, episodes = zip(*(logs[name] for name in names), strict=True)
        channels = {channel.key: channel for e in episodes for channel in e.log.channels}
        stated = {name: sigma for level in levels for name, sigma in level.noise.items() if sigma}
        noise = {key: stated[c.name] for key, c in channels.items() if c.name in stated}
        exact = _exact_noise(episodes, [c for key, c in channels.items() if key not in noise])
        noise |= {channel.key: sigma for channel, sigma in exact.items()}
        return Data(episodes, tuple(channels.values()), noise)

    def noise(self) -> dict[str, float]:
        """Of exact readings, by their part or name: what a model is allowed to miss them by."""
        episodes = [episode for _, episode in self.logs.values()]
        levels = (level for level, _ in self.logs.values())
        exact = {c for own in levels for c in own.bare_channels if not own.noise.get(c.name)}
        return {c.part or c.name: x for c, x in _exact_noise(episodes, [*exact]).items()}

    def coverage(self) -> Coverage:
        return sum(map(_covered, self.episodes.values()), Coverage())

    def moved(self) -> set[str]:
        """The things that have been seen to move by themselves."""
        every = (each for e in self.episodes.values() for each in tracks_of(e).items())
        return {name for name, track in every if len(track.changes)}

    def changes(self, level: Level) -> list[complex]:
        """Where things stood when they began to move, or while their readings changed."""
        here, every = Landmarks(level), ((e, Landmarks(e.level)) for e in self.episodes.values())
        return [here.carried(place, there) for e, there in every for place in _changes(e)]

    def tested(self, now: Recording) -> Ranges:
        """What objects of each kind have been seen to span, and what this level must span.

        Likewise for the raw inputs.
        """
        level, seen = now.level, dict[str, list[float]]()
        for episode in {**self.episodes, now.log.name: now}.values():
            facts, columns = _facts(episode), smoothed(episode)
            for name in Features(episode.level).plain:
                seen.setdefault(facts.of_its_kind(name), []).extend(
                    (columns[name].min(), columns[name].max())
                )
        found, wanted = {}, Landmarks(level).wanted
        for name in Features(level).plain:
            values = [
                *seen[_facts(now).of_its_kind(name)],
                *[wanted.get(name, 0)] * (name in wanted),
            ]
            owner, _, part = name.partition(".")
            if level.cell and owner in level.cell.touchable and part in ("x", "y", "z"):
                continue  # The arm can fetch it back.
            found[name] = min(values), max(values)
        for name in (given.name for given in level.inputs):
            each = (e.columns[name] for e in (*self.episodes.values(), now) if name in e.columns)
            given = np.concatenate([*each])
            found[name] = float(np.nanmin(given, initial=0)), float(np.nanmax(given, initial=0))
        return found

    def uses(self, skill: str) -> int:
        events = (event for episode in self.episodes.values() for event in episode.events)
        return sum(e.kind == "start" and e.subject.startswith(f"{skill}(") for e in events)

    def switched_on(self, level: str) -> dict[str, int]:
        """How often each switch came on in a level."""
        events = (event for episode in self._of(level) for event in episode.events)
        return dict(Counter(event.subject for event in events if event.kind == "on"))

    def last_seen(self, level: str) -> dict[str, float]:
        """The positions and readings with which a level was left."""
        return {
            name: episode.last.values[name]
            for episode in self._of(level)[-1:]
            for name in Features(episode.level).plain
        }

    def _of(self, level: str) -> list[Recording]:
        return [episode for episode in self.episodes.values() if episode.level.name == level]


def _exact_noise(
    episodes: Sequence[logged.Episode], channels: Sequence[Channel]
) -> dict[Channel, float]:
    """For those that have few values, with the same reading of all bodies taken together."""
    kinds: dict[str, list[Channel]] = {}
    for channel in (c for c in channels if c.role != "input"):
        kinds.setdefault(channel.part or channel.key, []).append(channel)
    found: dict[Channel, float] = {}
    for alike in kinds.values():
        values = np.unique(np.concatenate([e.log.columns((*alike,)) for e in episodes]))
        if len(values := values[np.isfinite(values)]) <= _FEW_VALUES:
            found |= dict.fromkeys(alike, OF_A_FLAG * (float(np.ptp(values)) or 1.0))
    return found


def _facts(episode: Recording) -> Facts:
    return Facts(episode.level, {name: own[0] for name, own in smoothed(episode).items()})


@lru_cache(maxsize=64)
def _covered(episode: Recording) -> Coverage:
    values = {name: own[:, None] for name, own in smoothed(episode).items()}
    return covered(_facts(episode), values, episode.touched.T[..., None])


@lru_cache(maxsize=64)
def _changes(episode: Recording) -> list[complex]:
    features, found = Features(episode.level), set[complex]()
    for name, track in tracks_of(episode).items():
        own = [reading for reading in episode.level.readings if reading.startswith(f"{name}.")]
        table = np.array([episode.columns[r] / features.noise(r) for r in own], ndmin=2)
        for rows in runs(track.resting):
            moves = np.abs(track.changes - rows.stop) <= _ROWS_OF_A_CHANGE
            if moves.any() or (own and steady_rows(table[:, rows]) < rows.stop - rows.start):
                found.add(complex(*track.poses[:2, rows.start]))
    for x, y, *_ in (own for name, own in features.points.items() if name not in features.things):
        places = episode.columns[x] + 1j * episode.columns[y]
        moves = np.abs(np.diff(places)) > _SIGMAS_OF_A_MOVE * features.noise(x)
        found |= {*places[:-1][moves][:1].tolist()} if not moves[:1].any() else set()
    return sorted(found, key=abs)
