"""What a skill is written with: the robot's knowledge, and the moves that it asks for."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from unmodeled._arm import arm, kinematics
from unmodeled._arm.boxes import Boxes
from unmodeled._arm.calls import Offer
from unmodeled._arm.cell import STEP, Cell
from unmodeled._types import Array

NOTHING = -1
OUT_OF_REACH = "that is out of the arm's reach"
SETTLE = 2
"""The steps that the servos need to catch up with a command."""

_HEADROOM = 0.035
_SPEED, _ACCELERATION, _GRIP_SPEED = 0.5, 5.0, 0.1
# Moves ease in and out, so their peak speed is 1.5 times their mean.
_SHARE_OF_TOP_SPEED = 0.6
_TOLERATED_OVERLAP = 0.003


class Effect:
    """What a move is for. The arm checks that it happened. With no arm, it is made to happen."""

    NONE = 0
    GRASP = 1
    RELEASE = 2
    PRESS = 3
    PUSH = 4


@dataclass(frozen=True)
class Move:
    """To `goal`, (x, y, z, yaw, opening), in `steps`, and then a `pause`."""

    goal: Array
    steps: Array
    pause: Array
    swing: bool
    effect: int


@dataclass(frozen=True)
class Grip:
    """The thing in the hand, how far below the hand its underside hangs, and the hand's yaw less
    the thing's heading."""

    thing: Array
    hang: Array
    turn: Array


class Path:
    """The moves of one skill in several simulations, each from its own pose to its own goals.

    A skill sees only this: the hand's last command, what it holds, and `boxes`, which come from
    the caller's estimates.
    """

    def __init__(self, cell: Cell, command: Array, grip: Grip, boxes: Boxes) -> None:
        self.cell, self.at, self.grip, self.boxes = cell, command, grip, boxes
        self.aim = grip
        self.moves: list[Move] = []
        self.refusals = np.full(command.shape[1], "", object)
        self._joints = kinematics.inverse(cell, command)[0]

    def refuse(self, reason: str, where: Array) -> None:
        """Fail before moving. The first reason given stands."""
        self.refusals[where & (self.refusals == "")] = reason

    def keep_clear(self, box: Boxes, besides: Array | int = NOTHING) -> None:
        """Refuse where `box` would pass into a thing."""
        crowded = self.boxes.overlap(box) > _TOLERATED_OVERLAP
        for i, name in enumerate(self.cell.names):
            self.refuse(f"{name} is in the way", crowded[i] & (besides != i))

    def keep_hand_clear(self, besides: Array | int = NOTHING) -> None:
        """Refuse where the fingers or the palm would pass into a thing at the last goal."""
        x, y, z, yaw, opening = self.at
        fingers = opening / 2 + arm.FINGER_THICKNESS, arm.FINGER_HALF_WIDTH, -arm.FINGER_OVERHANG
        for along, across, above in (fingers, (0.096, 0.026, 0.037)):
            half = np.array(np.broadcast_arrays(along, across, np.full_like(z, 0.1)))
            self.keep_clear(Boxes(np.array([x, y, z + above + 0.1]), yaw, half), besides)

    def line(
        self,
        *,
        speed: float = _SPEED,
        pause: Any = 0,
        effect: int = Effect.NONE,
        swing: bool = False,
        **goal: Any,
    ) -> None:
        """Go straight to new values of any of `x`, `y`, `z`, `yaw` and `opening`."""
        to = self.at.copy()
        for name, value in goal.items():
            to[("x", "y", "z", "yaw", "opening").index(name)] = value
        joints, reachable = kinematics.inverse(self.cell, to)
        self.refuse(OUT_OF_REACH, ~reachable)
        length = np.linalg.norm(to[:3] - self.at[:3], axis=0)
        turning = np.abs(joints - self._joints) / kinematics.TOP_SPEED[:, None]
        needs = (
            length / speed,
            np.sqrt(6 * np.maximum(length - 1e-4, 0) / _ACCELERATION),
            turning.max(axis=0) / _SHARE_OF_TOP_SPEED,
            np.abs(to[4] - self.at[4]) / _GRIP_SPEED,
        )
        steps = np.ceil(np.max(needs, axis=0) / STEP - 0.01)
        self.moves.append(Move(to, steps, np.zeros_like(steps) + pause, swing, effect))
        self.at, self._joints = to, joints

    def rise(self, grip: Grip | None = None) -> None:
        """Go straight up until the hand and its load are above everything else."""
        self.line(z=np.maximum(self.at[2], self._safe_height(grip or self.grip)))

    def travel(self, x: Any, y: Any, yaw: Any = None, **goal: Any) -> None:
        """Rise, and swing about the base to above a point, with the fingers closing along `yaw`.

        The wrist turns as little as it can, and with no `yaw` not at all.
        """
        self.rise()
        point = np.array(np.broadcast_arrays(x, y, self.at[2]))
        lopsided = np.array([not thing.symmetric for thing in self.cell.things] + [False])
        period = np.where(lopsided[self.grip.thing], 2 * np.pi, np.pi)
        swing = kinematics.polar(self.cell, point)[1] - kinematics.polar(self.cell, self.at)[1]
        lazy = self.at[3] + swing
        yaw = lazy if yaw is None else kinematics.easiest_yaw(self.cell, point, yaw, period, lazy)
        self.line(x=x, y=y, z=self._safe_height(self.grip), yaw=yaw, swing=True, **goal)

    def _safe_height(self, grip: Grip) -> Array:
        others = np.arange(len(self.cell.things))[:, None] != grip.thing
        fixtures = max([self.cell.skyline, *(switch.position[2] for switch in self.cell.switches)])
        skyline = np.max(self.boxes.top, axis=0, where=others, initial=fixtures)
        return skyline + _HEADROOM + np.where(grip.thing == NOTHING, 0, grip.hang)


class Skill:
    """One thing that the arm can do. The first line of a subclass's docstring describes it."""

    name: str

    def offers(self, cell: Cell) -> list[Offer]:
        """Every way to call it in `cell`."""
        raise NotImplementedError

    def plan(self, path: Path, objects: tuple[str, ...], arguments: Array) -> None:
        """Add its moves to `path`. `arguments` is (arguments, n)."""
        raise NotImplementedError
