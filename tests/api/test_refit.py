"""Coarse steps and warm starts must give what the plain fit gives."""

import pytest

import unmodeled
from benchmarks.speed import plants

DRAG = """from unmodeled import Mechanism, Param


class Drag(Mechanism):
    drag = Param(1.0, low=0)

    def step(self, sim):
        joint = sim.joint("j0")
        joint.drive(-self.drag * joint.vel * abs(joint.vel))
"""


def assert_alike(quick, plain):
    for name, theirs in plain.parameters.items():
        ours, width = quick.parameters[name], theirs.hi - theirs.lo
        assert ours.median == pytest.approx(theirs.median, abs=0.25 * width)
        assert ours.hi - ours.lo == pytest.approx(width, rel=0.25)


@pytest.fixture
def case(tmp_path):
    (tmp_path / "drag.py").write_text(DRAG)
    return plants.carts(tmp_path, logs=3)


def test_a_model_folder_is_brought_up_to_date_with_its_own_scene(case):
    start, out = case.path / "drag.py", case.path / "model"
    case.learn(case.files()[:2], start_from=start, search=False, out=out)
    again = unmodeled.learn(case.files(), start_from=out, out=out, force=True)
    assert_alike(again, case.learn(start_from=start, search=False))
    assert "Param(1.0," not in again.source
    assert unmodeled.load(out).source == again.source
    assert not unmodeled.load(out).warnings
