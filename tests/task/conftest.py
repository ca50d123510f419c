"""A plain workbench on which every skill is offered."""

from dataclasses import replace

import numpy as np
import pytest

from unmodeled._arm.cell import Cell, Region, Switch, Thing
from unmodeled._arm.skills import SKILLS
from unmodeled._physics.program import Program
from unmodeled._task.conditions import Within
from unmodeled._task.goal import Goal
from unmodeled._task.level import Level, pose_noise
from unmodeled._task.simulated import SimulatedWorld, Task
from unmodeled._worlds.tabletop import tabletop

THINGS = {
    Thing("cube", (0.025, 0.025, 0.025)): (0.45, -0.2),
    Thing("beam", (0.05, 0.025, 0.025), symmetric=False): (0.45, 0.2),
    Thing("slab", (0.0075, 0.035, 0.075)): (0.6, 0.0),
    Thing("crate", (0.05, 0.05, 0.03)): (0.2, 0.45),
}


@pytest.fixture(scope="session")
def bench():
    regions = (Region("top", (0.2, -0.4, 0.0), (1.0, 0.4, 0.1)),)
    switches = (Switch("lamp", (0.2, -0.4, 0.04)),)
    cell = Cell((0, 0, 0), 0.0, tuple(SKILLS), tuple(THINGS), regions, switches, skyline=0.05)
    bodies = "".join(
        f'<body name="{thing.name}" pos="{x} {y} {thing.half[2]}"><freejoint/>'
        f'<geom type="box" size="{" ".join(map(str, thing.half))}" mass="0.1"/></body>'
        for thing, (x, y) in THINGS.items()
    )
    goal = Goal("Bring the cube to the middle.", (Within(("cube.y",), (0.0,), (0.05,)),), steps=2)
    noise = pose_noise(cell.things, 0.002, 0.01)
    return Level("train-1", False, goal, noise, tabletop("bench", cell, bodies, 0.5), cell)


@pytest.fixture(scope="session")
def nothing():
    return Program.from_source()


@pytest.fixture
def new_world(bench, nothing):
    def build(budget=1000, seed=0):
        levels = bench, replace(bench, name="test", test=True)
        return SimulatedWorld([Task(level, nothing, {}) for level in levels], budget, seed)

    return build


@pytest.fixture(scope="session")
def true_poses():
    return {t.name: np.array([*at, t.half[2], 1, 0, 0, 0]) for t, at in THINGS.items()}
