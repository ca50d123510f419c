"""Forces on a ball that lies still until something is switched on. MuJoCo alone makes the logs."""

import mujoco
import numpy as np
import pytest

import unmodeled

SCENE = """<mujoco><option timestep="0.02"/><worldbody>
  <geom type="plane" size="2 2 0.1"/><site name="mat" pos="0.45 0 0.04"/>
  <body name="ball" pos="0 0 0.04"><freejoint/><geom size="0.04" mass="0.01"/></body>
</worldbody></mujoco>"""
MAT = np.array([0.45, 0, 0.04])


def learned(folder, force, runs):
    """Each run has a start, and by input the seconds between which it is on."""
    (scene := folder / "scene.xml").write_text(SCENE)
    model, rng, paths = mujoco.MjModel.from_xml_string(SCENE), np.random.default_rng(0), []
    inputs = sorted({name for _, times in runs for name in times})
    for start, times in runs:
        data, rows = mujoco.MjData(model), []
        data.qpos[:2] = start
        for step in range(600):
            on = {n: float(n in times and times[n][0] <= step / 50 < times[n][1]) for n in inputs}
            if step % 4 == 0:
                rows.append([step / 50, 0, *on.values(), *rng.normal(data.qpos[:3], 0.003)])
            data.xfrc_applied[1, :3] = force(data.qpos[:3], data.qvel[:3], **on)
            mujoco.mj_step(model, data)
        header = ",".join(["time", "ball.is_held", *inputs, "ball.x", "ball.y", "ball.z"])
        paths.append(folder / f"{len(paths)}.csv")
        np.savetxt(paths[-1], rows, delimiter=",", header=header, comments="")
    given = {"inputs": ["ball.is_held", *inputs], "fix": {"body.ball.mass": 0.01}, "effort": 0.45}
    return unmodeled.learn(paths, scene=scene, **given)


def medians(model, unit):
    return sorted(found.median for found in model.parameters.values() if found.unit == unit)


def test_a_mat_that_stops_a_ball_under_a_blower_is_dry_friction_within_its_radius(tmp_path):
    def force(place, velocity, blower):
        wind, most = np.array([6e-4 * blower, 0, 0]), 2e-3 * (np.linalg.norm(place - MAT) < 0.12)
        to_stop = -wind - 0.5 * velocity
        return wind + to_stop * min(1, (1.5e-4 + most) / (np.linalg.norm(to_stop) + 1e-12))

    starts = (0, 0), (0.2, 0.05), (-0.2, 0.3), (0.1, -0.08)
    runs = [(start, {"blower": (2, end)}) for start, end in zip(starts, (12, 9, 5, 5), strict=True)]
    model = learned(tmp_path, force, runs)
    assert not model.unexplained and "ball.resist(" in model.source
    assert medians(model, "m") == pytest.approx([0.12], abs=0.015)
    assert medians(model, "N") == pytest.approx([1.5e-4, 6e-4, 2e-3], rel=0.25)


def test_jets_that_hold_a_ball_aloft_share_one_field(tmp_path):
    def force(place, velocity, small, large):
        return (0.15 * small + 0.25 * large) * (1 - place[2] / 0.9) * np.eye(3)[2] - 0.04 * velocity

    orders = ("small", "large"), ("large", "small"), ("large",)
    runs = [((0, 0), {n: (2 + 5 * i, 12) for i, n in enumerate(order)}) for order in orders]
    model = learned(tmp_path, force, runs)
    assert medians(model, "m") == pytest.approx([0.9], rel=0.05)
    assert medians(model, "N") == pytest.approx([0.15, 0.25], rel=0.05)
