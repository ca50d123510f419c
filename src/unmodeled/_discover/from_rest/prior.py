"""Which laws a few short runs of bodies in contact may be taken to show, and at what price."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unmodeled._discover.codegen.naming import causes
from unmodeled._discover.edits import Moves
from unmodeled._discover.from_rest.tether import RATE
from unmodeled._discover.grammar.expression import Expression
from unmodeled._discover.grammar.geometry import LENGTH
from unmodeled._discover.grammar.memories import LAG, MEMORIES
from unmodeled._discover.grammar.shapes import BELOW, SHAPES
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.grammar.structure import Effect, Structure, Term, price
from unmodeled._discover.scoring.regression import Regression
from unmodeled._discover.scoring.samples import Samples
from unmodeled._discover.scoring.sparse import library
from unmodeled._discover.vocabulary.survey import Survey
from unmodeled._estimate.fitting.setup import Setup

RARE = {form.name for form in (*SHAPES, *MEMORIES) if not form.common} - {"band", "ramp"}
RARE |= {"wave", "sine", "resonance", "relay", "cube", "integral", "latch", "breakaway"}
"""Such logs cannot tell these forms from plainer ones."""
_FADING = ("Gaussian", "decay", "ramp", "shortfall", "offset")
_LEAST_TURN, _RULED_OUT = 0.3, 1e3
_DEARER, _OF_A_LAW, _FOR_A_SWITCH = 1.4, 10.0, 5.0
"""Chatter lets a new term gain by luck, so prices are raised by a factor, and by some nats."""
_OF_A_ONE_WAY_DRAG = 5.0
_OF_A_SIBLING, _FOR_A_FIRST = 5.0, 16.0
"""One law for a further switch, and what a first law is spared where a tether hides its worth."""


def price_of(structure: Structure, setup: Setup) -> float:
    """A force that a switch turns on is likelier than one that is always there."""
    firsts = dict[object, Term]()
    for term in structure.laws:
        others = frozenset(x for x in term.factors if x.arguments or not _is_an_input(x))
        alike = _is_switched(term) and len(others) == len(term.factors) - 1
        firsts.setdefault((term.effect, term.direction, others) if alike else term, term)
    resisted = {(t.effect, t.direction) for t in structure.laws if not _is_local(t)}
    dry = {t.effect for t in structure.laws if t.direction == t.effect.heading and not t.factors}
    new = (
        t
        for t in firsts.values()
        if not (_is_local(t) and (t.effect, t.direction) in resisted)
        and not (t.effect in dry and _is_viscous(t))
    )
    each = (_OF_A_LAW - _FOR_A_SWITCH * _is_switched(term) for term in new)
    siblings = _OF_A_SIBLING * (len(structure.laws) - len(firsts))
    spared = _FOR_A_FIRST * (RATE in setup.fixed and bool(firsts))
    askew = _OF_A_ONE_WAY_DRAG * sum(map(_is_a_one_way_drag, structure.laws))
    return _DEARER * price([*firsts.values()]) + sum(each) + siblings + askew - spared


def laws_without_an_input(structure: Structure) -> set[object]:
    """The outlines of its laws that no input turns on."""
    return {term.outline for term in structure.laws if not _is_switched(term)}


def _is_a_one_way_drag(term: Term) -> bool:
    """Where a body only ever went one way, it fits as well as one against the velocity."""
    fixed = term.direction and not term.direction.reads("velocity")
    return bool(fixed and _with_speed(term) and not _is_switched(term))


def _is_viscous(term: Term) -> bool:
    """Beside dry friction, that is hardly a new law."""
    heading = term.effect.heading
    return bool(heading and term.direction == heading.arguments[0] and not term.factors)


def _is_local(term: Term) -> bool:
    """Whether it acts only near a mark. A law that is stronger there is hardly a new one."""
    marked = (x for x in term.factors if x.head is BELOW and x.arguments[0].head is LENGTH)
    return any(not x.arguments[0].tunable for x in marked)


def _is_an_input(x: Expression) -> bool:
    return all(signal.quantity == "input" for signal in x.signals)


def _is_switched(term: Term) -> bool:
    return term.effect.vector and any(not name.endswith("as_measured") for name in causes([term]))


def first_terms(slots: Sequence[Slot], samples: Samples) -> list[Term]:
    """For a sparse regression: drags, and forces that one input turns on."""
    terms = [term for term in library(slots, samples) if term.effect.vector]
    switched = (t for t in terms if len(t.factors) == 1 and _is_switched(t) and not t.tunable)
    return [*switched, *(term for term in terms if not term.factors and _with_speed(term))]


def steady(slot: Slot, samples: Samples) -> Slot:
    """A sliding body chatters, so its spin and its slight turns would only mark where it moves."""

    def chatters(x: Expression) -> bool:
        own = [s.code for s in x.signals if any("sim.bod" in each.code for each in s.subjects)]
        if any(code.endswith("axis") for code in own):
            turns = np.ptp(samples.of(x), axis=-1).max() > _LEAST_TURN
            return not turns or any(code.endswith("vel") for code in own)
        return any(signal.code.endswith(("spin", "time")) for signal in x.signals)

    def kept(given: Sequence[Expression]) -> list[Expression]:
        return [x for x in given if not chatters(x)]

    if slot.effect.kind == "turn":
        return replace(slot, elements=[])
    return replace(
        slot, signals=kept(slot.signals), directions=kept(slot.directions), elements=[], prompt=True
    )


def usual(slots: Sequence[Slot], structure: Structure) -> list[Slot]:
    """Forces from outside, alike on all bodies of a kind, with no direction or place to guess."""
    effects, parts = {t.effect for t in structure}, {p.key for t in structure for p in t.parts}
    return [
        replace(
            slot,
            directions=[
                x for x in slot.directions if not (x.tunable or _turns(x)) or x.key in parts
            ],
            places=[x for x in slot.places if x.key in parts],
            lengths={x: y for x, y in slot.lengths.items() if not x.tunable or x.key in parts},
        )
        for slot in slots
        if slot.effect in effects or is_from_outside(slot.effect)
    ]


def _turns(direction: Expression) -> bool:
    """With the body, as its own thrust would."""
    return any(s.code.endswith("axis") and s.subjects[0].loops for s in direction.signals)


def is_from_outside(effect: Effect) -> bool:
    return (
        effect.vector and len(effect.ports) == 1 and bool(effect.subject and effect.subject.loops)
    )


def has_a_cause(term: Term) -> bool:
    """A switch, a body's own motion, or some place that it points to or is felt near."""
    placed = any(s.code.endswith(".pos") for x in term.expressions for s in x.signals)
    local = term.factors and not term.direction
    return bool(_is_switched(term) or _with_speed(term) or placed or local)


def _with_speed(term: Term) -> list[Expression]:
    return [x for x in term.expressions if x.reads("velocity")]


class CausedMoves(Moves):
    """A tether starts every motion itself, so a force with no cause would fit as well as any."""

    def admits(self, term: Term) -> bool:
        return super().admits(term) and has_a_cause(term)


class PassiveRegression(Regression):
    """A force that grows with a body's speed must resist it, or it would only repeat the log."""

    def _price(self, structure: Structure) -> float:
        drives = any(self._feeds(term, structure.coefficients[term]) for term in structure.laws)
        lags = (part for term in structure.laws for part in term.tunable if part.head is LAG)
        hasty = sum(lag.values[0] < self.model.samples.times[0] for lag in lags)
        return price_of(structure, self.model.setup) + _RULED_OUT * (drives + hasty)

    def _feeds(self, term: Term, coefficient: float) -> bool:
        subject, way, parts = term.effect.subject, term.direction, _with_speed(term)
        if not (subject and way) or way.tunable or len(term.effect.ports) > 1:
            return False
        if all(x.head.name in _FADING for x in parts):
            return False
        moving = Survey.part(subject, "vel" if term.effect.kind == "push" else "spin")
        power = self.model.gains(term) * self.model.samples.on(subject, moving)
        return bool(coefficient * power.sum() > 0)
