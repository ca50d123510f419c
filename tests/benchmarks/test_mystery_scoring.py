"""The scorer, with a stand-in for the product, and the two peers."""

import json
import shlex
import sys

import numpy as np
import pytest

from benchmarks.mystery import structure
from benchmarks.mystery.__main__ import load_peer, main
from benchmarks.mystery.folder import Folder, read_table
from benchmarks.mystery.peers.cleaning import cleaned
from benchmarks.mystery.product import Product
from benchmarks.mystery.scoring import grade, score_peer

# Claims one mechanism, and forecasts zero for every measurement that it is not shown.
STAND_IN = """
import json, pathlib, re, sys
if sys.argv[1] == "predict":
    pathlib.Path("forecast").mkdir()
    for log in pathlib.Path().glob("test*.csv"):
        ("forecast" / log).write_text(re.sub(r",(?=[,\\n])", ",0", log.read_text()))
print(json.dumps({"mechanisms": [{"name": "Wind"}], "parameters": {"Wind.a": 0, "body.b.mass": 0}}))
"""


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    out = tmp_path_factory.mktemp("cases")
    main(["generate", "--seeds", "2", "--out", str(out)])
    main(["generate", "--seeds", "6", "--null", "--out", str(out)])
    return out


def score(drawn, rows, script, *options):
    command = shlex.join([sys.executable, "-c", script])
    main(["score", str(drawn), "--rows", str(rows), "--command", command, *options])
    return [json.loads(line) for line in rows.read_text().splitlines()]


def test_the_product_is_scored_blind_and_only_once(drawn, tmp_path, capsys):
    rows = score(drawn, tmp_path / "rows", STAND_IN, "--structure", "--keep", str(tmp_path))
    assert [(r["met"], r["structure"], r["parameters"]) for r in rows] == [(False, False, 1)] * 2
    assert rows[0]["refit_sigmas"] > 10
    assert "Null cases that got a mechanism: 1 of 1" in capsys.readouterr().out

    query = read_table(tmp_path / "null-0006" / "test1.csv")
    assert np.array_equal(np.isnan(query["rail.pos"]), query["time"] > 0.3)
    assert np.isfinite(query["push"]).all()
    assert not (tmp_path / "null-0006" / "case.toml").exists()

    assert score(drawn, tmp_path / "rows", "raise SystemExit('ran again')") == rows


def test_a_failure_counts_against_the_product(drawn, tmp_path):
    rows = score(drawn, tmp_path / "rows", "raise SystemExit('broken')")
    assert [(r["met"], r["error"]) for r in rows] == [(False, "learn exited with 1: broken")] * 2


def test_the_target_divides_forecasts(drawn):
    folder = Folder.open(drawn / "null-0006")
    test, target = folder.logs("test"), folder.facts["target"]

    def off_by(error):
        return grade(folder, [{"rail.pos": log["rail.pos"] + error} for log in test], test)

    assert off_by(0.99 * target)["met"]
    assert not off_by(1.01 * target)["met"]
    assert off_by(target)["closed"] == pytest.approx(0.9, abs=0.002)
    assert "error" in off_by(np.nan)


def test_structure_needs_a_close_refit_and_few_parameters(drawn, tmp_path):
    folder = Folder.open(drawn / "mystery-0002")

    class Oracle(Product):
        def learn(self, task, options, work):
            assert "--no-search" in options

        def predict(self, task, work):
            return task.train

    def right(count):
        learned = {"mechanisms": [{"name": "A"}], "parameters": [f"A.{i}" for i in range(count)]}
        return structure.judge(folder, Oracle(), learned, tmp_path)["structure"]

    assert right(folder.facts["constants"] + 1)
    assert not right(folder.facts["constants"] + 2)


def test_cleaning_mends_outliers_and_gaps():
    truth = np.sin(np.linspace(0, 6, 200))
    log = truth + np.random.default_rng(0).normal(0, 0.002, 200)
    log[[30, 100]] += 0.06
    log[120:128] = np.nan
    assert cleaned([{"x": log}], ["x"])[0]["x"] == pytest.approx(truth, abs=0.01)


@pytest.mark.parametrize("name, packages", [("sysid", "absl plotly yaml"), ("sindy", "pysindy")])
def test_a_peer_learns_a_linear_cart(drawn, name, packages):
    for package in packages.split():
        pytest.importorskip(package)
    peer = load_peer(name)
    assert score_peer(Folder.open(drawn / "null-0006"), name, peer)["met"]
