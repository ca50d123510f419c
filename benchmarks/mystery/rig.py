"""What a scene offers to the laws that act on it, and how it is driven and measured."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Joint:
    """A joint, with the typical sizes that a law's constants are drawn against."""

    name: str
    effort: float
    travel: float
    speed: float
    actuator: str = ""


@dataclass(frozen=True)
class Start:
    """The state at the first row. `offset` leads from the scene's pose, one entry a dof."""

    offset: np.ndarray
    velocity: np.ndarray
    readings: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Rig:
    """A scene, or a plant with none, before any physics is added to it."""

    about: str
    traits: frozenset[str]
    start: Callable[[np.random.Generator, float], Start]  # Given a reach from 0 to 1.
    noise: dict[str, float]  # By measured channel.
    scored: tuple[str, ...]
    unit: str
    limit: float  # A scored channel that passes this has run away.

    template: str = ""  # MJCF, in which <<NAME>> stands for an entry of `engine`.
    engine: dict[str, float] = field(default_factory=dict)
    hidden_xml: str = ""  # In the true scene only.
    actuators: dict[str, float] = field(default_factory=dict)  # The largest command of each.
    dof_noise: tuple[float, ...] = ()  # How well one row fixes each dof.
    moving: bool = False  # Whether logs start in motion.

    timestep: float = 0.005
    period: float = 0.04
    seconds: float = 4.0
    after: float = 0.3

    joints: tuple[Joint, ...] = ()
    bodies: tuple[str, ...] = ()
    readings: tuple[str, ...] = ()
    dimensions: int = 2
    force: float = 1.0  # Typical sizes for bodies; a torque and a spin where they only turn.
    speed: float = 1.0
    length: float = 0.4
    level: float = 1.0  # The typical change of a reading, and the value that it rests at.
    ambient: float = 0.0

    @property
    def times(self) -> np.ndarray:
        return np.round(np.arange(round(self.seconds / self.period) + 1) * self.period, 6)

    def xml(self, engine: dict[str, float], *, true: bool) -> str:
        """The scene with these engine parameters."""
        text = self.template
        for name, value in engine.items():
            text = text.replace(f"<<{name}>>", f"{value:.4g}")
        return text.replace("</mujoco>", self.hidden_xml + "</mujoco>") if true else text
