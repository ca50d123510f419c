"""The neighbours of a sketch, each with a quick estimate of how well it would fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from unmodeled._discovery.bank import Bank, Entry, settings_for, stock, wrapped
from unmodeled._discovery.grammar.effects import Command
from unmodeled._discovery.grammar.part import Evaluation, Settings
from unmodeled._discovery.grammar.shapes import Offset, Shape
from unmodeled._discovery.grammar.signals import Signal
from unmodeled._discovery.grammar.term import Sketch, Term
from unmodeled._discovery.regression import Regression
from unmodeled._discovery.vocabulary import Slot
from unmodeled._types import Array

_MOST_FACTORS = 3
_KEPT_FROM_A_BANK = 5
_WORK_OF_A_PRODUCT, _WORK_OF_AN_ENTRY, _WORK_OF_A_CALL = 2.5e-10, 1.2e-4, 4e-4


@dataclass(frozen=True)
class Proposal:
    """`family` groups the proposals that are variations on one idea."""

    family: Any
    terms: tuple[Term, ...]
    settings: Settings
    misfit: float


class _Rest:
    """The terms that a move leaves alone, and what they leave unexplained."""

    def __init__(self, screen: Regression, terms: Sequence[Term], settings: Settings) -> None:
        self.terms, self.settings, self._screen = tuple(terms), settings, screen
        design = screen.design(terms, settings)
        basis, sizes, _ = np.linalg.svd(design / (np.linalg.norm(design, axis=0) + 1e-300), False)
        basis = basis[:, sizes > 1e-6]
        self.residual = screen.y - basis @ (basis.T @ screen.y)
        self.probes = np.vstack([self.residual, basis.T])

    def misfits(self, products: Array, squares: Array) -> Array:
        """With one more column, given its products with `probes` and its squared length."""
        new = squares - (products[1:] ** 2).sum(axis=0)
        gain = np.where(new > 2e-5 * squares, products[0] ** 2 / np.maximum(new, 1e-300), 0)
        left = self.residual @ self.residual
        return self._screen.nats(np.maximum(left - gain, 1e-5 * left))

    def with_term(self, family: Any, term: Term, settings: Settings) -> Proposal:
        settings = {**self.settings, **settings}
        columns = self._screen.columns(term, self._screen.at.under(settings))
        outside = columns - self.probes[1:].T @ (self.probes[1:] @ columns)
        outside *= np.linalg.norm(outside, axis=0) > 1e-4 * np.linalg.norm(columns, axis=0)
        left = self.residual - outside @ np.linalg.lstsq(outside, self.residual)[0]
        return Proposal(family, (*self.terms, term), settings, self._screen.nats(left @ left))


class Moves:
    """Add, drop, multiply, replace, wrap, share, redirect, merge, absorb and separate."""

    def __init__(self, screen: Regression, slots: Sequence[Slot]) -> None:
        self._screen = screen
        self._slots = {slot.effect: slot for slot in slots}
        at = screen.at
        banks: dict[Any, Bank] = {}
        self._banks = {}
        for slot in slots:
            key = slot.causes, slot.states, slot.plain, isinstance(slot.effect, Command)
            banks[key] = banks.get(key) or self._bank(stock(slot, at), slot, at)
            self._banks[slot.effect] = banks[key]
        self._bare: list[tuple[Term, Settings]] = [(term, {}) for term in screen.corrections]
        self._carriers: list[tuple[Term, Any, Array]] = []
        for slot in slots:
            for direction in slot.directions:
                term = Term(slot.effect, direction)
                if direction and direction.tunable:
                    self._bare += [(term, settings) for settings in settings_for(direction, at)]
                elif np.abs(screen.columns(term, at)).max(initial=0) > 1e-9:
                    matrix = self._matrix(term, at, None)
                    self._carriers.append(
                        (term, matrix, self._columns(matrix, self._banks[slot.effect])[1])
                    )
                    if slot.effect.scaled:
                        self._bare.append((term, {}))
                    if slot.effect.scaled and slot.objects > 1:
                        self._bare.append((replace(term, separate=slot.objects), {}))

    def of(self, sketch: Sketch) -> Iterator[Proposal]:
        yield from self._additions(sketch)
        for term in (term for term in sketch.terms if term not in self._screen.ambient):
            rest = _Rest(self._screen, [t for t in sketch.terms if t != term], sketch.settings)
            misfit = self._screen.nats(rest.residual @ rest.residual)
            yield Proposal(("drop", term), rest.terms, sketch.settings, misfit)
            for other, settings in self._bare:
                if other.corrects and other not in sketch.terms:
                    yield rest.with_term(("exchange", term), other, settings)
            if not term.corrects:
                yield from self._edits(sketch, term, rest)
        for a, b in combinations(sketch.laws, 2):
            rest = _Rest(
                self._screen, [t for t in sketch.terms if t not in (a, b)], sketch.settings
            )
            if a.effect == b.effect and a.effect.scaled:
                for kept in (term for term in (a, b) if len(term.factors) < _MOST_FACTORS):
                    weights = sketch.coefficients[kept] if kept.separate else None
                    yield from self._times(
                        ("absorb", a, b), kept, self._banks[a.effect], rest, weights
                    )
            if (a.effect, a.direction) == (b.effect, b.direction) and a.effect.scaled:
                common = a.with_factors(f for f in a.factors if f in b.factors)
                yield from self._times(("merge", a, b), common, self._banks[a.effect], rest, None)

    def _additions(self, sketch: Sketch) -> Iterator[Proposal]:
        rest = _Rest(self._screen, sketch.terms, sketch.settings)
        for term, settings in self._bare:
            if term not in sketch.terms:
                settings = {
                    part: sketch.settings.get(part, value) for part, value in settings.items()
                }
                yield rest.with_term(("add", term.corrects and "value"), term, settings)
        probes = rest.probes.astype(np.float32)
        for term, matrix, squares in self._carriers:
            if term.effect.scaled or all(term.effect != t.effect for t in sketch.terms):
                bank = self._banks[term.effect]
                products = (matrix.T @ probes.T).T @ bank.values
                self._screen.budget.spend(_WORK_OF_A_CALL + _WORK_OF_A_PRODUCT * bank.values.size)
                yield from self._best(("add", "product"), term, bank, rest, products, squares)
        # What drives one term often drives another, along another axis or on another object.
        for model in sketch.laws:
            for slot in self._slots.values() if model.factors and model.effect.scaled else ():
                if slot.effect.scaled and all(self._offers(slot, f) for f in model.factors):
                    for direction in slot.directions:
                        term = Term(slot.effect, direction, model.factors)
                        if term not in sketch.terms and all(
                            p in sketch.settings for p in term.tunable
                        ):
                            yield rest.with_term("sibling", term, {})

    def _edits(self, sketch: Sketch, term: Term, rest: _Rest) -> Iterator[Proposal]:
        slot, at = self._slots[term.effect], self._screen.at.under(sketch.settings)
        bank, weights = (
            self._banks[term.effect],
            sketch.coefficients[term] if term.separate else None,
        )
        related = self._bank(self._related(sketch, slot, at), slot, at)
        if len(term.factors) < _MOST_FACTORS and term.effect.scaled:
            for choices in (bank, related):
                yield from self._times(("multiply", term), term, choices, rest, weights)
        for factor in term.factors:
            bare = term.without(factor)
            inner = [factor.x] if isinstance(factor, Shape) else []
            wraps = [entry for part in (factor, *inner) for entry in wrapped(part, slot, at)]
            if inner:
                wraps += self._wrapped_within(factor, slot, at)
                yield rest.with_term(
                    ("unwrap", term), bare.with_factors([*bare.factors, *inner]), {}
                )
            for kind, choices in (
                ("swap", bank),
                ("share", related),
                ("wrap", self._bank(wraps, slot, at)),
            ):
                yield from self._times((kind, term, factor), bare, choices, rest, weights)
            if term.effect.scaled:
                yield rest.with_term(("simplify", term, factor), bare, {})
        for direction in slot.directions:
            if direction and direction != term.direction:
                for settings in settings_for(direction, at):
                    yield rest.with_term(
                        ("redirect", term), replace(term, direction=direction), settings
                    )
        if slot.objects > 1:
            toggled = replace(term, separate=0 if term.separate else slot.objects)
            yield rest.with_term(("separate", term), toggled, {})

    def _related(self, sketch: Sketch, slot: Slot, at: Evaluation) -> Iterator[Entry]:
        """Factors that the sketch already has, and shapes of the places that it has found."""
        for factor in dict.fromkeys(f for term in sketch.terms for f in term.factors):
            if self._offers(slot, factor):
                yield factor, {part: at.settings[part] for part in factor.tunable}
        for signal in slot.states:
            if signal.tunable and all(part in at.settings for part in signal.tunable):
                yield from wrapped(signal, slot, at)

    def _wrapped_within(self, factor: Signal, slot: Slot, at: Evaluation) -> list[Entry]:
        """A shape with its settings kept, around each wrapping of what it holds."""
        assert isinstance(factor, Shape)
        found: list[Entry] = []
        for inner, settings in wrapped(factor.x, slot, at):
            if inner.unit == factor.x.unit and type(inner) not in (type(factor), Offset):
                outer = replace(factor, x=inner)
                own = {outer: at.settings[factor]} if factor.count else {}
                found.append((outer, {**settings, **own}))
        return found if sum(isinstance(part, Shape) for part in factor.parts) < 2 else []

    def _offers(self, slot: Slot, factor: Signal) -> bool:
        while isinstance(factor, Shape):
            factor = factor.x
        return factor in (*slot.causes, *slot.states, *slot.plain)

    def _bank(self, entries: Any, slot: Slot, at: Evaluation) -> Bank:
        bank = Bank.of(entries, slot, at)
        self._screen.budget.spend(_WORK_OF_AN_ENTRY * len(bank.entries))
        return bank

    def _matrix(self, term: Term, at: Evaluation, weights: Array | None) -> Any:
        with np.errstate(all="ignore"):
            gains = np.nan_to_num(self._screen.gains(term, at), posinf=0, neginf=0)
        gains = gains if weights is None else gains * weights[:, None]
        matrix = self._screen.spread_over(gains)
        return (matrix / (np.abs(matrix.data).max(initial=0) + 1e-300)).astype(np.float32)

    def _columns(self, matrix: Any, bank: Bank) -> tuple[Array, Array]:
        self._screen.budget.spend(
            _WORK_OF_A_CALL + _WORK_OF_A_PRODUCT * matrix.nnz * len(bank.entries)
        )
        columns = matrix @ bank.values
        return columns, np.einsum("ij,ij->j", columns, columns).astype(float)

    def _times(
        self, family: Any, term: Term, bank: Bank, rest: _Rest, weights: Array | None
    ) -> Iterator[Proposal]:
        if bank.entries:
            matrix = self._matrix(term, self._screen.at.under(rest.settings), weights)
            columns, squares = self._columns(matrix, bank)
            yield from self._best(
                family, term, bank, rest, rest.probes.astype(np.float32) @ columns, squares
            )

    def _best(
        self, family: Any, term: Term, bank: Bank, rest: _Rest, products: Array, squares: Array
    ) -> Iterator[Proposal]:
        """The few different factors of a bank that would serve best in `term`."""
        misfits = rest.misfits(products.astype(float), squares)
        taken = {part for other in (*rest.terms, term) for part in other.tunable}
        chosen: list[Signal] = []
        # A knob still to be tuned may yet do better, but it has to pay for itself.
        for i in np.argsort(
            misfits + [2.0 * len(s) for _, s in bank.entries], kind="stable"
        ).tolist():
            factor, settings = bank.entries[i]
            clash = any(p in taken and rest.settings[p] != value for p, value in settings.items())
            new = term.with_factors([*term.factors, factor])
            if clash or factor in chosen or new in rest.terms or _repeats(factor, term):
                continue
            yield Proposal(family, (*rest.terms, new), {**rest.settings, **settings}, misfits[i])
            chosen.append(factor)
            if len(chosen) == _KEPT_FROM_A_BANK:
                return


def _repeats(factor: Signal, term: Term) -> bool:
    """A product of offsets is a polynomial, which fits anything and explains nothing."""
    offsets = isinstance(factor, Offset) and any(isinstance(f, Offset) for f in term.factors)
    return offsets or factor in term.factors
