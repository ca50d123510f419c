"""One step of some mechanisms as an expression graph, and what that shows them to do."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, get_args

import numpy as np

from unmodeled._expressions.graph import STEPWISE, Graph, checked
from unmodeled._expressions.symbol import Symbol, Untraceable
from unmodeled._logs.log import Channel
from unmodeled._physics.backend import Effects, Key, Part
from unmodeled._physics.mechanism import Mechanism
from unmodeled._physics.scene import Pair, Scene
from unmodeled._physics.view import Sim

# The kinds of leaf. A state's label is its variable's place and the component.
TICKS, PARAMETER, INPUT, FIELD, CONTACT, STATE = (
    "ticks", "parameter", "input", "field", "contact", "state",
)  # fmt: skip


class Variable(NamedTuple):
    """A piece of state: each component's first value, and the node of its next one."""

    part: Part
    key: Key
    initial: tuple[float, ...]
    updated: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Trace:
    """Plain data. `delays` has each delay line's length, and `timed` says that `sim.dt` is used."""

    graph: Graph
    variables: tuple[Variable, ...]
    effects: Effects[int]
    delays: Mapping[str, int]
    timed: bool

    @cached_property
    def outputs(self) -> list[int]:
        updates = (node for variable in self.variables for node in variable.updated)
        return [*updates, *(node for part in self.effects for node in part.values())]

    @cached_property
    def thresholds(self) -> frozenset[str]:
        """The parameters that act through a jump. A loss may be flat in them."""
        nodes = self.graph.nodes
        # A delay's whole steps jump, but the share of a step beside them makes up for it.
        whole = {node.arguments[1] for node in nodes if node.kind == "recall"}
        counting = {p for p in self.graph.sources(whole) if nodes[p].kind == "floor"}
        jumps = (p for p in self.graph.sources(self.outputs) if nodes[p].kind in STEPWISE)
        jumps = (place for place in jumps if place not in counting)
        return frozenset(str(name) for (name,) in self.graph.leaves(jumps, PARAMETER))

    @cached_property
    def added(self) -> tuple[tuple[Pair, ...], tuple[Pair, ...]]:
        """The pairs of bodies for which the engine's model needs a weld, and a contact sensor."""
        welds = (variable.key for variable in self.variables if isinstance(variable.key, tuple))
        leaves = (node.label for node in self.graph.nodes if node.kind == CONTACT)
        return tuple(welds), tuple(dict.fromkeys((int(a), int(b)) for a, b, _ in leaves))

    @property
    def uses_time(self) -> bool:
        """Whether it reads `sim.time`, which is the count of ticks times the step."""
        nodes = self.graph.nodes
        products = (nodes[at] for at in self.graph.sources(self.outputs))
        factors = (at for node in products if node.kind == "multiply" for at in node.arguments)
        return any(nodes[at].kind == TICKS for at in factors)

    def keeps(self, *parts: Part) -> bool:
        return any(variable.part in parts for variable in self.variables)

    def to_json(self) -> dict[str, Any]:
        return {
            "nodes": self.graph.nodes,
            "variables": self.variables,
            "effects": [list(part.items()) for part in self.effects],
            "delays": dict(self.delays),
            "timed": self.timed,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Trace":
        """Raises LookupError, TypeError, AttributeError or ValueError where `stored` is damaged."""
        forces, *named = stored["effects"]
        trace = cls(
            checked(stored["nodes"]),
            tuple(_variable(*row) for row in stored["variables"]),
            Effects(
                {(str(field), int(index)): int(node) for (field, index), node in forces},
                *({str(name): int(node) for name, node in part} for part in named),
            ),
            {str(line): int(length) for line, length in stored["delays"].items()},
            bool(stored["timed"]),
        )
        if not all(0 <= node < len(trace.graph.nodes) for node in trace.outputs):
            raise ValueError("an output is no node of the graph")
        return trace


def _variable(part: Part, key: Any, initial: Sequence[float], updated: Sequence[int]) -> Variable:
    sizes = {"hidden": (1, 3), "welds": (8,)}.get(part, (1,))
    if part not in get_args(Part) or len(initial) not in sizes or len(updated) != len(initial):
        raise ValueError(f"the state {key!r} has the wrong form")
    key = (int(key[0]), int(key[1])) if part == "welds" else str(key)
    return Variable(part, key, tuple(map(float, initial)), tuple(map(int, updated)))


class Tracer:
    """The backend that hands out symbols. It may go on from an `earlier` trace, as if before it."""

    def __init__(self, earlier: Trace | None = None) -> None:
        self.graph = Graph(earlier.graph.nodes if earlier else ())
        self.variables = {(v.part, v.key): v for v in (earlier.variables if earlier else ())}
        self.delays = dict(earlier.delays) if earlier else {}
        self.held: Mapping[str, Any] = {}
        self._stored: dict[tuple[Part, Key], list[int]] = {}

    @property
    def welds(self) -> list[Pair]:
        return [key for _, key in self.variables if isinstance(key, tuple)]

    def pickled(self, name: str, first: Any) -> Any:
        raise Untraceable

    def array(self, value: Any, shape: tuple[int, ...] = ()) -> Any:
        nodes = Symbol.of(self.graph, value).nodes
        return Symbol(self.graph, np.broadcast_to(nodes, (*shape, 1)).copy())

    def ticks(self) -> Any:
        return Symbol(self.graph, [self.graph.leaf(TICKS)])

    def parameter(self, name: str) -> Any:
        return Symbol(self.graph, [self.graph.leaf(PARAMETER, name)])

    def input(self, key: str) -> Any:
        return Symbol(self.graph, [self.graph.leaf(INPUT, key)])

    def field(self, name: str, start: int, count: int) -> Any:
        places = range(int(start), int(start + count))
        return Symbol(self.graph, [[self.graph.leaf(FIELD, name, i)] for i in places])

    def contact(self, pair: Pair) -> Any:
        return Symbol(self.graph, [[self.graph.leaf(CONTACT, *pair, i)] for i in range(4)])

    def load(self, part: Part, key: Key, initial: Any) -> Any:
        if (part, key) not in self._stored:
            first = tuple(np.ravel(initial).astype(float).tolist())
            place = [*self.variables, (part, key)].index((part, key))
            leaves = [self.graph.leaf(STATE, place, i) for i in range(len(first))]
            self.variables.setdefault((part, key), Variable(part, key, first, tuple(leaves)))
            self._stored[part, key] = leaves
        return Symbol(self.graph, np.reshape(self._stored[part, key], (*np.shape(initial), 1)))

    def store(self, part: Part, key: Key, value: Any) -> None:
        self._stored[part, key] = value.places
        self.variables[part, key] = self.variables[part, key]._replace(updated=tuple(value.places))

    def recall(self, line: str, length: int, value: Any, steps: Any) -> Any:
        self.delays[line] = length
        return Symbol(self.graph, [self.graph.recall(line, *value.places, *steps.places)])


def trace(
    kinds: Iterable[type[Mechanism]],
    scene: Scene,
    channels: Sequence[Channel],
    dt: float,
    strict: bool = False,
) -> Trace | None:
    """None where the code needs real numbers. That includes mistakes, which a real run explains."""
    tracer = Tracer()
    sim = Sim(tracer, scene, channels, dt, strict)
    try:
        for mechanism in sim._mechanisms(kinds):
            mechanism.step(sim)
        sim._end_step()
    except (Untraceable, Exception, SystemExit):
        return None
    parts = ({key: value.places[0] for key, value in part.items()} for part in sim._effects)  # type: ignore[attr-defined]
    variables = tuple(tracer.variables.values())
    return Trace(tracer.graph, variables, Effects(*parts), tracer.delays, sim._timed)
