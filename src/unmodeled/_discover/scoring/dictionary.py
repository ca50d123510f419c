"""Many candidate factors at once, as the rows of a matrix."""

from collections.abc import Container, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmodeled._discover.grammar.expression import Expression, Form, Signal, Subject
from unmodeled._discover.grammar.memories import GATES, LAG, MEMORIES, TOTAL
from unmodeled._discover.grammar.shapes import BELOW, GAUSSIAN, PRODUCT, SHAPES, SIZE, SQUARE
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.grammar.structure import CONSTANT_PRICE, Effect
from unmodeled._discover.scoring.samples import Samples
from unmodeled._types import Array

_SWITCHES = ("latch", "breakaway", "relay", "peak hold")
_WORK_OF_A_BLOCK, _WORK_OF_A_NUMBER = 1e-4, 1e-8


@dataclass(frozen=True, eq=False)
class Block:
    """One expression, with each of `starts` as the constants of its part `varied`."""

    expression: Expression
    varied: Expression
    starts: Sequence[Sequence[float]]
    values: Array

    def at(self, row: int) -> Expression:
        return self.expression.retuned({self.varied: tuple(map(float, self.starts[row]))})

    @cached_property
    def price(self) -> float:
        return sum(
            part.head.price + CONSTANT_PRICE * len(part.values) for part in self.expression.parts
        )


@dataclass(frozen=True, eq=False)
class Dictionary:
    blocks: Sequence[Block]

    @cached_property
    def edges(self) -> Array:
        return np.cumsum([0, *(len(block.values) for block in self.blocks)])

    @cached_property
    def values(self) -> Array:
        """(factors, samples)."""
        return np.concatenate([block.values for block in self.blocks])

    @cached_property
    def prices(self) -> Array:
        return np.array([block.price for block in self.blocks])


class Factors:
    """Dictionaries for some samples. `added` has the user's own forms."""

    def __init__(self, samples: Samples, added: Sequence[Form] = ()) -> None:
        self.samples = samples
        self.shapes = [form for form in (*SHAPES, *added) if not form.remembers]
        self.memories = [form for form in (*MEMORIES, *added) if form.remembers]
        self._barred: Container[str] = ()
        self._blocks: dict[tuple[object, ...], Block | None] = {}
        self._whole: dict[tuple[Effect, bool], Dictionary] = {}

    def without(self, names: Container[str]) -> "Factors":
        """With fewer forms."""
        fewer = copy(self)
        fewer._barred = names
        fewer.shapes, fewer.memories = fewer.among(self.shapes), fewer.among(self.memories)
        fewer._whole = {}
        return fewer

    def among(self, forms: Iterable[Form]) -> list[Form]:
        return [form for form in forms if form.name not in self._barred]

    def block(
        self,
        effect: Effect,
        expression: Expression,
        varied: Expression | None = None,
        starts: Sequence[Sequence[float]] = ((),),
    ) -> Block | None:
        subject: Subject | None = (
            effect.subject if effect.subject and effect.subject.loops else None
        )
        if (key := (subject, effect.kind == "report", expression, varied)) not in self._blocks:
            trials = {varied: np.array(starts, float)} if varied and varied.values else {}
            values = self.samples.on(*key[:1], expression, key[1], trials)
            sizes = np.abs(values).max(axis=1, keepdims=True)
            (kept,) = np.nonzero(
                (sizes[:, 0] < 1e100) & (np.ptp(values, axis=1) > 1e-6 * sizes[:, 0])
            )
            starts = [starts[i] if trials else (varied or expression).values for i in kept.tolist()]
            scaled = (values[kept] / sizes[kept]).astype(np.float32)
            scaled[np.abs(scaled) < 1e-12] = 0
            self._blocks[key] = (
                Block(expression, varied or expression, starts, scaled) if starts else None
            )
            self.samples.observer.budget.spend(_WORK_OF_A_BLOCK + _WORK_OF_A_NUMBER * values.size)
        return self._blocks[key]

    def applied(
        self, forms: Iterable[Form], x: Expression
    ) -> Iterator[tuple[Expression, Sequence[Sequence[float]]]]:
        """Each form that suits `x`, with the constants to try."""
        for form in self.among(forms):
            if starts := self.samples.starts(form, x):
                yield form(x, at=starts[0]), starts

    def of(self, effect: Effect, forms: Iterable[Form], x: Expression) -> list[Block]:
        found = (self.block(effect, each, each, starts) for each, starts in self.applied(forms, x))
        return list(filter(None, found))

    def plain(self, effect: Effect, expressions: Iterable[Expression]) -> list[Block]:
        return list(filter(None, (self.block(effect, each) for each in expressions)))

    def memories_for(self, slot: Slot, x: Expression) -> list[Form]:
        """A smooth memory of what the effect moves would give away the motion to be explained.

        As the condition on some other signal, that motion gives away little. A memory of the clock
        is only another curve of it, with more constants to follow one log by.
        """
        if x.reads("time"):
            return []
        gated = [y for y in x.arguments if y.head not in GATES]
        if x.head is PRODUCT and len(gated) == 1:
            return self.memories_for(slot, gated[0])
        own = any(part in slot.own for part in x.parts)
        own |= any(s.quantity == "effort" for s in x.signals) and x.head not in (SQUARE, SIZE)
        if not own or (
            self.samples.range(x).positive and any(s.quantity == "velocity" for s in x.signals)
        ):
            return [
                form
                for form in self.memories
                if not own or form in (LAG, TOTAL) or form.name in _SWITCHES
            ]
        return [form for form in self.memories if form.name in _SWITCHES]

    def around(self, slot: Slot, x: Expression, *, common: bool = False) -> list[Block]:
        """A signal, and all that can be made of it."""
        head, effect = x.head, slot.effect
        quantity = head.quantity if isinstance(head, Signal) else ""
        forms = [*self.shapes, *self.memories_for(slot, x)]
        forms = [form for form in forms if slot.suits(form, x)]
        if common:
            forms = [
                f
                for f in forms
                if f.common and (not f.remembers or quantity in ("input", "reading"))
            ]
        blocks = [*self.plain(effect, [x]), *self.of(effect, forms, x)]
        if quantity in ("input", "velocity", "effort") and self.samples.range(x).signed:
            blocks += [
                block for size in (SQUARE, SIZE) for block in self.of(effect, (LAG, TOTAL), size(x))
            ]
        return blocks

    def near(self, effect: Effect, distance: Expression) -> list[Block]:
        """For a guess that is yet to be tuned, a few shapes are enough."""
        return [
            *self.plain(effect, [distance]),
            *self.of(
                effect, (GAUSSIAN, SQUARE) if distance.tunable else (GAUSSIAN, BELOW), distance
            ),
        ]

    def whole(self, slot: Slot, *, common: bool) -> Dictionary:
        if (key := (slot.effect, common)) not in self._whole:
            blocks = [block for x in slot.signals for block in self.around(slot, x, common=common)]
            blocks += [block for place in slot.places for block in self.near(slot.effect, place)]
            # What is put down shows only whether each spot is inside a zone.
            for place in slot.places * slot.still_at_first:
                blocks += self.of(slot.effect, [BELOW], place)
            for form, x in slot.elements * (not slot.effect.vector):
                blocks += self.of(slot.effect, [form], x)
            blocks += filter(None, (self.block(slot.effect, *each) for each in slot.compounds))
            self._whole[key] = Dictionary(blocks)
        return self._whole[key]
