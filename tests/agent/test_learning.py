"""Laws that are learned from whole episodes of the arm, by the agent and by `learn` alike."""

import json
import shlex
from dataclasses import replace

import pytest
from typer.testing import CliRunner

import unmodeled
from unmodeled._agent.toolbox import Toolbox
from unmodeled._api.runs.names import find_world
from unmodeled._arm.calls import Call
from unmodeled._cli.main import app
from unmodeled._physics.program import Program

OWN = '''
from unmodeled.worlds import *

BODIES = """<site name="stove" pos="0.1 -0.05 0"/><body name="pan" pos="-0.1 -0.12 0.02">
<freejoint/><geom name="pan" type="box" size="0.025 0.025 0.02" mass="0.05"/></body>"""
HEAD = """
from unmodeled import Hidden, Mechanism
from unmodeled.vectors import distance, vector

class Truth(Mechanism):
    lasted = Hidden(0.0)

    def step(self, sim):
        pan = sim.body("pan")
"""


class Blown(Blueprint):
    budget, readings, more = 3000, {"room": 20.0}, ""
    law = """
        pan.push(0.2 * sim.input("on"), along=(0, 1, 0))
        sim.reading("room").change(0.3)"""

    def draw(self, random):
        things = (Thing("pan", (0.025, 0.025, 0.02)),)
        regions = (Region("mat", (-0.15, -0.15, 0.0), (0.15, 0.0, 0.0)),)
        switches = (Switch("on", (0.3, -0.26, 0.04), "timer", 0.5),)
        cell = Cell(BASE, FACING, ("pick", "place", "press", "wait"), things, regions, switches)
        noise = pose_noise(things, 0.003, 0.02) | dict.fromkeys(self.readings, 0.1)
        goal = Goal("", (Beyond(("pan.y",), 1, 1),))
        scene = tabletop("own", cell, BODIES + self.more, 0.3)
        level = Level("train", False, goal, noise, scene, cell, readings=self.readings)
        return [Task(level, physics(HEAD + self.law), {})]


class Heated(Blown):
    readings = {"pan.heat": 20.0}
    law = """
        near = distance(pan, sim.site("stove")) < 0.06
        pan.reading("heat").change(0.3 * near * (60 - pan.reading("heat").value))"""


class Carried(Blown):
    readings = {}
    law = """
        x, y, _ = pan.vel
        pan.push(2.5 * sim.input("on") * (pan.x > 0) * (0.25 - y), along=(0, 1, 0))
        pan.push(2.5 * sim.input("on") * (pan.x > 0) * -x, along=(1, 0, 0))"""


class Weighed(Blown):
    readings = {"dial": 0.0}
    more = '<site name="scale" type="box" pos="0.1 -0.05 0" size=".09 .03 .001"/>'
    law = """
        on = (abs(pan.x - 0.1) < 0.09) & (abs(pan.y + 0.05) < 0.03) & (pan.z < 0.026)
        sim.reading("dial").change(on * 40 * (pan.x + 0.1) - 1.5 * sim.reading("dial").value)"""


class Soaked(Blown):
    readings = {"pan.water": 40.0, "water": 0.0}
    law = """
        flow = 0.2 * (distance(pan, sim.site("stove")) < 0.06) * pan.reading("water").value
        pan.reading("water").change(-flow)
        sim.reading("water").change(flow)"""


class Cured(Blown):
    readings = {"pan.set": 0.0}
    law = """
        near = distance(pan, sim.site("stove")) < 0.06
        self.lasted += sim.dt * near * sim.input("on")
        pan.reading("set").set(3 * (self.lasted > 0.3))"""


class Filled(Blown):
    readings = {"pan.water": 0.0}
    law = """
        stove, water = sim.site("stove"), pan.reading("water")
        under = distance(pan.pos, stove.pos + vector(-0.06, 0, 0.02)) < 0.045
        water.change(3 * under * (water.value < 6))"""


def trials(tools):
    for place in (0.1, -0.05), (-0.05, -0.1), (0.07, -0.04), (0.02, -0.06), (0.14, -0.04):
        tools.act([Call("wait", (), (1.0,)), Call("pick", ("pan",))])
        tools.act([Call("place", ("mat",), (*place, 0.0, 0.0)), Call("wait", (), (1.0,))])
        tools.act([Call("press", ("on",)), Call("wait", (), (2.0,))])
        tools.reset()
'''


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(OWN)


def test_learn_finds_what_moves_a_stuck_body_beside_a_rooms_thermometer(tmp_path, monkeypatch):
    unmodeled.run("own.py:Blown", agent="own.py:trials", out="out")
    monkeypatch.chdir("out")
    line = json.loads((tmp_path / "out" / "run.json").read_text())["learn"]
    more = ["--fix", "body.pan.mass", "--json"]
    done = CliRunner().invoke(app, [*shlex.split(line)[1:], *more], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    model = unmodeled.load("learned")
    values = {name.rpartition(".")[2]: own.median for name, own in model.parameters.items()}
    assert len(model.mechanisms) == 2
    assert values["rate"] == pytest.approx(0.3, rel=0.05)
    surplus = values["force"] - values["friction"] * 0.05 * 9.81
    assert surplus == pytest.approx(0.2 - 0.3 * 0.05 * 9.81, rel=0.2)


@pytest.mark.parametrize(
    ("world", "channel", "least", "tolerance"),
    [
        ("Heated", "pan.heat", 50, 1.5),
        ("Soaked", "water", 25, 1.5),
        ("Weighed", "dial", 5, 0.35),
        ("Carried", "pan.y", 0, 0.015),
        ("Cured", "pan.set", 2.5, 0.3),
    ],
)
def test_what_is_learned_foresees_a_new_trial(world, channel, least, tolerance):
    scope = {}
    exec(OWN, scope)
    scope["trials"](tools := Toolbox(find_world(f"own.py:{world}").world(0)))
    model = tools.fit(search=True)
    # The pan warms by several sigmas in a row, and only rows tell when it reached the stove.
    assert max(each.sigmas for each in model.residuals) < (4 if world == "Heated" else 3)
    call = scope["Call"]
    calls = [call("pick", ("pan",)), call("place", ("mat",), (0.11, -0.06, 0.0, 0.0))]
    calls += [call("press", ("on",)), call("wait", (), (4.0,))]
    _, foreseen, _ = tools.rehearse(calls, sketch=True).ends[channel]
    tools.act(calls)
    assert tools.observe().values[channel] > least
    assert foreseen == pytest.approx(tools.observe().values[channel], abs=tolerance)


def test_a_zone_beside_a_site_goes_with_it(tmp_path):
    scope = {}
    exec(OWN, scope)
    scope["trials"](tools := Toolbox(find_world("own.py:Filled").world(0)))
    source, call = tools.fit(search=True).source, scope["Call"]
    (tmp_path / "moved.py").write_text(OWN.replace('"stove" pos="0.1 ', '"stove" pos="-0.02 '))
    moved = Toolbox(
        find_world("moved.py:Filled").world(0), start_from=Program.from_source(source), known={}
    )
    for x, water in (-0.075, 6), (0.045, 0):
        calls = [call("pick", ("pan",)), call("place", ("mat",), (x, -0.05, 0.0, 0.0))]
        ends = moved.rehearse([*calls, call("wait", (), (4.0,))], sketch=True).ends
        assert ends["pan.water"][1] == pytest.approx(water, abs=1)


def test_a_flag_with_two_causes_carries_over_to_two_things(world_of):
    train, test = find_world("boil").tasks(3)
    (pick, place, press, *_), tools = train.solution, Toolbox(world_of(train, test))
    x, y, *rest = place.arguments
    dry = [(0.09, 0, 2), (-0.09, 0, 2), (0, -0.1, 2), (0, 0.09, 2)]
    for dx, dy, seconds in [*dry, (0.02, 0, 3), (-0.02, 0.01, 2), (0, 0, 8), (0, -0.02, 8)]:
        there = (min(max(x + dx, -0.38), -0.12), min(max(y + dy, -0.12), 0.14), *rest)
        wait = Call("wait", (), (float(seconds),))
        tools.act(
            [pick, replace(place, arguments=there), press, wait, press, Call("wait", (), (1,))]
        )
        tools.reset()
    assert tools.fit(search=True).explained
    tools.next_level()
    tools.act([Call("wait", (), (2.0,))])
    for calls, spill in ((test.solution, 0), ([press, Call("wait", (), (3.0,))], 1)):
        assert tools.rehearse(calls, sketch=True).ends["spill"][1] == pytest.approx(spill, abs=0.1)
