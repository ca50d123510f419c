"""Learning from logs in which bodies are held: first their readings, and then their motion.

The likelihood is that of the readings given the poses, times that of the poses given the readings.
Each part is learned as any logs are, with the other's measurements as its inputs.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from unmodeled._discover.method import Method
from unmodeled._discover.source import class_text, with_classes
from unmodeled._discover.words import literal
from unmodeled._errors import InputError
from unmodeled._estimate.belief import Belief, Hypothesis, channel_facts
from unmodeled._estimate.budget import Budget
from unmodeled._estimate.conclude import Learned
from unmodeled._estimate.data import Data
from unmodeled._estimate.discrepancy import Discrepancy
from unmodeled._estimate.episode import Episode
from unmodeled._estimate.holds import data_of, driven, mobile_kinds, segments, tracks_in
from unmodeled._estimate.rest import steady_rows
from unmodeled._estimate.smoother import Noise
from unmodeled._estimate.stepping import Wishes
from unmodeled._logs.log import Channel
from unmodeled._physics.program import Program
from unmodeled._simulate.system import Stepping

SUBSTEPS = 4
"""Of a row, in a scene in which inputs place all that could move."""
_NARROWED, _ROWS_OF_A_MEDIAN = 0.5, 5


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
    moving = [segment for pair in pairs for segment in segments(*pair, mobile)]
    return [e for e in whole if e.channels and len(e.since) > 2], moving


def in_two_parts(
    data: Data, method: Method, budget: Budget, learn: Callable[[Data, Method], Learned]
) -> Learned:
    (whole, moving), method = parts_of(data), replace(method, wary=False, stepping=None)
    if not (whole or moving):
        raise NothingHappenedError
    first, middle = None, 0.4 if whole and moving else float(bool(whole))
    if whole:
        budget.within(0, middle)
        substeps = method.wishes.substeps or SUBSTEPS * (not whole[0].scene.model.nv)
        wishes = _settled(method.wishes, whole, smooth=False, substeps=substeps)
        first = learn(data_of(whole, data), replace(method, wishes=wishes))
    learned = first
    if moving:
        budget.within(middle, 1)
        wishes = _settled(method.wishes, moving, smooth=True, substeps=method.wishes.substeps)
        learned = _of_motion(data_of(moving, data), replace(method, wishes=wishes), first, learn)
    budget.within(0, 1)
    assert learned
    facts = channel_facts(data, data.noise) | dict(first.belief.facts if first else {})
    own = {channel.key for channel in data.channels}
    hypotheses = (_stepped(h, own, moves=bool(moving)) for h in learned.belief.hypotheses)
    belief = Belief(
        tuple(hypotheses), data.channels, {key: facts[key] for key in facts if key in own}
    )
    return replace(learned, belief=belief)


def _settled(wishes: Wishes, episodes: Sequence[Episode], *, smooth: bool, substeps: int) -> Wishes:
    """A body that pushes must move smoothly. One that only shows where it is need not."""
    placed = {key for episode in episodes for key in episode.scene.mocap_inputs}
    speeds = {f"{key[:-2]}.v{key[-1]}" for key in placed if key[-2] == "."}
    given = dict.fromkeys(placed, smooth) | dict.fromkeys(speeds, False)
    return Wishes(given | dict(wishes.interpolated), substeps)


def _stepped(hypothesis: Hypothesis, inputs: set[str], *, moves: bool) -> Hypothesis:
    """For the scene as it was given."""
    old = hypothesis.stepping
    new = replace(old, interpolated=old.interpolated & inputs) if moves else Stepping(old.interval)
    return replace(hypothesis, stepping=new)


def _of_motion(
    data: Data, method: Method, first: Learned | None, learn: Callable[[Data, Method], Learned]
) -> Learned:
    """What the readings have narrowed stays as they left it."""
    if not first:
        return learn(data, method)
    known, readings = first.belief.hypotheses[0], [c for c in data.measured if c.role == "reading"]
    told = {name: known.best[name] for name in _narrowed(known, method.start_from)}
    given = {c: Channel(f"{c.name} as measured", "input", unit=c.unit) for c in readings}
    lines = [
        f"sim.reading({literal(c.name)}).set(sim.input({literal(own.name)}))"
        for c, own in given.items()
    ]
    extra = class_text("AsMeasured", ["Readings are as measured."], [], lines or ["pass"])
    program = with_classes(known.program, [extra])
    method = replace(method, start_from=program, fix={**method.fix, **told})
    method = replace(method, free=tuple(name for name in method.free if name not in told))
    second = learn(replace(_with_inputs(data, given), unlogged=tuple(readings)), method)

    def joined(own: Hypothesis) -> Hypothesis:
        source = own.program.source.replace(f"\n\n\n{extra}", "")
        for channel, stand_in in given.items():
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
            program=program.rewritten(source),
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
        earlier=(first.fit,),
        structures=(*first.structures, *second.structures),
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
