import pytest

from unmodeled._estimate.posterior.discrepancy import Discrepancy


def test_rows_that_contradict_a_model_never_narrow_its_bands():
    trained = Discrepancy({"a": 4.0}, {"a": 6.0}, {}, 0.5, [1.0], {"x": [0.5], "y": [2.0]})
    seen = Discrepancy({"a": 1.0, "b": 9.0}, {}, {"x": 1.0}, 2.0)
    both = trained.at_least(seen)
    assert both.white == {"a": 4.0, "b": 9.0}
    assert both.seconds == 2.0
    assert both.coloured["a"] * both.seconds == pytest.approx(6.0 * 0.5)
    assert both.sensor == {"x": 1.0}
    assert both.factors == {"x": [1.0], "y": [2.0]}
