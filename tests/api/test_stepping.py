"""How inputs go between rows, and how finely a model is stepped: by the evidence or by the user."""

import numpy as np
import pytest
from scipy import signal

import unmodeled

RESONANCE = """
from unmodeled import Hidden, Mechanism, Param

class Resonance(Mechanism):
    frequency, damping = Param(55.0, low=0), Param(0.15, low=0)
    rate = Hidden(0.0)

    def step(self, sim):
        y, w = sim.reading("y"), self.frequency
        pull = w**2 * (sim.input("u") - y.value) - 2 * self.damping * w * self.rate
        self.rate = self.rate + sim.dt * pull
        y.change(self.rate)
"""
FINE = 50


def fitted(folder, *, smooth, **options):
    time, rng = np.arange(600 * FINE) * 0.01 / FINE, np.random.default_rng(0)
    u = np.sin(np.outer(time, rng.uniform(10, 90, 12))).sum(axis=1)
    u = u if smooth else u[::FINE].repeat(FINE)
    y = signal.lsim(([3600], [1, 12, 3600]), u, time)[1] + rng.normal(0, 0.02, len(u))
    table = np.column_stack([time, u, y])[::FINE]
    np.savetxt(folder / "log.csv", table, delimiter=",", header="time,u,y", comments="")
    (folder / "own.py").write_text(RESONANCE)
    given = {"inputs": ["u"], "start_from": folder / "own.py", "search": False}
    return unmodeled.learn(folder / "log.csv", **given, **options)


@pytest.mark.parametrize("smooth", [True, False])
def test_the_evidence_tells_a_sampled_signal_from_a_command(tmp_path, smooth):
    fitted(tmp_path, smooth=smooth, out=tmp_path / "model")
    model = unmodeled.load(tmp_path / "model")
    assert model.stepping["interpolated"] == ["u"] * smooth
    assert model.stepping["step"] < 0.01
    assert model.parameters["Resonance.frequency"].median == pytest.approx(60, rel=0.02)
    assert model.predict(tmp_path / "log.csv").errors["y"].model < 0.05


def test_the_user_overrules_the_evidence(tmp_path):
    stepping = fitted(tmp_path, smooth=True, hold=["u"], substeps=3).stepping
    assert (stepping["interpolated"], stepping["step"]) == ([], pytest.approx(0.01 / 3))
    assert fitted(tmp_path, smooth=False, interpolate=["u"]).stepping["interpolated"] == ["u"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"hold": ["v"]}, "v"), ({"hold": ["u"], "interpolate": ["u"]}, "u"), ({"substeps": 0}, "1")],
)
def test_a_wish_that_cannot_be_met_is_refused(tmp_path, options, cause):
    with pytest.raises(unmodeled.InputError, match=cause):
        fitted(tmp_path, smooth=True, **options)


@pytest.mark.parametrize(
    ("times", "cause"),
    [([0, 0.01, 0.02, 0.03, 1e9], "clock jumps"), (range(0, 10**6, 10**5), "steps")],
)
def test_a_log_that_would_take_for_ever_is_refused(tmp_path, times, cause):
    (tmp_path / "log.csv").write_text("time [s],j.pos\n" + "".join(f"{t},0\n" for t in times))
    body = '<body><joint name="j"/><geom size="1"/></body>'
    (tmp_path / "scene.xml").write_text(f"<mujoco><worldbody>{body}</worldbody></mujoco>")
    with pytest.raises(unmodeled.InputError, match=cause):
        unmodeled.learn(tmp_path / "log.csv", scene=tmp_path / "scene.xml")
