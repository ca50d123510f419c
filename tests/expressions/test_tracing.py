"""Traced NumPy gives what NumPy gives, and so do its derivatives. All else runs in Python."""

import numpy as np
import pytest
import scipy.special

from unmodeled import InputError, vectors
from unmodeled._expressions.formulas import FUNCTIONS, UFUNCS
from unmodeled._expressions.graph import OPERATIONS
from unmodeled._simulate.check import check_program
from unmodeled._simulate.inputs import Inputs
from unmodeled._simulate.rollout import Timetable, rollout
from unmodeled._simulate.simulator import Simulator

SOURCE = """
import scipy.special
class Law(Mechanism):
    x = Param(0.3)
    y = Param(0.7)
    def step(self, sim):
        x, y = self.x, self.y
        v = vector(x, y, x * y)
        sim.reading("z").report({})
"""


def of_ufunc(name):
    module = "np" if hasattr(np, name) else "scipy.special"
    return f"{module}.{name}({', '.join('xy'[: eval(f'{module}.{name}').nin])})"


EXPRESSIONS = [
    *(of_ufunc(name) for name in (*OPERATIONS, *UFUNCS) if name != "where"),
    "np.where(x > y, x, 2 * y)",
    "x**2 + y**3 - x**4 + abs(y) ** 0.5 + 2**x",
    "(x > 0) + (y > 0)",
    "1.0 * (x > 0) + ((y > 0) & ~(x > 0.5) | (x < -0.5)) * 3",
    "(x > 0) * (y > 0) ^ (x > y)",
    "(3 * x).astype(int) + y.astype(bool)",
    "x % 0.3 + y // 0.4",
    "np.clip(x, -0.2, y) + np.clip(x, None, 0.1) + x.clip(min=0)",
    "np.interp(x, [-0.5, 0.1, 0.4], [1.0, -2.0, 0.5])",
    "np.select([x > 0.3, y > 0], [x, y], 5)",
    "np.full_like(x, 2) + np.zeros_like(x) + np.ones_like(y) * np.copy(x)",
    "np.linalg.norm(v, axis=0) + np.mean(v, axis=0) + np.max(v, axis=0) * v.sum(axis=0)",
    "np.sum(v > 0, axis=0) + (v > 0).any(axis=0)",
    "np.round(x, 1) + np.sinc(y) + np.polyval([1, -2, 3], x)",
    "dot(cross(v, (0, 1, 2)), unit(v[::-1])) + distance(v, np.array([1, 2, 3]))",
    "np.stack([x, y])[1] + np.concatenate([v, v])[4]",
]
X, Y = np.random.default_rng(0).uniform(-1, 1, (2, 12))


def reported(system, x, y, counts, block=0):
    sim = Simulator(system, len(x), {"Law.x": x, "Law.y": y})
    inputs = Inputs.constant(np.zeros((0, len(counts))))
    now = [Timetable(np.zeros(1), system.dt)] * len(counts)
    return np.concatenate(rollout(sim, inputs, now, counts, system.channels, block=block), -1)[0, 0]


def in_numpy(expression, x, y):
    names = {**vars(vectors), "np": np, "scipy": scipy, "x": x, "y": y}
    with np.errstate(all="ignore"):
        return 1.0 * eval(expression, names | {"v": vectors.vector(x, y, x * y)})


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_an_expression_has_numpys_values_and_slopes(system, expression):
    built = system(None, SOURCE.format(expression), measured=["z"])
    assert built.trace
    np.testing.assert_allclose(reported(built, X, Y, [12]), in_numpy(expression, X, Y), atol=1e-12)

    x, y = (np.add.outer(a, 1e-7 * np.eye(3)[i]).ravel() for i, a in ((1, X), (2, Y)))
    ours, theirs = reported(built, x, y, [3] * 12, block=1), in_numpy(expression, x, y)
    slopes = [1e7 * (z.reshape(12, 3)[:, 1:] - z[::3, None]) for z in (ours, theirs)]
    np.testing.assert_allclose(*slopes, rtol=1e-4, atol=1e-5)


def test_every_function_has_been_tried():
    assert all(any(f"{f.__name__}(" in each for each in EXPRESSIONS) for f in FUNCTIONS)


@pytest.mark.parametrize(
    "expression",
    [
        "scipy.special.j0(x)",
        "np.array([x, y])[0]",
        "np.array([float(each) for each in x])",
        "x if (y > 5).all() else y",
        "np.piecewise(x, [x < 0], [1.0, 2.0])",
        "np.linalg.norm(v, np.inf, axis=0)",
    ],
)
def test_what_cannot_be_traced_keeps_its_meaning(system, expression):
    built = system(None, SOURCE.format(expression), measured=["z"])
    check_program(built)
    assert not built.trace
    np.testing.assert_allclose(reported(built, X, Y, [12]), in_numpy(expression, X, Y))


def test_a_guard_on_idle_work_is_traced_and_one_that_changes_the_result_is_refused(system):
    idle = "np.where(y > 5, x, y) if (y > 5).any() else y"
    check_program(built := system(None, SOURCE.format(idle), measured=["z"]))
    assert built.trace
    np.testing.assert_allclose(reported(built, X, 10 * Y, [12]), in_numpy(idle, X, 10 * Y))
    with pytest.raises(InputError, match="depends on the other simulations"):
        check_program(system(None, SOURCE.format("x if (y > 5).any() else y"), measured=["z"]))


@pytest.mark.parametrize(
    "expression",
    [
        "a.x_axis[0] + a.y_axis[1] * a.axis[2] + a.quat[1] + a.speed + a.spin[1] + a.mass",
        "sim.site('tip').vel[0] + sim.site('tip').axis[0] + sim.joint('j').pos + sim.time",
        "a.face('+x').pos[1] + a.face('-z').axis[0] + a.face('+y').distance(b)",
        "np.minimum(a.face('+x').gap(b), 1)",
        "a.touching(b) + a.contact_force()[2] + sim.welded(a, b) + sim.tension(a, b)",
        "sim.measure('a.yaw') + sim.measure('b.pitch') + sim.measure('j.effort')",
        "sim.parameter('joint.j.damping')",
    ],
)
def test_all_that_a_handle_tells_is_traced(system, expression):
    scene = """<mujoco><worldbody><geom type="plane" size="1 1 1"/>
    <body name="a" pos="0 0 .1" euler="1 2 3"><freejoint/><geom type="box" size=".1 .1 .1"/></body>
    <body name="b" pos=".25 0 .11"><joint name="j" axis="0 1 0" damping="0.3"/>
    <geom type="box" size=".1 .1 .1" pos=".01 0 0"/><site name="tip" pos="0 0 .1"/></body>
    </worldbody></mujoco>"""
    source = f"""
    class Law(Mechanism):
        def step(self, sim):
            a, b = sim.body("a"), sim.body("b")
            sim.weld(a, b, where=sim.time > 0.01)
            sim.reading("z").report({expression})
    """
    built = system(scene, source, measured=["z"])
    assert built.trace
    sims, none = [Simulator(built, 1), Simulator(built, 1)], np.zeros((0, 1))
    sims[1].interpret()
    for sim in sims:
        sim.step(none, 20)
    np.testing.assert_allclose(*(sim.observe(none, built.channels) for sim in sims), rtol=1e-6)


def test_an_array_that_is_changed_in_place_changes_under_all_its_names(system):
    source = SOURCE.replace("        sim.r", "        a = v[0]; v[2] = 0; v *= 2\n        sim.r")
    built = system(None, source.format("a + v[2]"), measured=["z"])
    assert built.trace
    np.testing.assert_allclose(reported(built, X, Y, [12]), 2 * X)


def test_the_graph_says_what_a_mechanism_does_whatever_its_text_has(system):
    source = '''
    def hidden_away(reading, level):
        return getattr(reading, "val" + "ue") > level

    class Alarm(Mechanism):
        """It does not use sim.report( or .weld( or Delay(."""
        level = Param(1.0)
        rate = Param(1.0)
        wait = Param(0.01)
        late = Delay(longest=0.1)
        def step(self, sim):
            z = sim.reading("z")
            z.change(self.late(self.rate * hidden_away(z, self.level), self.wait))
    '''
    built = system(None, source, ["u"], ["z"])
    assert built.thresholds == ["Alarm.level"]
    assert built.uses_readings and built.remembers
    assert not (built.misreports or built.keeps("welds") or built.inputs_read)
