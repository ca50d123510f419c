"""A reading that follows from the motion, and is reported late."""

from collections.abc import Mapping

import numpy as np

from unmodeled._discovery import sensors
from unmodeled._discovery.beam import Beam
from unmodeled._discovery.grammar.faults import Late
from unmodeled._discovery.grammar.term import Sketch, Term
from unmodeled._discovery.judge import Judge

_SAMPLES = (1, 2, 3, 4.5, 6.5, 9, 13)
_LEAST_CUT, _BEYOND_NOISE = 1.5, 1.3


def suspect_late_readings(judge: Judge, beams: Mapping[str, list[Beam]]) -> None:
    """Where a delay wins, the topic is left with one beam that allows for it."""
    data = judge.setup.data
    seconds = round(max(episode.log.seconds for episode in data.episodes), 3)
    known = judge.best.sketches.get(sensors.TOPIC, Sketch())
    for name, group in beams.items():
        if min(beam.error for beam in group) < _BEYOND_NOISE:
            continue
        for beam in [beam for beam in group if beam.screen.direct]:
            channels = beam.screen.tracked.targets.channels
            fault = Late(tuple(channels[c].name for c in beam.topic.channels), "", seconds)
            if Term(fault) not in known.terms and (found := _best_delay(beam)):
                late = sensors.with_fault(known, fault, found[0])
                sketches = {**judge.best.sketches, name: found[1], sensors.TOPIC: late}
                if judge.hear_all([sketches], most=1):
                    fitted = judge.best.sketches
                    (delay,) = fitted[sensors.TOPIC].settings[fault]
                    group[:] = [Beam(beam.screen.late(delay), beam.topic, fitted[name])]
                    return


def _best_delay(beam: Beam) -> tuple[float, Sketch] | None:
    """The delay at which a linear law fits best, if a short search then does far better."""
    screen, topic = beam.screen, beam.topic
    plain = [Term(slot.effect, None, (s,)) for slot in topic.slots for s in slot.states]
    plain = [term for term in plain if not term.tunable] + [Term(topic.slots[0].effect)]
    delays = [0.0, *(n * screen.at.trace.dt for n in _SAMPLES)]
    misfits = [screen.late(delay).fit(plain, {}).misfit for delay in delays]
    if not (delay := delays[int(np.argmin(misfits))]):
        return None
    late = Beam(screen.late(delay), topic)
    late.search(1.5)
    return (delay, late.favourite) if late.error * _LEAST_CUT < beam.error else None
