"""The five benchmark worlds: each is played with the real arm, and refuses its shortcuts."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import unmodeled.envs  # noqa: F401
from unmodeled import InputError
from unmodeled._api.runs.run import check_world
from unmodeled._arm.calls import Call
from unmodeled._physics.program import Program
from unmodeled._simulate.check import check_program
from unmodeled._task.rollouts import roll_out
from unmodeled._task.simulated import SimulatedWorld
from unmodeled._worlds.builtin import balloons, boil, bridge, domino, fan
from unmodeled._worlds.registry import BENCHMARK, WORLDS, blueprint

NAMES = BENCHMARK[:5]


def last(name):
    return blueprint(name).tasks(0)[-1]


def played(task, plans, *, kinematic=True, **cell):
    level = replace(task.level, cell=replace(task.level.cell, **cell))
    return roll_out(level, task.program, task.values, plans, start=task.start, kinematic=kinematic)


def wait(seconds):
    return Call("wait", (), (seconds,))


def moved(thing, region, *at):
    return Call("pick", (thing,)), Call("place", (region,), at)


@pytest.mark.parametrize("name", NAMES)
def test_a_real_episode_solves_the_test_level_and_the_base_scene_would_not(name):
    task = last(name)
    check_program(task.level.system(task.program))
    world = SimulatedWorld([task], blueprint(name).budget, 0)
    assert task.level.test and not world.observe().solved
    for call in task.solution:
        truth = world._stage.robot.poses[..., 0].T
        assert not world.act(call, dict(zip(task.level.cell.names, truth, strict=True))).failure
    assert world.progress().solved
    if name != "domino":  # There the base scene has plans of its own, which fail.
        bare = replace(task, program=Program.from_source(), values={})
        assert not played(bare, [task.solution]).success[0]


@pytest.mark.parametrize("name", BENCHMARK[5:])
def test_a_reference_solution_solves_an_everyday_world_and_needs_its_physics(name):
    levels = check_world(name, [0])
    assert [level.fault for level in levels] == ["", ""]
    assert all(level.needs_the_physics for level in levels)


@pytest.mark.parametrize("name", NAMES)
def test_a_level_gives_no_hidden_value_away(name):
    for task in blueprint(name).tasks(0):
        told = repr(task.level) + task.level.scene
        assert task.values
        assert not [value for value in task.values.values() if f"{value:.7g}"[:-1] in told]


def test_domino_plans_that_suit_the_base_friction_fail():
    task, random = last("domino"), np.random.default_rng(1)
    rows = domino._rows(task, random) + domino._rows(task, random)
    liked = domino._best(replace(task, values={}), rows, random)
    assert liked is not None and not domino.toppled(task, [liked])[0]


def test_domino_counts_only_a_cascade_from_green_with_one_blue():
    task = last("domino")
    *build, push, rest = task.solution
    second = moved("blue2", "floor", 0.18, -0.1, 0.0, 0.0)
    things = tuple(replace(thing, touchable=True) for thing in task.level.things)
    heading = build[1].arguments[3]
    plans = [
        task.solution,
        [Call("push", ("purple",), (np.pi / 2, 0.04)), rest],
        [*build, Call("push", ("blue1",), (heading, 0.05)), rest],
        [*second, *build, push, rest],
    ]
    run = played(task, plans, things=things)
    assert (run.final("purple.z") < 0.07).all()
    assert run.success.tolist() == [True, False, False, False]


def test_bridge_needs_glue_and_does_not_count_while_it_is_held_up():
    task = last("bridge")
    dry = [call for call in task.solution if call.skill != "move_to"]
    *build, lay, rest = task.solution
    held = [*build, Call("move_to", ("deck",), (*lay.arguments[:2], 0.105, 0.0)), rest, rest]
    run = played(task, [task.solution, dry, held])
    assert run.welds.tolist() == [3, 0, 3]
    assert abs(run.final("span4.z")[2] - 0.125) < 0.015
    assert run.success.tolist() == [True, False, False]


def test_glue_wets_in_three_steps_and_cures_in_25_with_one_face_wet():
    task = replace(blueprint("bridge").tasks(0)[0], values=bridge.CONSTANTS)
    run = played(task, [[*task.solution[:6], wait(3.0)]])
    glue, gap = run["span1.glue_end_b"][:, 0], run["span2.x"][:, 0] - run["span1.x"][:, 0]
    assert list(dict.fromkeys(glue.round(6).tolist())) == [0, 0.2, 0.4, 1]
    arrived = np.argmax((np.abs(gap - 0.1) < 0.012) & (run["span2.z"][:, 0] < 0.05))
    assert np.flatnonzero(glue)[-1] - arrived == pytest.approx(25, abs=2)
    assert run.welds[0] == 1 and not run["span2.glue_end_a"].any()


def test_balloons_hover_where_lift_meets_weight_and_burst_when_too_high():
    task = last("balloons")
    (wood,) = task.level.cell.names
    right = [call.objects[0] for call in task.solution if call.skill == "press"]
    ranked = sorted(balloons.COLOURS, key=lambda c: task.values[f"Balloons.lift[{c}]"])
    by_rule = [order[:count] for order in (ranked, ranked[::-1]) for count in (1, 2, 3, 4)]
    run = played(task, [task.solution, *map(balloons.plan_for, by_rule)])
    hover = balloons.hover(task.values, wood, right)
    assert run.final(f"{wood}.z")[0] == pytest.approx(hover, abs=0.002)
    assert run.success.tolist() == [True] + [False] * 8
    assert run.final("burst")[-1] == 1 and run.final(f"{wood}.z")[-1] < 0.04


def test_a_box_or_a_ball_that_the_arm_has_touched_does_not_count():
    for name, thing in (("balloons", last("balloons").level.cell.names[0]), ("fan", "ball")):
        with pytest.raises(InputError, match="pick"):
            SimulatedWorld([last(name)], 100, 0).act(Call("pick", (thing,)))
    task = blueprint("fan").tasks(0)[0]
    x, y, _ = task.level.goal.reach[0].target
    start = replace(task.start, qpos=task.start.qpos.copy())
    start.qpos[0, :2] = x, y
    world = SimulatedWorld([replace(task, start=start)], 100, 0)
    rows = {name: np.full((2, 1), value) for name, value in world.observe().values.items()}
    world._stage.check.see(rows, np.ones((1, 1, 1), bool), np.ones(1, int))
    world.act(wait(3.0))
    assert not world.observe().solved
    assert played(replace(task, start=start), [[wait(3.0)]]).success[0]


def test_boil_fails_on_a_spill_a_lit_burner_or_an_empty_jug():
    task = blueprint("boil").tasks(0)[0]
    fill, heat, tap = task.solution[:5], task.solution[5:], Call("press", ("faucet",))
    plans = [
        task.solution,
        [tap, wait(2.0), tap, *task.solution],
        [*fill[:4], wait(5.0), tap, *heat],
        [*fill, *heat[:-1], wait(2.0)],
        [*heat, *fill],
    ]
    run = played(task, plans)
    assert run.final("spill").tolist() == [0, 1, 1, 0, 0]
    assert run.final("jug1.bubbling").tolist() == [1, 1, 1, 1, 0]
    assert run.final("jug1.water")[2] == task.values["Water.brim"]
    assert run.success.tolist() == [True] + [False] * 4
    assert boil.CONSTANTS["Water.rate"] / 12 == pytest.approx(0.015)


def test_the_ball_must_be_braked_after_the_ramp():
    task = last("fan")
    unbraked = [call for call in task.solution if call.objects != ("west",)]
    run = played(task, [task.solution, unbraked, [*fan.plan_for(["east"], [3.0, 10.0]), wait(8)]])
    assert run.success.tolist() == [True, False, False]
    assert run.final("ball.z")[2] < 0.05


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", WORLDS)
def test_each_world_is_a_gymnasium_environment(name):
    check_env(gymnasium.make(f"unmodeled/{name.title().replace('-', '')}-v0").unwrapped)


def test_an_environment_rewards_a_solution_and_names_a_wrong_level():
    env, task = gymnasium.make("unmodeled/Balloons-v0", level="test"), last("balloons")
    env.reset(seed=0)
    skills, rewards, steps = env.unwrapped.skills, [], 0
    for call in task.solution:
        index = [skill[:2] for skill in skills].index((call.skill, call.objects))
        pairs = zip(call.arguments, skills[index][2].values(), strict=True)
        shares = [np.interp(value, ends, (-1, 1)) for value, ends in pairs] or [0]
        _, reward, ended, cut, info = env.step({"skill": index, "arguments": np.array(shares)})
        rewards.append(reward)
        steps += len(info["rows"])
    assert rewards == [0] * (len(rewards) - 1) + [1] and ended and not cut
    assert info["steps"] == steps
    with pytest.raises(InputError, match="no level 'tests'"):
        gymnasium.make("unmodeled/Balloons-v0", level="tests")


def test_the_briefest_push_counts_as_a_touch():
    task, rng = blueprint("domino").tasks(0)[0], np.random.default_rng(0)
    pushes = [[Call("push", ("green",), (0.0, far))] for far in rng.uniform(0.035, 0.06, 48)]
    run = roll_out(task.level, task.program, task.values, pushes, start=task.start)
    assert (run.final("green.z") < 0.07).all() and run.touched[0].any(axis=0).all()
