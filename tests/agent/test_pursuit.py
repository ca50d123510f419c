"""The care that is taken on a test, and when it is given up."""

from dataclasses import replace

import numpy as np
import pytest
from unmodeled._agent.pursuit import Pursuer

from unmodeled._agent import empiric
from unmodeled._agent.measurements import measured_poses
from unmodeled._agent.monitor import Surprise
from unmodeled._agent.results import Rehearsed
from unmodeled._agent.toolbox import Toolbox
from unmodeled._robot.calls import Call
from unmodeled._worlds.builtin import fan


@pytest.fixture
def pursuer_on(windy, world_of):
    def make(test):
        tools = Toolbox(world_of(replace(windy[1], level=replace(windy[1].level, test=test))))
        return tools, Pursuer(tools, 1000)

    return make


@pytest.mark.parametrize(("test", "share_of_noise"), [(False, 10**-0.5), (True, 46**-0.5)])
def test_a_test_is_watched_for_longer_but_only_once(pursuer_on, test, share_of_noise):
    tools, pursuer = pursuer_on(test)
    pursuer.look()
    pursuer.look()
    for name, seen in measured_poses(tools.episode()).items():
        assert seen.error[0] / tools.describe().noise[f"{name}.x"] == pytest.approx(share_of_noise)


@pytest.mark.parametrize(("test", "chance"), [(False, 0.65), (True, 0.95)])
def test_a_fair_chance_will_do_only_where_there_is_another_try(pursuer_on, test, chance):
    tools, pursuer = pursuer_on(test)
    found = iter([0.65, 0.95, 1.0])
    tools.plan = lambda: Rehearsed((), next(found), 0, {}, {})
    assert pursuer.best_plan(3).chance == chance


@pytest.mark.parametrize(("chances", "tries"), [([0, 0, 0], 2), ([0, 0, 0.1, 0, 0, 0], 5)])
def test_surprises_do_not_keep_a_lost_test_going(world_of, monkeypatch, chances, tries):
    plans = (Rehearsed((Call("wait", (), (1.0,)),), chance, 0, {}, {}) for chance in chances)
    tried = []
    monkeypatch.setattr(Pursuer, "best_plan", lambda self, searches: next(plans))
    monkeypatch.setattr(Pursuer, "pursue", lambda *_: tried.append(1) or Surprise(1, "ball.z", 9))
    monkeypatch.setattr(empiric, "revise", lambda *_: True)
    task = fan._task("test", np.array([-0.5, 0.2]), np.array([0.3, 0.6]), fan.CONSTANTS)
    empiric.empiric(Toolbox(world_of(task)))
    assert len(tried) == tries
