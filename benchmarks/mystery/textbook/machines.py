"""Friction, materials and drives at joints."""

import math

from benchmarks.mystery.law import Draw, InputLaw, JointLaw
from benchmarks.mystery.plant import Plant
from benchmarks.mystery.rig import Rig


class Stribeck(JointLaw):
    """Lubricated friction: F = -(F_c + F_s exp(-(v / v_s)^2)) tanh(v / v_0)."""

    family = "friction"

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.sliding = draw("F_c", 0.2, 0.4, self.joint.effort)
        self.extra = draw("F_s", 0.3, 0.6, self.joint.effort)
        self.speed = draw("v_s", 0.3, 0.6, self.joint.speed)
        self.creep = draw("v_0", 0.06, 0.1, self.joint.speed)

    def effort(self, position: float, velocity: float, plant: Plant) -> float:
        level = self.sliding + self.extra * math.exp(-((velocity / self.speed) ** 2))
        return -level * math.tanh(velocity / self.creep)


class Dahl(JointLaw):
    """Friction that builds up over a distance: dF/dt = -(F_c v + F |v|) / x_0."""

    family = "friction"

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.level = draw("F_c", 0.5, 1, self.joint.effort)
        self.distance, self.force = draw("x_0", 0.15, 0.4, self.joint.travel), 0.0

    def effort(self, position: float, velocity: float, plant: Plant) -> float:
        self.force -= (
            plant.dt * (self.level * velocity + self.force * abs(velocity)) / self.distance
        )
        return self.force


class BoucWen(JointLaw):
    """Hysteresis in a mount: F = -F_0 z, with x_0 dz/dt = v - b |v| z |z| - (1 - b) v z^2."""

    family = "friction"

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.level = draw("F_0", 0.6, 1.2, self.joint.effort)
        self.distance = draw("x_0", 0.3, 0.6, self.joint.travel)
        self.share, self.z = draw("b", 0.4, 0.8), 0.0

    def effort(self, position: float, velocity: float, plant: Plant) -> float:
        z, share = self.z, self.share
        rate = velocity - share * abs(velocity * z) * z - (1 - share) * velocity * z * z
        self.z += plant.dt * rate / self.distance
        return -self.level * self.z


class Duffing(JointLaw):
    """A double well: F = a x - b x^3."""

    needs = "anchored|slide"
    family = "spring"

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.linear = draw("a", 0.3, 0.8, self.joint.effort / self.joint.travel)
        self.cubic = draw("b", 0.5, 1.2, self.joint.effort / self.joint.travel**3)

    def effort(self, position: float, velocity: float, plant: Plant) -> float:
        return self.linear * position - self.cubic * position**3


class GasSpring(JointLaw):
    """Trapped gas is squeezed adiabatically: F = -P ((1 - x / L)^-1.4 - 1)."""

    needs = "slide"
    family = "spring"
    fixed = 1

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.force = draw("P", 1, 2, self.joint.effort)
        self.stroke = draw("L", 2, 3, self.joint.travel)

    def effort(self, position: float, velocity: float, plant: Plant) -> float:
        return -self.force * (max(0.05, 1 - position / self.stroke) ** -1.4 - 1)


class HuntCrossley(JointLaw):
    """A rubber stop: F = -k d^1.5 (1 + a v), at a depth d past it."""

    needs = "anchored|slide"
    family = "spring"
    fixed = 1

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.stop = draw("stop", 0.1, 0.5, self.joint.travel)
        self.stiffness = draw("k", 4, 10, self.joint.effort / self.joint.travel**1.5)
        self.loss = draw("a", 0.3, 0.8, 1 / self.joint.speed)

    def effort(self, position: float, velocity: float, plant: Plant) -> float:
        depth = max(0.0, position - self.stop)
        return -self.stiffness * depth**1.5 * max(0.0, 1 + self.loss * velocity)


class Maxwell(JointLaw):
    """A spring in series with a dashpot: dF/dt = -k v - F / tau."""

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.stiffness = draw("k", 1, 2.5, self.joint.effort / self.joint.travel)
        self.relaxation, self.force = draw("tau", 0.3, 1), 0.0

    def effort(self, position: float, velocity: float, plant: Plant) -> float:
        self.force -= plant.dt * (self.stiffness * velocity + self.force / self.relaxation)
        return self.force


class Slosh(JointLaw):
    """Liquid rides along as a hidden mass on a damped spring, at first at rest."""

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.stiffness = draw("k", 2, 4, self.joint.effort / self.joint.travel)
        self.frequency, self.ratio = draw("omega", 4, 8), draw("zeta", 0.05, 0.2)
        self.stretch = self.velocity = 0.0

    def effort(self, position: float, velocity: float, plant: Plant) -> float:
        slip = self.velocity - velocity
        pull = self.stretch + 2 * self.ratio * slip / self.frequency
        self.velocity -= plant.dt * self.frequency**2 * pull
        self.stretch += plant.dt * (self.velocity - velocity)
        return self.stiffness * pull


class Cogging(JointLaw):
    """Magnets pass teeth: T = A sin(n q) + B sin(2 n q)."""

    needs = "hinge"

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.first = draw("A", 0.4, 0.8, self.joint.effort)
        self.second = draw("B", 0.15, 0.3, self.joint.effort)
        self.teeth = draw("n", 3, 6, 1 / self.joint.travel)

    def effort(self, position: float, velocity: float, plant: Plant) -> float:
        angle = self.teeth * position
        return self.first * math.sin(angle) + self.second * math.sin(2 * angle)


class EddyBrake(JointLaw):
    """An eddy-current brake, with a critical speed: F = -2 F_m u^2 v v_c / (v^2 + v_c^2)."""

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.input, self.peak = draw.input("brake"), draw("F_m", 1.5, 3, self.joint.effort)
        self.critical = draw("v_c", 0.5, 0.9, self.joint.speed)

    def effort(self, position: float, velocity: float, plant: Plant) -> float:
        curve = 2 * velocity * self.critical / (velocity**2 + self.critical**2)
        return -self.peak * plant.inputs[self.input] ** 2 * curve


class WarmingOil(JointLaw):
    """Oil thins as its own shear heats it: F = -b exp(-T) v, with dT/dt = -h F v - T / tau."""

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.drag = draw("b", 1.5, 3, self.joint.effort / self.joint.speed)
        self.heating = draw("h", 0.8, 2, 1 / (self.joint.effort * self.joint.speed))
        self.cooling, self.warmth = draw("tau", 0.4, 1, rig.seconds), 0.0

    def effort(self, position: float, velocity: float, plant: Plant) -> float:
        force = -self.drag * math.exp(-self.warmth) * velocity
        self.warmth -= plant.dt * (self.heating * force * velocity + self.warmth / self.cooling)
        return force


class Armature(InputLaw):
    """A DC motor's current lags its voltage and meets back EMF: tau di/dt = u - k v - i."""

    needs = "motor joints"

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.joint = rig.joints[0]
        self.emf = draw("k", 0.2, 0.5, self.most / self.joint.speed)
        self.lag, self.current = draw("tau", 0.08, 0.25), 0.0

    def change(self, command: float, plant: Plant) -> float:
        voltage = command - self.emf * plant.joint(self.joint.name)[1]
        self.current += plant.dt * (voltage - self.current) / self.lag
        return self.current


class CopperHeating(InputLaw):
    """A winding's resistance rises as it heats: i = u / (1 + T), with dT/dt = h u i - T / tau."""

    needs = "motor"

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.heating = draw("h", 1.5, 3.5, self.most**-2)
        self.cooling, self.warmth = draw("tau", 0.3, 0.8, rig.seconds), 0.0

    def change(self, command: float, plant: Plant) -> float:
        current = command / (1 + self.warmth)
        self.warmth += plant.dt * (self.heating * command * current - self.warmth / self.cooling)
        return current


class Backlash(InputLaw):
    """The command passes through a gear with play."""

    needs = "servo"

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.play, self.output = draw("play", 0.08, 0.2, self.most), 0.0

    def change(self, command: float, plant: Plant) -> float:
        self.output = max(command - self.play, min(command + self.play, self.output))
        return self.output


class SlewLimit(InputLaw):
    """An amplifier's output can change only so fast."""

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.rate, self.output = draw("rate", 1, 2.5, self.most), 0.0

    def change(self, command: float, plant: Plant) -> float:
        most = self.rate * plant.dt
        self.output += max(-most, min(most, command - self.output))
        return self.output


LAWS = (
    *(Stribeck, Dahl, BoucWen, Duffing, GasSpring, HuntCrossley, Maxwell, Slosh, Cogging),
    *(EddyBrake, WarmingOil, Armature, CopperHeating, Backlash, SlewLimit),
)
