"""What the actuators were doing when a log began."""

from dataclasses import dataclass, field

import numpy as np

from unmodeled._inference.data import Episode
from unmodeled._simulate.actuators import Settling, remembering_controls
from unmodeled._types import Array


def _none() -> Array:
    return np.zeros(0, int)


@dataclass(frozen=True)
class Actuation:
    """The controls before the log, and the state that they left.

    The unknowns are offsets of the `controls` at these places, then of the `integrals` in `act`.
    """

    ctrl: Array
    act: Array
    settling: Settling | None = None
    controls: Array = field(default_factory=_none)
    integrals: Array = field(default_factory=_none)
    spread: Array = field(default_factory=_none)

    def state(self, offsets: Array) -> tuple[Array, Array]:
        """`ctrl` and `act`, for offsets (n, unknowns)."""
        ctrl = np.tile(self.ctrl, (len(offsets), 1))
        ctrl[:, self.controls] += offsets[:, : len(self.controls)]
        act = self.settling.under(ctrl) if self.settling else np.tile(self.act, (len(ctrl), 1))
        act[:, self.integrals] += offsets[:, len(self.controls) :]
        return ctrl, act


def first_actuation(episode: Episode, qpos: Array, qvel: Array) -> Actuation:
    """The first command has most likely held for a while, but may have only just been given."""
    scene, model = episode.scene, episode.scene.model
    ctrl, doubt = scene.start.ctrl.copy(), np.zeros(model.nu)
    for channel in (c for c in episode.log.inputs if c.key in scene.controls):
        at, values = scene.controls[channel.key].address, episode.inputs([channel])[:, 0]
        changes = np.abs(np.diff(values))
        ctrl[at], doubt[at] = values[0], abs(values[0] - ctrl[at]) + changes.sum() / len(values)
    (controls,) = np.nonzero(remembering_controls(model) & (doubt > 0))
    if not model.na:
        return Actuation(ctrl, scene.start.act, None, controls, _none(), doubt[controls])
    settling = Settling(scene, qpos, qvel, ctrl)
    (integrals,) = np.nonzero(settling.integrating)
    spread = np.concatenate([doubt[controls], settling.spread[integrals]])
    return Actuation(ctrl, settling.act, settling, controls, integrals, spread)
