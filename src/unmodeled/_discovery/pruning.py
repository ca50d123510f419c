"""Simpler forms of the engine's favourite, which need no word from the screen."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from unmodeled._discovery import sensors
from unmodeled._discovery.grammar.effects import Command
from unmodeled._discovery.grammar.faults import Late, Sluggish
from unmodeled._discovery.grammar.memory import Delayed, Lag
from unmodeled._discovery.grammar.part import Evaluation, Part
from unmodeled._discovery.grammar.shapes import Deficit, Offset
from unmodeled._discovery.grammar.subjects import Bodies
from unmodeled._discovery.grammar.term import Sketch, Term
from unmodeled._discovery.judge import Judge
from unmodeled._discovery.trace import Trace
from unmodeled._discovery.vocabulary.survey import input_of
from unmodeled._inference.linear import Linearised, Steps

_UNFELT = 0.04
_LOOSE = 0.2
"""A coefficient that is known no better than this share of itself may be dispensable."""


def prune(judge: Judge) -> bool:
    """Try the best candidate without each term that it barely needs."""
    before = judge.best
    if not before.laws or before.fit.misfit.failed or judge.setup.budget.exhausted:
        return False
    judge.pruned.add(before.laws)
    linear = Linearised(before.fit, Steps.first(before.fit))
    curvature = linear.information()[0] + np.diag(linear.precision)
    # Masses stay as they are, or every force would seem loose.
    kept = [i for i, p in enumerate(before.fit.problem.free) if not p.name.endswith(".mass")]
    sizes = np.sqrt(np.abs(np.diag(np.linalg.pinv(curvature[np.ix_(kept, kept)]))))
    sd = {before.fit.problem.free[i].name: size for i, size in zip(kept, sizes, strict=True)}
    # Far from the noise, any odd term may be there only to fit a quirk.
    quirk = 0 if before.fit.misfit.near.all() or len(before.laws) < 2 else _LOOSE
    doubts = [
        (
            min((sd.get(name, 0) for name in _strengths(term, names)), default=0)
            + quirk * (Sketch((term,)).oddity > 0),
            topic,
            term,
        )
        for topic, sketch, names in zip(
            before.topics, before.draft.sketches, before.draft.names, strict=True
        )
        for term in sketch.laws
    ]
    for doubt, topic, term in sorted(doubts, key=lambda each: -each[0])[:3]:
        sketches = judge.best.sketches
        if doubt > _LOOSE and term in sketches.get(topic, Sketch()).terms:
            if (attempt := (judge.best.laws, term)) in judge.pruned:
                continue
            judge.pruned.add(attempt)
            fewer = {**sketches, topic: _changed(sketches[topic], {term: None})}
            if candidate := judge.sketch_out(fewer, again=True):
                judge.hear(candidate)
    return judge.best is not before


def tidy(judge: Judge) -> None:
    """What a search that ran out of work has left undone."""
    sensors.without_faults(judge)
    while judge.best.laws not in judge.pruned and prune(judge):
        pass
    for simplified in (_of_one_body, _without_offsets):
        for topic, sketch in judge.best.sketches.items():
            if judge.trace and (simpler := simplified(sketch, judge.trace)) is not sketch:
                judge.hear_all([{**judge.best.sketches, topic: simpler}], most=1, again=True)


def _without_offsets(sketch: Sketch, trace: Trace) -> Sketch:
    """With each constant that is next to nothing left out."""
    at = Evaluation(trace, sketch.settings)
    for part, (value, *_) in sketch.settings.items():
        if isinstance(part, Offset) and abs(value) < _UNFELT * np.ptp(at(part.x)):
            sign = -1 if isinstance(part, Deficit) else 1
            signed = {
                t: c * sign if part in t.factors else c for t, c in sketch.coefficients.items()
            }
            return _changed(replace(sketch, coefficients=signed), {part: part.x})
    return sketch


def _of_one_body(sketch: Sketch, trace: Trace) -> Sketch:
    """Terms with a strength for each body, of which only one is felt, as laws of that body."""
    coefficients, settings = dict(sketch.coefficients), dict(sketch.settings)
    for term in (term for term in sketch.laws if term.separate):
        sizes, kind = np.abs(coefficients[term]), getattr(term.effect, "on", None)
        if type(kind) is Bodies and np.sort(sizes)[-2] < _UNFELT * sizes.max():
            one = Bodies((kind.handles(Evaluation(trace, {}))[sizes.argmax()].name,))
            own = coefficients.pop(term)[[sizes.argmax()]]
            coefficients[replace(term.swapping(kind, one), separate=0)] = own
            settings |= {part.swapping(kind, one): settings[part] for part in term.tunable}
    if coefficients.keys() == sketch.coefficients.keys():
        return sketch
    used = {part: settings[part] for term in coefficients for part in term.tunable}
    return Sketch(tuple(coefficients), used, coefficients)


def _strengths(term: Term, names: Mapping[Part, Sequence[str]]) -> Sequence[str]:
    """The parameters that say how much a term does. A changed command has only its knobs."""
    knobs = term.tunable if isinstance(term.effect, Command) else ()
    return [name for part in (term, *knobs) for name in names.get(part, ())]


def blame_the_sensors(judge: Judge) -> bool:
    """Inputs that all act late are more simply one sensor that reports late."""
    sketches, data = judge.best.sketches, judge.setup.data
    delays = [
        v[0] for s in sketches.values() for p, v in s.settings.items() if isinstance(p, Delayed)
    ]
    if len(delays) < 2 and (not delays or judge.best.white):
        return False
    prompt = {topic: _changed(s, dict(_without_delays(s))) for topic, s in sketches.items()}
    seconds = round(max(episode.log.seconds for episode in data.episodes), 3)
    fault = Late(tuple(channel.name for channel in data.measured), "", seconds)
    known = prompt.get(sensors.TOPIC, Sketch())
    prompt[sensors.TOPIC] = sensors.with_fault(known, fault, float(np.median(delays)))
    return Term(fault) not in known.terms and judge.hear_all([prompt], most=1)


def blame_the_actuators(judge: Judge) -> None:
    """Sensors that are all late may be an actuator that is. Only a log's first moments can tell."""
    sketches, data = judge.best.sketches, judge.setup.data
    faults = sketches.pop(sensors.TOPIC, Sketch()).settings
    driven = [c for c in data.channels if c.role == "input" and c.source]
    if len(faults) != 1 or len(driven) != 1:
        return
    ((fault, knob),), signal = faults.items(), input_of(data.scenes[0], driven[0])
    if isinstance(fault, Late) and len(fault.channels) == len(data.measured):
        late = Lag(signal) if isinstance(fault, Sluggish) else Delayed(signal)
        term = Term(Command(signal, driven[0].key), None, (late,))
        if not any(other.effect == term.effect for other in judge.best.laws):
            own = Sketch((term,), {late: knob}, {term: np.ones(1)})
            judge.hear_all([{**sketches, "(actuator)": own}], most=1)


def has_delays(sketch: Sketch) -> bool:
    return any(isinstance(part, Delayed) for part in sketch.settings)


def _without_delays(sketch: Sketch) -> Iterator[tuple[Part, Part | None]]:
    for term in sketch.terms:
        if isinstance(term.effect, Command) and isinstance(term.factors[0], Delayed):
            yield term, None
    yield from ((part, part.x) for part in sketch.settings if isinstance(part, Delayed))


def _changed(sketch: Sketch, changes: Mapping[Part, Part | None]) -> Sketch:
    """With some terms left out, and some parts swapped for others."""
    coefficients = {t: c for t, c in sketch.coefficients.items() if changes.get(t, t) is not None}
    settings = dict(sketch.settings)
    for old, new in ((old, new) for old, new in changes.items() if new is not None):
        coefficients = {term.swapping(old, new): c for term, c in coefficients.items()}
        settings = {part.swapping(old, new): value for part, value in settings.items()}
    used = {part for term in coefficients for part in term.tunable}
    settings = {part: value for part, value in settings.items() if part in used}
    return replace(
        sketch, terms=tuple(coefficients), settings=settings, coefficients=coefficients, misfit=0.0
    )
