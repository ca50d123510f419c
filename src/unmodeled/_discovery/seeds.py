"""Sketches to start the search from: many simple terms at once, then fewer and fewer.

Adding one term at a time dead-ends where no term helps much without the others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from unmodeled._discovery.bank import settings_for
from unmodeled._discovery.grammar.memory import Lag, Latch
from unmodeled._discovery.grammar.part import Settings
from unmodeled._discovery.grammar.signals import Input, Signal, Time
from unmodeled._discovery.grammar.term import Sketch, Term, complexity
from unmodeled._discovery.regression import Regression
from unmodeled._discovery.vocabulary import Slot

_SPARE_TERMS = 9
_MOST_CANDIDATES = 2500
_PRICE = 2.0

Candidate = tuple[Term, Settings]


def seeds(screen: Regression, slots: Sequence[Slot]) -> Iterator[Sketch]:
    for most_factors in (1, 2):
        candidates = list(_simple_terms(screen, slots, most_factors))
        candidates.sort(key=lambda candidate: complexity([candidate[0]]))
        terms, settings = _select(screen, candidates[:_MOST_CANDIDATES])
        while terms:
            sketch = screen.fit(terms, settings, iterations=3)
            yield sketch
            fewer = [[t for t in terms if t != dropped] for dropped in terms]
            settings = sketch.settings
            terms = min(
                fewer, key=lambda t: screen.fit(t, settings, 0).misfit + _PRICE * complexity(t)
            )


def _simple_terms(
    screen: Regression, slots: Sequence[Slot], most_factors: int
) -> Iterator[Candidate]:
    yield from ((term, {}) for term in screen.corrections)
    for slot in (slot for slot in slots if slot.effect.scaled):
        causes: list[tuple[Signal, Settings]] = [(cause, {}) for cause in slot.causes]
        for cause in (cause for cause in slot.causes if isinstance(cause, Input)):
            causes += [(Latch(cause), s) for s in settings_for(Latch(cause), screen.at)]
            if slot.remembers:
                causes += [(Lag(cause), s) for s in settings_for(Lag(cause), screen.at)[1::2]]
        states = [
            s for s in (*slot.states, *slot.plain) if not s.tunable and not isinstance(s, Time)
        ]
        products = [((), {}), *(((f,), s) for f, s in causes), *(((f,), {}) for f in states)]
        if most_factors > 1:
            products += [((f, state), s) for f, s in causes for state in states]
        for direction in slot.directions:
            bare = Term(slot.effect, direction)
            if not bare.tunable and screen.columns(bare, screen.at).any():
                yield from ((bare.with_factors(factors), s) for factors, s in products)
                if slot.objects > 1:
                    yield replace(bare, separate=slot.objects), {}


def _select(screen: Regression, candidates: Sequence[Candidate]) -> tuple[list[Term], Settings]:
    """Orthogonal least squares, run well past the point where it stops paying."""
    if not candidates:
        return [], {}
    blocks = [screen.columns(term, screen.at.under(settings)) for term, settings in candidates]
    owner = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    columns = np.hstack(blocks)
    columns /= np.linalg.norm(columns, axis=0) + 1e-300
    prices = _PRICE * np.array([complexity([term]) for term, _ in candidates])
    residual, terms, settings = screen.y.copy(), [], {}
    for _ in range(min(_SPARE_TERMS + len(screen.channels), screen.size // 4)):
        squares = (columns**2).sum(axis=0)
        gains = np.where(squares > 1e-6, (residual @ columns) ** 2 / np.maximum(squares, 1e-6), 0)
        gains = np.bincount(owner, gains)
        scores = screen.nats(residual @ residual - np.minimum(gains, 0.99 * residual @ residual))
        best = int(np.argmin(np.where(gains > 0, scores + prices, np.inf)))
        if not gains[best]:
            break
        term, own = candidates[best]
        terms.append(term)
        settings = {**own, **settings}
        for index in np.flatnonzero((owner == best) & (squares > 1e-6)):
            axis = columns[:, index] / (np.linalg.norm(columns[:, index]) + 1e-300)
            residual -= axis * (axis @ residual)
            columns -= np.outer(axis, axis @ columns)
        columns[:, np.array([other == term for other, _ in candidates])[owner]] = 0
    return terms, settings
