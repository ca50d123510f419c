"""Sharing out the screen's work among the topics, and among the ways to explain each."""

from collections.abc import Mapping, Sequence

import numpy as np

from unmodeled._discovery.beam import Beam
from unmodeled._discovery.grammar.term import Sketch
from unmodeled._discovery.judge import Judge
from unmodeled._discovery.regression import Regression
from unmodeled._discovery.stiction import without_sticking
from unmodeled._discovery.track import Tracked
from unmodeled._discovery.vocabulary.slot import Topic
from unmodeled._physics.parameter import Parameter

WORK_OF_A_SCREEN = 9.0
_MOST_OF_WHAT_IS_LEFT = 0.65
_ALL_BUT_NOISE, _FEWEST_ROWS = 1.05, 6


def beams_for(
    judge: Judge,
    tracked: Tracked,
    topics: Sequence[Topic],
    priors: Mapping[str, Parameter],
    values: Mapping[str, float],
) -> dict[str, list[Beam]]:
    """By name, each topic's beams, seeded. A reading has one for its rate and one for its value."""
    setup, beams = judge.setup, dict[str, list[Beam]]()
    for topic in topics:
        own = {n: p for n, p in priors.items() if topic.moves or n not in setup.engine}
        screen = Regression(tracked, topic.channels, own, values, setup.budget, direct=topic.direct)
        if topic.moves and (moving := without_sticking(screen)) is not tracked:
            screen = Regression(moving, topic.channels, own, values, setup.budget)
        if screen.size >= _FEWEST_ROWS and not setup.budget.exhausted:
            beam = Beam(screen, topic, *_known(judge, topic.name))
            beams.setdefault(topic.name, []).append(beam)
    return beams


def _known(judge: Judge, name: str) -> list[Sketch]:
    """What earlier rounds found."""
    best = judge.best.sketches.get(name)
    return [*([best] if best else []), *judge.screened.get(name, ())]


def glance(judge: Judge, beams: Mapping[str, list[Beam]], effort: int) -> None:
    """Search a little where a topic has several beams, to see which deserves more."""
    for group in beams.values():
        for beam in group if len(group) > 1 else ():
            if closest(group).error > _ALL_BUT_NOISE:
                beam.search(_share(judge, len(beams), effort) / 5)


def screen(judge: Judge, beams: Mapping[str, list[Beam]], effort: int, *, brief: bool) -> None:
    """Search every beam that shows promise, and drop those that prove far worse than another."""
    budget = judge.setup.budget
    most = _MOST_OF_WHAT_IS_LEFT * budget.left / max(len(beams), 1)
    share = _share(judge, len(beams), effort) / (2 if brief and effort == 1 else 1)
    for group in beams.values():
        began = budget.spent
        first, *others = sorted(group, key=lambda beam: beam.error)
        first.search(share, depth=1 + effort)
        # Few rows are soon fitted by some form or other, and are cheap to search on.
        if first.at_the_noise and (spare := share / 2 - (budget.spent - began)) > 0:
            first.second_guess(spare, 1 + effort)
        for beam in others:
            if first.error > _ALL_BUT_NOISE and beam.error < 2 * first.error:
                beam.search(min(share, (began + most - budget.spent) / 2), depth=1 + effort)
        best = closest(group)
        group[:] = [b for b in group if b.error < 1.5 * best.error or not b.screen.direct]


def _share(judge: Judge, topics: int, effort: int) -> float:
    most = _MOST_OF_WHAT_IS_LEFT * judge.setup.budget.left / max(topics, 1)
    return float(min(effort * WORK_OF_A_SCREEN / np.sqrt(max(topics, 1)), 0.7 * most))


def closest(group: Sequence[Beam]) -> Beam:
    return min(group, key=lambda beam: beam.error)
