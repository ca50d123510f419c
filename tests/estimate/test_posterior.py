"""The fit and its draws, against posteriors that are known in closed form."""

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

import unmodeled
from unmodeled._estimate.posterior import sampling
from unmodeled._estimate.posterior.belief_from_fit import Settled, conclude

NOISE = 0.05
LAG = """from unmodeled import Mechanism, Param
class Lag(Mechanism):
    rate = Param(1.0, low=0)
    def step(self, sim):
        sim.reading("x").change(self.rate * (sim.input("u") - sim.reading("x").value))
"""


def draws_of(learned, *names):
    return np.array([learned.belief.hypotheses[0].draws[f"Law.{name}"] for name in names])


def test_a_linear_gaussian_problem_with_its_start_integrated_out(bench, rng):
    u = bench.steps(rng, 600)
    v = u + 0.3 * bench.steps(rng, 600)
    design = np.column_stack([bench.integral(u), bench.integral(v), np.ones(600)])
    y = design @ [2, -1, 5] + rng.normal(0, NOISE, 600)
    program = bench.program("change(self.a * u + self.b * v)", a="0, spread=9", b="0, spread=9")
    draws = draws_of(bench.learn(program, (u, v, y)), "a", "b")

    mean = np.linalg.lstsq(design, y)[0][:2]
    cov = NOISE**2 * np.linalg.inv(design.T @ design)[:2, :2]
    sd = np.sqrt(np.diag(cov))
    assert (draws.mean(axis=1) - mean) / sd == pytest.approx([0, 0], abs=0.6)
    assert draws.std(axis=1) == pytest.approx(sd, rel=0.15)
    assert np.corrcoef(draws)[0, 1] == pytest.approx(cov[0, 1] / sd.prod(), abs=0.03)


def test_on_a_ridge_only_the_product_is_known(bench, rng):
    u = bench.steps(rng)
    y = 3 * u + rng.normal(0, NOISE, 200)
    program = bench.program("report(self.a * self.b * u)", a="1.5, low=0", b="2, low=0")
    learned = bench.learn(program, (u, 0, y))
    a, b = draws_of(learned, "a", "b")
    assert (a * b).std() == pytest.approx(NOISE / np.linalg.norm(u), rel=0.25)
    # Two priors of scale 1.5 meet along the ridge.
    assert np.log(a).std() == pytest.approx(1.5 / np.sqrt(2), rel=0.2)
    assert not learned.estimates["Law.a"].identified
    assert learned.estimates["Law.a"].note.startswith("only the product Law.a * Law.b is known")


def test_draws_follow_a_curved_ridge(bench, rng):
    u = bench.steps(rng)
    y = 2 * u + rng.normal(0, NOISE, 200)
    program = bench.program(
        "report((self.a + self.b) * u)", a="1, low=0, spread=0.5", b="1, spread=0.5"
    )
    learned = bench.learn(program, (u, 0, y))
    a, b = draws_of(learned, "a", "b")
    assert np.quantile(np.abs(a + b - 2), 0.9) < 5 * NOISE / np.linalg.norm(u)
    assert a.std() > 0.25
    assert learned.estimates["Law.b"].note == "known only in combination with Law.a"


def test_draws_keep_to_a_ridge_that_all_of_them_would_leave(bench, rng):
    u = bench.steps(rng)
    y = 4 * u + rng.normal(0, NOISE / 50, 200)
    loose = dict.fromkeys("abcd", "1, low=0, spread=1")
    program = bench.program("report((self.a + self.b + self.c + self.d) * u)", **loose)
    total = draws_of(bench.learn(program, (u, 0, y)), *"abcd").sum(axis=0)
    assert np.quantile(np.abs(total - 4), 0.9) < 20 * NOISE / 50 / np.linalg.norm(u)


def test_a_value_at_its_bound(bench, rng):
    u, v = bench.steps(rng), bench.steps(rng)
    noise = rng.normal(0, NOISE, 200)
    noise -= v * (v @ noise) / (v @ v)
    program = bench.program("report(self.a * u + self.b * v)", a="1, low=0", b="1, low=0")
    found = bench.learn(program, (u, v, 2 * u + noise)).estimates["Law.b"]

    axis = np.linspace(-40, 2, 4000)
    density = stats.t.pdf(axis / 1.5, 4) * stats.norm.pdf(np.exp(axis) * np.linalg.norm(v) / NOISE)
    most = np.exp(np.interp(0.95, np.cumsum(density) / density.sum(), axis))
    assert 0 <= found.lo < most < found.hi < 3 * most
    assert not found.identified
    assert "at its lower bound" in found.note


def test_a_loose_value_that_the_logs_tell_from_zero_is_not_at_its_bound(bench, rng):
    u = bench.steps(rng)
    noise = rng.normal(0, NOISE, 200)
    noise -= u * (u @ noise) / (u @ u)
    size = 4 * NOISE / np.linalg.norm(u)
    program = bench.program(f"report({size} * self.b**0.3 * u)", b="30, low=0")
    found = bench.learn(program, (u, u, size * u + noise)).estimates["Law.b"]

    assert found.hi > 5 * found.lo and found.hi < 30
    assert "bound" not in found.note


def test_a_parameter_with_no_effect_keeps_its_prior(bench, rng):
    u = bench.steps(rng)
    program = bench.program("report(self.a * u + self.b * v)", a="1", b="4, spread=2")
    found = bench.learn(program, (u, 0, 2 * u + rng.normal(0, NOISE, 200))).estimates
    assert (found["Law.a"].identified, found["Law.a"].note) == (True, "")
    assert (found["Law.b"].lo, found["Law.b"].hi) == pytest.approx((4 - 3.5, 4 + 3.5), abs=0.7)
    assert (found["Law.b"].identified, found["Law.b"].note) == (
        False,
        "it has little or no effect on the logs",
    )


def test_a_threshold_is_drawn_across_the_gap_between_the_levels_seen(bench, rng):
    u = rng.choice([0, 0.4, 0.6, 1], 20).repeat(10)
    program = bench.program("report(self.a * (u > self.at))", a="1", at="0.43")
    learned = bench.learn(program, (u, 0, 2 * (u > 0.5) + rng.normal(0, NOISE, 200)))
    a, at = draws_of(learned, "a", "at")
    assert stats.kstest(at, stats.uniform(0.4, 0.2).cdf).statistic < 0.08
    assert 0.4 <= at.min() < at.max() < 0.6
    assert a.std() == pytest.approx(NOISE / np.sqrt((u > 0.5).sum()), rel=0.25)
    assert learned.estimates["Law.at"].identified
    assert "fits alike anywhere from 0.4" in learned.estimates["Law.at"].note


def test_a_threshold_that_was_never_reached_is_bounded_on_one_side(bench, rng):
    u = rng.choice([0, 0.5, 1], 20).repeat(10)
    program = bench.program("report(u + 5 * (u > self.at))", at="1.5")
    found = bench.learn(program, (u, 0, u + rng.normal(0, NOISE, 200))).estimates["Law.at"]
    assert 1 < found.lo < 1.2 < 3 < found.hi
    assert not found.identified
    assert found.note.startswith("the logs show only that it is above 1")


def test_a_threshold_with_a_slope_keeps_its_correlations(bench, rng):
    u = rng.uniform(0, 1, 200)
    program = bench.program(
        "report(np.where(u > self.at, self.a * (u - self.at), 0))", a="1", at="0.4"
    )
    y = 3 * np.maximum(u - 0.5, 0) + rng.normal(0, NOISE, 200)
    a, at = draws_of(bench.learn(program, (u, 0, y)), "a", "at")
    assert np.corrcoef(a, at)[0, 1] == pytest.approx(np.sqrt(3) / 2, abs=0.08)


def test_dear_simulations_give_fewer_draws(bench, rng):
    u = bench.steps(rng)
    program = bench.program("report((self.a + self.b) * u)", a="1, low=0", b="1")
    fit = bench.learn(program, (u, 0, 2 * u + rng.normal(0, NOISE, 200))).fit
    assert len(sampling.sample(fit, rng, work=0).points) == 32


def test_rivals_share_the_draws_by_their_odds(bench, rng):
    u = rng.integers(2, size=20).repeat(10)
    log = u, 0, 2 * u + rng.normal(0, NOISE, 200)
    plain, squared = (
        bench.learn(bench.program(f"report(self.a * u**{n})", a="1"), log).fit for n in (1, 2)
    )
    belief = conclude(Settled(plain, plain), rng, [(squared, 0.25)]).belief
    assert [(h.program, n) for h, n in belief.shares(100)] == [
        (plain.observer.program, 80),
        (squared.observer.program, 20),
    ]


@pytest.mark.parametrize("sharper", [10, 100])
def test_draws_keep_to_a_ridge_however_narrow(bench, rng, sharper):
    u, noise = bench.steps(rng), NOISE / sharper
    y = 3 * u + rng.normal(0, noise, 200)
    priors = {"a": "2, low=0, spread=0.5", "b": "1, low=0, spread=3"}
    program = bench.program("report((self.a + self.b) * u)", **priors)
    a, b = draws_of(bench.learn(program, (u, 0, y)), "a", "b")
    assert np.quantile(np.abs(a + b - 3), 0.9) < 0.003
    assert a.std() > 0.4


def test_an_interval_allows_for_the_error_of_the_steps(tmp_path):
    """At 16 steps a row, Euler's method puts this rate 0.6% low, which is many deviations."""
    u, x = np.random.default_rng(0).uniform(0, 1, 30).repeat(8), [0.0]
    for now in u[:-1]:
        x.append(now + (x[-1] - now) * np.exp(-2 * 0.1))
    table = np.column_stack([np.arange(240) * 0.1, u, np.random.default_rng(1).normal(x, 5e-4)])
    np.savetxt(tmp_path / "log.csv", table, delimiter=",", header="time,u,x", comments="")
    (tmp_path / "lag.py").write_text(LAG)
    options = {"inputs": ["u"], "start_from": tmp_path / "lag.py", "search": False}
    rate = unmodeled.learn(tmp_path / "log.csv", **options).parameters["Lag.rate"]
    assert 1.97 < rate.lo < 1.998 < rate.hi < 2.01


@pytest.mark.parametrize("late", [0.2, 0.4])
def test_an_input_that_acts_a_little_late_does_not_pass_for_a_vast_missing_function(
    bench, rng, late
):
    time = np.arange(12_000) / 200
    rates, phases = rng.uniform(1, 6, (2, 8, 1))
    u, acting = (np.sin(rates * (time - lag / 10) + phases).sum(axis=0) / 3 for lag in (0, late))
    y = lfilter([0, 2 / 200], [1, -(1 - 1.5 / 200)], acting)
    program = bench.program("change(self.a * u - self.b * y.value)", a="1, low=0", b="1, low=0")
    found = bench.learn(program, (u[::20], 0, rng.normal(y[::20], 1e-4))).estimates
    for name, truth in (("Law.a", 2), ("Law.b", 1.5)):
        assert truth / 1.5 < found[name].lo < found[name].hi < 1.5 * truth
