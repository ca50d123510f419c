"""Worlds whose truth the tests know, and beliefs that are handed that truth."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from unmodeled._agent.toolbox import Toolbox
from unmodeled._estimate.belief import Belief, Hypothesis
from unmodeled._task.simulated import SimulatedWorld
from unmodeled._worlds.registry import blueprint, make_world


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
