"""A mistake in a model file is reported with its line."""

import numpy as np
import pytest

from unmodeled import InputError
from unmodeled._physics.program import Program
from unmodeled._simulate.check import check_program

SCENE = """<mujoco><worldbody><site name="nozzle"/><body name="puck"><freejoint/>
  <geom name="puck" size="0.1"/></body></worldbody></mujoco>"""
TEMPLATE = """
class Wind(Mechanism):
    force = {declaration}
    def step(self, sim):
        puck = sim.body("puck")
        {line}
"""


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("puck.push(self.froce, along=(1, 0, 0))", "line 6: .*froce"),
        ("puck.push(self.force)", "line 6: a single number needs a direction"),
        ("puck.push(puck.vel, along=(1, 0, 0))", "line 6: .*must be a single number"),
        ("puck.push(self.force * np.array([1, 0, 0]))", "line 6: .*vector\\(x, y, z\\)"),
        ("sim.bodies('pukc')", "line 6: .*no body 'pukc'. Did you mean 'puck'"),
        ("sim.site('nozle')", "line 6: .*Did you mean 'nozzle'"),
        ("sim.joint('puck')", "line 6: .*no joint 'puck'"),
        ("sim.input('fann')", "line 6: .*Did you mean 'fan'"),
        ("sim.reading('heat')", "line 6: no reading 'heat'"),
        ("sim.set_parameter('geom.puck.fiction', 1)", "Did you mean 'geom.puck.friction'"),
        ("self.level = 1", "line 6: self.level is not declared"),
        ("self.force = 1", "line 6: .*constant"),
        ("if puck.x > 0: pass", "line 6: .*np.where"),
        ("import math; math.exp(puck.x)", "line 6: .*np.exp"),
        ("puck.push(1 +)", "line 6: .*syntax"),
        ("raise SystemExit", "line 6"),
        ("puck.push(-np.linalg.norm(puck.vel) * puck.vel)", "line 2: .*other simulations"),
    ],
)
def test_a_mistake_in_a_step(system, line, said):
    with pytest.raises(InputError, match=said):
        check_program(system(SCENE, TEMPLATE.format(declaration="Param(1)", line=line), ["fan"]))


@pytest.mark.parametrize(
    ("declaration", "said"),
    [
        ("Param(-1, low=0)", "outside"),
        ("Param('1')", "finite number"),
        ("Param(1, units='N')", "units"),
        ("Hidden([1, 2])", "one number or three"),
        ("Parameter(1)", "NameError"),
    ],
)
def test_a_mistake_in_a_declaration(system, declaration, said):
    with pytest.raises(InputError, match=f"line 3: .*{said}"):
        system(SCENE, TEMPLATE.format(declaration=declaration, line="pass"))


def test_a_class_that_would_silently_do_nothing_is_a_mistake(system):
    with pytest.raises(InputError, match=r"line 2: write `class Wind\(Mechanism\):`"):
        system(SCENE, "\nclass Wind:\n    def step(self, sim): pass")
    with pytest.raises(InputError, match="line 2: Wind needs a method"):
        system(SCENE, "\nclass Wind(Mechanism):\n    def stepp(self, sim): pass")


def test_a_later_format_is_refused():
    with pytest.raises(InputError, match="Upgrade"):
        Program.from_source("FORMAT = 2")


@pytest.mark.parametrize("bounds", ["", "low=0.1", "high=0.9", "low=0, high=1"])
def test_a_prior_is_centred_on_the_guess_and_stays_in_bounds(system, bounds):
    source = TEMPLATE.format(declaration=f"Param({{'puck': 0.3}}, {bounds})", line="pass")
    parameter = system(SCENE, source).program.parameters["Wind.force[puck]"]
    values = parameter.from_axis(parameter.centre + np.array([0.0, -9, 9]))
    assert values[0] == pytest.approx(0.3)
    assert ((parameter.low < values) & (values < parameter.high)).all()
