"""Things that fall over, where a small error of the state or of the hand changes everything."""

from dataclasses import replace

import numpy as np
import pytest

from unmodeled._agent.state_estimate import belief_state
from unmodeled._agent.toolbox import Toolbox
from unmodeled._arm.calls import Call
from unmodeled._planning.skills.variation import calls_of
from unmodeled._task.rollouts import advance, first_state
from unmodeled._worlds.registry import blueprint
from unmodeled.worlds import roll_out

WAIT = Call("wait", (), (2.0,))


@pytest.fixture(scope="module")
def row():
    return blueprint("domino").tasks(0)[0]


def test_noise_alone_tips_nothing_over(row, world_of, knowing):
    noise = {n: 0.1 if n.endswith("pitch") else sd / 5 for n, sd in row.level.noise.items()}
    level = replace(row.level, noise=noise)
    world = world_of(replace(row, level=level))
    draws = belief_state(world.episode(), knowing(row), 8, np.random.default_rng(0), known=True)
    left_alone = draws.roll_out([[WAIT]], draws.some(8))
    for thing in row.level.things:
        assert left_alone.final(f"{thing.name}.z") == pytest.approx(0.075, abs=0.002)


def planned(task, plan):
    """As a planner rolls it out, from the true start."""
    system = task.level.system(task.program)
    state = first_state(task.level, system, task.values, 1, task.start, None, {})
    return advance(task.level, system, state, [[plan]])[0]


def test_things_that_sleep_fall_as_they_do_awake(row):
    asleep, awake = planned(row, row.solution), roll_out(row, [row.solution])
    assert asleep.success.all()
    for channel in (f"{thing.name}.{axis}" for thing in row.level.things for axis in "xyz"):
        assert asleep.final(channel) == pytest.approx(awake.final(channel), abs=0.02)


@pytest.mark.parametrize(("distance", "touched"), [(0.03, False), (0.15, True)])
def test_fingers_touch_what_stands_in_their_way(row, distance, touched):
    put = Call("place", ("floor",), (-0.04, -0.06, 0.0, 0.0))
    plan = [Call("pick", ("blue1",)), put, Call("push", ("green",), (0.0, distance))]
    tried = planned(row, plan)
    pushing = tried.touched[row.level.cell.names.index("blue1"), tried.ends[1, 0] + 1 :]
    assert pushing.any() == touched


def test_plans_mostly_end_with_the_cause_that_the_goal_names(row, told):
    variation = (tools := told(row)).variation(tools.episode())
    plans = [variation.ending_in_the_cause(variation.extended((), 3)) for _ in range(200)]
    lasts = [[call for call in calls_of(plan) if call.objects][-1] for plan in plans]
    assert sum(call.objects == ("green",) for call in lasts) > 160


def test_one_cascade_shows_a_friction_that_is_five_times_off(row, world_of):
    (tools := Toolbox(world_of(row))).act([WAIT, *row.solution])
    friction = tools.fit().parameters["geom.domino.friction"]
    assert 0.25 < friction.median < 1.5
