"""The empirical correction, with no formula found before it."""

from itertools import islice

import numpy as np
import pytest

import unmodeled
from unmodeled._discover import learn
from unmodeled._discover.empirical.network import Network, descent
from unmodeled._discover.empirical.states import States
from unmodeled._discover.search.descent import Descent

CART = """
<mujoco><option timestep="0.02"/>
  <worldbody><body name="cart">
    <joint name="rail" type="slide" axis="1 0 0" damping="1" stiffness="2"/>
    <geom size="0.05" mass="0.5"/>
  </body></worldbody>
  <actuator><motor name="push" joint="rail"/></actuator>
</mujoco>"""


@pytest.fixture
def learned(lab, monkeypatch):
    """From four logs of a cart on which a `force(data)` acts, with a fifth log."""
    monkeypatch.setattr(Descent, "improve", Descent.give_up)
    monkeypatch.setattr(learn, "chosen", lambda plain, *_: (plain, ()))

    def from_logs(force):
        def act(model, data, inputs):
            data.ctrl[0], data.qfrc_applied[0] = inputs["push"], force(data)

        pushes = ({"push": lab.steps(200, -1, 1)} for _ in range(5))
        *logs, unseen = (
            lab.log(0.04, u, {"rail.pos": lab.run(CART, u, act, 200)[0]}, 0.001) for u in pushes
        )
        return unmodeled.learn(logs, scene=lab.write("scene.xml", CART)), unseen

    return from_logs


def test_it_learns_a_force_of_two_signals_and_is_stored(learned, lab):
    model, unseen = learned(lambda data: 0.4 * np.cos(5 * data.qpos[0] + 3 * data.qvel[0]))
    assert list(model.mechanisms) == ["EmpiricalCorrection"]
    assert "The logs had rail.pos from" in " ".join(model.source.split())
    model.save(lab.folder / "model")
    error = unmodeled.load(lab.folder / "model").predict(unseen, after=0.2).errors["rail.pos"]
    assert error.model < error.bare / 10


def test_it_learns_a_hidden_state_with_a_law_of_its_own(learned):
    warmth = np.zeros(1)

    def force(data):
        warmth[0] = bool(data.time) * (warmth[0] + 0.01 * (4 * data.ctrl[0] ** 2 - warmth[0] ** 2))
        return 0.8 * warmth[0]

    model, unseen = learned(force)
    assert "2 hidden states" in " ".join(model.source.split())
    error = model.predict(unseen, after=0.2).errors["rail.pos"]
    assert error.model < error.bare / 3


def test_it_does_not_follow_a_random_disturbance(learned, lab):
    model, _ = learned(lambda _: lab.rng.normal(0, 0.2))
    assert not model.mechanisms


def states(lab, seconds, rows=7):
    """For two logs."""
    intervals = np.where(np.arange(rows) % (rows // 2 + 1), 0.01, 0)
    return States.drawn(np.array([0, 2]), intervals, np.array(seconds), lab.rng)


def test_the_slopes_reach_back_through_hidden_states_to_the_start_of_each_log(lab):
    own, x = states(lab, [0.5, 2.0], 200), lab.rng.normal(size=(3, 200))
    path, slopes = own.along(x, slopes=True)
    step = 1e-6 * lab.rng.normal(size=len(own.weights))
    change = own.with_weights(own.weights + step).along(x)[0] - path
    assert step @ slopes == pytest.approx(change, abs=0.01 * np.abs(change).max())
    assert not path[:, [0, 101]].any()


def test_the_slopes_are_those_of_the_values(lab):
    network, x = Network.silent(3, states(lab, []), 4, 2, lab.rng), lab.rng.normal(size=(3, 7))
    network = network.with_weights(lab.rng.normal(size=len(network.weights)))
    step = 1e-6 * lab.rng.normal(size=len(network.weights))
    change = network.with_weights(network.weights + step)(x) - network(x)
    assert step @ network.slopes(x) == pytest.approx(change, abs=1e-9)


def test_a_signal_that_does_not_matter_fades(lab):
    x = lab.rng.normal(size=(3, 400))
    wanted = np.sin(2 * x[0]) + 0.5 * x[2] + lab.rng.normal(0, 0.05, 400)
    first, all_ = Network.silent(3, states(lab, []), 6, 1, lab.rng), np.ones(400, bool)
    *_, (network, left) = islice(descent(first, x, -wanted, lambda d: d[0].T, all_, 400), 60)
    assert left.std() < 0.07
    sizes = np.abs(network.inner[:, 1:]).max(axis=0)
    assert sizes[1] < min(sizes[0], sizes[2]) / 5
