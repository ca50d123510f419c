"""One field for several switches: forces that add up, and that all fade alike with the place.

No part of it gains alone, and a tether hides most of its worth. So it is proposed whole, whatever
its price and its fit on the tether, and a free run judges it.
"""

from collections.abc import Iterator

import numpy as np

from unmodeled._discover.from_rest.prior import first_terms, is_from_outside
from unmodeled._discover.from_rest.run import RunCandidate
from unmodeled._discover.grammar.expression import Form
from unmodeled._discover.grammar.shapes import GAUSSIAN, RAMP
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.grammar.structure import Structure, Term
from unmodeled._discover.scoring.candidate_score import scored
from unmodeled._discover.scoring.dictionary import Factors
from unmodeled._discover.scoring.tuning import fitted

_SHAPES = RAMP, GAUSSIAN
_FADES = 0.3
"""The least that a field varies."""


def with_a_field(now: RunCandidate) -> Iterator[RunCandidate]:
    """The best of each shape, in the place of its laws in some direction. None is refitted."""
    slots = [slot for slot in now.vocabulary.slots if is_from_outside(slot.effect)]
    options = [[t for slot in slots for t in _options(now, slot, shape)] for shape in _SHAPES]
    if not any(options):
        return
    regression = now.linearised([])
    for own in options:
        found = (fitted(regression, terms) for terms in own)
        good = [each for each in found if _fades(now, each.structure)]
        if good and (run := now.proposed(scored(regression, min(good, key=lambda s: s.cost)))):
            yield run


def _fades(now: RunCandidate, structure: Structure) -> bool:
    fields = (x for term in structure.laws for x in term.factors if x.head in _SHAPES)
    return any(np.ptp(now.samples.of(x)) > _FADES for x in fields)


def _options(now: RunCandidate, slot: Slot, form: Form) -> Iterator[list[Term]]:
    plain, own = (
        first_terms([slot], now.samples),
        [t for t in now.structure if t.effect == slot.effect],
    )
    switched = [term for term in plain if term.factors and now.samples.of(term.factors[0]).any()]
    for way in dict.fromkeys(t.direction for t in own if t.direction):
        alike = [term for term in switched if term.direction == way]
        used = {x for term in own if term.direction == way for x in term.factors}
        if way.reads("velocity") or len(alike) < 2 or not any(t.factors[0] in used for t in alike):
            continue
        rest = [t for t in now.structure if t not in own or t.direction != way]
        resisted = any(t.direction and t.direction.reads("velocity") for t in rest)
        rest += [term for term in plain if not (term.factors or resisted)][:1]
        for x in (x for x in slot.own if x.reads("position")):
            for shape, starts in Factors(now.samples, ()).applied([form], x):
                field = shape.retuned({shape: tuple(starts[-1])})
                yield [*rest, *(term.with_factors([*term.factors, field]) for term in alike)]
