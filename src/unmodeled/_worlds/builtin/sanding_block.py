"""A block slid over sandpaper gets smoother, down to the finish that the sheet's grit can give."""

from math import exp

import numpy as np

from unmodeled.worlds import (
    Blueprint,
    Call,
    Cell,
    Goal,
    Level,
    Near,
    Region,
    Task,
    Thing,
    Within,
    physics,
    pose_noise,
    tabletop,
)  # fmt: skip

LANES = {"coarse": 0.02, "fine": -0.1}
LEFT, SHELF, RAW = -0.1, (0.24, -0.12), 40.0
BODIES = """
<site name="coarse" type="box" pos="0 0.02 0" size="0.17 0.055 0.001" rgba="0.6 0.3 0.1 1"/>
<site name="fine" type="box" pos="0 -0.1 0" size="0.17 0.055 0.001" rgba="0.9 0.8 0.6 1"/>
<body name="block" pos="-0.24 -0.12 0.015">
  <freejoint/><geom name="block" type="box" size="0.028 0.028 0.015" mass="0.1"/>
</body>"""
TRUTH = physics("""
import numpy as np
from unmodeled import Mechanism, Param

class Sanding(Mechanism):
    coarse_bite = Param(8.0, low=0, unit="1/m")
    coarse_finish = Param(18.0, low=0, unit="um")
    fine_bite = Param(4.0, low=0, unit="1/m")
    fine_finish = Param(3.0, low=0, unit="um")

    def step(self, sim):
        block = sim.body("block")
        rough = block.reading("roughness")
        for name, bite, finish in (
            ("coarse", self.coarse_bite, self.coarse_finish),
            ("fine", self.fine_bite, self.fine_finish),
        ):
            sheet = sim.site(name)
            over = (np.abs(block.x - sheet.x) < 0.17) & (np.abs(block.y - sheet.y) < 0.055)
            vx, vy, _ = block.vel
            sliding = (over & (block.z < 0.018)) * np.sqrt(vx**2 + vy**2)
            rough.change(sliding * bite * (finish - rough.value))
""")


class SandingBlock(Blueprint):
    name = "sanding-block"
    budget = 3000

    def draw(self, random: np.random.Generator) -> list[Task]:
        usual = {"coarse_bite": 8.0, "coarse_finish": 18.0, "fine_bite": 4.0, "fine_finish": 3.0}
        truth = {f"Sanding.{key}": x * random.uniform(0.82, 1.18) for key, x in usual.items()}
        things = (Thing("block", (0.028, 0.028, 0.015)),)
        cell = Cell(
            base=(0.0, -0.5, 0.0),
            facing=1.5708,
            skills=("pick", "place", "push", "wait"),
            things=things,
            regions=(Region("bench", (-0.25, -0.15, 0.0), (0.25, 0.05, 0.0)),),
        )
        scene = tabletop("sanding_block", cell, BODIES, 0.5)
        noise = pose_noise(things, 0.003, 0.02) | {"block.roughness": 0.2}

        def task(name: str, strokes: tuple[tuple[str, float], ...]) -> Task:
            rough, solution = RAW, []
            for sheet, stroke in strokes:
                bite, finish = truth[f"Sanding.{sheet}_bite"], truth[f"Sanding.{sheet}_finish"]
                rough = finish + (rough - finish) * exp(-bite * stroke)
                solution += [
                    Call("pick", ("block",)),
                    Call("place", ("bench",), (LEFT, LANES[sheet], 0.0, 0.0)),
                    Call("push", ("block",), (0.0, stroke)),
                ]
            solution += [
                Call("pick", ("block",)),
                Call("place", ("bench",), (*SHELF, 0.0, 0.0)),
                Call("wait", (), (1.0,)),
            ]
            rough = round(rough, 1)
            reach = (
                Within(("block.roughness",), (rough,), (1.5,)),
                Near(("block.x", "block.y"), SHELF, 0.035),
            )
            goal = Goal(f"Shelve the block with a roughness of {rough} microns.", reach, steps=6)
            readings = {"block.roughness": RAW}
            level = Level(name, name == "test", goal, noise, scene, cell, readings=readings)
            return Task(level, TRUTH, truth, solution=tuple(solution))

        return [
            task("train", (("coarse", 0.11),)),
            task("test", (("coarse", 0.14), ("fine", 0.14))),
        ]
