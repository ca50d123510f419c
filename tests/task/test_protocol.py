"""Budget, resets, noise, logs and stopping."""

import pickle

import numpy as np
import pytest

from unmodeled._arm.calls import Call
from unmodeled._errors import InputError
from unmodeled._logs.roles import resolve
from unmodeled._simulate.inputs import Inputs
from unmodeled._simulate.rollout import Timetable, rollout
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start
from unmodeled._task.rollouts import roll_out

PICK, PLACE = Call("pick", ("cube",)), Call("place", ("top",), (0.35, 0.0, 0.0, 0.0))


def wait(steps):
    return Call("wait", (), (steps / 12,))


def test_one_budget_pays_for_steps_and_resets_on_every_level(new_world):
    world = new_world(budget=20)
    assert world.act(wait(6)).steps == 6
    assert (world.reset().step, world.observe().row) == (7, 0)
    assert world.next_level().test
    with pytest.raises(InputError, match="cannot be reset"):
        world.reset()
    outcome = world.act(wait(30))
    assert (outcome.steps, outcome.failure) == (13, "the steps ran out")
    with pytest.raises(InputError, match="All 20 steps"):
        world.act(wait(1))
    assert world.next_level() is None
    assert [level.steps for level in world.progress().levels] == [7, 13]
    assert (world.progress().left, world.progress().solved) == (0, False)


def test_noise_is_a_function_of_the_seed_and_the_step(new_world):
    one, two, other = new_world(), new_world(), new_world(seed=1)
    assert one.observe() == one.observe() == two.observe() != other.observe()
    one.act(wait(60))
    for steps in (1, 20, 39):
        two.act(wait(steps))
    log = one.episode().log
    np.testing.assert_array_equal(log.values, two.episode().log.values)
    for parts, sigma in (("xyz", 0.002), (("roll", "pitch", "yaw"), 0.01)):
        spread = log.columns(tuple(c for c in log.channels if c.part in parts and c.part)).std(0)
        assert spread.mean() == pytest.approx(sigma, rel=0.1)
    assert not any(channel.part.startswith(("v", "w", "speed")) for channel in log.channels)


@pytest.mark.parametrize(
    ("action", "poses", "message"),
    [
        (Call("pik", ("cube",)), {}, "Did you mean 'pick'"),
        (Call("pick", ("table",)), {}, "takes cube or beam"),
        (Call("wait"), {}, "seconds"),
        (Call("wait", (), (np.nan,)), {}, "Keep seconds within"),
        (Call("place", ("top",), (0.4, 0.5, 0, 0)), {}, "Keep y within -0.4 to 0.4 m"),
        ((0.1, 0.1), {}, "no skill 'apply'"),
        (PICK, {"cub": np.ones(7)}, "Did you mean 'cube'"),
        (PICK, {"cube": np.ones(3)}, "seven numbers"),
    ],
)
def test_a_forbidden_request_is_explained_and_free(new_world, action, poses, message):
    world = new_world()
    with pytest.raises(InputError, match=message):
        world.act(action, poses)
    assert world.progress().steps == 0
    assert not world.episode().events


def test_a_log_replays_its_episode(new_world, nothing):
    world = new_world()
    for call in (PICK, PLACE, Call("press", ("lamp",))):
        assert not world.act(call).failure
    episode, level = world.episode(), world.describe()
    kinds = [event.kind for event in episode.events if event.kind not in ("start", "end")]
    assert kinds in (
        ["touch", "grasp", "leave", "release", "solved", "on"],
        ["touch", "grasp", "leave", "solved", "release", "on"],
    )
    log, system = episode.log, level.with_arm(nothing)
    for channel in log.channels:
        assert (
            channel.name == "lamp" or resolve(channel.name, system.scene.names).key == channel.key
        )
    inputs = Inputs.of([(log.time, log.columns(log.inputs))], system.dt)
    rows = [Timetable(log.time, system.dt)]
    replay = rollout(Simulator(system, 1), inputs, rows, [1], log.measured)[0][..., 0]
    np.testing.assert_allclose(replay[-9:].T, log.columns(log.measured)[:, -9:], atol=1e-5)
    np.testing.assert_allclose(replay[:3].T, log.columns(log.measured)[:, :3], atol=0.008)

    before, after = episode.without_arm()
    at = {event.kind: event.row for event in episode.events}
    assert (len(before.time), after.time[0]) == (at["touch"], pytest.approx(at["leave"] / 12))
    assert [channel.name for channel in after.inputs] == ["lamp"]
    assert world.reset().solved is False
    assert world.progress().levels[0].solved


def test_all_that_crosses_the_boundary_is_plain_data(new_world):
    world = new_world()
    for value in (world.describe(), world.act(wait(1)), world.progress(), world.describe().offers):
        assert pickle.loads(pickle.dumps(value)) == value
    assert pickle.loads(pickle.dumps(world.episode())).last == world.observe()


def test_a_watcher_sees_each_step_and_may_stop_a_grasp_half_made(new_world):
    world, seen = new_world(), []

    def watch(now):
        seen.append(now.row)
        return bool(now.touched)

    outcome = world.act(PICK, watch=watch)
    assert outcome.stopped and not outcome.failure and not outcome.observation.hand.held
    assert seen == list(range(1, outcome.steps + 1))
    world.act(Call("press", ("lamp",)))
    np.testing.assert_allclose(world.observe().pose("cube")[:3], (0.45, -0.2, 0.025), atol=0.01)
    with pytest.raises(InputError, match="A skill is running"):
        world.act(wait(5), watch=lambda _: world.reset())
    assert not world.act(PICK).failure


@pytest.mark.parametrize("sketch", [False, True])
def test_a_rehearsal_takes_over_from_the_middle_of_an_episode(
    new_world, nothing, true_poses, sketch
):
    world = new_world()
    world.act(Call("press", ("lamp",)))
    world.act(PICK, true_poses)
    world.act(wait(3))
    now = world.observe()
    poses = {**true_poses, "cube": true_poses["cube"].copy()}
    poses["cube"][2] += now.hand.command[2] - now.hand.hang
    start = Start(np.concatenate(list(poses.values())), np.zeros(24))
    plans, past = [[PLACE]], world.episode()
    run = roll_out(past.level, nothing, {}, plans, start=start, past=past, kinematic=sketch)
    outcome = world.act(PLACE, poses)
    assert run.success[0] and outcome.observation.solved
    assert run.steps[0] == outcome.steps
    assert (run["lamp"] == 1).all()
    assert run.final("cube.x")[0] == pytest.approx(0.35, abs=0.002)


def test_a_rehearsal_may_start_from_a_snapshot(bench, nothing):
    sim = Simulator(bench.system(nothing), 1)
    sim.engine.state["qpos"][0, 1] = 0.01
    plans = [[wait(4)], [wait(30)], []]
    run = roll_out(bench, nothing, {}, plans, start=sim.snapshot())
    assert run.steps.tolist() == [4, 30, 0]
    assert run.failures == ("", "", "")
    np.testing.assert_allclose(run.margin[:2], 0.8, atol=1e-6)


def test_any_sample_of_any_offer_is_a_legal_call(bench, nothing):
    random = np.random.default_rng(0)
    plans = [
        [
            *([PICK] if offer.needs == "full" else []),
            offer.call(random.random(len(offer.arguments))),
        ]
        for offer in bench.offers
    ]
    run = roll_out(bench, nothing, {}, plans, kinematic=True)
    assert np.isfinite(run.margin).all()
    assert run.failures.count("") > len(plans) / 2
