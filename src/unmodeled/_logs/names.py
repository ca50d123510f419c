"""What a reader must know of a scene to give columns their roles."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class SensorInfo:
    """A sensor's number of components, and their SI unit ("" where it has none or is unknown)."""

    size: int
    unit: str = ""
    quaternion: bool = False


@dataclass(frozen=True)
class ActuatorInfo:
    """The SI units of an actuator's control and force ("" where unknown), and its first control.

    It drives `joint`, and `takes` its "pos", "vel" or "effort". Each is "" where there is none.
    """

    ctrl_unit: str = ""
    force_unit: str = ""
    start: float = 0.0
    joint: str = ""
    takes: str = ""


@dataclass(frozen=True)
class SceneNames:
    """The named parts of a scene. `joints` maps each to "hinge", "slide", "ball" or "free".

    `tips` are the moving bodies that carry no other. `mocap` has the first pose of each mocap body.
    """

    bodies: tuple[str, ...] = ()
    sites: tuple[str, ...] = ()
    joints: Mapping[str, str] = field(default_factory=dict)
    actuators: Mapping[str, ActuatorInfo] = field(default_factory=dict)
    sensors: Mapping[str, SensorInfo] = field(default_factory=dict)
    tips: tuple[str, ...] = ()
    mocap: Mapping[str, tuple[float, ...]] = field(default_factory=dict)

    def driver(self, joint: str) -> str:
        """The actuator on a joint, or else the joint's own name."""
        return next((name for name, info in self.actuators.items() if info.joint == joint), joint)
