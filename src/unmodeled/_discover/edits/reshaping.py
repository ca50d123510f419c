"""Moves that give a factor another shape."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product

import numpy as np

from unmodeled._discover.edits.allowed_terms import MOST_PARTS, MOST_SIGNALS, Grammar, Terms
from unmodeled._discover.grammar.expression import Expression, Form, Signal
from unmodeled._discover.grammar.geometry import BOX_LENGTH, LENGTH, TOWARD
from unmodeled._discover.grammar.memories import GATES, LATENESS, RELAY, TOTAL
from unmodeled._discover.grammar.shapes import MIX, SIZE, SQUARE, table
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.grammar.structure import Structure, Term
from unmodeled._discover.scoring.dictionary import Dictionary
from unmodeled._discover.scoring.regression import Regression
from unmodeled._types import Array

Wording = tuple[Expression, Expression, Sequence[Sequence[float]]]
"""A part, what takes its place, and the constants to try in that."""
_KNOTS, _ASPECTS = (5, 9), [(0.7,), (1.0,), (1.4,)]


def rewordings(
    grammar: Grammar, regression: Regression, structure: Structure, term: Term
) -> Iterator[Terms]:
    """Each part of a factor in another shape, wrapped, or added to."""
    factors, slot = grammar.factors, grammar.slots[term.effect]
    scan = grammar.scan_without(regression, structure, term)
    for factor in term.factors:
        if not any(form.passive for form in factor.forms):
            numbers = [part for part in factor.parts if grammar.is_number(part)]
            for count, options in zip(
                (24, 12), _wordings(grammar, slot, factor, numbers), strict=True
            ):
                blocks = (
                    factors.block(term.effect, factor.replaced({old: new}), new, starts)
                    for old, new, starts in options
                )
                for _, new in scan.best(
                    replace(term.without(factor), held=False),
                    [Dictionary(list(filter(None, blocks)))],
                    count,
                ):
                    yield from grammar.swapped(structure, term, factor, new)


def _wordings(
    grammar: Grammar, slot: Slot, factor: Expression, numbers: Sequence[Expression]
) -> tuple[list[Wording], list[Wording]]:
    """Those that keep a factor's size, and those that add to it."""
    factors, swaps, wraps = grammar.factors, list[Wording](), list[Wording]()

    reported = slot.only_replaces and slot.effect.kind == "report"

    def applied(part: Expression, x: Expression) -> list[Wording]:
        forms = [f for f in (*factors.shapes, *factors.memories_for(slot, x)) if slot.suits(f, x)]
        each = factors.applied(LATENESS if reported else forms, x)
        return [(part, new, [*starts, *_with_levels_of(part, new, starts)]) for new, starts in each]

    for part in numbers:
        if len(part.arguments) == 1 and part.arguments[0] in numbers:
            swaps += applied(part, part.arguments[0])
        if reported:
            continue
        swaps += _other_measures(grammar, slot, part)
        swaps += other_causes(grammar, slot, part)
        if len(numbers) == 1:
            swaps += applied(part, part)
        elif len(numbers) < MOST_PARTS:
            # What a hidden state does is as unknown as what a signal does.
            hidden = part == factor and isinstance(part.head, Form) and part.head.remembers
            wraps += [
                each
                for each in applied(part, part)
                if len(numbers) < 3 or hidden or [*each[1].forms][-1].common
            ]
        if isinstance(part.head, Signal) and part != factor:
            wraps += [(part, *each) for each in _sums(grammar, slot, part)]
            wraps += [
                (part, x, [()])
                for x in slot.signals
                if x != part and x.unit == part.unit and not x.tunable
            ]
    return swaps, wraps


def _other_measures(grammar: Grammar, slot: Slot, part: Expression) -> Iterator[Wording]:
    """A round zone may stand in for a square one, and the clock for something that adds up."""
    factors = grammar.factors
    if part.head is LENGTH and part.arguments[0].head is TOWARD:
        yield part, BOX_LENGTH(*part.arguments, at=[1]), _ASPECTS
    clocks = [x for x in slot.signals if factors.samples.range(x).quantity == "time"]
    if isinstance(part.head, Form) and [*part.arguments] == clocks[:1] != []:
        for x, size in product(slot.signals, (SIZE, SQUARE)):
            if factors.samples.range(x).quantity in ("input", "velocity", "effort"):
                yield from ((part, *each) for each in factors.applied([part.head], TOTAL(size(x))))


def other_causes(grammar: Grammar, slot: Slot, gate: Expression) -> Iterator[Wording]:
    """Gates on each signal, at the values that it has where this gate opens and shuts."""
    if not (isinstance(gate.head, Form) and gate.head.jumps and gate.unit == ""):
        return
    samples, subject = grammar.factors.samples, slot.effect.subject
    is_open = samples.on(subject, gate)[0] > 0.5
    changes = np.diff(is_open.astype(int)) * (samples.layout(subject).intervals[1:] > 0)
    opens, shuts = np.flatnonzero(changes > 0), np.flatnonzero(changes < 0)
    for x in islice((x for x in slot.signals if isinstance(x.head, Signal)), MOST_SIGNALS):
        on, off = (_levels_at(samples.on(subject, x)[0], rows) for rows in (opens, shuts))
        either = [*zip(on + off)]
        starts = dict.fromkeys(GATES, either) | {
            RELAY: [p for p in product(off, on) if p[0] < p[1]]
        }
        for form in (f for f in grammar.factors.among(starts) if starts[f] and slot.suits(f, x)):
            if (new := form(x, at=starts[form][0])).key != gate.key:
                yield gate, new, starts[form]


def _levels_at(values: Array, rows: Array) -> list[float]:
    """Those which it usually passes in these rows, or in the ones beside them."""
    around = values.take(rows + np.arange(-1, 3)[:, None], mode="clip")
    return np.median((around[1:] + around[:-1]) / 2, axis=1).tolist() if len(rows) else []


def _with_levels_of(
    old: Expression, new: Expression, starts: Sequence[Sequence[float]]
) -> list[tuple[float, ...]]:
    """A threshold that has been tuned is a better start than any on a grid."""
    if old.arguments != new.arguments:
        return []
    places = product(_levels(old), _levels(new), starts)
    return [*{(*own[:j], old.values[i], *own[j + 1 :]): None for i, j, own in places}]


def _levels(part: Expression) -> list[int]:
    assert isinstance(part.head, Form)
    return [i for i, constant in enumerate(part.head.constants) if constant.role == "level"]


def _sums(
    grammar: Grammar, slot: Slot, x: Expression
) -> Iterator[tuple[Expression, list[tuple[float]]]]:
    span = grammar.factors.samples.range(x).span
    for y in islice(
        (y for y in slot.signals if y != x and isinstance(y.head, Signal)), MOST_SIGNALS
    ):
        if other := grammar.factors.samples.range(y).span:
            starts = [
                (sign * share * span / other,)
                for sign in (-1, 1)
                for share in (0.1, 0.3, 0.6, 1, 2)
            ]
            yield MIX(x, y, at=starts[0]), starts


def curves(
    grammar: Grammar, regression: Regression, structure: Structure, term: Term
) -> Iterator[Terms]:
    """A table in the place of a shape."""
    samples, rest = grammar.factors.samples, [other for other in structure if other != term]
    for factor in term.factors:
        shaped = (
            isinstance(factor.head, Form) and factor.head in grammar.factors.shapes
        ) or factor.head.name == "table"
        x = factor.arguments[0] if shaped else factor
        for count in (
            _KNOTS if samples.range(x).graded and not any(f.knots for f in x.forms) else ()
        ):
            reach = samples.range(x)
            even, dense = (
                np.linspace(reach.low, reach.high, count),
                np.quantile(reach.values, np.linspace(0, 1, count)),
            )
            form = table(tuple(dict.fromkeys(float(f"{knot:.3g}") for knot in (even + dense) / 2)))
            bare = replace(term.without(factor), held=False)
            hats = [
                bare.with_factors([*bare.factors, form(x, at=one.tolist())])
                for one in np.eye(len(form.knots))
            ]
            found = regression.solve([*rest, *hats]).structure.coefficients
            values = np.array([found[hat] for hat in hats])
            if np.abs(values).max() > 0:
                yield [
                    *rest,
                    bare.with_factors([*bare.factors, form(x, at=values / np.abs(values).max())]),
                ]
