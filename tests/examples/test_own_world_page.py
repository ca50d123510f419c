"""The worlds and the agent on the page docs/own-world.md."""

import re
import sys
from pathlib import Path

import pytest

import unmodeled
from unmodeled._agent.toolbox import Toolbox
from unmodeled._api.runs.names import find_world
from unmodeled.worlds import Call

PAGE = Path(__file__).resolve().parents[2] / "docs" / "own-world.md"
CODE = "\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S))


@pytest.fixture(autouse=True)
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(CODE)


@pytest.mark.parametrize("agent", ["mine.py:thermostat", "empiric"])
def test_the_tank_is_filled(agent):
    assert unmodeled.run("mine.py:Tank", agent=agent).solved


def test_the_puck_is_blown_to_the_mark():
    world = find_world("mine.py:Blown").world(0)
    world.act(Call("pick", ("puck",)))
    world.act(Call("place", ("mat",), (0.0, 0.0, 0.0, 0.0)))
    assert not world.act(Call("press", ("air",))).observation.solved
    assert world.act(Call("wait", (), (2.0,))).observation.solved


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("    budget = 300\n", "", "Tank has no budget"),
        ('Within(("depth",)', 'Within(("dept",)', "no channel 'dept'"),
        ('{"depth": 0.002}', '{"Depths": 0.002}', "no channel 'Depths'"),
        ('task("train", 0.4)', 'task("test", 0.4)', "one name"),
        ('[task("train", 0.4), task("test", 0.8)]', 'task("test", 0.8)', "in a list"),
        ('inputs=(Argument("pump", 0.0, 1.0),),', "", "either a cell"),
        ('"Tank.leak": r', '"Tank.leek": r', "Did you mean 'Tank.leak'"),
        (', "Tank.leak": random.uniform(0.6, 1.0)', "", "no true value for Tank.leak"),
        ('Within(("depth",), (depth,), (0.02,))', 'Within("depth", depth, 0.02)', "as tuples"),
        ('Within(("depth",), (depth,), (0.02,))', 'Within("d", (depth,), (0.02,))', "as tuples"),
        ("level, LEAK,", "level, 'text',", "physics"),
        ("def draw(", "def drawn(", "def draw"),
        ("uniform(1.5", "uniformly(1.5", r"mine.py, line \d+: AttributeError"),
    ],
)
def test_a_mistake_in_a_world_is_named(old, new, message):
    Path("mine.py").write_text(CODE.replace(old, new))
    with pytest.raises(unmodeled.InputError, match=message):
        unmodeled.run("mine.py:Tank")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"timer"', '"timed"', "Did you mean 'timer'"),
        ('"press"', '"pres"', "Did you mean 'press'"),
        ("<freejoint/>", "<freejoint>", "MuJoCo cannot load"),
        ('Thing("puck"', 'Thing("puk"', "Did you mean 'puck'"),
    ],
)
def test_a_mistake_in_a_cell_is_named(old, new, message):
    Path("mine.py").write_text(CODE.replace(old, new))
    with pytest.raises(unmodeled.InputError, match=message):
        unmodeled.run("mine.py:Blown")


def test_a_scenes_own_motor_is_driven_and_its_state_is_known():
    (task, _), world = (dish := find_world("mine.py:Dish")).tasks(0), dish.world(0)
    tools = Toolbox(world, start_from=task.program, known=task.values)
    push, coast = Call("apply", (), (0.25,)), Call("apply", (), (0.0,))
    tools.act([push] * 60)
    assert tools.observe().values["pan.pos"] == pytest.approx(
        0.05 / task.values["Cable.stiffness"], abs=0.012
    )
    # It is let go, and forecast in mid-swing, which needs its speed.
    tools.act([coast] * 3)
    _, foreseen, _ = tools.rehearse([coast] * 3).ends["pan.pos"]
    assert not tools.act([coast] * 3).surprise
    assert tools.observe().values["pan.pos"] == pytest.approx(foreseen, abs=0.012)


def test_the_dish_is_pointed():
    result = unmodeled.run("mine.py:Dish", agent="oracle", out="out")
    assert result.solved and Path("out/scene.xml").exists()


def test_an_input_that_ignores_small_commands_is_tried_harder():
    Path("mine.py").write_text(
        CODE.replace('sim.input("pump")', '(sim.input("pump") - 0.6).clip(0) * 2.5')
    )
    assert unmodeled.run("mine.py:Tank").solved


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ("def own(): pass", "not an agent"),
        ("def own(tools): yield", "not an agent"),
        (
            "def own(tools): tools.act(Call('apply', (), (0.5,)))",
            "line 2: Give the calls as a list",
        ),
        ("def own(tools): tools.act([Call('apply', (), 0.5)])", "as tuples"),
        ("def own(tools): 1 / 0", "agent.py, line 2: ZeroDivisionError"),
    ],
)
def test_a_mistake_in_an_agent_is_named(agent, message):
    Path("agent.py").write_text(f"from unmodeled.worlds import Call\n{agent}")
    with pytest.raises(unmodeled.InputError, match=message):
        unmodeled.run("mine.py:Tank", agent="agent.py:own")


def test_an_agent_that_acts_beyond_its_steps_keeps_what_it_solved(monkeypatch):
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    Path("agent.py").write_text(
        "from mine import Call, thermostat\n"
        "def own(tools):\n"
        "    thermostat(tools)\n"
        "    while True: tools.act([Call('apply', (), (0.0,))] * 100)\n"
    )
    result = unmodeled.run("mine.py:Tank", agent="agent.py:own")
    assert (result.solved, result.steps) == (True, 300)
