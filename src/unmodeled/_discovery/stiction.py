"""A joint that dry friction holds still hides every force on it, as a body at rest does."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import binary_dilation, binary_opening

from unmodeled._discovery.regression import Regression
from unmodeled._discovery.track import Tracked
from unmodeled._types import Array

_SAMPLES_AT_REST, _OFTEN, _NATS_A_ROW = 4, 0.03, 0.02


def without_sticking(screen: Regression) -> Tracked:
    """The screen's logs, less the rests of each joint that shows dry friction while it moves."""
    tracked = screen.tracked
    rests = binary_opening(tracked.slow, np.ones((1, _SAMPLES_AT_REST), bool))
    rests = binary_dilation(rests, np.ones((1, 3), bool)) & tracked.usable
    for term in (t for t in screen.corrections if t.corrects.endswith(".frictionloss")):
        felt = np.abs(tracked.by_value[term.corrects][screen.channels]).mean(axis=1)
        channel = screen.channels[int(felt.argmax())]
        if rests[channel].mean() < _OFTEN:
            continue
        usable = tracked.usable.copy()
        usable[channel] &= ~rests[channel]
        moving = replace(tracked, usable=usable)
        known = screen.value_of(term.corrects) > 0 or _defies_forces(
            tracked, channel, rests[channel]
        )
        if known or _needs(screen.of(moving, [channel]), term.corrects):
            tracked = moving
    return tracked


def _defies_forces(tracked: Tracked, channel: int, rests: Array) -> bool:
    """Whether a joint with no spring or servo often stays put under forces that should move it."""
    missing = np.abs(tracked.missing[channel])
    pressed = rests & (missing > missing[tracked.usable[channel]].mean() / 2)
    return not tracked.restoring[channel, 0] and bool(pressed.mean() > 4 * _OFTEN)


def _needs(screen: Regression, name: str) -> bool:
    """Whether more of a parameter helps, whatever the engine's others are."""
    names = [term.corrects for term in screen.corrections]
    if name not in names or screen.size < 3 * len(names):
        return False
    design, place = screen.design(screen.corrections, {}), names.index(name)
    design = design / np.linalg.norm(design, axis=0)
    solved = np.linalg.lstsq(design, screen.y, rcond=1e-3)[0]
    others = np.delete(design, place, axis=1)
    without = screen.y - others @ np.linalg.lstsq(others, screen.y, rcond=1e-3)[0]
    gain = screen.nats(without @ without) - screen.nats(((screen.y - design @ solved) ** 2).sum())
    return bool(solved[place] > 0 and gain > _NATS_A_ROW * screen.size + 4)
