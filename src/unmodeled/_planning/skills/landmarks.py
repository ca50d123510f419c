"""The places that a level gives a reason to try. A place on the table is a complex number."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import mujoco
import numpy as np

from unmodeled._arm.boxes import Boxes
from unmodeled._arm.calls import Call
from unmodeled._arm.cell import Cell
from unmodeled._task.conditions import Beyond, aims_of, subjects_of
from unmodeled._task.features import Features
from unmodeled._task.level import Level
from unmodeled._types import Array

_SLACK, _SIGMAS_OF_SLACK = 0.08, 40
_SQUEEZED = 0.9
"""Things are side by side, and not stacked, if they would have to shrink to this share."""
_FURTHER = 6.0
"""How much further from a place a fixture may be that points, and still be its landmark."""
_LEVEL = 0.5
"""An axis points along the table if this much of it does."""


class Mark(NamedTuple):
    """`way` is the direction in which it points along the table, or 0."""

    place: complex
    height: float = 0.0
    way: complex = 0j


class Box(NamedTuple):
    """A thing as it stands: its centre, its heading, and its half sizes along, across and up."""

    place: complex
    height: float
    way: complex
    half: tuple[float, float, float]

    def extent(self, way: complex) -> float:
        own = way / self.way
        return self.half[0] * abs(own.real) + self.half[1] * abs(own.imag)

    def side_at(self, along: float = 0.0, across: float = 0.0) -> complex:
        """The way out of the side that these offsets lie beyond, or 0."""
        beyond = abs(along) - self.half[0], abs(across) - self.half[1]
        way = np.sign(along) if beyond[0] > beyond[1] else 1j * np.sign(across)
        return complex(way * (max(beyond) > 0))


@dataclass(frozen=True)
class Layout:
    """Where things are, which one is `held`, and which the arm dealt with `last`.

    If it took a `visitor` to a side of that one, `side` is the way out of that, from its heading.
    """

    boxes: Mapping[str, Box]
    held: str = ""
    last: str = ""
    side: complex = 0j
    visitor: str = ""

    @classmethod
    def of(cls, cell: Cell | None, poses: Mapping[str, Array], held: str) -> "Layout":
        if not (cell and cell.things):
            return cls({})
        found = Boxes.around(cell, np.array([poses[name] for name in cell.names]).T[..., None])
        parts = found.centre[..., 0].T.tolist(), found.heading[:, 0], found.half[..., 0].T.tolist()
        boxes = {
            name: Box(complex(x, y), z, complex(np.exp(1j * heading)), tuple(half))
            for name, (x, y, z), heading, half in zip(cell.names, *parts, strict=True)
        }
        return cls(boxes, held)

    def in_the_way(self, call: Call, room: float = 0.0) -> str:
        """Any thing that stands within some `room` of where this call would put what is held."""
        if call.skill != "place" or not self.held:
            return ""
        new = self.after(call).boxes[self.held]
        for name, box in self.boxes.items():
            ways = (own.way * turn for own in (new, box) for turn in (1, 1j))
            gaps = (
                abs(((box.place - new.place) / w).real) - new.extent(w) - box.extent(w)
                for w in ways
            )
            level = abs(box.height - new.height) < _SQUEEZED * (box.half[2] + new.half[2])
            if name != self.held and level and all(gap < room for gap in gaps):
                return name
        return ""

    def after(self, call: Call) -> "Layout":
        """If it does just what it says."""
        target = call.objects[0] if call.objects else ""
        if call.skill == "pick":
            return replace(self, held=target)
        if call.skill == "place" and self.held:
            (x, y, z, yaw), old = call.arguments, self.boxes[self.held]
            new = Box(complex(x, y), z + old.half[2], complex(np.exp(1j * yaw)), old.half)
            side = self.side * (self.held == self.visitor)
            boxes, last = {**self.boxes, self.held: new}, self.last or self.held
            return replace(self, boxes=boxes, held="", last=last, side=side)
        if call.skill == "push":
            (heading, distance), old = call.arguments, self.boxes[target]
            new = old._replace(place=old.place + distance * complex(np.exp(1j * heading)))
            return Layout({**self.boxes, target: new}, "", target)
        if target not in self.boxes:
            return self
        side = self.boxes[target].side_at(*call.arguments[:2])
        return replace(self, last=target, side=side, visitor=self.held)


class Landmarks:
    """`fixtures` has the sites and other fixed parts of a scene, and `goals` where things belong.

    `wanted` has what the goal wants of each channel, and `targets` the objects that must change.
    `subjects` has those, and what must be its cause.
    """

    def __init__(self, level: Level) -> None:
        self._level = level
        aims = {name: aim for each in level.goal.reach for name, aim in aims_of(each).items()}
        limits = (each for each in level.goal.reach if isinstance(each, Beyond))
        self.wanted = {each.channels[0]: each.limit + each.room for each in limits} | aims
        self.targets = {name for each in level.goal.reach for name in subjects_of(each)}
        self.subjects = self.targets | ({level.goal.cause.by} if level.goal.cause else set())
        owners = dict.fromkeys(name.rpartition(".")[0] for name in aims)
        self.goals = {
            name: Mark(complex(aims[f"{name}.x"], aims[f"{name}.y"]))
            for name in owners
            if {f"{name}.x", f"{name}.y"} <= aims.keys()
        }

    @cached_property
    def fixtures(self) -> dict[str, Mark]:
        """A geom counts if something can be put there, and no site marks the place already."""
        scene, cell, found = self._level.model_scene, self._level.cell, {}
        model, start = scene.model, scene.start
        for i in np.flatnonzero(scene.anchored[model.site_bodyid]).tolist():
            (x, y, z), way = start.site_xpos[i], complex(*start.site_xmat[i][2:6:3])
            way = way / abs(way) if abs(way) > _LEVEL else 0j
            found[model.site(i).name or f"site {i}"] = Mark(complex(x, y), float(z), way)
        fixed = scene.anchored[model.geom_bodyid] & (model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE)
        for i in np.flatnonzero(fixed).tolist() if cell else ():
            mark = Mark(complex(*start.geom_xpos[i][:2]), float(start.geom_xpos[i][2]))
            small = model.geom_rbound[i] < self.extent / 2
            apart = all(abs(mark.place - old.place) > self.extent / 12 for old in found.values())
            if small and apart and self.outside(mark.place) == 0:
                found[model.geom(i).name or f"geom {i}"] = mark
        return found

    def carried(self, place: complex, old: "Landmarks") -> complex:
        """A place of another level, as it lay by the nearest fixture or goal that both have."""
        ours, theirs = ({**each.goals, **each.fixtures} for each in (self, old))
        shared = [name for name in theirs if name in ours]

        def remoteness(name: str) -> float:
            return abs(theirs[name].place - place) / (_FURTHER if theirs[name].way else 1)

        if not (name := min(shared, key=remoteness, default="")):
            return place
        turn = ours[name].way / theirs[name].way if theirs[name].way else 1
        return ours[name].place + (place - theirs[name].place) * (turn or 1)

    def outside(self, place: complex) -> float:
        """How far it is from the nearest region."""
        regions = self._level.cell.regions if self._level.cell else ()
        return min((distance_to(r.low, r.high, place) for r in regions), default=np.inf)

    @property
    def extent(self) -> float:
        """The diagonal of the ground."""
        return abs(self._ground[1] - self._ground[0]) or 1.0

    def off_the_ground(self, values: Mapping[str, Array]) -> Array:
        """Where some object is well beyond it, and so where the task has no need of it."""
        features, (low, high), off = Features(self._level), self._ground, []
        for x, y, *_ in features.points.values():
            slack = max(_SLACK * self.extent, _SIGMAS_OF_SLACK * features.noise(x))
            off += [values[x] < low.real - slack, values[x] > high.real + slack]
            off += [values[y] < low.imag - slack, values[y] > high.imag + slack]
        return np.any(off, axis=0)

    @cached_property
    def _ground(self) -> tuple[complex, complex]:
        """The corners of the ground on which things start, may be put, and are wanted."""
        level, places = self._level, [mark.place for mark in self.goals.values()]
        scene, readings = level.model_scene, level.readings
        for region in level.cell.regions if level.cell else ():
            places += [complex(*region.low[:2]), complex(*region.high[:2])]
        if level.cell and not level.cell.regions:  # Things can only be pushed, and so to any mark.
            for i in np.flatnonzero(scene.anchored[scene.model.site_bodyid]):
                centre, radius = complex(*scene.start.site_xpos[i][:2]), scene.model.site_size[i, 0]
                places += [centre + radius * corner for corner in (1 + 1j, -1 - 1j)]
        places += [complex(*scene.start.xpos[body][:2]) for body in np.flatnonzero(scene.moving)]
        for name in (name[:-2] for name in readings if name.endswith(".x")):
            places.append(complex(readings[f"{name}.x"], readings.get(f"{name}.y", 0)))
        corners = np.array(places or [0j])
        low, high = (complex(end(corners.real), end(corners.imag)) for end in (np.min, np.max))
        return low, high


def distance_to(low: tuple[float, ...], high: tuple[float, ...], place: complex) -> float:
    x, y = place.real, place.imag
    return abs(complex(max(low[0] - x, 0, x - high[0]), max(low[1] - y, 0, y - high[1])))
