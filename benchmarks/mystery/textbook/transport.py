"""The flow of heat and of water. Temperatures are in degrees Celsius."""

import math

from benchmarks.mystery.law import Draw, Law
from benchmarks.mystery.plant import Plant
from benchmarks.mystery.rig import Rig
from benchmarks.mystery.vectors import norm

KELVIN = 273.15


def signed_root(value: float) -> float:
    return math.copysign(math.sqrt(abs(value)), value)


class JouleHeating(Law):
    """A resistor whose resistance rises with temperature: dT/dt = P u^2 / (1 + a (T - 20))."""

    needs = "heat"
    opens = True

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.reading, self.input = rig.readings[0], draw.input("heater")
        self.power = draw("P", 6, 12, rig.level / rig.seconds)
        self.slope = draw("a", 0.3, 0.7, 1 / rig.level)

    def step(self, plant: Plant) -> None:
        resistance = 1 + self.slope * (plant.readings[self.reading] - 20)
        plant.rates[self.reading] += self.power * plant.inputs[self.input] ** 2 / resistance


class RadiantLamp(Law):
    """A lamp at a height h over the station: dT/dt = P u (1 + r^2 / h^2)^-1.5."""

    needs = "heat carried"
    opens = True

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.reading, self.body, self.input = rig.readings[0], rig.bodies[0], draw.input("lamp")
        self.power = draw("P", 6, 12, rig.level / rig.seconds)
        self.height = draw("h", 0.6, 1.2, rig.length)

    def step(self, plant: Plant) -> None:
        slant = norm(plant.position(self.body) - plant.data.site_xpos[0]) / self.height
        plant.rates[self.reading] += self.power * plant.inputs[self.input] * (1 + slant**2) ** -1.5


class StefanBoltzmann(Law):
    """Radiation to a room at 20 degC: dT/dt = -e (T^4 - T_room^4), in kelvin."""

    needs = "heat"
    family = "cooling"
    fixed = 2

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.emission = draw("e", 1.5, 3, 1 / (4 * 300**3 * rig.seconds))

    def step(self, plant: Plant) -> None:
        for name, value in plant.readings.items():
            plant.rates[name] -= self.emission * ((value + KELVIN) ** 4 - (20 + KELVIN) ** 4)


class NaturalConvection(Law):
    """Laminar free convection to a room at 20 degC: dT/dt = -h (T - 20)^1.25."""

    needs = "heat"
    family = "cooling"
    fixed = 2

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.transfer = draw("h", 1.5, 3, rig.level**-0.25 / rig.seconds)

    def step(self, plant: Plant) -> None:
        for name, value in plant.readings.items():
            plant.rates[name] -= self.transfer * (value - 20) * abs(value - 20) ** 0.25


class KingsLaw(Law):
    """Forced convection to a room at 20 degC: dT/dt = -h sqrt(flow) (T - 20)."""

    needs = "heat"
    fixed = 1

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.bodies, self.transfer = rig.bodies, draw("h", 2.5, 5, 1 / rig.seconds)
        self.input = "" if self.bodies else draw.input("fan")
        draw.note("the flow is " + ("the pan's speed" if self.bodies else "the input fan"))

    def step(self, plant: Plant) -> None:
        flow = norm(plant.velocity(self.bodies[0])) if self.bodies else plant.inputs[self.input]
        for name, value in plant.readings.items():
            plant.rates[name] -= self.transfer * math.sqrt(flow) * (value - 20)


class Evaporation(Law):
    """Cooling in step with the vapour pressure: dT/dt = -E exp(L (1 / 333 K - 1 / T))."""

    needs = "heat"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.reading, self.rate = rig.readings[0], draw("E", 1, 2.5, rig.level / rig.seconds)
        self.latent = draw("L", 4500, 5500)

    def step(self, plant: Plant) -> None:
        coldness = 1 / 333 - 1 / (plant.readings[self.reading] + KELVIN)
        plant.rates[self.reading] -= self.rate * math.exp(self.latent * coldness)


class Conduction(Law):
    """Fourier conduction between two masses of unequal heat capacity."""

    needs = "heat pair"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.first, self.second = rig.readings
        self.losing = draw("k1", 2, 6, 1 / rig.seconds)
        self.gaining = draw("k2", 2, 6, 1 / rig.seconds)

    def step(self, plant: Plant) -> None:
        difference = plant.readings[self.first] - plant.readings[self.second]
        plant.rates[self.first] -= self.losing * difference
        plant.rates[self.second] += self.gaining * difference


class CentrifugalPump(Law):
    """A pump works against the head that it has raised: dh/dt = Q sqrt(u^2 - h / H)."""

    needs = "tank"
    opens = True

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.reading, self.input = rig.readings[0], draw.input("pump")
        self.flow, self.head = draw("Q", 4, 8, rig.level / rig.seconds), draw("H", 4, 8, rig.level)

    def step(self, plant: Plant) -> None:
        spare = plant.inputs[self.input] ** 2 - plant.readings[self.reading] / self.head
        plant.rates[self.reading] += self.flow * math.sqrt(max(0.0, spare))


class EqualPercentageValve(Law):
    """An inlet valve with rangeability R: dh/dt = Q R^(u - 1)."""

    needs = "tank"
    opens = True

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.reading, self.input = rig.readings[0], draw.input("inlet")
        self.flow, self.span = draw("Q", 8, 14, rig.level / rig.seconds), draw("R", 20, 50)

    def step(self, plant: Plant) -> None:
        plant.rates[self.reading] += self.flow * self.span ** (plant.inputs[self.input] - 1)


class Torricelli(Law):
    """Each tank drains through a hole: dh/dt = -c sqrt(h)."""

    needs = "tank"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.outflow = draw("c", 0.8, 2, math.sqrt(rig.level) / rig.seconds)

    def step(self, plant: Plant) -> None:
        for name, value in plant.readings.items():
            plant.rates[name] -= self.outflow * math.sqrt(max(0.0, value))


class Orifice(Law):
    """Water passes between two tanks: Q = c sqrt(h1 - h2)."""

    needs = "tank pair"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.first, self.second = rig.readings
        self.size = draw("c", 1, 3, math.sqrt(rig.level) / rig.seconds)

    def step(self, plant: Plant) -> None:
        flow = self.size * signed_root(plant.readings[self.first] - plant.readings[self.second])
        plant.rates[self.first] -= flow
        plant.rates[self.second] += flow


class Weir(Law):
    """The first tank spills over a crest: dh/dt = -c (h - crest)^1.5."""

    needs = "tank"
    fixed = 1

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.reading, self.crest = rig.readings[0], draw("crest", 0.4, 0.8, rig.level)
        self.width = draw("c", 5, 12, rig.level**-0.5 / rig.seconds)

    def step(self, plant: Plant) -> None:
        head = max(0.0, plant.readings[self.reading] - self.crest)
        plant.rates[self.reading] -= self.width * head**1.5


LAWS = (
    *(JouleHeating, RadiantLamp, StefanBoltzmann, NaturalConvection, KingsLaw, Evaporation),
    *(Conduction, CentrifugalPump, EqualPercentageValve, Torricelli, Orifice, Weir),
)
