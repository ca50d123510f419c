"""Facts that may hold at a row. Experiments cover them, and the planner keeps novel ones."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from unmodeled._arm.cell import STEP
from unmodeled._planning.skills.faces import Meeting, meetings
from unmodeled._planning.skills.landmarks import Landmarks
from unmodeled._task.features import Features
from unmodeled._task.level import Level
from unmodeled._types import Array

STRIDE = 3
"""Facts are looked at in one row of so many."""
# As shares of the ground's extent: what counts as at a landmark, cells' sides with their
# weights, and near a thing.
_AT, _CELLS, _NEAR = 1 / 14, {1 / 3: 0.4, 1 / 7: 0.2, 1 / 16: 0.08}, (1 / 8, 1 / 4)
_AHEAD, _OF_A_CHANGE, _LONG_LOOK = 10, 6.0, 80
"""Marks along a fixture's axis, and the weight and rows of all places where something changed."""
_POWER_OF_A_WEIGHT = 3
"""For a changed thing. A row of marks would else outweigh one fixture that is yet to be tried."""
_WANTED, _ALL_BUT_DONE = 5.0, 0.7
"""How much more a place counts for a thing that is partly as the goal wants it, and a share."""
_OF_A_FACE, _SECONDS_OF_A_VISIT, _SECONDS_TOGETHER = 1.0, 0.6, 3.0
_VISITED = 8.0
"""How much more a face counts after that. Few things are ever brought to one in turn."""
_LEVELS, _SIGMAS_OF_A_LEVEL = 5, 4.0
_DURATIONS = 3, 8
"""Seconds of an input, since a slow process shows little before that. What roams would be gone."""


class Fact(NamedTuple):
    """Its `name` is the same on every level. `weight` says how likely physics is to turn on it.

    So many `rows` of it show most of what it has to show. It may be `about` a fixture or a switch.
    """

    name: str
    weight: float
    holds: Array
    rows: float = 18.0
    about: str = ""


class Facts:
    """For rows of a level that begins with the values `first`. Channels are (rows, n).

    The `changes` are places where something was seen to change, which deserve a longer look.
    """

    def __init__(
        self, level: Level, first: Mapping[str, float], changes: Sequence[complex] = ()
    ) -> None:
        self._changes = np.array(changes, complex)
        self._level, self._first, self._features = level, first, Features(level)
        self._landmarks, self._kinds = Landmarks(level), self._features.kinds

    def inputs(self, values: Mapping[str, Array]) -> Iterator[Fact]:
        cell = self._level.cell
        on = {switch.name: values[switch.name] > 0.5 for switch in (cell.switches if cell else ())}
        for name, own in on.items():
            yield Fact(f"{name} is on", 0.6 if len(on) > 1 else 1.2, own, about=name)
            if len(on) > 1:
                yield Fact(f"{name} alone is on", 0.8, own & (sum(on.values()) == 1), about=name)
        for a, b in combinations(on, 2) if len(on) > 2 else ():
            just = on[a] & on[b] & (sum(on.values()) == 2)
            yield Fact(f"just {a} and {b} are on", 0.5, just)
        if on:
            yield Fact("no switch is on", 0.7, ~np.any([*on.values()], axis=0))
        for given in self._level.inputs:
            share = (values[given.name] - given.low) / (given.high - given.low or 1)
            yield Fact(f"{given.name} is high", 0.5, share > 2 / 3)
            yield Fact(f"{given.name} is low", 0.5, share < 1 / 3)
            for word, own in (("high", share > 2 / 3), ("low", share < 1 / 3)):
                for seconds in () if self._features.points else _DURATIONS:
                    long = _seconds(own) > seconds
                    since = f"after {seconds} s of being {word}"
                    yield Fact(f"{given.name} is {word} {since}", 0.2, long & own)
                    yield Fact(f"{given.name} is not {word} {since}", 0.2, long & ~own)

    def changes(self, values: Mapping[str, Array], touched: Array) -> Iterator[Fact]:
        """What goes on by itself."""
        for name in self._features.points:
            yield Fact(f"{name} moves", 1.0, self.moving(name, values, touched))
        for name, step in self._steps.items():
            away = (values[name] - self._first[name]) / step
            for level, sign in product(range(1, _LEVELS + 1), (1, -1)):
                words = f"{self.of_its_kind(name)} has {'risen' if sign > 0 else 'fallen'}"
                yield Fact(f"{words} by {level} levels", 0.5 / level, sign * away > level)

    def event(self, values: Mapping[str, Array]) -> Array:
        """(n,): how much further a reading gets from its first value. 1 is three levels or more."""
        levels = [np.zeros(next(iter(values.values())).shape[1])]
        for name in self._steps.keys() & self._level.readings:
            away = np.abs(values[name] - self._first[name]) / self._steps[name]
            levels.append(np.fmax.reduce(away) - away[0])
        return np.minimum(np.floor(np.fmax.reduce(levels)) / 3, 1)

    def moving(self, name: str, values: Mapping[str, Array], touched: Array) -> Array:
        """Where an object goes faster than its noise a stride, untouched."""
        features = self._features
        own = [c for c in features.plain if c.partition(".")[0] == name]
        table = np.array([values[c] / features.noise(c) for c in features.points.get(name, own)])
        moves: Array = np.max(np.abs(np.diff(table, axis=1, prepend=table[:, :1])) > 1, axis=0)
        if name in features.things:
            held = touched[features.things.index(name)]
            moves &= ~(held | np.roll(held, 1, axis=0))
        return moves

    def places(self, values: Mapping[str, Array], touched: Array) -> Iterator[Fact]:
        extent, things = self._landmarks.extent, self._features.things
        places = {n: values[c[0]] + 1j * values[c[1]] for n, c in self._features.points.items()}
        for name, place in places.items():
            kind = self._kinds.get(name, name)
            free = ~touched[things.index(name)] if name in things else True
            changed = self._changed(name, values)
            for mark, (weight, at, reach) in self._marks.items():
                there = (np.abs(place - at) < reach * extent) & free
                yield Fact(f"{kind} is at {mark}", weight, there, about=mark)
                yield Fact(f"{name} itself is at {mark}", weight / 2, there)
                for own in changed:
                    words = f"{kind} is at {mark} with {own.name}"
                    share = weight**_POWER_OF_A_WEIGHT * own.weight
                    yield Fact(words, share, there & own.holds, own.rows, mark)

    def _changed(self, name: str, values: Mapping[str, Array]) -> list[Fact]:
        """Where each of an object's own channels is well away from its first value.

        What the goal wants of one may be what the next step of a task needs, so that counts apart.
        Once the other channels are as it wants too, there is no next step to be seen.
        """
        away = {channel: values[channel] - self._first[channel] for channel in self._steps}
        found, done = [], {channel: away[channel] / far for channel, far in self._ways.items()}
        unfinished = np.any([share < _ALL_BUT_DONE for share in done.values()], axis=0)
        for channel, step in self._steps.items():
            if channel.startswith(f"{name}."):
                kind = self.of_its_kind(channel)
                found.append(Fact(f"another {kind}", 1.0, np.abs(away[channel]) > 2 * step))
                if channel in done and len(done) > 1:
                    holds = (done[channel] > 1) & unfinished
                    found.append(Fact(f"the wanted {kind}", _WANTED, holds, _LONG_LOOK))
        return found

    def ground(self, values: Mapping[str, Array], touched: Array) -> Iterator[Fact]:
        """Where things are apart from any landmark, and what they are near."""
        extent, things = self._landmarks.extent, self._features.things
        places = {n: values[c[0]] + 1j * values[c[1]] for n, c in self._features.points.items()}
        for name, place in places.items():
            free = ~touched[things.index(name)] if name in things else True
            for share, weight in _CELLS.items():
                cells = np.where(free, _cell(place, share * extent), np.nan)
                eventful = _cell(self._changes, share * extent) * (share == min(_CELLS) or np.nan)
                for cell in np.unique(cells[np.isfinite(cells)]).tolist():
                    middle = share * extent * (cell + 0.5 + 0.5j)
                    at = f"({middle.real:.2f}, {middle.imag:.2f})"
                    fact = Fact(
                        f"{self._kinds.get(name, name)} is near {at}", weight, cells == cell, STRIDE
                    )
                    if cell in eventful:
                        fact = fact._replace(weight=_OF_A_CHANGE / len(eventful), rows=_LONG_LOOK)
                    yield fact
        for (a, here), (b, there) in combinations(places.items(), 2):
            pair = " and ".join(sorted(self._kinds.get(name, name) for name in (a, b)))
            for share in _NEAR:
                yield Fact(f"{pair} are within {share}", 0.6, np.abs(here - there) < share * extent)
            if changed := [*self._changed(a, values), *self._changed(b, values)]:
                handled = touched[[things.index(n) for n in (a, b) if n in things]].any(axis=0)
                together = (np.abs(here - there) < _NEAR[-1] * extent) & ~handled
                for own in changed:
                    words = f"{pair} are together with {own.name}"
                    yield own._replace(name=words, holds=together & own.holds)
        for thing, own in zip(things, touched, strict=True):
            there = (
                np.abs(places[thing] - complex(*(self._first[f"{thing}.{a}"] for a in "xy")))
                > _AT * extent
            ) & ~own
            yield Fact(f"{thing} itself is out of its place", 0.5, there, STRIDE)

    def faces(self, values: Mapping[str, Array], touched: Array) -> Iterator[Fact]:
        """What is brought to a face or left there, and whether it is then picked up.

        A face that another kind of thing has visited may have changed, and so counts apart.
        """
        cell, kinds = self._level.cell, self._kinds
        if not cell or len(cell.graspable) < 2:
            return
        found = [each for each in meetings(cell.things, values) if each.side != "-z"]
        held = dict(zip(cell.names, touched, strict=True))
        shows = {name.partition(".")[0] for name in self._level.readings}
        for guest, host, side, rows in found:
            face, before = f"the {side} face of {kinds[host]}", 0 * rows > 0
            visits = {"": ~before}
            if host in shows:
                yield Fact(f"{kinds[guest]} is held at {face}", _OF_A_FACE, rows & held[guest])
            for other in (m for m in found if m[1:3] == (host, side)):
                if kinds[other.guest] != kinds[guest]:
                    since = _seconds(other.rows & held[other.guest]) > _SECONDS_OF_A_VISIT
                    words, marked = f", where {kinds[other.guest]} was", self._marked(other, values)
                    visits |= {words: since, f"{words} and left a mark": marked}
                    visits[""] = visits[""] & ~since
            handled = held[guest] | held[host]
            left = _seconds(rows & ~handled) > _SECONDS_TOGETHER
            parted = left & handled & np.roll(rows & ~handled, 1, axis=0)
            for words, since in visits.items():
                name, weight = (
                    f"{kinds[guest]} and {face}{words}",
                    _OF_A_FACE * (_VISITED if words else 1),
                )
                yield Fact(f"{name} are left together", weight / 2, left & rows & since)
                yield Fact(f"{name} are picked from together", weight, parted & since, STRIDE / 2)

    def _marked(self, visit: Meeting, values: Mapping[str, Array]) -> Array:
        """The rows after it has changed a reading of its host."""
        during = visit.rows | np.roll(visit.rows, 1, axis=0)
        own = (name for name in self._level.readings if name.startswith(f"{visit.host}."))
        rises = (np.diff(values[n], axis=0, prepend=values[n][:1]) / self._steps[n] for n in own)
        levels = (np.abs(np.cumsum(np.nan_to_num(each) * during, axis=0)) for each in rises)
        return np.any([0 * during, *(each > 2 for each in levels)], axis=0)

    @cached_property
    def _marks(self) -> dict[str, tuple[float, complex, float]]:
        """Each with its weight and reach. A fixture that points somewhere has a row of them."""
        landmarks, found = self._landmarks, {}
        for name, (place, _, way) in landmarks.fixtures.items():
            for i in range(_AHEAD if way else 1):
                along = place + 0.8 * i * _AT * landmarks.extent * way
                found[f"{name} + {i}" if i else name] = 0.6 if way else 1.0, along, _AT / 2
        goals = {mark.place for mark in landmarks.goals.values()}
        return found | {f"the goal at {place}": (0.3, place, _AT) for place in goals}

    @cached_property
    def _steps(self) -> dict[str, float]:
        """The size of a level of each channel that is no part of a place on the table."""
        features, limits = self._features, self._landmarks.wanted
        placed = {c for name, own in features.points.items() for c in own[:2]}
        fixed = {f"{thing.name}.z" for thing in self._level.things} - limits.keys()
        return {
            name: max(
                abs(limits.get(name, self._first[name]) - self._first[name]) / 3,
                _SIGMAS_OF_A_LEVEL * features.noise(name) * (1 if name in limits else 2),
                (name not in self._level.noise) * 0.3 * max(abs(self._first[name]), 1),
            )
            for name in features.plain
            if name not in placed | fixed
        }

    @cached_property
    def _ways(self) -> dict[str, float]:
        """How far the goal wants each of those to go, where that is more than a level."""
        wanted = self._landmarks.wanted
        ways = {name: wanted[name] - self._first[name] for name in self._steps if name in wanted}
        return {name: far for name, far in ways.items() if abs(far) > self._steps[name]}

    def of_its_kind(self, channel: str) -> str:
        owner, dot, part = channel.partition(".")
        return f"{self._kinds.get(owner, owner)}{dot}{part}"


def _seconds(holds: Array) -> Array:
    """So far, at each row."""
    return np.cumsum(holds, axis=0) * STRIDE * STEP


def _cell(places: Array, side: float) -> Array:
    return np.floor(places.real / side) + 1j * np.floor(places.imag / side)
