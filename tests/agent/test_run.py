"""`unmodeled run` as a user meets it, with an agent that is quick because it is told the answer."""

import json
import shlex
import subprocess
import sys

import pytest

import unmodeled
from unmodeled._physics.program import Program
from unmodeled._worlds.builtin.pusher import PHYSICS

OWN = """
from unmodeled._worlds.registry import blueprint


def told(tools):
    print("an agent may print")
    tools.say("<script>alert(1)</script> [bold]as typed[/bold]")
    for task in blueprint("pusher").tasks(0):
        tools.act(task.solution, "as told")
        tools.next_level()
    tools.fit()


def idle(tools):
    pass


def interrupted(tools):
    tools.act(tools.suggest().calls)
    raise KeyboardInterrupt


def stubborn(tools):
    while True:
        try:
            tools.suggest()
        except Exception:
            pass


def probing(tools):
    tools.act(tools.suggest().calls)


class Short(type(blueprint("pusher"))):
    budget = 7
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(OWN)
    (tmp_path / "start.py").write_text(PHYSICS.source)
    (tmp_path / "broken.py").write_text("x = 1\ny = x / 0\n")


def command(line, status=0, cwd=None):
    words = [sys.executable, "-m", "unmodeled", *shlex.split(line)]
    done = subprocess.run(words, capture_output=True, text=True, cwd=cwd)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def test_a_run_is_narrated_and_leaves_logs_that_learn_reads(tmp_path):
    done = command("run pusher --agent own.py:told --start-from start.py --out out --json")
    result = json.loads(done.stdout)
    assert {key: result[key] for key in ("world", "seed", "solved", "llm", "outline")} == {
        "world": "pusher",
        "seed": 0,
        "solved": True,
        "llm": None,
        "outline": False,
    }
    assert [(level["name"], level["test"]) for level in result["levels"]] == [
        ("train-1", False),
        ("test", True),
    ]
    assert result["steps"] == sum(level["steps"] for level in result["levels"]) > 0
    for words in ("actions: as told", "predicted", "observed", "Model 1", "[bold]as typed"):
        assert words in done.stderr

    out = tmp_path / "out"
    record = json.loads((out / "run.json").read_text())
    assert record["format"] == 1
    assert {path.name for path in out.iterdir()} == {*record["files"], "run.json"}
    assert [model["file"] for model in record["models"]] == ["model-0.py", "model-1.py"]
    assert "Contact" in Program.load(out / "model-1.py").summaries
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page

    again = record["learn"].removeprefix("unmodeled ")
    learned = command(f"{again} --start-from model.py --no-search --json", cwd=out)
    ours, theirs = record["models"][-1], json.loads(learned.stdout)
    gains = [each["parameters"]["Contact.gain"]["median"] for each in (ours, theirs)]
    assert gains[0] == pytest.approx(gains[1], abs=0.005)


def test_the_logs_of_an_arm_come_with_their_scene(tmp_path):
    unmodeled.run("fan-domino", agent="own.py:probing", out="out")
    (log,) = json.loads((tmp_path / "out" / "run.json").read_text())["logs"]
    read = unmodeled.inspect(
        f"out/{log['file']}", scene=f"out/{log['scene']}", inputs=log["inputs"]
    )
    channels = read.to_json()["logs"][0]["channels"]
    assert (channels["fan"]["role"], channels["domino1.pitch"]["role"]) == ("input", "pose")


def test_a_run_that_fails_its_task_says_so_and_exits_0():
    done = command("run own.py:Short --agent own.py:idle")
    assert "Did not solve own.py:Short, seed 0, in 0 of 7 steps" in done.stdout


def test_an_unknown_provider_is_refused_with_exit_2():
    done = command("run pusher --llm some:model", status=2)
    assert "anthropic:NAME" in done.stderr
    assert not done.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"world": "pushr"}, "Did you mean 'pusher'"),
        ({"world": "own.py"}, "Write FILE.py:NAME"),
        ({"world": "own.py:idle"}, "not a world"),
        ({"world": "absent.py:World"}, "no such file"),
        ({"world": "broken.py:World"}, "broken.py, line 2"),
        ({"agent": "oracel"}, "no agent 'oracel'"),
        ({"agent": "own.py:toldd"}, "Did you mean 'told'"),
        ({"seed": -1}, "negative"),
        ({"start_from": "absent.py"}, "cannot read the model file"),
        ({"start_from": "broken.py"}, "line 2"),
        ({"out": "own.py"}, "not a folder"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(unmodeled.InputError, match=message):
        unmodeled.run(**{"world": "pusher", "out": "out", **options})
    assert not (tmp_path / "out").exists()


def test_an_interrupted_run_keeps_its_logs_and_report(tmp_path):
    done = command("run pusher --agent own.py:interrupted --out out", status=1)
    assert "Interrupted. The logs and the report so far are in out." in done.stderr
    record = json.loads((tmp_path / "out" / "run.json").read_text())
    assert record["stopped"] == "It was interrupted." and record["steps"] > 0
    assert {"report.html", record["logs"][0]["file"]} <= {
        p.name for p in (tmp_path / "out").iterdir()
    }


def test_a_run_ends_at_its_time_limit_though_its_agent_catches_errors(tmp_path):
    run = unmodeled.run("pusher", agent="own.py:stubborn", time_limit=0.5, out="out")
    assert "--time-limit" in run.stopped and not run.solved
    assert (tmp_path / "out" / "report.html").is_file()


def test_reference_solutions_are_checked():
    assert json.loads(command("check pusher --seeds 0-1 --json").stdout)["solved"]
    assert "more steps than the budget" in command("check own.py:Short --seeds 0", 3).stdout


def test_force_replaces_an_earlier_run_and_nothing_else(tmp_path):
    out = tmp_path / "out"
    unmodeled.run("pusher", agent="own.py:probing", out=out)
    assert list(out.glob("*.csv"))
    (out / "notes.txt").write_text("mine")
    with pytest.raises(unmodeled.InputError, match="--force"):
        unmodeled.run("pusher", agent="own.py:idle", out=out)
    with pytest.raises(unmodeled.InputError, match="one of the inputs"):
        unmodeled.run("pusher", start_from=out / "model.py", out=out, force=True)
    unmodeled.run("pusher", agent="own.py:idle", out=out, force=True)
    assert not list(out.glob("*.csv"))
    assert (out / "notes.txt").read_text() == "mine"
