"""What motion can and cannot say of a mass, from the logs to the report."""

import numpy as np
import pytest

import unmodeled
from unmodeled._report.formatting import parameter_row

SCENE = """<mujoco><option timestep="0.01" gravity="0 0 0"/><worldbody><body name="box">
<joint type="slide" axis="1 0 0"/><geom size="0.05" mass="0.1" contype="0" conaffinity="0"/>
</body></worldbody></mujoco>"""
FAN = """from unmodeled import Mechanism, Param
class Fan(Mechanism):
    force = Param(0.1, low=0, unit="N")
    def step(self, sim):
        sim.body("box").push(self.force * sim.input("fan"), along=(1, 0, 0))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The fan accelerates the box by 2 m/s^2. In the last log, someone bumps it."""
    folder, rng = tmp_path_factory.mktemp("box"), np.random.default_rng(0)
    time = np.arange(31) * 0.05
    for i, on in enumerate((8, 10, 14, 12)):
        blown = np.maximum(time - time[on], 0)
        # As the engine integrates it, in steps of 0.01 s.
        x = blown * (blown + 0.01) + rng.normal(0, 0.002, 31)
        x -= (i == 3) * 0.5 * np.maximum(time - 0.9, 0)
        table = np.column_stack([time, time >= time[on], x])
        np.savetxt(folder / f"{i}.csv", table, delimiter=",", header="time,fan,box.x", comments="")
    (folder / "scene.xml").write_text(SCENE)
    (folder / "fan.py").write_text(FAN)
    unmodeled.learn(
        sorted(folder.glob("*.csv")),
        scene=folder / "scene.xml",
        inputs=["fan"],
        start_from=folder / "fan.py",
        search=False,
        out=folder / "model",
    )
    return folder


def test_a_force_is_known_as_a_ratio_and_shown_for_the_scenes_mass(folder):
    found = unmodeled.load(folder / "model").parameters
    force, mass = found["Fan.force"], found["body.box.mass"]
    assert not (force.identified or mass.identified)
    assert force.hi > 2 * force.lo
    assert force.note == "only its ratio to body.box.mass is known"
    assert (force.given_mass.lo, force.given_mass.hi) == pytest.approx((0.2, 0.2), rel=0.015)
    assert float(parameter_row("Fan.force", force).value.removesuffix("*")) == pytest.approx(
        0.2, rel=0.01
    )
    page = (folder / "model/report.html").read_text(encoding="utf-8")
    assert "only ratios to this mass are known" in page
    assert "body.box.mass is 0.1 kg" in page


def test_the_bumped_log_is_named(folder):
    model = unmodeled.load(folder / "model")
    (warning,) = model.warnings
    assert "3.csv disagrees with the other logs" in warning
    assert [stretch.log.endswith("3.csv") for stretch in model.unexplained] == [True]
    assert model.errors["box.x"].model < 0.02
