"""What all moves share: which terms are allowed, and the factors that are at hand."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from unmodeled._discover.grammar import geometry
from unmodeled._discover.grammar.expression import Expression, Form
from unmodeled._discover.grammar.memories import LAG, TOTAL
from unmodeled._discover.grammar.shapes import BENDS, MIX, PRODUCT
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.grammar.structure import Effect, Structure, Term
from unmodeled._discover.scoring.dictionary import Block, Dictionary, Factors
from unmodeled._discover.scoring.regression import Regression
from unmodeled._discover.scoring.scan import Scan

Terms = list[Term]
Ranked = Iterable[tuple[float, Term]]
MOST_FACTORS, MOST_PARTS, MOST_SIGNALS = 3, 5, 10
_DIRECTIONS = geometry.STREAM, geometry.HEADING
"""Their lengths say nothing."""


def leaders(ranked: Ranked, count: int) -> list[Term]:
    """The best, with no more than a few of one effect and direction, and one of each key."""
    kept: dict[str, Term] = {}
    alike: dict[object, int] = {}
    for _, term in sorted(ranked, key=lambda pair: -pair[0]):
        family = term.effect, term.direction and term.direction.key
        if len(kept) < count and term.key not in kept and alike.get(family, 0) < max(count // 2, 3):
            kept[term.key], alike[family] = term, alike.get(family, 0) + 1
    return list(kept.values())


class Grammar:
    """`known` has the laws of other searches on the same logs, where those are allowed here."""

    def __init__(
        self,
        factors: Factors,
        slots: Sequence[Slot],
        rng: np.random.Generator,
        known: Iterable[Term] = (),
    ) -> None:
        self.factors, self.rng = factors, rng
        self.slots = {slot.effect: slot for slot in slots if not slot.only_onsets}
        self._of_onsets = {slot.effect for slot in slots if slot.only_onsets}
        self._admitted: dict[Term, bool] = {}
        self.states: dict[Effect, Dictionary] = {}
        self.leading: Terms = []
        """The best new terms of the last scan, which the next one's are likely to resemble."""
        self.known = [term for term in known if term.effect in self.slots and self.admits(term)]

    def admits(self, term: Term) -> bool:
        if term not in self._admitted:
            slot = self.slots.get(term.effect)
            sound = (
                slot and slot.admits(term) and all(self._is_fair(slot, part) for part in term.parts)
            )
            self._admitted[term] = bool(term.corrects or sound or term.effect in self._of_onsets)
        return self._admitted[term]

    def editable(self, structure: Structure) -> Terms:
        """A law that came from other rows of the logs may have no slot in these."""
        return [term for term in structure.laws if term.effect in self.slots]

    def _is_fair(self, slot: Slot, part: Expression) -> bool:
        """Whether it is no memory that would give away the motion to be explained."""
        form = part.head
        if (
            not isinstance(form, Form)
            or not form.remembers
            or form.passive
            or slot.effect.kind == "report"
        ):
            return True
        (x,) = part.arguments
        gradual = form in (LAG, TOTAL) and not any(map(x.reads, ("velocity", "effort", "time")))
        return gradual or form in self.factors.memories_for(slot, x)

    def usable(self, slot: Slot, part: Expression) -> bool:
        return all(subject == slot.effect.subject for subject in part.subjects if subject.loops)

    def found(self, slot: Slot, structure: Structure, *, common: bool) -> Dictionary:
        """What the structure has already, and what can be made of its tuned distances and sums."""
        factors, blocks = self.factors, []
        parts = dict.fromkeys(part for term in structure for part in term.parts if part.tunable)
        for part in (x for x in parts if self.usable(slot, x) and x.head not in _DIRECTIONS):
            part = part if self.is_number(part) else geometry.LENGTH(part)
            if part.head in (geometry.LENGTH, geometry.ALONG, MIX):
                blocks += factors.around(slot, part, common=common)
            elif not any(form.passive for form in part.forms):
                blocks += factors.plain(slot.effect, [part])
        for balance in _balances(slot, structure):
            blocks += factors.of(slot.effect, BENDS, balance)
        blocks += factors.plain(slot.effect, self._closing_speeds(slot, structure))
        for block in blocks:
            shared = sum(
                p.head.price + 3.5 * len(p.values) for p in block.expression.parts if p in parts
            )
            vars(block)["price"] = Block.price.func(block) - shared  # type: ignore[attr-defined]
        return Dictionary(blocks)

    def _closing_speeds(self, slot: Slot, structure: Structure) -> list[Expression]:
        """The speed along each line of a force, such as a cable's damping turns on."""
        ways = (term.direction for term in structure if term.effect == slot.effect)
        offsets = (x for way in ways if way for x in way.parts if x.head is geometry.TOWARD)
        lines = [geometry.HEADING(x) for x in offsets if x.unit == "m"]
        speeds = [x for x in slot.directions if x.unit == "m/s" and not x.arguments]
        return [geometry.ALONG(speed, line) for speed in speeds for line in dict.fromkeys(lines)]

    def scan_without(self, regression: Regression, structure: Structure, term: Term) -> Scan:
        others = Structure({t: value for t, value in structure.coefficients.items() if t != term})
        instead = replace(term, held=False, factors=()) if term.replaces else None
        return Scan(regression, others, self.rng, instead, [regression.columns(term)])

    def swapped(
        self, structure: Structure, term: Term, old: Expression, new: Expression
    ) -> Iterator[Terms]:
        """In this term, and in all that share the part."""
        own = term.replaced({old: new})
        own = replace(own, held=term.held and new.unit == old.unit)
        if all(
            sum(map(self.is_number, factor.parts)) <= MOST_PARTS + 2 * (PRODUCT in factor.forms)
            for factor in own.factors
        ):
            yield [own if t == term else t for t in structure]
            if old.tunable and sum(old in t.parts for t in structure) > 1:
                yield [own if t == term else t.replaced({old: new}) for t in structure]

    def is_number(self, part: Expression) -> bool:
        return self.factors.samples.of(part).ndim == 2


def _balances(slot: Slot, structure: Structure) -> Iterator[Expression]:
    """What two linear laws add up to. A drive may act otherwise above its balance than below."""
    terms = structure.coefficients.items()
    own = ((t.factors, c) for t, c in terms if t.effect == slot.effect and not t.direction)
    linear = {factors[0]: c for factors, c in own if len(factors) == 1}
    for x, y in product(slot.own[:2], slot.signals):
        if linear.get(x) and y in linear and y not in slot.own[:2] and not y.arguments:
            yield MIX(x, y, at=[linear[y] / linear[x]])
