"""A heater melts the wax in a greenhouse vent's piston, which swells and lifts the sprung vent."""

from math import log

import numpy as np

from unmodeled.worlds import Argument, Blueprint, Call, Goal, Level, Task, Within, physics

ROOM, SPRING, BAND, STEP = 20.0, 40.0, 6.0, 1 / 12
SCENE = """<mujoco>
  <worldbody><body name="vent" pos="0 0 0.2">
    <joint name="lift" type="slide" axis="0 0 1" stiffness="40" springref="0.04905" damping="8"/>
    <geom name="vent" type="box" size="0.15 0.1 0.005" mass="0.2"/>
  </body></worldbody>
</mujoco>"""
TRUTH = physics("""
import numpy as np
from unmodeled import Mechanism, Param

class WaxPiston(Mechanism):
    heating = Param(50.0, low=0, unit="K/s")
    loss = Param(0.8, low=0, unit="1/s")
    melting = Param(45.0, unit="degC", spread=10)
    band = Param(6.0, low=0, unit="K")
    thrust = Param(6.0, low=0, unit="N")

    def step(self, sim):
        wax = sim.reading("wax")
        wax.change(self.heating * sim.input("heater") ** 2 - self.loss * (wax.value - 20.0))
        molten = 1 / (1 + np.exp((self.melting - wax.value) / self.band))
        sim.joint("lift").drive(self.thrust * molten)
""")


class GreenhouseVent(Blueprint):
    name = "greenhouse-vent"
    budget = 400

    def draw(self, random: np.random.Generator) -> list[Task]:
        heating, loss, thrust = (x * random.uniform(0.85, 1.15) for x in (50.0, 0.8, 6.0))
        melting = 45.0 * random.uniform(0.9, 1.1)
        truth = {
            "WaxPiston.heating": heating,
            "WaxPiston.loss": loss,
            "WaxPiston.melting": melting,
            "WaxPiston.band": BAND,
            "WaxPiston.thrust": thrust,
        }
        noise, inputs = {"lift.pos": 0.0008, "wax": 0.2}, (Argument("heater", 0.0, 1.0),)

        def task(name: str, height: float, steps: int) -> Task:
            molten = SPRING * height / thrust
            aim = melting + BAND * log(molten / (1 - molten)) - ROOM
            kept, excess, solution = float(np.exp(-loss * STEP)), 0.0, []
            for _ in range(48):
                power = min(max((aim - kept * excess) * loss / (heating * (1 - kept)), 0.0), 1.0)
                excess = kept * excess + (1 - kept) * heating * power / loss
                solution.append(Call("apply", (), (power**0.5,)))
            reach = (Within(("lift.pos",), (height,), (0.005,)),)
            goal = Goal(f"Hold the vent {height} m open.", reach, steps=steps)
            level = Level(
                name, name == "test", goal, noise, SCENE, inputs=inputs, readings={"wax": ROOM}
            )
            return Task(level, TRUTH, truth, solution=tuple(solution))

        return [task("train", 0.045, 8), task("test", 0.095, 12)]
