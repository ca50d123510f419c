"""Tracking a live episode, against the exact Kalman filter and against a known truth."""

import mujoco
import numpy as np
import pytest

import unmodeled
from benchmarks.mystery.folder import write_table

OVEN = """\
from unmodeled import Hidden, Mechanism


class Oven(Mechanism):
    heat = Hidden(0.0, spread=2)

    def step(self, sim):
        sim.reading("y").change(self.heat)
        self.heat += sim.dt * (sim.input("u") - 0.2 * self.heat)
"""
RAIL = """<mujoco><option timestep="0.005"/><worldbody><body name="cart">
<joint name="rail" type="slide" axis="1 0 0" damping="1"/><geom size="0.1" mass="1"/></body>
</worldbody><actuator><motor name="push" joint="rail"/></actuator></mujoco>"""
STEP, NOISE = np.array([[1, 0.1], [0, 0.98]]), 0.3


def oven_states(u, start):
    states = [np.array(start, float)]
    for value in u[:-1]:
        states.append(STEP @ states[-1] + [0, 0.1 * value])
    return np.array(states)


@pytest.fixture(scope="module")
def oven(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("oven"), np.random.default_rng(0)
    u = rng.uniform(-1, 1, 8).repeat(10)
    y = oven_states(u, [0, 1])[:, 0] + rng.normal(0, NOISE, 80)
    write_table(folder / "log.csv", {"time": np.arange(80) / 10, "u": u, "y": y})
    (folder / "oven.py").write_text(OVEN)
    options = {"inputs": ["u"], "noise": {"y": NOISE}, "search": False}
    return unmodeled.learn(folder / "log.csv", start_from=folder / "oven.py", **options)


def test_a_hidden_state_narrows_as_the_exact_filter_does(oven):
    """It is not the same filter: heavy tails make it trust a far row less."""
    offsets, widths = [], []
    for rng in map(np.random.default_rng, range(6)):
        u = rng.uniform(-1, 1, 4).repeat(10)
        y = oven_states(u, [2, -1.5])[:, 0] + rng.normal(0, NOISE, 40)
        tracker, mean, cov = oven.track(), np.zeros(2), np.diag([1e4, 4.0])
        for row in range(40):
            gain = cov[:, 0] / (cov[0, 0] + NOISE**2)
            mean, cov = mean + gain * (y[row] - mean[0]), cov - np.outer(gain, cov[0])
            heat = tracker.update(100 + row / 10, {"U": u[row], "y": y[row]})["Oven.heat"]
            if row in (15, 39):
                offsets.append((heat.median - mean[1]) / np.sqrt(cov[1, 1]))
                widths.append((heat.hi - heat.lo) / 3.29 / np.sqrt(cov[1, 1]))
            mean, cov = STEP @ mean + [0, 0.1 * u[row]], STEP @ cov @ STEP.T
    assert np.abs(offsets).mean() < 0.35
    assert widths == pytest.approx(np.ones(12), abs=0.25)


def test_an_unmeasured_velocity_is_followed_through_gaps_outliers_and_uneven_rows(tmp_path):
    engine, rng = mujoco.MjModel.from_xml_string(RAIL), np.random.default_rng(0)

    def episode(speed):
        state, rows = mujoco.MjData(engine), []
        state.qvel[0] = speed
        for push in rng.uniform(-2, 2, 8).repeat(10):
            rows.append([state.time, push, state.qpos[0] + rng.normal(0, 0.003), state.qvel[0]])
            state.ctrl[0] = push
            mujoco.mj_step(engine, state, nstep=int(rng.integers(5, 12)))
        return np.array(rows)

    log = dict(zip(("time", "push", "cart.x"), episode(0).T, strict=False))
    write_table(tmp_path / "log.csv", log)
    (tmp_path / "scene.xml").write_text(RAIL)
    model = unmodeled.learn(tmp_path / "log.csv", scene=tmp_path / "scene.xml", search=False)
    tracker, misses = model.track(watch="cart.vx"), []
    for row, (time, push, x, speed) in enumerate(episode(0.7)):
        x = None if 30 < row < 40 else x + 0.5 * (row == 50)
        found = tracker.update(time, {"push": push, "cart.x": x})["cart.vx"]
        misses.append(abs(found.median - speed))
    # Differences of neighbouring rows would be off by 0.1.
    assert max(misses[15:]) < 0.02


@pytest.mark.parametrize(
    ("time", "row", "cause"),
    [
        (0, {"u": 0}, "after the last row's"),
        (1, {"yy": 0}, "no channel 'yy'"),
        (1, {"y": "hot"}, "Give a number"),
    ],
)
def test_a_bad_row_is_refused_and_changes_nothing(oven, time, row, cause):
    tracker, other = oven.track(), oven.track()
    for each in (tracker, other):
        each.update(0, {"u": 1, "y": 0})
    with pytest.raises(unmodeled.InputError, match=cause):
        tracker.update(time, row)
    assert tracker.update(0.1, {"y": 0.1}) == other.update(0.1, {"y": 0.1})


def test_the_first_row_needs_its_inputs(oven):
    with pytest.raises(unmodeled.InputError, match="no value for the input u"):
        oven.track().update(0, {"y": 0})
