"""Expressions along the filtered path of some logs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations, product
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter1d

from unmodeled import vectors
from unmodeled._discover.grammar.expression import Expression, Form, Signal, Subject
from unmodeled._discover.grammar.recurrence import MOST_SUBSTEPS, delayed, recurrence
from unmodeled._discover.grammar.shapes import SIGN, Range
from unmodeled._estimate.episodes.data import AS_MEASURED
from unmodeled._estimate.filtering.observer import Section
from unmodeled._estimate.fitting.problem import Fit
from unmodeled._physics.view import Sim
from unmodeled._simulate.rollout import course_of, run
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start
from unmodeled._types import Array

NAMESPACE = {"np": np, "combinations": combinations, "product": product}
NAMESPACE |= {name: getattr(vectors, name) for name in vectors.__all__}
_MOST_KEPT, _POINTS_IN_A_MEAN = 4000, 4
_LARGEST = 1e100
_OF_A_CUSP = 0.6
"""The most by which a mean between two rows misses one, as a share of the change in a row."""
_WORK_OF_A_CALL, _WORK_OF_A_NUMBER = 4e-5, 4e-9
Trials = Mapping[Expression, Array]
"""For some expressions, values of their constants to try: (trials, constants)."""
NO_TRIALS: Trials = {}


@cache
def formula(form: Form, template: str) -> Callable[..., Array]:
    names = ["x", "y", *(constant.name for constant in form.constants)]
    code = template.format(**{name: name for name in names})
    return eval(f"lambda {', '.join(f'{name}=None' for name in names)}: {code}", NAMESPACE)


@dataclass(frozen=True, eq=False)
class SampleLayout:
    """A sample for each object of a subject at each row. `objects` has each section's."""

    objects: Sequence[Sequence[tuple[Any, ...]]]
    rows: Array
    intervals: Array
    since: Array
    steps: Array


class Samples:
    """A number is (trials, samples) and a vector (3, trials, samples). One trial serves for all.

    A sample is the mean on the way to its row, or with `at_rows` the value there. `hidden` has the
    rows of signals that are hidden states, by their code.
    """

    def __init__(
        self, fit: Fit, hidden: Mapping[str, tuple[str, str, int]] = {}, *, smoothed: bool = False
    ) -> None:
        self.observer, self.fit, self._hidden, self._smoothed = fit.observer, fit, hidden, smoothed
        self._layouts: dict[Subject | None, SampleLayout] = {}
        self._kept: dict[tuple[Expression, bool], Array] = {}
        self._ranges: dict[Expression, Range] = {}
        self._steps = np.zeros(self.observer.shape[0], np.int64)
        for section in self.observer.sections:
            self._steps[section.rows] = np.rint(
                self.observer.intervals[section.rows] / section.system.dt
            )
        self._most_steps = int(self._steps.max())

    @cached_property
    def causal(self) -> list[tuple[Array, ...]]:
        """Each section's states as the rows so far show them, before each row and after it."""
        if self._smoothed:
            return [(path, path) for path in self.fit.paths]
        changes, pairs = (
            self.fit.smoother.causal_changes,
            zip(self.observer.sections, self.fit.predicted, strict=True),
        )
        return [
            tuple(
                s.coordinates.moved(states, each[s.rows, : len(s.coordinates.active)])
                for each in changes
            )
            for s, states in pairs
        ]

    def _states(self, section: Section, at_rows: bool) -> Array:
        """None shows what happened since the row before, or a term could read off its answer."""
        before, after = self.causal[self.observer.sections.index(section)]
        steps, coordinates = self._steps[section.rows], section.coordinates
        back = np.where(steps > 0, (steps + 1) / (2 * steps + 1e-9), 0)[:, None]
        return (
            before
            if at_rows
            else coordinates.moved(
                before, back * coordinates.change(np.roll(after, 1, axis=0), before)
            )
        )

    def _view(self, section: Section, at_rows: bool, *, received: bool = False) -> Sim:
        system, model, states = (
            section.system.only(),
            section.system.scene.model,
            self._states(section, at_rows),
        )
        sim, numbers = Simulator(system, len(states), self.fit.values), section.coordinates.numbers
        own = zip(numbers, states[:, states.shape[1] - len(numbers) :].T, strict=True)
        readings = {key: values for (part, key, _), values in own if part == "readings"}
        sim.place(Start(states[:, : model.nq], states[:, model.nq : model.nq + model.nv], readings))
        starts = [self.observer.data.starts[i].readings for i in section.episodes]
        for key, first in sim.state.parts["first_readings"].items():
            first[:] = np.repeat([start.get(key, 0.0) for start in starts], np.diff(section.edges))
        steps = self._steps[section.rows] * (not at_rows)
        sim.state.ticks[:] = (
            np.concatenate([rows.steps for rows in section.own_rows]) - (steps + (steps > 0)) / 2
        )
        shares = (np.arange(_POINTS_IN_A_MEAN) + 0.5) / _POINTS_IN_A_MEAN
        backs = np.split(np.ceil(np.outer(steps, shares)).astype(int), section.edges[1:-1])
        ticks = [r.steps[:, None] - back for r, back in zip(section.own_rows, backs, strict=True)]
        inputs = [section.inputs.at(i, own.ravel()) for i, own in enumerate(ticks)]
        if received and section.system.trace and section.system.trace.effects.inputs:
            inputs = self._as_received(section, ticks, inputs)
        shape = len(states), _POINTS_IN_A_MEAN, len(system.inputs)
        table = np.concatenate(inputs).reshape(shape).mean(axis=1).T
        for channel, values in zip(system.inputs, table, strict=True):
            if channel.name.endswith(AS_MEASURED):
                sim.state.readings[channel.key.removesuffix(AS_MEASURED)][:] = values
        return sim.view(table)

    def _as_received(self, section: Section, ticks: list[Array], given: list[Array]) -> list[Array]:
        """The inputs at some steps, after the mechanisms have changed them in a free run."""
        steps, counts = [np.unique(own) for own in ticks], [1] * len(ticks)
        course = course_of(section.inputs, steps, counts, section.system.inputs)
        seen = run(section.simulator(self.fit.values, 1), course, counts)
        each = zip(seen, steps, ticks, given, strict=True)
        return [
            plain if np.isnan(table).any() else table[:, np.searchsorted(own, at.ravel()), 0].T
            for table, own, at, plain in each
        ]

    @cached_property
    def views(self) -> dict[bool, list[Sim]]:
        """What a mechanism would see in each section, by `at_rows`."""
        return {at: [self._view(s, at) for s in self.observer.sections] for at in (False, True)}

    @cached_property
    def _last_views(self) -> list[Sim]:
        """Likewise after all the others."""
        return [self._view(s, False, received=True) for s in self.observer.sections]

    def layout(self, subject: Subject | None) -> SampleLayout:
        subject = subject if subject and subject.loops else None
        if subject not in self._layouts:
            objects = [objects_of(subject, view) if subject else [()] for view in self.views[False]]
            pairs = zip(self.observer.sections, objects, strict=True)
            rows = np.concatenate([np.tile(section.rows, len(own)) for section, own in pairs])
            times = self.observer.intervals[rows], self.observer.since[rows], self._steps[rows]
            self._layouts[subject] = SampleLayout(objects, rows, *times)
        return self._layouts[subject]

    def on(
        self,
        subject: Subject | None,
        expression: Expression,
        at_rows: bool = False,
        trials: Trials = NO_TRIALS,
    ) -> Array:
        """With a sample for each of a subject's objects, whether or not it turns on them."""
        values, layout = self.of(expression, at_rows, trials), self.layout(subject)
        return (
            values
            if _looped(expression) or layout is self.layout(None)
            else values[..., self._back[layout.rows]]
        )

    @cached_property
    def _back(self) -> Array:
        return np.argsort(self.layout(None).rows)

    def of(
        self, expression: Expression, at_rows: bool = False, trials: Trials = NO_TRIALS
    ) -> Array:
        if trials and not trials.keys().isdisjoint(expression.tunable):
            return self._evaluate(expression, at_rows, trials)
        if (key := (expression, at_rows)) not in self._kept:
            if len(self._kept) > _MOST_KEPT:
                self._kept = {k: v for k, v in self._kept.items() if not k[0].arguments}
            self._kept[key] = self._evaluate(expression, at_rows, {})
        return self._kept[key]

    def assume(self, signal: Expression, values: Array) -> None:
        self._kept[signal, False] = np.array([values], float)

    def range(self, expression: Expression) -> Range:
        if expression not in self._ranges:
            values, inner = self.of(expression), expression
            while inner.arguments and inner.head.unit == "x":
                inner = inner.arguments[0]
            sizes = np.linalg.norm(values, axis=0) if values.ndim == 3 else values
            quantity = inner.head.quantity if isinstance(inner.head, Signal) else ""
            self._ranges[expression] = Range(sizes[0], quantity, *self.times)
        return self._ranges[expression]

    def starts(self, form: Form, x: Expression) -> Sequence[Sequence[float]]:
        """Values of a form's constants to try. A signal that is always 0 gives them no scale.

        Waves in time could replay one log of any periodic motion, and give no other log's phase.
        """
        seen = self.range(x)
        if form.name == "wave" and seen.quantity == "time" and self._is_one_log:
            return ()
        return form.starts(seen) if 0 < seen.size < _LARGEST else ()

    @property
    def _is_one_log(self) -> bool:
        return len({episode.log.name for episode in self.observer.data.episodes}) == 1

    @cached_property
    def times(self) -> tuple[float, float]:
        intervals = self.observer.intervals
        return float(np.median(intervals[intervals > 0])), float(self.observer.since.max())

    def _evaluate(self, expression: Expression, at_rows: bool, trials: Trials) -> Array:
        head, subject = expression.head, _looped(expression)
        if isinstance(head, Signal):
            return self._read(head, subject, at_rows or head.arrived)
        constants = trials[expression] if expression in trials else np.array([expression.values])
        arguments = [self.on(subject, each, at_rows, trials) for each in expression.arguments]
        values: Any
        if head.remembers:
            values = self._remembered(expression, constants, arguments[0], at_rows, trials)
        elif head.knots:
            shares = [np.interp(arguments[0], head.knots, one) for one in np.eye(len(head.knots))]
            values = sum(
                share * value[:, None] for share, value in zip(shares, constants.T, strict=True)
            )
        else:
            named = {
                c.name: column[:, None]
                for c, column in zip(head.constants, constants.T, strict=True)
            }
            values = formula(head, head.code)(*arguments, **named)
            if head.edge and not at_rows and self.flows(expression.arguments[0]):
                values = self._shared_out(
                    subject, formula(head, head.edge)(*arguments, **named), head is SIGN
                )
        if values.shape[-1] == 1:
            values = values * np.ones(len(self.layout(subject).rows))
        each = _WORK_OF_A_NUMBER * (1 + 4 * head.remembers * min(self._most_steps, MOST_SUBSTEPS))
        self.observer.budget.spend(_WORK_OF_A_CALL * (1 + 2 * head.remembers) + each * values.size)
        return np.asarray(values, float)

    def flows(self, expression: Expression) -> bool:
        """Whether it changes between the rows, and not only at them."""
        given = all(signal.quantity == "input" for signal in expression.signals)
        return self._most_steps > 1 and (not given or any(form.states for form in expression.forms))

    def _shared_out(self, subject: Subject | None, edge: Array, signed: bool) -> Array:
        """The share of each interval in which an edge is positive."""
        change, begins = (
            np.abs(np.diff(edge, prepend=edge[..., :1])),
            self.layout(subject).intervals == 0,
        )
        change[..., begins] = 0
        share = np.clip(0.5 + edge / ((change + np.roll(change, -1, axis=-1)) / 2 + 1e-300), 0, 1)
        return 2 * share - 1 if signed else share

    def _remembered(
        self, expression: Expression, constants: Array, x: Array, at_rows: bool, trials: Trials
    ) -> Array:
        form, layout = expression.head, self.layout(_looped(expression))
        assert isinstance(form, Form)
        shape = np.broadcast_shapes(x.shape, (len(constants), 1))

        def flat(values: Array) -> Array:
            return np.broadcast_to(values, (*shape[:-1], values.shape[-1])).reshape(
                int(np.prod(shape[:-1])), -1
            )

        if not form.states:
            return delayed(
                flat(constants), flat(x), at_rows, layout.intervals, layout.since
            ).reshape(shape)
        means = flat(self.of(expression.arguments[0], False, trials) if at_rows else x)
        if form.jumps and self.flows(expression.arguments[0]):
            means = _with_peaks(means, layout.intervals == 0)
        own = flat(constants) if constants.size else np.zeros((len(means), 0))
        return recurrence(
            form, own, means, flat(x) if at_rows else None, layout.intervals, layout.steps
        ).reshape(shape)

    def _read(self, signal: Signal, looped: Subject | None, at_rows: bool) -> Array:
        parts, views = [], self._last_views if signal.quantity == "effort" else self.views[at_rows]
        for section, view in zip(self.observer.sections, views, strict=True):
            shape = (*(3,) * signal.vector, len(section.rows))
            if signal.code in self._hidden:
                numbers = section.coordinates.numbers
                parts.append(
                    self._states(section, at_rows)[
                        :, numbers.index(self._hidden[signal.code]) - len(numbers)
                    ]
                )
                continue
            for own in objects_of(looped, view) if looped else [()]:
                names = {
                    **NAMESPACE,
                    "sim": view,
                    **dict(zip(looped.names if looped else (), own, strict=True)),
                }
                try:
                    for subject in (s for s in signal.subjects if not s.loops):
                        names |= dict(zip(subject.names, objects_of(subject, view)[0], strict=True))
                    parts.append(np.broadcast_to(eval(signal.code, names), shape))
                except KeyError:  # This scene lacks it.
                    parts.append(np.zeros(shape))
        return np.concatenate(parts, axis=-1, dtype=float)[..., None, :]


def _with_peaks(means: Array, begins: Array) -> Array:
    """A switch that turns its own signal back is reached only at a cusp, between the rows."""
    rises = np.diff(means, prepend=means[..., :1]) * ~begins
    # The means blunt it, so the slopes show only an interval or two away.
    steepest, after = maximum_filter1d(np.abs(rises), 5), np.roll(rises, -1, axis=-1)
    return means + _OF_A_CUSP * steepest * np.sign(rises) * (rises * after < 0)


def objects_of(subject: Subject, view: Sim) -> list[tuple[Any, ...]]:
    found = eval(subject.code, {**NAMESPACE, "sim": view})
    return [
        each if len(subject.names) > 1 else (each,)
        for each in (found if subject.loops else [found])
    ]


def _looped(expression: Expression) -> Subject | None:
    return next((subject for subject in expression.subjects if subject.loops), None)
