from dataclasses import replace

import numpy as np

from unmodeled._agent.acting import carry_out
from unmodeled._agent.event_log import EventLog
from unmodeled._agent.monitor import Monitor
from unmodeled._agent.state_estimate import belief_state
from unmodeled._agent.toolbox import Toolbox
from unmodeled._arm.calls import Call
from unmodeled._worlds.registry import blueprint


def watched(world, belief, calls, for_the_goal=True):
    world.act(Call("wait", (), (0.75,)))
    draws = belief_state(world.episode(), belief, 24, np.random.default_rng(0), known=True)
    monitor, journal = (
        Monitor(world.describe(), draws.roll_out([calls], draws.some(24)), {}),
        EventLog(world),
    )
    return carry_out(world, calls, monitor, journal, "to see", for_the_goal=for_the_goal), journal


def test_the_true_model_raises_no_alarm(windy, world_of, knowing):
    acted, journal = watched(world_of(windy[1]), knowing(windy[1], 0.03), windy[1].solution)
    assert acted.solved
    assert acted.surprise is None
    change = next(change for change in acted.changes if change.channel == "domino2.x")
    assert abs(change.observed - change.predicted) < 0.012
    assert journal.entries[0].text == "pick(domino2): to see"


def test_a_contradiction_stops_a_plan_but_not_an_experiment(windy, world_of, knowing):
    task = windy[0]
    calm = knowing(replace(task, values={**task.values, "Wind.force": 1e-3}))
    world = world_of(task)
    stopped, journal = watched(world, calm, task.solution)
    assert stopped.surprise.channel.startswith("domino1")
    assert stopped.surprise.step == world.progress().steps
    assert not stopped.solved
    assert "surprise" in [entry.kind for entry in journal.entries]
    whole, _ = watched(world_of(task), calm, task.solution, for_the_goal=False)
    assert whole.surprise == stopped.surprise
    assert whole.solved


def test_a_failed_skill_ends_the_calls_with_its_reason(windy, world_of, knowing):
    calls = [Call("pick", ("domino1",)), Call("pick", ("domino2",)), Call("press", ("fan",))]
    acted, _ = watched(world_of(windy[0]), knowing(windy[0]), calls)
    assert (acted.done, acted.failure) == (2, "the hand is full")


def test_a_reading_that_changes_under_the_hand_is_a_surprise(world_of):
    task = blueprint("sanding-block").tasks(0)[0]
    surprise = Toolbox(world_of(task)).act(task.solution[:3]).surprise
    assert surprise.channel == "block.roughness"
