"""Restarts of the search, from its best structure with some laws taken out.

Terms that were chosen along a poor path gather patches, and no one edit then undoes them. But they
do give a good path, along which the true law stands out.
"""

from collections.abc import Callable

from unmodeled._discover.grammar.structure import Structure, Term, price
from unmodeled._discover.moves import Move
from unmodeled._discover.search.best_first import Scored, Search, scored

_REFINING, _LEAST_GAIN = 1.5, 1.0
"""In nats: the most effort of a move that refines a term, and what it must gain."""


def suspects(structure: Structure) -> list[frozenset[Term]]:
    """Sets of laws that may be one in truth: those that read one signal, and lastly all."""
    read = {t: [s for x in t.expressions for s in x.signals if s.quantity] for t in structure.laws}
    groups = (frozenset(t for t in read if s in read[t]) for own in read.values() for s in own)
    parts = [own for own in dict.fromkeys(groups) if 1 < len(own) < len(read)]
    parts.sort(key=lambda own: -price([term for term in read if term in own]))
    return [*parts, *[frozenset(read)] * (len(read) > 1)]


def restart(search: Search, without: frozenset[Term], until: Callable[[], bool]) -> list[Scored]:
    """Forward selection, in which each term is refined before the next comes in."""
    regression, kept = search.best.regression, [t for t in search.best.structure if t not in without]
    own = search.afresh(now := scored(regression, regression.solve(kept)))
    done = {move.key for move in now.moves}
    while not (now.explained or until()):
        seen = set(own.seen.values())
        own.apply(now, next(move for move in own.moves.of(now.structure) if move.adds))
        grown = [each for each in own.seen.values() if each not in seen]
        if not grown:
            break
        before, now = now, _refined(own, min(grown, key=lambda each: each.rank), done, until)
        if now.rank > before.rank:
            break
        done.clear()
    return own.front()


def _refined(search: Search, now: Scored, done: set[str], until: Callable[[], bool]) -> Scored:
    """By the first move that helps, time and again. Those in `done` are not tried."""

    def name(move: Move) -> str:
        return move.key if move.effort else now.structure.key

    while not until():
        moves = (m for m in now.moves if not (m.adds or m.effort > _REFINING or name(m) in done))
        if not (move := next(moves, None)):
            break
        seen = set(search.seen.values())
        done.add(name(move))
        search.apply(now, move)
        new = (each for each in search.seen.values() if each not in seen)
        best = min(new, key=lambda each: each.rank, default=now)
        now = best if best.rank < (not now.explained, now.rank[1] - _LEAST_GAIN) else now
    return now
