"""A forecast's band, against what is then measured."""

import numpy as np
import pytest

from unmodeled._estimate.budget import Budget
from unmodeled._estimate.forecasting.forecast import forecast, middle_orientation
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


def test_draws_of_a_toppled_body_have_its_orientation_as_their_middle():
    rng = np.random.default_rng(0)
    true = rotations.from_euler(
        np.array([np.zeros(20), np.full(20, np.pi / 2), rng.normal(size=20)])
    )
    turns = rotations.from_rotvec(rng.normal(0, 0.01, (3, 20, 96)))
    drawn = rotations.to_euler(rotations.multiply(turns, true[..., None]))
    middle = rotations.from_euler(middle_orientation(drawn))
    assert np.abs(rotations.difference(middle, true)).max() < 0.01
