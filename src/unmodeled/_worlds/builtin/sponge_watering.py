"""A sponge soaks up water in a basin, and drips it into the planter that it is laid on."""

from math import exp

import numpy as np

from unmodeled.worlds import (
    Blueprint,
    Call,
    Cell,
    Condition,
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

BASIN, PLANTER, RACK = (-0.17, -0.05), (0.16, -0.04), (0.0, -0.02)
RIM = 0.03
HANDLING = 2.1  # Seconds that the sponge lies still during a place and a pick.
BODIES = """
<site name="basin" type="cylinder" pos="-0.17 -0.05 0" size="0.06 0.001" rgba="0.3 0.5 1 1"/>
<body name="sponge" pos="-0.02 -0.13 0.025">
  <freejoint/><geom name="sponge" type="box" size="0.03 0.02 0.025" mass="0.04" rgba="1 1 0 1"/>
</body>
<body name="planter" pos="0.16 -0.04 0.015">
  <freejoint/><geom name="planter" type="box" size="0.06 0.06 0.015" mass="0.6"/>
</body>"""
TRUTH = physics("""
from unmodeled import Mechanism, Param
from unmodeled.vectors import distance

class Soak(Mechanism):
    rate = Param(0.12, low=0, unit="1/s")
    capacity = Param(60.0, low=0, unit="mL")

    def step(self, sim):
        sponge = sim.body("sponge")
        dipped = (distance(sponge, sim.site("basin")) < 0.065) & (sponge.z < 0.035)
        water = sponge.reading("water")
        water.change(dipped * self.rate * (self.capacity - water.value))

class Drip(Mechanism):
    rate = Param(0.08, low=0, unit="1/s")

    def step(self, sim):
        sponge, planter = sim.body("sponge"), sim.body("planter")
        flow = sponge.touching(planter) * self.rate * sponge.reading("water").value
        sponge.reading("water").change(-flow)
        planter.reading("water").change(flow)
""")


def carry(region: str, spot: tuple[float, float], height: float, wait: float) -> tuple[Call, ...]:
    return (
        Call("pick", ("sponge",)),
        Call("place", (region,), (*spot, height, 0.0)),
        Call("wait", (), (wait,)),
    )


class SpongeWatering(Blueprint):
    name = "sponge-watering"
    budget = 3000

    def draw(self, random: np.random.Generator) -> list[Task]:
        soak, capacity, drip = (x * random.uniform(0.82, 1.18) for x in (0.12, 60.0, 0.08))
        truth = {"Soak.rate": soak, "Soak.capacity": capacity, "Drip.rate": drip}
        things = (
            Thing("sponge", (0.03, 0.02, 0.025)),
            Thing("planter", (0.06, 0.06, 0.015), graspable=False),
        )
        cell = Cell(
            base=(0.0, -0.5, 0.0),
            facing=1.5708,
            skills=("pick", "place", "wait"),
            things=things,
            regions=(
                Region("table", (-0.2, -0.15, 0.0), (0.03, 0.0, 0.0)),
                Region("soil", (0.14, -0.06, RIM), (0.18, -0.02, RIM)),
            ),
            longest_wait=12.0,
        )
        scene = tabletop("sponge_watering", cell, BODIES, 0.6)
        readings = {"sponge.water": 0.0, "planter.water": 0.0}
        noise = pose_noise(things, 0.003, 0.02) | dict.fromkeys(readings, 0.25)

        def task(name: str, dip: float, rest: float) -> Task:
            soaked = capacity * (1 - exp(-soak * (dip + HANDLING)))
            kept = soaked * exp(-drip * (rest + HANDLING))
            given, kept = round(soaked - kept, 1), round(kept, 1)
            text = f"Give the planter {given} mL and put the sponge on the rack"
            reach: tuple[Condition, ...] = (
                Within(("planter.water",), (given,), (2.0,)),
                Near(("sponge.x", "sponge.y"), RACK, 0.04),
            )
            if name == "test":
                text += f" with {kept} mL left in it"
                reach += (Within(("sponge.water",), (kept,), (2.0,)),)
            goal = Goal(text + ".", reach, steps=6)
            level = Level(name, name == "test", goal, noise, scene, cell, readings=readings)
            solution = (
                *carry("table", BASIN, 0.0, dip),
                *carry("soil", PLANTER, RIM, rest),
                *carry("table", RACK, 0.0, 1.0),
            )
            return Task(level, TRUTH, truth, solution=solution)

        return [task("train", 4.0, 3.0), task("test", 9.0, 10.0)]
