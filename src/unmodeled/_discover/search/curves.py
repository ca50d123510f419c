"""One shape in the place of several terms that together draw a curve of one signal.

The linear model leaves out how a new term feeds back. So it misjudges a shape that is steep where
the logs dwell, such as the root of a level that is often zero, and patches get its place.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from unmodeled._discover.grammar.expression import Expression, Signal
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.grammar.structure import CONSTANT_PRICE, Structure, Term, price
from unmodeled._discover.scoring.dictionary import Factors
from unmodeled._discover.search.candidate import Candidate
from unmodeled._types import Array

_TOLERANCE, _MOST_TRIED = 0.15, 3
"""The share of a curve's deviation by which a shape may miss it, and the shapes for each curve."""


def single_shapes(now: Candidate) -> Iterator[Structure]:
    slots, terms = {slot.effect: slot for slot in now.vocabulary.slots}, now.structure.coefficients
    curves = defaultdict[tuple[Term, Expression], list[Term]](list)
    for term in now.structure.laws:
        read = {part for x in term.factors for part in x.parts if not part.arguments}
        if len(read) == 1 and term.effect in slots and not (term.held or term.replaces):
            curves[Term(term.effect, term.direction), read.pop()].append(term)
    for (constant, x), own in curves.items():
        if len(own) > 1 and isinstance(x.head, Signal) and not x.head.vector:
            own += [constant] * (constant in terms)
            rest = {term: value for term, value in terms.items() if term not in own}
            for new in _nearest(now, slots[constant.effect], x, own):
                yield replace(now.structure, coefficients=rest | new)


def _nearest(
    now: Candidate, slot: Slot, x: Expression, terms: Sequence[Term]
) -> list[dict[Term, float]]:
    """The cheaper laws that follow their sum best. One may have a constant, if the `terms` do."""

    def values(term: Term) -> Array:
        subject, at_rows = slot.effect.subject, slot.effect.kind == "report"
        ones = np.ones(len(now.samples.layout(subject).rows))
        own = (now.samples.on(subject, each, at_rows)[0] for each in term.factors)
        return math.prod(own, start=ones)

    curve = np.sum([now.structure.coefficients[term] * values(term) for term in terms], axis=0)
    factors, found = Factors(now.samples), []
    for block in factors.of(slot.effect, factors.shapes, x):
        nearest = np.abs(np.corrcoef(curve, block.values)[0, 1:]).argmax()
        law = terms[0].with_factors([block.at(int(nearest))])
        for laws in dict.fromkeys([(law,), (law, *(t for t in terms if not t.factors))]):
            if slot.admits(law) and price(laws) < price(terms) - CONSTANT_PRICE:
                columns = np.column_stack([*map(values, laws)])
                sizes = np.linalg.lstsq(columns, curve)[0]
                missed = np.sqrt(np.mean((curve - columns @ sizes) ** 2))
                if missed < _TOLERANCE * np.std(curve):
                    cost = np.log(missed + 1e-300) + price(laws) / CONSTANT_PRICE
                    found.append((cost, dict(zip(laws, sizes.tolist(), strict=True))))
    return [laws for _, laws in sorted(found, key=lambda pair: pair[0])[:_MOST_TRIED]]
