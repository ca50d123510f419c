"""Laws of the inputs alone, for a scene whose corrections only mimic a missing drive.

A great inertia or a cancelled spring predicts any smooth motion one row ahead. So does a law of the
state that it moves. While those are open, the true drive has little to gain.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from unmodeled._discover.grammar.expression import Expression
from unmodeled._discover.grammar.memories import LAG
from unmodeled._discover.grammar.shapes import SHAPES, SQUARE
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.scoring.samples import Samples
from unmodeled._discover.search.candidate import Candidate
from unmodeled._discover.vocabulary.survey import MOST_NEIGHBOURS

_TIMES = 6
_ONSETS = [form for form in SHAPES if form.name in ("step", "excess", "saturation")]


def may_lack_a_drive(now: Candidate) -> bool:
    """Whether the scene has joints, and an input that drives none."""
    return bool(now.vocabulary.free_inputs and now.vocabulary.joints())


def as_stated(bare: Candidate) -> Candidate:
    """With no correction open to it."""
    return replace(bare, setup=replace(bare.setup, corrected=False))


def driven_slots(now: Candidate) -> Iterator[Slot]:
    used = {term.effect for term in now.structure.laws}
    for slot in now.vocabulary.slots:
        if slot.effect.vector or slot.still_at_first:
            yield slot
        elif slot.effect in used or slot.effect.kind not in ("parameter", "report"):
            given = [x for x in slot.signals if all(s.quantity == "input" for s in x.signals)]
            hidden = [*_through_a_state(given[:MOST_NEIGHBOURS], now.samples)]
            yield replace(slot, signals=given, own=[], elements=[], carriers=[], compounds=hidden)


def _through_a_state(
    inputs: Sequence[Expression], samples: Samples
) -> Iterator[tuple[Expression, Expression, Sequence[Sequence[float]]]]:
    """Hammerstein-Wiener laws. No edit of one part leads there, since each needs the others."""
    for x in inputs:
        reach = samples.range(x)
        for inner, seconds in product([x, *[SQUARE(x)] * reach.graded], reach.times(_TIMES)[1:]):
            state = LAG(inner, at=[seconds])
            for form in _ONSETS:
                if starts := samples.starts(form, state):
                    yield (law := form(state, at=starts[0])), law, starts
