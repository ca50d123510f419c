"""A platter set flush in the table turns while its motor runs, and carries a dish round with it."""

from math import cos, sin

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
    Switch,
    Task,
    Thing,
    physics,
    pose_noise,
    tabletop,
)  # fmt: skip

HUB = (0.0, 0.04)
MASS, FRICTION, GRIP, RUN = 0.05, 0.15, 3.0, 2.0
BODIES = """
<site name="platter" type="cylinder" pos="0 0.04 0" size="0.2 0.001" rgba="0.6 0.4 0.2 1"/>
<body name="dish" pos="-0.22 -0.17 0.015">
  <freejoint/><geom name="dish" type="box" size="0.025 0.025 0.015" mass="0.05"/>
</body>"""
TRUTH = physics("""
from unmodeled import Mechanism, Param
from unmodeled.vectors import cross, distance

class Platter(Mechanism):
    rate = Param(1.2, unit="rad/s")
    grip = Param(3.0, low=0, unit="N*s/m")

    def step(self, sim):
        dish, hub = sim.body("dish"), sim.site("platter")
        riding = (distance(dish, hub) < 0.2) & (dish.z < 0.025)
        surface = self.rate * cross((0, 0, 1), dish.pos - hub.pos)
        dish.push(riding * sim.input("motor") * self.grip * (surface - dish.vel))
""")


def ride(start: tuple[float, float], rate: float) -> tuple[float, float]:
    """Where one run of the motor leaves a dish, as a point that slides with dry friction."""
    at, velocity, dt = complex(*start) - complex(*HUB), 0j, 0.002
    for step in range(round((RUN + 0.5) / dt)):
        if step * dt < RUN:
            velocity += dt * GRIP / MASS * (1j * rate * at - velocity)
        velocity *= max(0.0, 1 - dt * FRICTION * 9.81 / max(abs(velocity), 1e-9))
        at += dt * velocity
    return round(HUB[0] + at.real, 3), round(HUB[1] + at.imag, 3)


class Turntable(Blueprint):
    name = "turntable"
    budget = 3000

    def draw(self, random: np.random.Generator) -> list[Task]:
        rate = 1.2 * random.uniform(0.82, 1.18)
        truth = {"Platter.rate": rate, "Platter.grip": GRIP}
        things = (Thing("dish", (0.025, 0.025, 0.015)),)
        cell = Cell(
            base=(0.0, -0.5, 0.0),
            facing=1.5708,
            skills=("pick", "place", "press", "wait"),
            things=things,
            regions=(Region("near_side", (-0.16, -0.14, 0.0), (0.16, 0.0, 0.0)),),
            switches=(Switch("motor", (0.3, -0.26, 0.04), "timer", seconds=RUN),),
        )
        scene = tabletop("turntable", cell, BODIES, FRICTION)
        noise = pose_noise(things, 0.003, 0.02)

        def task(name: str, radius: float, bearing: float) -> Task:
            start = (HUB[0] + radius * cos(bearing), HUB[1] + radius * sin(bearing))
            reach = Near(("dish.x", "dish.y"), ride(start, rate), 0.025), Still("dish", 0.01)
            goal = Goal("Bring the dish to rest at the mark on the far side.", reach, steps=6)
            level = Level(name, name == "test", goal, noise, scene, cell)
            solution = (
                Call("pick", ("dish",)),
                Call("place", ("near_side",), (*start, 0.0, 0.0)),
                Call("press", ("motor",)),
                Call("wait", (), (RUN + 1.0,)),
            )
            return Task(level, TRUTH, truth, solution=solution)

        return [task("train", 0.095, -1.35), task("test", 0.15, -0.6)]
