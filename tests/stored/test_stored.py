"""What earlier releases stored still opens. The folders beside this file are never to be rewritten.

Their reports are left out for their size.
"""

import json
import shutil
from pathlib import Path

import pytest

import unmodeled

FOLDERS = sorted(Path(__file__).parent.glob("format-*"))
FIRST = "tank-py-Tank-empiric-0_f40759f163"


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name, autouse=True)
def stored(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "stored"))


def test_a_model_forecasts_and_exports():
    model = unmodeled.load("model")
    assert not model.warnings and len(model.mechanisms) == 1
    assert model.parameters["body.ferry.mass"].median == pytest.approx(2.8, rel=0.02)
    error = model.predict("experiment.csv", after=0.5).errors["ferry.x"]
    assert error.model < 0.01 < 0.5 < error.bare
    assert model.export("fitted.xml").files


def test_a_model_is_brought_up_to_date():
    model = unmodeled.learn("experiment.csv", start_from="model", search=False)
    assert model.errors["ferry.x"].model < 0.01


def test_a_runs_logs_and_model_are_learned_from_and_replaced():
    record = json.loads(Path("bench/runs", FIRST, "run.json").read_text())
    logs = [Path("bench/runs", FIRST, log["file"]) for log in record["logs"]]
    begun = Path("bench/runs", FIRST, "model.py")
    model = unmodeled.learn(logs, inputs=["pump"], start_from=begun, search=False)
    assert list(model.mechanisms) == [each["name"] for each in record["mechanisms"]]
    assert model.errors["depth"].model < 0.01
    unmodeled.run("tank.py:Tank", agent="tank.py:thermostat", out=begun.parent, force=True)
    assert not (begun.parent / "model-1.py").exists()


def test_a_benchmark_resumes_with_nothing_to_play():
    played = []
    given = {"worlds": ["tank.py:Tank"], "agents": ["empiric"], "seeds": [0]}
    (row,) = unmodeled.bench("bench", finished=played.append, **given).runs
    assert row["solved"] and not played
