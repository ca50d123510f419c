"""Each ablation lacks its one ability."""

import numpy as np
import pytest

from unmodeled._agent import ablations
from unmodeled._agent.toolbox import Toolbox
from unmodeled._physics.program import Program
from unmodeled._robot.calls import Call
from unmodeled._worlds.registry import make_world

DRIFT = """
from unmodeled import Mechanism, Param

class Drift(Mechanism):
    rate = Param(2.0, low=0)

    def step(self, sim):
        sim.reading("puck.x").set(sim.reading("puck.x").value + self.rate * sim.dt)
"""


@pytest.fixture(autouse=True)
def no_loop(monkeypatch):
    monkeypatch.setattr(ablations, "empiric", lambda tools: None)


def test_params_only_writes_no_law_however_plain():
    ablations.params_only(tools := Toolbox(make_world("pusher")))
    tools.act([Call("apply", (), (0.02 * (i % 3), 0.0)) for i in range(20)])
    version = tools.fit(search=True)
    assert not version.mechanisms and not version.explained


def test_no_uncertainty_draws_only_the_best_fit():
    tools = Toolbox(make_world("pusher"), start_from=Program.from_source(DRIFT))
    assert np.ptp(tools.models.belief.hypotheses[0].draws["Drift.rate"]) > 1
    ablations.no_uncertainty(tools)
    assert set(tools.models.belief.hypotheses[0].draws["Drift.rate"]) == {2.0}
