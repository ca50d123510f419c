"""The derivative of each operation in each of its arguments, as more nodes of the same graph."""

from collections.abc import Callable
from typing import Any

import numpy as np

from unmodeled._expressions.graph import STEPWISE, Graph
from unmodeled._expressions.symbol import Symbol

# Each takes the operation's value, and then its arguments.
_RULES: dict[str, Callable[..., tuple[Any, ...]]] = {
    "add": lambda _, a, b: (1, 1),
    "subtract": lambda _, a, b: (1, -1),
    "multiply": lambda _, a, b: (b, a),
    "divide": lambda y, a, b: (1 / b, -y / b),
    "power": lambda y, a, b: (b * a ** (b - 1), y * np.log(a)),
    "negative": lambda _, a: (-1,),
    "absolute": lambda _, a: (np.sign(a),),
    "minimum": lambda _, a, b: (a <= b, 1 - (a <= b)),
    "maximum": lambda _, a, b: (b <= a, 1 - (b <= a)),
    "sqrt": lambda y, a: (0.5 / y,),
    "exp": lambda y, a: (y,),
    "expm1": lambda y, a: (y + 1,),
    "log": lambda _, a: (1 / a,),
    "log1p": lambda _, a: (1 / (1 + a),),
    "sinh": lambda _, a: (np.cosh(a),),
    "cosh": lambda _, a: (np.sinh(a),),
    "tanh": lambda y, a: (1 - y * y,),
    "sin": lambda _, a: (np.cos(a),),
    "cos": lambda _, a: (-np.sin(a),),
    "tan": lambda y, a: (1 + y * y,),
    "arcsin": lambda _, a: (1 / np.sqrt(1 - a * a),),
    "arccos": lambda _, a: (-1 / np.sqrt(1 - a * a),),
    "arctan2": lambda _, a, b: (b / (a * a + b * b), -a / (a * a + b * b)),
    "erf": lambda _, a: (2 / np.sqrt(np.pi) * np.exp(-a * a),),
    "where": lambda _, test, a, b: (0, test, 1 - test),
}


def partials(graph: Graph, place: int) -> list[tuple[int, int]]:
    """For each argument that an operation's value follows: its node, and the derivative's."""
    kind, arguments, _ = graph.nodes[place]
    if kind in STEPWISE:
        return []
    slopes = _RULES[kind](*(Symbol(graph, [node]) for node in (place, *arguments)))
    nodes = (Symbol.of(graph, slope).places[0] for slope in slopes)
    pairs = zip(arguments, nodes, strict=True)
    return [(argument, node) for argument, node in pairs if graph.value_of(node) != 0]
