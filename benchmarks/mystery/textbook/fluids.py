"""Air and water acting on bodies."""

import math

import numpy as np

from benchmarks.mystery.law import Draw, Law
from benchmarks.mystery.plant import Plant
from benchmarks.mystery.rig import Rig
from benchmarks.mystery.vectors import UP, cross, norm


class RayleighDrag(Law):
    """Quadratic drag in a steady stream: F = c |w - v| (w - v)."""

    needs = "air|water"
    family = "drag"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.bodies, self.drag = rig.bodies, draw("c", 0.4, 1, rig.force / rig.speed**2)
        self.stream = np.array([*(draw.signed(f"w_{a}", 0.2, 0.7, rig.speed) for a in "xy"), 0])

    def step(self, plant: Plant) -> None:
        for body in self.bodies:
            flow = self.stream - plant.velocity(body)
            plant.push(body, self.drag * norm(flow) * flow)


class SphereDrag(Law):
    """The Schiller-Naumann drag of a sphere: F = -b v (1 + (|v| / v0)^0.687)."""

    needs = "air"
    family = "drag"
    fixed = 1

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.body, self.drag = rig.bodies[0], draw("b", 0.2, 0.5, rig.force / rig.speed)
        self.speed = draw("v0", 0.2, 0.5, rig.speed)

    def step(self, plant: Plant) -> None:
        velocity = plant.velocity(self.body)
        plant.push(self.body, -self.drag * (1 + (norm(velocity) / self.speed) ** 0.687) * velocity)


class Magnus(Law):
    """The lift of a spinning ball: F = S (omega x v)."""

    needs = "air"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.body, self.lift = rig.bodies[0], draw("S", 0.06, 0.15, rig.force / rig.speed)

    def step(self, plant: Plant) -> None:
        plant.push(self.body, self.lift * cross(plant.spin(self.body), plant.velocity(self.body)))


class Archimedes(Law):
    """The buoyancy of a sphere of radius R, at a depth d in a denser layer: F = B d^2 (3R - d)."""

    needs = "space"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.body, self.radius = rig.bodies[0], draw("R", 0.25, 0.5, rig.length)
        self.surface = draw("surface", -0.3, 0.3, rig.length)
        self.lift = draw("B", 1, 2.5, rig.force / (4 * self.radius**3))

    def step(self, plant: Plant) -> None:
        depth = self.surface + self.radius - plant.position(self.body).item(2)
        depth = max(0.0, min(2 * self.radius, depth))
        plant.push(self.body, self.lift * depth**2 * (3 * self.radius - depth) * UP)


class LambOseenVortex(Law):
    """Linear drag toward a vortex whose speed is G (1 - exp(-r^2 / a^2)) / r times an input."""

    needs = "water"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.bodies, self.input = rig.bodies, draw.input("stirrer")
        self.centre = np.array([*(draw(f"centre_{a}", -0.4, 0.4, rig.length) for a in "xy"), 0])
        self.core = draw("a", 0.3, 0.6, rig.length)
        self.strength = draw.signed("G", 1, 2, rig.speed * rig.length)
        self.drag = draw("drag", 0.6, 1.2, rig.force / rig.speed)

    def step(self, plant: Plant) -> None:
        for body in self.bodies:
            around = cross(UP, plant.position(body) - self.centre)
            squared = norm(around) ** 2
            turning = -math.expm1(-squared / self.core**2) / squared
            flow = self.strength * plant.inputs[self.input] * turning * around
            plant.push(body, self.drag * (flow - plant.velocity(body)))


class TravellingWave(Law):
    """The Froude-Krylov force of a plane wave along x: F = A sin(k x - omega t)."""

    needs = "water"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.bodies, self.force = rig.bodies, draw("A", 1, 2, rig.force)
        self.number, self.frequency = draw("k", 1, 3, 1 / rig.length), draw("omega", 2, 4)

    def step(self, plant: Plant) -> None:
        for body in self.bodies:
            phase = self.number * plant.position(body).item(0) - self.frequency * plant.time
            plant.push(body, np.array([self.force * math.sin(phase), 0, 0]))


class RoundJet(Law):
    """A turbulent jet from the nozzle: F = u^2 F0 exp(-(r / s b)^2) / b^2, with b = 1 + x / x0."""

    needs = "bodies"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.bodies, self.input = rig.bodies, draw.input("blower")
        self.force, self.origin = draw("F0", 6, 12, rig.force), draw("x0", 1, 2, rig.length)
        self.width = draw("s", 0.4, 0.7, rig.length)

    def step(self, plant: Plant) -> None:
        force = self.force * plant.inputs[self.input] ** 2
        for body in self.bodies:
            x, y, z = (plant.position(body) - plant.data.site_xpos[0]).tolist()
            spread = (1 + max(x, 0) / self.origin) ** 2
            profile = math.exp(-(y * y + z * z) / (self.width**2 * spread)) / spread
            plant.push(body, np.array([force * profile, 0, 0]))


class Keel(Law):
    """A flat plate resists flow along its normal, the body's z axis: F = -c |v| (v . n) n."""

    needs = "water space"
    family = "drag"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.body, self.drag = rig.bodies[0], draw("c", 1.5, 3, rig.force / rig.speed**2)

    def step(self, plant: Plant) -> None:
        normal, velocity = plant.rotation(self.body)[:, 2], plant.velocity(self.body)
        plant.push(self.body, -self.drag * norm(velocity) * (velocity @ normal) * normal)


class ViscousCore(Law):
    """A liquid core of inertia J, at first at rest, is dragged along: T = c (w_core - w)."""

    needs = "spin"
    family = "drag"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.body, self.drag = rig.bodies[0], draw("c", 1, 2.5, rig.force / rig.speed)
        self.inertia, self.core = draw("J", 0.008, 0.02), np.zeros(3)

    def step(self, plant: Plant) -> None:
        torque = self.drag * (self.core - plant.spin(self.body))
        self.core -= plant.dt * torque / self.inertia
        plant.turn(self.body, torque)


LAWS = (
    *(RayleighDrag, SphereDrag, Magnus, Archimedes, LambOseenVortex, TravellingWave),
    *(RoundJet, Keel, ViscousCore),
)
