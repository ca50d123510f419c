"""Composed changes to what actuators are told and to what sensors report."""

from collections import deque

from benchmarks.mystery.composed import parts
from benchmarks.mystery.composed.parts import Drive, shape
from benchmarks.mystery.law import Draw, InputLaw, SensorLaw
from benchmarks.mystery.plant import Plant
from benchmarks.mystery.rig import Rig


class BentCommand(InputLaw):
    """An actuator's response is not linear in its command."""

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.size = draw("full_response", 0.6, 1, self.most)
        options = (parts.dead_zone, parts.saturation, parts.clip, parts.power)
        self.curve = shape(draw, "the command", self.most, options)

    def change(self, command: float, plant: Plant) -> float:
        return self.size * self.curve(command)


class LateCommand(InputLaw):
    """An actuator follows its command late."""

    def choose(self, rig: Rig, draw: Draw) -> None:
        kind = draw.pick((parts.Lag, parts.Delay))
        self.memory = kind(draw, 0.3)
        draw.note(f"through {kind.__name__.lower()}")

    def change(self, command: float, plant: Plant) -> float:
        return self.memory(command, plant.dt)


class Fatigue(InputLaw):
    """A hidden state follows the squared command with a lag, and weakens the actuator."""

    needs = "motor"

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.loss = draw("loss", 0.8, 1.2, self.most**-2)
        self.memory = parts.Lag(draw, rig.seconds / 3)

    def change(self, command: float, plant: Plant) -> float:
        return command * (1 - self.loss * self.memory(command**2, plant.dt))


class Derating(InputLaw):
    """Another input takes away a share of an actuator's command."""

    def choose(self, rig: Rig, draw: Draw) -> None:
        self.share, self.drive = draw("share", 0.5, 0.9), Drive(rig, draw, "saver")

    def change(self, command: float, plant: Plant) -> float:
        return command * (1 - self.share * self.drive(plant))


class SensorDelay(SensorLaw):
    """The scored channels are reported late."""

    needs = "anchored|probe|slide"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.steps = round(draw("delay", 2, 5, rig.period) / rig.timestep)
        self.past: deque[dict[str, float]] = deque(maxlen=self.steps + 1)

    def report(self, values: dict[str, float], plant: Plant) -> None:
        self.past.append(dict(values))
        values.update(self.past[0])


class SensorError(SensorLaw):
    """One channel is reported with a bias, a wrong scale, or both."""

    needs = "anchored"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.channel, fault = draw.pick(rig.scored), draw.pick(("bias", "scale", "both"))
        self.bias = draw.signed("bias", 0.06, 0.15) if fault != "scale" else 0.0
        self.excess = draw.signed("excess", 0.15, 0.3) if fault != "bias" else 0.0
        draw.note(f"in {self.channel}")

    def report(self, values: dict[str, float], plant: Plant) -> None:
        values[self.channel] += self.excess * values[self.channel] + self.bias


class Pickup(SensorLaw):
    """An input leaks into what one channel reports."""

    needs = "joints|probe|heat"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.channel = draw.pick(rig.scored)
        self.size = draw.signed("size", 25, 50, rig.noise[self.channel])
        self.drive = Drive(rig, draw, "lamp")
        draw.note(f"in {self.channel}")

    def report(self, values: dict[str, float], plant: Plant) -> None:
        values[self.channel] += self.size * self.drive(plant)


LAWS = (BentCommand, LateCommand, Fatigue, Derating, SensorDelay, SensorError, Pickup)
