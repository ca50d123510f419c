"""What instruments sense, and how they go wrong."""

import math

from benchmarks.mystery.law import Draw, Law, SensorLaw
from benchmarks.mystery.plant import Plant
from benchmarks.mystery.rig import Rig
from benchmarks.mystery.vectors import norm


class HallProbe(Law):
    """The field over a dipole at depth h: V = V0 (1 - s / 2) / (1 + s)^2.5, s = r^2 / h^2."""

    needs = "probe"
    opens = True

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.reading, self.body, self.place = rig.readings[0], rig.bodies[0], draw.place(rig)
        self.peak, self.depth = draw("V0", 0.7, 1.5, rig.level), draw("h", 0.8, 1.4, rig.length)

    def step(self, plant: Plant) -> None:
        slant = (norm(plant.position(self.body) - self.place) / self.depth) ** 2
        plant.added[self.reading] += self.peak * (1 - slant / 2) / (1 + slant) ** 2.5


class SelfHeating(SensorLaw):
    """A sensor's zero drifts as it warms up: error = d (1 - exp(-t / tau))."""

    needs = "anchored|probe"
    family = "drift"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.channel = draw.pick(rig.scored)
        self.drift = draw.signed("d", 20, 40, rig.noise[self.channel])
        self.lag = draw("tau", 0.2, 0.5, rig.seconds)
        draw.note(f"in {self.channel}")

    def report(self, values: dict[str, float], plant: Plant) -> None:
        values[self.channel] -= self.drift * math.expm1(-plant.time / self.lag)


class ThermalLag(SensorLaw):
    """A first-order instrument, settled at the start: tau dy/dt = x - y."""

    needs = "heat|probe"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.lag = draw("tau", 0.04, 0.1, rig.seconds)
        self.shown: dict[str, float] = {}

    def report(self, values: dict[str, float], plant: Plant) -> None:
        for name, value in values.items():
            values[name] = shown = self.shown.get(name, value)
            self.shown[name] = shown + plant.dt * (value - shown) / self.lag


class EccentricEncoder(SensorLaw):
    """An encoder disc is off centre: reported = q + e sin(q + phase)."""

    needs = "anchored"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.channel = draw.pick(rig.scored)
        self.error, self.phase = draw("e", 0.08, 0.2), draw("phase", 0, math.tau)
        draw.note(f"in {self.channel}")

    def report(self, values: dict[str, float], plant: Plant) -> None:
        values[self.channel] += self.error * math.sin(values[self.channel] + self.phase)


LAWS = (HallProbe, SelfHeating, ThermalLag, EccentricEncoder)
