"""Signals of where a body is, how it moves, and what it touches."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from unmodeled._discovery.grammar.part import Evaluation, Knob, Part
from unmodeled._discovery.grammar.signals import Signal
from unmodeled._discovery.grammar.subjects import Point, Subject
from unmodeled._types import Array
from unmodeled.vectors import cross, dot, norm, unit

if TYPE_CHECKING:
    from unmodeled._discovery.scribe import Scribe


class Distance(Signal):
    cost = 0.2
    of: Subject
    to: Subject

    def value(self, at: Evaluation) -> Array:
        return np.sqrt(((at(self.of) - at(self.to)) ** 2).sum(axis=0))

    def code(self, scribe: "Scribe") -> str:
        return f"distance({scribe(self.of)}, {scribe(self.to)})"

    @property
    def noun(self) -> str:
        return f"the distance to {self.to.noun}"

    @property
    def unit(self) -> str:
        return "" if isinstance(self.of, Point) else "m"


class Facing(Signal):
    """How squarely a body's broad face, whose normal is its axis `normal`, meets a direction."""

    cost = 0.6
    of: Subject
    normal: str
    way: Part

    def value(self, at: Evaluation) -> Array:
        return np.abs((self.of.read(at, self.normal) * at(self.way)).sum(axis=0))

    def code(self, scribe: "Scribe") -> str:
        return scribe.let(
            "facing", f"np.abs(dot({scribe(self.of)}.{self.normal}, {scribe(self.way)}))"
        )

    @property
    def noun(self) -> str:
        return "how squarely its broad face meets that direction"


class Touching(Signal):
    cost = 0.7
    of: Subject

    def value(self, at: Evaluation) -> Array:
        return np.array([body.touching() for body in self.of.handles(at)], float)

    def code(self, scribe: "Scribe") -> str:
        return f"{scribe(self.of)}.touching()"

    @property
    def noun(self) -> str:
        return f"whether {self.of.noun} touches anything"

    @property
    def clause(self) -> str:
        return f"while {self.of.noun} touches anything"


class Load(Signal):
    cost = 0.9
    of: Subject

    def value(self, at: Evaluation) -> Array:
        return np.array([norm(body.contact_force()) for body in self.of.handles(at)])

    def code(self, scribe: "Scribe") -> str:
        return f"norm({scribe(self.of)}.contact_force())"

    @property
    def noun(self) -> str:
        return f"the force of contact on {self.of.noun}"

    @property
    def unit(self) -> str:
        return "N"


class Ahead(Signal):
    """How far a subject is along a site's axis."""

    cost = 0.4
    of: Subject
    site: Subject

    def value(self, at: Evaluation) -> Array:
        return dot(at(self.of) - at(self.site), self.site.read(at, "axis"))

    def code(self, scribe: "Scribe") -> str:
        body, site = scribe(self.of), scribe(self.site)
        return scribe.let("ahead", f"dot({body}.pos - {site}.pos, {site}.axis)")

    @property
    def noun(self) -> str:
        return f"how far it is ahead of {self.site.noun}"

    @property
    def unit(self) -> str:
        return "m"


class Aside(Ahead):
    def value(self, at: Evaluation) -> Array:
        return norm(cross(at(self.of) - at(self.site), self.site.read(at, "axis")))

    def code(self, scribe: "Scribe") -> str:
        body, site = scribe(self.of), scribe(self.site)
        return scribe.let("aside", f"norm(cross({body}.pos - {site}.pos, {site}.axis))")

    @property
    def noun(self) -> str:
        return f"its distance from the axis of {self.site.noun}"


class Bearing(Ahead):
    cost = 0.5

    def value(self, at: Evaluation) -> Array:
        return np.arctan2(at(Aside(self.of, self.site)), at(Ahead(self.of, self.site)))

    def code(self, scribe: "Scribe") -> str:
        aside, ahead = (scribe(kind(self.of, self.site)) for kind in (Aside, Ahead))
        return scribe.let("bearing", f"np.arctan2({aside}, {ahead})")

    @property
    def noun(self) -> str:
        return f"its angle off the axis of {self.site.noun}"

    @property
    def unit(self) -> str:
        return "rad"


class Receding(Signal):
    """How fast a subject draws away from a fixed place."""

    cost = 0.5
    of: Subject
    place: Subject

    def value(self, at: Evaluation) -> Array:
        return dot(self.of.read(at, "vel"), unit(at(self.of) - at(self.place)))

    def code(self, scribe: "Scribe") -> str:
        away = f"{self.of.position(scribe)} - {self.place.position(scribe)}"
        return scribe.let("receding", f"dot({scribe(self.of)}.vel, unit({away}))")

    @property
    def noun(self) -> str:
        return f"its speed away from {self.place.noun}"

    @property
    def unit(self) -> str:
        return "m/s"


class Headway(Signal):
    """A body's velocity along one of its own axes."""

    cost = 0.5
    of: Subject
    axis: str

    def value(self, at: Evaluation) -> Array:
        return dot(self.of.read(at, "vel"), self.of.read(at, self.axis))

    def code(self, scribe: "Scribe") -> str:
        return scribe.let("headway", f"dot({scribe(self.of)}.vel, {scribe(self.of)}.{self.axis})")

    @property
    def noun(self) -> str:
        return f"its velocity along its own {self.axis.replace('_', ' ')}"

    @property
    def unit(self) -> str:
        return "m/s"


class Athwart(Signal):
    """How squarely a body crosses a level direction, such as the grain of a surface."""

    cost = 1.3
    of: Subject

    @property
    def count(self) -> int:
        return 1

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return [Knob("grain", "rad", 1.0)]

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        return [(angle,) for angle in np.arange(0, np.pi, np.pi / 6).tolist()]

    def value(self, at: Evaluation) -> Array:
        x, y, _ = self.of.read(at, "vel")
        return np.sin(np.arctan2(y, x) - at.settings[self][0]) ** 2

    def code(self, scribe: "Scribe") -> str:
        body, (grain,) = scribe(self.of), scribe.knobs(self)
        heading = scribe.let("heading", f"np.arctan2({body}.vel[1], {body}.vel[0])")
        return f"np.sin({heading} - {grain}) ** 2"

    @property
    def noun(self) -> str:
        return "how squarely it moves across a grain"


class Spin(Signal):
    of: Subject

    def value(self, at: Evaluation) -> Array:
        return norm(self.of.read(at, "spin"))

    def code(self, scribe: "Scribe") -> str:
        return f"norm({scribe(self.of)}.spin)"

    @property
    def noun(self) -> str:
        return "how fast it spins"

    @property
    def unit(self) -> str:
        return "rad/s"
