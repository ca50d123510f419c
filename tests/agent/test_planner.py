import numpy as np
from unmodeled._agent.state import outlook
from unmodeled._planning.skills.drafts import Drafter

from unmodeled._agent.measurements import measured_poses
from unmodeled._planning.skills.experiments import find_experiment, information
from unmodeled._planning.skills.planner import find_plan
from unmodeled._robot.calls import Call, offer_for
from unmodeled._worlds.registry import blueprint


def test_it_finds_that_one_domino_must_fell_the_other(windy, world_of, knowing):
    world, rng = world_of(windy[1]), np.random.default_rng(0)
    world.act(Call("wait", (), (0.75,)))
    plan = find_plan(outlook(world.episode(), knowing(windy[1], 0.05), 48, rng), rng)
    assert [call.skill for call in plan] == ["pick", "place", "pick", "place", "press", "wait"]
    for call in plan:
        world.act(call, {name: seen.pose for name, seen in measured_poses(world.episode()).items()})
    assert world.progress().solved


def test_the_same_planner_chooses_raw_actions_and_keeps_a_plan_that_works(world_of, knowing):
    task, rng = blueprint("pusher").tasks(0)[1], np.random.default_rng(0)
    world = world_of(task)
    draws = outlook(world.episode(), knowing(task, 0.001), 48, rng)
    plan = find_plan(draws, rng)
    assert find_plan(draws, rng, plan) == plan
    for call in plan:
        world.act(call)
    assert world.progress().solved


def test_drafts_stay_legal_however_they_are_varied(windy, world_of):
    drafter = Drafter(world_of(windy[1]).episode(), 4, np.random.default_rng(0))
    for _ in range(150):
        draft = drafter.varied(drafter.varied(drafter.random(), 0.5, 0.7), 0.5, 0.7)
        for each in (draft, *drafter.shortened(draft)):
            full = False
            for call in drafter.calls(each):
                offer = offer_for(call, drafter.offers)
                assert offer.needs != ("empty" if full else "full")
                full = {"full": True, "empty": False}.get(offer.leaves, full)


def test_an_experiment_touches_what_is_in_doubt(world_of, knowing):
    task, rng = blueprint("pusher").tasks(0)[1], np.random.default_rng(0)
    draws = outlook(world_of(task).episode(), knowing(task, 0.1), 16, rng, scatter=False)
    tried = draws.in_every_draw(find_experiment(draws, rng))
    idle = draws.in_every_draw([Call("apply", (), (0.0, 0.1))] * 5)
    assert np.median(np.hypot(tried.final("puck.x"), tried.final("puck.y"))) > 0.05
    assert information(draws.features, idle, 16)[0] < 0.01
    assert information(draws.features, tried, 16)[0] > 1
