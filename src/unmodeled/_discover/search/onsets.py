"""Readings that step once some conditions have lasted for a while, and may so step back.

No part of such a law helps without the others, and a linear model sees no slope in its timing. So
first the onsets are found, and then the gates whose time together tells them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from unmodeled._discover.grammar.expression import Expression
from unmodeled._discover.grammar.memories import TOTAL
from unmodeled._discover.grammar.shapes import ABOVE, BELOW, EITHER, PRODUCT, STEP
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.grammar.structure import Structure, Term
from unmodeled._discover.scoring.responses import named_ports
from unmodeled._discover.scoring.samples import SampleLayout, Samples
from unmodeled._discover.search.candidate import Candidate
from unmodeled._discover.search.causes import OF_A_MISS, Gates, Timing, conditions
from unmodeled._discover.vocabulary import Vocabulary
from unmodeled._estimate.budget import Budget
from unmodeled._estimate.episodes.rest import Steps, steps_in
from unmodeled._estimate.fitting.shooting import horizons, shot
from unmodeled._types import Array

_PROPOSED, _MOST_CAUSES = 2, 3
_ROWS_OF_AN_ALARM, _AN_ALARM = 8, 2.0
"""The second is the misses that a false alarm counts for. A miss may have another cause."""


def onsets(now: Candidate) -> Iterator[Structure]:
    """The present structure, with such a law in the place of all others of one reading."""
    data, structure = now.setup.data, now.structure
    orders = {c.key: 0 for c in now.open_kinds if c in data.stepped}
    slots = Vocabulary(now.samples, {**structure.orders, **orders}).slots if orders else []
    taken = set[str]()
    for slot in (s for s in slots[::-1] if s.effect.kind == "report" and not s.effect.changes):
        keys = [own[0][0][0].name for own in named_ports(now.samples, slot.effect)]
        if not orders.keys() & keys or taken & {*keys}:
            continue
        taken |= {*keys}
        kept = {
            term: value
            for term, value in structure.coefficients.items()
            if term.corrects or not _acts_on(term, keys, now.samples)
        }
        for terms in _laws(now, slot, keys):
            yield Structure(kept | terms, {**structure.orders, **dict.fromkeys(keys, 0)})


def cost_of_its_steps(now: Candidate) -> float:
    """In nats: its price, and the series whose steps it misses or makes up in a free run.

    Few rows may follow a step, and one close call may spoil many, so rows are no measure.
    """
    data, misfit = now.setup.data, shot(now.fit, horizons(now.fit)[-1]).misfit
    if misfit.failed:
        return np.inf
    rises = np.array([data.stepped[c].high - data.stepped[c].low for c in data.measured])
    cost = now.structure.price
    for errors in misfit.observer.split(np.nan_to_num(misfit.errors) / rises):
        early, late = ((own > 0.5).sum(axis=0) > _ROWS_OF_AN_ALARM for own in (errors, -errors))
        cost += OF_A_MISS * (_AN_ALARM * early.sum() + (late | (errors[-1] < -0.5)).sum())
    return float(cost)


def _acts_on(term: Term, keys: Sequence[str], samples: Samples) -> bool:
    ports = (port for own in named_ports(samples, term.effect) for port, _ in own[0])
    return any(port.name in keys for port in ports)


def _laws(now: Candidate, slot: Slot, keys: Sequence[str]) -> Iterator[dict[Term, float]]:
    """`keys` has the channel of each object in each section."""
    samples, observer, data = now.samples, now.fit.observer, now.setup.data
    layout, columns = samples.layout(slot.effect.subject), [c.key for c in data.measured]
    rows = (s.rows for s, own in zip(observer.sections, layout.objects, strict=True) for _ in own)
    table = np.concatenate([own.measured for own in observer.own_rows])
    values = [table[own, columns.index(key)] for own, key in zip(rows, keys, strict=True)]
    edges = np.append(np.flatnonzero(layout.since == 0), len(layout.rows))
    noise, row = data.noise[columns.index(keys[0])], samples.times[0]
    steps = steps_in(np.split(np.hstack(values), edges[1:-1]), noise, may_fall=True)
    if not (steps and (gates := Gates.of(slot, now)).each):
        return

    def causes(rise: Array) -> Iterator[tuple[float, Expression, Array]]:
        """Each with its cost, and the series that it misses."""
        if not rise.any():
            return
        timing = Timing(steps, rise, edges, layout)
        for cost, chosen in conditions(gates, timing, observer.budget)[:_PROPOSED]:
            holds = gates.holds[[*chosen]].prod(axis=0)
            (dwell,) = timing.costs(holds[None])[1]
            lasted, soon = (
                TOTAL(reduce(PRODUCT, (gates.each[at] for at in chosen))),
                dwell - row / 2,
            )
            ramp = [steps.rows * row / 2] * bool(steps.rows)
            yield (
                cost,
                (STEP if ramp else ABOVE)(lasted, at=[soon, *ramp]),
                timing.missed(holds, dwell),
            )

    rise = steps.high - steps.low
    whole = bool(not slot.effect.unit and abs(rise - 1) < noise / 2)
    level = {Term(slot.effect): steps.low} if abs(steps.low) > noise / 2 else {}
    shapes = list[Expression]()
    for _, shape, missed in causes(steps.onsets >= 0):
        further = _MOST_CAUSES - 1 if not shapes else 0
        shapes.append(shape)
        for _ in range(further):
            cost, other, left = next(causes(missed), (np.inf, shape, missed))
            if cost > OF_A_MISS * missed.sum() / 2 or (left == missed).all():
                break
            shapes.append(shape := EITHER(shape, other))
            missed = left
    end = _end(steps, gates, shapes[0], edges, layout, observer.budget) if shapes else None
    if (steps.falls >= 0).any():  # It may rather be up for just as long as its cause lasts.
        for shape in shapes[:1]:
            term = Term(slot.effect, None, shape.arguments[0].arguments, held=whole)
            yield {term: 1.0 if whole else rise} | level
    for shape in shapes:
        lasts = [BELOW(TOTAL(PRODUCT(end[0], shape)), at=[end[1]])] if end else []
        term = Term(slot.effect, None, (shape, *lasts), held=whole)
        yield {term: 1.0 if whole else rise} | level


def _end(
    steps: Steps,
    gates: Gates,
    onset: Expression,
    edges: Array,
    layout: SampleLayout,
    budget: Budget,
) -> tuple[Expression, float] | None:
    """For a step that may be used up: what does that, and in how many seconds."""
    if not (falls := steps.falls >= 0).any():
        return None
    firsts = np.where(steps.onsets >= 0, edges[:-1] + steps.onsets, edges[1:])
    is_up = np.arange(edges[-1]) >= np.repeat(firsts, np.diff(edges))
    gates = replace(gates.favouring_the_faces_of(onset), holds=gates.holds * is_up)
    timing = Timing(steps._replace(onsets=steps.falls), falls, edges, layout)
    for _, chosen in conditions(gates, timing, budget)[:1]:
        (dwell,) = timing.costs(gates.holds[[*chosen]].prod(axis=0)[None])[1]
        return reduce(PRODUCT, (gates.each[at] for at in chosen)), float(dwell)
    return None
