"""Fields, turning frames, cables and surfaces acting on bodies."""

import itertools
import math

import numpy as np

from benchmarks.mystery.law import Draw, Law
from benchmarks.mystery.plant import Plant
from benchmarks.mystery.rig import Rig
from benchmarks.mystery.vectors import UP, cross, norm


class Lorentz(Law):
    """A charge in a coil's field and a steady electric one: F = E + u v x B, with B upright."""

    needs = "bodies"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.bodies, self.input = rig.bodies, draw.input("coil")
        self.electric = np.array([0, draw.signed("E", 0.2, 0.5, rig.force), 0])
        self.magnetic = draw.signed("B", 1, 2.5, rig.force / rig.speed) * UP

    def step(self, plant: Plant) -> None:
        field = plant.inputs[self.input] * self.magnetic
        for body in self.bodies:
            plant.push(body, self.electric + cross(plant.velocity(body), field))


class Turntable(Law):
    """The scene turns about z: F = m (W^2 r - 2 W z x v), centrifugal and Coriolis."""

    needs = "table|water"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.bodies, self.rate = rig.bodies, draw.signed("W", 0.4, 0.9)

    def step(self, plant: Plant) -> None:
        for body in self.bodies:
            outward = plant.position(body) * (1 - UP)
            pull = self.rate * (self.rate * outward - 2 * cross(UP, plant.velocity(body)))
            plant.push(body, plant.model.body(body).mass[0] * pull)


class Coulomb(Law):
    """Like charges repel: F = k / r^2 between each pair."""

    needs = "several"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.bodies, self.strength = rig.bodies, draw("k", 0.5, 1.2, rig.force * rig.length**2)

    def step(self, plant: Plant) -> None:
        for first, second in itertools.combinations(self.bodies, 2):
            offset = plant.position(first) - plant.position(second)
            force = self.strength / norm(offset) ** 3 * offset
            plant.push(first, force)
            plant.push(second, -force)


class BuriedMagnet(Law):
    """A magnet at a depth h attracts soft iron: F = -k r / (r^2 + h^2)^4."""

    needs = "bodies"
    fixed = 1

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.bodies, self.place = rig.bodies, draw.place(rig)
        self.depth = draw("h", 0.9, 1.4, rig.length)
        self.strength = draw("k", 4, 8, rig.force * self.depth**7)

    def step(self, plant: Plant) -> None:
        for body in self.bodies:
            offset = self.place - plant.position(body)
            plant.push(body, self.strength / (norm(offset) ** 2 + self.depth**2) ** 4 * offset)


class SlackCable(Law):
    """A Kelvin-Voigt cable to a hidden anchor, which only pulls: T = k (r - L) + c dr/dt."""

    needs = "bodies"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.body, self.anchor = rig.bodies[0], draw.place(rig)
        self.length = draw("L", 0.5, 0.9, rig.length)
        self.stiffness = draw("k", 2, 5, rig.force / rig.length)
        self.damping = draw("c", 0.3, 0.8, rig.force / rig.speed)

    def step(self, plant: Plant) -> None:
        offset = plant.position(self.body) - self.anchor
        distance = norm(offset)
        if distance > self.length:
            paying_out = plant.velocity(self.body) @ offset / distance
            tension = self.stiffness * (distance - self.length) + self.damping * paying_out
            plant.push(self.body, -max(0.0, tension) / distance * offset)


class VelocityWeakening(Law):
    """Friction is higher at low speed: mu = mu_k + d exp(-|v| / v_s)."""

    needs = "table"
    family = "friction"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.bodies, self.extra = rig.bodies, draw("d", 0.05, 0.12)
        self.speed, self.base = draw("v_s", 0.4, 0.8, rig.speed), 0.0

    def step(self, plant: Plant) -> None:
        for body in self.bodies:
            friction = plant.model.geom(body).friction
            self.base = self.base or friction.item(0)
            friction[0] = self.base + self.extra * math.exp(
                -norm(plant.velocity(body)) / self.speed
            )


class Grain(Law):
    """Friction is higher across the table's grain: mu = mu_0 + d sin^2(heading - grain)."""

    needs = "table"
    family = "friction"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.bodies, self.extra = rig.bodies, draw("d", 0.03, 0.08)
        self.grain, self.base = draw("grain", 0, math.pi), 0.0

    def step(self, plant: Plant) -> None:
        for body in self.bodies:
            friction = plant.model.geom(body).friction
            self.base = self.base or friction.item(0)
            x, y, _ = plant.velocity(body).tolist()
            friction[0] = self.base + self.extra * math.sin(math.atan2(y, x) - self.grain) ** 2


class CompassTorque(Law):
    """A dipole along the body's x axis in a steady field: T = m x B."""

    needs = "spin"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.body, self.field = rig.bodies[0], draw.vector("B", rig, rig.force)

    def step(self, plant: Plant) -> None:
        plant.turn(self.body, cross(plant.rotation(self.body)[:, 0], self.field))


class EddyDamping(Law):
    """A conductor spins in a steady field: T = (omega x B) x B."""

    needs = "spin"
    family = "drag"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.body = rig.bodies[0]
        self.field = draw.vector("B", rig, math.sqrt(rig.force / rig.speed))

    def step(self, plant: Plant) -> None:
        plant.turn(self.body, cross(cross(plant.spin(self.body), self.field), self.field))


class Gyrostat(Law):
    """A hidden wheel spins about the body's z axis: T = h x omega."""

    needs = "spin"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.body, self.momentum = rig.bodies[0], draw.signed("h", 1, 3, rig.force / rig.speed)

    def step(self, plant: Plant) -> None:
        wheel = self.momentum * plant.rotation(self.body)[:, 2]
        plant.turn(self.body, cross(wheel, plant.spin(self.body)))


LAWS = (
    *(Lorentz, Turntable, Coulomb, BuriedMagnet, SlackCable, VelocityWeakening, Grain),
    *(CompassTorque, EddyDamping, Gyrostat),
)
