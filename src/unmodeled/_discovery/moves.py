"""The neighbours of a sketch, each with a quick estimate of how well it would fit."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, permutations
from typing import Any, TypeVar

import numpy as np

from unmodeled._discovery.bank import Bank, Entry, settings_for, stock, wrapped
from unmodeled._discovery.catalogue import Catalogue
from unmodeled._discovery.dampers import dampers
from unmodeled._discovery.grammar.directions import Arrow, Direction, Flow, Heading, Wake
from unmodeled._discovery.grammar.effects import Effect
from unmodeled._discovery.grammar.memory import Lag, Memory, Sway, Trail
from unmodeled._discovery.grammar.part import Evaluation, Part, Settings
from unmodeled._discovery.grammar.shapes import Offset, Shape, Size
from unmodeled._discovery.grammar.signals import Input, Product, Signal
from unmodeled._discovery.grammar.spatial import Ahead, Distance
from unmodeled._discovery.grammar.subjects import Somewhere
from unmodeled._discovery.grammar.term import Sketch, Term
from unmodeled._discovery.regression import Regression
from unmodeled._discovery.vocabulary.slot import Slot
from unmodeled._discovery.windows import Carrier
from unmodeled._types import Array

_P = TypeVar("_P", bound=Part)
_MOST_FACTORS = 3
_KEPT_FROM_A_BANK = 3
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
        if columns.shape[1] == 1:
            misfit = self.misfits(self.probes @ columns, (columns**2).sum(axis=0))[0]
            return Proposal(family, (*self.terms, term), settings, misfit)
        outside = columns - self.probes[1:].T @ (self.probes[1:] @ columns)
        outside *= np.linalg.norm(outside, axis=0) > 1e-4 * np.linalg.norm(columns, axis=0)
        left = self.residual - outside @ np.linalg.lstsq(outside, self.residual)[0]
        return Proposal(family, (*self.terms, term), settings, self._screen.nats(left @ left))


class Moves:
    """Add, drop or recast a term, change its factors or its direction, or make one of two.

    When `thorough`, each place in a term is tried with more kinds of shape.
    """

    def __init__(self, screen: Regression, slots: Sequence[Slot]) -> None:
        self._screen, self.thorough = screen, False
        self._slots = {slot.effect: slot for slot in slots}
        at = screen.at
        banks: dict[Any, Bank] = {}
        self.banks: dict[Effect, Bank] = {}
        for slot in slots:
            key = slot.causes, slot.states, slot.plain, type(slot.effect), slot.objects
            banks[key] = banks.get(key) or self._bank(stock(slot, at), slot, at)
            self.banks[slot.effect] = banks[key]
        self._bare: list[tuple[Term, Settings]] = [(term, {}) for term in screen.corrections]
        for slot in slots:
            for direction in slot.directions:
                term = Term(slot.effect, direction)
                if direction and direction.tunable:
                    self._bare += [(term, settings) for settings in settings_for(direction, at)]
                elif slot.effect.scaled and not slot.effect.needs_a_factor:
                    felt = np.abs(screen.gains(term, at)).max(initial=0) > 1e-9
                    self._bare += [(term, {})] * bool(felt)
                    self._bare += [(replace(term, separate=slot.objects), {})] * bool(
                        felt and slot.separable
                    )
        self._catalogue = Catalogue(screen, slots, self.banks)
        self._bare_columns = np.zeros((screen.size, 0))

    def reweigh(self) -> None:
        """Catch up with the screen's weights."""
        screen = self._screen
        self._catalogue.reweigh()
        lone = [screen.columns(term, screen.at.under(s))[:, 0] for term, s in self._bare]
        self._bare_columns = np.array(lone).reshape(len(lone), screen.size).T

    def of(self, sketch: Sketch) -> Iterator[Proposal]:
        for out, term, settings, misfit in self._catalogue.proposals(sketch):
            terms = (*(t for t in sketch.terms if t != out), term)
            family = ("recast", out) if out else ("add", "product")
            yield Proposal(family, terms, {**sketch.settings, **settings}, misfit)
        whole = _Rest(self._screen, sketch.terms, sketch.settings)
        yield from self._bare_terms(("add", "bare"), whole, sketch)
        yield from self._siblings(sketch, whole)
        for term in dampers(sketch, self._slots):
            yield whole.with_term(("damper",), term, {})
        at = self._screen.at.under(sketch.settings)
        slots = [self._slots[effect] for effect in dict.fromkeys(t.effect for t in sketch.laws)]
        related = {s.effect: self._bank(self._related(sketch, s, at), s, at) for s in slots}
        for term in (term for term in sketch.terms if term not in self._screen.ambient):
            rest = _Rest(self._screen, [t for t in sketch.terms if t != term], sketch.settings)
            misfit = self._screen.nats(rest.residual @ rest.residual)
            yield Proposal(("drop", term), rest.terms, sketch.settings, misfit)
            yield from self._bare_terms(("exchange", term), rest, sketch)
            if not term.corrects:
                yield from self._edits(sketch, term, rest, related[term.effect])
        for a, b in combinations(sketch.laws, 2):
            if a.effect == b.effect and a.effect.scaled:
                yield from self._unions(sketch, a, b, related[a.effect])

    def _bare_terms(self, family: Any, rest: _Rest, sketch: Sketch) -> Iterator[Proposal]:
        columns, chosen = self._bare_columns, list[Term]()
        misfits = rest.misfits(rest.probes @ columns, (columns**2).sum(axis=0))
        for i in np.argsort(misfits, kind="stable").tolist():
            term, settings = self._bare[i]
            wanted = len(chosen) < _KEPT_FROM_A_BANK or term.separate or term.corrects
            if wanted and term not in (*sketch.terms, *chosen):
                chosen.append(term)
                kept = {part: rest.settings.get(part, value) for part, value in settings.items()}
                yield rest.with_term((*family, bool(term.corrects)), term, kept)

    def _siblings(self, sketch: Sketch, whole: _Rest) -> Iterator[Proposal]:
        """What drives one term often drives another, along another axis or on another object."""
        for model in (term for term in sketch.laws if term.tunable and term.effect.scaled):
            for slot in self._slots.values():
                if slot.effect.scaled and all(self._offers(slot, f) for f in model.factors):
                    for way in slot.directions if model.factors else ():
                        term = Term(slot.effect, way, model.factors)
                        if term not in sketch.terms and sketch.settings.keys() >= {*term.tunable}:
                            yield whole.with_term(("sibling",), term, {})

    def _unions(self, sketch: Sketch, a: Term, b: Term, related: Bank) -> Iterator[Proposal]:
        """One term in the place of two."""
        rest = _Rest(self._screen, [t for t in sketch.terms if t not in (a, b)], sketch.settings)
        bank, common = self.banks[a.effect], a.with_factors(set(a.factors) & set(b.factors))
        for kept in (term for term in (a, b) if len(term.factors) < _MOST_FACTORS):
            weights = sketch.coefficients[kept] if kept.separate else None
            yield from self._times(("absorb", a, b), kept, bank, rest, weights)
        if common.factors and a.direction != b.direction and {*a.tunable} & {*b.tunable}:
            # The second term may only be making up for a wrong shape in the first.
            for kept, factor in (
                (t, f) for t in (a, b) for f in t.factors if f not in common.factors
            ):
                choices = related if any(isinstance(p, Somewhere) for p in factor.parts) else bank
                yield from self._times(("blend", a, b), kept.without(factor), choices, rest, None)
        if a.direction == b.direction and common not in (a, b):
            yield from self._times(("merge", a, b), common, bank, rest, None)
        elif a.direction != b.direction and (common.factors or not (a.factors or b.factors)):
            ways = [way for way in self._slots[a.effect].directions if way and way.tunable]
            joined = self._redirected(("join", a, b), common, rest, ways)
            yield from sorted(joined, key=lambda proposal: proposal.misfit)[:2]

    def _edits(self, sketch: Sketch, term: Term, rest: _Rest, related: Bank) -> Iterator[Proposal]:
        slot, at = self._slots[term.effect], self._screen.at.under(sketch.settings)
        bank, weights = (
            self.banks[term.effect],
            sketch.coefficients[term] if term.separate else None,
        )
        if len(term.factors) < _MOST_FACTORS and term.effect.scaled:
            for choices in (bank, related):
                yield from self._times(("multiply", term), term, choices, rest, weights)
        for factor in term.factors:
            bare, wraps = term.without(factor), list[Entry]()
            if isinstance(factor, Shape):
                wraps += [*wrapped(factor, slot, at), *self._wrapped_within(factor, slot, at)]
                wraps += (
                    wrapped(factor.x, slot, at) if isinstance(factor.x, Shape | Product) else ()
                )
                inner = [factor.x.a, factor.x.b] if isinstance(factor.x, Product) else [factor.x]
                yield rest.with_term(
                    ("unwrap", term), bare.with_factors([*bare.factors, *inner]), {}
                )
                if isinstance(factor.x, Shape):
                    outer = replace(factor, x=factor.x.x)
                    own: Settings = {outer: at.settings[factor]} if factor.count else {}
                    yield rest.with_term(
                        ("unwrap", term), bare.with_factors([*bare.factors, outer]), own
                    )
            for kind, choices in (
                ("swap", bank),
                ("share", related),
                ("wrap", self._bank(wraps, slot, at)),
            ):
                yield from self._times((kind, term, factor), bare, choices, rest, weights)
            if term.effect.scaled:
                yield rest.with_term(("simplify", term, factor), bare, {})
        for a, b in combinations(term.factors, 2):
            both, bare = (
                Product(*(f.x if isinstance(f, Memory) else f for f in (a, b))),
                term.without(a).without(b),
            )
            yield from self._times(("fuse", term), bare, bank, rest, weights)
            if any(isinstance(f, Memory) for f in (a, b)):
                held = self._bank(wrapped(both, slot, at, Memory), slot, at)
                yield from self._times(("remember", term), bare, held, rest, weights)
        ways = [way for way in slot.directions if way]
        ways = [*ways, *_about_known_places(ways, sketch.settings)]
        yield from self._redirected(("redirect", term), term, rest, list(dict.fromkeys(ways)))
        # A length may belong in the direction or in a factor, and both must change at once.
        for way in (w for w in ways if _differ_in_length(w, term.direction)):
            for factor in (
                f for f in term.factors if not any(isinstance(p, Input) for p in f.parts)
            ):
                turned = replace(term.without(factor), direction=way)
                yield from self._times(
                    ("rescale", term), turned, related if way.tunable else bank, rest, weights
                )
        yield from self._relocated(term, rest, slot)
        if slot.separable:
            toggled = replace(term, separate=0 if term.separate else slot.objects)
            yield rest.with_term(("separate", term), toggled, {})

    def _redirected(
        self, family: Any, term: Term, rest: _Rest, ways: Sequence[Direction | None]
    ) -> Iterator[Proposal]:
        at = self._screen.at.under(rest.settings)
        # A stream drags by itself, so it is tried only in the place of a simple term.
        ways = [
            w
            for w in ways
            if w
            and not (
                (term.tunable or len(term.factors) > 1)
                and any(isinstance(p, Flow | Wake) for p in w.parts)
            )
        ]
        taken = [p for t in rest.terms for p in t.tunable if isinstance(p, Somewhere)]
        for place in (place for place in taken if replace(place, second=True) not in taken):
            moved = (w.swapping(place, replace(place, second=True)) for w in ways if w)
            ways = list(dict.fromkeys([*ways, *moved]))
        for way in (way for way in ways if way and way != term.direction):
            turned = replace(term, direction=way)
            tries = (rest.with_term(family, turned, s) for s in settings_for(way, at))
            yield from sorted(tries, key=lambda proposal: proposal.misfit)[:1]

    def _relocated(self, term: Term, rest: _Rest, slot: Slot) -> Iterator[Proposal]:
        """The same law about a marked place and not an unmarked one, or the reverse."""
        at = self._screen.at.under(rest.settings)
        places = [signal.to for signal in slot.states if isinstance(signal, Distance)]
        for old, new in permutations(places, 2):
            if old in term.parts and (old.count or new.count) and new not in term.parts:
                moved = term.swapping(old, new)
                if isinstance(term.direction, Arrow):
                    moved = replace(moved, direction=term.direction)
                # An unmarked place has no axis.
                aimed = any(isinstance(p, Arrow | Ahead) and new in p.parts for p in moved.parts)
                if aimed or moved == term:
                    continue
                settings = {p.swapping(old, new): at.settings[p] for p in term.tunable if p != old}
                if isinstance(new, Somewhere):
                    settings[new] = tuple(at(old)[list(new.axes)].mean(axis=(1, 2)).tolist())
                yield rest.with_term(
                    ("relocate", term), moved.with_factors(moved.factors), settings
                )

    def _related(self, sketch: Sketch, slot: Slot, at: Evaluation) -> Iterator[Entry]:
        """Factors that the sketch already has, and shapes of the places that it has found."""
        for factor in dict.fromkeys(f for term in sketch.terms for f in term.factors):
            if self._offers(slot, factor):
                yield factor, {part: at.settings[part] for part in factor.tunable}
        for signal in _about_known_places((*slot.states, *slot.plain), at.settings):
            yield signal, {part: at.settings[part] for part in signal.tunable}
            yield from wrapped(signal, slot, at) if isinstance(signal, Distance) else ()

    def _wrapped_within(self, factor: Shape, slot: Slot, at: Evaluation) -> Iterator[Entry]:
        """A shape with its settings kept, around another wrapping of what it holds."""
        if isinstance(factor, Sway | Trail):
            return
        remembers = isinstance(factor, Memory)
        core = factor.x.x if isinstance(factor.x, Shape) else factor.x
        if isinstance(core, Shape):
            return
        for inner, settings in wrapped(core, slot, at, Shape if remembers else Memory | Size):
            fits = inner.unit == factor.x.unit or (isinstance(factor, Lag) and slot.effect.scaled)
            if fits and not isinstance(inner, Trail | Sway) and inner != factor.x:
                outer = replace(factor, x=inner)
                yield outer, {**settings, **({outer: at.settings[factor]} if factor.count else {})}

    def _offers(self, slot: Slot, factor: Signal) -> bool:
        while isinstance(factor, Shape):
            factor = factor.x
        if isinstance(factor, Product):
            return self._offers(slot, factor.a) and self._offers(slot, factor.b)
        for place in (part for part in factor.tunable if isinstance(part, Somewhere)):
            factor = factor.swapping(place, replace(place, second=False))
        return factor in (*slot.causes, *slot.states, *slot.plain)

    def _bank(self, entries: Any, slot: Slot, at: Evaluation) -> Bank:
        bank = Bank.of(entries, slot, at)
        self._screen.budget.spend(_WORK_OF_AN_ENTRY * len(bank.entries))
        return bank

    def _columns(self, carrier: Carrier, bank: Bank) -> tuple[Array, Array]:
        columns = self._screen.spread(carrier, bank.values)
        return columns, np.einsum("ij,ij->j", columns, columns).astype(float)

    def _times(
        self, family: Any, term: Term, bank: Bank, rest: _Rest, weights: Array | None
    ) -> Iterator[Proposal]:
        if bank.entries:
            matrix = self._screen.carrier(term, self._screen.at.under(rest.settings), weights)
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
        for i in np.argsort(misfits + 2.0 * bank.prices, kind="stable")[:150].tolist():
            factor, settings = bank.entries[i]
            clash = any(p in taken and rest.settings[p] != value for p, value in settings.items())
            new = term.with_factors([*term.factors, factor])
            again = any(type(factor) is type(other) for other in chosen) and self.thorough
            if clash or again or factor in chosen or new in rest.terms or _repeats(factor, term):
                continue
            yield Proposal(family, (*rest.terms, new), {**rest.settings, **settings}, misfits[i])
            chosen.append(factor)
            if len(chosen) == _KEPT_FROM_A_BANK * (1 + self.thorough):
                return


def _differ_in_length(a: Direction, b: Direction | None) -> bool:
    return b is not None and (a == Heading(b) or b == Heading(a))


def _repeats(factor: Signal, term: Term) -> bool:
    """A product of offsets is a polynomial, which fits anything and explains nothing."""
    offsets = isinstance(factor, Offset) and any(isinstance(f, Offset) for f in term.factors)
    return offsets or factor in term.factors


def _about_known_places(parts: Iterable[_P], settings: Settings) -> Iterator[_P]:
    """Those that speak of an unmarked place, once for each such place that has been found."""
    for part in parts:
        for place in (inner for inner in part.tunable if isinstance(inner, Somewhere)):
            for known in (replace(place, second=second) for second in (False, True)):
                if known in settings:
                    yield part.swapping(place, known)
