"""Jitter in the stamps alone is taken out, and jitter in the sampling is kept."""

import numpy as np
import pytest

import unmodeled
from unmodeled._logs.jitter import steady_times

SCENE = """<mujoco><option timestep="0.001" integrator="RK4"/><worldbody><body name="b">
<joint name="j" type="slide" axis="1 0 0" stiffness="30"/><geom size="0.05" mass="1"/>
</body></worldbody></mujoco>"""
NOISE = 2e-4


def swing(path, rng, *, sampled_late):
    ticks = np.delete(np.arange(300) * 0.02, [40, 170, 171])
    stamps = ticks + np.append(0, rng.normal(0, 0.001, len(ticks) - 1))
    true = 0.3 * np.cos(6 * (stamps if sampled_late else ticks))
    table = np.column_stack([stamps, rng.normal(true, NOISE)])
    np.savetxt(path, table, delimiter=",", header="time,j.pos", comments="")
    return stamps, true


@pytest.mark.parametrize("sampled_late", [False, True])
def test_a_swing_is_forecast_to_its_noise_either_way(tmp_path, sampled_late):
    rng = np.random.default_rng(0)
    (tmp_path / "scene.xml").write_text(SCENE)
    swing(tmp_path / "a.csv", rng, sampled_late=sampled_late)
    stamps, true = swing(tmp_path / "b.csv", rng, sampled_late=sampled_late)
    unmodeled.learn(tmp_path / "a.csv", scene=tmp_path / "scene.xml", out=tmp_path / "model")
    model = unmodeled.load(tmp_path / "model")
    assert not model.mechanisms
    assert model.noise["j.pos"] == pytest.approx(NOISE, rel=0.2)
    assert any("evenly spaced" in warning for warning in model.warnings) != sampled_late
    (made,) = model.predict(tmp_path / "b.csv", after=1).forecasts
    assert made.time == pytest.approx(stamps)
    assert np.std(made.median["j.pos"] - true) < NOISE


def test_times_that_are_even_or_follow_no_clock_stay():
    assert steady_times(np.arange(100) * 0.01) is None
    assert steady_times(np.random.default_rng(0).exponential(0.01, 400).cumsum()) is None
