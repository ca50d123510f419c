"""Output appears whole or not at all, and nothing of the user's is lost."""

import signal

import pytest


def test_existing_output_is_refused_before_any_work(shell):
    message = shell.refuses(f"learn {shell.FIT} --out model")
    assert "--force" in message
    assert "a model may print" not in message
    assert "--force" in shell.refuses("plan model new.csv --goal cart.x>0 --horizon 1 --out a.csv")


def test_force_never_replaces_an_input(shell):
    assert "one of the inputs" in shell.refuses("predict model new.csv --out . --force")


def test_learning_into_the_working_folder_keeps_what_is_there(shell):
    (shell.folder / "model.py").write_text("# my own notes\n")
    before = shell.contents()
    del before[shell.folder / "model.py"]
    shell.run(f"learn {shell.FIT} --out . --force")
    assert before.items() <= shell.contents().items()
    assert (shell.folder / "model.before.py").read_text() == "# my own notes\n"


def test_a_model_can_be_refitted_in_place(shell):
    code = shell.folder / "model/model.py"
    code.write_text(edited := code.read_text().replace("Param(1.0", "Param(4.0"))
    found = shell.json(
        "learn a.csv b.csv --scene model/scene.xml --start-from model/model.py --no-search "
        "--out model --force"
    )
    assert found["parameters"]["Drag.rate"]["median"] == pytest.approx(2, rel=0.01)
    # The closing comment lists the engine's values, which the refit may move.
    assert code.read_text().partition("\n# ")[0] == edited.partition("\n# ")[0]
    assert "Param(4.0" in edited.partition("\n# ")[0]
    if code.read_text() != edited:
        backup = code.parent / "model.before.py"
        assert backup.read_text() == edited
        backup.unlink()
    names = {path.name for path in code.parent.iterdir()}
    assert names == {
        "model.py",
        "belief.json",
        "graph.json",
        "scene.xml",
        "training.npz",
        "report.html",
    }


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interruption_leaves_the_old_model_alone(shell, number):
    before = shell.contents()
    process = shell.start("learn a.csv b.csv --scene scene.xml --out model --force")
    process.stderr.readline()
    process.send_signal(number)
    _, err = process.communicate(timeout=30)
    assert process.returncode == 1
    assert "Interrupted" in err
    assert "Traceback" not in err
    assert shell.contents() == before
