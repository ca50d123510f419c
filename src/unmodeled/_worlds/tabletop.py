"""The table, lights and engine settings that the worlds with an arm share."""

from unmodeled._robot.cell import STEP, Cell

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
    <default class="visual"><geom contype="0" conaffinity="0" mass="0"/></default>
  </default>
  <asset>
    <texture type="skybox" builtin="gradient" rgb1="0.93 0.95 0.98" rgb2="0.7 0.75 0.82"
             width="16" height="96"/>
  </asset>
  <worldbody>
    <light pos="-0.6 0.8 2.4" dir="0.35 -0.4 -1" cutoff="30" exponent="0" diffuse="0.5 0.5 0.47"/>
    <camera name="front" pos="{camera_x} {camera_y} 0.8" xyaxes="-1 0.3 0 -0.125 -0.417 1"/>
    <geom name="table" type="plane" pos="{x} {y} 0" size="0.7 0.55 0.1" rgba="0.8 0.7 0.56 1"/>
    <geom class="visual" type="box" pos="{x} {y} -0.021" size="0.7 0.55 0.02"
          rgba="0.62 0.5 0.37 1"/>
{bodies}
  </worldbody>
</mujoco>"""
_HOUSING = """
    <geom name="{name}_housing" type="box" pos="{x} {y} {half}" size="0.035 0.035 {half}"
          rgba="0.95 0.78 0.15 1"/>"""


def tabletop(name: str, cell: Cell, bodies: str, friction: float) -> str:
    """MJCF of a table at z = 0 in front of the arm, with `bodies` and the buttons' housings."""
    for switch in cell.switches:
        x, y, top = switch.position
        bodies += _HOUSING.format(name=switch.name, x=x, y=y, half=round((top - 0.014) / 2, 6))
    x, y = cell.base[0], round(cell.base[1] + 0.33, 6)
    return _SCENE.format(
        name=name,
        timestep=STEP / 20,
        friction=friction,
        bodies=bodies,
        x=x,
        y=y,
        camera_x=round(x + 0.36, 6),
        camera_y=round(y + 1.2, 6),
    )
