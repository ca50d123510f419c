"""Beam search over plans, in the likeliest draw. A node is kept for its score or for its novelty.

A child is rolled out from the state after the options that it shares with an earlier plan.
"""

import operator
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import chain, cycle, islice
from typing import NamedTuple

import numpy as np

from unmodeled._planning.skills.belief_state import BeliefState
from unmodeled._planning.skills.samplers import Option
from unmodeled._planning.skills.variation import Plan, Variation, shape_of
from unmodeled._simulate.state import Snapshot
from unmodeled._task.rollouts import Rollouts, advance
from unmodeled._types import Array

_BEST, _KINDS, _OF_A_KIND, _NOVEL, _OF_A_SHAPE = 12, 10, 3, 10, 5
_STEMS, _CLEAR_GAIN = 6, 0.15
_OF_A_ROUND, _FEWEST = 2.5, 24
"""The most work. Long plans therefore get fewer children, but no fewer than that."""
_SHARES, _GAIN = (0.45, 0.3, 0.18), 0.02
"""Of the parents that are chosen in each way, and the score that counts as a gain."""


class Scores(NamedTuple):
    """Of each plan: its score, the facts that it makes true, and the kind of its outcome.

    `events` says how much its last option brings about, beyond putting things where it says.
    """

    scores: Array
    facts: Sequence[frozenset[str]]
    kinds: Sequence[Hashable]
    events: Array


Objective = Callable[[Rollouts, Sequence[Plan], Array, Array], Scores]
"""From rollouts, their plans, the row at which each last option began, and the effort before."""


@dataclass(eq=False)
class Node:
    """`events` counts its bonds and its options' events, and `turns` its rounds with children."""

    plan: Plan
    score: float
    facts: frozenset[str]
    kind: Hashable
    events: float
    turns: int = 0


class _Saved(NamedTuple):
    states: Snapshot
    column: int
    effort: float


class Beam:
    """`tail` follows every plan, to see what comes of it. `whole` plans are rolled out afresh."""

    def __init__(
        self,
        belief: BeliefState,
        variation: Variation,
        objective: Objective,
        tail: Option,
        *,
        whole: bool = False,
    ) -> None:
        self._belief, self._variation, self._objective = belief, variation, objective
        self._tail, self._whole = tail, whole
        self._saved: dict[Plan, _Saved] = {(): _Saved(belief.likeliest.state, 0, 0)}
        self._refusals: dict[Plan, tuple[int, str]] = {}
        self._tried, self._events = set[Plan](), dict[Plan, float]()
        self.work, self._rounds, self._of_a_child = 0.0, 0, 1e-9
        self._gains: dict[Hashable, tuple[float, int]] = {}
        """By kind, the score of its last gain and the round of that."""
        self.nodes: list[Node] = []
        """The best first."""

    def grow(self, size: int, seeds: Sequence[Plan] = ()) -> None:
        """One round, of about so many children."""
        variation, plans = self._variation, [*seeds]
        plans += variation.shortened(self.nodes[0].plan) if self.nodes else []
        mates: dict[object, list[Plan]] = {}
        for node in self.nodes:
            mates.setdefault(shape_of(node.plan), []).append(node.plan)
        for parent in self._parents(size - len(plans)):
            if parent:
                plan = variation.varied(parent.plan, mates[shape_of(parent.plan)])
            else:
                plan = variation.extended((), variation.sampler.choice([1, 2, 2, 3, 4]))
            plans.append(plan if self._whole else variation.ending_in_the_cause(plan))
        plans, before = [p for p in dict.fromkeys(plans) if p not in self._tried], self.work
        if len(plans) > (most := max(int(_OF_A_ROUND / self._of_a_child), _FEWEST)):
            plans = [*plans[: most // 2], *plans[-most // 2 :]]
        if new := self._new(plans):
            self._keep([*self.nodes, *new])
        if len(plans) >= _FEWEST:
            self._of_a_child = (self.work - before) / len(plans)

    def take_up(self, plans: Sequence[Plan]) -> None:
        """Earlier plans. One that a skill now refuses may be mended just there."""
        self.grow(0, plans)
        refused = [(plan, *self._refusals[plan]) for plan in plans if plan in self._refusals]
        if refused and not self.nodes:
            self.grow(0, [self._variation.mended(*each) for each in refused * _FEWEST])

    def follow(self, size: int, worth: float) -> None:
        """Along the outline, with so many children at each stage. Any stage may be left out.

        An event may serve a later stage long before it scores, so each has some `worth` too.
        """
        variation, pool, began = self._variation, list[Node](), self.work
        for stage in variation.sampler.stages:
            stems = islice(cycle([node.plan for node in pool] or [()]), size)
            new = self._new([variation.followed(stem, stage) for stem in stems])
            best = _most_promising(new, 2, worth)
            nudged = [variation.nudged_at_its_end(n.plan) for n in islice(cycle(best), size // 4)]
            # A slight gain is often one at the edge of what works.
            new += [n for n in self._new(nudged) if n.score > best[0].score + _CLEAR_GAIN]
            pool = _most_promising([*pool, *new], _STEMS, worth)
            self._forget_all_but([*self.nodes, *pool])
        if pool:
            self._keep([*self.nodes, *pool])
            self._of_a_child = (self.work - began) / size / 3

    def _new(self, plans: Sequence[Plan]) -> list[Node]:
        """Those that were never tried, and do not fail."""
        plans = [plan for plan in dict.fromkeys(plans) if plan and plan not in self._tried]
        self._tried.update(plans)
        return [n for n in self._rolled_out(plans) if np.isfinite(n.score)] if plans else []

    def _parents(self, count: int) -> list[Node | None]:
        """Some by their rank, some by their kind's, and some for having had few turns.

        A kind that has stopped gaining gives way to others. None begins afresh.
        """
        if not self.nodes:
            return [None] * count
        rng, ranks = self._variation.sampler.rng, np.arange(len(self.nodes))
        kinds = [node.kind for node in self.nodes]
        fresh = np.array([1 / (1 + self._rounds - self._gains[kind][1]) for kind in kinds])
        within = np.array([kinds[:at].count(kind) for at, kind in enumerate(kinds)])
        by_rank, by_kind = fresh / (2 + ranks) ** 1.5, np.sqrt(fresh) / (1 + within) ** 1.5
        by_turns = 1 / (1 + np.array([node.turns for node in self.nodes]))
        shares = zip(_SHARES, (by_rank, by_kind, by_turns), strict=True)
        weights = np.sum([share * own / own.sum() for share, own in shares], axis=0)
        chosen = rng.choice(len(ranks) + 1, max(count, 0), p=np.append(weights, 1 - weights.sum()))
        for at in np.unique(chosen[chosen < len(ranks)]).tolist():
            self.nodes[at].turns += 1
        return [[*self.nodes, None][at] for at in chosen.tolist()]

    def _rolled_out(self, plans: Sequence[Plan]) -> list[Node]:
        shared = [
            next(
                n
                for n in range(0 if self._whole else len(plan) - 1, -1, -1)
                if plan[:n] in self._saved
            )
            for plan in plans
        ]
        starts = [self._saved[plan[:n]] for plan, n in zip(plans, shared, strict=True)]
        sources = {id(start.states): at for at, start in enumerate(starts)}
        order = np.argsort([sources[id(start.states)] for start in starts], kind="stable")
        columns: dict[int, tuple[Snapshot, list[int]]] = {}
        for start in (starts[i] for i in order):
            columns.setdefault(id(start.states), (start.states, []))[1].append(start.column)
        gathered = Snapshot.joined([states.take(np.array(own)) for states, own in columns.values()])
        rests = [plan[n:] for plan, n in zip(plans, shared, strict=True)]
        longest = max(map(len, rests))
        # All last options come in one part, and so do all tails, which are the longest calls.
        parts = [[*[()] * (longest - len(rest)), *rest, self._tail] for rest in rests]
        belief, system = self._belief, self._belief.likeliest.system
        rollouts, states = advance(
            belief.level,
            system,
            gathered.take(order.argsort()),
            parts,
            until_solved=not self._whole,
            keep=not self._whole,
        )
        self.work += belief.charge(rollouts)
        effort = rollouts.effort(belief.level)
        ends, firsts = np.vstack([0 * rollouts.ends[:1], rollouts.ends]), []
        for i, (plan, rest, start) in enumerate(zip(plans, rests, starts, strict=True)):
            rows = ends[np.cumsum([0, *map(len, rest)]), i].tolist()
            firsts.append(max(row for row in rows[:-1] if row >= 0))
            if why := rollouts.failures[i]:
                made = int((rollouts.ends[:, i] >= 0).sum())
                at = int(np.searchsorted(np.cumsum([*map(len, rest)]), made))
                self._refusals[plan] = min(shared[i] + at, len(plan) - 1), why
            for k, row in enumerate(rows[1:] if states and not rollouts.failures[i] else ()):
                if row >= 0:
                    saved = _Saved(
                        states[longest - len(rest) + k], i, start.effort + effort[row, i]
                    )
                    self._saved.setdefault(plan[: shared[i] + k + 1], saved)
        before = np.array([start.effort for start in starts])
        judged = self._objective(rollouts, plans, np.array(firsts), before)
        self._events |= zip(plans, judged.events.tolist(), strict=True)
        each = (sum(self._events.get(plan[: n + 1], 0) for n in range(len(plan))) for plan in plans)
        counts = (np.fromiter(each, float) + rollouts.welds).tolist()
        return [*map(Node, plans, judged.scores.tolist(), judged.facts, judged.kinds, counts)]

    def _keep(self, nodes: Sequence[Node]) -> None:
        """The best, a few of each kind, and those that make a fact true which no better does."""
        ranked = sorted(nodes, key=lambda node: -node.score)
        best, kinds, novel = list[Node](), dict[Hashable, list[Node]](), list[Node]()
        shapes, known, self._rounds = list[object](), set[str](), self._rounds + 1
        for node in ranked:
            shape = shape_of(node.plan)
            alike = best and best[-1].score - node.score < 1e-9
            if len(best) < _BEST and shapes.count(shape) < _OF_A_SHAPE and not alike:
                best, shapes = [*best, node], [*shapes, shape]
            if node.score > self._gains.get(node.kind, (-np.inf,))[0] + _GAIN:
                self._gains[node.kind] = node.score, self._rounds
            if node.kind in kinds or len(kinds) < _KINDS:
                own = kinds.setdefault(node.kind, [])
                own += [node] * (len(own) < _OF_A_KIND and (not own or own[-1].score > node.score))
            if len(novel) < _NOVEL and not node.facts <= known:
                novel.append(node)
                known |= node.facts
        kept = {*best, *chain(*kinds.values()), *novel}
        self.nodes = [node for node in ranked if node in kept]
        self._forget_all_but(self.nodes)

    def _forget_all_but(self, nodes: Sequence[Node]) -> None:
        heads = {node.plan[:n] for node in nodes for n in range(len(node.plan) + 1)}
        self._saved = {p: saved for p, saved in self._saved.items() if p in heads or not p}


def _most_promising(nodes: Sequence[Node], count: int, worth: float) -> list[Node]:
    """Each in turn is the best, less a price for being like those before in kind or descent."""
    merits, found = {node: node.score + worth * node.events for node in nodes}, list[Node]()
    while merits and len(found) < count:
        found.append(best := max(merits, key=merits.__getitem__))
        del merits[best]
        for node in merits:
            shared = sum(map(operator.is_, node.plan, best.plan)) / len(node.plan)
            merits[node] -= shared / 4 + (node.kind == best.kind) / 4
    return found
