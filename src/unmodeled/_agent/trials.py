"""Choosing the next trial: first what has never been tried, then what is most in doubt."""

from collections.abc import Sequence

import numpy as np

from unmodeled._agent.notebook import Notebook
from unmodeled._agent.results import Gaps, Suggestion
from unmodeled._planning.skills import probes
from unmodeled._planning.skills.drafts import WAIT
from unmodeled._planning.skills.experiments import find_experiment, information
from unmodeled._planning.skills.outlook import Outlook
from unmodeled._robot.calls import Call
from unmodeled._task.level import Level


def gaps_in(notebook: Notebook, level: Level) -> Gaps:
    skills = dict.fromkeys(offer.skill for offer in level.offers)
    unused = tuple(skill for skill in skills if skill != WAIT and not notebook.uses(skill))
    return Gaps(notebook.unfelt(level), unused, notebook.unmoved(level))


def next_trial(
    notebook: Notebook, outlook: Outlook, puzzles: Sequence[str], rng: np.random.Generator
) -> Suggestion:
    """`puzzles` are the objects whose logs the model does not explain."""
    calls, reason = _choose(notebook, outlook, puzzles, rng)
    nats = information(outlook.features, outlook.in_every_draw(calls), outlook.count)
    return Suggestion(calls, reason, float(nats[0]))


def _choose(
    notebook: Notebook, outlook: Outlook, puzzles: Sequence[str], rng: np.random.Generator
) -> tuple[tuple[Call, ...], str]:
    past = outlook.past
    gaps = gaps_in(notebook, past.level)
    if gaps.inputs and not past.level.cell:
        return probes.fidget(past, rng), f"to see what {' and '.join(gaps.inputs)} do"
    for switch in sorted(gaps.inputs, key=lambda name: notebook.uses("press", name)):
        if calls := probes.lined_up(past, switch, notebook.uses("press", switch), rng):
            return calls, f"to see what {switch} does to things in its way"
    for offer in (offer for offer in past.level.offers if offer.skill in gaps.skills):
        if tries := probes.with_offer(past, offer, rng):
            failures = outlook.rehearse(tries, np.zeros(len(tries), int)).failures
            if "" in failures:
                return tries[failures.index("")], f"to try {offer.skill} for the first time"
    calls = find_experiment(outlook, rng, gaps.objects or puzzles)
    if (gaps.objects or puzzles) and not past.level.cell:
        calls += probes.play(past, rng)
    if gaps.objects:
        return calls, f"to stir {' and '.join(gaps.objects)}, not yet seen to move much unaided"
    if puzzles:
        return calls, f"to see more of {' and '.join(puzzles)}, which the model does not explain"
    return calls, "to settle what the model's draws disagree on most"
