"""Learn the fan from its shared case, plan to three marks, and replay on plain MuJoCo."""

import mujoco
import numpy as np
import pytest

import unmodeled

FORCE, REACH, LAG, FRICTION, NOISE = 0.11, 0.7, 0.6, 0.18, 0.003


def blow(scene, start, times, levels):
    """The true world of the case's description. Gives the puck's last position and speed."""
    model = mujoco.MjModel.from_xml_path(str(scene))
    model.geom_friction[:, 0] = FRICTION
    data, step, wind = mujoco.MjData(model), model.opt.timestep, 0.0
    data.qpos[0] = start
    for time in np.arange(times[0], times[-1], step):
        wind += (levels[np.searchsorted(times, time, side="right") - 1] - wind) * step / LAG
        data.xfrc_applied[model.body("puck").id, 0] = FORCE * wind * np.exp(-data.qpos[0] / REACH)
        mujoco.mj_step(model, data)
    return data.qpos[0], np.linalg.norm(data.qvel[:3])


def test_plans_stop_the_puck_at_three_marks(cases, tmp_path):
    scene, rng = cases / "gust/scene.xml", np.random.default_rng(0)
    logs = sorted((cases / "gust/train").iterdir())
    model = unmodeled.learn(logs, scene=scene, inputs=["fan"], effort=0.5)
    for start, mark in ((0.12, 0.3), (0.2, 0.5), (0.15, 0.7)):
        rows = [
            f"{0.04 * i:.2f},0,{rng.normal(start, NOISE)},{rng.normal(0, NOISE)}" for i in range(10)
        ]
        (log := tmp_path / "now.csv").write_text("\n".join(["time,fan,puck.x,puck.y", *rows]))
        plan = model.plan(log, goal=f"abs(puck.x - {mark}) < 0.03 and puck.speed < 0.01", horizon=5)
        x, speed = blow(scene, start, plan.time, plan.inputs["fan"])
        print(f"mark {mark}: stopped at {x:.4f}, with a forecast chance of {plan.success:.0%}")
        assert x == pytest.approx(mark, abs=0.03)
        assert speed < 0.01
        assert plan.success > 0.8
