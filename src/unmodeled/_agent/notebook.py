"""A run's experience: the logs that it gives to learn from, and what it has not yet covered."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from unmodeled._agent.rest import steady_rows
from unmodeled._logs.log import Log
from unmodeled._task.experience import Episode
from unmodeled._task.features import Features
from unmodeled._task.level import Level

_LEAD_IN, _LEAD_OUT = 8, 10


@dataclass(frozen=True, eq=False)
class Stretch:
    """Part of an episode in which the arm touched no thing, and the objects that `moved` in it."""

    level: Level
    log: Log
    moved: tuple[str, ...]

    @property
    def driven(self) -> set[str]:
        """The inputs that were used."""
        return {channel.name for channel in self.log.inputs if self.log.columns((channel,)).any()}


class Notebook:
    """`aside` names the logs that are no longer learned from."""

    def __init__(self) -> None:
        self.episodes: dict[str, Episode] = {}
        self.aside: set[str] = set()
        self._stretches: dict[str, list[Stretch]] = {}

    def keep(self, episode: Episode) -> None:
        """Add an episode, or a later view of one."""
        self.episodes[episode.log.name] = episode
        self._stretches.pop(episode.log.name, None)

    @property
    def stretches(self) -> dict[str, Stretch]:
        """Every log in which something happened, by name, oldest first."""
        for name in self.episodes.keys() - self._stretches.keys():
            episode = self.episodes[name]
            cut = (_eventful(episode.level, log) for log in episode.without_arm())
            self._stretches[name] = [stretch for stretch in cut if stretch]
        return {s.log.name: s for name in self.episodes for s in self._stretches[name]}

    @property
    def trusted(self) -> dict[str, Stretch]:
        return {name: s for name, s in self.stretches.items() if name not in self.aside}

    def uses(self, skill: str, target: str = "") -> int:
        """How often a skill was begun, on `target` if one is given."""
        events = (event for episode in self.episodes.values() for event in episode.events)
        calls = (event.subject for event in events if event.kind == "start")
        return sum(call.startswith(f"{skill}({target}{')' if target else ''}") for call in calls)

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

    def _of(self, level: str) -> list[Episode]:
        return [episode for episode in self.episodes.values() if episode.level.name == level]

    def unmoved(self, level: Level) -> tuple[str, ...]:
        """The objects that have never been seen to change without the arm's help."""
        moved = {name for stretch in self.trusted.values() for name in stretch.moved}
        return tuple(name for name in Features(level).objects if name not in moved)

    def unfelt(self, level: Level) -> tuple[str, ...]:
        """The inputs that have never been seen to do anything."""
        felt = {name for s in self.trusted.values() if s.moved for name in s.driven}
        inputs = (channel.name for channel in level.bare_channels if channel.role == "input")
        return tuple(name for name in inputs if name not in felt)


def _eventful(level: Level, log: Log) -> Stretch | None:
    """`log` without its idle start and end, since a fit's cost grows with the time logged."""
    features, rows = Features(level), len(log.time)
    table = features.of(log.channels, log.values.T)
    moved = tuple(n for n in features.objects if steady_rows(table[features.owners == n]) < rows)
    active = np.flatnonzero(log.columns(log.inputs).any(axis=1)).tolist()
    if moved:
        active += [steady_rows(table[:, ::-1]), rows - steady_rows(table)]
    if not active:
        return None
    kept = slice(max(min(active) - _LEAD_IN, 0), max(active) + _LEAD_OUT)
    return Stretch(level, replace(log, time=log.time[kept], values=log.values[kept]), moved)
