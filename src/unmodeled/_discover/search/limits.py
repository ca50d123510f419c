"""Limits of readings, as where a tank runs over or a slide meets its stop.

No sum of rates makes one, since it takes away whatever would carry the reading further.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from unmodeled._discover.codegen.identifiers import literal
from unmodeled._discover.grammar.expression import Constant, Expression, Form, Signal
from unmodeled._discover.grammar.structure import Effect, Port, Structure, Term
from unmodeled._discover.search.candidate import Candidate
from unmodeled._types import Array

_SIDES = {
    1: Form("ceiling", "np.minimum({x}, {highest})", (Constant("highest", "level"),), "x"),
    -1: Form("floor", "np.maximum({x}, {lowest})", (Constant("lowest", "level"),), "x"),
}
_SIGMAS, _DENSER, _PRICE = 6.0, 3.0, 6.0
"""The width of a pile of rows, how many times fewer lie next to it, and a limit's price in nats."""


def limits(now: Candidate) -> Iterator[Structure]:
    """Where rows pile up at an end of a reading's range. Patches may have stood in, and may go."""
    data, structure = now.setup.data, now.structure
    known = {term.key for term in structure.events}
    rates = {s.effect.ports: s for s in now.vocabulary.slots if s.effect.kind == "rate"}
    series = data.by_channel([episode.measured for episode in data.episodes])
    for channel, own, noise in zip(data.measured, series, data.noise, strict=True):
        slot = rates.get(((Port("rate", literal(channel.key)), 1),))
        if not slot or not structure.laws or slot.still_at_first:
            continue
        new: dict[Term, float] = {}
        for side, form in _SIDES.items():
            level = _pile([side * values[np.isfinite(values)] for _, values in own], noise)
            if level is not None:
                term = _limit(slot.effect, slot.own[0], form, side * level)
                new |= {term: 1.0} if term.key not in known else {}
        for terms in (structure.coefficients, _unpatched(structure, slot.effect)) if new else ():
            yield replace(structure, coefficients={**terms, **new})


def _pile(logs: Sequence[Array], noise: float) -> float | None:
    """The level at which rows gather at the top, not counting those in which a log waits there."""
    top, width = max(values.max(initial=-np.inf) for values in logs), _SIGMAS * noise
    later = np.concatenate([x[np.maximum.accumulate(x < top - 2 * width)] for x in logs])
    pile, beside = later[later > top - width], np.sum(np.abs(later - top + 1.5 * width) < width / 2)
    return float(np.median(pile)) if len(pile) > max(1, _DENSER * beside) else None


def _limit(rate: Effect, reading: Expression, form: Form, level: float) -> Term:
    assert rate.subject and isinstance(reading.head, Signal)
    effect = Effect(
        form.name,
        reading.unit,
        rate.subject,
        ((Port("limit", rate.ports[0][0].name), 1),),
        (f"{rate.subject.names[0]}.set({{value}})",),
        rate.name,
        rate.words,
        price=_PRICE,
    )
    return Term(effect, None, (form(replace(reading.head, arrived=True)(), at=[level]),), held=True)


def _unpatched(structure: Structure, rate: Effect) -> dict[Term, float]:
    """With no reading in what drives that rate, and no fitted shape of one beside that."""
    terms: dict[Term, float] = {}
    for term, value in sorted(structure.coefficients.items(), key=lambda pair: len(pair[0].parts)):
        drives = [x for x in term.factors if not x.reads("reading")]
        if term.effect == rate and drives:
            terms.setdefault(term.with_factors(drives), value)
        elif term.effect != rate or not term.tunable:
            terms[term] = value
    return terms
