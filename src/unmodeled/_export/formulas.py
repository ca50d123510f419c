"""Nodes of a graph as lines of Python, in the dialect of NumPy, JAX or Warp."""

import keyword
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from unmodeled._expressions.graph import CONSTANT, RECALL, Graph

_INFIX = {
    "less": ("<", 1), "less_equal": ("<=", 1), "equal": ("==", 1),
    "add": ("+", 2), "subtract": ("-", 2), "multiply": ("*", 3), "divide": ("/", 3),
}  # fmt: skip
_TEST, _SIGNED, _ATOM, _LONGEST = 1, 2, 5, 44
_TAKEN = (
    "np jnp wp abs min max int float erf expm1 log1p sign recall ticks p x past inputs command "
    "new_x new_past ctrl qfrc xfrc changed out qpos qvel xpos xquat xipos cvel"
)


@dataclass(frozen=True)
class Dialect:
    """An operation is `module.NAME`, unless it is `renamed`. Numbers lie within 1e±`exponent`."""

    module: str
    where: str
    truth: str
    exponent: int
    renamed: Mapping[str, str] = field(default_factory=dict)

    def number(self, value: float) -> str:
        if not math.isfinite(value):
            return f"{'-' * (value < 0)}{self.module}.{abs(value)}"
        size = min(max(abs(value), 10.0**-self.exponent), 10.0**self.exponent)
        return repr(math.copysign(size, value) if value else 0.0)


_PLAIN = {"absolute": "abs", "minimum": "min", "maximum": "max", "erf": "erf"}
_OF_WARP = {"absolute": "abs", "minimum": "min", "maximum": "max", "power": "pow"}
_OF_WARP |= {"arcsin": "asin", "arccos": "acos", "arctan2": "atan2"}
DIALECTS = {
    "mujoco": Dialect("np", "({1} if {0} else {2})", "np.float64({})", 307, _PLAIN),
    "mjx": Dialect("jnp", "jnp.where({}, {}, {})", "jnp.where({}, 1.0, 0.0)", 30, {"erf": "erf"}),
    "warp": Dialect(
        "wp",
        "wp.where({}, {}, {})",
        "wp.where({}, 1.0, 0.0)",
        30,
        {name: f"wp.{own}" for name, own in _OF_WARP.items()}
        | {name: name for name in ("expm1", "log1p", "sign")},
    ),
}

Assignment = tuple[str, int, str]
"""The left of a line, the node that goes there, and the user's words for it."""
Leaf = Callable[[int], tuple[str, str] | float]
"""For a leaf, the words to name it by and the code that reads it, or else its fixed value."""


def lines(
    graph: Graph,
    assignments: Sequence[Assignment],
    leaf: Leaf,
    rings: Sequence[str],
    dialect: Dialect,
) -> list[str]:
    """All reading comes first and all writing last, so an array may be both read and written."""
    own, moved, readers = Graph(), dict[int, int](), dict[int, tuple[str, str]]()
    for at in graph.sources(node for _, node, _ in assignments):
        kind, arguments, label = graph.nodes[at]
        given = [moved[argument] for argument in arguments]
        if arguments:
            moved[at] = own.recall(str(label[0]), *given) if label else own.apply(kind, *given)
        elif isinstance(read := float(label[0]) if kind == CONSTANT else leaf(at), float):
            moved[at] = own.constant(read)
        else:
            moved[at] = own.leaf(kind, *label)
            readers[moved[at]] = read
    roots = [(left, moved[node], words) for left, node, words in assignments]
    return _Writer(own, rings, dialect).body(roots, readers)


class _Writer:
    """A node that is used once goes into its user's line, while that stays short."""

    def __init__(self, graph: Graph, rings: Sequence[str], dialect: Dialect) -> None:
        self._graph, self._rings, self._dialect = graph, list(rings), dialect
        self._names, self._texts = set(_TAKEN.split()), dict[int, tuple[str, int]]()

    def body(
        self, roots: Sequence[Assignment], readers: Mapping[int, tuple[str, str]]
    ) -> list[str]:
        graph, found = self._graph, []
        needed = graph.sources(node for _, node, _ in roots)
        uses = Counter(argument for at in needed for argument in graph.nodes[at].arguments)
        uses.update(node for _, node, _ in roots)
        for at in needed:
            if (value := graph.value_of(at)) is not None:
                self._texts[at] = self._dialect.number(value), _SIGNED if value < 0 else _ATOM
            elif at in readers:
                words, code = readers[at]
                name = code if words == code else self._name(words)
                found += [f"{name} = {code}"] * (name != code)
                self._texts[at] = name, _ATOM
        for _, root, words in roots:
            new = [at for at in graph.sources([root]) if at not in self._texts]
            found += [""] * (len(new) > 2)
            for at in new:
                self._texts[at] = text, rank = self._formula(at)
                if (
                    (at == root and len(new) > 2)
                    or uses[at] > 1
                    or graph.nodes[at].kind == RECALL
                    or len(text) > _LONGEST
                ):
                    name = self._name(words if at == root else f"{words[:12]}_")
                    found.append(f"{name} = {text}")
                    self._texts[at] = name, -_TEST if rank == _TEST else _ATOM
        writes = (f"{left} {self._number(node, 0)}  # {words!a}" for left, node, words in roots)
        return [*found, "", *writes]

    def _name(self, words: str) -> str:
        stem = re.sub(r"[^0-9A-Za-z]+", "_", words).strip("_")
        stem = stem if stem[:1].isalpha() and not keyword.iskeyword(stem) else f"v_{stem}"
        number = int(words.endswith("_"))
        while (name := f"{stem}_{number}" if number else stem) in self._names:
            number += 1
        self._names.add(name)
        return name

    def _number(self, node: int, least: int) -> str:
        text, rank = self._texts[node]
        if abs(rank) == _TEST:
            return self._dialect.truth.format(text)
        return text if rank >= least else f"({text})"

    def _numbers(self, nodes: Iterable[int]) -> list[str]:
        return [self._number(node, 0) for node in nodes]

    def _formula(self, node: int) -> tuple[str, int]:
        (kind, arguments, label), dialect = self._graph.nodes[node], self._dialect
        if kind in _INFIX:
            sign, rank = _INFIX[kind]
            a, b = self._number(arguments[0], rank), self._number(arguments[1], rank + 1)
            return f"{a} {sign} {b}", rank
        if kind == "negative":
            return f"-{self._number(arguments[0], _ATOM)}", _SIGNED
        if kind == "where":
            test, rank = self._texts[arguments[0]]
            test = test if abs(rank) == _TEST else f"{test} != 0.0"
            return dialect.where.format(test, *self._numbers(arguments[1:])), _ATOM
        given = ", ".join(self._numbers(arguments))
        if kind == RECALL:
            return f"recall(past[{self._rings.index(str(label[0]))}], ticks, {given})", _ATOM
        return f"{dialect.renamed.get(kind, f'{dialect.module}.{kind}')}({given})", _ATOM
