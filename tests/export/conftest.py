"""A cart with one mechanism of each kind, whose values are all given but two."""

import mujoco
import numpy as np
import pytest

import unmodeled
from benchmarks.mystery.folder import write_table

SCENE = """<mujoco><option timestep="0.005"/><worldbody>
<body name="cart"><joint name="rail" type="slide" axis="1 0 0" damping="1"/>
<geom size="0.1" mass="1" contype="0" conaffinity="0"/></body></worldbody>
<actuator><motor name="motor" joint="rail"/></actuator></mujoco>"""
MODEL = """import numpy as np

from unmodeled import Delay, Hidden, Mechanism, Param


class Late(Mechanism):
    seconds = Param(0.03, low=0, high=0.1)
    past = Delay(longest=0.1)

    def step(self, sim):
        sim.set_input("motor", self.past(sim.input("motor"), self.seconds))


class Fan(Mechanism):
    force = Param(0.5, low=0)
    spun = Hidden(0.0)

    def step(self, sim):
        self.spun = sim.lag(self.spun, sim.input("vent"), 0.2)
        cart = sim.body("cart")
        cart.push(self.force * self.spun * sim.table(cart.x, [-1, 1], [1.5, 0.5]), along=(1, 0, 0))


class Warm(Mechanism):
    def step(self, sim):
        heat = sim.reading("heat")
        heat.change(sim.joint("rail").vel ** 2)
        sim.set_parameter("joint.rail.damping", 1 + np.where(heat.value > 2.05, 1, 0))


class Stretched(Mechanism):
    def step(self, sim):
        sim.report("cart.x", 1.1 * sim.measure("cart.x"))
"""
TIME, NOISE = np.arange(100) * 0.02, 0.001


def truth(motor, vent):
    """In plain MuJoCo: (rows, 2), of cart.x and heat."""
    data, spun, heat, rows = mujoco.MjData(mujoco.MjModel.from_xml_string(SCENE)), 0.0, 2.0, []
    for step in range(4 * len(motor)):
        if step % 4 == 0:
            rows.append((1.1 * data.qpos[0], heat))
        spun += (vent[step // 4] - spun) * -np.expm1(-0.005 / 0.2)
        heat += 0.005 * data.qvel[0] ** 2
        data.model.dof_damping = 1 + (heat > 2.05)
        data.ctrl = motor[max(step - 6, 0) // 4]
        data.qfrc_applied = 0.5 * spun * np.interp(data.qpos[0], [-1, 1], [1.5, 0.5])
        mujoco.mj_step(data.model, data)
    return np.array(rows)


@pytest.fixture(scope="session")
def cart(tmp_path_factory):
    """The model, its folder, the inputs, and what they truly do."""
    folder, rng = tmp_path_factory.mktemp("cart"), np.random.default_rng(0)
    inputs = {"motor": np.repeat([0, 2, -2, 1.5, -1], 20), "vent": np.repeat([0.0, 1, 1, 0], 25)}
    clean = truth(**inputs)
    for name, seen in (("log", rng.normal(clean, NOISE)), ("clean", clean)):
        columns = dict(zip(("cart.x", "heat"), seen.T, strict=True))
        write_table(folder / f"{name}.csv", {"time": TIME, **inputs, **columns})
    (folder / "scene.xml").write_text(SCENE)
    (folder / "mine.py").write_text(MODEL)
    model = unmodeled.learn(
        folder / "log.csv",
        scene=folder / "scene.xml",
        inputs=["vent"],
        start_from=folder / "mine.py",
        search=False,
        fix=["body.*", "joint.*", "actuator.*"],
    )
    return model, folder, inputs, clean


@pytest.fixture(scope="session")
def given(tmp_path_factory):
    """A model whose values are all as written, from a log of noise with these columns."""

    def make(scene, source, columns, **options):
        folder, rng = tmp_path_factory.mktemp("given"), np.random.default_rng(0)
        header = "import numpy as np\nfrom unmodeled import Delay, Hidden, Mechanism, Param\n"
        (folder / "scene.xml").write_text(scene)
        (folder / "mine.py").write_text(header + source)
        noisy = {name: rng.normal(values, NOISE, 30) for name, values in columns.items()}
        write_table(folder / "log.csv", {"time": TIME[:30], **noisy})
        files = {"scene": folder / "scene.xml", "start_from": folder / "mine.py"}
        return unmodeled.learn(folder / "log.csv", **files, search=False, fix=["*"], **options)

    return make
