"""Late sensors, in a form that a filter can correct.

What a delay line holds is no part of the estimated state, so a channel that is reported through one
would show nothing of that state. In an observer the line is therefore a few all-pass sections, as
in Padé's approximation. Motion is smooth, and they follow it closely.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unmodeled._expressions.graph import RECALL, Graph
from unmodeled._expressions.symbol import Symbol
from unmodeled._physics.tracing import FIELD, INPUT, STATE, TICKS, Trace, Variable
from unmodeled._simulate.system import System

_MOST_SECTIONS, _SHORTEST = 5, 0.02
UNDECLARED = " "
"""It begins the names of hidden states that no mechanism declared."""


@dataclass(frozen=True, eq=False)
class Observed(System):
    @cached_property
    def trace(self) -> Trace | None:
        trace = self.program.trace(self.scene, self.channels, self.dt)
        return trace and _with_sections(trace, self.steps_in(self.stepping.interval))


def _is_motion(trace: Trace, node: int) -> bool:
    graph = trace.graph
    states = (trace.variables[int(at)].part for at, _ in graph.leaves([node], STATE))
    return not graph.leaves([node], INPUT) and bool(
        graph.leaves([node], FIELD) or "readings" in states
    )


def _with_sections(trace: Trace, steps_in_a_row: int) -> Trace:
    """A `Delay` recalls two whole steps, and goes part of the way from the newer to the older."""
    nodes, late = trace.graph.nodes, {}
    for at in trace.graph.sources(trace.effects.reports.values()):
        if nodes[at].kind == RECALL and _is_motion(trace, nodes[at].arguments[0]):
            floors = [
                p for p in trace.graph.sources(nodes[at].arguments[1:]) if nodes[p].kind == "floor"
            ]
            if floors:
                late[at] = nodes[floors[-1]].arguments[0]
    if not late:
        return trace
    graph, places, variables, lines = Graph(), list[int](), list[Variable](), dict[str, int]()
    for at, (kind, arguments, label) in enumerate(nodes):
        given = [places[argument] for argument in arguments]
        if kind != RECALL:
            places.append(graph.apply(kind, *given) if given else graph.leaf(kind, *label))
            continue
        line = str(label[0])
        exact = graph.recall(line, *given)
        if at in late and line not in lines:
            count = int(np.clip(round(trace.delays[line] / steps_in_a_row / 2), 1, _MOST_SECTIONS))
            value, steps, ticks = (
                Symbol(graph, [p]) for p in (given[0], places[late[at]], graph.leaf(TICKS))
            )
            each = np.maximum(steps / count, _SHORTEST)
            pole = (1 - each) / (1 + each)
            for i in range(count):
                kept = Symbol(graph, [graph.leaf(STATE, len(trace.variables) + len(variables), 0)])
                before = np.where(ticks > 0, kept, value)
                variables.append(
                    Variable(
                        "hidden",
                        f"{UNDECLARED}{line} {i}",
                        (0.0,),
                        tuple((before + (1 + pole) * (value - before)).places),
                    )
                )
                value = before + pole * (value - before)
            # The line is still filled, for whatever goes on from this state.
            variables.append(Variable("hidden", f"{UNDECLARED}{line}", (0.0,), (exact,)))
            lines[line] = value.places[0]
        places.append(lines[line] if at in late else exact)
    own = (v._replace(updated=tuple(places[at] for at in v.updated)) for v in trace.variables)
    effects = type(trace.effects)(
        *({key: places[at] for key, at in part.items()} for part in trace.effects)
    )
    return replace(trace, graph=graph, variables=(*own, *variables), effects=effects)
