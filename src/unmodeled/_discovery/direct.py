"""A search by simulation alone, for forces that act where contact hides them from the screen.

A body that topples, rocks or tumbles shows the screen nothing. So each input is tried as a push in
each direction. The best is given every common limit at once, since the loss is too rough to find
them one by one, and then loses those that it can do without.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from unmodeled._discovery.candidate import Candidate
from unmodeled._discovery.cloud import home_in
from unmodeled._discovery.grammar.directions import Direction
from unmodeled._discovery.grammar.effects import Push
from unmodeled._discovery.grammar.memory import Lag
from unmodeled._discovery.grammar.part import Evaluation, Part
from unmodeled._discovery.grammar.shapes import Fade
from unmodeled._discovery.grammar.signals import Input, Signal
from unmodeled._discovery.grammar.spatial import Distance, Facing
from unmodeled._discovery.grammar.subjects import One
from unmodeled._discovery.grammar.term import Sketch, Term
from unmodeled._discovery.judge import Judge
from unmodeled._discovery.vocabulary.slot import Slot
from unmodeled._discovery.writer import write
from unmodeled._inference.problem import Fit

_SHARES_OF_THE_WEIGHT = np.array([0.08, 0.15, 0.25, 0.4, 0.65, 1.1, 1.8])
_MOST_PUSHES, _MOST_LEFT = 16, 0.7
_TOPIC = "direct"
# In fewer logs other values stand in for a limit too easily, and the model then fails elsewhere.
_LOGS_TO_RULE_OUT_A_LIMIT, _HANDICAP = 3, 3.0
_HOPELESS = -25.0  # nats behind, which no last polish makes up


def search_directly(judge: Judge, slots: Sequence[Slot], rng: np.random.Generator) -> None:
    assert judge.trace is not None
    at, others, budget = Evaluation(judge.trace, {}), judge.best.sketches, judge.setup.budget
    won = False
    for sketch, corrected in _first_guesses(judge, slots, at):
        if won:
            sketch, corrected = _redirected(judge.best.sketches[_TOPIC], sketch), _corrected(judge)
        if candidate := judge.sketch_out({**others, _TOPIC: sketch}, corrected):
            won |= _hear(judge, candidate, rng, as_a_rival=won)
        if budget.exhausted:
            return
    for kind in (Facing, Fade, Lag) if won else ():
        # A lag or a fade that is not there can shrink to nothing, but a facing factor cannot.
        if budget.exhausted or (_has_few_logs(judge) and kind is not Facing):
            break
        sketch = _without(judge.best.sketches[_TOPIC], kind, at)
        if simpler := judge.sketch_out({**others, _TOPIC: sketch}, _corrected(judge)):
            _hear(judge, simpler, rng, as_a_rival=True)


def _first_guesses(
    judge: Judge, slots: Sequence[Slot], at: Evaluation
) -> Iterator[tuple[Sketch, dict[str, float]]]:
    """The most promising push in its likeliest directions, plainest first, with what it doubts."""
    pushes = [(slot, term) for slot in slots for term in _pushes(slot)][:_MOST_PUSHES]
    tried = [(*_scan(judge, term, at), slot, term) for slot, term in pushes]
    tried.sort(key=lambda each: each[0] + 0.15 * Sketch((each[3],)).complexity)
    if not tried or tried[0][0] > _MOST_LEFT:
        return
    least, _, first_slot, first = tried[0]
    rivals = [
        (force, term)
        for left, force, slot, term in tried
        if left < least + 0.1 and slot is first_slot and term.factors == first.factors
    ]
    for force, term in sorted(rivals[:2], key=lambda each: Sketch((each[1],)).complexity):
        yield _limited(first_slot, term, force, at), _doubted(judge, term, at)


def _hear(
    judge: Judge, candidate: Candidate, rng: np.random.Generator, *, as_a_rival: bool
) -> bool:
    """A rival begins near the push that was found, and on few logs must clearly fit better."""
    fit, complexity = candidate.fit, candidate.complexity
    if as_a_rival:
        fit = Fit.at(fit.problem, fit.point, judge.best.fit.starts)
    fit = home_in(fit, rng, from_afar=not as_a_rival)
    strict = as_a_rival and _has_few_logs(judge)
    charged = judge.best.complexity + _HANDICAP if strict else complexity
    heard = replace(candidate, fit=fit, complexity=charged)
    if as_a_rival and heard.lead_over(judge.best) < _HOPELESS:
        return False
    if won := judge.hear(heard):
        judge.best = replace(judge.best, complexity=complexity)
    return won


def _has_few_logs(judge: Judge) -> bool:
    return len(judge.setup.data.episodes) < _LOGS_TO_RULE_OUT_A_LIMIT


def _corrected(judge: Judge) -> dict[str, float]:
    return {n: v for n, v in judge.best.fit.values.items() if n in judge.setup.engine}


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


def _redirected(found: Sketch, rival: Sketch) -> Sketch:
    """The push that was found, with its limits and values, in the rival's direction."""
    (old,), (other,) = found.terms, rival.terms
    assert other.direction
    factors = [replace(f, way=other.direction) if isinstance(f, Facing) else f for f in old.factors]
    new = replace(old, direction=other.direction).with_factors(factors)
    size = np.abs(found.coefficients[old]) * np.sign(rival.coefficients[other])
    return Sketch((new,), found.settings, {new: size})


def _without(sketch: Sketch, kind: type, at: Evaluation) -> Sketch:
    """The sketch less its limit of one kind, if it has one."""
    (term,) = sketch.terms
    for factor in (factor for factor in term.factors if type(factor) is kind):
        rest, scale = term.without(factor), 1.0
        if isinstance(factor, Lag):
            rest = rest.with_factors([*rest.factors, factor.x])
        elif isinstance(factor, Fade):
            scale = float(np.mean(at.under(sketch.settings)(factor)))
        settings = {part: sketch.settings[part] for part in rest.tunable}
        return Sketch((rest,), settings, {rest: sketch.coefficients[term] * scale})
    return sketch
