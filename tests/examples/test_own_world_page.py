"""The worlds and the agent on the page docs/own-world.md."""

import re
from pathlib import Path

import pytest

import unmodeled
from unmodeled._api.run_names import find_world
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
    ],
)
def test_a_mistake_in_a_world_is_named(old, new, message):
    Path("mine.py").write_text(CODE.replace(old, new))
    with pytest.raises(unmodeled.InputError, match=message):
        unmodeled.run("mine.py:Tank")
