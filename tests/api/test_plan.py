"""Planning with several inputs and no scene."""

import numpy as np
import pytest

import unmodeled

GOAL = "abs(`Water level` - 3) < 0.2"


@pytest.fixture(scope="module")
def model(tank):
    return unmodeled.load(tank / "model")


@pytest.fixture(scope="module")
def plan(model, tank):
    keep = "`Water level` > 2.5"
    return model.plan(tank / "log.csv", goal=GOAL, keep=keep, horizon=4, out=tank / "plan.csv")


def test_the_plan_ends_in_the_middle_of_the_goal(plan, tank, truth):
    log = np.genfromtxt(tank / "log.csv", delimiter=",", skip_header=1)
    start = truth(log[:, 0] / 1000, log[:, 1], log[:, 2], 5.0)[-1]
    levels = truth(plan.time, plan.inputs["pump"], plan.inputs["valve"], start)
    assert plan.success > 0.95
    assert levels[-1] == pytest.approx(3, abs=0.1)
    assert levels.min() > 2.5


def test_inputs_move_as_they_did_in_training(plan):
    pump = plan.inputs["pump"]
    assert set(plan.inputs["valve"]) <= {0, 1}
    assert 0 <= pump.min() <= pump.max() <= 1
    assert np.abs(np.diff(pump, prepend=0)).max() <= 0.025 + 1e-9
    assert np.diff(plan.time).min() >= 0.1 - 1e-9


def test_the_file_reads_back_in_spite_of_a_stored_unit(model, plan, tank):
    (forecast,) = model.predict(tank / "plan.csv").forecasts
    assert (forecast.time == plan.time).all()
    assert plan.time[[0, -1]] == pytest.approx([30, 34])


def test_a_limit_widens_an_input_and_a_seed_fixes_the_plan(model, tank):
    def fill(**options):
        return model.plan(tank / "log.csv", goal="`water level` > 14", horizon=2, **options)

    assert fill().success == 0
    one, two = (fill(limits={"pump": (0, 4)}) for _ in range(2))
    assert one.success == 1
    assert 2 < one.inputs["pump"].max() <= 4
    assert np.array_equal(one.inputs["pump"], two.inputs["pump"])


def test_a_keep_that_is_already_false(model, tank):
    plan = model.plan(tank / "log.csv", goal=GOAL, keep="`Water level` < 4", horizon=4)
    assert plan.success == 0
    assert "already false" in plan.warnings[-1]


def test_a_model_with_no_inputs_cannot_plan(tmp_path):
    (log := tmp_path / "still.csv").write_text(
        "t,y\n" + "".join(f"{i},{i % 2}\n" for i in range(9))
    )
    with pytest.raises(unmodeled.InputError, match="no inputs"):
        unmodeled.learn(log, search=False).plan(log, goal="y > 1", horizon=1)
