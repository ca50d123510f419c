"""Bodies that are carried along, as by a belt, a platter or a current.

A stiff drag holds such a body at the speed of what carries it. Its force is then a small
difference of large parts, which no linear model shows. But its velocity shows the stream itself.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from unmodeled._discover.edits.allowed_terms import leaders
from unmodeled._discover.from_rest.impulses import GRAVITY
from unmodeled._discover.from_rest.prior import is_from_outside
from unmodeled._discover.from_rest.run import RunCandidate
from unmodeled._discover.grammar import geometry as g
from unmodeled._discover.grammar.expression import Expression
from unmodeled._discover.grammar.shapes import ABOVE, BELOW
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.grammar.structure import Structure, Term, price
from unmodeled._discover.scoring.samples import Samples
from unmodeled._discover.vocabulary.survey import Survey

_EXPLAINED, _A_NAT, _MOST = 0.45, 0.004, 8
"""The share of the velocity that a stream must explain, what its price takes off that, and how
many are tried."""
_GRIPS, _FASTER = (2.0, 6.0), (1.0, 1.4)
"""How soon a body takes up a stream's speed, in rates a row, and how far a tether may lag."""


def streams(followed: RunCandidate) -> Iterator[Structure]:
    """From a run that keeps to its logs. Each stream comes with several strengths of drag."""
    samples = followed.samples
    slots = (s for s in followed.vocabulary.slots if s.effect.kind == "push")
    found = [each for s in slots if is_from_outside(s.effect) for each in _fitted(s, samples)]
    friction = min((v for n, v in followed.kept.items() if n.endswith(".friction")), default=0.0)
    for term in leaders((each for each in found if each[0] > _EXPLAINED), _MOST):
        assert term.effect.subject
        mass = float(samples.of(Survey.part(term.effect.subject, "mass")).min())
        stream = next(part for part in term.tunable if part.head is g.STREAM)
        (way,), (flow,) = stream.arguments, stream.values
        for grip, faster in product(np.divide(_GRIPS, samples.times[0]), _FASTER):
            slip = friction * GRAVITY / grip / samples.range(g.LENGTH(way)).high
            own = g.STREAM(way, at=[faster * flow + np.copysign(slip, flow)])
            yield Structure({term.replaced({stream: own}): float(grip) * mass})


def _fitted(slot: Slot, samples: Samples) -> Iterator[tuple[float, Term]]:
    """Along each direction, always or while an input is on, and everywhere or in one region."""
    subject = slot.effect.subject
    velocity = next(x for x in slot.directions if x.reads("velocity") and not x.arguments)
    speeds, regions = samples.on(subject, velocity)[:, 0], [*_regions(slot, samples)]
    within = np.array([samples.on(subject, x)[0] if x else 1 + 0 * speeds[0] for x in regions])
    keys = [x.key if x else "" for x in regions]
    ways = [x for x in (*slot.directions, *slot.lengths) if not (x.tunable or x.reads("velocity"))]
    for switch in (None, *(x for x in slot.signals if x.reads("input") and not x.arguments)):
        on = samples.on(subject, switch)[0] if switch else within[0]
        if not (total := (speeds[:, on != 0] ** 2).sum()):
            continue
        x, y, _ = speeds @ on
        for way in (*ways, g.LEVEL_AXIS(at=[np.arctan2(y, x)])):
            along = samples.on(subject, way)[:, 0]
            products, squares = (along * speeds).sum(axis=0), (along**2).sum(axis=0)
            sizes = within @ (squares * (on != 0)) + 1e-300
            shares = (within @ (products * (on != 0))) ** 2 / sizes / total
            flows = within @ products / sizes  # A tethered body is late, but it goes as far.
            # A region may only mark where a body has got to, so the best of each form is tried.
            best = {keys[at]: at for at in np.argsort(shares, kind="stable").tolist()}
            for at in sorted(best.values()):
                slip = g.TOWARD(velocity, g.STREAM(way, at=[flows[at]]))
                term = Term(slot.effect, slip).with_factors([*filter(None, (switch, regions[at]))])
                yield float(shares[at]) - _A_NAT * price([term]), term


def _regions(slot: Slot, samples: Samples) -> Iterator[Expression | None]:
    """Everywhere, on a mark, and then each side of some level of a place, near a mark first."""
    yield None
    places = [x for x in slot.own if not x.reads("velocity")]
    yield from (x for x in places if not samples.range(x).graded)
    for x in sorted(places, key=lambda x: x.head is not g.LENGTH):
        for form, level in product((BELOW, ABOVE), samples.range(x).levels):
            yield form(x, at=[level])
