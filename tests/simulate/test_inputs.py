"""Inputs between their rows."""

from dataclasses import replace

import numpy as np
import pytest

from unmodeled._simulate.inputs import Inputs
from unmodeled._simulate.rollout import Timetable, rollout
from unmodeled._simulate.simulator import Simulator


def test_inputs_hold_from_their_row_and_a_step_takes_their_mean():
    inputs = Inputs.of([(np.array([0, 0.25, 0.4]), np.array([[1.0], [3.0], [0.0]]))], 0.1)
    np.testing.assert_allclose(inputs.at(0, np.arange(6))[:, 0], [1, 1, 2, 3, 0, 0])


def test_a_smooth_input_follows_its_signal_and_crosses_a_gap_in_a_line():
    time = np.delete(np.arange(100) * 0.1, range(51, 80))
    inputs = Inputs.of([(time, np.sin(time)[:, None])], 0.01, [True])
    got, fine = inputs.at(0, np.arange(1100))[:, 0], np.arange(1100) * 0.01
    np.testing.assert_allclose(got[:450], np.sin(fine[:450]), atol=1e-4)
    np.testing.assert_allclose(got[500:800], np.interp(fine[500:800], time, np.sin(time)))
    np.testing.assert_allclose(got[990:], np.sin(9.9))


@pytest.mark.parametrize("seed", range(3))
def test_the_compiled_loop_sees_the_same_inputs_even_across_pauses(system, seed):
    rng = np.random.default_rng(seed)
    built = system(None, inputs=["a", "b"], interval=0.01)
    built = replace(built, stepping=replace(built.stepping, interpolated=frozenset("b")))
    times = [np.cumsum([0, *rng.exponential(scale, 40)]) for scale in (0.004, 0.03)]
    inputs = Inputs.of([(t, rng.normal(size=(41, 2))) for t in times], 0.01, built.smooth_inputs)
    steps, pauses = np.arange(150), dict.fromkeys([0, 7, 60], lambda sim: None)
    rows = [Timetable(steps * 0.01, 0.01)] * 2
    seen = rollout(Simulator(built, 3), inputs, rows, [1, 2], built.channels, pauses=pauses)
    for series, table in enumerate(seen):
        np.testing.assert_allclose(table[..., -1].T, inputs.at(series, steps), atol=1e-9)
