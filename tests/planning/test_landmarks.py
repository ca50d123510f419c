"""Places that are carried from one level to another."""

import cmath

import pytest

from unmodeled._planning.skills.landmarks import Landmarks
from unmodeled._worlds.builtin.boil import level


def test_a_place_ahead_of_a_nozzle_goes_with_that_and_not_with_a_nearer_fixture():
    (x, heading), (new_x, new_heading) = (-0.28, -1.3), (-0.22, -1.8)
    old, new = (Landmarks(level("test", 1, *own)) for own in ((x, heading), (new_x, new_heading)))
    outlet = complex(x, 0.2) + cmath.rect(0.15, heading)
    assert min(abs(mark.place - outlet) for mark in old.fixtures.values()) < 0.06
    expected = complex(new_x, 0.2) + cmath.rect(0.15, new_heading)
    assert new.carried(outlet, old) == pytest.approx(expected, abs=1e-6)
