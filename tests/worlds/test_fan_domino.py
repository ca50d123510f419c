from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from unmodeled._arm.calls import Call
from unmodeled._arm.cell import Region
from unmodeled._arm.skills import SKILLS
from unmodeled._physics.program import Program
from unmodeled._simulate.check import check_program
from unmodeled._task.rollouts import roll_out
from unmodeled._task.simulated import SimulatedWorld, Task
from unmodeled._worlds.builtin.fan_domino import (
    CONSTANTS,
    GREEN,
    GREY,
    GUST,
    PHYSICS,
    FanDomino,
    gust,
    level,
    plan_for,
    standing,
)

tasks = cache(FanDomino().tasks)


def nominal(name="test", target=GREEN, distance=0.51):
    return Task(level(name, target, distance, np.random.default_rng(0)), PHYSICS, CONSTANTS)


def test_the_nominal_constants_tell_the_papers_story():
    check_program(nominal().level.system(PHYSICS))
    stands = [{GREY: (0.248, 0, 0)}, *({GREEN: (x, 0, 0)} for x in (0.10, 0.15, 0.251))]
    stands += [{GREY: (a, 0, 0), GREEN: (b, 0, 0)} for a, b in ((0.25, 0.375), (0.33, 0.44))]
    run = gust(nominal(), stands)
    assert run.final(f"{GREY}.x")[0] - 0.248 == pytest.approx(0.105, abs=0.003)
    moved = run.final(f"{GREEN}.x")[1:] - [0.10, 0.15, 0.251, 0.375, 0.44]
    np.testing.assert_allclose(moved, [0.104, 0, 0, 0.102, 0.1], atol=0.005)
    assert run.success.tolist() == [False] * 4 + [True] * 2
    assert set(np.nansum(run["fan"], axis=0)) == {24}


@pytest.mark.parametrize("seed", [0, 1])
def test_the_true_physics_solves_each_level_with_the_arm_from_noisy_poses(seed):
    world = SimulatedWorld(tasks(seed), FanDomino.budget, seed)
    for task in tasks(seed):
        assert not world.observe().solved
        assert [world.act(call).failure for call in task.solution] == [""] * len(task.solution)
        assert world.observe().solved
        world.next_level()
    assert world.progress().solved


def test_neither_the_heavier_domino_alone_nor_the_base_scene_solves_the_test():
    test = tasks(0)[1]
    lane = test.level.cell.regions[0]
    low, high = (lane.low[0], -0.06, -0.8), (lane.high[0], 0.06, 0.8)
    stands = [{GREEN: tuple(pose)} for pose in np.random.default_rng(0).uniform(low, high, (40, 3))]
    assert not gust(test, stands).success.any()
    assert not roll_out(test.level, Program.from_source(), {}, [test.solution]).success[0]


def test_no_shortcut_counts_even_where_the_arm_may_try_it():
    task = nominal()
    anywhere = Region("lane", (0, -0.3, 0), (0.7, 0.3, 0))
    cell = replace(task.level.cell, skills=tuple(SKILLS), regions=(anywhere,))
    lawless = replace(task.level, cell=cell)
    pair = plan_for({GREEN: (0.41, 0, 0), GREY: (0.31, 0, 0)})[:4]
    topple, wait = Call("push", (GREEN,), (0.0, 0.06)), Call("wait", (), (1.5,))
    plans = [
        [*pair, *GUST],
        [*pair[:2], topple, wait, *GUST],
        [*pair, Call("push", (GREY,), (0.0, 0.1)), wait, *GUST],
        [*plan_for({GREEN: (0.41, 0, 0)}), topple, wait],
        [*plan_for({GREEN: (0.445, 0, 0), GREY: (0.33, 0, 0)})],
        [Call("push", (GREEN,), (np.pi / 2, 0.06)), wait, *plan_for({GREEN: (0.51, 0, 0)})],
    ]
    run = roll_out(lawless, PHYSICS, CONSTANTS, plans)
    assert set(run.failures) == {""}
    assert (np.abs(run.final(f"{GREEN}.x") - 0.51) < 0.06).all()
    assert (run.final(f"{GREEN}.z") < 0.016).all()
    assert run.success.tolist() == [True] + [False] * 5


def test_a_rehearsal_remembers_a_gust_that_has_begun():
    train = tasks(0)[0]
    world = SimulatedWorld([train], 1000, 0)
    for call in train.solution[:-2]:
        world.act(call)
    world.act(GUST[0], watch=lambda now: now.values["fan"] == 1)
    options = {"start": standing([{GREY: train.solution[1].arguments[:3]}]), "kinematic": True}
    for past, success in ((world.episode(), True), (None, False)):
        run = roll_out(train.level, PHYSICS, train.values, [GUST[1:]], past=past, **options)
        assert run.success[0] == success


def test_seeds_move_the_constants_and_levels_give_none_away():
    assert tasks(0)[0].values != tasks(1)[0].values
    for task in (*tasks(0), *tasks(1)):
        told = repr(task.level) + task.level.scene
        for name, value in task.values.items():
            assert 0 < abs(value / CONSTANTS[name] - 1) <= 0.2
            assert f"{value:.6f}"[:-1] not in told
        model = task.level.system(Program.from_source()).scene.model
        assert [model.body(name).mass[0] for name in (GREY, GREEN)] == [0.2, 0.2]
        assert not model.opt.wind.any()
        assert (model.qpos0 != task.start.qpos[0])[[0, 1, 7, 8]].all()
        assert not any(word in told for word in ("Wind", "heavier", "lighter"))
