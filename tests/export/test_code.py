"""Exported code in each simulator, against the truth in plain MuJoCo."""

import runpy
import subprocess
import sys

import numpy as np
import pytest

import unmodeled

WITHOUT_US = (
    "import runpy, sys; sys.modules['unmodeled'] = None; sys.argv = sys.argv[1:]; "
    "sys.path.insert(0, '.'); runpy.run_path(sys.argv[0], run_name='__main__')"
)


def replayed(model, folder, log, target="mujoco", **options):
    model.export(folder, to=target, **options)
    command = [sys.executable, "-c", WITHOUT_US, "replay.py", log, "out.csv"]
    subprocess.run(command, cwd=folder, check=True)
    return np.loadtxt(folder / "out.csv", delimiter=",", skiprows=1)[:, 1:]


def test_a_replay_needs_only_mujoco_and_follows_the_truth(cart, tmp_path):
    model, folder, _, clean = cart
    assert np.abs(replayed(model, tmp_path, folder / "clean.csv", draws=40) - clean).max() < 0.002
    header, *rows = (tmp_path / "draws.csv").read_text().splitlines()
    forces = np.loadtxt(rows, delimiter=",")[:, header.split(",").index("Fan.force")]
    fitted = model.parameters["Fan.force"]
    assert len(forces) == 40 and fitted.lo < np.median(forces) < fitted.hi and forces.std() > 0


def halved(physics):
    """The best fit, and that with half the fan's force."""
    draws = np.array([[*physics["BEST"].values()]] * 2)
    draws[1, [*physics["BEST"]].index("Fan.force")] /= 2
    return draws


def test_mjx_has_a_draw_for_each_environment_and_resets_one_alone(cart, tmp_path):
    jax = pytest.importorskip("jax")
    model, _, inputs, clean = cart
    model.export(tmp_path, to="mjx")
    physics = runpy.run_path(str(tmp_path / "physics.py"))
    scene, data = physics["load"]()
    fresh = jax.vmap(lambda draw: physics["reset"](scene, data, draw, {"heat": 2}))(halved(physics))

    def episode(state):
        def step(now, given):
            given = given[:1], given[1:]
            return physics["step"](scene, now, *given), physics["measure"](scene, now, *given)

        return jax.lax.scan(step, state, np.column_stack([*inputs.values()]).repeat(4, axis=0))

    states, seen = jax.jit(jax.vmap(episode))(fresh)
    assert np.abs(seen[0, ::4] - clean).max() < 0.002 < 0.05 < np.abs(seen[1, ::4] - clean).max()
    states = jax.vmap(physics["reset_where"])(np.array([False, True]), fresh, states)
    assert states.ticks.tolist() == [400, 0] and states.data.qpos[1] == 0 != states.data.qpos[0]


def test_warp_has_a_draw_for_each_world_and_resets_one_alone(cart, tmp_path):
    pytest.importorskip("mujoco_warp")
    model, _, inputs, clean = cart
    model.export(tmp_path, to="warp")
    module = runpy.run_path(str(tmp_path / "physics.py"))
    physics, seen = module["Physics"](2), []
    physics.reset(draws=halved(module), readings={"heat": 2})
    for motor, vent in zip(*inputs.values(), strict=True):
        physics.command.fill_(float(motor))
        physics.inputs.fill_(float(vent))
        seen.append(physics.measure().numpy().copy())
        for _ in range(4):
            physics.step()
    errors = np.abs(np.swapaxes(seen, 0, 1) - clean).max(axis=(1, 2))
    assert errors[0] < 0.002 < 0.05 < errors[1]
    physics.reset([False, True])
    qpos = physics.data.qpos.numpy()
    assert physics.ticks.numpy().tolist() == [400, 0] and qpos[1] == 0 != qpos[0]


def test_another_scene_takes_the_model_by_names_and_lists_the_rest(cart, tmp_path):
    model, folder, _, clean = cart
    ball = '<body name="ball" pos="0 3 0"><freejoint/><geom size="0.1"/></body>'
    text = (folder / "scene.xml").read_text()
    (scene := tmp_path / "more.xml").write_text(text.replace("<worldbody>", f"<worldbody>{ball}"))
    played = replayed(model, tmp_path / "more", folder / "clean.csv", scene=scene)
    assert np.abs(played - clean).max() < 0.002
    scene.write_text(text.replace('"cart"', '"wagon"'))
    lost = model.export(tmp_path / "other", to="mujoco", scene=scene).left_out
    assert {"Fan", "Stretched", "body.cart.mass"} <= {*lost} and "Late" not in lost


@pytest.mark.parametrize(
    ("step", "target", "cause"),
    [
        ("if float(sim.joint('j').pos[0]) > 0: pass", "mujoco", "Odd cannot be exported"),
        ("sim.joint('j').drive(1.0 * sim.body('b').touching())", "mjx", "Odd senses the contacts"),
    ],
)
def test_what_a_target_cannot_do_is_refused_by_name(given, tmp_path, step, target, cause):
    body = '<body name="b"><joint name="j"/><geom size="1"/></body>'
    scene = f"<mujoco><worldbody>{body}</worldbody></mujoco>"
    model = given(
        scene, f"class Odd(Mechanism):\n    def step(self, sim):\n        {step}", {"j.pos": 0}
    )
    with pytest.raises(unmodeled.InputError, match=cause):
        model.export(tmp_path / "out", to=target)
    assert not (tmp_path / "out").exists()
