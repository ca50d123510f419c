"""Carrying out skills, step by step, in many simulations at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unmodeled._arm import arm, kinematics
from unmodeled._arm.boxes import Boxes
from unmodeled._arm.calls import Call
from unmodeled._arm.cell import Cell
from unmodeled._arm.path import NOTHING, OUT_OF_REACH, Effect, Grip, Path
from unmodeled._arm.skills import SKILLS, offers
from unmodeled._arm.trajectory import Trajectory
from unmodeled._types import Array

# A joint that is this far from all of its last few commands has met something.
_OFF_COURSE, _RECENT = 0.012, 4


@dataclass(frozen=True)
class Hand:
    """What one robot remembers between skills: its command, (x, y, z, yaw, opening), and its grip.

    `held` is a thing's name or "". `hang` and `turn` are as in `Grip`.
    """

    command: tuple[float, ...]
    held: str = ""
    hang: float = 0.0
    turn: float = 0.0

    @classmethod
    def at_home(cls, cell: Cell) -> "Hand":
        return cls((*kinematics.forward(cell, arm.HOME[:7, None])[:, 0].tolist(), arm.WIDEST))


class Controller:
    """Turns calls into joint commands. It senses only its joints and whether its fingers touch.

    Each step is `drive`, then the physics, then `sense`. Simulations lie along the last axis.
    """

    def __init__(self, cell: Cell, size: int, hand: Hand) -> None:
        self.cell = cell
        self.command = np.tile(np.array(hand.command)[:, None], size)
        held = cell.names.index(hand.held) if hand.held else NOTHING
        self.grip = Grip(*(np.full(size, value) for value in (held, hand.hang, hand.turn)))
        self.aim = Grip(np.full(size, NOTHING), np.zeros(size), np.zeros(size))
        """The thing that the present skill is after, and the grip that it means to have."""
        self.busy = np.zeros(size, bool)
        self.failures = np.full(size, "", object)
        self.effect = np.zeros(size, int)
        """What the move of this step is for."""
        self.arrived = np.zeros(size, bool)
        """Whether that move ends with this step."""
        self._needs = {offer.skill: offer.needs for offer in offers(cell)}
        self._clock, self.trajectory = np.zeros(size, int), Trajectory(cell, self.command)
        self._recent = np.tile(kinematics.inverse(cell, self.command)[0], (_RECENT, 1, 1))

    def hand(self, simulation: int) -> Hand:
        thing, hang, turn = (part[simulation] for part in vars(self.grip).values())
        held = "" if thing == NOTHING else self.cell.names[thing]
        return Hand(tuple(self.command[:, simulation].tolist()), held, float(hang), float(turn))

    @property
    def controls(self) -> Array:
        """The last command to each of `arm.CONTROLS`, (9, n)."""
        return np.concatenate([self._recent[-1], self.command[[4, 4]] / 2])

    @property
    def opened(self) -> Array:
        """The fingers' widest opening in the present move."""
        return self.trajectory.widest(self._clock)

    def begin(self, simulations: Array, calls: Sequence[Call], poses: Array) -> None:
        """Start a call in each of `simulations`, given estimated poses (7, things, simulations)."""
        groups: dict[tuple[str, tuple[str, ...]], list[int]] = {}
        for i, call in enumerate(calls):
            groups.setdefault((call.skill, tuple(call.objects)), []).append(i)
        for (skill, objects), members in groups.items():
            which = simulations[members]
            grip = Grip(*(part[which] for part in vars(self.grip).values()))
            boxes = Boxes.around(self.cell, poses[..., members])
            path = Path(self.cell, self.command[:, which], grip, boxes)
            full = grip.thing != NOTHING
            path.refuse("the hand is full", full & (self._needs[skill] == "empty"))
            path.refuse("the hand is empty", ~full & (self._needs[skill] == "full"))
            SKILLS[skill].plan(path, objects, np.array([calls[i].arguments for i in members]).T)
            self._load(which, path)

    def _load(self, which: Array, path: Path) -> None:
        self.trajectory.load(which, self.command[:, which], path)
        for mine, planned in zip(vars(self.aim).values(), vars(path.aim).values(), strict=True):
            mine[which] = planned
        self._clock[which], self.busy[which], self.failures[which] = 0, True, path.refusals

    def drive(self) -> None:
        """Move `command` on by one step. A call that was refused spends that step standing."""
        moving = self.busy & (self.failures == "")
        self._clock += 1
        command, effect, arrived = self.trajectory.at(self._clock)
        joints, reachable = kinematics.inverse(self.cell, command)
        self.failures[moving & ~reachable] = OUT_OF_REACH
        moving &= reachable
        self.command = np.where(moving, command, self.command)
        joints = np.where(moving, joints, self._recent[-1])
        self._recent = np.concatenate([self._recent[1:], joints[None]])
        self.effect = np.where(moving, effect, Effect.NONE)
        self.arrived = moving & arrived

    def sense(self, joints: Array, fingers: Array) -> None:
        """End the step, given the measured joints (7, n) and each finger's contact (2, n)."""
        pinched, fine = fingers.all(axis=0), self.busy & (self.failures == "")
        grasp, release, press = (
            self.arrived & (self.effect == effect)
            for effect in (Effect.GRASP, Effect.RELEASE, Effect.PRESS)
        )
        dropped = (self.grip.thing != NOTHING) & ~pinched & (self.effect != Effect.RELEASE)
        self.grip.thing[dropped | release] = NOTHING
        for mine, planned in zip(vars(self.grip).values(), vars(self.aim).values(), strict=True):
            mine[grasp & pinched] = planned[grasp & pinched]
        self.failures[fine & dropped] = "the hand dropped what it held"
        self.failures[grasp & ~pinched] = "the fingers closed on nothing"
        self.failures[press & ~fingers.any(axis=0)] = "the fingers met no button"
        off = np.maximum(self._recent.min(axis=0) - joints, joints - self._recent.max(axis=0))
        if (blocked := fine & (off.max(axis=0) > _OFF_COURSE)).any():
            self.failures[blocked] = "the arm ran into something"
            self._yield(blocked, joints)
        self.stop(fine & (self.failures != ""))
        self.busy &= (self.failures == "") & (self._clock < self.trajectory.steps)

    def stop(self, where: Array) -> None:
        """Abandon skills. Fingers that were opening or closing end open and empty."""
        if not where.any():
            return
        gripping = where & self.busy & np.isin(self.effect, (Effect.GRASP, Effect.RELEASE))
        if (gripping := gripping & ~(self.arrived & (self.grip.thing != NOTHING))).any():
            self.command[4, gripping] = self.opened[gripping]
            self.grip.thing[gripping] = NOTHING
        self.busy &= ~where

    def _yield(self, where: Array, joints: Array) -> None:
        """Stop straining: command the pose that the hand is in."""
        self.command[:4, where] = kinematics.forward(self.cell, joints[:, where])
        eased = kinematics.inverse(self.cell, self.command[:, where])[0]
        self._recent[..., where] = eased
        self._recent[-2][:, where] = joints[:, where]
