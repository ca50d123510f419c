"""The arm's dimensions and channels, and adding it to a scene."""

from importlib.resources import files
from xml.etree import ElementTree

import mujoco
import numpy as np

from unmodeled._arm.cell import STEP, Cell
from unmodeled._logs.log import POSITION, Channel

KEYFRAME = "start"
TIMESTEP = STEP / 20
"""The longest step of the engine in which the arm is steady."""
WIDEST = 0.08
SHUT = 0.002
FINGER_THICKNESS = 0.012
FINGER_HALF_WIDTH = 0.01
FINGER_OVERHANG = 0.009
"""How far the fingers reach below the point that a hand pose names."""
BUTTON_TRAVEL = 0.008

HOME = np.array([0.0, -0.45, 0.0, -2.35, 0.0, 1.9, np.pi / 4, WIDEST / 2, WIDEST / 2])
"""Seven joints and two fingers."""

_JOINTS = [(f"arm_joint{i}", f"arm_servo{i}", "rad") for i in range(1, 8)]
_JOINTS += [(f"arm_finger{i}", f"arm_grip{i}", "m") for i in (1, 2)]
CONTROLS = tuple(Channel(f"{a}.ctrl", "input", "actuator", a, "ctrl", u) for _, a, u in _JOINTS)
JOINTS = tuple(Channel(f"{j}.pos", "joint", "joint", j, "pos", u) for j, _, u in _JOINTS)
FINGERTIP_POSE = tuple(Channel(f"arm_fingertips.{p}", "input") for p in (*POSITION, "qw", "qz"))
"""The inputs that place the fingertips of `with_fingertips`, which turn only about z."""

_BUTTON = """<body name="{name}_button" pos="{position}" gravcomp="1">
  <joint name="{name}_button_travel" type="slide" axis="0 0 -1" range="-0.004 0.014"
         stiffness="400" damping="8" armature="0.05"/>
  <geom type="cylinder" pos="0 0 -0.008" size="0.02 0.008" mass="0.02" contype="0" conaffinity="2"
        rgba="0.85 0.16 0.14 1"/>
</body>"""
FINGERTIPS = "arm_fingertips"
_FINGERTIPS = f"""<worldbody><body name="{FINGERTIPS}" mocap="true" pos="0 0 100">
  <geom type="box" pos="0 0 {0.027 - FINGER_OVERHANG}" contype="2" conaffinity="0" priority="1"
        size="{FINGER_THICKNESS + SHUT / 2} {FINGER_HALF_WIDTH} 0.027" friction="1.5"/>
</body></worldbody>"""


def with_arm(scene: str, cell: Cell) -> str:
    """MJCF with the arm, the buttons' caps and touch sensors after everything else.

    Bodies and coordinates of `scene` so keep their numbers. It starts from the keyframe `KEYFRAME`.
    """
    root = ElementTree.fromstring(scene)
    for option in root.iter("option"):
        option.set("timestep", repr(min(float(option.get("timestep", 0.002)), TIMESTEP)))
    arm = ElementTree.fromstring(files(__package__).joinpath("arm.xml").read_text("utf-8"))
    (bodies,), (sensors,) = arm.iter("worldbody"), arm.iter("sensor")
    bodies[0].set("pos", _text(cell.base))
    bodies[0].set("quat", _text([np.cos(cell.facing / 2), 0, 0, np.sin(cell.facing / 2)]))
    for switch in cell.switches:
        button = _BUTTON.format(name=switch.name, position=_text(switch.position))
        bodies.append(ElementTree.fromstring(button))
    for name in cell.names:
        attributes = {"name": f"arm_touch_{name}", "subtree1": "arm_base", "subtree2": name}
        ElementTree.SubElement(sensors, "contact", attributes)
    bare = mujoco.MjModel.from_xml_string(scene)
    start = {
        "name": KEYFRAME,
        "qpos": _text([*bare.qpos0, *HOME, *np.zeros(len(cell.switches))]),
        "ctrl": _text([*np.zeros(bare.nu), *HOME]),
        "act": _text([*np.zeros(bare.na), *HOME]),
    }
    ElementTree.SubElement(ElementTree.SubElement(arm, "keyframe"), "key", start)
    root.extend(arm)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode")


def with_fingertips(scene: str) -> str:
    """MJCF with a pair of shut fingers, and no arm behind them, for pushes with no arm."""
    root = ElementTree.fromstring(scene)
    root.append(ElementTree.fromstring(_FINGERTIPS))
    return ElementTree.tostring(root, encoding="unicode")


def _text(numbers: object) -> str:
    return " ".join(f"{number:.12g}" for number in np.ravel(np.array(numbers, float)))
