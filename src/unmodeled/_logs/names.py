"""What a reader must know of a scene to give columns their roles."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from unmodeled._logs.log import Channel


@dataclass(frozen=True)
class SensorInfo:
    """A sensor's number of components, and their SI unit ("" where it has none or is unknown)."""

    size: int
    unit: str = ""
    quaternion: bool = False


@dataclass(frozen=True)
class Control:
    """An actuator's input: its place in the engine's `ctrl`, first value, range and SI unit.

    `name` is the engine's own for it, such as "pos" or "vel".
    """

    address: int = 0
    start: float = 0.0
    low: float = -math.inf
    high: float = math.inf
    unit: str = ""
    name: str = ""


@dataclass(frozen=True)
class ActuatorInfo:
    """It drives `joint` with some `forces`. Its first control `takes` "pos", "vel" or "effort".

    Each text is "" where there is none, or it is unknown.
    """

    controls: tuple[Control, ...] = (Control(),)
    force_unit: str = ""
    joint: str = ""
    takes: str = ""
    forces: int = 1


@dataclass(frozen=True)
class SceneNames:
    """The named parts of a scene. `joints` maps each to "hinge", "slide", "ball" or "free".

    `tips` are the moving bodies that carry no other, and `free` those with a free joint. `mocap`
    has the first pose of each mocap body, and `ranges` the limits of the joints that have any.
    """

    bodies: tuple[str, ...] = ()
    sites: tuple[str, ...] = ()
    joints: Mapping[str, str] = field(default_factory=dict)
    actuators: Mapping[str, ActuatorInfo] = field(default_factory=dict)
    sensors: Mapping[str, SensorInfo] = field(default_factory=dict)
    tips: tuple[str, ...] = ()
    mocap: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    free: tuple[str, ...] = ()
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def subject(self) -> str:
        """The one body that a nameless pose can be of, or ""."""
        return next((own[0] for own in (self.free, self.tips) if len(own) == 1), "")

    def sensor_of(self, unit: str, size: int = 3) -> str:
        """The only sensor of this unit and size, or ""."""
        fitting = [n for n, info in self.sensors.items() if (info.unit, info.size) == (unit, size)]
        return fitting[0] if len(fitting) == 1 else ""

    @cached_property
    def controls(self) -> dict[str, Control]:
        """Every actuator's controls, by their channels' keys."""
        return {
            self.control_channel(name, index).key: control
            for name, info in self.actuators.items()
            for index, control in enumerate(info.controls)
        }

    def control_channel(self, actuator: str, index: int = 0) -> Channel:
        part, unit = (
            f"ctrl.{index}" if index else "ctrl",
            self.actuators[actuator].controls[index].unit,
        )
        return Channel(f"{actuator}.{part}", "input", "actuator", actuator, part, unit)

    def driver(self, joint: str) -> str:
        """The actuator on a joint, or else the joint's own name."""
        return next((name for name, info in self.actuators.items() if info.joint == joint), joint)
