"""A polarized lens in a beam dims a light meter, by an amount that depends on how it is turned."""

from math import acos, sqrt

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
    Within,
    physics,
    pose_noise,
    tabletop,
)  # fmt: skip

BEAM_Y = -0.02
BODIES = """
<site name="lamp" pos="-0.28 -0.02 0.025" zaxis="1 0 0" size="0.015" rgba="1 1 0.6 1"/>
<site name="meter" pos="0.28 -0.02 0.025" zaxis="-1 0 0" size="0.015" rgba="0.2 0.2 0.2 1"/>
<body name="lens" pos="0 -0.14 0.025">
  <freejoint/><geom name="lens" type="box" size="0.035 0.02 0.025" mass="0.06"/>
</body>"""
TRUTH = physics("""
import numpy as np
from unmodeled import Mechanism, Param

class Polarizer(Mechanism):
    bright = Param(500.0, low=0, unit="lx")
    clear = Param(0.8, low=0, high=1)
    axis = Param(0.5, unit="rad", spread=1.0)
    width = Param(0.04, low=0, unit="m")

    def step(self, sim):
        lens, lamp = sim.body("lens"), sim.site("lamp")
        off = (lens.y - lamp.y) ** 2 + (lens.z - lamp.z) ** 2
        cover = np.exp(-((off / self.width**2) ** 2))
        x, y, _ = lens.x_axis
        passed = self.clear * (x * np.cos(self.axis) + y * np.sin(self.axis)) ** 2
        sim.reading("lux").set(self.bright * (1 - cover * (1 - passed)))
""")


class PolarizedLens(Blueprint):
    name = "polarized-lens"
    budget = 3000

    def draw(self, random: np.random.Generator) -> list[Task]:
        bright, clear, axis = (x * random.uniform(0.82, 1.18) for x in (500.0, 0.8, 0.5))
        truth = {
            "Polarizer.bright": bright,
            "Polarizer.clear": clear,
            "Polarizer.axis": axis,
            "Polarizer.width": 0.04,
        }
        things = (Thing("lens", (0.035, 0.02, 0.025)),)
        cell = Cell(
            base=(0.0, -0.5, 0.0),
            facing=1.5708,
            skills=("pick", "place", "wait"),
            things=things,
            regions=(Region("bench", (-0.18, -0.15, 0.0), (0.18, 0.02, 0.0)),),
        )
        scene = tabletop("polarized_lens", cell, BODIES, 0.5)
        noise = pose_noise(things, 0.003, 0.02) | {"lux": 3.0}

        def task(name: str, x: float, share: float) -> Task:
            lux = round(bright * clear * share)
            reach = (
                Within(("lux",), (lux,), (20.0,)),
                Near(("lens.x", "lens.y"), (x, BEAM_Y), 0.025),
                Still("lens", 0.01),
            )
            goal = Goal(f"Stand the lens on the mark so that the meter reads {lux} lx.", reach, 12)
            level = Level(name, name == "test", goal, noise, scene, cell, readings={"lux": bright})
            solution = (
                Call("pick", ("lens",)),
                Call("place", ("bench",), (x, BEAM_Y, 0.0, axis - acos(sqrt(share)))),
                Call("wait", (), (1.5,)),
            )
            return Task(level, TRUTH, truth, solution=solution)

        return [task("train", -0.1, 0.5), task("test", 0.12, 0.15)]
