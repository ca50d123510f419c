"""Which of the screen's sketches the engine hears, and in what order."""

from collections.abc import Mapping, Sequence

import numpy as np

from unmodeled._discovery.beam import Beam
from unmodeled._discovery.candidate import Candidate
from unmodeled._discovery.grammar.effects import Leak
from unmodeled._discovery.grammar.term import Sketch
from unmodeled._discovery.judge import Judge
from unmodeled._discovery.pruning import blame_the_sensors, has_delays, prune
from unmodeled._discovery.screening import (
    closest,
)
from unmodeled._inference.disturbance import only_one_log_is_far

_EDITS, _IDLE_EDITS, _CONTENDERS = 6, 2, 16
_WORK_OF_PERSISTING = 20.0
_POORLY_TRACKED, _BETTER_GUIDE = 1.5, 4.0
_ADRIFT, _ASTRAY, _ALMOST = 15.0, 5.0, 2.0
"""Squared errors, in units of noise: beyond any change of form, beyond most, and small enough."""


def gives_a_better_guide(judge: Judge, beam: Beam) -> bool:
    """Whether the favourite is far from right, yet will let the logs be tracked much better."""
    misread = any(isinstance(term.effect, Leak) for term in beam.favourite.laws)
    if beam.error < _POORLY_TRACKED and not misread:
        return False
    before = judge.closest.fit.misfit.beyond_noise
    sketches = {**judge.best.sketches, beam.topic.name: beam.favourite}
    judge.hear_all([sketches], most=1)
    return _ALMOST < judge.closest.fit.misfit.beyond_noise < before / _BETTER_GUIDE


def hear_the_beams(
    judge: Judge,
    beams: Mapping[str, Sequence[Beam]],
    effort: int,
    rng: np.random.Generator,
    *,
    persistent: bool,
) -> None:
    """A `persistent` hearing sends the screen back to work if its favourite proves far off."""
    leaders = {name: closest(group).shortlist()[0] for name, group in beams.items()}
    # Topics feed each other, so each one's candidates are judged beside the others' best.
    if len(beams) > 1:
        plain = {name: group[0].plainest() for name, group in beams.items()}
        judge.hear_all([{**judge.best.sketches, **each} for each in (plain, leaders)], most=2)
    # A late sensor makes every input seem late, and all else that the screen says is then bent.
    if len(beams) == 1 and has_delays(knee := closest(*beams.values()).best(8)):
        judge.hear_all([{**judge.best.sketches, **dict.fromkeys(beams, knee)}], most=1)
        if blame_the_sensors(judge):
            prune(judge)
            return
    for name, group in beams.items():
        _hear_a_topic(judge, name, group, leaders, effort, rng, persistent=persistent)
    idle = 0
    for _ in range(_EDITS):
        before = judge.best
        if blame_the_sensors(judge):
            prune(judge)
            return
        if before.fit.misfit.near.all() and len(before.laws) > 2:
            prune(judge)
        edited = [_edit(judge, name, group) for name, group in beams.items()]
        far = judge.best.fit.misfit.beyond_noise > _ADRIFT
        idle += (not _has_advanced(before, judge.best)) * (1 + far)
        if (not any(edited) or idle >= _IDLE_EDITS) and not prune(judge):
            break
        if idle > _IDLE_EDITS:
            break
    judge.appeal(rng)


def _hear_a_topic(
    judge: Judge,
    name: str,
    group: Sequence[Beam],
    leaders: Mapping[str, Sketch],
    effort: int,
    rng: np.random.Generator,
    *,
    persistent: bool,
) -> None:
    def hear(sketches: Sequence[Sketch], most: int, *, again: bool = False) -> None:
        others = {**leaders, **judge.best.sketches}
        options = [{**others, name: sketch} for sketch in sketches]
        judge.hear_all(options, most=most * effort, again=again)

    def explained() -> bool:
        return bool(judge.best.fit.misfit.white[_measured(judge, beam)].all())

    def left() -> float:
        return judge.best.fit.misfit.beyond_noise_in(_measured(judge, beam))

    beam, budget = closest(group), judge.setup.budget
    hear([beam.favourite], 1)
    if beam.at_the_noise and not explained():
        judge.polish(rng)
    # What the screen could not see, such as when a body starts to slide, a rollout shows.
    # Another form is likelier to be what it lacks than another term is.
    if left() < (_ADRIFT if beam.at_the_noise else _ALMOST) and not explained():
        hear(beam.contenders(_CONTENDERS * effort), 4)
        judge.appeal(rng)
    adrift = left() > (_ASTRAY if beam.at_the_noise else _ALMOST)
    if adrift and persistent and not only_one_log_is_far(judge.best.fit):
        beam.doubted = True
        work = min(effort * _WORK_OF_PERSISTING, 0.6 * budget.left / len(leaders))
        beam.persist(work, 1 + effort)
    hear([sketch for each in group for sketch in each.shortlist()], 4)
    # Where nothing reaches the noise, the simplest linear law always gets its say.
    if not judge.best.fit.misfit.near.all():
        hear([beam.thriftiest()], 1, again=True)


def _measured(judge: Judge, beam: Beam) -> list[bool]:
    """A mask of the measured channels that a beam speaks of."""
    keys = {beam.screen.tracked.targets.channels[c].key for c in beam.topic.channels}
    moves = beam.topic.moves
    return [c.role != "reading" if moves else c.key in keys for c in judge.setup.data.measured]


def _has_advanced(before: Candidate, after: Candidate) -> bool:
    left, was = (candidate.fit.misfit.beyond_noise for candidate in (after, before))
    return left < 0.75 * was or after.complexity < before.complexity - 0.5


def _edit(judge: Judge, name: str, beams: Sequence[Beam]) -> bool:
    """Try the neighbours of the engine's favourite, which the screen may have passed over."""
    sketches = judge.best.sketches
    if name not in sketches or judge.setup.budget.exhausted:
        return False
    for beam in beams:
        if beam.speaks_of(current := sketches[name]):
            room = judge.best.complexity - current.complexity
            heard = [candidate.laws for candidate in judge.heard]
            near = [s for s in beam.edits(current, heard) if judge.could_win(room + s.complexity)]
            return judge.hear_all([{**sketches, name: sketch} for sketch in near], most=4)
    return False
