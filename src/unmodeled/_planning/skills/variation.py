"""Plans as sequences of options, and the ways to make one plan from another."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain, groupby, pairwise

import numpy as np

from unmodeled._arm.calls import Call
from unmodeled._planning.skills.landmarks import Layout
from unmodeled._planning.skills.samplers import VISIT, WAIT, Option, Sampler, clipped
from unmodeled._task.level import RAW, Step
from unmodeled._types import Array

Plan = tuple[Option, ...]
_WAITS = 1.5, 3.0, 4.5
"""Seconds, of which one may make up for a switch that comes on later."""
_LONGER = 0.4, 1.2
"""Seconds, by which a wait may grow to be safe."""
_FINEST, _COARSEST = 0.004, 0.2
"""Of a change in an argument, as a share of its range."""
_TOWARD_THE_CAUSE = 0.9


def calls_of(plan: Sequence[Option]) -> tuple[Call, ...]:
    return tuple(chain.from_iterable(plan))


def shape_of(plan: Plan) -> tuple[object, ...]:
    """The same for all arguments."""
    return tuple(tuple((call.skill, call.objects) for call in _distinct(each)) for each in plan)


def _distinct(option: Option) -> Option:
    """A raw action that is held counts once."""
    return option[:1] if option[0].skill == RAW else option


def _without_a_pause(option: Option) -> Iterator[Option]:
    """A visit keeps its wait. To pass by in just enough time is too close a call for a real arm."""
    skills = ["", *(call.skill for call in option), ""]
    for at, (before, skill, after) in enumerate(zip(skills, skills[1:], skills[2:], strict=False)):
        if skill == VISIT or (skill == WAIT and before != VISIT):
            yield option[:at] + option[at + 1 + (skill == VISIT and after == WAIT) :]


class Variation:
    """For plans that begin from one `layout`."""

    def __init__(self, sampler: Sampler, layout: Layout) -> None:
        self.sampler, self._layout, self._rng = sampler, layout, sampler.rng
        offer = sampler.offers.get((WAIT, ()))
        self._waits = [(clipped(offer, [seconds]),) for seconds in _WAITS] if offer else []

    def options_in(self, calls: Sequence[Call]) -> Plan:
        if not self.sampler.level.cell:
            return tuple(tuple(same) for _, same in groupby(calls))
        options: list[Option] = []
        layout = self._layout
        for call in calls:
            goes_on = options and (layout.held or call.skill == WAIT)
            options.append((*options.pop(), call) if goes_on else (call,))
            layout = layout.after(call)
        return tuple(options)

    def arguments(self, plan: Plan) -> Array:
        """As shares of their ranges."""
        return np.array(
            [
                (value - argument.low) / (argument.high - argument.low or 1)
                for call in calls_of([*map(_distinct, plan)])
                for value, argument in zip(
                    call.arguments,
                    self.sampler.offers[call.skill, call.objects].arguments,
                    strict=True,
                )
            ]
        )

    def with_arguments(self, plan: Plan, shares: Array) -> Plan:
        """An option whose arguments stay is the very same, so that its rollout is found again."""
        left, changed, found = (
            iter(shares.tolist()),
            iter((shares != self.arguments(plan)).tolist()),
            [],
        )
        for option in plan:
            new = []
            for call in _distinct(option):
                own = [next(left) for _ in call.arguments]
                differs = any([next(changed) for _ in call.arguments])
                new.append(
                    self.sampler.offers[call.skill, call.objects].call(own) if differs else call
                )
            found.append(tuple(new) * (len(option) // len(new)))
        return tuple(found)

    def extended(self, plan: Plan, count: int = 1) -> Plan:
        for _ in range(count):
            earlier = calls_of(plan)
            plan = (*plan, self.sampler.option(self._after(earlier), earlier))
        return plan

    def followed(self, plan: Plan, stage: Sequence[Step]) -> Plan:
        """By one option of the outline."""
        layout = self._after(calls_of(plan))
        option = self.sampler.option(layout) if layout.held else self.sampler.drawn(stage, layout)
        return (*plan, option)

    def mended(self, plan: Plan, at: int, why: str) -> Plan:
        """The option `at` is refused. It is changed, or else what it names is first put away."""
        layout = self._after(calls_of(plan[:at]))
        named = [name for name in layout.boxes if name in why.split()]
        if named and not layout.held and self.sampler.chance(0.6):
            away = self.sampler.use_of(named[0], layout)
            return (*plan[:at], *filter(None, [away]), *plan[at:])
        if self.sampler.chance(0.3):
            return (*plan[:at], self._redrawn(plan[:at], plan[at]), *plan[at + 1 :])
        return self.nudged_at_its_end(plan[: at + 1]) + plan[at + 1 :]

    def nudged_at_its_end(self, plan: Plan) -> Plan:
        return plan[:-1] + self._nudged(plan[-1:], ())[:1]

    def varied(self, plan: Plan, mates: Sequence[Plan] = ()) -> Plan:
        """`mates` are good plans of its shape, whose differences show which way to go."""
        sampler, kind = self.sampler, self._rng.random()
        at = int(self._rng.random() * len(plan))
        free = bool(at or not self._layout.held)
        if not plan or kind < 0.25:
            return self._cleared(self.extended(plan, sampler.choice([1, 1, 2, 2, 3])))
        if kind < 0.37 and free:
            return self.extended(plan[:at]) + plan[at:]
        if kind < 0.43:
            return self.extended(plan[:at]) + plan[at + 1 :]
        if kind < 0.49 and free and len(plan) > 1:
            return plan[:at] + plan[at + 1 :]
        if kind < 0.52 and free and at + 1 < len(plan):
            return (*plan[:at], plan[at + 1], plan[at], *plan[at + 2 :])
        if kind < 0.56 and free and (again := self._for_another(plan[at:])):
            return self._cleared(self.extended(plan, sampler.choice([0, 0, 1])) + again)
        if kind < 0.66:
            return (*plan[:at], self._redrawn(plan[:at], plan[at]), *plan[at + 1 :])
        return self._nudged(plan, mates)

    def ending_in_the_cause(self, plan: Plan) -> Plan:
        """Mostly, where the goal has one: nothing else that is done after it would count."""
        sampler, cause = self.sampler, self.sampler.level.goal.cause
        if not (cause and sampler.chance(_TOWARD_THE_CAUSE)):
            return plan
        free = plan[bool(self._layout.held) :]
        uses = tuple(option for option in free if option[0].objects == (cause.by,))
        others = tuple(option for option in plan if option not in uses)
        if uses or (layout := self._after(calls_of(others))).held:
            return others + uses
        return (*others, *filter(None, [sampler.use_of(cause.by, layout)]))

    def for_all(self, plan: Plan) -> Plan:
        """Done again for like things, until each has had its turn."""
        whole = plan
        while again := self._for_another(plan, whole):
            whole += again
        return self._cleared(whole)

    def _cleared(self, plan: Plan) -> Plan:
        """With each thing that stands where another is to go put elsewhere first."""
        layout, found, sampler = self._layout, list[Option](), self.sampler
        for option in plan if len(layout.boxes) > 1 else ():
            before = layout
            for call in option:
                name, layout = layout.in_the_way(call), layout.after(call)
                if not before.held and ("pick", (name,)) in sampler.offers:
                    pick = Call("pick", (name,))
                    found.append((pick, sampler.call(Step("place"), before.after(pick))))
                    layout = reduce(Layout.after, found[-1], layout)
            found.append(option)
        return tuple(found) or plan

    def _things_in(self, plan: Plan) -> list[str]:
        return [n for call in calls_of(plan) for n in call.objects[:1] if n in self._layout.boxes]

    def _for_another(self, plan: Plan, besides: Plan = ()) -> Plan:
        """The same options for a like thing, which neither they nor those `besides` deal with."""
        sampler, used = self.sampler, self._things_in(plan + besides)
        if not (own := self._things_in(plan)):
            return ()
        old = sampler.choice(own)
        if not (others := [name for name in sampler.alike(old) if name not in used]):
            return ()
        new: dict[object, tuple[str, ...]] = {(old,): (sampler.choice(others),)}
        again = tuple(
            tuple(replace(call, objects=new.get(call.objects, call.objects)) for call in option)
            for option in plan
        )
        return again * all((c.skill, c.objects) in sampler.offers for c in calls_of(again))

    def shortened(self, plan: Plan) -> list[Plan]:
        """Each that lacks one option, wait or visit, or that leaves a switch on for less."""
        found = [plan[:at] + plan[at + 1 :] for at in range(bool(self._layout.held), len(plan))]
        for at in range(bool(self._layout.held), len(plan) - 1):
            if any(option[0].objects in self.sampler.toggles for option in plan[at : at + 2]):
                found += [
                    (*plan[:at], plan[at + 1], plan[at] + wait, *plan[at + 2 :])
                    for wait in ((), *self._waits)
                ]
        for at, option in enumerate(plan):
            each = filter(None, _without_a_pause(option))
            found += [(*plan[:at], less, *plan[at + 1 :]) for less in each]
        return found + self._without_two_presses(plan)

    def _without_two_presses(self, plan: Plan) -> list[Plan]:
        """A switch that goes off and on again, or on and off, may only have passed the time."""
        calls, found = calls_of(plan), list[Plan]()
        for toggle in sorted(self.sampler.toggles):
            presses = [at for at, call in enumerate(calls) if call.objects == toggle]
            for a, b in pairwise(presses):
                for wait in ((), *self._waits):
                    rest = (*calls[:a], *wait, *calls[a + 1 : b], *calls[b + 1 :])
                    found.append(self.options_in(rest))
        return found

    def safer(self, plan: Plan) -> dict[tuple[int, int], list[Call]]:
        """By their option and their place in it, calls that may leave more room for error."""
        found = {}
        for at, option in enumerate(plan):
            for i, call in enumerate(option if option[0].skill != RAW else ()):
                found[at, i] = self.sampler.centred(call, self._layout)
                if call.skill == WAIT:
                    offer = self.sampler.offers[WAIT, ()]
                    found[at, i] = [clipped(offer, [call.arguments[0] + s]) for s in _LONGER]
        return found

    def _after(self, calls: Sequence[Call]) -> Layout:
        return reduce(Layout.after, calls, self._layout) if self._layout.boxes else self._layout

    def _redrawn(self, earlier: Plan, option: Option) -> Option:
        """With another length, with or without a wait at its end, or with one call drawn anew."""
        sampler, at = self.sampler, int(self._rng.random() * len(option))
        if option[0].skill == RAW:
            change = sampler.choice([-2, -1, 1, 2]) * sampler.choice([1, 1 + len(option) // 6])
            return option[:1] * max(len(option) + change, 1)
        layout, call = self._after((*calls_of(earlier), *option[:at])), option[at]
        if call.arguments and sampler.chance(0.8):
            own = call.objects * (bool(call.objects) and call.objects[0] in layout.boxes)
            return (*option[:at], sampler.call(Step(call.skill, own), layout), *option[at + 1 :])
        if call.skill == WAIT and len(option) > 1 and option[at - 1].skill != VISIT:
            return option[:at] + option[at + 1 :]
        waits = (WAIT, ()) in sampler.offers
        return (*option, sampler.call(Step(WAIT), layout)) if waits else option

    def _nudged(self, plan: Plan, mates: Sequence[Plan]) -> Plan:
        """Late arguments change most often, since that spoils less of what follows."""
        shares, rng = self.arguments(plan), self._rng
        if not len(shares):
            return self.extended(plan)
        if len(mates) > 2 and self.sampler.chance(0.4):
            a, b = (self.arguments(self.sampler.choice(mates)) for _ in range(2))
            return self.with_arguments(plan, shares + rng.uniform(0.3, 1) * (a - b))
        chosen = rng.random(len(shares)) < rng.uniform(0.1, 0.8)
        chosen[: int(len(shares) * rng.random() * self.sampler.chance(0.5))] = False
        chosen[int(len(shares) * rng.random() ** 0.7)] = True
        scale = math.exp(rng.uniform(math.log(_FINEST), math.log(_COARSEST)))
        return self.with_arguments(plan, shares + chosen * rng.normal(0, scale, len(shares)))

    def resembles(self, plan: Plan, other: Plan, share: float) -> bool:
        """Whether no argument differs by this share of its range."""
        return shape_of(plan) == shape_of(other) and bool(
            (np.abs(self.arguments(plan) - self.arguments(other)) < share).all()
        )


def longest_wait(sampler: Sampler) -> Option:
    """Or nothing, if the level has no such skill."""
    offer = sampler.offers.get((WAIT, ()))
    return (clipped(offer, [math.inf]),) if offer else ()
