"""The first example records, learns, plans and replays. The manual goes on in its folder."""

import contextlib
import io
import re
import runpy
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

import unmodeled
from unmodeled._cli.main import app

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = runpy.run_path(str(ROOT / "examples" / "01_learn_and_plan.py"))


@pytest.fixture(scope="module")
def ferry(tmp_path_factory):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        EXAMPLE["main"](folder := tmp_path_factory.mktemp("ferry"))
    return folder, out.getvalue()


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def test_the_ferry_docks(ferry):
    assert "Success: the ferry ends at" in ferry[1]
    mass = float(re.search(r"body\.ferry\.mass = (\S+)", ferry[1])[1])
    assert mass == pytest.approx(EXAMPLE["MASS"], rel=0.02)


@pytest.mark.parametrize(
    ("page", "written"),
    [
        ("commands.md", ("forecasts", "docking.csv", "experiment.csv")),
        ("tutorial.md", ("held-out", "thrust.csv", "plan.png")),
    ],
)
def test_a_page_runs_in_its_folder(ferry, monkeypatch, page, written):
    monkeypatch.chdir(ferry[0])
    run_commands(page, r"ferry|canal|scene\.xml")
    assert all(Path(name).exists() for name in written)


def run_commands(page, wanted=""):
    lines, said = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines(), []
    for line in (line for line in lines if re.search(wanted, line)):
        words = [
            str(each)
            for word in shlex.split(line)[1:]
            for each in (sorted(Path().glob(word)) if "*" in word else [word])
        ]
        result = CliRunner().invoke(app, words)
        assert result.exit_code == 0, result.output
        said.append(result.output)
    return said


def test_a_mechanism_of_ones_own_is_fitted_and_left_alone(ferry, monkeypatch):
    monkeypatch.chdir(ferry[0])
    Path("water.py").write_text(*blocks("write-a-mechanism.md", "python"))
    said = run_commands("write-a-mechanism.md")[-1]
    assert "that you gave: nothing." in said and "Param(1.0" not in said
    found = unmodeled.load("own").parameters
    assert found["Water.exponent"].median == pytest.approx(2, rel=0.03)
    assert found["Water.drag"].median == pytest.approx(3, rel=0.03)
    assert list(unmodeled.load("checked").mechanisms) == ["Water"]


def test_an_oven_is_learned_with_no_scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record, law = blocks("no-scene.md", "python")
    exec(record, {})
    Path("loss.py").write_text(law)
    said = run_commands("no-scene.md")[-1]
    assert "that you gave: Heater" in said and "class Loss" not in said
    assert re.search(r"class Heater\w*\(Mechanism\):\n +\w+ = Param\(", said)
    model = unmodeled.load("oven")
    assert "heater^2" in " ".join(model.mechanisms.values())
    assert model.predict("held-out.csv").errors["temperature"].model < 0.3
    own = unmodeled.load("own").parameters
    assert own["Loss.time_constant"].median == pytest.approx(30, rel=0.03)
