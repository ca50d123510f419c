"""The physics that the scene was missing.

Each number is a best fit. The intervals are in report.html, with any of the engine's own
parameters that were corrected. After editing this file, fit it again with `--start-from`.
"""

from unmodeled import Mechanism, Param

FORMAT = 1


class FerryQuadraticDrag(Mechanism):
    """Pushes each ferry against its own velocity and with the square of its speed.

    Without it, ferry.x misses the training logs by 0.97 m. With it, by 0.003 m.
    """

    drag = Param(2.9996, low=0, unit="N*s^2/m^2")

    def step(self, sim):
        for ferry in sim.bodies("ferry"):
            ferry.push(-self.drag * ferry.speed * ferry.vel)
