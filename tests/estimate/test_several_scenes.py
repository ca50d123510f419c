"""Logs from scenes whose bodies differ in number and order."""

from types import SimpleNamespace

import pytest

from unmodeled._estimate.budget import Budget
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._physics.scene import Scene
from unmodeled._simulate.system import Stepping


def scene_of(*names):
    """The shelf is fixed, and all else is loose."""
    bodies = "".join(
        f'<body name="{name}" pos="{i} 0 1">{"" if name == "shelf" else "<freejoint/>"}'
        f'<geom name="{name}" type="box" size=".1 .1 .1"/></body>'
        for i, name in enumerate(names)
    )
    return Scene.from_xml(f"<mujoco><worldbody>{bodies}</worldbody></mujoco>")


def setup_of(*scenes):
    return Setup(SimpleNamespace(scenes=scenes, measured=(), channels=()), Stepping(0.02), Budget())


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("other", [("puck", "shelf"), ("puck", "shelf", "cup", "tin")])
def test_friction_may_be_corrected_on_whatever_is_loose_in_its_own_scene(other, order):
    setup = setup_of(*[scene_of("shelf", "puck"), scene_of(*other)][::order])
    rubbing = {name.split(".")[1] for name in setup.adjustable if name.endswith(".friction")}
    assert rubbing == set(other) - {"shelf"}
