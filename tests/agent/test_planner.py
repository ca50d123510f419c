"""Plans and experiments, under a model that is known."""

from dataclasses import replace

import numpy as np
import pytest

from unmodeled._agent.execution import Executor
from unmodeled._agent.toolbox import Toolbox
from unmodeled._arm.calls import Argument, Call, offer_for
from unmodeled._planning.skills.beam import Beam
from unmodeled._planning.skills.planner import Effort
from unmodeled._planning.skills.progress import GoalProgress
from unmodeled._planning.skills.variation import calls_of
from unmodeled._worlds.registry import blueprint


def test_it_finds_that_one_domino_must_fell_the_other(windy, told):
    (tools := told(windy[1])).act([Call("wait", (), (3.0,))])
    plan = tools.plan()
    assert {call.objects for call in plan.calls} >= {("domino2",), ("fan",)}
    assert plan.chance > 0.5
    assert tools.rehearse(plan.calls).chance > 0.4


def test_the_same_planner_chooses_raw_actions_and_keeps_a_plan_that_works(told):
    tools = told(blueprint("pusher").tasks(0)[1])
    plan = tools.plan()
    assert tools.plan(plan.calls).calls == plan.calls
    assert tools.act(plan.calls).solved


def test_an_input_that_no_law_reads_stays_as_it_was_tested_and_a_needed_one_does_not(tank, told):
    level = replace(tank[1].level, inputs=(*tank[1].level.inputs, Argument("drain", 0.0, 1.0)))
    tools = told(replace(tank[1], level=level))
    tools.act([Call("apply", (), (0.05, 0.01))] * 4)
    plan = tools.plan()
    pump, drain = np.max([call.arguments for call in plan.calls], axis=0)
    assert plan.share > 0.9
    assert pump > 0.2
    assert drain <= 0.01


def test_a_plan_that_failed_is_not_found_again(tank, told):
    tools = told(tank[0])
    tools.give_up((first := tools.plan()).calls)
    tools.rng.bit_generator.state = told(tank[0]).rng.bit_generator.state
    assert (second := tools.plan()).calls != first.calls
    assert second.chance > 0.5


def test_no_chance_is_claimed_from_a_model_that_fails_its_logs(tank, world_of):
    tools = Toolbox(world_of(*tank))
    tools.act([Call("apply", (), (float(i < 12),)) for i in range(30)])
    tools.reset()
    tools.write_model(tank[0].program.source.replace("- self.leak * depth.value", ""))
    assert not tools.fit().explained
    plan = tools.plan()
    assert plan.share > 0 == plan.chance


def test_plans_stay_legal_however_they_are_varied(windy, told):
    tools = told(windy[1])
    variation, offers = tools.variation(tools.episode()), windy[1].level.offers
    for _ in range(150):
        plan = variation.varied(variation.varied(variation.extended((), 3)))
        for each in (plan, *variation.shortened(plan)):
            full = False
            for call in calls_of(each):
                offer = offer_for(call, offers)
                assert offer.needs != ("empty" if full else "full")
                full = {"full": True, "empty": False}.get(offer.leaves, full)


def test_the_first_experiment_tries_the_switch_on_a_thing_that_was_moved(windy, world_of):
    trial = Toolbox(world_of(*windy)).suggest()
    assert {"place", "press"} <= {call.skill for call in trial.calls}
    assert trial.novelty > 1


def test_an_experiment_touches_what_is_in_doubt(world_of):
    task = blueprint("pusher").tasks(0)[1]
    tools = Toolbox(world_of(replace(task, level=replace(task.level, test=False))))
    tools.write_model(task.program.source)
    trial = tools.suggest()
    tools.act(trial.calls)
    assert trial.information > 1
    assert np.ptp(tools.episode().columns["puck.x"]) > 0.02


def test_a_search_begins_with_the_plans_that_were_good_before(tank, told, monkeypatch):
    tools = told(tank[0])
    assert tools.plan().share > 0.5
    monkeypatch.setattr("unmodeled._agent.toolbox.SEARCH", Effort(0, 1, 1, 1, 0, 1.0))
    assert tools.plan().share > 0.5
    assert told(tank[0]).plan().share == 0


def test_a_thing_that_has_gained_speed_unseen_is_no_surprise(world_of):
    task = blueprint("fan").tasks(0)[0]
    tools = Toolbox(world_of(task), start_from=task.program, known=task.values)
    for _ in range(2):
        tools.reset()
        tools.act([Call("wait", (), (1.0,)), Call("press", ("east",))])
        acted = tools.act([Call("wait", (), (2.0,))])
    assert not acted.surprise
    (change,) = (each for each in acted.changes if each.channel == "ball.x")
    assert change.predicted == pytest.approx(change.observed, abs=0.02)


def test_a_goal_that_must_hold_for_long_is_waited_out(told):
    task = blueprint("turntable").tasks(0)[0]
    goal = replace(task.level.goal, reach=task.level.goal.reach[1:], steps=72)
    cell = replace(task.level.cell, longest_wait=10.0)
    tools = told(replace(task, level=replace(task.level, goal=goal, cell=cell)))
    (executor := Executor(tools)).attempt(tools.rehearse([Call("wait", (), (10.0,))], sketch=True))
    assert executor.solved


def test_a_plan_is_done_again_for_like_things_once_their_place_is_clear(told):
    tools = told(blueprint("boil").tasks(0)[1])
    variation = tools.variation(tools.episode())
    put = Call("place", ("stove",), (0.24, -0.04, 0.0, 0.0))
    calls = calls_of(variation.for_all(((Call("pick", ("jug1",)), put),)))
    assert [call.objects[0] for call in calls[::2]] == ["jug1", "jug1", "jug2"]
    assert calls[-1] == put != calls[3]


def test_presses_that_only_pass_the_time_can_go_and_a_place_can_be_centred(told):
    tools = told(blueprint("boil").tasks(3)[0])
    variation, press = tools.variation(tools.episode()), Call("press", ("burner",))
    carry = Call("pick", ("jug1",)), Call("place", ("stove",), (0.2, -0.02, 0.0, 0.0))
    plan = variation.options_in([*carry, press, press, press])
    assert (*carry, press) in map(calls_of, variation.shortened(plan))
    (centred,) = variation.safer(plan)[0, 1]
    assert centred.arguments[:2] == pytest.approx((0.24, -0.04))


@pytest.fixture
def gluing(told):
    """A beam search on Bridge, with only the outline's first part, and its means of variation."""
    task = blueprint("bridge").tasks(0)[0]
    task = replace(task, level=replace(task.level, outline=task.level.outline[:1]))
    (tools := told(task)).act([Call("wait", (), (2.0,))])
    belief, tail = tools.belief_state(), (Call("wait", (), (3.0,)),)
    variation = tools.variation(belief.past)
    return Beam(belief, variation, GoalProgress(belief.past, {}), tail), belief, variation


def test_an_outline_leads_through_a_stage_that_scores_nothing_by_itself(gluing):
    beam, belief, _ = gluing
    beam.follow(120, 2.5)
    plans = [(*calls_of(node.plan), Call("wait", (), (3.0,))) for node in beam.nodes]
    assert belief.roll_out(plans, belief.some(1)).welds.max() == 1


def test_a_refused_plan_is_mended_where_it_fails(gluing):
    beam, _, variation = gluing
    there = Call("place", ("banks",), (-0.125, 0.14, 0.0, 0.0))
    calls = Call("pick", ("bottle",)), there, Call("pick", ("leg1",)), there
    beam.take_up([variation.options_in(calls)])
    mended = (calls_of(node.plan) for node in beam.nodes)
    assert any(own[:3] == (*calls[:2], calls[0]) and own[-2:] == calls[2:] for own in mended)
