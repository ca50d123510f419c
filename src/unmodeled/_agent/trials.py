"""Choosing the next trial: first what has never been tried, then what is most in doubt."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from unmodeled._agent.notebook import Notebook
from unmodeled._agent.results import Gaps, Suggestion
from unmodeled._planning.skills import handling, probes
from unmodeled._planning.skills.drafts import WAIT
from unmodeled._planning.skills.experiments import find_experiment, information
from unmodeled._planning.skills.outlook import Outlook
from unmodeled._robot.calls import Call
from unmodeled._task.level import Level

_DRAWS_OF_A_SET = 8

Trial = tuple[tuple[Call, ...], str]


def gaps_in(notebook: Notebook, level: Level, explained: Collection[str]) -> Gaps:
    """`explained` has the inputs that the model accounts for, even if never seen to act."""
    skills = dict.fromkeys(offer.skill for offer in level.offers)
    unused = tuple(skill for skill in skills if skill != WAIT and not notebook.uses(skill))
    inputs = tuple(name for name in notebook.unfelt(level) if name not in explained)
    faces = handling.with_readings(level) if not notebook.uses("move_to") else ()
    # Where an outline or the goal says what is to be done, nothing need be stirred to find out.
    told = level.outline or (level.cell and not level.cell.switches)
    unused = () if level.remote else unused
    return Gaps(inputs, () if told else unused, () if told else notebook.unmoved(level), faces)


def next_trial(
    notebook: Notebook,
    gaps: Gaps,
    outlook: Outlook,
    puzzles: Sequence[str],
    plan: Callable[[], Sequence[Call]],
    rng: np.random.Generator,
) -> Suggestion:
    """`puzzles` are the objects whose logs the model does not explain."""
    calls, reason = _untried(notebook, gaps, outlook, plan, rng) or _doubtful(
        gaps, outlook, puzzles, rng
    )
    nats = information(outlook.features, outlook.in_every_draw(calls), outlook.count)
    return Suggestion(calls, reason, float(nats[0]))


def _untried(
    notebook: Notebook,
    gaps: Gaps,
    outlook: Outlook,
    plan: Callable[[], Sequence[Call]],
    rng: np.random.Generator,
) -> Trial | None:
    past, cell = outlook.past, outlook.past.level.cell
    if gaps.inputs and not (cell and cell.graspable):
        calls = (
            probes.in_turn(past, probes.ordered(past, gaps.inputs, rng))
            if cell
            else probes.fidget(past, sum(not s.moved for s in notebook.trusted.values()), rng)
        )
        verb = "do" if len(gaps.inputs) > 1 else "does"
        return calls, f"to see what {' and '.join(gaps.inputs)} {verb}"
    if gaps.objects and cell and past.level.remote:
        usable = [switch.name for switch in cell.switches if switch.usable]
        order = sorted(
            rng.permutation(usable).tolist(), key=lambda n: notebook.uses("press", n) > 0
        )
        return probes.in_turn(past, order), f"to stir {' and '.join(gaps.objects)}"
    if past.level.remote and not past.level.steered and (calls := _new_set(notebook, outlook)):
        return calls, "to try a set of switches that has not been on together"
    for switch in sorted(gaps.inputs, key=lambda name: notebook.uses("press", name)):
        uses = notebook.uses("press", switch)
        if handling.with_readings(past.level):
            # It may do nothing to a thing until all that is known to help has been done.
            first = tuple(plan()) if uses else ()
            calls = handling.exposed(
                outlook.after(first) if first else outlook, switch, uses // 2, rng
            )
            return (*first, *calls), f"to see what {switch} does to a thing that is brought to it"
        if calls := probes.lined_up(past, switch, uses, rng):
            return calls, f"to see what {switch} does to things in its way"
    if gaps.faces and (calls := handling.dabbed_and_joined(outlook, rng)):
        return calls, "to see what comes of bringing things to the faces of others"
    for offer in (offer for offer in past.level.offers if offer.skill in gaps.skills):
        if tries := probes.with_offer(past, offer, rng):
            failures = outlook.rehearse(tries, np.zeros(len(tries), int)).failures
            if "" in failures:
                return tries[failures.index("")], f"to try {offer.skill} for the first time"
    return None


def _new_set(notebook: Notebook, outlook: Outlook) -> tuple[Call, ...]:
    """Latches that do nothing apart may act together, which no draw can foresee.

    Until the level is solved, this is the untried set that should come nearest to its goal.
    """
    level = outlook.past.level
    episodes = [e for e in notebook.episodes.values() if e.level.name == level.name]
    if any(episode.last.solved for episode in episodes):
        return ()
    tried = [{event.subject for event in e.events if event.kind == "on"} for e in episodes]
    orders = [order for order in probes.orders(outlook.past) if set(order) not in tried]
    if not (plans := [probes.settled(outlook.past, order) for order in orders]):
        return ()
    draws = np.tile(np.arange(_DRAWS_OF_A_SET), len(plans))
    margins = outlook.rehearse([p for p in plans for _ in range(_DRAWS_OF_A_SET)], draws).margin
    return plans[int(margins.reshape(len(plans), -1).mean(axis=1).round(2).argmax())]


def _doubtful(
    gaps: Gaps, outlook: Outlook, puzzles: Sequence[str], rng: np.random.Generator
) -> Trial:
    if handling.with_readings(level := outlook.past.level) and level.cell:
        switches, turn = [s.name for s in level.cell.switches if s.usable], int(rng.integers(2))
        if switches:
            switch = str(rng.choice(switches))
            return handling.exposed(
                outlook, switch, turn, rng
            ), f"to see more of what {switch} does"
        if calls := handling.dabbed_and_joined(outlook, rng):
            return calls, "to see more of what comes of bringing things together"
    calls = find_experiment(outlook, rng, gaps.objects or puzzles)
    if (gaps.objects or puzzles) and not outlook.past.level.cell:
        calls += probes.play(outlook.past, rng)
    if gaps.objects:
        return calls, f"to stir {' and '.join(gaps.objects)}, not yet seen to move much unaided"
    if puzzles:
        return calls, f"to see more of {' and '.join(puzzles)}, which the model does not explain"
    return calls, "to settle what the model's draws disagree on most"
