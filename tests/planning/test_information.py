"""Expected information, against linear-Gaussian problems whose answers are known."""

import numpy as np
import pytest

from unmodeled._estimate.draws import normals
from unmodeled._planning.experiments.information import (
    nats_about,
    nats_about_each,
    nats_about_rivals,
    whitened,
)

DRAWS = normals(64, 3, np.random.default_rng(0))
SLOPES = np.array([[3.0, 0, 0, 1], [0, 2, 0, 1], [0, 0, 0, 0]])


def test_information_about_everything_is_the_log_determinant():
    expected = np.linalg.slogdet(np.eye(3) + SLOPES @ SLOPES.T)[1] / 2
    assert nats_about(DRAWS @ SLOPES, DRAWS) == pytest.approx(expected)


def test_a_nuisance_is_integrated_out():
    paths = DRAWS[:, :1] * 3 + DRAWS[:, 1:2] * 4
    assert nats_about(paths, DRAWS[:, :1]) == pytest.approx(np.log(1 + 9 / 17) / 2)
    assert nats_about(paths, np.ones((64, 1))) == 0


def test_a_parameter_with_no_effect_is_not_taught():
    first, second, idle = nats_about_each(DRAWS @ SLOPES, DRAWS)
    assert first > second > 0.5
    assert idle == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("gap", [0, 2, 100])
def test_rivals_give_at_most_their_entropy(gap):
    paths = DRAWS[:, :1] * 2
    overlap = np.exp(-(gap**2) / 5 / 8)
    found = nats_about_rivals([paths, paths + gap], np.array([0.5, 0.5]))
    assert found == pytest.approx(np.log(2 / (1 + overlap)))


def test_a_steady_offset_says_little_under_drift():
    time, offsets = np.arange(1.0, 51), np.tile(DRAWS[:, 0], (1, 50, 1))
    for drift, precision in ((0.0, 50 / 0.01**2), (1.0, 1.0)):
        paths = whitened(offsets, time, np.array([0.01]), np.array([drift]))
        assert nats_about(paths, DRAWS[:, :1]) == pytest.approx(np.log1p(precision) / 2, rel=1e-3)
