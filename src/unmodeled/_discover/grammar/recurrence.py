"""A memory's formula, run along samples. It is traced, and played as a mechanism's tape is."""

from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from unmodeled._discover.grammar.expression import Form
from unmodeled._expressions.graph import CONSTANT, Graph
from unmodeled._expressions.symbol import Symbol
from unmodeled._physics.view import Sim
from unmodeled._simulate.compiled.native import cached
from unmodeled._simulate.compiled.opcodes import Op
from unmodeled._simulate.compiled.tape import table
from unmodeled._simulate.compiled.tape_kernel import play
from unmodeled._types import Array

MOST_SUBSTEPS = 3
_X, _DT, _TICKS, _CONSTANTS = range(4)


class _Tape(NamedTuple):
    """Registers begin with the argument, the step, the ticks, the constants and the states.

    The `prologue` turns on neither the argument nor the states.
    """

    prologue: Array
    code: Array
    registers: Array
    states: Array
    output: int


@cache
def _tape(form: Form) -> _Tape:
    graph, names = Graph(), ["x", "dt", "ticks", *(c.name for c in form.constants), *form.states]
    known = {name: Symbol(graph, [graph.leaf("leaf", name)]) for name in names}
    clock: Any = SimpleNamespace(
        dt=known["dt"], _backend=SimpleNamespace(ticks=lambda: known["ticks"])
    )
    clock.lag = lambda *given, **options: Sim.lag(clock, *given, **options)
    for name, code in (*form.states.items(), ("", form.code)):
        value = eval(code.format(**{name: name for name in names}), {"np": np, "sim": clock}, known)
        known[name] = Symbol.of(graph, value)
    rows = [
        (Op[kind], at, *arguments, *[0] * (3 - len(arguments)))
        for at, (kind, arguments, _) in enumerate(graph.nodes)
        if arguments
    ]
    varying = {_X, *(names.index(name) for name in form.states)}
    for _, at, *_ in rows:
        varying |= {at} if varying.intersection(graph.nodes[at].arguments) else set()
    prologue, rest = (
        table([row for row in rows if (row[1] in varying) == own]) for own in (False, True)
    )
    first = [node.label[0] if node.kind == CONSTANT else 0.0 for node in graph.nodes]
    states = [(names.index(name), known[name].places[0]) for name in form.states]
    return _Tape(prologue, rest, np.array(first), np.array(states), known[""].places[0])


@cached
def _run(
    tape: Any,
    constants: Array,
    x: Array,
    x_at_rows: Array,
    intervals: Array,
    steps: Array,
    out: Array,
) -> None:
    prologue, code, r, states, output = tape
    for trial in range(len(out)):
        if (
            trial
            and not len(x_at_rows)
            and (constants[trial] == constants[0]).all()
            and (x[trial] == x[0]).all()
        ):
            out[trial] = out[0]
            continue
        for i in range(constants.shape[1]):
            r[_CONSTANTS + i] = constants[trial, i]
        for k in range(len(intervals)):
            if intervals[k] == 0:
                r[_TICKS] = 0
                for i in range(len(states)):
                    r[states[i, 0]] = 0
            count, total = min(steps[k], MOST_SUBSTEPS), 0.0
            r[_X], dt = x[trial, k], intervals[k] / max(count, 1)
            for _ in range(count):
                if r[_TICKS] < 2 or abs(dt - r[_DT]) > 1e-9 * dt:
                    r[_DT] = dt
                    play(prologue.ctypes.data + 0, r.ctypes.data + 0, 0, 0)
                play(code.ctypes.data + 0, r.ctypes.data + 0, 0, 0)
                total += r[output] / count
                r[_TICKS] += 1
                for i in range(len(states)):
                    r[states[i, 0]] = r[states[i, 1]]
            if len(x_at_rows):
                # A row shows the state after one more step, under that row's own signal.
                later = min(k + 1, len(intervals) - 1)
                r[_X], r[_DT] = x_at_rows[trial, k], intervals[later] / max(steps[later], 1)
                play(prologue.ctypes.data + 0, r.ctypes.data + 0, 0, 0)
                play(code.ctypes.data + 0, r.ctypes.data + 0, 0, 0)
                total = r[output]
            out[trial, k] = total


def recurrence(
    form: Form, constants: Array, x: Array, x_at_rows: Array | None, intervals: Array, steps: Array
) -> Array:
    """Its mean on the way to each row, or given `x_at_rows` its value there: (trials, samples).

    `x` has the argument's means. A series begins wherever the interval is 0.
    """
    tape, out = _tape(form), np.empty(x.shape)
    at_rows = np.zeros((0, 0)) if x_at_rows is None else x_at_rows
    given = (np.array(a, float, order="C") for a in (constants, x, at_rows))
    _run(tuple(tape._replace(registers=tape.registers.copy())), *given, intervals, steps, out)
    return out


def delayed(seconds: Array, x: Array, at_rows: bool, intervals: Array, since: Array) -> Array:
    """Likewise for a delay, (trials, 1), of means or of values at rows."""
    clock, out = np.cumsum(intervals + (intervals == 0)), np.empty(x.shape)
    firsts = np.maximum.accumulate(np.arange(len(clock)) * (intervals == 0))
    for delay, values, row in zip(seconds[:, 0], x, out, strict=True):
        then = clock - np.minimum(delay, since)
        if at_rows:
            row[:] = np.interp(then, clock, values)
        else:
            early = np.minimum(since - delay, 0) * values[firsts]
            total = np.interp(then, clock, np.cumsum(values * intervals)) + early
            row[:] = np.where(
                intervals > 0, np.diff(total, prepend=0) / (intervals + 1e-300), values
            )
    return out
