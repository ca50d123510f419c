"""A real MCP client, and the shell."""

import json
import re
import shlex
import subprocess
import sys

import anyio
import numpy as np
import pytest
from mcp import Client, StdioServerParameters

from unmodeled._api.tool_use.play import Play
from unmodeled._api.tool_use.saved_play import Terms
from unmodeled._tools import catalogue
from unmodeled._worlds.builtin.pusher import PHYSICS
from unmodeled._worlds.registry import blueprint

FILLING = """import numpy as np

from unmodeled import Mechanism, Param


class Filling(Mechanism):
    rate = Param(0.1, low=0)

    def step(self, sim):
        water = sim.body("jug1").reading("water")
        water.set(np.minimum(water.value + self.rate * sim.dt * sim.input("faucet"), 1.3))
"""


def test_an_mcp_client_plays_a_run(tmp_path, solutions):
    words = ["-m", "unmodeled", "mcp", "pusher", "--out", str(tmp_path)]

    async def play():
        async with Client(StdioServerParameters(command=sys.executable, args=words)) as client:
            assert client.instructions == catalogue.text("play")
            listed = (await client.list_tools()).tools
            assert {t.name: t.input_schema for t in listed} == {
                t.name: t.schema for t in catalogue.PLAY
            }
            assert (await client.call_tool("act", {"calls": "jump()"})).is_error
            for calls in solutions:
                await client.call_tool("act", {"calls": calls, "anyway": True})
                assert (await client.call_tool("plot", {})).content[1].mime_type == "image/png"
                last = await client.call_tool("next_level", {})
            return last.content[0].text

    assert "2 of 2 levels solved" in anyio.run(play)
    assert json.loads((tmp_path / "run.json").read_text())["solved"]


def test_the_shell_plays_a_run_across_a_restart(tmp_path, solutions):
    def shell(line, status=0):
        words = [sys.executable, "-m", "unmodeled", *shlex.split(line)]
        done = subprocess.run(words, capture_output=True, text=True, cwd=tmp_path, timeout=120)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    (tmp_path / "mine.py").write_text(PHYSICS.source)
    assert "unmodeled play" in shell("tool run observe", 2)
    assert "write_model FILE" in shell("play pusher --out run")
    try:
        assert "train-1 is solved" in shell(f"tool run act '{solutions[0]}' --reason 'to see'")
        assert "Model 1 is in use" in shell("tool run write_model mine.py")
        assert "Put calls in quotes" in shell("tool run observe twice", 2)
        before = shell("tool run describe")
        shell("tool run close")
        assert json.loads(shell("tool run describe --json"))["text"] == before.strip()
        shell("tool run next_level")
        shell(f"tool run act '{solutions[1]}' --anyway")
        assert "2 of 2 levels solved" in shell("tool run next_level")
    finally:
        shell("tool run close")
    assert "is over" in shell("tool run observe", 2)


def test_a_written_law_of_readings_is_fitted_from_a_poor_guess(tmp_path):
    task = blueprint("boil").tasks(0)[0]
    with Play.begun(Terms("boil"), tmp_path) as run:
        assert "outline" not in run.describe()
        assert not run.call("act", {"calls": "; ".join(map(str, task.solution[:5]))}).failed
        run.call("write_model", {"source": FILLING})
        assert "about the noise" in run.call("fit", {}).text
        fitted, seen = run.summarised().model.parameters["Filling.rate"], run.observe()
    assert fitted.median == pytest.approx(task.values["Water.rate"], rel=0.1)
    with Play.begun(Terms("boil"), tmp_path) as again:
        assert again.observe() == seen


def test_a_plan_ends_soon_after_the_goal_and_a_rehearsal_says_where_that_is(tmp_path):
    solution = "; ".join(map(str, blueprint("boil").tasks(0)[0].solution))
    with Play.begun(Terms("boil", agent="oracle"), tmp_path) as run:
        run.call("act", {"calls": "wait(1)"})
        told = run.call("rehearse", {"calls": f"{solution}; wait(8); wait(8)", "quick": True}).text
        assert int(re.search(r"it is by call (\d+)", told)[1]) <= solution.count(";") + 1
        plan = run.call("plan", {}).text.splitlines()[0]
        assert "is solved" in run.call("act", {"calls": plan}).text
        (level, _) = run.summarised().levels
        run.call("reset", {})
        run.call("act", {"calls": "wait(1)"})
        watched = run.call("act", {"calls": plan, "watch": True}).text
    assert level.steps - 12 < int(re.search(r"after (\d+) steps", watched)[1]) + 24


def test_a_rolling_ball_is_never_said_to_be_slower_than_it_is(tmp_path):
    with Play.begun(Terms("fan"), tmp_path) as run:
        run.call("act", {"calls": "press(east)"})
        told = [run.call("act", {"calls": "wait(0.25)"}).text for _ in range(8)]
        x = run.experience.episodes["train-1-episode-1"].columns["ball.x"]
    time = np.arange(-40, 1) / 12
    speeds = np.polyval(np.polyder(np.polyfit(time, x[-41:], 2)), time[-24::3])
    assert speeds[-1] > 0.04
    for text, speed in zip(told, speeds, strict=True):
        if moving := re.search(r"moving at \((\S+), .*± (\S+)", text):
            assert abs(float(moving[1]) - speed) < 2 * float(moving[2])
        else:
            slow = re.search(r"slower than (\S+)", text)
            assert speed < (float(slow[1]) if slow else 0.005) + 0.02
