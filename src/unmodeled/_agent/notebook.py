"""A run's experience: the logs that it gives to learn from, and what it has not yet covered."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from unmodeled._agent.foresight import Foresight, Promise
from unmodeled._agent.rest import steady_rows
from unmodeled._logs.log import Log
from unmodeled._robot.calls import Call
from unmodeled._task.experience import Episode
from unmodeled._task.features import Features
from unmodeled._task.level import Level
from unmodeled._types import Array

_LEAD_IN, _LEAD_OUT = 8, 10
# An engine fills in between rows. With no scene, each row of change is all that there is to go on.
_ROWS_TO_SHOW_A_LAW = 12


@dataclass(frozen=True, eq=False)
class Stretch:
    """Part of an episode in which the arm touched no thing.

    `moved` has the objects that changed in it, and in about how many rows each did.
    """

    level: Level
    log: Log
    moved: Mapping[str, int]

    @property
    def driven(self) -> set[str]:
        """The inputs that were used."""
        return {channel.name for channel in self.log.inputs if self.log.columns((channel,)).any()}


class Notebook:
    """`aside` names the logs that are no longer learned from."""

    def __init__(self) -> None:
        self.episodes: dict[str, Episode] = {}
        self.aside: set[str] = set()
        self.foresights: list[Foresight] = []
        self.promises: list[Promise] = []
        self._stretches: dict[str, list[Stretch]] = {}
        self._cuts: dict[str, set[int]] = {}
        self._pushes: list[tuple[Episode, Call]] = []

    def keep(self, episode: Episode) -> None:
        """Add an episode, or a later view of one."""
        self.episodes[episode.log.name] = episode
        self._stretches.pop(episode.log.name, None)

    def expect(self, past: Episode, call: Call) -> None:
        """Hear of a call that is about to be made."""
        if call.skill == "push":
            self._pushes.append((past, call))

    @property
    def pushes(self) -> list[tuple[Episode, Call, Episode]]:
        """Each push, between the episode up to it and the whole episode."""
        return [(past, call, self.episodes[past.log.name]) for past, call in self._pushes]

    def isolate(self, episode: Episode, row: int) -> tuple[str, ...]:
        """The logs that reach `row` or beyond. With no arm to part them, they are cut to fit."""
        name = episode.log.name
        if not episode.level.cell:
            self._cuts.setdefault(name, set()).update((row - 1, episode.last.row))
        self.keep(episode)
        logs = (stretch.log for stretch in self._stretches_of(name))
        return tuple(log.name for log in logs if log.time[-1] >= episode.log.time[row])

    def _stretches_of(self, name: str) -> list[Stretch]:
        if name not in self._stretches:
            episode = self.episodes[name]
            logs = _pieces(episode.log, self._cuts[name]) if name in self._cuts else None
            found = (_eventful(episode.level, log) for log in logs or _of_motion(episode))
            self._stretches[name] = [stretch for stretch in found if stretch]
        return self._stretches[name]

    @property
    def stretches(self) -> dict[str, Stretch]:
        """Every log in which something happened, by name, oldest first."""
        return {s.log.name: s for name in self.episodes for s in self._stretches_of(name)}

    @property
    def trusted(self) -> dict[str, Stretch]:
        return {name: s for name, s in self.stretches.items() if name not in self.aside}

    @property
    def with_readings(self) -> list[Episode]:
        """An arm's episodes in which readings may be learned of."""
        own = self.episodes.values()
        return [e for e in own if e.level.cell and e.level.readings and e.last.row > _LEAD_IN]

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
        """The objects that have hardly been seen to change without the arm's help."""
        rows = sum((Counter(stretch.moved) for stretch in self.trusted.values()), Counter[str]())
        enough = 1 if level.cell else _ROWS_TO_SHOW_A_LAW
        objects = Features(level).things if level.cell else Features(level).objects
        return tuple(name for name in objects if rows[name] < enough)

    def unfelt(self, level: Level) -> tuple[str, ...]:
        """The inputs that have never been seen to do anything."""
        felt = {name for s in self.trusted.values() if s.moved for name in s.driven}
        inputs = (channel.name for channel in level.bare_channels if channel.role == "input")
        felt |= {s.name for s in level.cell.switches if not s.usable} if level.cell else set()
        return tuple(name for name in inputs if name not in felt)


def _changes(features: Array) -> int:
    """How many times (features, rows), in units of noise, moves to a new level."""
    count = 0
    while (earlier := features.shape[1] - steady_rows(features)) > 0:
        features, count = features[:, :earlier], count + 1
    return count


def _pieces(log: Log, cuts: set[int]) -> list[Log]:
    """The row at a cut ends one piece and begins the next."""
    spans = (slice(a, b + 1) for a, b in pairwise(sorted({0, *cuts, len(log.time) - 1})))
    return [
        Log(f"{log.name}-{rows.start}", log.time[rows], log.channels, log.values[rows])
        for rows in spans
    ]


def _of_motion(episode: Episode) -> list[Log]:
    """With an arm, readings have laws of their own, and things that it left alone may be ignored.

    A reading of no body that has changed is an alarm. What follows may obey other laws.
    """
    level, logs = episode.level, episode.without_arm()
    if not level.cell:
        return logs
    end, features = np.inf, Features(level)
    for name in (name for name in level.readings if name.partition(".")[0] not in features.things):
        rows = steady_rows(episode.columns[name][None, ::-1] / features.noise(name))
        end = min(end, episode.log.time[rows - 1])
    found = []
    for log in logs:
        table = features.of(log.channels, log.values.T)[features.posed]
        owners, idle = features.owners[features.posed], set[str]()
        if not log.columns(log.inputs).any():
            handled = zip(features.things, episode.touched.sum(axis=0), strict=True)
            idle = {n for n, was in handled if not was and not _changes(table[owners == n])}
        kept = tuple(c for c in log.channels if c.role != "reading" and c.target not in idle)
        if (calm := log.time <= end).sum() > 1:
            found.append(Log(log.name, log.time[calm], kept, log.columns(kept)[calm]))
    return found


def _eventful(level: Level, log: Log) -> Stretch | None:
    """`log` without its idle start and end, since a fit's cost grows with the time logged."""
    features, rows = Features(level), len(log.time)
    table = features.of(level.bare_channels, np.nan_to_num(log.columns(level.bare_channels).T))
    owned = {name: table[features.owners == name] for name in features.objects}
    moved = {name: count for name, own in owned.items() if (count := _changes(own))}
    active = np.flatnonzero(log.columns(log.inputs).any(axis=1)).tolist()
    if moved:
        active += [steady_rows(table[:, ::-1]), rows - steady_rows(table)]
    if not active:
        return None
    kept = slice(max(min(active) - _LEAD_IN, 0), max(active) + _LEAD_OUT)
    return Stretch(level, replace(log, time=log.time[kept], values=log.values[kept]), moved)
