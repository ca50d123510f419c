"""A best-first search over structures, in the linear model about one fit.

A structure that has gathered patches is seldom one edit from the truth, but a simpler one often is.
So the search goes on from all that would be about the best if every part were some times dearer.
Some terms gain little until all are in, so it also goes on from the best at a lower price.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from unmodeled._discover.edits import Move, Moves
from unmodeled._discover.grammar.structure import CONSTANT_PRICE, Structure, Term, price
from unmodeled._discover.scoring.candidate_score import PAST_EXPLAINING, Scored, scored, wariness
from unmodeled._discover.scoring.tuning import fitted, race

_RACED, _FINALISTS = 4, 2
# The noise falls once a term is in, so under the present noise it need not pay all of its price.
_ON_CREDIT = 0.6
_DEARER = 3.0 ** np.arange(-1, 6)
_DEARER_FOR_PATCHES, _FAR_FROM_THE_NOISE = 3.0, 2.0
_WORK_OF_A_MOVE, _WORK_OF_A_TURN = 3e-3, 0.1
# In nats: what each doubling of the prices and each earlier try count against a move, and the most.
_OF_DEARNESS, _OF_A_TRY, _MOST_REGRET = 1.5, 2.0, 10.0
_LAST_REGRET, _OF_A_TURN = 5.0, 1.5
_SHORTENING = "simplify", "condense"


class Search:
    """`seen` has the best of each structure by its key, and `untried` the moves left from it."""

    def __init__(
        self, moves: Moves, first: Scored, tries: Counter[str], barred: Container[str]
    ) -> None:
        self.moves, self._tries, self._barred = moves, tries, barred
        self.seen: dict[str, Scored] = {}
        self.untried = WeakKeyDictionary[Scored, list[Move]]()
        self.first, self.best, self._dearer = first, first, _DEARER
        self.steps: list[Scored] = []
        self._raced: dict[str, Term] = {}
        self._turns, self._work = Counter[object](), defaultdict[str, float](float)
        self.keep(first)

    def keep(self, new: Scored) -> None:
        known = self.seen.get(new.structure.key)
        if not np.isfinite(new.cost) or (known and known.rank < new.rank):
            return
        moves = self.moves.of(new.structure)
        if new.explained:
            moves = [move for move in moves if not move.adds]
            self._dearer = _DEARER[_DEARER >= PAST_EXPLAINING]
        if known and known.cost < new.cost + 3:
            left = {move.key for move in (moves if known is new else self.untried[known])}
            moves = [move for move in moves if move.key in left]
        self.untried[new] = moves
        self.seen[new.structure.key] = new
        if new.rank < self.best.rank:
            self.best = new
            self.steps.append(new)

    def afresh(self, first: Scored) -> "Search":
        return Search(self.moves, first, Counter(), self._barred)

    def admits(self, terms: Iterable[Term]) -> bool:
        return all(term.key not in self._barred and self.moves.admits(term) for term in terms)

    def consider(self, structures: Iterable[Structure]) -> None:
        """Such as those that were good in another linear model."""
        for structure in structures:
            if (
                structure.key not in self.seen
                and structure.orders == self.best.structure.orders
                and self.admits(structure)
            ):
                regression = self.best.regression
                self.keep(scored(regression, fitted(regression, list(structure))))

    def _regrets(self, misfits: Sequence[float], prices: Sequence[float]) -> np.ndarray:
        """How far each is from the best, at the prices that suit it most."""
        known = np.reshape([(s.misfit, s.solution.price) for s in self.seen.values()], (-1, 2))
        least = (known[:, :1] / self._dearer + known[:, 1:]).min(axis=0, initial=np.inf)
        own = np.divide.outer(misfits, self._dearer) + np.array(prices)[:, None]
        # While much is unexplained, any patch gains a few nats, so the search keeps to the simpler.
        unexplained = self.best.regression.misfit.excess.max() > _FAR_FROM_THE_NOISE
        usual = max(self._dearer[0], _DEARER_FOR_PATCHES if unexplained else 1)
        far = np.abs(np.log2(self._dearer / usual)) * (1 + (self._dearer < 1) * (not unexplained))
        return (own - least + _OF_DEARNESS * far).min(axis=1)

    def front(self, most: float = _MOST_REGRET) -> list[Scored]:
        """The most promising first."""
        seen = list(self.seen.values())
        regrets = self._regrets([s.misfit for s in seen], [s.solution.price for s in seen])
        return [seen[i] for i in np.argsort(regrets, kind="stable") if regrets[i] < most]

    def tuned_terms(self) -> list[Term]:
        """One of each key: those of the best structures first, and then the latest that lost."""
        ranked = sorted(self.seen.values(), key=lambda each: each.rank)
        found: dict[str, Term] = {}
        for term in (*(t for s in ranked for t in s.structure), *reversed(self._raced.values())):
            found.setdefault(term.key, term)
        return [term for term in found.values() if not (term.corrects or term.replaces)]

    def surest(self) -> Scored:
        """Beside a large gain, small ones wait for another linear model."""
        if self.best.explained and self.first.explained:
            return self.best
        dearer = wariness(self.first.cost - self.best.cost)
        new = (each for each in self.seen.values() if each.cost < self.first.cost)
        return min(new, key=lambda s: s.misfit + dearer * s.solution.price, default=self.best)

    def runners_up(self) -> list[Scored]:
        """Those nearly as good as the best: first the no dearer, and of each outline the best."""
        most = self.best.cost + _MOST_REGRET / 2 + (self.first.cost - self.best.cost) / 4
        close = sorted((s for s in self.seen.values() if s.cost < most), key=lambda s: s.cost)
        firsts = {each.structure.outline: each for each in close[::-1]}
        dear = self.best.solution.price + CONSTANT_PRICE
        return sorted(
            close, key=lambda s: (s.solution.price > dear, firsts[s.structure.outline] is not s)
        )

    def _next(self) -> tuple[float, Scored, Move] | None:
        """What has often been tried must wait, and so must outlines that have had many turns.

        So must the kinds of move that have had most work. Else each slight gain would give the
        quick ones another turn, and the thorough ones would never come.
        """

        def wait(each: Scored, move: Move) -> float:
            used = self._work[move.kind] / _WORK_OF_A_TURN * bool(move.effort)
            return _OF_A_TURN * math.log2((1 + self._turns[each.structure.outline]) * (1 + used))

        seen = [each for each in self.seen.values() if self.untried[each]]
        regrets = self._regrets([s.misfit for s in seen], [s.solution.price for s in seen])
        options = (
            (regret + move.effort + _OF_A_TRY * math.log2(1 + self._tries[move.key]), each, move)
            for regret, each in zip(regrets.tolist(), seen, strict=True)
            if regret < _MOST_REGRET
            for move in self.untried[each]
        )
        most = _LAST_REGRET if self.best.explained else _MOST_REGRET
        return min(
            (option for option in options if option[0] <= most),
            key=lambda o: o[0] + wait(*o[1:]),
            default=None,
        )

    def apply(self, now: Scored, move: Move) -> None:
        regression, structure, solution = now.regression, now.structure, now.solution
        new = {tuple(terms): None for terms in move.candidates(regression) if self.admits(terms)}
        numbers, own_price = (
            regression.misfit.counts @ regression.misfit.worth,
            price(structure.laws),
        )

        def promise(misfit: float, total: float) -> float:
            """With the noise scaled to what is left."""
            share = max(1 + 2 * (misfit - solution.misfit) / numbers, 0.02)
            change = numbers / 2 * np.log(share) - 1
            dearer = max(total - solution.price, 0)
            return float(
                self._regrets([now.misfit + change], [total - _ON_CREDIT * dearer * (change < -3)])[
                    0
                ]
            )

        raced = race(regression, structure, [list(terms) for terms in new], _RACED)
        self._raced |= {term.key: term for _, _, terms in raced[::-1] for term in terms}
        hopeful = [
            terms
            for misfit, own, terms in raced
            if promise(misfit, solution.price + own - own_price) < _MOST_REGRET
        ]
        # Corrections that came together may only do together what fewer would.
        afresh = [structure.laws] * (not move.effort and len(structure.corrections) > 1)
        solved = [regression.solve(terms) for terms in (*hopeful, *afresh)]
        solved = sorted((s for s in solved if np.isfinite(s.cost)), key=lambda s: s.cost)
        count, outlines = 0, set[object]()
        for i, each in enumerate(solved):
            known = self.seen.get(each.structure.key)
            gain = solution.cost - each.cost
            if known and (gain < 0 or now.cost - known.cost > gain - 2):
                continue
            if each.price > solution.price + 1 and each.misfit > solution.misfit - 1:
                continue  # It is only padded.
            simpler = each.price < min((s.price for s in solved[:i]), default=0) - 1
            close = each.cost < solved[0].cost + 6 + 0.2 * max(solution.cost - solved[0].cost, 0)
            unlike = each.structure.outline not in outlines and gain > 0
            wanted = (close and count < _FINALISTS) or simpler or unlike
            if wanted and promise(each.misfit, each.price) < _MOST_REGRET - 3:
                count += 1
                outlines.add(each.structure.outline)
                self.keep(scored(regression, each))

    def extend_the_first(self, beside: Sequence[Term] = ()) -> None:
        """By one term. On large logs a round may be over before that has had its turn.

        The terms `beside` it may gain nothing until that one is in.
        """
        now = self.first
        if beside:
            now = scored(now.regression, now.regression.solve([*now.structure, *beside]))
            self.untried[now] = self.moves.of(now.structure)
        for move in [move for move in self.untried.get(now, ()) if move.adds][:1]:
            self.untried[now].remove(move)
            self.apply(now, move)

    def shorten_the_best(self) -> None:
        """By the moves that take terms away, for as long as one of those gains."""
        budget = self.best.regression.model.setup.budget
        while not budget.overdue:
            moves = self.untried[now := self.best]
            if not (move := next((m for m in moves if m.kind in _SHORTENING), None)):
                return
            moves.remove(move)
            self.apply(now, move)

    def run(self, until: Callable[[], bool]) -> bool:
        """Whether it ran out of moves that are worth trying."""
        while not until():
            if not (option := self._next()):
                return True
            _, now, move = option
            self.untried[now].remove(move)
            budget = now.regression.model.setup.budget
            began = budget.spent
            self.apply(now, move)
            self._work[move.kind] += budget.spent - began
            self._tries[move.key] += bool(move.effort)
            self._turns[now.structure.outline] += 1
            budget.spend(_WORK_OF_A_MOVE)
        return False
