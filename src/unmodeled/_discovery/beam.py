"""A best-first search over sketches of one topic, at several prices for complexity at once."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

from unmodeled._discovery.grammar.term import Sketch, complexity
from unmodeled._discovery.moves import Moves, Proposal
from unmodeled._discovery.regression import Regression
from unmodeled._discovery.seeds import seeds
from unmodeled._discovery.vocabulary import Topic

# The screen's errors are not all noise, so the fair price of a parameter is only a lower bound.
# Searching at higher prices too keeps simple sketches in the beam, and out of greedy dead ends.
_MARKUPS = (8.0, 3.0, 1.0)
_FITTED_FROM_EACH, _FITTED_FROM_A_FAMILY = 14, 3
_MOST_TERMS = 5


class Beam:
    def __init__(self, screen: Regression, topic: Topic) -> None:
        self.screen, self.topic = screen, topic
        self._moves = Moves(screen, topic.slots)
        self._most_terms = _MOST_TERMS + len(topic.channels) + len(screen.ambient)
        self.empty = screen.fit((), {})
        self.pool = {self.empty.key: self.empty}
        self._neighbours: dict[Any, list[Any]] = {}
        self._least_misfit = self.empty.misfit
        for sketch in seeds(screen, topic.slots):
            self._keep(sketch)

    @property
    def excess(self) -> float:
        """The residuals of the closest fit so far, in units of the noise."""
        return math.exp(self._least_misfit / self.screen.size)

    def _keep(self, sketch: Sketch) -> None:
        if sketch.key not in self.pool or sketch.misfit < self.pool[sketch.key].misfit:
            self.pool[sketch.key] = sketch
        self._least_misfit = min(sketch.misfit, self._least_misfit)

    @property
    def _price(self) -> float:
        """Of one parameter. Residuals beyond the noise are correlated, and so weaker evidence."""
        return math.log(max(self.screen.size, 20)) / 2 * min(max(self.excess, 1), 4)

    def score(self, sketch: Sketch, markup: float) -> float:
        surcharge = min(max(self.excess - 1.5, 0), 1) * sketch.oddity
        return sketch.misfit + markup * self._price * (sketch.complexity + surcharge)

    def best(self, markup: float, among: Iterable[Sketch] | None = None) -> Sketch:
        among = self.pool.values() if among is None else among
        return min(among, key=lambda sketch: self.score(sketch, markup))

    def search(self, work: float, patience: int = 9) -> None:
        """Expand sketches until `patience` in a row bring no new leader, or `work` is spent."""
        budget, turn, idle = self.screen.budget, 0, 0
        limit = budget.spent + work
        while idle < patience and (turn < 3 or (budget.spent < limit and not budget.exhausted)):
            markup, turn = _MARKUPS[turn % len(_MARKUPS)], turn + 1
            waiting = [s for s in self.pool.values() if s.key not in self._neighbours]
            if not waiting:
                return
            leaders = self._leaders()
            self.neighbours(self.best(markup, waiting), markup)
            idle = idle + 1 if leaders == self._leaders() else 0

    def _leaders(self) -> list[Any]:
        return [self.best(markup).key for markup in (8.0, 3.0, 1.7)]

    def neighbours(self, sketch: Sketch, markup: float = 4.0) -> list[Sketch]:
        """The sketches one move away that were promising enough to fit."""
        if sketch.key not in self._neighbours:
            self._neighbours[sketch.key] = [
                self._fit(proposal) for proposal in self._promising(sketch, markup)
            ]
        return [self.pool[key] for key in self._neighbours[sketch.key]]

    def _promising(self, sketch: Sketch, markup: float) -> list[Proposal]:
        proposals = [
            (proposal, complexity(proposal.terms))
            for proposal in self._moves.of(sketch)
            if len(set(proposal.terms)) == len(proposal.terms) <= self._most_terms
        ]
        proposals.sort(key=lambda pair: pair[0].misfit + markup * self._price * pair[1])
        chosen: dict[Any, Proposal] = {sketch.key: proposals[0][0]} if proposals else {}
        families: Counter[Any] = Counter()
        for proposal, _ in proposals:
            key = Sketch(proposal.terms).key
            # Other knobs must move before a removal shows its worth, so each is always fitted.
            removal = proposal.family[0] in ("drop", "simplify", "unwrap")
            room = (
                families.total() < _FITTED_FROM_EACH
                and families[proposal.family] < _FITTED_FROM_A_FAMILY
            )
            if key not in chosen and (removal or room):
                chosen[key] = proposal
                families[proposal.family] += not removal
        return list(chosen.values())[1:]

    def _fit(self, proposal: Proposal) -> Any:
        key = Sketch(proposal.terms).key
        known = self.pool.get(key)
        if known is None or proposal.misfit < known.misfit - 1:
            self._keep(self.screen.fit(proposal.terms, proposal.settings))
        return key

    def shortlist(self) -> list[Sketch]:
        """The best sketches at many prices, the likeliest first, and some close rivals.

        The best linear ones are always there, since they so often extrapolate best.
        """
        found = [self.best(markup) for markup in (2, 4, 1, 8, 16, 32)]
        found += [self.plainest(markup) for markup in (4, 2, 1, 0.4)]
        found += sorted(self.pool.values(), key=lambda sketch: self.score(sketch, 1.5))[:8]
        return list({sketch.key: sketch for sketch in found}.values())

    def plainest(self, markup: float = 2.0) -> Sketch:
        return self.best(markup, (sketch for sketch in self.pool.values() if not sketch.oddity))

    def speaks_of(self, sketch: Sketch) -> bool:
        effects = [slot.effect for slot in self.topic.slots]
        return all(t in self.screen.corrections or t.effect in effects for t in sketch.terms)

    def edits(self, sketch: Sketch) -> list[Sketch]:
        """A sketch's best neighbours, with some that are smaller and some that are no larger."""
        self._neighbours.pop(sketch.key, None)
        near = sorted(self.neighbours(sketch, 1.0), key=lambda other: self.score(other, 1.0))
        worst = (
            self.pool.get(sketch.key, near[0] if near else sketch).misfit + 0.4 * self.screen.size
        )
        near = [other for other in near if other.misfit < worst]
        smaller = [other for other in near if other.complexity < sketch.complexity - 0.01]
        alike = [other for other in near if other.complexity < sketch.complexity + 1.3]
        return list({s.key: s for s in (*near[:4], *smaller[:5], *alike[:4])}.values())
