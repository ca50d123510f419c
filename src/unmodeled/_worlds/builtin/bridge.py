"""Blocks, a bottle of glue that cures into a weld, and a bridge to build of them."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from unmodeled.worlds import (
    BASE,
    FACING,
    STEP,
    Array,
    Blueprint,
    Call,
    Cell,
    Condition,
    Goal,
    InLine,
    Level,
    Outline,
    Region,
    Step,
    Still,
    Task,
    Thing,
    Vertical,
    Within,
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

FACES = {"glue_top": "+z", "glue_end_a": "-x", "glue_end_b": "+x"}


class Wetting(Mechanism):
    """The bottle's tip wets a face that it is near, over three steps."""

    reach = Param(0.02, low=0, unit="m")

    def step(self, sim):
        tip = sim.body("bottle").face("-z").pos
        step_begins = (sim.time + sim.dt / 2) % (1 / 12) < sim.dt
        for block in sim.bodies("block"):
            for name, side in FACES.items():
                glue, near = block.reading(name), block.face(side).distance(tip) < self.reach
                wetter = np.where(glue.value > 0.3, 1, glue.value + 0.2)
                glue.set(np.where(near & step_begins, wetter, glue.value))


class Curing(Mechanism):
    """A wet face holds another by its tack, and in time welds to it, which uses up the glue."""

    widest = Param(0.012, low=0, unit="m")
    tack = Param(0.5, low=0, unit="N")
    seconds = Param(25 / 12, low=0, unit="s")
    held = Hidden(0.0, unit="s", per_object=True)

    def step(self, sim):
        for block in sim.bodies("block"):
            for name, side in FACES.items():
                glue, face = block.reading(name), block.face(side)
                wet = glue.value >= 1
                for other in (other for other in sim.bodies("block") if other is not block):
                    gap = face.gap(other)
                    joined = wet & (-0.01 < gap) & (gap < self.widest)
                    self.held[face, other] = joined * (self.held[face, other] + sim.dt)
                    block.push(self.tack * joined * face.axis)
                    other.push(-self.tack * joined * face.axis)
                    cured = self.held[face, other] > self.seconds - sim.dt / 2
                    sim.weld(block, other, where=cured)
                    glue.set(glue.value * ~cured)
'''
)
CONSTANTS = constants(PHYSICS)
LEGS, GLUES = ("leg1", "leg2"), ("glue_top", "glue_end_a", "glue_end_b")

_HALF, _LENGTH, _GAP = (0.05, 0.025, 0.025), 0.1, 0.003
_RIVER, _BENCH = 0.14, -0.04
_FIRST = np.array([-0.16, _BENCH, 0.025, 0, 0, 0])
_STORE = np.array([[x, -0.19, 0.025, 0, 0, 0] for x in (-0.17, 0.02, 0.21)])
_LEGS = np.array([[x, -0.1, 0.05, 0, -np.pi / 2, 0] for x in (-0.37, 0.38)])
_BOTTLE = np.array([-0.34, -0.26, 0.03, 0, 0, 0])
_BLOCK = """
    <body name="{name}" childclass="block" {pose}>
      <freejoint/>
      <geom name="{name}" type="box" size="0.05 0.025 0.025" mass="0.1" rgba="{rgba}"/>
    </body>"""
_REST = """
    <body name="bottle" {pose}>
      <freejoint/>
      <geom name="bottle" type="box" size="0.01 0.012 0.03" mass="0.03" rgba="0.96 0.96 0.93 1"/>
      <geom class="visual" type="box" pos="0 0 -0.023" size="0.0103 0.0123 0.0071"
            rgba="0.95 0.5 0.12 1"/>
    </body>
    <geom class="visual" type="box" pos="0 0.14 0" size="{river} 0.07 0.0003"
          rgba="0.35 0.6 0.85 1"/>"""
_SITE = """
    <geom class="visual" type="box" pos="{x} 0.14 0" size="0.035 0.035 0.0004"
          rgba="0.35 0.37 0.4 1"/>"""


class Bridge(Blueprint):
    name = "bridge"
    budget = 20_000

    def draw(self, random: np.random.Generator) -> tuple[Task, ...] | None:
        values, tasks = varied(CONSTANTS, random), []
        for name, count in (("train-1", 3), ("test", 4)):
            poses = nudged(_poses(count), random, 0.01, 0.04)
            task = Task(level(name, count), PHYSICS, values, resting(poses))
            tasks.append(certified(task, plan_for(count, poses[len(LEGS)])))
        return tuple(filter(None, tasks)) if all(tasks) else None


def _poses(count: int) -> Array:
    return np.vstack([_LEGS, _FIRST, _STORE[: count - 1], _BOTTLE])


def _spans(count: int) -> list[str]:
    return [f"span{i + 1}" for i in range(count)]


def _sites(count: int) -> Array:
    return np.array([-1, 1]) * (count * _LENGTH - 0.05) / 2


def level(name: str, count: int) -> Level:
    spans, sites = _spans(count), _sites(count).round(4).tolist()
    blocks = tuple(Thing(block, _HALF, symmetric=block in LEGS) for block in (*LEGS, *spans))
    things = (*blocks, Thing("bottle", (0.01, 0.012, 0.03)))
    regions = (
        Region("bench", (-0.36, -0.28, 0.0), (0.36, 0.04, 0.0)),
        Region("banks", (-0.24, _RIVER - 0.04, 0.0), (0.24, _RIVER + 0.04, 0.0)),
        Region("deck", (-0.24, _RIVER - 0.04, 0.1), (0.24, _RIVER + 0.04, 0.1)),
    )
    cell = Cell(BASE, FACING, ("pick", "place", "move_to", "wait"), things, regions)
    *poses, bottle = _poses(count)
    bodies = "".join(_SITE.format(x=x) for x in sites)
    for block, pose in zip(cell.names, poses, strict=False):
        rgba = "0.55 0.55 0.58 1" if block in LEGS else "0.72 0.38 0.22 1"
        bodies += _BLOCK.format(name=block, pose=placed(pose), rgba=rgba)
    bodies += _REST.format(pose=placed(bottle), river=round(sites[1] - 0.04, 4))
    reach: list[Condition] = [InLine(tuple(spans), _LENGTH, 0.025)]
    for leg, x in zip(LEGS, sites, strict=True):
        reach += [Within((f"{leg}.x", f"{leg}.y"), (x, _RIVER), (0.02, 0.02))]
        reach += [Vertical(leg, "x", np.radians(10))]
    for span in spans:
        channels = tuple(f"{span}.{axis}" for axis in "xyz")
        reach += [Within(channels, (0.0, _RIVER, 0.125), (sites[1] + 0.02, 0.04, 0.015))]
    goal = Goal(
        f"Stand leg1 at ({sites[0]}, {_RIVER}) and leg2 at ({sites[1]}, {_RIVER}), and lay the "
        f"{count} spans on them as one beam, end to end. It must stand by itself for 18 steps.",
        reach=(*reach, *(Still(span, 0.01) for span in spans)),
        steps=18,
    )
    readings = {f"{block.name}.{glue}": 0.0 for block in blocks for glue in GLUES}
    noise, scene = (
        pose_noise(things, 0.005, 0.02),
        tabletop(name, cell, bodies, 0.8, kinds=["block"]),
    )
    return Level(
        name, name == "test", goal, noise, scene, cell, (), readings, _outline(spans), STEP
    )


def _outline(spans: Sequence[str]) -> Outline:
    bench, wait = Step("place", ("bench",)), Step("wait")
    joints = (
        (
            Step("pick", ("bottle",)),
            Step("move_to", (a,)),
            wait,
            bench,
            Step("pick", (b,)),
            bench,
            wait,
        )
        for a, b in pairwise(spans)
    )
    legs = ((Step("pick", (leg,)), Step("place", ("banks",))) for leg in LEGS)
    return (*joints, *legs, (Step("pick", tuple(spans)), Step("place", ("deck",)), wait))


def plan_for(count: int, first: Array) -> tuple[Call, ...]:
    """Glue each span to the end of the last, where the `first` lies, and lift them as one."""
    spans, calls, yaw = _spans(count), list[Call](), float(first[5])
    for i, (before, span) in enumerate(pairwise(spans), 1):
        x, y = (first[:2] + i * (_LENGTH + _GAP) * np.array([np.cos(yaw), np.sin(yaw)])).tolist()
        calls += [
            *(Call("pick", ("bottle",)), Call("move_to", (before,), (0.062, 0.0, 0.01, np.pi / 2))),
            *(Call("wait", (), (0.25,)), Call("place", ("bench",), (*_BOTTLE[:2].tolist(), 0, 0))),
            *(Call("pick", (span,)), Call("place", ("bench",), (x, y, 0.0, yaw))),
        ]
    for leg, x in zip(LEGS, _sites(count).tolist(), strict=True):
        calls += [Call("pick", (leg,)), Call("place", ("banks",), (x, _RIVER, 0.0, 0.0))]
    x = (1 - (count - 1) / 2) * (_LENGTH + _GAP)
    lay = Call("place", ("deck",), (x, _RIVER, 0.1, 0.0))
    return (*calls, Call("pick", (spans[1],)), lay, Call("wait", (), (2.0,)))
