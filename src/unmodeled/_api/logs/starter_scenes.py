"""First scenes, for someone who has never written MJCF."""

import math
from pathlib import Path

from unmodeled._api.common import PathLike
from unmodeled._errors import InputError, choices
from unmodeled._files import check_file, write_files

_HEAD = """<!-- {about}
     Units are metres, kilograms and seconds, and z is up. Its log has {channels}. -->
<mujoco model="{kind}">
  <option timestep="0.002" cone="elliptic"/>
  <worldbody>{bodies}
  </worldbody>{rest}
</mujoco>
"""
_FLOOR = '\n    <geom name="floor" type="plane" size="5 5 0.1" friction="0.5"/>'
_BALL = """
    <body name="ball" pos="0 0 1">
      <freejoint/>
      <geom name="ball" type="sphere" size="{radius:g}" mass="{mass:g}" friction="0.5"/>
    </body>"""
_PENDULUM = """
    <!-- The pivot is at the origin. -->
    <body name="bob" pos="0 0 -{size:g}">
      <joint name="pivot" axis="0 1 0" pos="0 0 {size:g}" damping="{damping:.2g}"/>
      <geom name="bob" type="sphere" size="{small:g}" mass="{mass:g}"/>
      <geom name="string" type="capsule" fromto="0 0 0 0 0 {size:g}" size="0.001" mass="0"/>
    </body>"""
_RAMP = """
    <!-- The ramp goes through the origin, and down toward +x. -->
    <frame euler="0 {angle:g} 0">
      <geom name="ramp" type="plane" size="5 5 0.1" friction="0.3"/>
      <body name="block" pos="0 0 {radius:g}">
        <freejoint/>
        <geom name="block" type="box" size="{size:g} {size:g} {radius:g}" mass="{mass:g}"
              friction="0.3"/>
      </body>
    </frame>"""
_CART = """
    <body name="cart">
      <joint name="rail" type="slide" axis="1 0 0" damping="{damping:.2g}"/>
      <geom name="cart" type="box" size="{radius:g} {small:g} {small:g}" mass="{mass:g}"/>
    </body>"""
_MOTOR = '\n  <actuator>\n    <motor name="force" joint="rail"/>\n  </actuator>'
# What it is, its bodies, its channels, and its usual size.
KINDS = {
    "ball": ("A ball over a floor at z = 0.", _FLOOR + _BALL, "ball.x and ball.z", 0.06),
    "pendulum": ("A bob on a light rod.", _PENDULUM, "bob.x and bob.z, or pivot.pos", 0.5),
    "ramp": ("A block on a slope.", _RAMP, "block.x and block.z", 0.04),
    "cart": ("A cart on a rail.", _CART, "cart.x, and any force on it as force", 0.15),
}


def write_starter(
    kind: str, out: PathLike, *, size: float | None, mass: float, angle: float, force: bool
) -> str:
    """Returns the channels that its log should have."""
    if kind not in KINDS:
        raise InputError(f"There is no starter {kind!r}. {choices(kind, KINDS, 'starters')}")
    about, bodies, channels, usual = KINDS[kind]
    size = usual if size is None else size
    for flag, value in (("--size", size), ("--mass", mass)):
        if not 1e-4 <= value < math.inf:
            raise InputError(f"{flag} {value:g} is not possible. Give 0.0001 or more.")
    if not abs(angle) < 90:
        raise InputError(f"--angle {angle:g} is not a slope. Give degrees from -90 to 90.")
    check_file(path := Path(out), force=force)
    damping = 0.05 * mass * (size**2 if kind == "pendulum" else 1)
    sizes = {"size": size, "radius": size / 2, "small": size / 20}
    bodies = bodies.format(**sizes, mass=mass, angle=angle, damping=damping)
    text = _HEAD.format(
        about=about, channels=channels, kind=kind, bodies=bodies, rest=_MOTOR * (kind == "cart")
    )
    write_files(path.parent, {path.name: text.encode()})
    return channels
