"""A plan's chance: the share of fresh draws in which it meets its goal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unmodeled._planning.chance.ensemble import Ensemble
from unmodeled._planning.chance.objective import Aim
from unmodeled._planning.inputs.schedules import Schedule
from unmodeled._types import Array

JUDGING_DRAWS = 160


@dataclass(frozen=True, eq=False)
class PlanResult:
    """The shares of draws in which all was met, the goal was missed, `keep` lapsed, and so on.

    `final` has each channel's value at the horizon in each draw that did not blow up.
    """

    success: float
    missed: float
    lapsed: float
    lapsed_at_once: float
    failed: float
    final: Array


def judge(aim: Aim, schedule: Schedule, futures: Sequence[Ensemble]) -> PlanResult:
    channels, outcomes, final = list(aim.channels.values()), [], []
    for some in futures:
        seen = some.outcomes(schedule, channels)
        kept, failed = aim.kept(seen), np.isnan(seen[:, -1]).any(axis=0)
        mishaps = ~aim.reached(seen), ~kept.all(axis=0), ~kept[0]
        outcomes.append([aim.met(seen), *(mishap & ~failed for mishap in mishaps), failed])
        final.append(seen[:, -1, ~failed])
    success, missed, lapsed, at_once, blown = np.hstack(outcomes).mean(axis=1).tolist()
    return PlanResult(success, missed, lapsed, at_once, blown, np.hstack(final))
