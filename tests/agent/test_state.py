import mujoco
import numpy as np
import pytest

from unmodeled._agent.measurements import measured_poses
from unmodeled._agent.state_estimate import belief_state
from unmodeled._arm.calls import Call
from unmodeled._estimate.episodes.rest import steady_rows
from unmodeled._task.level import compiled
from unmodeled._worlds.blueprint import roll_out
from unmodeled._worlds.registry import blueprint

WAIT = Call("wait", (), (2.0,))


def drawn(world, belief):
    return belief_state(world.episode(), belief, 24, np.random.default_rng(1), known=True)


def test_rest_begins_after_the_last_change():
    rows = np.random.default_rng(0).normal(size=(3, 40))
    assert steady_rows(rows) == 40
    rows[1, :25] += 8
    assert steady_rows(rows) == 15


def test_rows_at_rest_are_pooled(windy, world_of):
    world = world_of(windy[0])
    world.act(Call("wait", (), (5.0,)))
    true = windy[0].start.qpos.reshape(2, 7)
    for seen, pose in zip(measured_poses(world.episode()).values(), true, strict=True):
        assert seen.resting
        assert seen.error[0] == pytest.approx(0.003 / np.sqrt(61))
        assert np.abs(seen.pose[:3] - pose[:3]).max() < 0.0015


def test_every_draw_from_one_noisy_row_is_a_possible_scene(windy, world_of, knowing):
    world = world_of(windy[0])
    draws = drawn(world, knowing(windy[0]))
    qpos = draws.groups[0].state.parts["engine"]["qpos"].T
    assert 0.0015 < qpos[:, 0].std() < 0.006
    model = compiled(windy[0].level.bare_scene).model
    data = mujoco.MjData(model)
    for state in qpos:
        data.qpos = state
        mujoco.mj_forward(model, data)
        assert data.ncon >= 2
        assert data.contact.dist.min() > -0.0005
    left_alone = draws.roll_out([[WAIT]], draws.some(24))
    for channel in draws.features.plain:
        assert np.ptp(left_alone[channel], axis=0).max() < 0.002


def test_draws_carry_the_hidden_state_and_the_motion_of_a_fall(windy, world_of, knowing):
    task, world = windy[0], world_of(windy[0])
    for call in task.solution[:-1]:
        world.act(call)
    world.act(WAIT, watch=lambda now: abs(now.values["domino1.pitch"]) > 0.3)
    assert not measured_poses(world.episode())["domino1"].resting
    draws = drawn(world, knowing(task))
    (level,) = draws.groups[0].state.parts["hidden"].values()
    on = world.episode().log.columns(task.level.bare_channels[:1])[:-1].sum() / 12
    np.testing.assert_allclose(level, 1 - np.exp(-on / task.values["Wind.lag"]), atol=0.03)
    true = roll_out(task, [task.solution], with_the_arm=True)
    ends = draws.roll_out([[WAIT]], draws.some(24)).final("domino1.x")
    assert np.median(ends) == pytest.approx(true.final("domino1.x")[0], abs=0.015)


def test_no_search_sees_the_draws_that_judge_it(windy, world_of, knowing):
    draws = drawn(world_of(windy[0]), knowing(windy[0]))
    searched, judged = (
        set(draws.half(i).groups[0].state.parts["values"]["Wind.force"]) for i in (0, 1)
    )
    assert len(searched) == len(judged) == 12
    assert not searched & judged


def test_a_body_that_hovers_at_rest_stays_up(told):
    task = blueprint("balloons").tasks(0)[0]
    (tools := told(task)).act([*task.solution, Call("wait", (), (4.0,))])
    name = f"{task.level.things[0].name}.z"
    ends = tools.rehearse([Call("wait", (), (0.1,))], sketch=True).ends
    assert ends[name][1] == pytest.approx(tools.episode().columns[name][-12:].mean(), abs=0.02)
