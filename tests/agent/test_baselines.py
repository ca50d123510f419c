"""Each baseline lacks its one ability, and uses what it has."""

from dataclasses import replace

import numpy as np
import pytest

from unmodeled import InputError
from unmodeled._agent.episode_score import episode_score
from unmodeled._agent.registry import AGENTS, toolbox_for
from unmodeled._agent.trial_and_error import carried_over
from unmodeled._arm.calls import Call
from unmodeled._physics.program import Program
from unmodeled._task.simulated import SimulatedWorld
from unmodeled._worlds.registry import blueprint, make_world

DRIFT = """
from unmodeled import Mechanism, Param

class Drift(Mechanism):
    rate = Param(2.0, low=0)

    def step(self, sim):
        sim.reading("puck.x").set(sim.reading("puck.x").value + self.rate * sim.dt)
"""
RISE = """
from unmodeled import Mechanism

class Rise(Mechanism):
    def step(self, sim):
        sim.reading("pine.z").change(0.12 * sim.input("green"))
"""
WIGGLE = [Call("apply", (), (-0.02 * (i % 3), 0.0)) for i in range(20)]


def tools_of(agent, world="pusher", **options):
    return toolbox_for(AGENTS[agent].ablation, make_world(world), **options)


def wait(seconds):
    return Call("wait", (), (seconds,))


def test_params_only_writes_no_law_however_plain():
    (tools := tools_of("params-only")).act(WIGGLE)
    version = tools.fit(search=True)
    assert not version.mechanisms and not version.explained


def test_no_uncertainty_draws_only_the_best_fit():
    def rates(agent):
        tools = tools_of(agent, start_from=Program.from_source(DRIFT))
        return tools.models.belief.hypotheses[0].draws.get("Drift.rate", [])

    assert np.ptp(rates("empiric")) > 1 and not len(rates("no-uncertainty"))


def test_no_fitting_has_the_searchs_values_and_no_intervals():
    (tools := tools_of("no-fitting")).act(WIGGLE)
    version = tools.fit()
    assert version.explained and version.mechanisms
    assert all(own.lo == own.hi for own in version.parameters.values())
    end = tools.rehearse([Call("apply", (), (-0.04, 0.0))]).ends["pusher.x"][1]
    assert end - tools.observe().values["pusher.x"] == pytest.approx(-0.04, abs=0.005)


def test_standalone_times_a_press_as_it_saw_one_and_has_no_gravity():
    tools, calls = tools_of("standalone", "balloons"), [Call("press", ("green",)), wait(2.0)]
    steps = tools.act(calls).steps
    seconds_on = tools.episode().columns["green"][:-1].sum() / 12
    tools.reset()
    tools.act([wait(1.0)])
    tools.write_model(RISE)
    foreseen, start = tools.rehearse(calls), tools.episode().columns["pine.z"].mean()
    assert foreseen.steps == steps
    assert foreseen.ends["pine.z"][1] - start == pytest.approx(0.12 * seconds_on, abs=0.015)
    with pytest.raises(InputError):
        tools.write_model(RISE.replace('reading("pine.z").change', 'body("pine").push'))


def test_direct_solves_a_level_by_trials_and_never_rehearses(monkeypatch):
    monkeypatch.setattr("unmodeled._agent.toolbox.belief_state", None)
    world = SimulatedWorld(blueprint("balloons").tasks(0)[:1], 3000, 0)
    AGENTS["direct"].play(tools := toolbox_for(AGENTS["direct"].ablation, world))
    assert world.progress().solved and len(tools.models.versions) == 1
    *failed, solved = tools.experience.episodes.values()
    goal = replace(solved.level.goal, reach=solved.level.goal.reach[:1], steps=12)
    assert episode_score(solved, goal) > episode_score(failed[0], goal)


def test_a_place_is_recalled_beside_its_site_on_another_level():
    train, test = blueprint("boil").tasks(0)
    recalled = carried_over(train.solution[1], train.level, test.level)
    assert recalled.arguments == pytest.approx(test.solution[1].arguments, abs=1e-3)
    assert recalled.arguments != pytest.approx(train.solution[1].arguments, abs=0.01)


def test_no_outline_plans_as_if_the_level_had_none():
    given, withheld = (tools_of(agent, "bridge") for agent in ("empiric", "no-outline"))
    assert given.modelled(given.episode()).level.outline
    assert not withheld.modelled(withheld.episode()).level.outline
