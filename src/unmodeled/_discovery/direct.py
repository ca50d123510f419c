"""A search by simulation alone, for forces that act where contact hides them from the screen.

A body that topples, rocks or tumbles shows the screen nothing. So each input is tried as a push in
each direction. The best is given every common limit at once, since the loss is too rough to find
them one by one, and then loses those that it can do without.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from unmodeled._discovery.grammar.directions import Direction
from unmodeled._discovery.grammar.effects import Push
from unmodeled._discovery.grammar.memory import Lag
from unmodeled._discovery.grammar.part import Evaluation, Part
from unmodeled._discovery.grammar.shapes import Fade
from unmodeled._discovery.grammar.signals import Distance, Facing, Input, Signal
from unmodeled._discovery.grammar.subjects import One
from unmodeled._discovery.grammar.term import Sketch, Term
from unmodeled._discovery.judge import Judge
from unmodeled._discovery.vocabulary import Slot
from unmodeled._discovery.writer import write
from unmodeled._inference.optimise import roam

_SHARES_OF_THE_WEIGHT = np.array([0.08, 0.15, 0.25, 0.4, 0.65, 1.1, 1.8])
_MOST_PUSHES = 16


def search_directly(judge: Judge, slots: Sequence[Slot], rng: np.random.Generator) -> None:
    assert judge.trace is not None
    at = Evaluation(judge.trace, {})
    pushes = [(slot, term) for slot in slots for term in _pushes(slot)][:_MOST_PUSHES]
    tried = [(*_scan(judge, term, at), slot, term) for slot, term in pushes]
    if not tried:
        return
    left, force, slot, term = min(
        tried, key=lambda each: each[0] + 0.15 * Sketch((each[3],)).complexity
    )
    if left > 0.7:
        return
    others = judge.best.sketches
    candidate = judge.sketch_out(
        {**others, "direct": _limited(slot, term, force, at)}, _doubted(judge, term, at)
    )
    if candidate is None:
        return
    candidate = replace(candidate, fit=roam(candidate.fit, rng, rounds=9, reach=0.45))
    if judge.hear(candidate):
        corrected = {n: v for n, v in judge.best.fit.values.items() if n in judge.setup.engine}
        found = judge.best.sketches["direct"]
        rivals = [
            t
            for share, _, _, t in tried
            if t != term and share < left + 0.1 and t.factors == term.factors
        ]
        for sketch in (*_redirected(found, rivals), *_simpler(found, at)):
            if not judge.setup.budget.exhausted:
                simpler = judge.sketch_out({**others, "direct": sketch}, corrected)
                if simpler and judge.hear(simpler):
                    break


def _pushes(slot: Slot) -> Iterator[Term]:
    if isinstance(slot.effect, Push) and slot.effect.against is None:
        for cause in (cause for cause in slot.causes if isinstance(cause, Input)):
            for way in slot.directions:
                if way and _is_steady(way, slot):
                    yield Term(slot.effect, way, (cause,))


def _is_steady(way: Direction, slot: Slot) -> bool:
    own = getattr(way, "of", None) == getattr(slot.effect, "on", None)
    return way.has_unit_length and not (way.tunable or way.follows_motion or own)


def _scan(judge: Judge, term: Term, at: Evaluation) -> tuple[float, float]:
    """The share of the error that a push leaves at its best size, and that size.

    Each object in each log picks its own size, so only the direction and the timing are judged.
    """
    setup, push = judge.setup, term.effect
    assert isinstance(push, Push)
    weight = 9.81 * float(push.on.read(at, "mass").mean())
    sizes = weight / np.abs(at(term.factors[0])).max() * _SHARES_OF_THE_WEIGHT
    sizes = np.concatenate([[0], sizes, -sizes])
    draft = write(judge.base, [Sketch((term,), {}, {term: np.ones(1)})], judge.trace)
    replay = setup.replay(draft.program)
    values = {name: np.full(len(sizes), v) for name, v in {**judge.standing, **setup.fixed}.items()}
    values[draft.names[0][term][0]] = sizes
    trials = [(values, np.zeros((len(sizes), len(spread)))) for spread in replay.spreads]
    costs = []
    for episode, own, errors in zip(
        setup.data.episodes, setup.data.rows_of, replay.errors(trials), strict=True
    ):
        z = errors / setup.data.noise[own, None, None]
        by_channel = np.nansum(np.maximum(np.abs(z) - 3, 0), axis=1)
        targets = np.array([channel.target for channel in episode.channels])
        costs += [by_channel[targets == target].sum(axis=0) for target in dict.fromkeys(targets)]
    table = np.array(costs)
    choices = [np.flatnonzero(sizes * sign >= 0) for sign in (1, -1)]
    side = min(choices, key=lambda columns: table[:, columns].min(axis=1).sum())
    best = table[:, side].argmin(axis=1)
    helped = table[:, 0] - table[:, side].min(axis=1)
    if not helped.sum() > 0:
        return 1.0, 0.0
    size = np.exp(np.average(np.log(np.abs(sizes[side][best]) + 1e-300), weights=helped))
    return float(1 - helped.sum() / table[:, 0].sum()), float(size * np.sign(sizes[side][-1]))


def _limited(slot: Slot, term: Term, force: float, at: Evaluation) -> Sketch:
    """A push that lags its input, fades with distance and depends on how squarely it is met."""
    lag = Lag(term.factors[0])
    factors: list[Signal] = [lag]
    settings: dict[Part, tuple[float, ...]] = {lag: (max(at.trace.seconds / 20, 2 * at.trace.dt),)}
    places = [
        s for s in slot.states if isinstance(s, Distance) and getattr(s.to, "what", "") == "site"
    ]
    sources = [part for part in term.parts if isinstance(part, One)]
    if places := sorted(places, key=lambda distance: distance.to not in sources):
        factors.append(fade := Fade(places[0]))
        settings[fade] = (1.5 * float(np.median(at(places[0]))),)
        force *= 2
    factors += [s for s in slot.states if isinstance(s, Facing) and s.way == term.direction][:1]
    whole = term.with_factors(factors)
    return Sketch((whole,), settings, {whole: np.array([force])})


def _doubted(judge: Judge, term: Term, at: Evaluation) -> dict[str, float]:
    """Whether a push topples a body or slides it turns on its friction and its own mass."""
    engine, bodies = judge.setup.engine, [body._body for body in term.effect.on.handles(at)]  # type: ignore[attr-defined]
    own = {name: p for name, p in judge.setup.adjustable.items() if p.doubted and p.body in bodies}
    names = [name for name in own if name.endswith(".friction")]
    if len(bodies) > 1:
        names += [
            n
            for n, p in engine.items()
            if n.endswith(".mass") and p.body in bodies and not p.members
        ]
    return {name: engine[name].prior.value for name in names}


def _redirected(sketch: Sketch, rivals: Sequence[Term]) -> Iterator[Sketch]:
    (term,) = sketch.terms
    for rival in rivals[:1]:
        factors = [
            replace(f, way=rival.direction) if isinstance(f, Facing) else f for f in term.factors
        ]
        other = replace(term, direction=rival.direction).with_factors(factors)
        yield Sketch((other,), sketch.settings, {other: sketch.coefficients[term]})


def _simpler(sketch: Sketch, at: Evaluation) -> Iterator[Sketch]:
    """The sketch without each of its limits in turn."""
    (term,) = sketch.terms
    for factor in term.factors:
        rest, scale = term.without(factor), float(np.mean(at.under(sketch.settings)(factor)))
        if isinstance(factor, Lag):
            rest, scale = rest.with_factors([*rest.factors, factor.x]), 1.0
        elif isinstance(factor, Facing):
            scale = 1.0
        settings = {part: sketch.settings[part] for part in rest.tunable}
        yield Sketch((rest,), settings, {rest: sketch.coefficients[term] * scale})
