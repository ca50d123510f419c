"""The plan that is most likely to reach a level's goal.

A beam search finds plans in the likeliest draw. The cross-entropy method then refines the best
few over many draws, and the one that does best in them is taken.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from unmodeled._arm.calls import Call
from unmodeled._planning.skills.beam import Beam, Node, Scores
from unmodeled._planning.skills.belief_state import BeliefState
from unmodeled._planning.skills.landmarks import Landmarks
from unmodeled._planning.skills.progress import SUCCESS, GoalProgress, Ranges
from unmodeled._planning.skills.samplers import VISIT, WAIT, clipped
from unmodeled._planning.skills.variation import Plan, Variation, calls_of, longest_wait, shape_of
from unmodeled._task.level import Level
from unmodeled._task.rollouts import Rollouts
from unmodeled._types import Array

Hint = tuple[Level, Sequence[Call]]
_log = logging.getLogger(__name__)
_FINALISTS, _POPULATION, _ELITE, _DRAWS, _DRAWS_TO_CHOOSE = 4, 16, 4, 6, 16
_FEWEST_ROUNDS, _SUCCESSFUL = 2, 12
"""Of a refinement, and the plans that succeed in the likeliest draw and are tried in others."""
_OF_A_COMPARISON, _FEWEST_DRAWS = 2.5, 3
"""The most work. Long plans are therefore compared in fewer draws, but no fewer than that."""
_PASSES, _CLOSE, _OF_AN_EVENT = 3, -1.0, 2.5
"""Along an outline, until a plan has this score. The last is a score too."""
_OF_A_HINT, _REPETITIONS = 20, 6
"""Its variations in the first round, and those in which it is done for all like things."""
_FIRST_SPREAD, _SAME, _GAIN, _SURE = 0.02, 0.02, 0.03, 0.95
"""The first two are shares of an argument's range, and the third is a score."""


@dataclass(frozen=True)
class Effort:
    """Rounds of so many `children` go on until so many have gained nothing.

    That is `patience`, or `polish` once a plan succeeds. Up to so many `refinements` follow.
    No round begins once that `work` is spent.
    """

    children: int
    rounds: int
    patience: int
    polish: int
    refinements: int
    work: float


SEARCH, REPAIR = Effort(160, 60, 12, 2, 8, 25.0), Effort(96, 10, 3, 1, 2, 4.0)


class Planner:
    """`failed` has plans that were tried from this state, and are not to be tried again.

    `hints` has plans that were good under another model, or on another level.
    """

    def __init__(
        self,
        belief: BeliefState,
        variation: Variation,
        tested: Ranges,
        failed: Sequence[Sequence[Call]] = (),
        hints: Sequence[Hint] = (),
    ) -> None:
        self._belief, self._variation = replace(belief, spend=self._spend), variation
        self._work, self._report, self._of_a_rollout = 0.0, belief.spend, 1e-9
        self._progress, self._tail = (
            GoalProgress(belief.past, tested),
            longest_wait(variation.sampler),
        )
        self._tested, self._failed = tested, [self._read(calls) for calls in failed]
        both = (calls for level, own in hints for calls in (own, self._carried(own, level)))
        self._hints = [*dict.fromkeys(map(self._read, filter(None, map(self._legal, both))))]

    def _spend(self, work: float) -> None:
        self._work += work
        self._report(work)

    def _carried(self, calls: Sequence[Call], level: Level) -> list[Call]:
        """With their places as they lay by the landmarks of their own level."""
        here, there, found = Landmarks(self._belief.level), Landmarks(level), [*calls]
        regions = {(region.name,) for region in level.cell.regions} if level.cell else ()
        for at, call in enumerate(calls):
            if call.objects in regions and level is not self._belief.level:
                place = here.carried(complex(*call.arguments[:2]), there)
                found[at] = replace(call, arguments=(place.real, place.imag, *call.arguments[2:]))
        return found

    def _legal(self, calls: Sequence[Call]) -> list[Call]:
        """Those that this level offers, within its ranges."""
        offers = ((self._variation.sampler.offers.get((c.skill, c.objects)), c) for c in calls)
        return [
            clipped(offer, call.arguments)
            for offer, call in offers
            if offer and len(offer.arguments) == len(call.arguments)
        ]

    def _read(self, calls: Sequence[Call]) -> Plan:
        whole = tuple(calls)
        ends_alike = self._tail and whole[-1:] == self._tail and len(whole) > 1
        return self._variation.options_in(whole[:-1] if ends_alike else whole)

    def _has_failed(self, plan: Plan) -> bool:
        if not self._failed:
            return False
        own = self._variation.options_in(calls_of(plan))
        return any(self._variation.resembles(own, old, _SAME) for old in self._failed)

    def _judged(
        self, rollouts: Rollouts, plans: Sequence[Plan], firsts: Array, before: Array
    ) -> Scores:
        judged = self._progress(rollouts, plans, firsts, before)
        judged.scores[[*map(self._has_failed, plans)]] = -np.inf
        return judged

    def plan(self, effort: Effort, seeds: Sequence[Sequence[Call]] = ()) -> tuple[Call, ...]:
        """The search begins with the `seeds`, and varies only those in its first round."""
        beam = Beam(self._belief, self._variation, self._judged, self._tail)
        if seeds:
            beam.take_up([*map(self._read, seeds)])
        for _ in range(_PASSES):
            if beam.work < effort.work / 2 and not any(n.score > _CLOSE for n in beam.nodes):
                beam.follow(effort.children * 3 // 4, _OF_AN_EVENT)
        best, known, idle = -np.inf, set[object](), 0.0
        varied = (self._variation.varied(plan) for plan in self._hints * _OF_A_HINT)
        repeated = map(self._variation.for_all, self._hints * _REPETITIONS)
        hinted = [*self._hints, *repeated, *varied]
        for round_ in range(effort.rounds):
            beam.grow(effort.children * (1 if beam.nodes else 2), hinted * (not round_))
            score, kinds = (
                max((n.score for n in beam.nodes), default=best),
                {n.kind for n in beam.nodes},
            )
            new = score < SUCCESS / 2 and not kinds <= known
            idle = 0 if score > best + _GAIN else idle + (0.5 if new else 1)
            best, known = score if not idle else best, known | kinds
            _log.debug(
                "Round %d scores %.2f: %s", round_, score, beam.nodes and _told(beam.nodes[0])
            )
            found = score > SUCCESS / 2
            enough = effort.polish if found else effort.patience
            if idle >= enough or beam.work > effort.work / (1 + found):
                break
        shortest = None
        while beam.nodes and beam.nodes[0] is not shortest:
            shortest = beam.nodes[0]
            beam.grow(0)
        if not beam.nodes:
            return self._tail or calls_of(self._variation.extended(()))
        shapes = {shape_of(node.plan): node for node in beam.nodes[::-1]}
        nodes = [node for node in beam.nodes if node in shapes.values()][:_FINALISTS]
        nodes += [node for node in beam.nodes if node.score > SUCCESS / 2][:_SUCCESSFUL]
        plans = [*dict.fromkeys([*(n.plan for n in nodes), *map(self._read, seeds)])]
        plans = [plan for plan in plans if not self._has_failed(plan)]
        if len(plans) > _FINALISTS:
            plans = self._ranked(plans, _DRAWS)[0][:_FINALISTS]
        plans, chance = self._ranked(plans, _DRAWS_TO_CHOOSE)
        if chance and (safer := self._safer(plans[0], sure=chance >= _SURE)) != plans[0]:
            plans, chance = [safer, *plans], self._ranked([safer], _DRAWS_TO_CHOOSE)[1]
        if chance < _SURE and (chance or beam.work < effort.work / 2):
            rivals = [plans[0], self._refined(plans[0], effort)]
            plans = [*dict.fromkeys([*self._ranked(rivals, _DRAWS_TO_CHOOSE)[0], *plans])]
        if chance and len(plans) > 1 and self._belief.needs_the_arm(calls_of(plans[0])):
            plans = self._ranked(plans[:_FINALISTS], _DRAWS, kinematic=False)[0]
        return (*calls_of(self._as_tested(plans[0])), *self._tail)

    def _as_tested(self, plan: Plan) -> Plan:
        """Each raw input stays within the values that it has had, unless the plan needs more.

        A search leaves one that no law reads anywhere, and far beyond those it may well act.
        """
        for at, given in enumerate(self._belief.level.inputs):
            low, high = np.clip(self._tested[given.name], given.low, given.high).tolist()
            own = tuple((_between(option[0], at, low, high),) * len(option) for option in plan)
            if own != plan and low < high and not self._has_failed(own):
                scores = self._over_draws([own, plan], _DRAWS)[0]
                plan = own if scores[0] >= scores[1] else plan
        return plan

    def _ranked(
        self, plans: Sequence[Plan], count: int, *, kinematic: bool = True
    ) -> tuple[list[Plan], float]:
        """The best first, over so many draws, and that one's share of successes."""
        scores, chances = self._over_draws(plans, count, kinematic=kinematic)
        order = np.argsort(-scores, kind="stable")
        return [plans[at] for at in order], float(chances[order[0]])

    def _over_draws(
        self, plans: Sequence[Plan], count: int, *, first: int = 0, kinematic: bool = True
    ) -> tuple[Array, Array]:
        """Each one's mean score, and its share of successes."""
        affordable = int(_OF_A_COMPARISON / self._of_a_rollout / len(plans))
        draws, began = (
            self._belief.some(min(count, max(affordable, _FEWEST_DRAWS)), first),
            self._work,
        )
        calls = [(*calls_of(plan), *self._tail) for plan in plans]
        rollouts = self._belief.roll_out(calls, draws, kinematic=kinematic, until_solved=True)
        if kinematic:
            self._of_a_rollout = (self._work - began) / len(rollouts.steps)
        # A miss is a miss, and how far it is only breaks ties.
        scores = self._progress.scores(rollouts)
        scores = np.where(scores > 0, scores, -0.3 * np.log1p(np.abs(scores)))
        return tuple(
            each.reshape(len(plans), -1).mean(axis=1) for each in (scores, rollouts.success)
        )

    def _safer(self, plan: Plan, *, sure: bool) -> Plan:
        """The likeliest draw's margin is flat within a zone, so a search ends at its very edge.

        A place goes to the middle, and a visit grows longer, wherever that does no harm. Any other
        wait grows only where it helps.
        """

        def changed(changes: Mapping[tuple[int, int], Call]) -> Plan:
            return tuple(
                tuple(changes.get((at, i), call) for i, call in enumerate(option))
                for at, option in enumerate(plan)
            )

        def must_help(place: tuple[int, int]) -> bool:
            option, i = plan[place[0]], place[1]
            return option[i].skill == WAIT and not (i and option[i - 1].skill == VISIT)

        each = ((at, call) for at, calls in self._variation.safer(plan).items() for call in calls)
        singles = [(at, call) for at, call in each if not (sure and must_help(at))]
        if not singles:
            return plan
        plans = [plan, *(changed({at: call}) for at, call in singles)]
        scores = self._over_draws(plans, _DRAWS if sure else _DRAWS_TO_CHOOSE // 2)[0]
        gains = scores[1:] - scores[0] + [_GAIN * (-1) ** must_help(at) for at, _ in singles]
        good = [singles[i] for i in np.argsort(gains, kind="stable") if gains[i] > 0]
        both = [changed(dict(good)), changed(dict(good[-1:]))]
        plans = [*dict.fromkeys([*(p for p in both if not self._has_failed(p)), plan])]
        scores = self._over_draws(plans, _DRAWS_TO_CHOOSE)[0] if good else np.zeros(1)
        return plans[int(np.argmax(scores > scores.max() - _GAIN))]

    def _refined(self, plan: Plan, effort: Effort) -> Plan:
        """By the cross-entropy method."""
        variation, rng = self._variation, self._variation.sampler.rng
        mean = variation.arguments(plan)
        spread, limit = np.full(len(mean), _FIRST_SPREAD), self._work + effort.work / 2
        for turn in range(effort.refinements * bool(len(mean))):
            if self._work > limit:
                break
            sizes = spread * rng.uniform(0.2, 1.5, (_POPULATION, 1))
            points = (mean + sizes * rng.standard_normal((_POPULATION, len(mean)))).clip(0, 1)
            points[0] = mean
            plans = [variation.with_arguments(plan, x) for x in points]
            scores, chances = self._over_draws(plans, _DRAWS, first=turn)
            # Where near plans all succeed, or all fail, further rounds would tell nothing.
            if turn >= _FEWEST_ROUNDS and not 0 < np.median(chances) + chances.max() < 2:
                break
            elite = np.argsort(-scores)[:_ELITE]
            weights = np.exp((scores[elite] - scores.max()) / _GAIN / 4)
            spread = 0.5 * spread + np.sqrt(np.average((points[elite] - mean) ** 2, 0, weights))
            mean = np.average(points[elite], 0, weights)
        new = variation.with_arguments(plan, mean)
        return plan if self._has_failed(new) else new


def _between(call: Call, at: int, low: float, high: float) -> Call:
    own = [*call.arguments]
    own[at] = min(max(own[at], low), high)
    return replace(call, arguments=tuple(own))


def _told(node: Node) -> str:
    return "; ".join(map(str, calls_of(node.plan)))
