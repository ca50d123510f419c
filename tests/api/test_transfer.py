"""Corrected engine parameters carry over to new objects of the same kind."""

import numpy as np

from unmodeled._api.predict.transfer import transferred
from unmodeled._estimate.posterior.belief import Belief, Hypothesis
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene
from unmodeled._simulate.system import Stepping


def scene(**masses):
    bodies = "".join(
        f'<body name="{name}"><freejoint/><geom size="0.1" mass="{mass}"/></body>'
        for name, mass in masses.items()
    )
    return Scene.from_xml(f"<mujoco><worldbody>{bodies}</worldbody></mujoco>")


def test_only_objects_of_the_same_kind_and_value_inherit():
    best, draws = {"body.ball.mass": 1.5}, {"body.ball.mass": np.array([1.4, 1.6])}
    belief = Belief((Hypothesis(Program.from_source(), 1, Stepping(0.01), best, draws, 2),), (), {})
    new = scene(ball=1, ball2=1, ball3=5, crate=1)
    (moved,) = transferred(belief, scene(ball=1), new).hypotheses
    assert moved.best == {"body.ball.mass": 1.5, "body.ball2.mass": 1.5}
    assert moved.draws["body.ball2.mass"].tolist() == [1.4, 1.6]
