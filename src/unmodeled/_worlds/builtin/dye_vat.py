"""A vat is dyed to a shade that its gauge can hardly tell, and no dye can be taken out again."""

import numpy as np

from unmodeled.worlds import (
    Argument,
    Beyond,
    Blueprint,
    Call,
    Goal,
    Level,
    Start,
    Task,
    Within,
    constants,
    physics,
    varied,
)

TRUTH = physics("""
from unmodeled import Mechanism, Param

class Dyeing(Mechanism):
    strength = Param(4.0, low=0, unit="1/s")

    def step(self, sim):
        sim.reading("shade").change(self.strength * sim.input("valve"))
""")
_STEP, _TOLERANCE, _STEPS = 1 / 12, 0.02, 6


class DyeVat(Blueprint):
    name = "dye-vat"
    budget = 400

    def draw(self, random: np.random.Generator) -> list[Task]:
        truth, none = varied(constants(TRUTH), random), np.zeros((1, 0))

        def task(name: str, shade: float, noise: float) -> Task:
            first = random.uniform(0.1, 0.4)
            valve = (shade - first) / (truth["Dyeing.strength"] * _STEP * _STEPS)
            goal = Goal(
                f"Dye the vat to a shade of {shade}. Any darker, and it is spoilt.",
                (Within(("shade",), (shade,), (_TOLERANCE,)),),
                keep=(Beyond(("shade",), shade + _TOLERANCE, -_TOLERANCE),),
            )
            inputs, usual = (Argument("valve", 0.0, 1.0),), {"shade": 0.25}
            told = Level(
                name, name == "test", goal, {"shade": noise}, inputs=inputs, readings=usual
            )
            start = Start(none, none, {"shade": np.array([first])})
            return Task(told, TRUTH, truth, start, solution=(Call("apply", (), (valve,)),) * _STEPS)

        return [task("train", 0.8, 0.005), task("test", 1.0, 0.1)]
