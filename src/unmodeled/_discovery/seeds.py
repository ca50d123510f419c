"""Sketches to start the search from: many simple terms at once, then fewer and fewer.

Adding one term at a time dead-ends where no term helps much without the others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from unmodeled._discovery.bank import settings_for
from unmodeled._discovery.grammar.memory import Lag, Latch
from unmodeled._discovery.grammar.part import Settings
from unmodeled._discovery.grammar.shapes import Bell
from unmodeled._discovery.grammar.signals import Distance, Input, Signal, Time
from unmodeled._discovery.grammar.term import Sketch, Term, complexity
from unmodeled._discovery.regression import Regression
from unmodeled._discovery.vocabulary import Slot
from unmodeled._types import Array

_SPARE_TERMS = 9
_MOST_CANDIDATES = 2500
_PRICE = 2.0

Candidate = tuple[Term, Settings]


def seeds(screen: Regression, slots: Sequence[Slot]) -> Iterator[Sketch]:
    linear, products = (list(_simple_terms(screen, slots, most)) for most in (1, 2))
    placed = list(_placed_terms(screen, slots))
    for candidates in (linear, products, *([linear + placed] if placed else [])):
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


def _placed_terms(screen: Regression, slots: Sequence[Slot]) -> Iterator[Candidate]:
    """Effects about a place that nothing marks. With the wrong reach, the right place shows little."""
    for slot in (slot for slot in slots if slot.effect.scaled):
        drives = [(), *((cause,) for cause in slot.causes if isinstance(cause, Input))][:4]
        for distance in (s for s in slot.states if isinstance(s, Distance) and s.tunable):
            ways = [
                way for way in slot.directions if way is None or way.tunable == distance.tunable
            ]
            for settings in settings_for(Bell(distance), screen.at):
                for way, drive in product(ways, drives):
                    yield Term(slot.effect, way).with_factors([*drive, Bell(distance)]), settings


def _select(screen: Regression, candidates: Sequence[Candidate]) -> tuple[list[Term], Settings]:
    """Orthogonal least squares, run well past the point where it stops paying."""
    if not candidates:
        return [], {}
    blocks = [screen.columns(term, screen.at.under(settings)) for term, settings in candidates]
    owner = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    columns = np.hstack(blocks)
    columns /= np.linalg.norm(columns, axis=0) + 1e-300
    prices = _PRICE * np.array([complexity([term]) for term, _ in candidates])
    residual = screen.y.copy()
    terms: list[Term] = []
    settings: Settings = {}
    for i, (term, _) in enumerate(candidates):
        if term in screen.ambient:
            _remove(columns[:, int(np.argmax(owner == i))], residual, columns)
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
            _remove(columns[:, index], residual, columns)
        # A part has one setting, so the same term, or the same place elsewhere, cannot join.
        clash = [
            t == term or any(settings.get(p, v) != v for p, v in s.items()) for t, s in candidates
        ]
        columns[:, np.array(clash)[owner]] = 0
    return terms, settings


def _remove(direction: Array, residual: Array, columns: Array) -> None:
    axis = direction / (np.linalg.norm(direction) + 1e-300)
    residual -= axis * (axis @ residual)
    columns -= np.outer(axis, axis @ columns)
