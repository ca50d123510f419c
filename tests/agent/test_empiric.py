import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import unmodeled
from unmodeled._agent.empiric import empiric
from unmodeled._agent.toolbox import Toolbox
from unmodeled._physics.program import Program
from unmodeled._task.simulated import SimulatedWorld
from unmodeled._worlds.builtin.pusher import PHYSICS
from unmodeled._worlds.registry import blueprint

DRIFT = """
class Drift(Mechanism):
    speed = Param(0.03)

    def step(self, sim):
        puck = sim.reading("puck.y")
        puck.set(puck.value - self.speed)
"""


def played(tasks, budget=400):
    tools = Toolbox(SimulatedWorld(tasks, budget, 0))
    empiric(tools)
    return tools


def test_the_pusher_is_learned_and_steered_from_few_transitions():
    run = unmodeled.run("pusher", seed=3)
    assert run.solved
    assert run.steps <= 300
    final = run.levels[-1].final
    assert np.hypot(final["puck.x"] - 0.6, final["puck.y"] - 0.4) < 0.02 + 3 * 0.001


@pytest.mark.parametrize("change", ["a value", "a new mechanism"])
def test_it_notices_revises_and_recovers_when_the_physics_changes(change):
    train, test = blueprint("pusher").tasks(1)
    if change == "a value":
        test = replace(test, values={**test.values, "Contact.gain": 0.25})
    else:
        test = replace(test, program=Program.from_source(PHYSICS.source + DRIFT))
    tools = played([train, test])
    kinds = [entry.kind for entry in tools.journal.entries if entry.level == "test"]
    assert "model" in kinds[kinds.index("surprise") :]
    assert {tools.experience.stretches[name].level.name for name in tools.experience.aside} == {
        "train-1"
    }
    assert tools.model().explained
    assert tools.progress().solved


def test_it_stops_when_the_steps_run_out():
    progress = played(blueprint("pusher").tasks(0), budget=6).progress()
    assert progress.steps <= 6
    assert not progress.solved


def test_no_world_is_named_outside_the_worlds():
    words = re.compile("domino|gust|balloon|faucet|glue|jug(?!gler)|burner", re.IGNORECASE)
    root = Path(unmodeled.__file__).parent
    sources = [p for p in root.rglob("*.py") if not {"_worlds", "_cli"} & set(p.parts)]
    assert len(sources) > 50
    assert [str(p) for p in sources if words.search(p.read_text(encoding="utf-8"))] == []
