"""`Model.env`."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import unmodeled.envs  # noqa: F401

START = {"cart.x": 0, "heat": 2}


def test_one_follows_the_truth_and_rewards_the_goal(cart):
    model, _, inputs, clean = cart
    env = model.env("cart.x > 0.1", horizon=1.98, start=START)
    check_env(env, skip_render_check=True)
    env.reset(seed=0)
    seen, rewards, _, cut, _ = zip(
        *map(env.step, np.column_stack([*inputs.values()])[:-1]), strict=True
    )
    assert np.abs(seen - clean[1:]).max() < 0.01 and cut == (False,) * 98 + (True,)
    assert np.mean(np.array(rewards) == (clean[1:, 0] / 1.1 > 0.1)) > 0.97
    assert len({env.reset()[1]["draw"] for _ in range(5)}) > 1


def test_in_a_vector_one_ends_and_is_reset_alone(cart):
    def run(push):
        envs = cart[0].env(
            lambda now: now["cart.vx"],
            horizon=9,
            keep="cart.x < 0.1",
            start=START,
            watch=["cart.vx"],
            num_envs=2,
        )
        envs.reset(seed=0)
        return map(
            np.array, [*zip(*(envs.step([[push, 0], [-1, 1]]) for _ in range(30)), strict=True)][:3]
        )

    (seen, rewards, ended), (calm, *_) = run(2), run(0)
    (last,) = np.flatnonzero(ended[:, 0])
    assert not ended[:, 1].any() and rewards[last, 0] > 0.3 and rewards[last + 1, 0] == 0
    assert seen[last + 1, 0] == pytest.approx([0, 2], abs=0.005)
    assert seen[:, 1] == pytest.approx(calm[:, 1], abs=0.01)


def test_what_has_no_place_in_another_scene_is_named(cart, tmp_path):
    model, folder, *_ = cart
    (scene := tmp_path / "s.xml").write_text(
        (folder / "scene.xml").read_text().replace("cart", "wagon")
    )
    with pytest.warns(UserWarning, match="no place for Fan"):
        assert "Fan" in model.env("heat > 3", horizon=1, scene=scene).left_out


def test_a_world_runs_under_make_vec():
    envs = gymnasium.make_vec("unmodeled/Pusher-v0", num_envs=2, vectorization_mode="sync")
    envs.reset(seed=0)
    envs.action_space.seed(0)
    seen, *_, info = envs.step(envs.action_space.sample())
    assert all((rows[-1] == own).all() for rows, own in zip(info["rows"], seen, strict=True))
