"""The first example records, learns, plans and replays. The manual goes on in its folder."""

import contextlib
import io
import re
import runpy
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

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
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    for line in (line for line in lines if re.search(r"ferry|canal|scene\.xml", line)):
        words = [
            str(each)
            for word in shlex.split(line)[1:]
            for each in (sorted(Path().glob(word)) if "*" in word else [word])
        ]
        result = CliRunner().invoke(app, words)
        assert result.exit_code == 0, result.output
    assert all(Path(name).exists() for name in written)
