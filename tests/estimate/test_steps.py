"""Telling readings that step once from all others."""

import numpy as np
import pytest

from unmodeled._estimate.episodes.rest import is_constant, steps_in

ROWS = np.arange(100.0)


def noisy(*series):
    rng = np.random.default_rng(0)
    return [own + rng.normal(0, 0.05, len(own)) for own in series]


@pytest.mark.parametrize("rise", [2, -2])
def test_a_step_has_its_levels_and_its_onsets(rise):
    series = noisy(5 + rise * (ROWS >= 30), 5 + 0 * ROWS, 5 + rise * (ROWS >= 71))
    series[2][10:20] = np.nan
    steps = steps_in(series, 0.05)
    assert (steps.low, steps.high, steps.rows) == pytest.approx((5, 5 + rise, 0), abs=0.03)
    assert steps.onsets.tolist() == [30, -1, 71]


@pytest.mark.parametrize(
    "other", [ROWS * 0, ROWS / 50, 2.0 * (abs(ROWS - 50) < 20), 2.0 * (ROWS % 20 > 10)]
)
def test_rest_a_ramp_and_pulses_are_no_steps(other):
    assert steps_in(noisy(other, 0 * ROWS), 0.05) is None


@pytest.mark.parametrize("level", [0.3, 0.5, 0.7])
def test_a_step_may_pause_on_its_way_or_stop_there(level):
    paused = level * (ROWS >= 30) + (1 - level) * (ROWS >= 60)
    steps = steps_in(noisy(paused, level * (ROWS >= 80), 1.0 * (ROWS >= 20)), 0.05)
    assert (steps.low, steps.high) == pytest.approx((0, 1), abs=0.05)
    assert steps.onsets[2] == 20


def test_a_step_may_be_used_up_but_not_come_back():
    once, twice = 1.0 * (abs(ROWS - 50) < 20), 1.0 * (abs(abs(ROWS - 50) - 25) < 10)
    steps = steps_in(noisy(once, 1.0 * (ROWS >= 60)), 0.05, may_fall=True)
    assert (steps.onsets.tolist(), steps.falls.tolist()) == ([31, 60], [70, -1])
    assert steps_in(noisy(once, twice), 0.05, may_fall=True) is None


def test_noise_about_one_value_is_constant_and_a_shift_between_logs_is_not():
    assert is_constant(noisy(3 + 0 * ROWS, 3 + 0 * ROWS), 0.05)
    assert not is_constant(noisy(3 + 0 * ROWS, 3.06 + 0 * ROWS), 0.05)
    assert not is_constant(noisy(0.1 * np.sin(2 * ROWS)), 0.05)


@pytest.mark.parametrize("rise", [0.55, 0.7, 1.0])
def test_a_slow_rise_of_little_more_than_the_noise_is_no_step(rise):
    assert steps_in(noisy(rise * np.clip((ROWS - 30) / 40, 0, 1), 0 * ROWS), 0.05) is None
