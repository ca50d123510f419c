"""Composed efforts at joints, changed engine parameters, and welds."""

import math

from benchmarks.mystery.composed import parts
from benchmarks.mystery.composed.parts import Drive, shape
from benchmarks.mystery.law import Draw, JointLaw, Law
from benchmarks.mystery.plant import Plant
from benchmarks.mystery.rig import Rig


class Load(JointLaw):
    """An input loads a joint."""

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.size = draw.signed("effort", 0.8, 1.8, self.joint.effort)
        self.drive = Drive(rig, draw, "load")

    def effort(self, position: float, velocity: float, plant: Plant) -> float:
        return self.size * self.drive(plant)


class Spring(JointLaw):
    """An effort depends on the joint's position, and not linearly."""

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.size = draw("effort", 0.6, 1.4, self.joint.effort)
        options = (parts.power, parts.hinge, parts.dead_zone, parts.saturation, parts.periodic)
        self.curve = shape(draw, "position", self.joint.travel, options)
        self.drive = Drive(rig, draw, "clutch", 0.25)

    def effort(self, position: float, velocity: float, plant: Plant) -> float:
        return -self.size * self.drive(plant) * self.curve(position)


class Damper(JointLaw):
    """An effort opposes the joint's velocity, and not linearly."""

    family = "drag"

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.size = draw("effort", 0.4, 1, self.joint.effort)
        options = (parts.power, parts.hinge, parts.dead_zone, parts.saturation)
        self.curve = shape(draw, "velocity", self.joint.speed, options)

    def effort(self, position: float, velocity: float, plant: Plant) -> float:
        return -self.size * self.curve(velocity)


class TightSpot(JointLaw):
    """Linear drag acts about a hidden position of the joint."""

    family = "drag"

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.drag = draw("drag", 1, 2.5, self.joint.effort / self.joint.speed)
        self.place = draw("place", -0.7, 0.7, self.joint.travel)
        self.fade = shape(draw, "distance", 0.5 * self.joint.travel, (parts.within, parts.gaussian))

    def effort(self, position: float, velocity: float, plant: Plant) -> float:
        return -self.drag * self.fade(abs(position - self.place)) * velocity


class Wear(JointLaw):
    """Drag grows with the distance that the joint has covered."""

    family = "drag"

    def choose(self, rig: Rig, draw: Draw) -> None:
        speed = self.joint.speed
        self.growth = draw("growth", 2, 5, self.joint.effort / speed**2 / rig.seconds)
        self.covered = 0.0

    def effort(self, position: float, velocity: float, plant: Plant) -> float:
        self.covered += plant.dt * abs(velocity)
        return -self.growth * self.covered * velocity


class Resonance(JointLaw):
    """Two hidden states feed each other as a damped oscillator, which an input excites."""

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.size = draw.signed("effort", 0.7, 1.5, self.joint.effort)
        self.frequency, self.decay = draw("frequency", 4, 9), draw("decay", 0.8, 2.5)
        self.input = draw.input("shaker")
        self.swing = self.rate = 0.0

    def effort(self, position: float, velocity: float, plant: Plant) -> float:
        pull = self.frequency**2 * (plant.inputs[self.input] - self.swing)
        self.rate += plant.dt * (pull - self.decay * self.rate)
        self.swing += plant.dt * self.rate
        return self.size * self.swing


class Brake(Law):
    """An input adds to a joint's damping or to its dry friction."""

    needs = "joints"
    family = "drag"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        joint = draw.pick(rig.joints)
        self.joint, self.field = joint.name, draw.pick(("damping", "frictionloss"))
        size = 2 * joint.effort / joint.speed if self.field == "damping" else joint.effort
        self.extra = draw(self.field, 0.7, 1.5, size)
        self.drive = Drive(rig, draw, "brake")
        self.base: float | None = None
        draw.note(f"at the joint {joint.name}")

    def step(self, plant: Plant) -> None:
        value = getattr(plant.model, f"dof_{self.field}")
        dof = plant.model.joint(self.joint).dofadr[0]
        if self.base is None:
            self.base = value.item(dof)
        value[dof] = self.base + self.extra * self.drive(plant)


class Linkage(Law):
    """A spring joins the first two joints."""

    needs = "chain"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.first, self.second = rig.joints[:2]
        self.size = draw("effort", 0.7, 1.5, self.second.effort)
        options = (parts.linear, parts.dead_zone, parts.hinge, parts.power)
        self.curve = shape(draw, "their difference", 1.5 * self.second.travel, options)

    def step(self, plant: Plant) -> None:
        stretch = plant.joint(self.second.name)[0] - plant.joint(self.first.name)[0]
        effort = self.size * self.curve(stretch)
        plant.drive(self.first.name, effort)
        plant.drive(self.second.name, -effort)


class Coupler(Law):
    """The carts weld when they touch."""

    needs = "coupler"
    opens = True

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.joints = [joint.name for joint in rig.joints]
        self.magnet, self.breaks_at, self.broken = "", math.inf, False
        ending = draw.pick(("input", "speed", "never"))
        if ending == "input":
            self.magnet, self.edge = draw.input("magnet"), draw("edge", 0.1, 0.3)
            draw.note("only while the input magnet is above the edge")
        elif ending == "speed":
            self.breaks_at = draw("breaks_at", 0.5, 0.8)
            draw.note("the weld breaks for good once the truck backs faster than breaks_at")

    def step(self, plant: Plant) -> None:
        (engine, _), (truck, speed) = map(plant.joint, self.joints)
        welded = plant.data.eq_active
        self.broken = self.broken or (bool(welded[0]) and -speed > self.breaks_at)
        if self.broken or (self.magnet and plant.inputs[self.magnet] <= self.edge):
            welded[0] = False
        elif plant.data.ncon and not welded[0]:
            plant.model.eq_data[0, 0] = engine - truck
            welded[0] = True


LAWS = (Load, Spring, Damper, TightSpot, Wear, Resonance, Brake, Linkage, Coupler)
