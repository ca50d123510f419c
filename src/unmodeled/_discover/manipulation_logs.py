"""Learning from logs in which bodies are held: first their readings, and then their motion.

The likelihood is that of the readings given the poses, times that of the poses given the readings.
Each part is learned as any logs are, with the other's measurements as its inputs.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from unmodeled._discover.carried_bonds import Law, Lift, laws_for, trials_in, written
from unmodeled._discover.codegen.identifiers import literal
from unmodeled._discover.codegen.source import class_text, with_classes
from unmodeled._discover.method import Method
from unmodeled._errors import InputError
from unmodeled._estimate.budget import Budget
from unmodeled._estimate.episodes.data import AS_MEASURED, Data
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.episodes.grasps import data_of, driven, mobile_kinds, segments, tracks_in
from unmodeled._estimate.episodes.rest import steady_rows
from unmodeled._estimate.filtering.smoother import Noise
from unmodeled._estimate.fitting.stepping import SteppingOptions
from unmodeled._estimate.posterior.belief import Belief, Estimate, Hypothesis, channel_facts
from unmodeled._estimate.posterior.belief_from_fit import Learned
from unmodeled._estimate.posterior.diagnose import Residuals
from unmodeled._estimate.posterior.discrepancy import Discrepancy
from unmodeled._logs.log import Channel
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.program import Program
from unmodeled._simulate.system import Stepping, System

Learner = Callable[[Data, Method], Learned]
SUBSTEPS = 4
"""Of a row, in a scene in which inputs place all that could move."""
_NARROWED, _ROWS_OF_A_MEDIAN = 0.5, 5
_FINEST = 0.3
"""In units of noise, the least difference between two fitted values."""


class NothingHappenedError(InputError):
    def __init__(self) -> None:
        super().__init__(
            "In these logs no body moves unless it is held, and there are no readings, so there "
            "is nothing to learn from. Record a log in which something happens by itself."
        )


def parts_of(data: Data) -> tuple[list[Episode], list[Episode]]:
    """Whole episodes with their free bodies driven, if anything else is measured, and segments."""
    pairs = [*zip(data.episodes, found := tracks_in(data), strict=True)]
    whole, mobile = [driven(e, own, own) for e, own in pairs], mobile_kinds(data.episodes, found)
    moving = [each for pair in pairs for each in _until_an_event(segments(*pair, mobile), data)]
    return [e for e in whole if e.channels and len(e.since) > 2], moving


def _until_an_event(segments: Iterable[Episode], data: Data) -> Iterator[Episode]:
    """A flag that changes in the midst of a motion may mark another law, which few rows show."""
    for segment in segments:
        log = segment.log
        flags = tuple(channel for channel in log.channels if channel in data.flags)
        values, ranges = log.columns(flags), data.ranges[[*map(data.measured.index, flags)]]
        end = int((np.abs(values - values[0]) > ranges / 2).any(axis=1).argmax())
        if end > _ROWS_OF_A_MEDIAN and not segment.resting(segment.since[end - 2 : end - 1]).any():
            yield replace(segment, log=replace(log, time=log.time[:end], values=log.values[:end]))
            return
        yield segment


def in_parts(
    data: Data, method: Method, rng: np.random.Generator, budget: Budget, learn: Learner
) -> Learned:
    (whole, moving), method = parts_of(data), replace(method, wary=False, stepping=None)
    system = System(data.scenes[0], method.start_from, data.channels, Stepping(data.interval))
    welds = system.keeps("welds")
    trials = trials_in(data) if method.search and not welds else []
    if (bonds := laws_for(trials)) or (whole and welds):
        # A segment does not know what was welded before it.
        moving = [] if whole else [_at_rest(data)]
    if not (whole or moving):
        raise NothingHappenedError
    first, middle = None, 0.4 if whole and moving else float(bool(whole))
    if whole:
        budget.within(0, middle)
        substeps = method.wishes.substeps or SUBSTEPS * (not whole[0].scene.model.nv)
        wishes = _settled(method.wishes, whole, smooth=False, substeps=substeps)
        # Where nothing moves, masses and frictions show nothing.
        idle = {*engine_parameters(data.scenes[0])} if not whole[0].scene.model.nv else ()
        guess = {name: value for name, value in method.guess.items() if name not in idle}
        own = replace(method, wishes=wishes, guess=guess)
        first = _of_readings(data_of(whole, data), own, learn)
    learned = first
    if moving:
        budget.within(middle, 1)
        wishes = _settled(method.wishes, moving, smooth=True, substeps=method.wishes.substeps)
        method = replace(method, wishes=wishes, part="motion")
        motion = data_of(moving, data)
        readings = [channel for channel in motion.measured if channel.role == "reading"]
        learned = _after(first, motion, method, learn, readings) if first else learn(motion, method)
    budget.within(0, 1)
    assert learned
    facts = channel_facts(data, data.noise) | dict(first.belief.facts if first else {})
    for law in bonds:
        learned = _with_a_bond(learned, law, trials, rng)
    keys = {channel.key for channel in data.channels}
    hypotheses = (_stepped(h, keys, moves=bool(moving)) for h in learned.belief.hypotheses)
    belief = Belief(
        tuple(hypotheses), data.channels, {key: facts[key] for key in facts if key in keys}
    )
    return replace(learned, belief=belief, refittable=not bonds)


def _at_rest(data: Data) -> Episode:
    """The first rows of a log, with one body free."""
    found = tracks_in(data)[0]
    return driven(data.episodes[0], found, [*found][1:], slice(0, _ROWS_OF_A_MEDIAN))


def _with_a_bond(
    learned: Learned, law: Law, trials: Sequence[Lift], rng: np.random.Generator
) -> Learned:
    def extended(own: Hypothesis) -> Hypothesis:
        program = with_classes(own.program, [written(law, trials, own.program.names)])
        new = [p for name, p in program.parameters.items() if name not in own.program.parameters]
        draws = {p.name: p.from_axis(rng.normal(p.centre, p.spread, own.count)) for p in new}
        best = {**own.best, **{p.name: p.value for p in new}}
        return replace(own, program=_readable(program), best=best, draws={**own.draws, **draws})

    first, *others = map(extended, learned.belief.hypotheses)
    estimates = {
        name: Estimate(p.value, lo, hi, p.unit, False, note="the lifts only bracket it")
        for name, p in first.program.parameters.items()
        if name not in learned.belief.hypotheses[0].best
        for lo, hi in [np.quantile(first.draws[name], [0.05, 0.95]).tolist()]
    }
    belief = replace(learned.belief, hypotheses=(first, *others))
    return replace(learned, belief=belief, estimates={**learned.estimates, **estimates})


def _readable(program: Program) -> Program:
    """A reading that one law reports and another reads must be set."""
    source = program.source
    for reading in re.findall(r'\.reading\("[^"]*"\)(?=\.value)', source):
        variables = re.findall(rf"(\w+) = sim{re.escape(reading)}$", source, re.MULTILINE)
        for each in (reading, *(f" {name}" for name in variables)):
            source = source.replace(f"{each}.report(", f"{each}.set(")
    return program.rewritten(source)


def _of_readings(data: Data, method: Method, learn: Learner) -> Learned:
    """Flags come last, by kind. One that no law explains would make every other law seem poor."""
    kinds = {channel.part or channel.name for channel in data.flags}
    flags = [c for c in data.measured if c.role == "reading" and (c.part or c.name) in kinds]
    others = [c for c in data.measured if c.role == "reading" and c not in flags]
    if not (method.search and len(kinds) + (len(flags) < len(data.measured)) > 1):
        return learn(data, method)

    def with_only(kind: str) -> Data:
        left = tuple(channel for channel in flags if (channel.part or channel.name) != kind)
        return replace(data_of([_without(e, left) for e in data.episodes], data), unlogged=left)

    first, *rest = [""] * (len(flags) < len(data.measured)) + sorted(kinds)
    learned = learn(with_only(first), replace(method, part=first))
    data = _as_fitted(data, learned) if learned.explained and not first else data
    for kind in rest:
        learned = _after(learned, with_only(kind), replace(method, part=kind), learn, others)
    return learned


def _as_fitted(data: Data, learned: Learned) -> Data:
    """With the noise taken out of the channels that a fit to the same episodes explains."""
    observer, episodes = learned.fit.observer, []
    tables = observer.split(Residuals(learned.fit).table)
    for episode, rows, errors in zip(data.episodes, observer.own_rows, tables, strict=True):
        log, values = episode.log, episode.log.values.copy()
        # Logs that reach one level must not differ by a trifle, or a law could tell them by it.
        grid = _FINEST * observer.data.noise
        table = grid * np.rint((rows.measured + errors) / grid)
        fitted = zip(observer.data.measured, table.T, strict=True)
        for channel, own in fitted:
            if channel in log.channels and (seen := np.isfinite(own)).any():
                at = log.channels.index(channel)
                values[:, at] = np.interp(log.time, log.time[rows.firsts[seen]], own[seen])
        episodes.append(replace(episode, log=replace(log, values=values)))
    noise = {c.key: float(sigma) for c, sigma in zip(data.measured, data.noise, strict=True)}
    own_noise = {c.key: noise[c.key] for c in observer.data.measured}
    return replace(data, episodes=tuple(episodes), given_noise={**data.given_noise, **own_noise})


def _without(episode: Episode, channels: Collection[Channel]) -> Episode:
    kept = tuple(channel for channel in episode.log.channels if channel not in channels)
    return replace(
        episode, log=replace(episode.log, channels=kept, values=episode.log.columns(kept))
    )


def _settled(
    wishes: SteppingOptions, episodes: Sequence[Episode], *, smooth: bool, substeps: int
) -> SteppingOptions:
    """A body that pushes must move smoothly. One that only shows where it is need not."""
    placed = {key for episode in episodes for key in episode.scene.mocap_inputs}
    speeds = {f"{key[:-2]}.v{key[-1]}" for key in placed if key[-2] == "."}
    given = dict.fromkeys(placed, smooth) | dict.fromkeys(speeds, False)
    return SteppingOptions(given | dict(wishes.interpolated), substeps)


def _stepped(hypothesis: Hypothesis, inputs: set[str], *, moves: bool) -> Hypothesis:
    """For the scene as it was given."""
    old = hypothesis.stepping
    new = replace(old, interpolated=old.interpolated & inputs) if moves else Stepping(old.interval)
    return replace(hypothesis, stepping=new)


def _after(
    first: Learned, data: Data, method: Method, learn: Learner, readings: Sequence[Channel]
) -> Learned:
    """What the `first` part has narrowed stays as it is, and its `readings` are as measured."""
    inputs = {c: Channel(c.name + AS_MEASURED, "input", unit=c.unit) for c in readings}
    data = replace(_with_inputs(data, inputs), unlogged=(*data.unlogged, *readings))
    given = inputs.items()
    known = first.belief.hypotheses[0]
    told = {name: known.best[name] for name in _narrowed(known, method.start_from)}
    lines = [f"sim.reading({literal(c.name)}).set(sim.input({literal(x.name)}))" for c, x in given]
    extra = class_text("AsMeasured", ["Readings are as measured."], [], lines or ["pass"])
    # What the first part has found only changes readings, so it need not run in the second.
    program = with_classes(known.program.only(method.start_from.summaries), [extra])
    still = {name: value for name, value in told.items() if name in program.parameters}
    structures = {**method.structures, **first.structures}
    method = replace(method, start_from=program, fix={**method.fix, **still}, structures=structures)
    free = tuple(name for name in method.free if name not in told)
    second = learn(data, replace(method, free=free))

    def joined(own: Hypothesis) -> Hypothesis:
        source = own.program.source.replace(f"\n\n\n{extra}", "")
        for channel, stand_in in given:
            read = f"sim.input({literal(stand_in.name)})"
            source = source.replace(read, f"sim.reading({literal(channel.name)}).value")
        draws = {name: np.resize(known.draws[name], own.count) for name in told}
        noise = Noise(
            *(
                {**a, **b}
                for a, b in zip(vars(known.noise).values(), vars(own.noise).values(), strict=True)
            )
        )
        misfit = _both(known.discrepancy, own.discrepancy)
        return replace(
            own,
            program=_readable(known.program.rewritten(source)),
            best={**told, **own.best},
            draws={**own.draws, **draws},
            noise=noise,
            discrepancy=misfit,
        )

    return replace(
        second,
        belief=replace(second.belief, hypotheses=tuple(map(joined, second.belief.hypotheses))),
        estimates={
            **second.estimates,
            **{n: first.estimates[n] for n in told if n in first.estimates},
        },
        unexplained=[*first.unexplained, *second.unexplained],
        explained=first.explained and second.explained,
        rivals=(*first.rivals, *second.rivals),
        earlier=(*first.earlier, first.fit),
        structures={**first.structures, **second.structures},
    )


def _narrowed(known: Hypothesis, given: Program) -> list[str]:
    return [
        name
        for name, prior in known.program.parameters.items()
        if name not in given.parameters
        or (not prior.choices and prior.to_axis(known.draws[name]).std() < _NARROWED * prior.spread)
    ]


def _with_inputs(data: Data, given: Mapping[Channel, Channel]) -> Data:
    """A reading that never changes here is a constant, so that no law can turn on its noise."""
    tables = [e.log.columns(tuple(given)) for e in data.episodes]
    if not given:
        return data
    tables = [median_filter(_filled(t), (_ROWS_OF_A_MEDIAN, 1), mode="nearest") for t in tables]
    noise = dict(zip(data.measured, data.noise, strict=True))
    for i, (channel, values) in enumerate(zip(given, np.vstack(tables).T, strict=True)):
        if steady_rows(values[None] / (2 * noise[channel])) == len(values):
            for table in tables:
                table[:, i] = values.mean()
    episodes = []
    for episode, table in zip(data.episodes, tables, strict=True):
        kept = tuple(channel for channel in episode.log.channels if channel not in given)
        values = np.hstack([episode.log.columns(kept), table])
        log = replace(episode.log, channels=(*kept, *given.values()), values=values)
        episodes.append(replace(episode, log=log))
    return data_of(episodes, data)


def _filled(table: np.ndarray) -> np.ndarray:
    rows = np.arange(len(table))
    for column in table.T:
        seen = np.isfinite(column)
        column[:] = np.interp(rows, rows[seen], column[seen]) if seen.any() else 0
    return table


def _both(a: Discrepancy, b: Discrepancy) -> Discrepancy:
    """With the horizons of the second."""
    white, coloured, sensor = (
        {**vars(a)[n], **vars(b)[n]} for n in ("white", "coloured", "sensor")
    )
    envelope = replace(
        b.envelope,
        ranges={**a.envelope.ranges, **b.envelope.ranges},
        rates={**a.envelope.rates, **b.envelope.rates},
    )
    return replace(b, white=white, coloured=coloured, sensor=sensor, envelope=envelope)
