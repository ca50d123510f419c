"""How presses of buttons become input channels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unmodeled._arm.cell import STEP, Switch
from unmodeled._types import Array


@dataclass(frozen=True)
class SwitchState:
    """The steps for which a switch will stay on, and whether its button is down."""

    left: float = 0.0
    down: bool = False


class Switchboard:
    """Arrays are (switches, n). A switch changes only between steps, so logs record it exactly."""

    def __init__(self, switches: Sequence[Switch], size: int, start: Sequence[SwitchState]) -> None:
        def column(values: list[float] | list[bool], kind: type) -> Array:
            return np.tile(np.array(values, kind)[:, None], size)

        self.left = column([state.left for state in start], float)
        self.down = column([state.down for state in start], bool)
        self._toggles = column([switch.kind == "toggle" for switch in switches], bool)
        spans = [round(s.seconds / STEP) if s.kind == "timer" else np.inf for s in switches]
        self._spans = column(spans, float)

    @property
    def on(self) -> Array:
        return self.left > 0

    def states(self, simulation: int) -> tuple[SwitchState, ...]:
        left, down = self.left[:, simulation].tolist(), self.down[:, simulation].tolist()
        return tuple(map(SwitchState, left, down))

    def step(self, down: Array) -> None:
        """End a step with these buttons down."""
        pressed, self.down = down & ~self.down, down
        was_on = self.on
        self.left = np.where(pressed & ~was_on, self._spans, np.maximum(self.left - 1, 0))
        self.left[pressed & was_on & self._toggles] = 0
