"""`bench`, with a world and agents of the user's own."""

import json
import os
import subprocess
import sys
import time

import pytest

import unmodeled
from unmodeled._api.bench.results import Bench

OWN = """
import os
from pathlib import Path

from unmodeled._arm.calls import Call
from unmodeled._worlds.builtin.pusher import Pusher


class Short(Pusher):
    budget = 7


def walker(tools):
    steps = 1 + int(1e4 * tools.observe().values["puck.x"]) % 5
    tools.act([Call("apply", (), (0.1, 0.0))] * steps)


def unlucky(tools):
    if not (mark := Path(__file__).with_name("died")).exists():
        mark.touch()
        os._exit(9)
    raise ValueError("<b>no idea")
"""
STUCK = """

def stuck(tools):
    while not Path(__file__).with_name("free").exists():
        pass
"""
PLAY = [
    "bench",
    "--worlds",
    "own.py:Short",
    "--agents",
    "own.py:walker",
    "--seeds",
    "0-2",
    "--json",
]
CAUSE = "ValueError: <b>no idea. Correct the file."
RAY = os.environ.get("UNMODELED_TEST_RAY")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text(OWN)
    monkeypatch.chdir(tmp_path)


def begun(*words):
    command = [sys.executable, "-c", "from unmodeled._cli.main import main; main()", *PLAY, *words]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


@pytest.mark.parametrize("where", [(), *[("--ray", RAY)] * bool(RAY)])
def test_a_killed_benchmark_resumes_to_the_same_results(tmp_path, where):
    with begun("--out", "out", *where) as killed:
        while not list(tmp_path.glob("out/results/*")):
            assert killed.poll() is None
            time.sleep(0.01)
        killed.kill()
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("out/results/*")}
    assert len(kept) < 3
    with begun("--out", "out", *where) as again:
        told = json.loads(again.communicate()[0])
    assert {path: path.stat().st_mtime_ns for path in kept} == kept
    alone = [unmodeled.run("own.py:Short", agent="own.py:walker", seed=seed) for seed in range(3)]
    assert [row["levels"] for row in told["runs"]] == [run.to_json()["levels"] for run in alone]
    assert told["agents"] == {"own.py:walker": {"solved": 0, "runs": 3, "p": None}}
    assert len(list(tmp_path.glob("out/runs/*/report.html"))) == 3


def test_a_lost_worker_is_retried_and_a_crash_is_recorded(tmp_path):
    given = {"worlds": ["own.py:Short"], "agents": ["own.py:unlucky"], "seeds": [0]}
    (row,) = unmodeled.bench("out", **given).runs
    assert (row["solved"], row["error"]) == (False, f"own.py, line 22: {CAUSE}")
    assert "mujoco" in row["versions"]
    assert "&lt;b&gt;no idea" in (tmp_path / "out/report.html").read_text(encoding="utf-8")

    (tmp_path / "own.py").write_text(OWN + "# A comment changes nothing.\n")
    assert unmodeled.bench("out", **given).runs == [row]
    (tmp_path / "own.py").write_text(OWN.replace('raise ValueError("<b>no idea")', "pass"))
    assert unmodeled.bench("out", **given).runs[0]["error"] is None
    (tmp_path / "own.py").write_text(OWN)
    with pytest.raises(unmodeled.InputError, match=r"another version of own\.py:unlucky"):
        unmodeled.bench("out", **given)
    (tmp_path / "own.py").write_text(OWN.replace("= 7", "= 8"))
    with pytest.raises(unmodeled.InputError, match=r"another version of own\.py:Short"):
        unmodeled.bench("out", **given)


def test_a_run_is_stopped_at_the_time_limit_and_played_again_without_one(tmp_path):
    (tmp_path / "own.py").write_text(OWN + STUCK)
    given = {"worlds": ["own.py:Short"], "agents": ["own.py:stuck"], "seeds": [0]}
    (row,) = unmodeled.bench("out", timeout=0.5, **given).runs
    assert (row["solved"], row["error"]) == (False, "it was stopped at the time limit of 0.5 s")
    (tmp_path / "free").touch()
    assert unmodeled.bench("out", timeout=0.5, **given).runs == [row]
    (ended,) = unmodeled.bench("out", **given).runs
    assert ended["error"] is None
    assert unmodeled.bench("out", timeout=0.5, **given).runs == [ended]
    with pytest.raises(unmodeled.InputError, match="--timeout"):
        unmodeled.bench("out", timeout=0, **given)


def test_the_papers_counts_give_its_p_value():
    def rows(agent, solved, steps, llm=None):
        same = {"world": "w", "agent": agent, "steps": steps, "seconds": 1, "llm": llm}
        return [{**same, "seed": seed, "solved": seed < solved} for seed in range(25)]

    runs = rows("empiric", 25, 150) + rows("oracle", 16, 100) + rows("empiric", 3, 9, "a:b")
    result = Bench(runs, "empiric")
    agents = result.to_json()["agents"]
    assert agents["empiric"] == {"solved": 25, "runs": 25, "p": None}
    assert agents["oracle"]["p"] == pytest.approx(0.0016, abs=5e-5)
    assert agents["empiric@a:b"]["solved"] == 3
    assert (result.cells[0].to_oracle, round(result.cells[0].lo, 3)) == (1.5, 0.902)
