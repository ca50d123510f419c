"""Noise, outliers, gaps, correlated errors and a disturbed log."""

import numpy as np
import pytest
from scipy.signal import lfilter

from unmodeled._estimate.budget import Budget
from unmodeled._estimate.episodes.outliers import outliers
from unmodeled._estimate.filtering import noise
from unmodeled._estimate.fitting.cross_validation import optimism
from unmodeled._estimate.fitting.disturbance import odd_one_out
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._estimate.fitting.shooting import independent_rows, shot

NOISE = 0.05


def test_noise_is_told_from_motion_at_uneven_times_with_gaps_and_outliers(rng):
    time = np.cumsum(rng.uniform(0.005, 0.03, 3000))
    values = 10 * np.sin(time) + rng.normal(0, NOISE, 3000)
    values[::150] += 20
    values[500:700] = np.nan
    assert noise.white_noise([(time, values)]) == pytest.approx(NOISE, rel=0.06)


@pytest.mark.parametrize("memory", [0.0, 0.5, 0.8])
def test_the_correlation_time_of_an_autoregression(rng, memory):
    z = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=20_000))
    assert noise.correlation_time([z]) == pytest.approx((1 + memory) / (1 - memory), rel=0.15)


def test_spikes_are_found_and_a_step_is_not_one(rng):
    time = np.arange(300) * 0.02
    values = np.sin(2 * time) + 3 * (time > 3) + rng.normal(0, 0.01, 300)
    assert not outliers(time, values, 0.01).any()
    values[[0, 40, 90, 220]] += [1, -0.15, 5, 0.3]
    assert np.flatnonzero(outliers(time, values, 0.01)).tolist() == [0, 40, 90, 220]


def test_outliers_and_gaps_do_not_move_the_fit(bench, rng):
    u = bench.steps(rng, 400)
    y = 2 * bench.integral(u) + rng.normal(0, NOISE, 400)
    program = bench.program("change(self.a * u)", a="1")
    clean = bench.learn(program, (u, 0, y)).estimates["Law.a"]
    y[7::40] += 30
    y[100:130] = np.nan
    learned = bench.learn(program, (u, 0, y))
    assert clean.lo < learned.estimates["Law.a"].median < clean.hi
    assert learned.belief.facts["y"].noise == pytest.approx(NOISE, rel=0.15)
    assert learned.explained
    assert not learned.unexplained


def test_correlated_errors_widen_the_interval(bench, rng):
    errors = lfilter([NOISE * 0.6], [1, -0.8], rng.normal(size=1000))
    learned = bench.learn(bench.program("report(self.a * u)", a="1"), (1, 0, 2 + errors))
    draws = learned.belief.hypotheses[0].draws["Law.a"]
    # The correlation is not known either, which can only add to the width that it would give.
    assert 0.8 < draws.std() / (NOISE * np.sqrt(9 / 1000)) < 1.8


def logs_of(bench, rng, count):
    inputs = [np.sign(bench.steps(rng, 80)) for _ in range(count)]
    return [[u, 0, 2 * bench.integral(u) + rng.normal(0, NOISE, 80)] for u in inputs]


def test_one_disturbed_log_neither_bends_the_fit_nor_earns_a_mechanism(bench, rng):
    logs, program = logs_of(bench, rng, 4), bench.program("change(self.a * u)", a="1")
    others = bench.learn(program, logs[0], *logs[2:], wary=True)
    logs[1][2] += np.interp(np.arange(80), [30, 45, 60], [0, 2, 1.2])
    learned = bench.learn(program, *logs, wary=True, search=True)
    assert (others.disturbed, learned.disturbed) == (None, 1)
    assert len(learned.belief.hypotheses[0].program.mechanisms) == 1
    found, clean = (each.estimates["Law.a"] for each in (learned, others))
    assert (found.lo, found.hi) == pytest.approx((clean.lo, clean.hi), abs=0.002)
    (stretch,) = learned.unexplained
    assert stretch.log == "1.csv"
    assert (stretch.start, stretch.end) == pytest.approx((3.1, 7.9), abs=0.3)


def test_the_only_log_that_tries_an_input_is_not_set_aside(bench, rng):
    logs = logs_of(bench, rng, 4)
    logs[1][1] = 1.0 * (np.arange(80) > 40)
    logs[1][2] += bench.integral(logs[1][1])
    learned = bench.learn(bench.program("change(self.a * u)", a="1"), *logs, wary=True)
    assert learned.disturbed is None
    assert learned.unexplained[0].log == "1.csv"


def test_a_simple_law_that_only_one_log_shows_is_kept_and_noted(bench, rng):
    logs = logs_of(bench, rng, 4)
    for i, log in enumerate(logs):
        # Every log moves `v`, but only one does so while `u` is up.
        log[1] = 1.0 * (log[0] > 0 if i == 2 else log[0] < 0)
        log[2] += bench.integral(log[1] * (log[0] > 0))
    plain = bench.learn(bench.program("change(self.a * u)", a="1"), *logs).fit
    law = bench.program("change(self.a * u + self.b * v * (u > 0))", a="1", b="0.5")
    setup = Setup(plain.observer.data, plain.observer.stepping, Budget())
    odd = odd_one_out(setup, bench.learn(law, *logs).fit, plain)
    assert (odd.index, odd.lawful) == (2, True)


def test_rows_before_a_sudden_start_are_no_outliers_and_a_lone_one_is(rng):
    time = np.arange(40) * 0.025
    values = 0.8 * -np.expm1(-np.maximum(time - 0.08, 0) / 0.35) + rng.normal(0, 0.002, 40)
    values[25] += 0.05
    wild = outliers(time, values, 0.002)
    assert not wild[:3].any()
    assert (np.flatnonzero(wild[4:]) + 4).tolist() == [25]


@pytest.mark.parametrize("step", [0.001, 0.3226, 5.0])
def test_a_sensors_resolution_is_noise_even_where_the_signal_is_slow(rng, step):
    slow = 40 * step * np.sin(np.linspace(0, 3, 2000))
    written = np.round(np.round(slow / step) * step + 17 * step, 4)
    assert noise.rounding_noise(written) == pytest.approx(step / np.sqrt(12), rel=0.01)
    assert noise.rounding_noise(slow) == 0
    assert noise.rounding_noise(rng.integers(3, size=2000) * step) == 0
    assert noise.rounding_noise(rng.uniform(size=20).repeat(100)) == 0


def test_held_back_errors_are_larger_only_where_the_fit_is_flexible(bench, rng):
    u = np.linspace(-1, 1, 80)
    y = u + lfilter([0.02], [1, -0.9], rng.normal(size=80))

    def optimism_of(terms):
        names = {f"a{i}": "0.0, spread=10" for i in range(terms)}
        law = " + ".join(f"self.a{i} * u**{i}" for i in range(terms))
        fit = bench.learn(bench.program(f"report({law})", **names), (u, 0, y)).fit
        return optimism(shot(fit, 80))[0]

    assert optimism_of(2) < 2 < optimism_of(7)


def test_a_short_log_counts_for_few_rows_and_a_long_one_for_a_bounded_number():
    rows, lasting, white = np.array([42, 700, 70_000]), np.full(3, 1e-4), np.ones(3)
    assert independent_rows(rows, lasting).tolist() == [6, 20, 20]
    assert independent_rows(rows, white).tolist() == [42, 100, 100]
