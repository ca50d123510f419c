"""What the robot is told of its surroundings. None of it is hidden physics."""

from dataclasses import dataclass
from typing import Literal

STEP = 1 / 12
"""Seconds from one command and observation to the next."""

Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Thing:
    """A free body, and the half sizes of the box around it, which is centred on its origin.

    A `symmetric` thing is the same after half a turn, so the arm may give it either heading.
    One that is `round` shows only its position. One that is not `graspable` may only be pushed.
    """

    name: str
    half: Triple
    touchable: bool = True
    symmetric: bool = True
    graspable: bool = True
    round: bool = False


@dataclass(frozen=True)
class Region:
    """Where the middle of a thing's underside may be placed."""

    name: str
    low: Triple
    high: Triple


@dataclass(frozen=True)
class Switch:
    """A button with its top at `position`, and the input channel `name` that it sets to 1.

    A timer stays on for `seconds` and ignores presses meanwhile. A latch never goes off.
    One that is not `usable` on this level stays off.
    """

    name: str
    position: Triple
    kind: Literal["timer", "toggle", "latch"] = "toggle"
    seconds: float = 0.0
    usable: bool = True


@dataclass(frozen=True)
class Cell:
    """The arm stands at `base` and faces along the heading `facing`.

    It travels above `skyline`, the height of the tallest fixture, and above every thing and button.
    """

    base: Triple
    facing: float
    skills: tuple[str, ...]
    things: tuple[Thing, ...] = ()
    regions: tuple[Region, ...] = ()
    switches: tuple[Switch, ...] = ()
    skyline: float = 0.0
    longest_wait: float = 5.0

    @property
    def names(self) -> list[str]:
        """The things' names, in the order that every array of poses follows."""
        return [thing.name for thing in self.things]

    @property
    def touchable(self) -> list[str]:
        return [thing.name for thing in self.things if thing.touchable]

    @property
    def graspable(self) -> list[str]:
        return [thing.name for thing in self.things if thing.touchable and thing.graspable]
