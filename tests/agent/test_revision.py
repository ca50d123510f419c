"""When the agent refits, searches, and gives up what it knew."""

from dataclasses import replace

import pytest

from unmodeled._agent.empiric import empiric
from unmodeled._agent.revision import Reviser
from unmodeled._agent.time_limit import TimeLimit
from unmodeled._agent.toolbox import Toolbox
from unmodeled._arm.calls import Call
from unmodeled.worlds import physics

PULSE = [Call("apply", (), (float(i % 20 < 8),)) for i in range(40)]


def test_a_model_that_was_not_surprised_is_only_refitted(tank, world_of):
    tools = Toolbox(world_of(*tank))
    reviser = Reviser(tools)
    for _ in range(2):
        reviser.revise(surprised=bool(tools.act(PULSE).surprise))
        reviser.revise(surprised=True)
    told = [entry.text.split()[2] for entry in tools.journal.entries if entry.kind == "model"]
    assert told == ["nothing", "rewritten", "refitted"]
    assert tools.model().explained


def test_near_the_time_limit_even_a_surprise_brings_only_a_refit(tank, world_of, monkeypatch):
    tools = Toolbox(world_of(*tank))
    reviser = Reviser(tools)
    monkeypatch.setattr(type(tools.limit), "is_nearly_up", True)
    for _ in range(2):
        tools.act(PULSE)
        reviser.revise(surprised=True)
    told = [entry.text.split()[2] for entry in tools.journal.entries if entry.kind == "model"]
    assert told == ["nothing", "rewritten", "refitted"]


@pytest.mark.parametrize("change", ["a value", "a new mechanism"])
def test_it_notices_revises_and_recovers_when_the_physics_changes(tank, world_of, change):
    train, test = tank
    if change == "a value":
        test = replace(test, values={**test.values, "Tank.inflow": 1.1})
    else:
        source = test.program.source.replace("depth.value)", "depth.value - depth.value**2)")
        test = replace(test, program=physics(source))
    empiric(tools := Toolbox(world_of(train, test)))
    kinds = [entry.kind for entry in tools.journal.entries if entry.level == "test"]
    assert "model" in kinds[kinds.index("surprise") :]
    assert tools.progress().solved


def test_no_search_begins_that_would_run_into_the_tests_time(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(TimeLimit, "elapsed", property(lambda _: clock[0]))
    limit, clock[0] = TimeLimit(100), 20.0
    with limit.learning():
        clock[0] = 40.0
    assert not limit.is_nearly_up
    clock[0] = 55.0
    assert limit.is_nearly_up
