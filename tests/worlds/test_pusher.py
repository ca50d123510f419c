import numpy as np
import pytest

from unmodeled._arm.calls import Call
from unmodeled._errors import InputError
from unmodeled._physics.program import Program
from unmodeled._task.rollouts import roll_out
from unmodeled._worlds.builtin.pusher import CONSTANTS, PHYSICS, level
from unmodeled._worlds.registry import blueprint, make_world


def test_the_puck_follows_half_of_a_move_that_ends_near_it():
    start = level("test", np.array([1.6, 0, 1.1, 0]), np.array([1.8, 0.05]))
    moves = [(0.1, 0), (0.1, 0.1), (0.3, 0), (0.3, 0), (0.3, 0)]
    run = roll_out(start, PHYSICS, CONSTANTS, [[Call("apply", (), move) for move in moves]])
    np.testing.assert_allclose(run["pusher.x"][:, 0], [1.1, 1.2, 1.3, 1.6, 1.9, 2.0])
    np.testing.assert_allclose(run["puck.x"][:, 0], [1.6, 1.6, 1.65, 1.8, 1.95, 2.1])
    np.testing.assert_allclose(run["move.x"][:-1, 0], [x for x, _ in moves])
    assert run.margin[0] == pytest.approx(1)


@pytest.mark.parametrize("seed", range(10))
def test_each_seed_is_solved_by_its_true_physics_and_not_without_it(seed):
    world = make_world("pusher", seed)
    for task in blueprint("pusher").tasks(seed):
        assert all(abs(v / CONSTANTS[name] - 1) <= 0.2 for name, v in task.values.items())
        assert not roll_out(task.level, Program.from_source(), {}, [task.solution]).success[0]
        for call in task.solution:
            assert world.act(call.arguments).steps == 1
        log = world.episode().log
        assert log.columns(log.inputs)[:-1].tolist() == [[*c.arguments] for c in task.solution]
        world.next_level()
    assert world.progress().solved


def test_a_rehearsal_starts_from_the_last_observation():
    world = make_world("pusher")
    seen = world.act((0.2, -0.1)).observation.values
    run = roll_out(
        world.describe(), PHYSICS, {}, [[Call("apply", (), (0.1, 0.1))]] * 2, past=world.episode()
    )
    np.testing.assert_allclose(run.final("pusher.x"), seen["pusher.x"] + 0.1)


def test_the_test_level_is_the_chapters():
    world = make_world("pusher")
    test = world.next_level()
    assert (test.scene, world.progress().budget) == (None, 400)
    assert list(test.readings.values()) == [0, 0, -1, 0]
    assert test.goal.text == "Bring the puck within 0.02 of (0.6, 0.4)."
    with pytest.raises(InputError, match=r"move\.x within -0\.3 to 0\.3"):
        world.act((0.31, 0))


def test_a_wrong_name_offers_the_right_one():
    with pytest.raises(InputError, match="Did you mean 'fan-domino'"):
        make_world("fan_domino")
