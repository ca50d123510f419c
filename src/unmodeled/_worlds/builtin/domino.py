"""Dominoes whose friction the base scene has wrong, and a cascade that must turn a corner."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unmodeled._worlds.builtin.chains import chain
from unmodeled.worlds import (
    BASE,
    FACING,
    Array,
    Blueprint,
    Call,
    Cause,
    Cell,
    Enough,
    Goal,
    Level,
    Not,
    Region,
    Task,
    Thing,
    Vertical,
    Within,
    certified,
    nudged,
    physics,
    placed,
    pose_noise,
    resting,
    roll_out,
    tabletop,
    varied,
)

PHYSICS = physics()
CONSTANTS, BASE_FRICTION = {"geom.domino.friction": 0.5}, 0.1
BLUES = ("blue1", "blue2", "blue3", "blue4")
TOPPLE = (Call("push", ("green",), (0.0, 0.04)), Call("wait", (), (2.0,)))

_HALF, _TILT, _UNMOVED = (0.0075, 0.035, 0.075), np.radians(10), 0.05
_COLOURS = {"green": "0.2 0.66 0.33 1", "purple": "0.56 0.3 0.72 1"}
_GREEN = np.array([-0.14, -0.06, _HALF[2], 0, 0, 0])
_STORE = np.array([[x, -0.2, _HALF[2], 0, 0, 0] for x in (-0.36, -0.26, 0.26, 0.36)])
_DOMINO = """
    <body name="{name}" childclass="domino" {pose}>
      <freejoint/>
      <geom name="{name}" type="box" size="0.0075 0.035 0.075" mass="0.1" rgba="{rgba}"/>
    </body>"""
_ROWS_TRIED, _FINALISTS, _SHAKES = 30, 4, 4
_ALLOWED = 1
"""Blues on the test. With two, almost any row works at either friction, and nothing is learned."""


class Domino(Blueprint):
    name = "domino"
    budget = 10_000

    def draw(self, random: np.random.Generator) -> tuple[Task, ...] | None:
        values = varied(CONSTANTS, random)
        turned = random.uniform((0.21, 0.17), (0.24, 0.20))
        test = _task("test", (*turned, np.pi / 2), values, random)
        rows = _rows(test, random)
        if (row := _best(test, rows, random)) is None:
            return None
        liked = _best(replace(test, values={}), rows, random)
        if liked is not None and toppled(test, [liked])[0]:
            return None
        if not (solved_test := certified(test, plan_for(row))):
            return None
        train = _task("train-1", (random.uniform(0.29, 0.31), 0.0, 0.0), values, random)
        row = _best(train, _rows(train, random)[:_FINALISTS], random)
        solved_train = None if row is None else certified(train, plan_for(row))
        return (solved_train, solved_test) if solved_train else None


def _task(
    name: str, ahead: Sequence[float], values: dict[str, float], random: np.random.Generator
) -> Task:
    """The purple one stands `ahead` of the green: by x and y, and turned."""
    purple = _GREEN + np.array([ahead[0], ahead[1], 0, 0, 0, ahead[2]])
    poses = np.vstack([_GREEN, purple, _STORE]).round(4)
    things = (
        Thing("green", _HALF, graspable=False),
        Thing("purple", _HALF, touchable=False),
        *(Thing(blue, _HALF) for blue in BLUES),
    )
    floor = Region("floor", (-0.2, -0.13, 0.0), (0.22, 0.2, 0.0))
    cell = Cell(BASE, FACING, ("pick", "place", "push", "wait"), things, (floor,))
    bodies = "".join(
        _DOMINO.format(name=own, pose=placed(pose), rgba=_COLOURS.get(own, "0.22 0.45 0.85 1"))
        for own, pose in zip(cell.names, poses, strict=True)
    )
    places = [
        Within((f"{own}.x", f"{own}.y"), (pose[0], pose[1]), (_UNMOVED, _UNMOVED))
        for own, pose in zip(cell.names, poses.tolist(), strict=True)
    ]
    spared = (Enough(len(BLUES) - _ALLOWED, tuple(places[2:])),) * (name == "test")
    goal = Goal(
        "Tilt the purple domino by 10 degrees or more, by pushing the green one once. Until then "
        f"every domino must stand, and only {'one blue' if spared else 'the blues'} may be moved.",
        reach=(Not(Vertical("purple", "z", _TILT)), *spared),
        cause=Cause("green", (*(Vertical(own, "z", _TILT) for own in cell.names), *places[:2])),
    )
    scene = tabletop("domino", cell, bodies, BASE_FRICTION, kinds=["domino"])
    level = Level(name, name == "test", goal, pose_noise(things, 0.01, 0.04), scene, cell)
    poses[2:] = nudged(poses[2:], random, 0.012, 0.08)
    return Task(level, PHYSICS, values, resting(poses))


def _poses(task: Task) -> Array:
    assert task.start
    qpos = task.start.qpos.reshape(-1, 7)
    yaws = 2 * np.arctan2(qpos[:, 6], qpos[:, 3])
    return np.column_stack([qpos[:, :3], np.zeros((len(qpos), 2)), yaws])


def _rows(task: Task, random: np.random.Generator) -> list[Array]:
    green, purple = _poses(task)[:2, [0, 1, 5]]
    count = _ALLOWED if task.level.test else 2
    return [chain(green, purple, count, random)[0] for _ in range(_ROWS_TRIED)]


def toppled(task: Task, rows: Sequence[Array]) -> Array:
    """Whether a push on green does it, with blues standing at each row's x, y and yaw."""
    poses = np.tile(_poses(task), (len(rows), 1, 1))
    for own, row in zip(poses, rows, strict=True):
        own[2 : 2 + len(row), [0, 1, 5]] = row
    return roll_out(task, [TOPPLE] * len(rows), resting(poses)).success


def _best(task: Task, rows: Sequence[Array], random: np.random.Generator) -> Array | None:
    """Of the rows that work, the one that most often does when it is placed a little off."""
    works = [row for row, ok in zip(rows, toppled(task, rows), strict=True) if ok]
    if not (works := works[:_FINALISTS]):
        return None
    shaken = [r + random.normal(0, (0.002, 0.002, 0.02), r.shape) for r in works * _SHAKES]
    return works[int(toppled(task, shaken).reshape(_SHAKES, -1).sum(axis=0).argmax())]


def plan_for(row: Array) -> tuple[Call, ...]:
    calls = []
    for blue, (x, y, yaw) in zip(BLUES, row.tolist(), strict=False):
        calls += [Call("pick", (blue,)), Call("place", ("floor",), (x, y, 0.0, yaw))]
    return (*calls, *TOPPLE)
