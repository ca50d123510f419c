"""Restarts of the search, from its best structure with some laws taken out.

Terms that were chosen along a poor path gather patches, and no one edit then undoes them. But they
do give a good path, along which the true law stands out.
"""

from collections import Counter
from operator import attrgetter

from unmodeled._discover.edits import Move
from unmodeled._discover.grammar.structure import Term, price
from unmodeled._discover.scoring.candidate_score import Scored, scored
from unmodeled._discover.search.best_first import Search

_REFINING, _LEAST_GAIN = 1.5, 1.0
"""In nats: the most effort of a move that refines a term, and what it must gain."""
_OF_AN_ADDITION = 3.0
"""Where it is dear to find a term, a restart may take so many times that work."""
_RANK = attrgetter("rank")


def related_terms(now: Scored) -> list[frozenset[Term]]:
    """Sets of laws that read one signal, and so may be one in truth. Then all, if they fail."""
    laws = now.structure.laws
    read = {t: [s for x in t.expressions for s in x.signals if s.quantity] for t in laws}
    groups = [[t for t in laws if signal in read[t]] for own in read.values() for signal in own]
    groups = [*sorted(groups, key=lambda own: -price(own)), laws * (not now.explained)]
    return [*dict.fromkeys(frozenset(own) for own in groups if len(own) > 1)]


def restart(search: Search, without: frozenset[Term], work: float) -> list[Scored]:
    """Forward selection, in which each term is refined before the next comes in."""
    regression, budget = search.best.regression, search.best.regression.model.setup.budget
    kept = [term for term in search.best.structure if term not in without]
    began, own = budget.spent, search.afresh(now := scored(regression, regression.solve(kept)))
    done, end = {move.key for move in own.untried.get(now, ())}, began + work
    while not (now.explained or budget.spent > end or budget.overdue):
        addition = next(move for move in own.moves.of(now.structure) if move.adds)
        if not (grown := _best_after(own, now, addition)):
            break
        if now is own.first:
            end = max(end, began + _OF_AN_ADDITION * (budget.spent - began))
        before, now = now, _refined(own, grown, done, end)
        if now.rank > before.rank:
            break
        done.clear()
    return own.front()


def _best_after(search: Search, now: Scored, move: Move) -> Scored | None:
    seen = set(search.seen.values())
    search.apply(now, move)
    return min((s for s in search.seen.values() if s not in seen), key=_RANK, default=None)


def _refined(search: Search, now: Scored, done: set[str], end: float) -> Scored:
    """By each kind of move in turn, until that work is spent. Those in `done` are not tried."""
    budget, turns = now.regression.model.setup.budget, Counter[float]()

    def name(move: Move) -> str:
        return move.key if move.effort else now.structure.key

    while budget.spent < end and not budget.overdue:
        untried = search.untried[now]
        moves = (m for m in untried if not (m.adds or m.effort > _REFINING or name(m) in done))
        if not (move := min(moves, key=lambda m: turns[m.effort], default=None)):
            break
        done.add(name(move))
        turns[move.effort] += 1
        new = _best_after(search, now, move)
        now = new if new and new.rank < (not now.explained, now.rank[1] - _LEAST_GAIN) else now
    return now
