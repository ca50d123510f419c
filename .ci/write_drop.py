"""Writes scene.xml, a ball in a vacuum, and drop.csv, the same ball falling through air."""

import math
import random
from pathlib import Path

GRAVITY = 9.81  # m/s^2
HEIGHT = 30.0  # m
TERMINAL_SPEED = 9.0  # m/s
NOISE = 0.01  # m
RATE = 30  # Hz
SECONDS = 3

SCENE = f"""\
<mujoco>
  <worldbody>
    <body name="ball" pos="0 0 {HEIGHT}">
      <freejoint/>
      <geom name="ball" type="sphere" size="0.02" mass="0.003"/>
    </body>
  </worldbody>
</mujoco>
"""


def height(time: float) -> float:
    """The exact fall from rest under drag that grows with the square of speed."""
    fallen = TERMINAL_SPEED**2 / GRAVITY * math.log(math.cosh(GRAVITY * time / TERMINAL_SPEED))
    return HEIGHT - fallen


def main() -> None:
    rng = random.Random(0)
    times = [row / RATE for row in range(SECONDS * RATE + 1)]
    rows = [f"{time:.6f},{height(time) + rng.gauss(0, NOISE):.4f}\n" for time in times]
    Path("scene.xml").write_text(SCENE)
    Path("drop.csv").write_text("time,ball.z\n" + "".join(rows))


if __name__ == "__main__":
    main()
