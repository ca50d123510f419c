import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import unmodeled
from unmodeled.envs import as_robot

EXAMPLE = Path(__file__).parents[2] / "examples" / "02_ask_and_tell.py"


def test_it_is_killed_halfway_and_goes_on_to_the_goal(tmp_path):
    command = [sys.executable, EXAMPLE, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as first:
        assert [first.stdout.readline()[:8] for _ in range(2)] == ["Action 1", "Action 2"]
        first.kill()
    before = (tmp_path / "log-001.csv").read_bytes()
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Action 1" not in said and said.endswith("The goal is reached.\n")
    assert (tmp_path / "log-001.csv").read_bytes() == before
    logs = [np.loadtxt(log, delimiter=",", skiprows=1) for log in sorted(tmp_path.glob("log-*"))]
    assert logs[-1][-1, 2] == pytest.approx(0.8, abs=0.055)
    assert max(np.abs(log[:, 1]).max() for log in logs) <= 2


class Tank(gymnasium.Env):
    action_space = observation_space = gymnasium.spaces.Box(0, 9, (1,), np.float64)

    def reset(self, *, seed=None, options=None):
        self.level, self.rng = 0.0, np.random.default_rng(seed)
        return np.zeros(1), {}

    def step(self, action):
        self.level += 0.1 * (2 * action[0] - 0.5 * self.level)
        return self.rng.normal(self.level, 0.005, 1), 0.0, False, False, {}


def test_a_skill_on_a_gymnasium_environment_with_confirmation(tmp_path):
    def pulse(time, seconds):
        return {"pump": 5.0 * (time < seconds)}

    options = {"limits": {"pump": (0, 1)}, "horizon": 4, "start": {"level": 0}}
    lab = unmodeled.Lab(
        tmp_path, goal="abs(level - 1.5) < 0.1", skill=(pulse, {"seconds": (0, 4)}), **options
    )
    robot, asked = as_robot(Tank(), inputs=["pump"], channels=["level"], dt=0.1), []
    with pytest.raises(unmodeled.InputError, match="ask"):
        lab.tell({"time": [0, 1, 2]})
    assert not lab.run(robot, confirm=lambda action: False) and not list(tmp_path.glob("log*"))
    assert lab.run(robot, confirm=lambda action: asked.append(action) or True, most=5)
    assert asked[0].repeated and max(action.inputs["pump"].max() for action in asked) == 1
    # The level ends at 4 (1 - exp(-s / 2)) exp(-(4 - s) / 2), which is 1.5 at s = 2.66.
    assert asked[-1].arguments["seconds"] == pytest.approx(2.68, abs=0.15)
    assert sorted(each.median for each in lab.model.parameters.values()) == pytest.approx(
        [0.51, 2.05], rel=0.02
    )
