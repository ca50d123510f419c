"""Dry friction and drag, everywhere or on a patch of ground such as a mat.

They differ most as a body stops, which no linear model foresees, so they are found by runs. A patch
is a region that runs enter just before they leave their logs.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from unmodeled._discover.codegen.naming import causes
from unmodeled._discover.from_rest.impulses import STUCK
from unmodeled._discover.from_rest.prior import is_from_outside, price_of
from unmodeled._discover.from_rest.run import RunCandidate
from unmodeled._discover.grammar.expression import Expression
from unmodeled._discover.grammar.shapes import ABOVE, BELOW
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.grammar.structure import Structure, Term
from unmodeled._discover.vocabulary.survey import Survey
from unmodeled._estimate.fitting.likelihood import softened
from unmodeled._logs.log import POSITION

_LEVELS, _REGIONS = 40, 3
"""The thresholds that are scanned for each signal, and the regions that are then run."""
_OF_A_FORGIVEN_ROW, _AT_STAKE = 1.0, 3.0
"""In nats: what a region pays for each row after its entry, and the least that it must gain."""
_SHIFTS = -0.02, -0.01, 0.0, 0.01, 0.02
"""Of a known edge, as shares of its signal's range."""
_ROWS_EARLIER, _ROWS_TO_STOP = (-6, -2, 1, 4, 8, 14), (5, 11, 25, 60)
"""A miss takes some rows to outgrow the noise, so the edge lies before the place where it shows."""


class _Region(NamedTuple):
    """`nats` are at stake after it is entered, at `speed`. `levels` are tried for its edge."""

    nats: float
    inside: Expression
    levels: list[float]
    speed: float


def with_a_patch(now: RunCandidate) -> Iterator[RunCandidate]:
    """Dry friction in the likeliest regions, and a drag in the best of those. None is refitted."""
    for slot in now.vocabulary.slots:
        if not ((heading := slot.effect.heading) and is_from_outside(slot.effect)):
            continue
        terms = {Term(slot.effect, heading, (r.inside,)): r for r in _regions(now, slot, heading)}
        merits = {term: terms[term].nats - _price(now, term) for term in terms}
        ranked = sorted((t for t in terms if terms[t].nats > _AT_STAKE), key=lambda t: -merits[t])
        # Two signals may be one and the same along these runs.
        distinct = {tuple(np.round(terms[t].levels, 4)): t for t in ranked[::-1]}.values()
        tried = [term for term in ranked if term in distinct][:_REGIONS]
        runs = {run: term for term in tried if (run := _swept(now, term, terms[term]))}
        yield from runs
        if runs:
            best = runs[max(runs, key=lambda run: run.lead(now))]
            drag = replace(best, direction=heading.arguments[0])
            yield from filter(None, [_swept(now, drag, terms[best])])


def as_dry_and_viscous(now: RunCandidate) -> Iterator[RunCandidate]:
    """With the usual pair in the place of whatever resists everywhere, for as much work."""
    for effect in dict.fromkeys(term.effect for term in now.structure.laws if term.effect.heading):
        assert effect.heading
        pair = [Term(effect, way) for way in (effect.heading, effect.heading.arguments[0])]
        own = [t for t in now.structure.laws if replace(t, factors=()) in pair]
        own = [term for term in own if not _edges(term)]
        work = sum(now.structure.coefficients[term] * _work(now, term) for term in own)
        if work < 0 and {*own} != {*pair}:
            rest = {t: value for t, value in now.structure.coefficients.items() if t not in own}
            both = replace(
                now.structure, coefficients=rest | {t: work / 2 / _work(now, t) for t in pair}
            )
            yield from filter(None, [now.begun(both, now.kept)])


def _edges(term: Term) -> list[Expression]:
    return [x for x in term.factors if x.head in (ABOVE, BELOW) and x.reads("position")]


def _work(now: RunCandidate, term: Term) -> float:
    assert term.effect.heading
    parts = (*term.expressions, term.effect.heading.arguments[0])
    return float(reduce(np.multiply, (now.samples.on(term.effect.subject, x) for x in parts)).sum())


def exchanged(now: RunCandidate) -> Iterator[RunCandidate]:
    """With dry friction or a drag in the place of whatever else acts on a patch."""
    for term in now.structure.laws:
        heading, edges = term.effect.heading, _edges(term)
        ways = [heading, heading.arguments[0]] if heading else []
        if heading and len(edges) == 1 and not causes([term]):
            (edge,), rest = edges, {**now.structure.coefficients}
            del rest[term]
            speeds = np.linalg.norm(now.samples.of(heading.arguments[0]), axis=0)
            inside = now.samples.on(term.effect.subject, edge) > 0
            span = now.samples.range(edge.arguments[0]).span
            levels = [edge.values[0] + share * span for share in _SHIFTS]
            region = _Region(0, edge, levels, float(speeds[inside].max(initial=STUCK)))
            for other in (Term(term.effect, way, (edge,)) for way in ways):
                if other.key not in (each.key for each in now.structure):
                    yield from filter(None, [_swept(now, other, region, rest)])


def _price(now: RunCandidate, term: Term) -> float:
    more = Structure({**now.structure.coefficients, term: -1.0})
    return price_of(more, now.setup) - price_of(now.structure, now.setup)


def _regions(now: RunCandidate, slot: Slot, heading: Expression) -> Iterator[_Region]:
    """For each side of each signal of place, with the level that best parts good rows from bad."""
    samples, misfit, subject = now.samples, now.fit.misfit, slot.effect.subject
    placed = [channel.part in POSITION for channel in now.setup.data.measured]
    squares = (softened(misfit.z[:, placed]) ** 2).max(axis=1, initial=0) / 2
    layout = samples.layout(subject)
    stakes = misfit.worth.max() * (squares - np.log1p(squares) - _OF_A_FORGIVEN_ROW)[layout.rows]
    speeds = np.linalg.norm(samples.on(subject, heading.arguments[0])[:, 0], axis=0)
    runs = np.split(np.arange(len(stakes)), np.flatnonzero(layout.intervals == 0)[1:])
    signals = [x for x in (*slot.own, *slot.places) if x.reads("position")]
    for x, (form, sign) in product(signals, ((BELOW, -1), (ABOVE, 1))):
        if not (samples.range(x).graded and (levels := samples.range(x).thresholds(_LEVELS))):
            continue
        values = samples.on(subject, x)[0]
        entered = [np.maximum.accumulate(sign * (values[r] - np.c_[levels]) > 0, 1) for r in runs]
        gains = np.array([own @ stakes[rows] for own, rows in zip(entered, runs, strict=True)])
        at = int(gains.sum(axis=0).argmax())
        worst = int(gains[:, at].argmax())
        before = runs[worst].take(
            entered[worst][at].argmax() - np.array(_ROWS_EARLIER), mode="clip"
        )
        if (speed := float(speeds[before].max())) > STUCK:
            edges = np.unique(values[before]).tolist()
            yield _Region(gains[:, at].sum(), form(x, at=[levels[at]]), edges, speed)


def _swept(
    now: RunCandidate, term: Term, region: _Region, others: Mapping[Term, float] | None = None
) -> RunCandidate | None:
    """With the best of some edges and strengths, beside its present terms or `others`."""
    others = now.structure.coefficients if others is None else others
    assert term.effect.subject
    mass = float(now.samples.of(Survey.part(term.effect.subject, "mass")).min())
    # A drag takes two time constants to do about what dry friction does in stopping a body.
    scale = mass * (region.speed if term.direction == term.effect.heading else 2.0)
    sizes = scale / now.samples.times[0] / np.array(_ROWS_TO_STOP)
    tries = [*product(sizes.tolist(), region.levels)]

    def tuned(level: float) -> Term:
        return term.retuned({region.inside: (level,)})

    def begun(size: float, level: float) -> RunCandidate | None:
        coefficients = {**others, tuned(level): -size}
        return now.begun(replace(now.structure, coefficients=coefficients), now.kept)

    if not (run := begun(*tries[0])):
        return None
    first, fit = tuned(tries[0][1]), run.fit
    names = [run.draft.coefficients[first][0], *run.draft.constants[first.factors[0]]]
    points = [fit.problem.axis(fit.values | dict(zip(names, own, strict=True))) for own in tries]
    return begun(*tries[int(now.fit.misfit.costs(fit.errors(np.array(points))).argmin())])
