"""The physics that the scene was missing.

Each number is a best fit. The intervals are in report.html, with any of the engine's own
parameters that were corrected. After editing this file, fit it again with `--start-from`.
"""

from unmodeled import Mechanism, Param

FORMAT = 1


class Depth(Mechanism):
    """Depth rises in proportion to the input pump and falls in proportion to depth.

    Without it, depth misses the training logs by 0.82. With it, by 0.002.
    """

    pump_gain = Param(2.1358, low=0, unit="1/s")
    loss = Param(0.7066, low=0, unit="1/s")

    def step(self, sim):
        depth = sim.reading("depth")
        depth.change(
            self.pump_gain * sim.input("pump")
            - self.loss * depth.value
        )
