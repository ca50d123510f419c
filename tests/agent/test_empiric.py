"""The whole agent, on small worlds that use only the public names."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

import unmodeled
from unmodeled._agent.empiric import empiric
from unmodeled._agent.time_limit import TimeLimit
from unmodeled._agent.toolbox import Toolbox
from unmodeled._task.simulated import SimulatedWorld


def played(tasks, budget=400, seconds=540):
    empiric(tools := Toolbox(SimulatedWorld(tasks, budget, 0), limit=TimeLimit(seconds)))
    return tools


def test_it_learns_that_a_reading_falls_and_solves_both_levels(tank):
    tools = played(tank)
    assert tools.progress().solved
    values = sorted(abs(each.median) for each in tools.model().parameters.values())
    assert values == pytest.approx([0.8, 2.0], rel=0.06)


def test_the_goals_threshold_is_no_evidence(tank):
    calls, models = Toolbox(SimulatedWorld(tank, 400, 0)).suggest().calls, []
    for goal in (task.level.goal for task in tank):
        task = replace(tank[0], level=replace(tank[0].level, goal=goal))
        (tools := Toolbox(SimulatedWorld([task], 400, 0))).act(calls)
        tools.rng.bit_generator.state = Toolbox(SimulatedWorld(tank, 1, 0)).rng.bit_generator.state
        models.append(tools.fit(search=True).source)
    assert models[0] == models[1]


def test_it_stops_when_the_steps_run_out(tank):
    progress = played(tank, budget=3).progress()
    assert progress.steps <= 3
    assert not progress.solved


def test_a_spare_trial_that_would_take_the_tests_steps_is_not_begun(tank, monkeypatch):
    suggest = Toolbox.suggest

    def endless_once_solved(tools):
        trial = suggest(tools)
        if tools.progress().levels[0].solved:
            return replace(trial, calls=trial.calls[:1] * 400, steps=400, novelty=99.0)
        return trial

    monkeypatch.setattr(Toolbox, "suggest", endless_once_solved)
    assert played(tank).progress().solved


def test_no_world_is_named_outside_the_worlds():
    words = re.compile("domino|gust|balloon|faucet|glue|jug(?!gler)|burner", re.IGNORECASE)
    root = Path(unmodeled.__file__).parent
    sources = [p for p in root.rglob("*.py") if not {"_worlds", "_cli"} & set(p.parts)]
    assert len(sources) > 50
    assert [str(p) for p in sources if words.search(p.read_text(encoding="utf-8"))] == []
