"""Saving, loading and editing a model."""

import json
import shutil

import pytest

import unmodeled


@pytest.fixture
def folder(tank, tmp_path):
    return shutil.copytree(tank / "model", tmp_path / "model")


def edit(path, *changes):
    text = path.read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    path.write_text(text)


def test_every_public_name_loads():
    assert all(getattr(unmodeled, name).__name__ == name for name in unmodeled.__all__)


def test_a_loaded_model_has_what_was_learned(folder):
    model = unmodeled.load(folder)
    medians = {name: estimate.median for name, estimate in model.parameters.items()}
    assert medians == pytest.approx({"Tank.fill": 2, "Tank.drain": 1.5, "Tank.leak": 0.1}, rel=0.02)
    assert model.noise == pytest.approx({"Water level": 0.02}, rel=0.2)
    assert model.mechanisms == {"Tank": "Fills, drains and leaks."}


def test_saving_a_loaded_model_changes_nothing(folder, tmp_path):
    unmodeled.load(folder).save(tmp_path / "deep/copy")
    for file in folder.iterdir():
        assert (tmp_path / "deep/copy" / file.name).read_bytes() == file.read_bytes()


def test_a_comment_is_not_an_edit(folder):
    before = unmodeled.load(folder).to_json()
    edit(folder / "model.py", ("class Tank", "# Checked by hand.\nclass Tank"))
    assert unmodeled.load(folder).to_json() == before


def test_a_new_parameter_takes_its_guess_and_a_removed_one_goes(tank, folder):
    edit(folder / "model.py", ("leak = Param(0.2", "seep = Param(0.1"), ("self.leak", "self.seep"))
    model = unmodeled.load(folder)
    assert model.parameters.keys() == {"Tank.fill", "Tank.drain", "Tank.seep"}
    prediction = model.predict(tank / "log.csv")
    assert prediction.errors["Water level"].model < 0.08
    assert "Tank.seep is held at 0.1; Tank.leak is gone" in prediction.warnings[0]


def test_a_model_that_blows_up_gives_no_number(tank, folder):
    edit(folder / "model.py", ("- self.leak *", "+ 1e3 * self.leak *"))
    with pytest.raises(unmodeled.InputError, match="blows up"):
        unmodeled.load(folder).predict(tank / "log.csv")


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (lambda stored: stored.update(format=99), "Upgrade unmodeled"),
        (lambda stored: stored.pop("channels"), "damaged: it lacks 'channels'"),
        (lambda stored: stored.update(hypotheses=[]), "damaged"),
        (lambda stored: stored["hypotheses"][0]["draws"]["Tank.fill"].pop(), "Tank.fill"),
        (lambda stored: stored.update(scene="gone.xml"), "gone.xml is missing"),
    ],
)
def test_a_damaged_belief(folder, damage, expected):
    stored = json.loads((folder / "belief.json").read_text())
    damage(stored)
    (folder / "belief.json").write_text(json.dumps(stored))
    with pytest.raises(unmodeled.InputError, match=expected):
        unmodeled.load(folder)


def test_a_truncated_belief(folder):
    (folder / "belief.json").write_bytes((folder / "belief.json").read_bytes()[:500])
    with pytest.raises(unmodeled.InputError, match="damaged"):
        unmodeled.load(folder)
