"""A stranger's model folder is data. Its code runs with the user's rights only if trusted."""

import shutil

import numpy as np
import pytest

import unmodeled
from unmodeled._sandbox import rules

confinable = pytest.mark.skipif(not rules.complete(), reason="this system cannot confine code")


@pytest.fixture
def folder(tank, tmp_path, monkeypatch):
    """The tank's model, as a user gets it who has never seen its code."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another user"))
    monkeypatch.setenv("HOME", str(tmp_path))
    return shutil.copytree(tank / "model", tmp_path / "model")


def leaving_a_mark(folder):
    code, mark = folder / "model.py", folder.parent / "mark"
    leave = f"try:\n    open({str(mark)!r}, 'w').close()\nexcept OSError:\n    pass\n"
    code.write_text(leave + code.read_text())
    return mark


def error(folder, tank, **options):
    return unmodeled.load(folder, **options).predict(tank / "log.csv").errors["Water level"].model


def test_the_graph_serves_where_nothing_can_be_confined(folder, tank, monkeypatch):
    monkeypatch.setattr(rules, "complete", lambda: False)
    assert error(folder, tank) < 0.03


@confinable
def test_changed_code_is_traced_where_it_can_touch_nothing(folder, tank):
    mark = leaving_a_mark(folder)
    assert error(folder, tank) < 0.03
    assert unmodeled.learn(tank / "log.csv", start_from=folder, search=False).mechanisms
    assert not mark.exists()


@confinable
def test_code_that_cannot_be_traced_runs_confined_to_the_same_numbers(folder, tank):
    mark, code = leaving_a_mark(folder), folder / "model.py"
    untraceable = code.read_text().replace("level.value", "np.array([*level.value])")
    code.write_text("import numpy as np\n" + untraceable)
    confined = error(folder, tank)
    assert not mark.exists()
    np.testing.assert_allclose(confined, error(folder, tank, trust=True))
    assert mark.exists()


def test_with_no_confinement_changed_code_waits_for_trust(folder, tank, monkeypatch):
    monkeypatch.setattr(rules, "complete", lambda: False)
    mark = leaving_a_mark(folder)
    with pytest.raises(unmodeled.InputError, match="--trust"):
        error(folder, tank)
    assert not mark.exists()
    assert error(folder, tank, trust=True) == error(folder, tank) < 0.03


def test_ones_own_file_and_the_folder_made_of_it_need_no_step(tank, tmp_path, monkeypatch):
    monkeypatch.setattr(rules, "complete", lambda: False)
    own = tmp_path / "own.py"
    own.write_text((tank / "tank.py").read_text().replace("level.value", "level.value.T"))
    reading = {"inputs": ["pump", "valve"], "units": {"time": "ms"}}
    rows = (tank / "log.csv").read_text().splitlines()
    (brief := tmp_path / "brief.csv").write_text("\n".join([rows[0], *rows[61:131]]))
    unmodeled.learn(brief, start_from=own, search=False, out=tmp_path / "m", **reading)
    assert unmodeled.load(tmp_path / "m").predict(brief).errors["Water level"].model < 0.03


@confinable
@pytest.mark.parametrize("damage", [b"", b"[]", b'{"scene": 1}', b"\xff"])
def test_a_damaged_graph_loses_nothing(folder, tank, damage):
    (folder / "graph.json").write_bytes(damage)
    assert error(folder, tank) < 0.03
