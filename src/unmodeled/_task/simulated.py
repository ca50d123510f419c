"""The world's side of the boundary, where the truth is kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from unmodeled._arm.calls import Call, offer_for
from unmodeled._errors import InputError, choices
from unmodeled._physics.program import Program
from unmodeled._simulate.state import Start
from unmodeled._task.experience import Observation, Outcome, Recording
from unmodeled._task.level import RAW, Level
from unmodeled._task.noise import noisy
from unmodeled._task.recorder import Recorder
from unmodeled._task.stage import Stage
from unmodeled._task.world import LevelResult, OutOfStepsError, Progress, Watcher
from unmodeled._types import Array

_ONE = np.ones(1, bool)


@dataclass(frozen=True, eq=False)
class Task:
    """A level, its true physics, and a plan that solves it. An agent sees only the level.

    `values` has the true values of the program's parameters and of the engine's. `start` is the
    exact starting state, of which the level gives only a rough one.
    """

    level: Level
    program: Program
    values: Mapping[str, float]
    start: Start | None = None
    solution: tuple[Call, ...] = ()


class SimulatedWorld:
    """A `World` that plays `tasks` in order, within one `budget` of steps.

    `truth` has each episode's rows without noise, for filming. It is no part of a `World`.
    """

    def __init__(self, tasks: Sequence[Task], budget: int, seed: int) -> None:
        self._tasks, self._budget, self._seed = tuple(tasks), budget, seed
        self._steps, self._solved = [0] * len(tasks), [False] * len(tasks)
        self._index = self._episodes = 0
        self._acting = False
        self.truth: dict[str, list[Array]] = {}
        self._start()

    def describe(self) -> Level:
        return self._tasks[self._index].level

    def observe(self) -> Observation:
        return self._recorder.last

    def episode(self) -> Recording:
        return self._recorder.episode()

    def progress(self) -> Progress:
        levels = (
            LevelResult(task.level.name, task.level.test, solved, steps)
            for task, solved, steps in zip(self._tasks, self._solved, self._steps, strict=True)
        )
        return Progress(self._budget, self._index, tuple(levels))

    def act(
        self,
        action: Call | Sequence[float],
        poses: Mapping[str, ArrayLike] = {},
        watch: Watcher | None = None,
    ) -> Outcome:
        call = action if isinstance(action, Call) else Call(RAW, (), tuple(map(float, action)))
        offer_for(call, self.describe().offers)
        self._check_idle()
        self._check_budget()
        robot, recorder = self._stage.robot, self._recorder
        if robot:
            robot.controller.begin(np.zeros(1, int), [call], self._believed(poses))
        first_row, first_event = recorder.last.row, len(recorder.events)
        recorder.note("start", str(call))
        failure, stopped, busy, self._acting = "", False, True, True
        try:
            while busy and not stopped and not failure:
                inputs = self._stage.step(_ONE, np.array(call.arguments, float)[:, None])
                self._steps[self._index] += 1
                self._record(inputs[:, 0])
                if robot:
                    busy, failure = bool(robot.controller.busy[0]), robot.controller.failures[0]
                else:
                    busy = False
                stopped = bool(watch and watch(recorder.last)) and busy
                if busy and sum(self._steps) >= self._budget:
                    failure = "the steps ran out"
        finally:
            self._acting = False
            if robot:
                robot.controller.stop(_ONE)
                recorder.set_hand(robot.controller.hand(0))
            recorder.note("end", str(call), failure)
        events = tuple(recorder.events[first_event:])
        return Outcome(recorder.last.row - first_row, failure, stopped, recorder.last, events)

    def reset(self) -> Observation:
        self._check_idle()
        if self.describe().test:
            raise InputError("A test level is played once, and cannot be reset.")
        self._check_budget()
        self._steps[self._index] += 1
        self._start()
        return self.observe()

    def next_level(self) -> Level | None:
        self._check_idle()
        if self._index + 1 == len(self._tasks):
            return None
        self._index, self._episodes = self._index + 1, 0
        self._start()
        return self.describe()

    def _start(self) -> None:
        task = self._tasks[self._index]
        self._episodes += 1
        self._stage = Stage(
            task.level, task.level.with_arm(task.program), task.values, 1, start=task.start
        )
        self._recorder = Recorder(task.level, name := f"{task.level.name}-episode-{self._episodes}")
        self._true_rows = self.truth[name] = []
        self._record(None)

    def _record(self, inputs: Array | None) -> None:
        stage, step = self._stage, sum(self._steps)
        if stage.sim.failed[0]:
            raise RuntimeError(f"the world's simulation blew up at step {step}")
        solved = bool(stage.check.solved[0])
        self._solved[self._index] |= solved
        random = np.random.default_rng([self._seed, self._index, step, 1])
        self._true_rows.append(stage.row[:, 0].copy())
        row = noisy(stage.channels, stage.row[:, 0], self.describe().noise, random)
        robot = stage.robot
        hand, switches = (
            (robot.controller.hand(0), robot.switchboard.states(0)) if robot else (None, ())
        )
        self._recorder.add(step, inputs, row, stage.touched[:, 0], solved, hand, switches)

    def _believed(self, poses: Mapping[str, ArrayLike]) -> Array:
        names = [thing.name for thing in self.describe().things]
        believed = np.array([self.observe().pose(name) for name in names]).reshape(-1, 7)
        for name, given in poses.items():
            if name not in names:
                raise InputError(f"There is no thing {name!r}. {choices(name, names, 'things')}")
            pose = np.asarray(given, float)
            if pose.shape != (7,) or not np.isfinite(pose).all() or not pose[3:].any():
                raise InputError(f"The pose of {name} must be seven numbers: x, y, z and wxyz.")
            believed[names.index(name)] = *pose[:3], *pose[3:] / np.linalg.norm(pose[3:])
        return believed.T[..., None]

    def _check_idle(self) -> None:
        if self._acting:
            raise InputError("A skill is running. Return True from the watcher to stop it first.")

    def _check_budget(self) -> None:
        if sum(self._steps) >= self._budget:
            raise OutOfStepsError(self._budget)
