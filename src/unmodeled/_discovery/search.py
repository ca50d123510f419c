"""The search for what is missing: screen thousands of sketches, and let the engine judge a few."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum

import numpy as np

from unmodeled._discovery import sensors
from unmodeled._discovery.direct import search_directly
from unmodeled._discovery.drives import try_the_usual_faults
from unmodeled._discovery.grammar.custom import custom_shapes
from unmodeled._discovery.grammar.effects import Turn
from unmodeled._discovery.grammar.faults import Fault
from unmodeled._discovery.grammar.term import Sketch
from unmodeled._discovery.hearings import gives_a_better_guide, hear_the_beams
from unmodeled._discovery.judge import Judge
from unmodeled._discovery.lateness import suspect_late_readings
from unmodeled._discovery.pruning import blame_the_actuators, tidy
from unmodeled._discovery.screening import (
    WORK_OF_A_SCREEN,
    beams_for,
    glance,
    screen,
)
from unmodeled._discovery.sharing import share_laws
from unmodeled._discovery.sticking import try_parting_welds, try_welds
from unmodeled._discovery.track import Tracked, track
from unmodeled._discovery.vocabulary.slot import Topic
from unmodeled._discovery.vocabulary.survey import Survey
from unmodeled._discovery.vocabulary.topics import find_topics
from unmodeled._discovery.write_up import Verdict, written_up
from unmodeled._inference.calibrate import Setup, is_chaotic, with_motion_known
from unmodeled._inference.disturbance import only_one_log_is_far
from unmodeled._inference.problem import Fit
from unmodeled._logs.log import EULER, QUATERNION
from unmodeled._physics.parameter import Parameter

_ROUNDS, _IDLE_ROUNDS = 4, 3
_SHARE_THAT_SUGGESTS_A_FAULT = (0.65, 0.2)
"""Before any force has been looked for, and after."""
_PROMISE_AMID_CHAOS = 2.0
_MOSTLY_HIDDEN = 0.4
_WORK_OF_TIDYING = 5.0


class _Outcome(Enum):
    """Of a round: whether to track again at once, if need be, or never."""

    GUIDED, ORDERLY, FINAL = range(3)


def search(setup: Setup, calibrated: Fit, rng: np.random.Generator) -> Verdict:
    """The best fit of the calibrated program with whatever mechanisms earn their place."""
    moving = np.array([channel.role != "reading" for channel in setup.data.measured])
    white, whole = calibrated.misfit.white, calibrated.problem.replay.windows_per_log == 1
    if moving.any() and white[moving].all() and not white.all() and whole:
        verdict = _search(*with_motion_known(setup, calibrated), rng)
        replay, values = verdict.fit.problem.replay, verdict.fit.values
        return replace(
            verdict, fit=setup.start(replay.program, setup.corrected(calibrated), values)
        )
    return _search(setup, calibrated, rng)


def _search(setup: Setup, calibrated: Fit, rng: np.random.Generator) -> Verdict:
    judge = Judge(setup, calibrated.problem.replay.program, calibrated)
    judge.standing = _trusted(setup, calibrated)
    try_the_usual_faults(judge)
    if sensors.suspect_sensors(judge, _SHARE_THAT_SUGGESTS_A_FAULT[0]):
        judge.standing = _standing(judge)
    timed, idle = setup.budget.seconds is not None, 0
    for turn in itertools.count() if timed else range(_ROUNDS):
        if judge.best.white or setup.budget.exhausted or idle == _IDLE_ROUNDS:
            break
        before = judge.best
        hasty = turn < _ROUNDS - 2 and setup.budget.left > 3 * WORK_OF_A_SCREEN
        outcome = _round(judge, calibrated, 1 + turn * timed, rng, hasty=hasty)
        if outcome is _Outcome.GUIDED:
            judge.standing = _standing(judge)
            continue
        if judge.best is not before:
            sensors.without_faults(judge)
        sensors.suspect_sensors(judge, _SHARE_THAT_SUGGESTS_A_FAULT[1])
        misread = any(isinstance(term.effect, Fault) for term in judge.best.laws ^ before.laws)
        idle, values = idle + 1 if judge.best is before else 0, _standing(judge)
        if turn == 0 and idle:
            values = {} if judge.standing else calibrated.values
        far = not judge.best.fit.misfit.near.all() and setup.budget.left > WORK_OF_A_SCREEN
        # Tracking again is worth it only if the scene or the logs now look different.
        far = far and outcome is _Outcome.ORDERLY and not only_one_log_is_far(judge.best.fit)
        if not (timed or misread or (far and _differ(values, judge.standing))):
            break
        judge.standing = values
    if judge.survey:
        share_laws(judge, judge.survey, find_topics(judge.survey, custom_shapes(judge.base)))
    setup.budget.allow(_WORK_OF_TIDYING)
    tidy(judge)
    blame_the_actuators(judge)
    return written_up(judge)


def _standing(judge: Judge) -> dict[str, float]:
    known = {*judge.setup.engine, *judge.base.parameters} - judge.setup.fixed.keys()
    return {name: value for name, value in judge.best.fit.values.items() if name in known}


def _differ(a: Mapping[str, float], b: Mapping[str, float]) -> bool:
    return a.keys() != b.keys() or any(abs(a[n] - b[n]) > 0.15 * abs(a[n]) for n in a)


def _trusted(setup: Setup, calibrated: Fit) -> dict[str, float]:
    """Calibrated values are worth building on if they explained most of the scene's error."""
    bare = setup.start(calibrated.problem.replay.program).misfit
    if calibrated.misfit.failed:
        return {}
    explained = bare.failed or (calibrated.misfit.deviations < 0.4 * bare.deviations).any()
    values = calibrated.values if explained else {}
    # Giving each object its own value is the cheapest way to mimic a force that is missing.
    for kind, parameter in setup.engine.items():
        if parameter.members and all(
            m in values and m not in setup.freed for m in parameter.members
        ):
            values[kind] = float(np.mean([values.pop(member) for member in parameter.members]))
    return values


def _round(
    judge: Judge, calibrated: Fit, effort: int, rng: np.random.Generator, *, hasty: bool
) -> _Outcome:
    """Track, screen and judge. A `hasty` round ends as soon as the logs can be tracked better."""
    setup, budget = judge.setup, judge.setup.budget
    white = dict(
        zip((c.key for c in setup.data.measured), judge.best.fit.misfit.white, strict=True)
    )
    moves = any(not white[c.key] for c in setup.data.measured if c.role != "reading")
    apart = {*judge.standing, *setup.fixed, *setup.freed}
    priors: dict[str, Parameter] = {
        name: setup.engine[name].prior
        for kind, p in setup.adjustable.items()
        for name in (p.members if apart.intersection(p.members) else [kind])
        if moves and ".solref." not in name and name not in setup.fixed
    }
    priors |= {p.name: p for p in calibrated.problem.free if p.name in judge.base.parameters}
    budget.say("looking for what is missing")
    values = {**judge.standing, **judge.best.fit.problem.fixed}
    data = sensors.undone(setup.data, judge.best.sketches.get(sensors.TOPIC, Sketch()))
    tracked = track(
        calibrated.problem.replay, data, values, list(priors.values()), judge.closest.fit
    )
    if tracked is None:
        return _Outcome.FINAL
    judge.survey = survey = Survey(tracked)
    topics = [
        topic
        for topic in find_topics(survey, custom_shapes(judge.base))
        if (
            moves
            if topic.moves
            else not all(white[tracked.targets.channels[c].key] for c in topic.channels)
        )
    ]
    turned = [white[c.key] for c in setup.data.measured if c.part in (*EULER, *QUATERNION)]
    if turned and all(turned) and not any(isinstance(t.effect, Turn) for t in judge.best.laws):
        angles = [i for i, c in enumerate(tracked.targets.channels) if c.part in QUATERNION]
        # A fluid damps both spin and travel, so even well-explained angles say how thick it is.
        options = tracked.trace.scene.model.opt
        angles *= not (options.viscosity or options.density)
        topics = [topic.without(Turn, angles) for topic in topics]
    if moves and _by_simulation(judge, tracked, survey, topics[0] if topics else None, rng):
        topics = [topic for topic in topics if not topic.moves]
    chaotic = moves and (_tumbles(tracked) or is_chaotic(judge.best.fit))
    persistent = effort > 1 or not (chaotic or any(t.effect.scaled for t in judge.best.laws))
    beams = beams_for(judge, tracked, topics, priors, values)
    glance(judge, beams, effort)
    suspect_late_readings(judge, beams)
    screen(judge, beams, effort, brief=chaotic or only_one_log_is_far(judge.best.fit))
    # On a jagged loss any candidate may win by luck, so the screen must vouch for a law.
    if "" in beams and beams[""][0].promise < _PROMISE_AMID_CHAOS and chaotic:
        judge.hear_all([{**judge.best.sketches, "": beams.pop("")[0].lawless}], most=1)
    budget.say("testing candidates in the engine")
    if moves and tracked.meetings:
        try_parting_welds(judge, survey, beams[""][0] if "" in beams else None)
    judge.screened = {name: group[0].shortlist() for name, group in beams.items()}
    if hasty and not chaotic and "" in beams and gives_a_better_guide(judge, beams[""][0]):
        return _Outcome.GUIDED
    hear_the_beams(judge, beams, effort, rng, persistent=persistent)
    return _Outcome.FINAL if chaotic else _Outcome.ORDERLY


def _tumbles(tracked: Tracked) -> bool:
    """Whether there are loose bodies, and contact hides much of their motion from the screen."""
    scene = tracked.trace.scene
    loose = any(scene.free_joint(body) is not None for body in range(1, scene.model.nbody))
    return loose and tracked.hidden > _MOSTLY_HIDDEN


def _by_simulation(
    judge: Judge,
    tracked: Tracked,
    survey: Survey,
    topic: Topic | None,
    rng: np.random.Generator,
) -> bool:
    """Try what only the engine can judge, and say whether that has all but explained the motion."""
    before, data = judge.best, judge.setup.data
    try_welds(judge, survey)
    welded = judge.best
    if topic and topic.moves and _tumbles(tracked) and not judge.best.white:
        search_directly(judge, topic.slots, rng)
    if judge.best is before:
        return False
    # The screen would track without what was just found, and so could only imitate it.
    judge.standing = _standing(judge)
    if judge.best is welded:
        return bool(judge.best.fit.misfit.near.all())
    moving = [channel.role != "reading" for channel in data.measured]
    left, all_of_it = (
        c.fit.misfit.squares.sum(axis=0)[moving] / data.noise[moving] ** 2
        for c in (judge.best, before)
    )
    return bool(left.sum() < 0.1 * all_of_it.sum())
