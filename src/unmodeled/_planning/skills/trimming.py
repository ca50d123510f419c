"""The part of a plan that its goal needs."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unmodeled._arm.calls import Call
from unmodeled._arm.cell import STEP
from unmodeled._planning.skills.samplers import WAIT
from unmodeled._task.rollouts import Rollouts

_LONGER, _SPARE_STEPS = 1.25, 4
"""The world may be slower than the slowest draw."""


def until_the_goal(calls: Sequence[Call], tried: Rollouts) -> tuple[Call, ...]:
    """Up to where the last of the draws that succeed has done so. All of them, if none does."""
    if not tried.success.any():
        return tuple(calls)
    rows, ends = (tried.margins > 0).argmax(axis=0)[tried.success], tried.ends[:, tried.success]
    last = int(((ends >= 0) & (ends < rows)).sum(axis=0).max())
    if (call := calls[last]).skill == WAIT:
        began = ends[last - 1] if last else 0 * rows
        steps = _LONGER * int(np.max(rows - began, where=began >= 0, initial=0)) + _SPARE_STEPS
        call = replace(call, arguments=(min(call.arguments[0], math.ceil(10 * steps * STEP) / 10),))
    return (*calls[:last], call)
