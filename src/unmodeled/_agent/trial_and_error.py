"""The baselines that search the planner's plans by real trials."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from unmodeled._agent.episode_score import episode_score
from unmodeled._agent.execution import Executor
from unmodeled._agent.toolbox import Toolbox
from unmodeled._arm.calls import Call, offer_for
from unmodeled._errors import InputError
from unmodeled._planning.skills.landmarks import Landmarks, Mark
from unmodeled._planning.skills.samplers import clipped
from unmodeled._planning.skills.variation import Plan, Variation, calls_of, longest_wait
from unmodeled._task.experience import Recording
from unmodeled._task.level import Level

_FRESH, _PARENTS, _TELLING, _MOST_DRAWS, _TRIES_IN_A_TEST = 0.25, 3, 0.04, 20, 30
_CARRIED = 0.3
"""A place this near to a landmark, as a share of the ground's extent, moves with it."""


class _Trial(NamedTuple):
    score: float
    plan: Plan
    episode: Recording


def direct(tools: Toolbox) -> None:
    """Play every level. A plan from the base scene comes first, if the agent has that."""
    trials: list[_Trial] = []
    while True:
        executor = Executor(tools)
        executor.look()
        (_test if tools.describe().test else _train)(tools, executor, trials)
        if not tools.progress().left or not tools.next_level():
            return


def _train(tools: Toolbox, executor: Executor, trials: list[_Trial]) -> None:
    variation, own = tools.variation(tools.episode()), list[_Trial]()
    first = [*_recalled(tools, variation, trials), *_from_the_scene(tools, variation)]
    while executor.in_time and not executor.solved:
        plan = first.pop(0) if first else _offspring(variation, own)
        own.append(_tried(tools, variation, plan))
        if executor.in_time and not executor.solved:
            tools.reset()
            executor.look()
    trials += own


def _test(tools: Toolbox, executor: Executor, trials: Sequence[_Trial]) -> None:
    """One try at a plan, and then options at random, repeating any that helps."""
    variation = tools.variation(tools.episode())
    plans = [*_recalled(tools, variation, trials), *_from_the_scene(tools, variation)][:1]
    score = -float("inf")
    for _ in range(_TRIES_IN_A_TEST):
        if executor.solved or not executor.in_time:
            return
        variation = tools.variation(tools.episode())
        trial = _tried(tools, variation, plans[0] if plans else variation.extended(()))
        plans, score = [trial.plan[-1:]] * (trial.score > score + _TELLING), trial.score


def _tried(tools: Toolbox, variation: Variation, plan: Plan) -> _Trial:
    calls, first = (*calls_of(plan), *longest_wait(variation.sampler)), tools.observe().row
    reason = "to reach the goal" if tools.describe().test else "to see how near it comes"
    failure = tools.act(calls, reason, for_the_goal=True).failure
    episode = tools.episode()
    return _Trial(episode_score(episode, episode.level.goal, first) - bool(failure), plan, episode)


def _offspring(variation: Variation, trials: Sequence[_Trial]) -> Plan:
    """A real trial is dear, so it varies only the best, and always by enough to tell."""
    sampler, best = variation.sampler, sorted(trials, key=lambda trial: -trial.score)[:_PARENTS]
    for _ in range(_MOST_DRAWS):
        if best and not sampler.chance(_FRESH):
            plan = variation.varied(best[int(len(best) * sampler.rng.random() ** 2)].plan)
        else:
            plan = variation.extended((), sampler.choice([1, 2, 3]))
        if not any(variation.resembles(plan, trial.plan, _TELLING) for trial in trials):
            break
    return plan


def _from_the_scene(tools: Toolbox, variation: Variation) -> list[Plan]:
    useful = tools.ablation.scene and tools.describe().bare_scene
    return [variation.options_in(tools.plan().calls)] if useful else []


def _recalled(tools: Toolbox, variation: Variation, trials: Sequence[_Trial]) -> list[Plan]:
    """The earlier trial that came nearest to this level's goal, or else to its own."""
    level = tools.describe()
    alike = [trial for trial in trials if trial.episode.level.bare_channels == level.bare_channels]
    here = [trial._replace(score=episode_score(trial.episode, level.goal)) for trial in alike]
    for trial in sorted([*here, *trials], key=lambda trial: -trial.score):
        with suppress(InputError):
            old = level if any(trial is each for each in here) else trial.episode.level
            return [
                variation.options_in([carried_over(c, old, level) for c in calls_of(trial.plan)])
            ]
    return []


def _gap(mark: Mark, place: complex) -> float:
    """What lies ahead of a landmark that points is on its way, however far off."""
    offset = (place - mark.place) / (mark.way or 1)
    return abs(offset.imag) if mark.way and offset.real > 0 else abs(offset)


def carried_over(call: Call, old: Level, new: Level) -> Call:
    """With any place where it now is beside the nearest landmark. Raises InputError if illegal."""
    before, after = ({**m.fixtures, **m.goals} for m in map(Landmarks, (old, new)))
    offers = [
        offer for offer in new.offers if (offer.skill, offer.objects) == (call.skill, call.objects)
    ]
    if offers and [argument.name for argument in offers[0].arguments][:2] == ["x", "y"]:
        place, rest = complex(*call.arguments[:2]), call.arguments[2:]
        marks = {name: mark for name, mark in before.items() if name in after}
        gaps = {name: _gap(mark, place) for name, mark in marks.items()}
        if (
            gaps
            and gaps[name := min(gaps, key=gaps.__getitem__)] < _CARRIED * Landmarks(old).extent
        ):
            turn = after[name].way / before[name].way if before[name].way and after[name].way else 1
            place = after[name].place + (place - before[name].place) * turn
        call = clipped(offers[0], (place.real, place.imag, *rest))
    offer_for(call, new.offers)
    return call
