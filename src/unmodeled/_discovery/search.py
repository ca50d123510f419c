"""The search for what is missing: screen thousands of sketches, and let the engine judge a few."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from unmodeled._discovery.beam import Beam
from unmodeled._discovery.direct import search_directly
from unmodeled._discovery.grammar.term import Sketch, Term
from unmodeled._discovery.judge import Judge
from unmodeled._discovery.regression import Regression
from unmodeled._discovery.track import Tracked, track
from unmodeled._discovery.vocabulary import Topic, Vocabulary
from unmodeled._discovery.writer import write
from unmodeled._inference.calibrate import Setup, without_idle_corrections
from unmodeled._inference.problem import Fit
from unmodeled._physics.parameter import Parameter
from unmodeled._physics.program import Program

_ROUNDS, _EDITS = 2, 6
_WORK_OF_A_SCREEN = 6.0
_FEWEST_ROWS = 6
_MOSTLY_HIDDEN = 0.4


def search(setup: Setup, calibrated: Fit, rng: np.random.Generator) -> Fit:
    """The best fit of the calibrated program with whatever mechanisms earn their place."""
    judge = Judge(setup, calibrated.problem.replay.program, calibrated)
    judge.standing = _trusted(setup, calibrated)
    for turn in range(_ROUNDS):
        if judge.best.white or setup.budget.exhausted:
            break
        before = judge.best
        _round(judge, calibrated, rng)
        # Tracking again is worth it only around other values of the engine's parameters.
        values = {
            n: v
            for n, v in judge.best.fit.values.items()
            if n in setup.engine or n in judge.standing
        }
        if turn == 0 and judge.best is before:
            values = {} if judge.standing else calibrated.values
        if values.keys() == judge.standing.keys():
            break
        judge.standing = values
    return _written_up(judge)


def _trusted(setup: Setup, calibrated: Fit) -> dict[str, float]:
    """Calibrated values are worth building on if they explained most of the scene's error."""
    bare = setup.start(calibrated.problem.replay.program).misfit
    if calibrated.misfit.failed:
        return {}
    explained = bare.failed or (calibrated.misfit.deviations < 0.4 * bare.deviations).any()
    return calibrated.values if explained else {}


def _round(judge: Judge, calibrated: Fit, rng: np.random.Generator) -> None:
    setup, budget = judge.setup, judge.setup.budget
    white = dict(
        zip((c.key for c in setup.data.measured), judge.best.fit.misfit.white, strict=True)
    )
    moves = any(not white[c.key] for c in setup.data.measured if c.role != "reading")
    priors: dict[str, Parameter] = {
        name: p.prior for name, p in setup.adjustable.items() if moves and ".solref." not in name
    }
    priors |= {n: p for n, p in judge.base.parameters.items() if n not in setup.fixed}
    budget.say("looking for what is missing")
    values = {**judge.standing, **setup.fixed}
    if (tracked := track(calibrated, values, list(priors.values()))) is None:
        return
    judge.trace, vocabulary = tracked.trace, Vocabulary(tracked)
    topics = [
        topic
        for topic in vocabulary.topics()
        if (
            moves
            if topic.moves
            else not all(white[tracked.targets.channels[c].key] for c in topic.channels)
        )
    ]
    if moves and _by_simulation(judge, tracked, vocabulary, topics[0] if topics else None, rng):
        topics = [topic for topic in topics if not topic.moves]
    beams = _screen(setup, tracked, topics, priors, values)
    budget.say("testing candidates in the engine")
    leaders = {
        name: min(group, key=lambda b: b.excess).shortlist()[0] for name, group in beams.items()
    }
    # Topics feed each other, so each one's candidates are judged beside the others' best.
    if len(beams) > 1:
        plain = {name: group[0].plainest() for name, group in beams.items()}
        judge.hear_all([{**judge.best.sketches, **each} for each in (plain, leaders)], most=2)
    for name, group in beams.items():
        others = {**leaders, **judge.best.sketches}
        judge.hear_all([{**others, name: s} for beam in group for s in beam.shortlist()], most=6)
    for _ in range(_EDITS):
        if not judge.best.white and judge.best.draft.program.mechanisms:
            judge.sharpen()
        if not any([_edit(judge, name, group) for name, group in beams.items()]):
            break


def _by_simulation(
    judge: Judge,
    tracked: Tracked,
    vocabulary: Vocabulary,
    topic: Topic | None,
    rng: np.random.Generator,
) -> bool:
    """Try what only the engine can judge, and say whether that has all but explained the motion."""
    before, data = judge.best, judge.setup.data
    sticks = [Sketch((Term(weld),), {}, {Term(weld): np.ones(1)}) for weld in vocabulary.welds()]
    if judge.hear_all([{**judge.best.sketches, "welds": stick} for stick in sticks], most=3):
        judge.sharpen()
    if topic and topic.moves and tracked.hidden > _MOSTLY_HIDDEN and not judge.best.white:
        search_directly(judge, topic.slots, rng)
    if judge.best is before:
        return False
    # The screen would track without what was just found, and so could only imitate it.
    judge.standing = {
        n: v
        for n, v in judge.best.fit.values.items()
        if n in judge.setup.engine or n in judge.base.parameters
    }
    moving = [channel.role != "reading" for channel in data.measured]
    left, all_of_it = (
        c.fit.misfit.squares.sum(axis=0)[moving] / data.noise[moving] ** 2
        for c in (judge.best, before)
    )
    return bool(left.sum() < 0.1 * all_of_it.sum())


def _screen(
    setup: Setup,
    tracked: Tracked,
    topics: Sequence[Topic],
    priors: Mapping[str, Parameter],
    values: Mapping[str, float],
) -> dict[str, list[Beam]]:
    beams: dict[str, list[Beam]] = {}
    share = _WORK_OF_A_SCREEN / np.sqrt(max(len({topic.name for topic in topics}), 1))
    for topic in topics:
        own = {n: p for n, p in priors.items() if topic.moves or n not in setup.engine}
        screen = Regression(tracked, topic.channels, own, values, setup.budget, direct=topic.direct)
        if screen.size < _FEWEST_ROWS or setup.budget.exhausted:
            continue
        beam, rivals = Beam(screen, topic), beams.setdefault(topic.name, [])
        beam.search(0)
        # A reading's value is a second way to explain it, and is pursued only if it shows promise.
        if not rivals or beam.excess < 3 * rivals[0].excess:
            beam.search(share)
        if not rivals or beam.excess < 1.5 * rivals[0].excess:
            rivals.append(beam)
    return beams


def _edit(judge: Judge, name: str, beams: Sequence[Beam]) -> bool:
    """Try the neighbours of the engine's favourite, which the screen may have passed over."""
    sketches = judge.best.sketches
    if name not in sketches or judge.setup.budget.exhausted:
        return False
    for beam in beams:
        if beam.speaks_of(current := sketches[name]):
            room = judge.best.complexity - current.complexity
            near = [s for s in beam.edits(current) if judge.could_win(room + s.complexity)]
            return judge.hear_all([{**sketches, name: sketch} for sketch in near], most=4)
    return False


def _written_up(judge: Judge) -> Fit:
    """The best program as a person will read it: rounded fitted values, and the evidence."""
    setup, best = judge.setup, judge.best
    sketches = list(best.sketches.values())
    found = best.draft.program.mechanisms[len(judge.base.mechanisms) :]
    evidence = {kind.__name__: _evidence(setup, best.fit, kind) for kind in found}
    program = write(judge.base, sketches, judge.trace, evidence, digits=4).program
    fit = setup.start(program, setup.corrected(best.fit), best.fit.values, best.fit.starts)
    return without_idle_corrections(setup, fit)


def _evidence(setup: Setup, fit: Fit, mechanism: type) -> str:
    program = fit.problem.replay.program
    rest: Program = replace(
        program, mechanisms=tuple(m for m in program.mechanisms if m is not mechanism)
    )
    without = setup.start(rest, setup.corrected(fit), fit.values, fit.starts).misfit
    if without.failed:
        return "Without it, the simulation of the training logs fails."
    before, after = without.root_mean_squares, fit.misfit.root_mean_squares
    worst = int(np.argmax(before / np.maximum(after, 1e-300)))
    channel = setup.data.measured[worst]
    sizes = [f"{size[worst]:.2g} {channel.unit}".strip() for size in (before, after)]
    return f"Without it, {channel.name} misses the training logs by {sizes[0]}. With it, by {sizes[1]}."
