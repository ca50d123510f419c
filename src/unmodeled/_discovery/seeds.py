"""Sketches to start the search from: the best few of thousands of simple terms."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from unmodeled._discovery.bank import Bank, settings_for
from unmodeled._discovery.grammar.effects import Effect
from unmodeled._discovery.grammar.memory import Lag, Latch
from unmodeled._discovery.grammar.part import Part, Settings
from unmodeled._discovery.grammar.shapes import Shape
from unmodeled._discovery.grammar.signals import Input, Signal, Time
from unmodeled._discovery.grammar.term import Sketch, Term, complexity
from unmodeled._discovery.plausible import may_only_resist, needs_to_pull
from unmodeled._discovery.regression import Regression
from unmodeled._discovery.subsets import Subsets
from unmodeled._discovery.vocabulary.slot import Slot
from unmodeled._types import Array

_LINEAR, _PRODUCTS = range(2)
_LARGEST = {_LINEAR: 10, _PRODUCTS: 14}
_MOST_CANDIDATES = 2500
_PRICE = 3.0
_WORK_OF_AN_OPERATION = 5e-10


@dataclass(frozen=True)
class _Choice:
    """Some factors. `values` is their product, flattened (objects, samples)."""

    factors: tuple[Signal, ...]
    settings: Settings
    values: Array
    price: float
    level: int

    def times(self, other: "_Choice", level: int) -> "_Choice":
        factors, settings = self.factors + other.factors, {**self.settings, **other.settings}
        price = self.price + other.price + 0.3
        return _Choice(factors, settings, self.values * other.values, price, level)


class _Menu:
    """Candidate terms as columns, with what is always fitted already taken out of them."""

    def __init__(self, screen: Regression) -> None:
        self._screen = screen
        self._basis = np.linalg.qr(screen.design(screen.ambient, {}))[0]
        self.y = self._outside(screen.y)
        self.items: list[tuple[Term, _Choice]] = []
        self._columns: list[Array] = [np.zeros((screen.size, 0), np.float32)]
        self._facts: list[tuple[float, float, float, int]] = []

    def _outside(self, columns: Array) -> Array:
        return columns - self._basis @ (self._basis.T @ columns)

    def add(self, bare: Term, choices: Sequence[_Choice], columns: Array) -> None:
        price = complexity([bare])
        outside = self._outside(columns)
        felt = np.linalg.norm(outside, axis=0) > 0.1 * np.linalg.norm(columns, axis=0)
        self._columns.append(outside[:, felt].astype(np.float32))
        for choice in (choice for choice, kept in zip(choices, felt, strict=True) if kept):
            low, high = self._screen.limits(bare.corrects) if bare.corrects else (-np.inf, np.inf)
            if may_only_resist(bare.with_factors(choice.factors)):
                values = choice.values if bare.direction else np.ones(1)
                low = -np.inf if values.min() > -0.2 * values.max() else 0
                high = np.inf if values.max() < -0.2 * values.min() else 0
            if needs_to_pull(bare.effect, choice.factors):
                low = 0
            self.items.append((bare, choice))
            self._facts.append((_PRICE * (price + choice.price), low, high, choice.level))

    def subsets(self) -> Iterator[list[tuple[Term, _Choice]]]:
        """The best of each size that improves on the smaller ones, among ever richer terms."""
        if not self.items:
            return
        screen, facts, columns = self._screen, np.array(self._facts).T, np.hstack(self._columns)
        found: list[list[int]] = []
        for level, largest in _LARGEST.items():
            if level > facts[3].max():
                return
            offered = self._shortlist(columns, facts, level, found)
            chooser = Subsets(
                columns[:, offered].astype(float),
                *(self.y, screen.nats, facts[0, offered], facts[1:3, offered]),
                _Clashes([self.items[i][1].settings for i in offered.tolist()]),
            )
            least = float(screen.nats(self.y @ self.y))
            for subset in chooser.search(min(largest + len(screen.channels), screen.size // 4)):
                if chooser.best[len(subset)][0] < least:
                    least, chosen = chooser.best[len(subset)][0], offered[list(subset)].tolist()
                    if chosen not in found:
                        found.append(chosen)
                        yield [self.items[i] for i in chosen]
            screen.budget.spend(_WORK_OF_AN_OPERATION * chooser.operations)

    def _shortlist(self, columns: Array, facts: Array, level: int, found: list[list[int]]) -> Array:
        """Simpler terms first, then those that best fit what earlier subsets leave."""
        offered = np.flatnonzero(facts[3] <= level)
        if len(offered) <= _MOST_CANDIDATES:
            return offered
        columns = columns / np.linalg.norm(columns, axis=0)
        ranks = []
        for chosen in [[], *(chosen for chosen in found if len(chosen) <= 4)]:
            basis = np.linalg.qr(columns[:, chosen])[0]
            left = (self.y - basis @ (basis.T @ self.y)).astype(np.float32)
            outside = 1 - ((basis.T @ columns) ** 2).sum(axis=0)
            gains = (left @ columns) ** 2 / np.maximum(outside, 1e-3)
            ranks.append(np.argsort(np.argsort(-gains, kind="stable"), kind="stable"))
        rank = np.where(facts[3] == _LINEAR, -1, np.min(ranks, axis=0))[offered]
        return np.sort(offered[np.argsort(rank, kind="stable")[:_MOST_CANDIDATES]])


class _Clashes:
    """A part has one setting, so a candidate that sets it otherwise cannot join."""

    def __init__(self, settings: Sequence[Settings]) -> None:
        self._settings = settings
        self._users: dict[Part, dict[tuple[float, ...], list[int]]] = {}
        for i, own in enumerate(settings):
            for part, value in own.items():
                self._users.setdefault(part, {}).setdefault(value, []).append(i)

    def __call__(self, index: int) -> Array:
        barred = np.zeros(len(self._settings), bool)
        for part, own in self._settings[index].items():
            for value, users in self._users[part].items():
                barred[users] |= value != own
        return barred


def seeds(
    screen: Regression, slots: Sequence[Slot], banks: Mapping[Effect, Bank]
) -> Iterator[Sketch]:
    menu, plain = _Menu(screen), [_Choice((), {}, np.ones(1), 0, _LINEAR)]
    for term in (term for term in screen.corrections if term not in screen.ambient):
        menu.add(term, plain, screen.columns(term, screen.at))
    for slot in (slot for slot in slots if slot.effect.scaled):
        choices = list(_choices(screen, slot, banks[slot.effect]))[slot.effect.needs_a_factor :]
        if not choices:
            continue
        values = np.stack([choice.values for choice in choices], axis=1)
        for bare in (Term(slot.effect, direction) for direction in slot.directions):
            if not bare.tunable and screen.gains(bare, screen.at).any():
                menu.add(bare, choices, screen.spread(screen.carrier(bare, screen.at), values))
    for subset in menu.subsets():
        terms = [bare.with_factors(choice.factors) for bare, choice in subset]
        settings = {part: value for _, c in subset for part, value in c.settings.items()}
        yield screen.fit(terms, settings, iterations=3)


def _choices(screen: Regression, slot: Slot, bank: Bank) -> Iterator[_Choice]:
    """Nothing, each signal, each input's latch and some of its lags, and causes times states."""
    yield _Choice((), {}, np.ones(len(bank.values), np.float32), 0, _LINEAR)
    causes, states = [], []
    lags = [s for cause in slot.causes for s in settings_for(Lag(cause), screen.at)[1::2]]
    for i, (factor, settings) in enumerate(bank.entries):
        inner = factor.x if isinstance(factor, Shape) else factor
        remembered = isinstance(inner, Input) and (isinstance(factor, Latch) or settings in lags)
        if remembered or (inner is factor and not isinstance(factor, Time)):
            choice = _Choice((factor,), settings, bank.values[:, i], 0.15 + bank.prices[i], _LINEAR)
            causes += [choice] * (inner in slot.causes)
            states += [choice] * (not isinstance(inner, Input))
            yield choice
    yield from (a.times(b, _PRODUCTS) for a, b in product(causes, states) if a is not b)
