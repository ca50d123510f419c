"""The baselines that search the planner's drafts by real trials."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from unmodeled._agent import hindsight
from unmodeled._agent.pursuit import WORTH_A_TRY, Pursuer, last_step
from unmodeled._agent.recall import carried_over
from unmodeled._agent.sighting import sightings
from unmodeled._agent.toolbox import Toolbox
from unmodeled._planning.skills import probes
from unmodeled._planning.skills.cascades import cascades
from unmodeled._planning.skills.drafts import WAIT, Drafter
from unmodeled._planning.skills.outlined import PartDrafter
from unmodeled._planning.skills.outlook import Outlook
from unmodeled._robot.calls import Call
from unmodeled._task.experience import Episode
from unmodeled._task.level import Cue

Calls = tuple[Call, ...]
_FRESH, _SCALE, _RESTRUCTURE, _PARENTS = 0.25, 0.12, 0.3, 3
_CASCADES, _SCENE_PLANS, _LONGEST, _LONGEST_RAW = 12, 2, 3, 12
_MOST_DRAWS, _TELLING, _LONGER = 20, 0.05, 1.5
_PATIENCE, _WORTH_DOING, _NOISE = 4, 0.3, 0.05


@dataclass
class _Memory:
    """Whole `trials` with how they ended, and the `parts` that worked with how they began."""

    trials: list[tuple[Calls, Episode]] = field(default_factory=list)
    parts: list[tuple[Calls, Episode]] = field(default_factory=list)


def direct(tools: Toolbox) -> None:
    """Play every level. Plans from the scene or from a model come first, if it has either."""
    memory = _Memory()
    while True:
        kind = _ByOutline if tools.describe().outline else _Whole
        level = kind(tools, memory)
        level.test() if tools.describe().test else level.train()
        if not tools.progress().left or not tools.next_level():
            return


class _Level:
    _least = -np.inf
    """The score below which a trial is not worth varying."""

    def __init__(self, tools: Toolbox, memory: _Memory) -> None:
        self._tools, self._level, self._memory = tools, tools.describe(), memory
        self._pursuer, self._rng = Pursuer(tools, last_step(tools)), tools.rng
        self._pursuer.look()

    @property
    def _going(self) -> bool:
        return self._pursuer.in_time and not self._pursuer.solved

    @property
    def _here(self) -> Outlook:
        """What is seen, with no draws to rehearse in."""
        past = self._tools.episode()
        return Outlook(past, {name: seen.pose for name, seen in sightings(past).items()}, ())

    def _scene_plans(self, count: int) -> list[Calls]:
        """With only switches to work, nothing in the scene moves."""
        useful = self._tools.means.scene and self._level.bare_scene and not self._level.remote
        return [self._tools.plan().calls for _ in range(count if useful else 0)]

    def _try(self, calls: Calls) -> bool:
        """Whether every skill worked."""
        if not (self._tools.progress().left and calls):
            return False
        reason = "to reach the goal" if self._level.test else "to see how near it comes"
        return not self._tools.act(calls, reason, for_the_goal=True).failure

    def _again(self) -> None:
        if self._going:
            self._tools.reset()
            self._pursuer.look()

    def _offspring(self, drafter: Drafter, tried: Sequence[tuple[float, Calls]]) -> Calls:
        """A real trial is dear, so it varies only what stood out, and always by enough to tell."""
        worst = min((score for score, _ in tried), default=0.0) if len(tried) > 1 else 0.0
        ranked = sorted(tried, key=lambda each: -each[0])[:_PARENTS]
        best = [calls for score, calls in ranked if score > max(worst + _NOISE, self._least)]
        for _ in range(_MOST_DRAWS):
            draft = drafter.random()
            if best and self._rng.random() > _FRESH:
                parent = drafter.read(best[int(len(best) * self._rng.random() ** 2)])
                draft = drafter.varied(parent, _SCALE, _RESTRUCTURE)
            known = (drafter.read(calls) for _, calls in tried)
            alike = (old.shares for old in known if old.offers == draft.offers)
            if all(np.abs(shares - draft.shares).max() > _TELLING for shares in alike):
                break
        return drafter.calls(draft)


class _Whole(_Level):
    """Each trial is a whole plan."""

    def train(self) -> None:
        first, tried = self._first_plans(), list[tuple[float, Calls]]()
        drafter = Drafter(
            self._here.past, _LONGEST if self._level.cell else _LONGEST_RAW, self._rng
        )
        while self._going:
            calls = self._learned_plan(len(tried), WORTH_A_TRY)
            if not calls or calls in (old for _, old in tried):
                calls = first.pop(0) if first else self._offspring(drafter, tried)
            sound, episode = self._try(calls), self._tools.episode()
            tried.append((hindsight.promise(episode) - (not sound), calls))
            self._memory.trials.append((calls, episode))
            self._again()

    def test(self) -> None:
        """One try at a plan, and then errands at random, repeating any that helps."""
        goal, things = self._level.goal, self._level.things
        alike = [(c, e) for c, e in self._memory.trials if e.level.things == things]
        margins = {calls: hindsight.margin(episode, goal) for calls, episode in alike}
        usable = {(offer.skill, offer.objects) for offer in self._level.offers}
        legal = [calls for calls in margins if usable >= {(c.skill, c.objects) for c in calls}]
        same = [calls for calls in legal if not any(c.skill == "place" for c in calls)]
        best = sorted(same, key=lambda calls: -margins[calls])[:1]
        untried = [calls for calls in self._first_plans() if calls not in margins]
        if learned := self._learned_plan(1, 0):
            self._pursuer.pursue(learned)
        for calls in [*(c for c in best if margins[c] > 0), *untried, *best][: not learned]:
            self._try(calls)
        helped: list[tuple[float, Calls]] = []
        while self._going and (self._level.steered or not self._level.cell):
            before = hindsight.standing(self._tools.episode()).sum()
            self._try(calls := self._offspring(Drafter(self._here.past, 1, self._rng), helped))
            gain = hindsight.standing(self._tools.episode()).sum() - before
            helped = [(gain, calls)] * bool(gain > _NOISE)

    def _learned_plan(self, trials: int, least: float) -> Calls:
        """A model is written whenever the trials have doubled."""
        tools = self._tools
        if not (tools.means.models and self._level.remote and trials.bit_count() == 1):
            return ()
        if not (tools.logs() and tools.fit(search=True).mechanisms):
            return ()
        plan = tools.plan()
        return plan.calls * (plan.chance > least)

    def _first_plans(self) -> list[Calls]:
        here, level, rng = self._here, self._level, self._rng
        plans = self._scene_plans(1 if level.test else _SCENE_PLANS)
        plans += cascades(here, _CASCADES, rng)
        if level.remote and not level.steered:
            orders = probes.orders(here.past)
            shuffled = [orders[i] for i in rng.permutation(len(orders))]
            plans += [probes.settled(here.past, order) for order in sorted(shuffled, key=len)]
        elif level.cell and level.cell.graspable:
            switches = [switch.name for switch in level.cell.switches if switch.usable]
            plans += [probes.lined_up(here.past, name, 0, rng) for name in switches]
        return plans


class _ByOutline(_Level):
    """Parts are settled in order. One that never works reopens those before it."""

    _least = _WORTH_DOING

    def train(self) -> None:
        outline, hints = self._level.outline, self._scene_plans(1)
        tried: list[list[tuple[float, Calls]]] = [[] for _ in outline]
        kept, misses = list[tuple[Calls, Episode]](), 0
        while self._going:
            sound = all(self._try(calls) for calls, _ in kept)
            while sound and self._going and len(kept) < len(outline):
                part, own, here = outline[len(kept)], tried[len(kept)], self._here
                hinted = [] if own else [c for plan in hints for c in _matches(plan, part)]
                settle = misses >= _PATIENCE and max(gain for gain, _ in own) > _WORTH_DOING
                drawn = self._offspring(PartDrafter(here, part, self._rng), own)
                more = self._longer(own[-1][1]) if own and _promising(own) else ()
                calls = _best(own) if settle else hinted[0] if hinted else more or drawn
                gain, met = self._measured(calls)
                own.append((gain, calls))
                sound = met or self._pursuer.solved or (settle and gain > _WORTH_DOING)
                misses = 0 if sound else misses + 1
                kept += [(calls, here.past)] * sound
            if self._pursuer.solved or len(kept) > len(self._memory.parts):
                self._memory.parts = kept.copy()
            if len(kept) == len(outline) or misses >= 2 * _PATIENCE:
                kept, misses = [], 0
            self._again()

    def test(self) -> None:
        hints = self._scene_plans(1)
        for part in self._level.outline:
            if not self._going:
                return
            drafter, now = PartDrafter(self._here, part, self._rng), self._tools.episode()
            hinted = [calls for plan in hints for calls in _matches(plan, part)]
            calls = hinted[0] if hinted else drafter.calls(drafter.random())
            for worked, then in self._memory.parts:
                if _alike(worked, then, calls[-len(worked) :]):
                    calls = carried_over(worked, then, calls, now)
                    break
            self._try(calls)

    def _longer(self, calls: Calls) -> Calls:
        """With longer waits, or nothing if none can be."""
        most = max((o.arguments[0].high for o in self._level.offers if o.skill == WAIT), default=0)
        longer = tuple(
            Call(WAIT, (), (min(_LONGER * c.arguments[0] + 1, most),)) if c.skill == WAIT else c
            for c in calls
        )
        return longer * (longer != calls)

    def _measured(self, calls: Calls) -> tuple[float, bool]:
        """What some calls gain, and whether a further condition then holds with none lost."""
        before = hindsight.standing(self._tools.episode())
        sound = self._try(calls)
        self._pursuer.look()
        after = hindsight.standing(self._tools.episode())
        old, new = (np.where(m > 0, 1, -np.log1p(np.abs(m))).sum() for m in (before, after))
        met = ((after > 0) >= (before > 0)).all() and (after > 0).sum() > (before > 0).sum()
        return float(new - old) - (not sound), bool(met and sound)


def _promising(tried: Sequence[tuple[float, Calls]]) -> bool:
    """Whether the last trial was clearly the best so far."""
    *earlier, last = (gain for gain, _ in tried)
    return last > max(earlier, default=0) + _WORTH_DOING


def _best(tried: Sequence[tuple[float, Calls]]) -> Calls:
    return max(tried, key=lambda each: each[0])[1]


def _matches(plan: Calls, part: Sequence[Cue]) -> list[Calls]:
    """The stretches of a plan that follow a part of an outline."""
    spans = (plan[at : at + len(part)] for at in range(len(plan) - len(part) + 1))
    return [
        span
        for span in spans
        if all(
            call.skill == cue.skill and (not cue.objects or call.objects[0] in cue.objects)
            for call, cue in zip(span, part, strict=True)
        )
    ]


def _alike(worked: Calls, then: Episode, calls: Calls) -> bool:
    """Whether two sequences differ at most in their things and their numbers."""
    things = {(thing.name,) for thing in then.level.things}
    return len(worked) == len(calls) and all(
        old.skill == new.skill and (old.objects in things or old.objects == new.objects)
        for old, new in zip(worked, calls, strict=True)
    )
