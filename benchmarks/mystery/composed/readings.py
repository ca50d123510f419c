"""Composed rates and values of readings."""

from benchmarks.mystery.composed import parts
from benchmarks.mystery.composed.parts import FALLOFFS, Drive, shape
from benchmarks.mystery.law import Draw, Law
from benchmarks.mystery.plant import Plant
from benchmarks.mystery.rig import Rig
from benchmarks.mystery.vectors import norm


class Source(Law):
    """An input raises the first reading."""

    needs = "readings"
    opens = True

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.reading, self.bodies = rig.readings[0], rig.bodies
        self.rate = draw("rate", 2.5, 5, rig.level / rig.seconds)
        self.drive = Drive(rig, draw, "heater" if "heat" in rig.traits else "pump")
        if self.bodies:
            self.place = draw.place(rig) if draw.chance(0.5) else None
            origin = "the station" if self.place is None else "a hidden place"
            self.fade = shape(draw, f"distance from {origin}", rig.length, FALLOFFS)

    def step(self, plant: Plant) -> None:
        rate = self.rate * self.drive(plant)
        for body in self.bodies:
            place = plant.data.site_xpos[0] if self.place is None else self.place
            rate *= self.fade(norm(plant.position(body) - place))
        plant.rates[self.reading] += rate


class Loss(Law):
    """Every reading falls toward a resting value."""

    needs = "readings"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.rate = draw("rate", 1.2, 3, rig.level / rig.seconds)
        self.rest = draw("rest", 0.9, 1.1, rig.ambient) if rig.ambient else 0.0
        options = (parts.linear, parts.linear, parts.power, parts.saturation, parts.hinge)
        self.curve = shape(draw, "the excess", rig.level, options)
        self.drive = Drive(rig, draw, "vent", 0.35)

    def step(self, plant: Plant) -> None:
        rate = self.rate * self.drive(plant)
        for name, value in plant.readings.items():
            plant.rates[name] -= rate * self.curve(value - self.rest)


class Exchange(Law):
    """The first reading flows into the second."""

    needs = "pair"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.first, self.second = rig.readings
        self.rate = draw("rate", 2, 5, rig.level / rig.seconds)
        options = (parts.linear, parts.linear, parts.saturation, parts.dead_zone, parts.hinge)
        self.curve = shape(draw, "their difference", rig.level, options)
        self.drive = Drive(rig, draw, "valve", 0.35)

    def step(self, plant: Plant) -> None:
        difference = plant.readings[self.first] - plant.readings[self.second]
        flow = self.rate * self.drive(plant) * self.curve(difference)
        plant.rates[self.first] -= flow
        plant.rates[self.second] += flow


class Store(Law):
    """The first reading and a hidden store, which start level, feed each other."""

    needs = "readings"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.reading = rig.readings[0]
        self.rate, self.lag = (
            draw("rate", 5, 12, 1 / rig.seconds),
            draw("lag", 0.1, 0.3, rig.seconds),
        )
        self.stored: float | None = None

    def step(self, plant: Plant) -> None:
        value = plant.readings[self.reading]
        stored = value if self.stored is None else self.stored
        plant.rates[self.reading] += self.rate * (stored - value)
        self.stored = stored + plant.dt * (value - stored) / self.lag


class Relief(Law):
    """A drain opens when the first reading is high, and closes once it is low again."""

    needs = "readings"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.reading, self.rate = rig.readings[0], draw("rate", 3, 5, rig.level / rig.seconds)
        rest = rig.ambient / rig.level
        self.opens_at = draw("opens_at", rest + 0.85, rest + 1.1, rig.level)
        self.closes_at = draw("closes_at", rest + 0.3, rest + 0.6, rig.level)
        self.open = False

    def step(self, plant: Plant) -> None:
        self.open = plant.readings[self.reading] > (self.closes_at if self.open else self.opens_at)
        plant.rates[self.reading] -= self.rate * self.open


class Beacon(Law):
    """The reading's value rises near a hidden place."""

    needs = "probe"
    opens = True

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.reading, self.body, self.place = rig.readings[0], rig.bodies[0], draw.place(rig)
        self.size = draw("size", 0.4, 1, rig.level)
        self.fade = shape(draw, "distance", 0.8 * rig.length, FALLOFFS[:3])
        self.drive = Drive(rig, draw, "beacon", 0.5)

    def step(self, plant: Plant) -> None:
        nearness = self.fade(norm(plant.position(self.body) - self.place))
        plant.added[self.reading] += self.size * self.drive(plant) * nearness


class Rumble(Law):
    """The reading's value rises with the head's speed."""

    needs = "probe"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.reading, self.body = rig.readings[0], rig.bodies[0]
        self.size = draw("size", 0.15, 0.4, rig.level)
        self.curve = shape(draw, "speed", 0.5, (parts.linear, parts.power, parts.saturation))

    def step(self, plant: Plant) -> None:
        plant.added[self.reading] += self.size * self.curve(norm(plant.velocity(self.body)))


LAWS = (Source, Loss, Exchange, Store, Relief, Beacon, Rumble)
