"""Worlds whose truth the tests know, and beliefs that are handed that truth."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from unmodeled._agent.toolbox import Toolbox
from unmodeled._estimate.posterior.belief import Belief, Hypothesis
from unmodeled._task.simulated import SimulatedWorld
from unmodeled._worlds.registry import blueprint, make_world
from unmodeled.worlds import Argument, Goal, Level, Task, Within, physics

LEAK = physics("""
from unmodeled import Mechanism, Param

class Tank(Mechanism):
    inflow = Param(1.0, low=0)
    leak = Param(0.8, low=0)

    def step(self, sim):
        depth = sim.reading("depth")
        depth.change(self.inflow * sim.input("pump") - self.leak * depth.value)
""")


@pytest.fixture(autouse=True)
def _one_thread_for_linear_algebra():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def windy():
    """The training task and the test task of fan-domino."""
    return blueprint("fan-domino").tasks(0)


@pytest.fixture(scope="session")
def world_of():
    return lambda *tasks: SimulatedWorld(tasks, 3000, 0)


@pytest.fixture(scope="session")
def knowing():
    """A belief in a task's true physics, with each value in doubt by this share."""

    def belief(task, doubt=0.01):
        rng = np.random.default_rng(0)
        draws = {n: v * np.exp(rng.normal(0, doubt, 64)) for n, v in task.values.items()}
        truth = Hypothesis(task.program, 1.0, task.level.stepping, task.values, draws, 64)
        return Belief((truth,), task.level.bare_channels, {})

    return belief


@pytest.fixture
def tools():
    return Toolbox(make_world("pusher", 0))


@pytest.fixture(scope="session")
def told(world_of):
    """A toolbox that has one task's true model."""
    return lambda task: Toolbox(world_of(task), start_from=task.program, known=task.values)


@pytest.fixture(scope="session")
def tank():
    """Two levels in which a pump must hold a leaking tank at a depth."""
    truth = {"Tank.inflow": 2.0, "Tank.leak": 0.8}

    def task(name, depth):
        goal = Goal("Fill it.", (Within(("depth",), (depth,), (0.03,)),), steps=2)
        given = {"inputs": (Argument("pump", 0.0, 1.0),), "readings": {"depth": 0.0}}
        return Task(Level(name, name == "test", goal, {"depth": 0.002}, **given), LEAK, truth)

    return task("train", 0.4), task("test", 0.8)
