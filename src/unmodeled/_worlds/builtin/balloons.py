"""A box, and balloons that cannot be taken back once they are released to lift it."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from unmodeled.worlds import (
    BASE,
    FACING,
    Beyond,
    Blueprint,
    Call,
    Cell,
    Goal,
    Level,
    Still,
    Switch,
    Task,
    Thing,
    Within,
    certified,
    constants,
    nudged,
    physics,
    placed,
    pose_noise,
    resting,
    roll_out,
    tabletop,
    varied,
)

PHYSICS = physics(
    '''import numpy as np

from unmodeled import Mechanism, Param


class Balloons(Mechanism):
    """Released balloons lift the box, less with height, until it goes so high that they burst."""

    lift = Param({"red": 0.35, "blue": 0.5, "green": 0.7, "gold": 1.0}, low=0, unit="N")
    limit = Param(0.8, low=0, unit="m")

    def step(self, sim):
        colours, burst = ("red", "blue", "green", "gold"), sim.reading("burst")
        released = sum(sim.input(colour) for colour in colours)
        lift = sum(self.lift[colour] * sim.input(colour) for colour in colours)
        for box in sim.bodies("box"):
            burst.set(np.maximum(burst.value, box.z > 0.699 - 0.06 * released))
            share = np.maximum(0, 1 - box.z / self.limit) * (1 - burst.value)
            box.push(lift * share, along=(0, 0, 1))
            mass = f"body.{box.name}.mass"
            sim.set_parameter(mass, sim.parameter(mass) + 0.005 * released)


class Air(Mechanism):
    """Air slows the box far more than the scene says."""

    drag = Param(2.2, low=0, unit="1/s")

    def step(self, sim):
        for box in sim.bodies("box"):
            box.push((0.004 - box.mass * self.drag * (1 + box.speed)) * box.vel)
'''
)
CONSTANTS = {**constants(PHYSICS), "body.pine.mass": 0.05, "body.oak.mass": 0.08}
COLOURS = {
    "red": "0.86 0.2 0.2 1",
    "blue": "0.2 0.42 0.86 1",
    "green": "0.2 0.68 0.34 1",
    "gold": "0.94 0.75 0.16 1",
}

_WOODS = {"pine": "0.9 0.76 0.5 1", "oak": "0.52 0.35 0.2 1"}
_POSE, _HALF, _BAND = np.array([0.0, 0.26, 0.035, 0, 0, 0]), (0.035, 0.035, 0.035), 0.025
_BUTTONS = dict(zip(COLOURS, (-0.27, -0.09, 0.09, 0.27), strict=True))
_BOX = """
    <body name="{name}" childclass="box" {pose}>
      <joint type="free" damping="0.004"/>
      <geom name="{name}" type="box" size="0.035 0.035 0.035" mass="0.1" rgba="{rgba}"/>
    </body>
    <geom class="visual" type="cylinder" fromto="0.13 0.26 0 0.13 0.26 0.7" size="0.005"
          rgba="0.3 0.32 0.36 1"/>
    <geom name="band" class="visual" type="box" pos="0.03 0.26 {height}" size="0.1 0.07 0.025"
          rgba="0.2 0.8 0.5 0.25"/>"""
_BALLOON = """
    <geom class="visual" type="cylinder" fromto="{x} 0.05 0 {x} 0.05 0.1" size="0.001"
          rgba="0.95 0.95 0.95 1"/>
    <geom name="{name}_balloon" class="visual" type="ellipsoid" pos="{x} 0.05 0.14"
          size="0.036 0.036 0.045" rgba="{rgba}"/>"""
_LOWEST, _APART = 0.12, 0.035


class Balloons(Blueprint):
    name = "balloons"
    budget = 15_000

    def draw(self, random: np.random.Generator) -> tuple[Task, ...] | None:
        values, colours = varied(CONSTANTS, random), [*COLOURS]
        # Between them the training levels have every balloon, and neither box has them all.
        without = random.choice(colours, 2, replace=False)
        racks = {
            w: [c for c in colours if c != out] for w, out in zip(_WOODS, without, strict=True)
        }
        wood = str(random.choice([*_WOODS]))
        unseen = [set_ for set_ in _subsets(colours) if not {*set_} <= {*racks[wood]}]
        # Neither the strongest first nor the weakest first may pass through the right set.
        ranked = sorted(colours, key=lambda colour: values[f"Balloons.lift[{colour}]"])
        unseen = [s for s in unseen if {*s} not in ({*ranked[: len(s)]}, {*ranked[-len(s) :]})]
        if not (test := _task("test", wood, colours, unseen, values, random)):
            return None
        trains = [
            _task(f"train-{i}", own, rack, _subsets(rack), values, random)
            for i, (own, rack) in enumerate(racks.items(), 1)
        ]
        return (*filter(None, trains), test) if all(trains) else None


def hover(values: Mapping[str, float], wood: str, colours: Sequence[str]) -> float:
    """The height at which lift and weight balance."""
    weight = 9.81 * (values[f"body.{wood}.mass"] + 0.005 * len(colours))
    lift = sum(values[f"Balloons.lift[{colour}]"] for colour in colours)
    return values["Balloons.limit"] * (1 - weight / lift)


def _subsets(colours: Sequence[str]) -> list[tuple[str, ...]]:
    return [set_ for size in range(1, len(colours) + 1) for set_ in combinations(colours, size)]


def _task(
    name: str,
    wood: str,
    rack: Sequence[str],
    options: Sequence[tuple[str, ...]],
    values: dict[str, float],
    random: np.random.Generator,
) -> Task | None:
    """A level that one of `options` solves, and no other set of the balloons on its `rack`."""
    heights = {set_: hover(values, wood, set_) for set_ in _subsets(rack)}
    options = [
        own
        for own in options
        if len(own) > 1
        and _LOWEST < heights[own] < 0.66 - 0.06 * len(own)
        and all(abs(h - heights[own]) > _APART for set_, h in heights.items() if set_ != own)
    ]
    if not options:
        return None
    right = options[random.integers(len(options))]
    height = round(heights[right] + random.uniform(-0.008, 0.008), 3)
    start = resting(nudged(_POSE[None], random, 0.01, 0.1))
    task = Task(level(name, wood, rack, height), PHYSICS, values, start)
    plan = plan_for(sorted(right, key=lambda colour: -values[f"Balloons.lift[{colour}]"]))
    return certified(task, plan) if roll_out(task, [plan]).success[0] else None


def level(name: str, wood: str, rack: Sequence[str], height: float) -> Level:
    things = (Thing(wood, _HALF, touchable=False),)
    buttons = tuple(
        Switch(c, (x, -0.06, 0.04), "latch", usable=c in rack) for c, x in _BUTTONS.items()
    )
    cell = Cell(BASE, FACING, ("press", "wait"), things, (), buttons, 0.06, longest_wait=10.0)
    bodies = _BOX.format(name=wood, pose=placed(_POSE), rgba=_WOODS[wood], height=height)
    bodies += "".join(_BALLOON.format(name=c, x=_BUTTONS[c], rgba=COLOURS[c]) for c in rack)
    goal = Goal(
        f"Make the {wood} box hover within {_BAND} m of a height of {height} m, slower than "
        "0.01 m/s, for 25 steps. Each button releases one balloon for good, and none may burst.",
        reach=(
            Within((f"{wood}.z",), (height,), (_BAND,)),
            Still(wood, 0.01),
            Beyond(("burst",), 0.5, -0.5),
        ),
        steps=25,
    )
    colours = COLOURS.values()
    scene = tabletop("balloons", cell, bodies, 0.6, kinds=["box"], colours=colours, substeps=8)
    noise = pose_noise(things, 0.01, 0.02)
    return Level(name, name == "test", goal, noise, scene, cell, readings={"burst": 0.0})


def plan_for(order: Sequence[str]) -> tuple[Call, ...]:
    """Release these in turn, letting the box settle between them."""
    calls = [call for c in order for call in (Call("press", (c,)), Call("wait", (), (1.0,)))]
    return (*calls[:-1], Call("wait", (), (7.0,)))
