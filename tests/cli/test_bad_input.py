"""Bad input exits 2 with the cause and the remedy, and writes nothing."""

import pytest

LEARN = "learn bad.csv --scene scene.xml --out out"
PLAN = "plan model new.csv --horizon 1 --out p.csv --goal"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("time,motor,crat.x\n0,0,0\n1,0,0\n", "Did you mean 'cart.x'?"),
        ("time,motor,cart.x\n0,0,0\n2,0,0\n1,0,0\n", "4"),
        ("", "empty"),
        ("time,motor,cart.x\n0,0,\n1,0,\n", "nothing is measured"),
        ("time,motor,cart.x\n0,0,0\n1,0,1\n", "too short"),
    ],
    ids=["misspelt", "backwards", "empty", "unmeasured", "short"],
)
def test_bad_logs(shell, text, expected):
    (shell.folder / "bad.csv").write_text(text)
    message = shell.refuses(LEARN)
    assert "bad.csv" in message
    assert expected in message


def test_an_unreadable_scene(shell):
    (shell.folder / "scene.xml").write_text("<mujoco><worldbody>")
    assert "scene.xml: MuJoCo cannot load" in shell.refuses(f"learn {shell.FIT} --out out")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("learn a.csv --out out --llm some:model", "names no model"),
        ("learn a.csv --out out --noise cart.x=loud", "'loud' is not a number"),
        ("learn a.csv --out out --budget 0", "--budget"),
        ("learn a.csv --out scene.xml/out", "not a folder"),
        ("predict nowhere new.csv --out f", "not a model"),
        ("predict model/model.py new.csv --out f", "it is a file"),
        ("predict model new.csv --after -1 --out f", "--after"),
        (f"{PLAN} cart.xx>1", "Did you mean 'cart.x'?"),
        (f"{PLAN} cart.charge>1", "no channel 'cart.charge'"),
        (f"{PLAN} cart.x>1 --limit moter=0:1", "Did you mean 'motor'?"),
        (f"{PLAN} cart.x>1 --limit motor=1", "LO:HI"),
        (f"{PLAN} cart.x>1 --horizon nan", "--horizon"),
    ],
)
def test_bad_options(shell, line, expected):
    assert expected in shell.refuses(line)


def test_a_goal_that_does_not_parse_is_pointed_at(shell):
    goal = "cart.x > 0 and " * 10 + "cart.x < $"
    lines = shell.refuses(PLAN, goal).splitlines()
    (caret,) = [i for i, line in enumerate(lines) if line.strip() == "^"]
    assert lines[caret - 1][lines[caret].index("^")] == "$"


def test_a_mistake_in_an_edited_model_has_its_line(shell):
    code = shell.folder / "model/model.py"
    code.write_text(code.read_text().replace("cart.vel", "cart.velocty"))
    assert "model.py, line 13" in shell.refuses("predict model new.csv --out f")
