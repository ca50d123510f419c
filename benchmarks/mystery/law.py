"""The base of every true law, and the record of the constants that it draws."""

from collections.abc import Sequence
from typing import ClassVar, TypeVar

import numpy as np

from benchmarks.mystery.plant import Plant
from benchmarks.mystery.rig import Rig

Option = TypeVar("Option")


class Draw:
    """Draws one law's constants and parts, and keeps them for the case's description."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.constants: dict[str, float] = {}
        self.notes: list[str] = []
        self.inputs: list[str] = []

    def __call__(self, name: str, low: float, high: float, scale: float = 1.0) -> float:
        """A constant, uniform from `low` to `high` times `scale`."""
        while name in self.constants:
            name += "'"
        self.constants[name] = float(f"{scale * self.rng.uniform(low, high):.3g}")
        return self.constants[name]

    def signed(self, name: str, low: float, high: float, scale: float = 1.0) -> float:
        return self(name, low, high, scale * self.pick((-1, 1)))

    def pick(self, options: Sequence[Option]) -> Option:
        return options[self.rng.integers(len(options))]

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def place(self, rig: Rig, spread: float = 0.4) -> np.ndarray:
        """A point that the scene does not mark."""
        axes = "xyz"[: rig.dimensions]
        point = [self(f"place_{axis}", -spread, spread, rig.length) for axis in axes]
        return np.array([*point, 0.0][:3])

    def vector(self, name: str, rig: Rig, size: float) -> np.ndarray:
        """A fixed vector of about this size, in any direction that the rig moves in."""
        parts = [self.signed(f"{name}_{axis}", 0.3, 1, size) for axis in "xyz"[: rig.dimensions]]
        return np.array([*parts, 0.0][:3])

    def input(self, name: str) -> str:
        """Ask for a logged input from 0 to 1 that no actuator reads."""
        self.inputs.append(name)
        return name

    def note(self, text: str) -> None:
        self.notes.append(text)


class Law:
    """A piece of physics that the scene lacks. Each run steps a fresh deep copy of it."""

    needs: ClassVar[str]  # Traits of the rig: all those joined by spaces, or any joined by "|".
    opens: ClassVar[bool] = False  # A rig with readings starts with one such law, to feed them.
    family: ClassVar[str] = ""  # A case has one law of a family, since two would blur together.
    fixed: ClassVar[int] = 0  # Numbers in the formula that are not drawn, but must be learned too.

    def __init__(self, rig: Rig, draw: Draw) -> None:
        raise NotImplementedError

    @classmethod
    def suits(cls, rig: Rig) -> bool:
        return any(set(option.split()) <= rig.traits for option in cls.needs.split("|"))

    def step(self, plant: Plant) -> None:
        """Act on the plant, once before each step of the engine."""


class SensorLaw(Law):
    """A fault in what is reported, which leaves the motion alone."""

    family = "sensor"

    def report(self, values: dict[str, float], plant: Plant) -> None:
        """Change the scored channels' values in place. Called at every step."""
        raise NotImplementedError


class JointLaw(Law):
    """An effort at one drawn joint."""

    needs = "joints"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.joint = draw.pick(rig.joints)
        draw.note(f"at the joint {self.joint.name}")
        self.choose(rig, draw)

    def choose(self, rig: Rig, draw: Draw) -> None:
        """Draw the law's constants."""
        raise NotImplementedError

    def effort(self, position: float, velocity: float, plant: Plant) -> float:
        raise NotImplementedError

    def step(self, plant: Plant) -> None:
        plant.drive(self.joint.name, self.effort(*plant.joint(self.joint.name), plant))


class InputLaw(Law):
    """A change to what one drawn actuator is told."""

    needs = "motor|servo"
    family = "input"

    def __init__(self, rig: Rig, draw: Draw) -> None:
        self.actuator = draw.pick(tuple(rig.actuators))
        self.most = rig.actuators[self.actuator]
        draw.note(f"at the actuator {self.actuator}")
        self.choose(rig, draw)

    def choose(self, rig: Rig, draw: Draw) -> None:
        """Draw the law's constants."""
        raise NotImplementedError

    def change(self, command: float, plant: Plant) -> float:
        raise NotImplementedError

    def step(self, plant: Plant) -> None:
        plant.inputs[self.actuator] = self.change(plant.inputs[self.actuator], plant)
