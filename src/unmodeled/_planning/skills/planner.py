"""The plan that is most likely to reach a level's goal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unmodeled._planning.skills import probes
from unmodeled._planning.skills.cascades import cascades
from unmodeled._planning.skills.drafts import Drafter
from unmodeled._planning.skills.evolve import Objective, Round, Search
from unmodeled._planning.skills.motion import Motion
from unmodeled._planning.skills.outlined import follow_outline
from unmodeled._planning.skills.outlook import Outlook
from unmodeled._robot.calls import Call
from unmodeled._task.conditions import subjects_of
from unmodeled._task.rehearsal import Rehearsal
from unmodeled._types import Array

_SUCCESS, _NEARNESS, _WORST = 1.0, 0.7, -8.0
_COST_OF_STRAYING = 1.0
# A long plan can hedge by giving each draw its own try. What is steered should look again instead.
_GOOD_ENOUGH, _COST_OF_A_STEP = {False: 0.9, True: 0.75}, {False: 0.0, True: 6e-4}


@dataclass(frozen=True)
class Effort:
    """A search roams in one draw at a time until enough drafts succeed, then refines in many."""

    longest: int
    roam: Round
    most_rounds: int
    refine: tuple[Round, ...]
    confirm: Round | None
    successes: int = 15


_WITH_SKILLS = Effort(
    longest=4,
    roam=Round(220, 1, 30, scale=0.12, fresh=0.2, restructure=0.25),
    most_rounds=9,
    refine=(
        Round(30, 6, 8, scale=0.06, restructure=0.15, jitter=0.03),
        Round(24, 8, 5, scale=0.05, jitter=0.035),
        Round(14, 14, 3, scale=0.03, jitter=0.035),
    ),
    confirm=Round(3, 6, 1),
)
# What is steered is planned again as it goes, so its first plan need not be polished.
_BY_SWITCHES = Effort(
    longest=3,
    roam=Round(150, 1, 16, scale=0.1, fresh=0.05, restructure=0.5, typical=True),
    most_rounds=12,
    refine=(
        Round(30, 6, 6, scale=0.05, restructure=0.1, jitter=0.03),
        Round(16, 12, 3, scale=0.03, jitter=0.03),
    ),
    confirm=None,
    successes=5,
)
_MEND = (
    Round(50, 3, 6, scale=0.05, restructure=0.15),
    Round(30, 6, 4, scale=0.02),
    Round(16, 10, 2, scale=0.01),
)
_MENDED, _CASCADES = 0.2, 80
_RAW = Effort(
    longest=16,
    roam=Round(500, 1, 90, scale=0.1, fresh=0.05, restructure=0.3, spread_out=True),
    most_rounds=25,
    refine=(Round(90, 12, 8, scale=0.03, restructure=0.1),) * 5,
    confirm=None,
)


def find_plan(
    outlook: Outlook, rng: np.random.Generator, earlier: Sequence[Call] = ()
) -> tuple[Call, ...]:
    """Search with sketches, and let the arm choose among the best.

    `earlier` is the rest of a plan in progress. It stands if it is still likely to succeed, and is
    mended if that will do.
    """
    level = outlook.past.level
    if earlier and outlook.in_every_draw(earlier).success.mean() >= _GOOD_ENOUGH[level.steered]:
        return tuple(earlier)
    if level.outline:
        return follow_outline(outlook, rng)
    effort = _BY_SWITCHES if level.remote else _WITH_SKILLS if level.cell else _RAW
    if level.remote and not level.steered:  # A few latches allow few plans.
        effort = replace(effort, most_rounds=3)
    drafter = Drafter(outlook.past, max(effort.longest, len(level.things) + 2), rng)
    seeds = [earlier] if earlier else cascades(outlook, _CASCADES, rng)
    if level.remote and not (level.steered or earlier):
        seeds = [probes.settled(outlook.past, order) for order in probes.orders(outlook.past)]
    drafts = [*map(drafter.read, seeds)]
    search = Search(outlook, drafter, _progress(outlook), rng, drafts, until_solved=level.remote)
    if earlier and level.cell:
        for round_ in _MEND:
            search.run(round_)
        if search.scores[0] > _MENDED:
            return drafter.calls(search.drafts[0])
    if len(seeds) > 1:
        effort = replace(effort, roam=replace(effort.roam, size=_CASCADES, fresh=0), most_rounds=3)
        search.run(effort.roam)
    else:
        search.run(replace(effort.roam, size=2 * effort.roam.size, fresh=0.7))
    for _ in range(effort.most_rounds):
        if (search.scores > _SUCCESS / 2).sum() >= effort.successes:
            break
        search.run(effort.roam)
    for round_ in effort.refine:
        search.run(round_)
        if level.cell:
            search.prune(round_.draws, round_.jitter)
    if effort.confirm:
        finalists = search.drafts
        search.run(replace(effort.confirm, keep=len(finalists)), sketch=False)
        # The arm's few draws can expose a plan, but rank sound ones worse than the sketches did.
        sound = [
            d
            for d, s in zip(search.drafts, search.scores, strict=True)
            if s > search.scores[0] - 0.3
        ]
        return drafter.calls(next(draft for draft in finalists if draft in sound))
    return drafter.calls(search.drafts[0])


def _progress(outlook: Outlook) -> Objective:
    """The goal's margin is flat until something happens, so motion near its objects counts too."""
    targets = set().union(*map(subjects_of, outlook.past.level.goal.reach))

    def score(rehearsal: Rehearsal, draws: int) -> Array:
        nearness = Motion(outlook.features, rehearsal).nearness(targets).max(axis=0)
        short = np.maximum(rehearsal.margin, _WORST) + _NEARNESS * (nearness - 1)
        scores = np.where(rehearsal.success, _SUCCESS + rehearsal.margin, short)
        scores -= _COST_OF_A_STEP[outlook.past.level.steered] * rehearsal.steps * rehearsal.success
        scores -= _COST_OF_STRAYING * outlook.strayed(rehearsal)
        return scores.reshape(-1, draws).mean(axis=1)

    return score
