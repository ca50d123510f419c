"""Jugs to fill at an outlet that is not marked, and to boil with heat that cannot be seen."""

from collections.abc import Mapping, Sequence

import numpy as np

from unmodeled.worlds import (
    BASE,
    FACING,
    STEP,
    Beyond,
    Blueprint,
    Call,
    Cell,
    Condition,
    Goal,
    Level,
    Region,
    Switch,
    Task,
    Thing,
    certified,
    constants,
    nudged,
    physics,
    placed,
    pose_noise,
    resting,
    tabletop,
    varied,
)

PHYSICS = physics(
    '''import numpy as np

from unmodeled import Hidden, Mechanism, Param


class Water(Mechanism):
    """The faucet fills a jug that is under its outlet. What no jug can take soon spills."""

    outlet = Param(0.15, low=0, unit="m")
    radius = Param(0.05, low=0, unit="m")
    rate = Param(0.18, low=0, unit="1/s")
    brim = Param(1.3, low=0)
    grace = Param(1.67, low=0, unit="s")
    wasted = Hidden(0.0, unit="s")

    def step(self, sim):
        faucet, running = sim.site("faucet"), sim.input("faucet")
        x, y, _ = faucet.pos + self.outlet * faucet.axis
        caught = 0
        for jug in sim.bodies("jug"):
            water, under = jug.reading("water"), np.hypot(jug.x - x, jug.y - y) < self.radius
            overflows = running * under * (water.value >= self.brim)
            water.set(np.minimum(water.value + sim.dt * self.rate * running * under, self.brim))
            self.wasted += overflows * self.grace
            caught = np.maximum(caught, under)
        self.wasted += sim.dt * running * (1 - caught)
        sim.reading("spill").set(self.wasted >= self.grace)


class Heat(Mechanism):
    """A full jug on the lit burner gains heat, which shows only at the last, as bubbling."""

    radius = Param(0.05, low=0, unit="m")
    rate = Param(0.36, low=0, unit="1/s")
    heat = Hidden(0.0, per_object=True)

    def step(self, sim):
        burner = sim.site("burner")
        for jug in sim.bodies("jug"):
            on_it = (np.hypot(jug.x - burner.x, jug.y - burner.y) < self.radius) & (jug.z < 0.07)
            full = jug.reading("water").value >= 0.8
            self.heat[jug] += sim.dt * self.rate * sim.input("burner") * on_it * full
            jug.reading("bubbling").set(np.clip((self.heat[jug] - 0.85) / 0.15, 0, 1))
'''
)
CONSTANTS = constants(PHYSICS)

_HALF, _FULL = (0.035, 0.03, 0.05), 0.8
_COUNTER = np.array([[-0.02, -0.16, _HALF[2], 0, 0, 0], [0.0, 0.02, _HALF[2], 0, 0, 0]])
_BURNER = (0.24, -0.04)
_JUG = """
    <body name="{name}" {pose}>
      <freejoint/>
      <geom name="{name}" type="box" size="0.035 0.03 0.05" mass="0.2" rgba="{rgba}"/>
      <geom class="visual" type="box" pos="0 0 0.0501" size="0.03 0.025 0.0002"
            rgba="0.16 0.2 0.26 1"/>
      <geom class="visual" type="capsule" fromto="0.052 0 -0.022 0.052 0 0.026" size="0.005"
            rgba="{rgba}"/>
      <geom class="visual" type="box" pos="0.043 0 0.028" size="0.012 0.005 0.004" rgba="{rgba}"/>
      <geom class="visual" type="box" pos="0.043 0 -0.024" size="0.012 0.005 0.004" rgba="{rgba}"/>
    </body>"""
_FIXTURES = """
    <geom class="visual" type="box" pos="-0.25 0.01 0" size="0.15 0.15 0.0003"
          rgba="0.72 0.77 0.8 1"/>
    <body name="tap" pos="{x} 0.2 0" euler="0 0 {heading}">
      <site name="faucet" pos="0 0 0.16" zaxis="1 0 0" size="0.005" group="4"/>
      <geom class="visual" type="capsule" fromto="0 0 0 0 0 0.16" size="0.012"
            rgba="0.6 0.64 0.7 1"/>
      <geom class="visual" type="capsule" fromto="0 0 0.16 0.06 0 0.175" size="0.01"
            rgba="0.6 0.64 0.7 1"/>
    </body>
    <site name="burner" pos="0.24 -0.04 0" size="0.005" group="4"/>
    <geom class="visual" type="box" pos="0.24 -0.04 0" size="0.1 0.1 0.0003" rgba="0.1 0.1 0.12 1"/>
    <geom class="visual" type="cylinder" pos="0.24 -0.04 0" size="0.06 0.0005"
          rgba="0.75 0.25 0.15 1"/>"""
_COLOURS = ("0.9 0.5 0.2 1", "0.25 0.6 0.65 1")


class Boil(Blueprint):
    name = "boil"
    budget = 10_000

    def draw(self, random: np.random.Generator) -> tuple[Task, ...] | None:
        values, tasks = varied(CONSTANTS, random), []
        for name, count in (("train-1", 1), ("test", 2)):
            x, heading = np.round(random.uniform((-0.29, -1.9), (-0.21, -1.25)), 3).tolist()
            start = resting(nudged(_COUNTER[:count], random, 0.012, 0.1))
            task = Task(level(name, count, x, heading), PHYSICS, values, start)
            outlet = (x, 0.2) + values["Water.outlet"] * np.array(
                [np.cos(heading), np.sin(heading)]
            )
            tasks.append(certified(task, plan_for(count, outlet.tolist(), values)))
        return tuple(filter(None, tasks)) if all(tasks) else None


def level(name: str, count: int, x: float, heading: float) -> Level:
    """The faucet stands at `x` behind the sink, and points along `heading`."""
    things = tuple(Thing(f"jug{i + 1}", _HALF) for i in range(count))
    regions = (
        Region("sink", (-0.38, -0.12, 0.0), (-0.12, 0.14, 0.0)),
        Region("stove", (0.15, -0.13, 0.0), (0.33, 0.05, 0.0)),
        Region("counter", (-0.04, -0.2, 0.0), (0.08, 0.16, 0.0)),
    )
    buttons = Switch("faucet", (-0.3, -0.26, 0.04)), Switch("burner", (0.3, -0.26, 0.04))
    skills = ("pick", "place", "move_to", "press", "wait")
    cell = Cell(BASE, FACING, skills, things, regions, buttons, 0.1, longest_wait=8.0)
    bodies = _FIXTURES.format(x=x, heading=heading)
    reach: list[Condition] = [Beyond(("spill",), 0.5, -0.5), Beyond(("burner",), 0.5, -0.5)]
    readings = {"spill": 0.0}
    for jug, pose, rgba in zip(cell.names, _COUNTER, _COLOURS, strict=False):
        bodies += _JUG.format(name=jug, pose=placed(pose), rgba=rgba)
        reach += [Beyond((f"{jug}.water",), _FULL, 0.1), Beyond((f"{jug}.bubbling",), 0.9999, 1e-4)]
        readings |= {f"{jug}.water": 0.0, f"{jug}.bubbling": 0.0}
    goal = Goal(
        f"Fill every jug until its water reads {_FULL}, and boil it until its bubbling reads 1. "
        "Nothing may be spilled, and the burner must end up off.",
        reach=tuple(reach),
    )
    noise = pose_noise(things, 0.0125, 0.05) | dict.fromkeys(readings, 0.07)
    scene = tabletop("boil", cell, bodies, 0.6)
    return Level(name, name == "test", goal, noise, scene, cell, (), readings, tick=STEP)


def plan_for(count: int, outlet: Sequence[float], values: Mapping[str, float]) -> tuple[Call, ...]:
    def visit(jug: str, region: str, at: Sequence[float], switch: str, wait: float) -> list[Call]:
        press, place = Call("press", (switch,)), Call("place", (region,), (*at, 0.0, 0.0))
        return [Call("pick", (jug,)), place, press, Call("wait", (), (wait,)), press]

    calls: list[Call] = []
    for i in range(1, count + 1):
        calls += visit(f"jug{i}", "sink", outlet, "faucet", 0.92 / values["Water.rate"] - 1.1)
        if i > 1:
            calls += [
                Call("pick", (f"jug{i - 1}",)),
                Call("place", ("counter",), (0.0, -0.16, 0, 0)),
            ]
        calls += visit(f"jug{i}", "stove", _BURNER, "burner", 1.1 / values["Heat.rate"] - 1.1)
    return tuple(calls)
