"""Skills without the arm: the same moves and steps, with each move's effect simply made so.

A grasped thing follows the commanded hand, a button goes down when the hand gets there, and a push
is made by a pair of fingertips. A skill's commands are known when it begins, so it takes one native
rollout, or two if it grasps. Only planners use this. The world always runs the real arm.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unmodeled._arm import arm
from unmodeled._arm.boxes import Boxes
from unmodeled._arm.calls import Call
from unmodeled._arm.cell import STEP
from unmodeled._arm.controller import Controller
from unmodeled._arm.path import NOTHING, Effect
from unmodeled._arm.rig import pose_columns, poses_in
from unmodeled._arm.switches import Switchboard
from unmodeled._physics import rotations
from unmodeled._simulate.course import Carrying, Course
from unmodeled._simulate.inputs import Inputs
from unmodeled._simulate.rollout import TOO_LARGE
from unmodeled._simulate.simulator import Simulator
from unmodeled._task.level import Level
from unmodeled._types import Array

_AWAY, _ON_A_BUTTON = np.array([0.0, 0.0, 100.0, 0.0]), 0.02
_FINGERS = 0.03
"""Half their height."""


@dataclass(frozen=True, eq=False)
class Played:
    """The `steps` that each simulation took: `values` (channels, rows, n) after each, or NaN."""

    values: Array
    touched: Array
    steps: Array
    failures: Array


def recorded(
    sim: Simulator, level: Level, inputs: Array, steps: Array, carrying: Carrying | None = None
) -> Array:
    """(channels, rows, n), under (inputs, 1 + changes, n), which divide the steps evenly."""
    count, changes, size = inputs.shape
    rows, per_row = max(int(steps.max()), 1), sim.system.steps_in(STEP)
    knots = np.linspace(0, rows * per_row, changes)
    table = np.ascontiguousarray(inputs.T, float).reshape(size * changes, count)
    series = Inputs.held(np.arange(size + 1) * changes, np.tile(knots, size), table)
    records, spans = per_row * np.arange(1, rows + 1), np.tile([0, rows], (size, 1))
    stop, channels = np.where(steps > 0, steps * per_row, -1), level.bare_channels
    course = Course(
        series, np.arange(size), stop, stop > 0, channels, records, spans, None, carrying
    )
    sim.run(course)
    course.output[np.abs(course.output) > TOO_LARGE] = np.nan
    return course.output.reshape(size, rows, len(channels)).T


class KinematicArm:
    """For a simulator of `Level.system`.

    In `planning`, single things sleep and the fingers' sweep counts as a touch. A world draws its
    tasks with neither, since the least change to a fall would give a seed other tasks.
    """

    def __init__(
        self,
        level: Level,
        sim: Simulator,
        controller: Controller,
        switchboard: Switchboard,
        *,
        planning: bool = False,
    ) -> None:
        self._planning = planning
        self._level, self._sim, self._cell = level, sim, controller.cell
        self.controller, self.switchboard = controller, switchboard
        model, self._each = sim.system.scene.model, np.arange(sim.size)
        self._columns = pose_columns(sim, self._cell)
        self._bodies = [model.body(name).id for name in self._cell.names]
        self._joints = np.column_stack([self._columns[0], model.body_dofadr[self._bodies]])

    @property
    def poses(self) -> Array:
        return poses_in(self._sim, self._columns)

    def play(self, which: Array, calls: Sequence[Call], believed: Array) -> Played:
        """One call in each of the simulations `which`. A refused one spends a step standing."""
        controller, each = self.controller, self._each
        controller.failures[:] = ""
        controller.begin(which, calls, believed)
        begun, failures = np.isin(each, which), controller.failures.copy()
        moving = begun & (failures == "")
        steps = np.where(moving, np.maximum(controller.trajectory.steps, 1), begun)
        clock = np.arange(1, steps.max() + 1)[:, None]
        hand, effect, arrived = controller.trajectory.at(np.minimum(clock, steps))
        hand = np.where(moving, hand, controller.command[:, None])
        effect = np.where(moving & (clock <= steps), effect, Effect.NONE)
        inputs, switches = self._inputs(hand, effect)

        grip, aim = controller.grip, controller.aim
        swept = self._swept(hand, (effect == Effect.PUSH) & self._planning)
        held = np.where(np.logical_or.accumulate(effect == Effect.RELEASE), NOTHING, grip.thing)
        poses = self._carried(grip.thing, controller.command[:4], hand, held != NOTHING)
        grasps = (grasped := arrived & (effect == Effect.GRASP)).any(axis=0)
        until = np.where(grasps, grasped.argmax(axis=0) + 1, steps)
        values = self._run(inputs, poses, held[0], 0 * steps, until)
        if grasps.any():
            caught, centred = self._caught(
                hand[:, until - 1, each], controller.trajectory.widest(until)
            )
            failures[grasps & ~caught] = "the fingers closed on nothing"
            steps = np.where(grasps & ~caught, until, steps)
            for mine, planned in zip(vars(grip).values(), vars(aim).values(), strict=True):
                mine[grasps & caught] = planned[grasps & caught]
            lifting = grasps & caught & (clock > until)
            lifted = self._carried(grip.thing, centred, hand, lifting)
            poses = np.where(lifting, lifted, poses)
            values = np.where(lifting, self._run(inputs, poses, grip.thing, until, steps), values)
        grip.thing[~grasps] = held[-1, ~grasps]
        controller.command = hand[:, np.maximum(steps - 1, 0), each]
        self.switchboard.left, self.switchboard.down = (own[:, steps, each] for own in switches)
        handling = np.isin(effect, (Effect.PUSH, Effect.GRASP, Effect.RELEASE))
        aimed_at = np.arange(len(self._bodies))[:, None, None] == aim.thing
        touched = (~np.isnan(poses[0]) | (handling & aimed_at) | swept) & (clock <= steps)
        return Played(values, touched, steps, failures)

    def _swept(self, hand: Array, pushing: Array) -> Array:
        """(things, rows, n): where pushing fingers pass through the place of a thing as it stands.

        It may have been knocked away by then, but no plan should count on that.
        """
        if not pushing.any():
            return pushing[None]
        boxes, (x, y, z, yaw) = Boxes.around(self._cell, self.poses), hand[:4]
        half = np.reshape([arm.FINGER_THICKNESS, arm.FINGER_HALF_WIDTH, _FINGERS], (3, 1, 1))
        fingers = Boxes(np.array([x, y, z - arm.FINGER_OVERHANG + _FINGERS]), yaw, half)
        each = (fingers.overlap(boxes.pick(i)) for i in range(len(self._bodies)))
        return (np.array([*each]) > 0) & pushing

    def _inputs(self, hand: Array, effect: Array) -> tuple[Array, list[Array]]:
        """(inputs, 1 + rows, ticks, n), and the switchboard's two arrays at each of those rows."""
        board, rows = self.switchboard, len(effect)
        history = [(board.left, board.down)]
        if self._cell.switches:
            tops = np.array([switch.position for switch in self._cell.switches]).T[..., None, None]
            x, y, z = hand[:3, None] - tops
            deep = z - arm.FINGER_OVERHANG < -arm.BUTTON_TRAVEL / 2
            buttons = (effect == Effect.PRESS) & deep & (np.hypot(x, y) < _ON_A_BUTTON)
            for down in buttons.swapaxes(0, 1):
                board.step(down)
                history.append((board.left, board.down))
        else:
            history *= 1 + rows
        switches = [np.stack(each, axis=1) for each in zip(*history, strict=True)]
        inputs = (switches[0] > 0)[:, :, None].astype(float)
        if not self._level.fingertips:
            return inputs, switches
        pushing = np.pad(effect == Effect.PUSH, ((0, 1), (0, 0)))[:, None]
        ticks = round(STEP / self._level.tick) if pushing.any() else 1
        path = np.concatenate([self.controller.command[:4, None], hand[:4], hand[:4, -1:]], axis=1)
        shares = np.arange(1, ticks + 1)[:, None] / ticks
        tips = path[:, :-1, None] + shares * np.diff(path, axis=1)[:, :, None]
        x, y, z, yaw = np.where(pushing, tips, _AWAY[:, None, None, None])
        placed = np.array([x, y, z, np.cos(yaw / 2), np.sin(yaw / 2)])
        return np.concatenate([inputs.repeat(ticks, axis=2), placed]), switches

    def _run(self, inputs: Array, poses: Array, held: Array, first: Array, last: Array) -> Array:
        """Each simulation from its row `first` to its `last`, as (channels, all rows, n)."""
        sim, each, rows = self._sim, self._each, poses.shape[2]
        sim.held = {name: held == i for i, name in enumerate(self._cell.names)}
        ahead = first + np.arange(max((last - first).max(), 1) + 1)[:, None]
        own = np.take_along_axis(inputs, ahead.clip(0, rows)[None, :, None], axis=1)
        count, length, ticks, size = own.shape
        own = own.reshape(count, length * ticks, size)[:, : (length - 1) * ticks + 1]
        carried = np.ascontiguousarray(poses[:, :, ahead.clip(0, rows - 1), each].T)
        carrying = Carrying(self._joints, carried, sim.system.steps_in(STEP), self._planning)
        values = recorded(sim, self._level, own, last - first, carrying)
        since = np.arange(rows)[:, None] - first
        shown = (since >= 0) & (since < last - first)
        return np.where(shown, values[:, since.clip(0, length - 2), each], np.nan)

    def _caught(self, hand: Array, opened: Array) -> tuple[Array, Array]:
        """Closing fingers centre a thing and square it up, if it lies between them.

        That is as if the hand had closed at the pose which this gives.
        """
        box = Boxes.around(self._cell, self.poses).pick(self.controller.aim.thing)
        x, y, z, yaw, opening = hand
        cos, sin, (dx, dy) = np.cos(yaw), np.sin(yaw), box.centre[:2] - (x, y)
        along, across = cos * dx + sin * dy, cos * dy - sin * dx
        askew = rotations.wrap(4 * (box.heading - yaw)) / 4
        caught = np.abs(along) + box.extent(yaw + askew) < opened / 2
        caught &= np.abs(across) < box.extent(yaw + np.pi / 2)
        caught &= (z - arm.FINGER_OVERHANG < box.top) & (opening < 2 * box.extent(yaw + askew))
        return caught, np.array([x + cos * along, y + sin * along, z, yaw + askew])

    def _carried(self, held: Array, then: Array, hand: Array, rows: Array) -> Array:
        """(10, things, rows, n): what is `held` and all that is welded to it, in some `rows`.

        They keep the poses that they now have in the frame of a hand at `then`.
        """
        carried = np.arange(len(self._bodies))[:, None] == np.where(rows.any(axis=0), held, NOTHING)
        poses, welds = np.full((10, len(self._bodies), *rows.shape), np.nan), self._sim.state.welds
        pairs = [
            pair for pair, weld in welds.items() if {*pair} <= {*self._bodies} and weld[0].any()
        ]
        for pair in pairs * len(pairs):
            ends = [self._bodies.index(body) for body in pair]
            carried[ends] |= carried[ends].any(axis=0) & (welds[pair][0] > 0)
        things, sims = np.nonzero(carried)
        now, moved = self.poses[:, things, sims][:, None], hand[:4, :, sims]
        turn = rotations.from_rotvec(np.multiply.outer([0, 0, 1], moved[3] - then[3, sims]))
        place = moved[:3] + rotations.rotate(turn, now[:3] - then[:3, None, sims] + 0 * moved[:3])
        speed = np.diff(place, axis=1, prepend=now[:3]) / STEP * np.roll(rows[:, sims], 1, axis=0)
        pose = np.concatenate([place, rotations.multiply(turn, now[3:]), speed])
        poses[:, things, :, sims] = np.where(rows[:, sims], pose, np.nan).transpose(2, 0, 1)
        return poses
