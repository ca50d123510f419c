"""A fan, two dominoes of unknown mass, and a patch to land one of them in."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress, product

import numpy as np

from unmodeled.worlds import (
    Blueprint,
    Call,
    Cause,
    Cell,
    Goal,
    Level,
    Not,
    Region,
    Rollouts,
    Start,
    Still,
    Switch,
    Task,
    Thing,
    Vertical,
    Within,
    certified,
    physics,
    pose_noise,
    roll_out,
    tabletop,
    varied,
)

PHYSICS = physics(
    '''import numpy as np

from unmodeled import Hidden, Mechanism, Param
from unmodeled.vectors import distance, dot


class Wind(Mechanism):
    """The fan pushes on each domino's exposed face, less with distance, and lags its button."""

    force = Param(0.8, low=0, unit="N")
    reach = Param(0.4, low=0, unit="m")
    lag = Param(0.3, low=0, unit="s")
    level = Hidden(0.0)

    def step(self, sim):
        self.level = sim.lag(self.level, sim.input("fan"), self.lag)
        fan = sim.site("fan")
        for domino in sim.bodies("domino"):
            fade = np.exp(-distance(domino, fan) / self.reach)
            exposed = np.abs(dot(domino.x_axis, fan.axis))
            domino.push(self.force * self.level * fade * exposed, along=fan.axis)
'''
)
CONSTANTS = {
    **{name: parameter.value for name, parameter in PHYSICS.parameters.items()},
    "body.domino1.mass": 0.16,
    "body.domino2.mass": 0.30,
}
GREY, GREEN = "domino1", "domino2"
GUST = (Call("press", ("fan",)), Call("wait", (), (3.0,)))

Stand = Mapping[str, tuple[float, float, float]]
"""The x, y and yaw of some dominoes."""

_COLOURS = {GREY: ("grey", "0.55 0.57 0.6 1"), GREEN: ("green", "0.16 0.62 0.33 1")}
_PARKING = {GREY: (0.5, -0.25, 1.5708), GREEN: (0.64, -0.25, 1.5708)}
_HALF, _PATCH, _NEAREST = (0.0145, 0.035, 0.075), (0.07, 0.05), 0.08
_DOMINO = """
    <body name="{name}" pos="{} {} 0.075" euler="0 0 {}">
      <freejoint/>
      <geom name="{name}" type="box" size="0.0145 0.035 0.075" mass="0.2" rgba="{rgba}"/>
    </body>"""
_FIXTURES = """
    <site name="fan" pos="0 0 0.075" zaxis="1 0 0" size="0.005" group="4"/>
    <geom name="fan_case" type="box" pos="-0.03 0 0.075" size="0.026 0.075 0.075"
          rgba="0.2 0.33 0.55 1"/>
    <geom class="visual" type="cylinder" fromto="-0.005 0 0.075 -0.003 0 0.075" size="0.069"
          rgba="0.07 0.08 0.1 1"/>
    <geom class="visual" type="ellipsoid" pos="-0.002 0 0.075" size="0.002 0.064 0.014"
          euler="0.5 0 0" rgba="0.8 0.85 0.9 1"/>
    <geom class="visual" type="ellipsoid" pos="-0.002 0 0.075" size="0.002 0.014 0.064"
          euler="0.5 0 0" rgba="0.8 0.85 0.9 1"/>
    <geom name="patch" class="visual" type="box" pos="{x} {y} 0" size="0.07 0.05 0.0003"
          rgba="0.9 0.35 0.3 1"/>"""


class FanDomino(Blueprint):
    name = "fan-domino"
    budget = 3000

    def draw(self, random: np.random.Generator) -> tuple[Task, ...] | None:
        values = varied(CONSTANTS, random)
        train = Task(level("train-1", GREY, 0.37, random), PHYSICS, values, _parked(random))
        test = Task(level("test", GREEN, 0.51, random), PHYSICS, values, _parked(random))
        y, far = _lane(test.level)
        alone = product(np.linspace(_NEAREST, far, 19), (0.0, 0.5))
        if (gust(test, [{GREEN: (x, y, yaw)} for x, yaw in alone]).margin > -0.05).any():
            return None
        pairs = product(far - np.array([0.01, 0.03, 0.05, 0.07]), np.linspace(0.07, 0.15, 5))
        cascades = [{GREEN: (x, y, 0.0), GREY: (x - gap, y, 0.0)} for x, gap in pairs]
        if not (solved_test := _solved(test, cascades)):
            return None
        y, far = _lane(train.level)
        singles = [{GREY: (x, y, 0.0)} for x in np.linspace(_NEAREST + 0.06, far, 12)]
        solved_train = _solved(train, singles)
        return (solved_train, solved_test) if solved_train else None


def level(name: str, target: str, distance: float, random: np.random.Generator) -> Level:
    """The patch lies about `distance` downwind. The dominoes wait aside, edge on to the wind."""
    x, y = (round(float(v), 4) for v in random.uniform(-0.01, 0.01, 2) + np.array([distance, 0]))
    things = tuple(Thing(domino, _HALF) for domino in _COLOURS)
    lane = Region("lane", (_NEAREST, -0.12, 0.0), (round(x - _PATCH[0] - 0.005, 4), 0.12, 0.0))
    button = Switch("fan", (-0.06, -0.22, 0.04), "timer", 2.0)
    skills = ("pick", "place", "press", "wait")
    cell = Cell((0.28, -0.55, 0.0), np.pi / 2, skills, things, (lane,), (button,), skyline=0.15)
    bodies = _FIXTURES.format(x=x, y=y)
    for domino, pose in _PARKING.items():
        bodies += _DOMINO.format(*pose, name=domino, rgba=_COLOURS[domino][1])
    in_patch = Within((f"{target}.x", f"{target}.y"), (x, y), _PATCH)
    goal = Goal(
        f"Land the {_COLOURS[target][0]} domino ({target}) flat in the patch with one gust: it "
        "must be standing outside the patch when the fan starts, and the arm must then keep clear.",
        reach=(in_patch, Vertical(target, "x", np.radians(10)), Still(target, 0.01)),
        steps=6,
        cause=Cause("fan", given=(Vertical(target, "z", np.radians(10)), Not(in_patch))),
    )
    scene = tabletop("fan-domino", cell, bodies, friction=0.4)
    return Level(name, name == "test", goal, pose_noise(things, 0.003, 0.02), scene, cell)


def gust(task: Task, stands: Sequence[Stand]) -> Rollouts:
    """One gust on each arrangement, without the arm."""
    plans, start = [GUST] * len(stands), standing(stands)
    return roll_out(task, plans, start)


def standing(stands: Sequence[Stand]) -> Start:
    """A state for each arrangement. A domino that it leaves out is parked."""
    x, y, yaw = np.array([list({**_PARKING, **stand}.values()) for stand in stands]).T
    poses = np.broadcast_arrays(x, y, _HALF[2], np.cos(yaw / 2), 0, 0, np.sin(yaw / 2))
    return Start(np.transpose(poses).reshape(len(stands), -1), np.zeros((len(stands), 12)))


def _parked(random: np.random.Generator) -> Start:
    off = random.uniform(-1, 1, (2, 3)) * (0.015, 0.015, 0.08)
    return standing([dict(zip(_PARKING, off + list(_PARKING.values()), strict=True))])


def plan_for(stand: Stand) -> tuple[Call, ...]:
    """Stand the dominoes there, and run the fan."""
    calls = []
    for name, (x, y, yaw) in stand.items():
        calls += [Call("pick", (name,)), Call("place", ("lane",), (float(x), y, 0.0, yaw))]
    return (*calls, *GUST)


def _lane(level: Level) -> tuple[float, float]:
    """The patch's y, and the farthest that a domino may be stood."""
    patch = level.goal.reach[0]
    assert isinstance(patch, Within) and level.cell
    return patch.centre[1], level.cell.regions[0].high[0]


def _solved(task: Task, stands: Sequence[Stand]) -> Task | None:
    """`task` with the most central arrangement that works, if the real arm bears it out."""
    works = list(compress(stands, gust(task, stands).success))
    if len(works) < 3:
        return None
    places = np.array([[x for x, _, _ in stand.values()] for stand in works])
    plan = plan_for(works[int(np.linalg.norm(places - places.mean(axis=0), axis=1).argmin())])
    if not certified(task, plan):
        return None
    in_base_scene = roll_out(Task(task.level, physics(), {}), [plan])
    return None if in_base_scene.success[0] else replace(task, solution=plan)
