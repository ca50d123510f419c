"""A real spring, stop or cable also damps, and only where it acts."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from unmodeled._discovery.grammar.directions import Away, Heading
from unmodeled._discovery.grammar.effects import Effect, Push
from unmodeled._discovery.grammar.shapes import DeadZone, Engaged, Excess
from unmodeled._discovery.grammar.signals import Difference, Signal, State
from unmodeled._discovery.grammar.spatial import Distance, Receding
from unmodeled._discovery.grammar.term import Sketch, Term
from unmodeled._discovery.vocabulary.slot import Slot


def dampers(sketch: Sketch, slots: Mapping[Effect, Slot]) -> Iterator[Term]:
    """For each term that begins at a threshold of a length, one in the rate of that length."""
    for term in (term for term in sketch.laws if term.effect.scaled):
        for factor in term.factors:
            for hinge in (part for part in factor.parts if isinstance(part, Excess | DeadZone)):
                rate, rest = _rate_of(hinge.x), term.without(factor)
                if isinstance(rate, Receding):
                    if not isinstance(term.effect, Push) or term.effect.against:
                        continue
                    rest = replace(rest, direction=Heading(Away(rate.of, rate.place)))
                elif rate is None or rate not in (
                    *slots[term.effect].states,
                    *slots[term.effect].plain,
                ):
                    continue
                for gate in (Engaged(hinge), factor):
                    damper = rest.with_factors([*rest.factors, gate, rate])
                    if damper not in sketch.terms:
                        yield damper


def _rate_of(length: Signal) -> Signal | None:
    if isinstance(length, Distance):
        return Receding(length.of, length.to)
    if isinstance(length, Difference) and (a := _rate_of(length.a)) and (b := _rate_of(length.b)):
        return Difference(a, b)
    if isinstance(length, State) and length.attribute == "pos":
        return State(length.of, "vel", f"{length.unit}/s")
    return None
