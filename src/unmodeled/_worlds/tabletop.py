"""The table, lights and engine settings that the worlds with an arm share."""

from collections.abc import Iterable
from itertools import zip_longest

import numpy as np

from unmodeled._arm.cell import STEP, Cell
from unmodeled._physics.rotations import from_euler
from unmodeled._simulate.state import Start
from unmodeled._types import Array

_SCENE = """<mujoco model="{name}">
  <compiler angle="radian"/>
  <option timestep="{timestep!r}" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <visual>
    <global offwidth="1920" offheight="1080"/>
    <headlight ambient="0.42 0.42 0.42" diffuse="0.3 0.3 0.3" specular="0 0 0"/>
    <quality shadowsize="4096"/>
  </visual>
  <statistic center="{x} {y} 0.2" extent="1.2"/>
  <default>
    <geom friction="{friction}" conaffinity="3"/>
    <default class="visual"><geom contype="0" conaffinity="0" mass="0"/></default>{classes}
  </default>
  <asset>
    <texture type="skybox" builtin="gradient" rgb1="0.93 0.95 0.98" rgb2="0.7 0.75 0.82"
             width="16" height="96"/>
  </asset>
  <worldbody>
    <light pos="-0.6 0.8 2.4" dir="0.35 -0.4 -1" cutoff="30" exponent="0" diffuse="0.5 0.5 0.47"/>
    <camera name="front" pos="{camera_x} {camera_y} {camera_z}" xyaxes="-1 0.3 0 -0.125 -0.417 1"/>
    <geom name="table" type="plane" pos="{x} {y} 0" size="{wide} {deep} 0.1" rgba="0.8 0.7 0.56 1"/>
    <geom class="visual" type="box" pos="{x} {y} -0.021" size="{wide} {deep} 0.02"
          rgba="0.62 0.5 0.37 1"/>
{bodies}
  </worldbody>
</mujoco>"""
_HOUSING = """
    <geom name="{name}_housing" type="box" pos="{x} {y} {half}" size="0.035 0.035 {half}"
          rgba="{rgba}"/>"""
_YELLOW = "0.95 0.78 0.15 1"
BASE, FACING = (0.0, -0.5, 0.0), np.pi / 2
"""Where the arm usually stands, so that it works about the origin."""


def tabletop(
    name: str,
    cell: Cell,
    bodies: str,
    friction: float,
    *,
    kinds: Iterable[str] = (),
    colours: Iterable[str] = (),
    substeps: int = 20,
    size: float = 1.0,
) -> str:
    """MJCF of a table at z = 0 in front of the arm, with `bodies` and the buttons' housings.

    `kinds` are the classes that the bodies use, and `colours` those of the first housings.
    """
    for switch, rgba in zip_longest(cell.switches, colours, fillvalue=None):
        assert switch
        x, y, top = switch.position
        half = round((top - 0.014) / 2, 6)
        bodies += _HOUSING.format(name=switch.name, x=x, y=y, half=half, rgba=rgba or _YELLOW)
    x, y = cell.base[0], round(cell.base[1] + 0.55 * size - 0.22, 6)
    return _SCENE.format(
        name=name,
        timestep=STEP / substeps,
        friction=friction,
        classes="".join(f'\n    <default class="{kind}"/>' for kind in kinds),
        bodies=bodies,
        x=x,
        y=y,
        wide=round(0.7 * size**0.5, 6),
        deep=round(0.55 * size, 6),
        camera_x=round(x + 0.36 * size, 6),
        camera_y=round(y + 1.2 * size, 6),
        camera_z=round(0.8 * size, 6),
    )


def resting(poses: Array) -> Start:
    """Things at rest, from (..., things, 6): x, y, z, roll, pitch and yaw."""
    parts = np.moveaxis(np.asarray(poses, float), -1, 0)
    qpos = np.moveaxis(np.concatenate([parts[:3], from_euler(parts[3:])]), 0, -1)
    count = qpos.shape[-2]
    return Start(qpos.reshape(-1, 7 * count), np.zeros((qpos.size // (7 * count), 6 * count)))


def nudged(poses: Array, random: np.random.Generator, metres: float, radians: float) -> Array:
    """Poses, (..., 6), each a little off on the table."""
    return poses + random.uniform(-1, 1, np.shape(poses)) * (metres, metres, 0, 0, 0, radians)


def placed(pose: Array) -> str:
    """A body's attributes for a pose."""
    numbers = (" ".join(f"{x:.6g}" for x in part) for part in (pose[:3], from_euler(pose[3:])))
    return 'pos="{}" quat="{}"'.format(*numbers)
