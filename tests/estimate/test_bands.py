"""A forecast's band, against what is then measured."""

from dataclasses import replace

import numpy as np
import pytest

from unmodeled._estimate.budget import Budget
from unmodeled._estimate.forecasting.forecast import forecast, middle_orientation
from unmodeled._estimate.posterior.discrepancy import Discrepancy
from unmodeled._physics import rotations

NOISE = 0.05


def bands(bench, rng, spread):
    """The share of new rows that are held, and the half width, if the gain differs by log."""

    def log():
        u = np.abs(bench.steps(rng, 60))
        return u, 0, rng.normal(2, spread) * bench.integral(u) + rng.normal(0, NOISE, 60)

    program = bench.program("change(self.a * u)", a="1")
    belief = bench.learn(program, *(log() for _ in range(6))).belief
    made = forecast(belief, [bench.episode(*log()) for _ in range(40)], [10] * 40, rng, Budget())
    held = [((f.lo < f.episode.measured) & (f.episode.measured < f.hi))[:, 10:] for f in made]
    return np.mean(held), np.mean([(f.hi - f.lo)[:, 10:] / 2 for f in made])


def test_with_the_right_model_the_band_is_the_noise_and_holds_nine_in_ten(bench, rng):
    held, width = np.mean([bands(bench, rng, 0) for _ in range(4)], axis=0)
    assert held == pytest.approx(0.9, abs=0.04)
    assert width == pytest.approx(1.645 * NOISE, rel=0.2)


def test_the_band_widens_when_conditions_differ_from_log_to_log(bench, rng):
    held, width = bands(bench, rng, 0.2)
    assert held > 0.8
    # Knowing the gain's spread would give 0.5 on average, and the reading climbs to about 6.
    assert 0.4 < width < 2


@pytest.fixture
def between_rivals(bench, rng):
    """The last row of a forecast by two sure models, which there say 4 and 6."""
    u = np.ones(41)
    log = u, 0, bench.integral(u) + rng.normal(0, NOISE, 41)
    belief = bench.learn(bench.program("change(self.a * u)", a="1"), log).belief

    def last_row(weight, discrepancy):
        rivals = (
            replace(belief.hypotheses[0], weight=w, draws={"Law.a": np.array([a])}, count=1)
            for a, w in ((1.0, weight), (1.5, 1 - weight))
        )
        own = replace(belief, hypotheses=[replace(h, discrepancy=discrepancy) for h in rivals])
        (made,) = forecast(own, [bench.episode(u, 0, 0 * u)], [1], rng, Budget())
        return made.lo[0, -1], made.median[0, -1], made.hi[0, -1]

    return last_row


def test_recalibration_does_not_widen_the_distance_between_rivals(between_rivals):
    low, _, high = between_rivals(0.5, Discrepancy(horizons=[1], factors={"y": [3]}))
    assert (low, high) == pytest.approx((4, 6), abs=0.4)


def test_the_median_does_not_jump_to_the_heavier_of_two_rivals(between_rivals):
    wandering = Discrepancy(sensor={"y": 1.0})
    medians = [between_rivals(weight, wandering)[1] for weight in (0.45, 0.55)]
    assert medians == pytest.approx([5, 5], abs=0.3)


def test_draws_of_a_toppled_body_have_its_orientation_as_their_middle():
    rng = np.random.default_rng(0)
    true = rotations.from_euler(
        np.array([np.zeros(20), np.full(20, np.pi / 2), rng.normal(size=20)])
    )
    turns = rotations.from_rotvec(rng.normal(0, 0.01, (3, 20, 96)))
    drawn = rotations.to_euler(rotations.multiply(turns, true[..., None]))
    middle = rotations.from_euler(middle_orientation(drawn))
    assert np.abs(rotations.difference(middle, true)).max() < 0.01
