"""Some hundred thousand whole terms, each of which can be tried in a sketch at once."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from unmodeled._discovery.bank import Bank, Entry, settings_for
from unmodeled._discovery.grammar.effects import Drive, Effect, Level, Rate
from unmodeled._discovery.grammar.memory import Latch, Total
from unmodeled._discovery.grammar.part import Part, Settings
from unmodeled._discovery.grammar.shapes import Shape, Sign
from unmodeled._discovery.grammar.signals import Blend, Input
from unmodeled._discovery.grammar.spatial import Receding
from unmodeled._discovery.grammar.subjects import Somewhere
from unmodeled._discovery.grammar.term import Sketch, Term, complexity
from unmodeled._discovery.plausible import is_state_of, may_only_resist, needs_to_pull
from unmodeled._discovery.regression import Regression
from unmodeled._discovery.vocabulary.slot import Slot
from unmodeled._discovery.windows import Carrier
from unmodeled._types import Array

_MOST_DRIVES, _MOST_REMEMBERED, _CHOSEN, _LOOKED_AT = 4, 2, 5, 40
_NATS_FOR_A_PARAMETER, _FAINTEST = 2.0, 1e-12
_WORK_OF_A_SHELF, _WORK_OF_A_PRODUCT = 2e-4, 1.5e-10


@dataclass(frozen=True)
class _Shelf:
    """`stem`, under these settings, times each factor of a bank."""

    stem: Term
    settings: Settings
    bank: Bank

    @property
    def is_placed(self) -> bool:
        return any(isinstance(part, Somewhere) for part in self.settings)


class Catalogue:
    """Each effect and direction, alone or times an input, times each factor of its bank."""

    def __init__(
        self, screen: Regression, slots: Sequence[Slot], banks: Mapping[Effect, Bank]
    ) -> None:
        self._screen = screen
        self._shelves = [
            shelf
            for slot in slots
            for shelf in _shelves(screen, slot, banks[slot.effect])
            if shelf.bank.entries
        ]
        counts = [len(shelf.bank.entries) for shelf in self._shelves]
        self._firsts = np.cumsum([0, *counts])
        facts = np.hstack([np.zeros((2, 0)), *map(_prices_and_signs, self._shelves)])
        self._prices, self._signs = facts.astype(np.float32)
        self._placed = np.concatenate(
            [np.zeros(0, bool), *(s.bank.placed | s.is_placed for s in self._shelves)]
        )
        self._carriers: list[Carrier] = []
        self._lengths = np.zeros(0, np.float32)

    def reweigh(self) -> None:
        """Catch up with the screen's weights."""
        screen = self._screen
        self._carriers = [
            screen.carrier(s.stem, screen.at.under(s.settings)) for s in self._shelves
        ]
        squares = (
            np.einsum("ij,ij->j", *[screen.spread(carrier, shelf.bank.values)] * 2)
            for shelf, carrier in zip(self._shelves, self._carriers, strict=True)
        )
        self._lengths = np.sqrt(np.concatenate([np.zeros(0, np.float32), *squares])) + 1e-20

    def proposals(self, sketch: Sketch) -> Iterator[tuple[Term | None, Term, Settings, float]]:
        """The best terms to add, and to put in the place of each: (out, in, settings, misfit)."""
        screen = self._screen
        design = screen.design(sketch.terms, sketch.settings)
        design = design / (np.linalg.norm(design, axis=0) + 1e-300)
        basis, triangle = np.linalg.qr(design)
        residual = screen.y - basis @ (basis.T @ screen.y)
        left = float(residual @ residual)
        products = self._products(np.vstack([residual, basis.T]))
        pulls, within = products[0], products[1:]
        outside = 1 - (within**2).sum(axis=0)
        yield from self._best(sketch, None, left, pulls, outside)
        # Each term has a direction that no other spans, and its removal frees that.
        own = np.linalg.pinv(triangle)
        for term, column, width in zip(
            sketch.terms, np.cumsum([0, *sketch.widths]), sketch.widths, strict=False
        ):
            if width == 1 and term not in screen.ambient and np.abs(own[column]).max() > 1e-6:
                way = own[column] / np.linalg.norm(own[column])
                freed, along = float(way @ (basis.T @ screen.y)), way.astype(np.float32) @ within
                more = left + freed**2, pulls + freed * along, outside + along**2
                yield from self._best(sketch, term, *more)

    def _products(self, probes: Array) -> Array:
        """(probes, terms), for columns of unit length."""
        probes, samples = probes.astype(np.float32), self._screen.at.trace.size
        found = np.zeros((len(probes), len(self._lengths)), np.float32)
        for i, (shelf, carrier) in enumerate(zip(self._shelves, self._carriers, strict=True)):
            found[:, self._firsts[i] : self._firsts[i + 1]] = (
                carrier.back(probes, samples) @ shelf.bank.values
            )
            self._screen.budget.spend(
                _WORK_OF_A_SHELF + _WORK_OF_A_PRODUCT * shelf.bank.values.size
            )
        return np.where(self._lengths > _FAINTEST, found, 0) / self._lengths

    def _best(
        self, sketch: Sketch, out: Term | None, left: float, pulls: Array, outside: Array
    ) -> Iterator[tuple[Term | None, Term, Settings, float]]:
        gains = (
            pulls**2 / np.maximum(outside, 1e-4) * ((outside > 1e-4) & (pulls * self._signs >= 0))
        )
        misfits = self._screen.nats(np.maximum(left - gains, 1e-4 * left))
        scores = np.where(gains > 0, misfits + _NATS_FOR_A_PARAMETER * self._prices, np.inf)
        yield from self._picks(
            sketch, out, np.where(self._placed, np.inf, scores), misfits, _CHOSEN
        )
        # A place off the grid fits poorly until it is tuned, so it competes only with its like.
        if self._placed.any():
            yield from self._picks(sketch, out, np.where(self._placed, scores, np.inf), misfits, 2)

    def _picks(
        self, sketch: Sketch, out: Term | None, scores: Array, misfits: Array, most: int
    ) -> Iterator[tuple[Term | None, Term, Settings, float]]:
        count = min(_LOOKED_AT, len(scores) - 1)
        near = (
            np.sort(np.argpartition(scores, count)[: count + 1])
            if len(scores)
            else scores[:0].astype(int)
        )
        rest = [term for term in sketch.terms if term != out]
        taken = {part: sketch.settings[part] for term in rest for part in term.tunable}
        chosen: list[Term] = []
        for i in near[np.argsort(scores[near], kind="stable")].tolist():
            at = int(np.searchsorted(self._firsts, i, side="right")) - 1
            shelf = self._shelves[at]
            factor, settings = shelf.bank.entries[i - self._firsts[at]]
            term = shelf.stem.with_factors([*shelf.stem.factors, factor])
            settings = {**shelf.settings, **settings}
            for place in [p for p in settings if isinstance(p, Somewhere) and p in taken]:
                other = replace(place, second=True)
                settings = {
                    other if p == place else p.swapping(place, other): v
                    for p, v in settings.items()
                }
                term = term.swapping(place, other)
                term = term.with_factors(term.factors)
            crowded = sum((t.effect, t.direction) == (term.effect, term.direction) for t in chosen)
            twice = not term.effect.scaled and any(t.effect == term.effect for t in rest)
            twice |= factor in shelf.stem.factors
            if (
                np.isfinite(scores[i])
                and crowded < 3
                and not twice
                and term not in (*sketch.terms, *chosen)
            ):
                chosen.append(term)
                yield out, term, {**settings, **taken}, float(misfits[i])
                if len(chosen) == most:
                    return


def _shelves(screen: Regression, slot: Slot, bank: Bank) -> Iterator[_Shelf]:
    at, drives = screen.at, _drives(screen, slot, bank) * slot.effect.scaled
    bank = bank.where(lambda factor, _: not isinstance(factor, Receding))
    driven = bank.where(lambda factor, _: not _is_an_input_at_heart(factor))
    speeds = [s for s in slot.states if getattr(s, "attribute", "") == "speed"][:1]
    for way in slot.directions:
        bare = Term(slot.effect, way)
        if way and any(isinstance(part, Somewhere) for part in way.parts):
            for settings in settings_for(way, at):
                near = bank.near(way.tunable[0], settings[way.tunable[0]])
                yield _Shelf(bare, settings, near)
                for drive, own in drives:
                    yield _Shelf(bare.with_factors([drive]), {**settings, **own}, near)
                yield _Shelf(bare, settings, bank.plain_inputs)
        elif not bare.tunable and np.abs(screen.gains(bare, at)).max(initial=0) > 1e-9:
            yield _Shelf(bare, {}, bank)
            if getattr(way, "attribute", "") == "vel" and speeds:
                yield _Shelf(bare.with_factors(speeds), {}, bank)
            for drive, own in drives:
                by_state = not any(isinstance(part, Input) for part in drive.parts)
                yield _Shelf(bare.with_factors([drive]), own, bank if by_state else driven)


def _drives(screen: Regression, slot: Slot, bank: Bank) -> list[Entry]:
    """The factors that are tried times all others: inputs, and some of them remembered."""
    inputs = sorted((c for c in slot.causes if isinstance(c, Input)), key=lambda c: not c.free)
    latches = [entry for entry in bank.entries if isinstance(entry[0], Latch)]
    drives: list[Entry] = [(signal, {}) for signal in inputs]
    drives = [*drives, *(entry for entry in latches if not entry[1])][:_MOST_DRIVES]
    drives += [entry for entry in bank.entries if isinstance(entry[0], Blend)]
    for signal in [signal for signal in inputs if signal.free][:_MOST_REMEMBERED]:
        tripped = [entry for entry in latches if entry[1] and signal in entry[0].parts]
        drives += tripped[len(tripped) // 3 :][:1]
    if isinstance(slot.effect, Drive | Rate) and not isinstance(slot.effect, Level):
        # With no direction to stand for it, the subject's own motion or value is a drive too.
        own = [s for s in slot.states if is_state_of(s, slot.effect)]
        drives += [(signal, {}) for signal in (*own[-1:], *map(Sign, own[1:]))]
    return drives


def _is_an_input_at_heart(factor: Part) -> bool:
    inner = factor.x if isinstance(factor, Shape) and not isinstance(factor, Total) else factor
    inner = inner.x if isinstance(factor, Latch) and isinstance(inner, Shape) else inner
    return isinstance(inner, Input | Blend)


def _prices_and_signs(shelf: _Shelf) -> Array:
    """The sign that each term's coefficient must have, or 0."""
    stem, bank = shelf.stem, shelf.bank
    signs = np.zeros(len(bank.entries))
    if may_only_resist(stem):
        terms = (replace(stem, factors=(*stem.factors, factor)) for factor, _ in bank.entries)
        signs = -bank.signs * [may_only_resist(term) for term in terms]
    elif not stem.direction or stem.direction.has_unit_length:
        signs[[i for i in bank.sways if needs_to_pull(stem.effect, [bank.entries[i][0]])]] = 1
    return np.array([complexity([stem]) + 0.15 + 0.3 * len(stem.factors) + bank.prices, signs])
