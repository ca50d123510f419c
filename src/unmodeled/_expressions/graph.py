"""A graph of operations on single numbers. Truth is 1 and falsehood 0."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np


class Operation(NamedTuple):
    arity: int
    value: Callable[..., Any]


OPERATIONS: dict[str, Operation] = {
    **{
        ufunc.__name__: Operation(ufunc.nin, ufunc)
        for ufunc in (
            *(np.add, np.subtract, np.multiply, np.divide, np.power, np.negative),
            *(np.absolute, np.minimum, np.maximum, np.sqrt),
            *(np.exp, np.expm1, np.log, np.log1p, np.sinh, np.cosh, np.tanh),
            *(np.sin, np.cos, np.tan, np.arcsin, np.arccos, np.arctan2),
            *(np.sign, np.floor, np.rint, np.less, np.less_equal, np.equal),
        )
    },
    "erf": Operation(1, math.erf),
    "where": Operation(3, lambda test, a, b: a if test else b),
}
STEPWISE = frozenset({"sign", "floor", "rint", "less", "less_equal", "equal"})
"""The operations whose value moves only in jumps."""
RECALL = "recall"
"""`recall(value, steps)` is what `value` was so many steps ago. Its label names the delay line."""
CONSTANT = "constant"

Label = tuple[str | int | float, ...]


class Node(NamedTuple):
    """An operation on earlier nodes, or a leaf: a kind of quantity, and which one it is."""

    kind: str
    arguments: tuple[int, ...] = ()
    label: Label = ()


class Graph:
    """Nodes go by their place in `nodes`. Equal ones are one node, and constants are folded.

    `guarded` is how often the code asked whether anything held in any simulation, and was told so.
    """

    def __init__(self, nodes: Iterable[Node] = ()) -> None:
        self.nodes, self.guarded = list(nodes), 0
        self._places = {node: place for place, node in enumerate(self.nodes)}

    def leaf(self, kind: str, *label: str | int | float) -> int:
        return self._place(Node(kind, (), label))

    def constant(self, value: float) -> int:
        return self.leaf(CONSTANT, float(value))

    def value_of(self, place: int) -> float | None:
        """A constant's value."""
        node = self.nodes[place]
        return float(node.label[0]) if node.kind == CONSTANT else None

    def recall(self, line: str, value: int, steps: int) -> int:
        return self._place(Node(RECALL, (value, steps), (line,)))

    def apply(self, operation: str, *arguments: int) -> int:
        known = [self.value_of(argument) for argument in arguments]
        if None not in known:
            with np.errstate(all="ignore"):
                return self.constant(OPERATIONS[operation].value(*known))
        match operation, *known:
            case ("add", 0, _) | ("multiply", 1, _) | ("multiply", _, 0):
                return arguments[1]
            case ("add" | "subtract", _, 0) | ("multiply" | "divide" | "power", _, 1):
                return arguments[0]
            case ("multiply", 0, _):
                return arguments[0]
            case ("subtract", 0, _):
                return self.apply("negative", arguments[1])
            case ("power", _, 2 | 3 | 4 as exponent):
                lower = self.apply("power", arguments[0], self.constant(exponent - 1))
                return self.apply("multiply", lower, arguments[0])
            case ("where", float(test), _, _):
                return arguments[1 if test else 2]
            case ("where", *_) if arguments[1] == arguments[2]:
                return arguments[1]
        return self._place(Node(operation, arguments))

    def sources(self, places: Iterable[int]) -> list[int]:
        """These nodes and all that they are computed from, in order."""
        needed = set(places)
        for place in range(max(needed, default=-1), -1, -1):
            if place in needed:
                needed.update(self.nodes[place].arguments)
        return sorted(needed)

    def leaves(self, places: Iterable[int], kind: str) -> list[Label]:
        """The labels of the leaves of one kind that these nodes are computed from."""
        nodes = (self.nodes[place] for place in self.sources(places))
        return [node.label for node in nodes if node.kind == kind]

    def _place(self, node: Node) -> int:
        place = self._places.setdefault(node, len(self.nodes))
        if place == len(self.nodes):
            self.nodes.append(node)
        return place


def checked(rows: Iterable[Sequence[Any]]) -> Graph:
    """A graph from stored rows. Raises ValueError or TypeError unless each is well formed."""
    nodes = [Node(str(kind), tuple(map(int, at)), tuple(label)) for kind, at, label in rows]
    for place, (kind, arguments, label) in enumerate(nodes):
        arity = 2 if kind == RECALL else OPERATIONS[kind].arity if kind in OPERATIONS else 0
        if len(arguments) != arity or not all(0 <= argument < place for argument in arguments):
            raise ValueError(f"node {place} of the graph has the wrong arguments")
        if kind == CONSTANT and (len(label) != 1 or not isinstance(label[0], float)):
            raise ValueError(f"node {place} of the graph is no number")
    return Graph(nodes)
