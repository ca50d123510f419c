"""Each command from end to end, on a cart whose motion is known in closed form."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest


def test_help_loads_no_heavy_library():
    code = "import sys, unmodeled._cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"mujoco", "scipy", "matplotlib"} & set(loaded)


def test_version(shell):
    assert shell.run("--version")[0].startswith("unmodeled 0.")


def test_inspect_converts_units_and_counts_gaps(shell):
    (shell.folder / "mm.csv").write_text("t,motor,cart.x [mm],heat\n1,0,10,\n2,1,,\n4,1,30,\n")
    (log,) = shell.json("inspect mm.csv --scene scene.xml")["logs"]
    assert (log["rows"], log["seconds"]) == (3, 3)
    assert log["channels"]["cart.x"] == pytest.approx(
        {"role": "pose", "unit": "m", "min": 0.01, "max": 0.03, "missing": 1}
    )
    assert log["channels"]["motor"]["role"] == "input"
    assert log["channels"]["heat"]["min"] is None


def test_learn_recovers_the_drag_and_the_noise(learned):
    found = learned[1]
    rate = found["parameters"]["Drag.rate"]
    assert [mechanism["name"] for mechanism in found["mechanisms"]] == ["Drag"]
    assert rate["median"] == pytest.approx(2, rel=0.01)
    assert rate["lo"] < rate["median"] < rate["hi"]
    assert rate["identified"]
    assert found["noise"]["cart.x"] == pytest.approx(0.002, rel=0.25)
    assert found["unexplained"] == found["warnings"] == []


def test_learn_speaks_plainly_and_reads_no_markup(shell):
    out, err = shell.run(f"learn {shell.FIT} --fix body.cart.mass=1 --out again")
    assert "Drag: Slows each cart [bold]<b>& more</b>." in out
    assert "body.cart.mass is given" in out
    assert "Added to the model that you gave: nothing." in out and "class Drag" not in out
    assert "× smaller" in out
    assert "a model may print" in err
    assert "%" in err


def test_the_same_seed_gives_the_same_files_at_any_thread_count(shell, learned):
    assert shell.json(f"learn {shell.FIT} --out two", threads=2) == learned[1]
    for name in ("belief.json", "model.py", "report.html"):
        one, two = ((shell.folder / model / name).read_bytes() for model in ("model", "two"))
        assert one == two, name
    for threads in (1, 2):
        shell.run(f"predict model new.csv --out f{threads}", threads=threads)
    assert (shell.table("f1/new.csv") == shell.table("f2/new.csv")).all()


def test_a_moved_model_forecasts_on_the_logs_own_clock(shell):
    shutil.move(shell.folder / "model", shell.folder / "moved")
    for name in ("scene.xml", "drag.py", "a.csv", "b.csv"):
        (shell.folder / name).unlink()
    errors = shell.json("predict moved new.csv --after 0.5 --out f")["errors"]["Cart.X"]
    log, made = shell.table("new.csv"), shell.table("f/new.csv")
    assert made.dtype.names == ("time", "Cart.X", "Cart.X.lo", "Cart.X.hi")
    assert (made["time"] == log["time"]).all()
    assert made["Cart.X"] == pytest.approx(shell.exact(log["time"], log["motor"]), abs=0.008)
    assert errors["model"] == pytest.approx(
        np.sqrt(np.mean((made["Cart.X"] - log["Cart.X"])[11:] ** 2))
    )
    assert errors["bare"] > 0.5
    assert np.mean((made["Cart.X.lo"] < log["Cart.X"]) & (log["Cart.X"] < made["Cart.X.hi"])) > 0.75


def test_later_measurements_do_not_leak_and_repeated_stems_stay_apart(shell):
    lines = (shell.folder / "new.csv").read_text().splitlines()
    blanked = lines[:12] + [line.rpartition(",")[0] + "," for line in lines[12:]]
    (shell.folder / "blind").mkdir()
    (shell.folder / "blind/new.csv").write_text("\n".join(blanked))
    shell.run("predict model new.csv --after 0.5 --out seen")
    assert shell.json("predict model blind/new.csv --after 0.5 --out unseen")["errors"] == {}
    assert (shell.table("seen/new.csv") == shell.table("unseen/new.csv")).all()
    both = shell.json("predict model new.csv blind/new.csv --out both")
    assert both["files"] == ["both/new.csv", "both/new-2.csv"]


def test_a_log_of_inputs_alone_gets_the_models_channels_and_a_warning_beyond_training(shell):
    (shell.folder / "only.csv").write_text("time,motor\n0,3\n1,0\n4,0\n")
    found = shell.json("predict model only.csv --out f")
    assert shell.table("f/only.csv")["cart.x"] == pytest.approx(
        shell.exact([0, 1, 4], [3, 0]), abs=0.02
    )
    assert "outside the range of -2 to 2" in found["warnings"][0]


def test_another_scene_with_more_carts(shell):
    (shell.folder / "more.xml").write_text(shell.scene_of(cart1="motor1", cart2="motor2"))
    shell.write_log(shell.folder / "more.csv", [0, 1, -1, 0], 4, "time,motor2,cart2.x")
    found = shell.json("predict model more.csv --scene more.xml --after 0.5 --out f")
    assert found["errors"]["cart2.x"]["model"] < 0.005
    assert not any("--scene" in warning for warning in found["warnings"])


def test_another_scene_that_the_model_does_not_reach_gets_a_warning(shell):
    (shell.folder / "sled.xml").write_text(shell.scene_of(sled="motor"))
    shell.write_log(shell.folder / "sled.csv", [0, 1, -1, 0], 4, "time,motor,sled.x")
    mechanism, mass = shell.json("predict model sled.csv --scene sled.xml --out f")["warnings"]
    assert "line 12: the scene has no body 'cart'" in mechanism
    assert "body.cart.mass" in mass


def test_an_edited_guess_is_what_runs(shell):
    code = shell.folder / "model/model.py"
    code.write_text(code.read_text().replace("Param(1.0", "Param(4.0"))
    found = shell.json("predict model new.csv --after 0.5 --out f")
    log = shell.table("new.csv")
    expected = shell.exact(log["time"], log["motor"], drag=4)
    assert shell.table("f/new.csv")["Cart.X"] == pytest.approx(expected, abs=0.008)
    assert "--start-from" in found["warnings"][0]


def test_a_plan_reaches_its_goal_and_reads_back(shell):
    goal = "abs(cart.x + 0.3) < 0.02 and cart.speed < 0.05"
    found = shell.json("plan model new.csv --horizon 3 --out p.csv --goal", goal)
    log, plan = shell.table("new.csv"), shell.table("p.csv")
    assert found["success"] > 0.9
    assert plan["time"][[0, -1]] == pytest.approx([103, 106])
    assert np.abs(plan["motor"]).max() <= 2
    time, force = (np.append(log[name][:-1], plan[name]) for name in ("time", "motor"))
    assert shell.exact(time, force)[-1] == pytest.approx(-0.3, abs=0.01)
    (read,) = shell.json("inspect p.csv --scene scene.xml")["logs"]
    assert read["channels"]["motor"]["role"] == "input"


def test_a_goal_out_of_reach_exits_3_and_writes_nothing(shell):
    line = "plan model new.csv --horizon 1 --limit motor=-9:9 --out p.csv --goal cart.x>50"
    out, err = shell.run(f"{line} --json", status=3)
    assert json.loads(out)["success"] == 0 and not (shell.folder / "p.csv").exists()
    assert "cut to the actuator's range" in err
    shell.run(f"{line} --min-chance 0")
    assert shell.table("p.csv")["motor"].max() == 3


def test_a_suggestion_is_a_plan_file_that_respects_keep_and_limit(shell):
    line = "suggest model new.csv --horizon 2 --limit motor=-1:2 --keep cart.x<1.2 --out s.csv"
    found = shell.json(line)
    log, made = shell.table("new.csv"), shell.table("s.csv")
    assert found["information"] > 0.05
    assert "Drag.rate" in found["teaches"]
    assert made["time"][[0, -1]] == pytest.approx([103, 105])
    assert -1 <= made["motor"].min() <= made["motor"].max() <= 2
    time = np.linspace(100, 105, 1001)
    edges, force = (np.append(log[name][:-1], made[name]) for name in ("time", "motor"))
    assert shell.exact(time, force[np.searchsorted(edges, time + 1e-9) - 1]).max() < 1.205
    assert "--force" in shell.refuses(line)
    brief = "suggest model new.csv --horizon 1 --limit motor=-2.5:-2.5 --out held.csv"
    assert "It teaches most about" in shell.run(brief)[0]


def test_a_forecast_and_a_plan_say_when_the_state_leaves_the_training_range(shell):
    (shell.folder / "far.csv").write_text("time,motor\n0,2\n9,2\n")
    (warning,) = shell.json("predict model far.csv --out f")["warnings"]
    assert "'cart.x' runs from" in warning
    found = shell.json(
        "plan model new.csv --horizon 3 --limit motor=2:2 --out p.csv --goal cart.x>3"
    )
    assert "extrapolates" in found["warnings"][-1]


def test_suggest_tries_an_actuator_that_training_never_moved(shell):
    (shell.folder / "two.xml").write_text(shell.scene_of(cart="motor", sled="spare"))
    header, *rows = (shell.folder / "a.csv").read_text().splitlines()
    lines = [f"{header},spare", *(f"{row},0" for row in rows)]
    (shell.folder / "idle.csv").write_text("\n".join(lines))
    shell.run("learn idle.csv --scene two.xml --start-from drag.py --no-search --out idle")
    found = shell.json("suggest idle idle.csv --horizon 0.5 --out s.csv")
    assert found["tries"] == ["spare"]
    assert "its whole range, -3:3" in found["warnings"][0]
    assert 3 <= np.ptp(shell.table("s.csv")["spare"]) <= 6


def test_predict_says_how_much_its_bands_hold(shell):
    assert shell.json("predict model new.csv --out right")["coverage"] > 0.75
    table = np.loadtxt(shell.folder / "new.csv", delimiter=",", skiprows=1)
    table[20:, 2] += 0.05
    np.savetxt(shell.folder / "off.csv", table, "%f", ",", header="t,motor,cart.x", comments="")
    out = " ".join(shell.run("predict model off.csv --out off --plot off.png")[0].split())
    assert 15 < int(out.partition("bands hold ")[2].partition("%")[0]) < 30
    assert "errs by more than it expects" in out
    assert "a plot in off.png" in out


@pytest.mark.parametrize("named", ["", "--input motor"])
def test_a_command_that_is_not_named_as_an_input_is_pointed_out(shell, named):
    warnings = shell.json(f"learn a.csv --no-search --out bare {named}")["warnings"]
    assert sum("add --input motor" in each for each in warnings) == (not named)
    assert not any("cart.x" in each and "--input" in each for each in warnings)
