"""A sled that the arm may not touch is tied to a weight by an elastic cord, and trails after it."""

import numpy as np

from unmodeled.worlds import (
    Blueprint,
    Call,
    Cell,
    Goal,
    Level,
    Near,
    Region,
    Still,
    Task,
    Thing,
    physics,
    pose_noise,
    tabletop,
)  # fmt: skip

SLED, WEIGHT = (0.0, 0.12), (0.0, 0.0)
MASS, FRICTION, DRAG = 0.05, 0.3, 1.5
BODIES = """
<body name="weight" pos="0 0 0.025">
  <freejoint/><geom name="weight" type="box" size="0.022 0.022 0.025" mass="0.4"/>
</body>
<body name="sled" pos="0 0.12 0.01">
  <freejoint/><geom name="sled" type="box" size="0.025 0.025 0.01" mass="0.05" rgba="1 0 0 1"/>
</body>"""
TRUTH = physics("""
import numpy as np
from unmodeled import Mechanism, Param
from unmodeled.vectors import norm, unit, vector

class Cord(Mechanism):
    length = Param(0.15, low=0, unit="m")
    stiffness = Param(8.0, low=0, unit="N/m")

    def step(self, sim):
        sled, weight = sim.body("sled"), sim.body("weight")
        span = vector(weight.x - sled.x, weight.y - sled.y, 0 * sled.z)
        pull = self.stiffness * np.maximum(norm(span) - self.length, 0)
        sled.push(pull, along=unit(span))
        weight.push(-pull, along=unit(span))

class Felt(Mechanism):
    drag = Param(1.5, low=0, unit="N*s/m")

    def step(self, sim):
        sled = sim.body("sled")
        sled.push(-self.drag * sled.vel)
""")

Point = tuple[float, float]


def trail(stops: tuple[Point, ...], taut: float) -> Point:
    """Where the sled ends if the weight goes straight from stop to stop, at most `taut` ahead."""
    sled, weight = complex(*SLED), complex(*WEIGHT)
    for stop in stops:
        for passing in np.linspace(weight, complex(*stop), 200):
            span = passing - sled
            sled += span * max(0.0, 1 - taut / abs(span))
        weight = complex(*stop)
    return round(float(sled.real), 3), round(float(sled.imag), 3)


class TowCord(Blueprint):
    name = "tow-cord"
    budget = 3000

    def draw(self, random: np.random.Generator) -> list[Task]:
        length, stiffness = (x * random.uniform(0.85, 1.15) for x in (0.15, 8.0))
        truth = {"Cord.length": length, "Cord.stiffness": stiffness, "Felt.drag": DRAG}
        taut = length + FRICTION * MASS * 9.81 / stiffness
        things = (
            Thing("weight", (0.022, 0.022, 0.025)),
            Thing("sled", (0.025, 0.025, 0.01), touchable=False, graspable=False),
        )
        cell = Cell(
            base=(0.0, -0.5, 0.0),
            facing=1.5708,
            skills=("pick", "place", "wait"),
            things=things,
            regions=(Region("floor", (-0.28, -0.18, 0.0), (0.28, 0.02, 0.0)),),
        )
        scene = tabletop("tow_cord", cell, BODIES, FRICTION)
        noise = pose_noise(things, 0.003, 0.02)

        def task(name: str, stops: tuple[Point, ...]) -> Task:
            reach = Near(("sled.x", "sled.y"), trail(stops, taut), 0.028), Still("sled", 0.01)
            goal = Goal("Bring the sled to rest at the mark without touching it.", reach, steps=6)
            level = Level(name, name == "test", goal, noise, scene, cell)
            solution: tuple[Call, ...] = ()
            for stop in stops:
                place = Call("place", ("floor",), (*stop, 0.0, 0.0))
                solution += (Call("pick", ("weight",)), place)
            return Task(level, TRUTH, truth, solution=(*solution, Call("wait", (), (1.5,))))

        return [task("train", ((-0.09, -0.15),)), task("test", ((0.25, -0.12),))]
