import numpy as np
import pytest

from unmodeled._estimate.fitting.shooting import foreseeable, gained
from unmodeled._logs.log import Channel

JOINTS = [Channel(f"{name}.pos", "joint", "joint", name, "pos", "rad") for name in "ab"]
READINGS = [Channel(name, "reading") for name in "ab"]
NEAR, LOST = [0.01, 0.01], [0.01, 1.0]


@pytest.mark.parametrize(
    ("ours", "theirs", "ranges", "channels", "counted"),
    [
        ([NEAR, NEAR, LOST], [NEAR, NEAR, LOST[::-1]], [2, 2], JOINTS, [True, True, False]),
        ([NEAR, LOST, LOST], [NEAR, NEAR, NEAR], [2, 2], JOINTS, [True, True, True]),
        ([LOST, LOST], [LOST, LOST], [2, 2], JOINTS, [True, False]),
        ([NEAR, NEAR], [NEAR, NEAR], [2, 0.001], JOINTS, [True, True]),
        ([NEAR, LOST], [NEAR, LOST], [2, 2], READINGS, [True, True]),
        ([[0.01], [1.0]], [[0.01], [5.0]], [2], JOINTS[:1], [True, True]),
    ],
    ids=["both lost", "one lost", "lost at once", "a still joint", "readings", "a lone joint"],
)
def test_forecasts_that_have_both_lost_a_linkage_rank_nothing(
    ours, theirs, ranges, channels, counted
):
    assert foreseeable(np.array([ours, theirs]), np.array(ranges), channels).tolist() == counted


def test_to_fit_one_body_far_better_than_the_others_gains_little():
    bodies = [Channel(f"{name}.z", "pose", "body", name, "z", "m") for name in "ab"]
    counts, close, rough = np.full(2, 6.0), np.array([1e-4, 1.0]), np.ones(2)
    assert gained(close, rough, counts, READINGS) == pytest.approx(3 * np.log(1e4))
    assert gained(close, rough, counts, bodies) == pytest.approx(3 * np.log(3), rel=1e-3)
    assert gained(1e-4 * rough, rough, counts, bodies) > 5.5 * np.log(1e4)
