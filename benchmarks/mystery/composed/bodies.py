"""Composed forces and torques on bodies. One law acts on every body of the rig."""

import itertools

import numpy as np

from benchmarks.mystery.composed import parts
from benchmarks.mystery.composed.parts import FALLOFFS, Drive, shape
from benchmarks.mystery.law import Draw, Law
from benchmarks.mystery.plant import Plant
from benchmarks.mystery.rig import Rig
from benchmarks.mystery.vectors import UP, cross, norm

AXES = np.eye(3)


class Blower(Law):
    """The nozzle pushes bodies along its axis."""

    needs = "bodies"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.bodies, self.force = rig.bodies, draw("force", 1, 2, rig.force)
        self.drive = Drive(rig, draw, "blower")
        options = (parts.exponential, parts.gaussian, parts.ramp, parts.uniform)
        self.fade = shape(draw, "distance from the nozzle", 1.6 * rig.length, options)

    def step(self, plant: Plant) -> None:
        force, nozzle = self.force * self.drive(plant), plant.data.site_xpos[0]
        for body in self.bodies:
            plant.push(body, force * self.fade(norm(plant.position(body) - nozzle)) * AXES[0])


class Well(Law):
    """A hidden place pulls or repels, in proportion to the offset from it."""

    needs = "bodies"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.bodies, self.place = rig.bodies, draw.place(rig)
        self.stiffness = draw.signed("stiffness", 1.2, 2.5, rig.force / rig.length)
        self.fade = shape(draw, "distance", rig.length, FALLOFFS)
        self.drive = Drive(rig, draw, "coil", 0.5)

    def step(self, plant: Plant) -> None:
        stiffness = self.stiffness * self.drive(plant)
        for body in self.bodies:
            offset = self.place - plant.position(body)
            plant.push(body, stiffness * self.fade(norm(offset)) * offset)


class Swirl(Law):
    """A force circles a hidden upright axis, in proportion to the offset from it."""

    needs = "bodies"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.bodies = rig.bodies
        self.place = np.array([*(draw(f"place_{a}", -0.4, 0.4, rig.length) for a in "xy"), 0])
        self.gain = draw.signed("gain", 1, 2, rig.force / rig.length)
        self.fade = shape(draw, "distance from the axis", rig.length, (*FALLOFFS, parts.uniform))
        self.drive = Drive(rig, draw, "stirrer", 0.6)

    def step(self, plant: Plant) -> None:
        gain = self.gain * self.drive(plant)
        for body in self.bodies:
            around = cross(UP, plant.position(body) - self.place)
            plant.push(body, gain * self.fade(norm(around)) * around)


class Drag(Law):
    """A force opposes the velocity, and is not linear in speed."""

    needs = "bodies"
    family = "drag"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.bodies, self.force = rig.bodies, draw("force", 0.5, 1.2, rig.force)
        self.curve = shape(draw, "speed", rig.speed, (parts.power, parts.saturation, parts.hinge))
        self.drive = Drive(rig, draw, "brake", 0.3)

    def step(self, plant: Plant) -> None:
        force = self.force * self.drive(plant)
        for body in self.bodies:
            velocity = plant.velocity(body)
            speed = norm(velocity)
            plant.push(body, -force * self.curve(speed) / speed * velocity)


class Mire(Law):
    """Linear drag acts about a hidden place."""

    needs = "bodies"
    family = "drag"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.bodies, self.place = rig.bodies, draw.place(rig)
        self.drag = draw("drag", 0.8, 2, rig.force / rig.speed)
        self.fade = shape(draw, "distance", 0.8 * rig.length, FALLOFFS)

    def step(self, plant: Plant) -> None:
        for body in self.bodies:
            drag = self.drag * self.fade(norm(plant.position(body) - self.place))
            plant.push(body, -drag * plant.velocity(body))


class Terrain(Law):
    """A force along one axis depends on the position along it."""

    needs = "bodies"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.bodies, self.axis = rig.bodies, draw.pick(range(rig.dimensions))
        self.force = draw("force", 0.7, 1.5, rig.force)
        options = (parts.hinge, parts.dead_zone, parts.periodic, parts.power, parts.saturation)
        self.curve = shape(draw, "xyz"[self.axis], rig.length, options)

    def step(self, plant: Plant) -> None:
        for body in self.bodies:
            along = plant.position(body).item(self.axis)
            plant.push(body, -self.force * self.curve(along) * AXES[self.axis])


class Veer(Law):
    """A level force acts across the velocity."""

    needs = "bodies"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.bodies, self.gain = rig.bodies, draw.signed("gain", 0.7, 1.6, rig.force / rig.speed)
        self.drive = Drive(rig, draw, "field", 0.7)

    def step(self, plant: Plant) -> None:
        gain = self.gain * self.drive(plant)
        for body in self.bodies:
            plant.push(body, gain * cross(UP, plant.velocity(body)))


class Mutual(Law):
    """Each pair of bodies repels along the line between them."""

    needs = "several"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.bodies, self.force = rig.bodies, draw("force", 0.7, 1.5, rig.force)
        self.fade = shape(draw, "their distance", 1.2 * rig.length, FALLOFFS[:3])
        self.drive = Drive(rig, draw, "charge", 0.4)

    def step(self, plant: Plant) -> None:
        size = self.force * self.drive(plant)
        for first, second in itertools.combinations(self.bodies, 2):
            offset = plant.position(first) - plant.position(second)
            distance = norm(offset)
            force = size * self.fade(distance) / distance * offset
            plant.push(first, force)
            plant.push(second, -force)


class Patch(Law):
    """Sliding friction is higher about a hidden place."""

    needs = "table"
    family = "friction"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.bodies, self.place = rig.bodies, draw.place(rig)
        self.extra = draw("extra_friction", 0.04, 0.1)
        self.fade = shape(draw, "distance", 0.7 * rig.length, (parts.within, parts.gaussian))
        self.base = 0.0

    def step(self, plant: Plant) -> None:
        for body in self.bodies:
            friction = plant.model.geom(body).friction
            self.base = self.base or friction.item(0)
            friction[0] = self.base + self.extra * self.fade(
                norm(plant.position(body) - self.place)
            )


class AirCushion(Law):
    """An input takes away a share of the sliding friction."""

    needs = "table"
    family = "friction"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.bodies, self.share = rig.bodies, draw("share", 0.5, 0.85)
        self.drive = Drive(rig, draw, "air")
        self.base = 0.0

    def step(self, plant: Plant) -> None:
        left = 1 - self.share * self.drive(plant)
        for body in self.bodies:
            friction = plant.model.geom(body).friction
            self.base = self.base or friction.item(0)
            friction[0] = self.base * left


class Jet(Law):
    """A force acts along one of the body's own axes."""

    needs = "space"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.body, self.axis = rig.bodies[0], draw.pick(range(3))
        self.force = draw.signed("force", 1, 2, rig.force)
        self.drive = Drive(rig, draw, "jet")
        draw.note(f"its {'xyz'[self.axis]} axis")

    def step(self, plant: Plant) -> None:
        axis = plant.rotation(self.body)[:, self.axis]
        plant.push(self.body, self.force * self.drive(plant) * axis)


class Twist(Law):
    """A torque acts about one of the world's axes."""

    needs = "spin"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.body, self.axis = rig.bodies[0], draw.pick(range(3))
        self.torque = draw.signed("torque", 1, 2, rig.force)
        self.drive = Drive(rig, draw, "vent")
        draw.note(f"the {'xyz'[self.axis]} axis")

    def step(self, plant: Plant) -> None:
        plant.turn(self.body, self.torque * self.drive(plant) * AXES[self.axis])


class Righting(Law):
    """A torque turns the body's z axis upright."""

    needs = "spin"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.body, self.torque = rig.bodies[0], draw("torque", 1, 2, rig.force)
        self.drive = Drive(rig, draw, "coil", 0.5)

    def step(self, plant: Plant) -> None:
        axis = cross(plant.rotation(self.body)[:, 2], UP)
        plant.turn(self.body, self.torque * self.drive(plant) * axis)


class SpinDrag(Law):
    """A torque opposes the spin, and is not linear in its rate."""

    needs = "spin"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.body, self.torque = rig.bodies[0], draw("torque", 0.5, 1.2, rig.force)
        self.curve = shape(draw, "spin", rig.speed, (parts.power, parts.saturation, parts.hinge))
        self.drive = Drive(rig, draw, "brake", 0.3)

    def step(self, plant: Plant) -> None:
        spin = plant.spin(self.body)
        rate = norm(spin)
        plant.turn(self.body, -self.torque * self.drive(plant) * self.curve(rate) / rate * spin)


LAWS = (
    *(Blower, Well, Swirl, Drag, Mire, Terrain, Veer, Mutual, Patch, AirCushion, Jet),
    *(Twist, Righting, SpinDrag),
)
