"""Skills without the arm: the same moves and steps, with each move's effect simply made so.

A grasped thing follows the commanded hand, a button goes down when the hand gets there, and a push
is made by a pair of fingertips. Only planners use this. The world always runs the real arm.
"""

import numpy as np

from unmodeled._physics import rotations
from unmodeled._robot import arm
from unmodeled._robot.boxes import Boxes
from unmodeled._robot.controller import Controller
from unmodeled._robot.path import NOTHING, Effect
from unmodeled._robot.rig import Senses, pose_columns, poses_in, ticks_of
from unmodeled._robot.slumber import Pins, Slumber
from unmodeled._simulate.simulator import Simulator
from unmodeled._types import Array

_AWAY = np.array([0.0, 0.0, 100.0])


class SketchRig:
    """For the scene without the arm, with `arm.with_fingertips` if anything is to be pushed."""

    def __init__(self, sim: Simulator, controller: Controller) -> None:
        self._sim, self._controller, self._cell = sim, controller, controller.cell
        model = sim.system.scene.model
        self._columns = pose_columns(sim, self._cell)
        self._bodies = [model.body(name).id for name in self._cell.names]
        self._dofs = model.body_dofadr[self._bodies] + np.arange(6)[:, None]
        self._carried = np.zeros((len(self._bodies), sim.size), bool)
        self._in_hand = np.zeros((7, *self._carried.shape))
        self._hand = controller.command
        self._slumber = Slumber(sim)
        if (full := controller.grip.thing != NOTHING).any():
            self._take(np.flatnonzero(full), controller.grip.thing[full], self._hand[:4, full])

    def step(self, switches: Array, active: Array) -> Senses:
        controller, sim = self._controller, self._sim
        effect, arrived = controller.effect, controller.arrived
        pushing = effect == Effect.PUSH
        before, self._hand = self._hand, controller.command
        self._slumber.wake(pushing | (effect == Effect.RELEASE), switches)
        self._carried[:, (effect == Effect.RELEASE) | (controller.grip.thing == NOTHING)] = False
        pins = self._pins()
        ticks, steps = ticks_of(sim)
        for tick in range(ticks):
            if "push" in self._cell.skills:
                self._put_fingertips(before + (self._hand - before) * (tick + 1) / ticks, pushing)
            self._slumber.step(switches, steps, active, pins)
        if (grasp := arrived & (effect == Effect.GRASP)).any():
            self._grasp(np.flatnonzero(grasp), controller.aim.thing[grasp])
        handling = pushing | (effect == Effect.GRASP) | (effect == Effect.RELEASE)
        aimed_at = np.arange(len(self._bodies))[:, None] == controller.aim.thing
        pressing = effect == Effect.PRESS
        buttons = np.zeros(switches.shape, bool)
        for i, switch in enumerate(self._cell.switches if pressing.any() else ()):
            x, y, z = self._hand[:3] - np.array(switch.position)[:, None]
            deep = z - arm.FINGER_OVERHANG < -arm.BUTTON_TRAVEL / 2
            buttons[i] = pressing & deep & (np.hypot(x, y) < 0.02)
        fingers = np.tile(self._carried.any(axis=0) | pressing, (2, 1))
        return Senses(fingers, self._carried | (handling & aimed_at), buttons)

    def _grasp(self, which: Array, things: Array) -> None:
        """Closing fingers centre a thing and square it up, if it lies between them."""
        poses = poses_in(self._sim, self._columns)[..., which]
        box = Boxes.around(self._cell, poses).pick(things)
        x, y, z, yaw, opening = self._hand[:, which]
        cos, sin, (dx, dy) = np.cos(yaw), np.sin(yaw), box.centre[:2] - (x, y)
        along, across = cos * dx + sin * dy, cos * dy - sin * dx
        askew = rotations.wrap(4 * (box.heading - yaw)) / 4
        caught = np.abs(along) + box.extent(yaw + askew) < self._controller.opened[which] / 2
        caught &= np.abs(across) < box.extent(yaw + np.pi / 2)
        caught &= (z - arm.FINGER_OVERHANG < box.top) & (opening < 2 * box.extent(yaw + askew))
        hand = np.array([x + cos * along, y + sin * along, z, yaw + askew])
        self._take(which[caught], things[caught], hand[:, caught])

    def _take(self, which: Array, things: Array, hand: Array) -> None:
        """Fix things, and all that is welded to them, in the frame of `hand`."""
        self._carried[things, which] = True
        welds = self._sim.state.welds
        for _ in welds:
            for pair, weld in welds.items():
                if set(pair) <= set(self._bodies):
                    ends = np.array([[self._bodies.index(body)] for body in pair]), which
                    self._carried[ends] |= self._carried[ends].any(axis=0) & (weld[0, which] > 0)
        back = _about_z(-hand[3])
        for thing, pose in enumerate(poses_in(self._sim, self._columns).swapaxes(0, 1)):
            self._in_hand[:3, thing, which] = rotations.rotate(back, pose[:3, which] - hand[:3])
            self._in_hand[3:, thing, which] = rotations.multiply(back, pose[3:, which])

    def _pins(self) -> Pins:
        things, which = np.nonzero(self._carried)
        if not len(which):
            return Pins(which, which, which, which)
        hand, held = self._hand[:, which], self._in_hand[:, things, which]
        turn = _about_z(hand[3])
        pose = hand[:3] + rotations.rotate(turn, held[:3]), rotations.multiply(turn, held[3:])
        return Pins(which, self._columns[:, things], self._dofs[:, things], np.concatenate(pose))

    def _put_fingertips(self, hand: Array, pushing: Array) -> None:
        state = self._sim.engine.state
        state["mocap_pos"][:, -1] = np.where(pushing[:, None], hand[:3].T, _AWAY)
        state["mocap_quat"][:, -1] = _about_z(hand[3]).T


def _about_z(angle: Array) -> Array:
    zero = np.zeros_like(angle)
    return np.array([np.cos(angle / 2), zero, zero, np.sin(angle / 2)])
