"""An array whose arithmetic is recorded in a graph, through NumPy's own dispatch."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.lib.mixins import NDArrayOperatorsMixin

from unmodeled._expressions.formulas import FUNCTIONS, UFUNCS
from unmodeled._expressions.graph import OPERATIONS, Graph
from unmodeled._types import Array

_REDUCTIONS: dict[Callable[..., Any], np.ufunc] = {
    np.sum: np.add,
    np.prod: np.multiply,
    np.max: np.maximum,
    np.min: np.minimum,
    np.any: np.logical_or,
    np.all: np.logical_and,
}
_JOINS = (np.stack, np.concatenate, np.vstack)
_MOST_GUARDS = 2000


class Untraceable(BaseException):
    """The code needs the numbers themselves. No `except Exception` of its own may hide that."""


class Symbol(NDArrayOperatorsMixin):
    """`nodes` holds places in `graph`. Its last axis, of length 1, stands for the simulations."""

    def __init__(self, graph: Graph, nodes: Any, dtype: Any = float) -> None:
        self.graph, self.nodes, self.dtype = graph, np.asarray(nodes, int), np.dtype(dtype)
        if self.nodes.shape[-1:] != (1,):
            raise Untraceable

    @classmethod
    def of(cls, graph: Graph, value: Any) -> "Symbol":
        """A symbol as it is, constants as nodes, or a list of either as its stack."""
        if isinstance(value, Symbol):
            return value
        if isinstance(value, list | tuple) and any(isinstance(part, Symbol) for part in value):
            return np.stack([cls.of(graph, part) for part in value])  # type: ignore[return-value]
        array = np.atleast_1d(value)
        if array.dtype.kind not in "biuf":
            raise Untraceable
        nodes = [graph.constant(number) for number in array.ravel().tolist()]
        return cls(graph, np.reshape(nodes, array.shape), array.dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.nodes.shape

    @property
    def ndim(self) -> int:
        return self.nodes.ndim

    @property
    def places(self) -> list[int]:
        return self.nodes.ravel().tolist()

    def __len__(self) -> int:
        return self.shape[self._own_axis(0)]

    def __iter__(self) -> Iterator["Symbol"]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: Any) -> "Symbol":
        return Symbol(self.graph, self.nodes[self._own_index(index)], self.dtype)

    def __setitem__(self, index: Any, value: Any) -> None:
        self.nodes[self._own_index(index)] = Symbol.of(self.graph, value).astype(self.dtype).nodes

    def __bool__(self) -> bool:
        raise Untraceable

    def __float__(self) -> float:
        raise Untraceable

    def __array__(self, *_: Any, **__: Any) -> Array:
        raise Untraceable

    def copy(self) -> "Symbol":
        return Symbol(self.graph, self.nodes.copy(), self.dtype)

    def astype(self, dtype: Any) -> "Symbol":
        old, new = self.dtype.kind, np.dtype(dtype).kind
        value: Any = self != 0 if new == "b" != old else self
        value = np.trunc(value) if new in "iu" and old == "f" else value
        return Symbol(self.graph, value.nodes.copy(), dtype)

    def clip(self, min: Any = None, max: Any = None) -> Any:
        return np.clip(self, min, max)

    def sum(self, axis: int | None = None) -> "Symbol":
        return self._reduced(np.add, axis)

    def any(self, axis: int | None = None) -> Any:
        """Over all simulations it can only guard work that would do nothing, so it is done."""
        self.graph.guarded += axis is None
        if self.graph.guarded > _MOST_GUARDS:  # It ends a loop.
            raise Untraceable
        return True if axis is None else self._reduced(np.logical_or, axis)

    def all(self, axis: int | None = None) -> "Symbol":
        return self._reduced(np.logical_and, axis)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *given: Any, **options: Any) -> Any:
        (out,) = options.pop("out", (None,))
        if method != "__call__" or options or not isinstance(out, Symbol | None):
            raise Untraceable
        arguments = [Symbol.of(self.graph, value) for value in given]
        dtype = ufunc.resolve_dtypes((*(each.dtype for each in arguments), None))[-1]
        name = ufunc.__name__
        if dtype.kind == "b":
            name = {"add": "logical_or"}.get(name, name.replace("bitwise", "logical"))
            name = {"invert": "logical_not"}.get(name, name)
        if name in OPERATIONS:
            nodes = self._mapped(name, *arguments)
        elif name in UFUNCS:
            nodes = UFUNCS[name](*(Symbol(self.graph, each.nodes) for each in arguments)).nodes
        else:
            raise Untraceable
        if out is None:
            return Symbol(self.graph, nodes.copy(), dtype)
        if not np.can_cast(dtype, out.dtype, "same_kind"):
            raise Untraceable
        out.nodes[...] = nodes
        return out

    def __array_function__(
        self, function: Callable[..., Any], _: Any, given: tuple[Any, ...], options: dict[str, Any]
    ) -> Any:
        if function in (np.ndim, np.shape):
            return function(self.nodes)
        if function in _REDUCTIONS:
            return self._reduced(_REDUCTIONS[function], *given[1:], **options)
        if function in FUNCTIONS:
            return FUNCTIONS[function](*given, **options)
        if function is np.where:
            test, a, b = (Symbol.of(self.graph, value) for value in given)
            nodes = self._mapped("where", test.astype(bool), a, b)
            return Symbol(self.graph, nodes, np.result_type(a.dtype, b.dtype))
        if function in _JOINS:
            parts = [Symbol.of(self.graph, part) for part in given[0]]
            nodes = function([part.nodes for part in parts], *given[1:], **options)
            return Symbol(self.graph, nodes, np.result_type(*(part.dtype for part in parts)))
        raise Untraceable

    def _mapped(self, operation: str, *arguments: "Symbol") -> Array:
        together = np.broadcast(*(argument.nodes for argument in arguments))
        nodes = [self.graph.apply(operation, *map(int, places)) for places in together]
        return np.array(nodes).reshape(together.shape)

    def _reduced(self, ufunc: np.ufunc, axis: int | None = None) -> "Symbol":
        counted = self.dtype.kind == "b" and ufunc in (np.add, np.multiply)
        nodes = np.moveaxis(self.nodes, self._own_axis(axis), 0)
        return reduce(ufunc, Symbol(self.graph, nodes.copy(), int if counted else self.dtype))

    def _own_axis(self, axis: int | None) -> int:
        """Work along the last axis would mix the simulations."""
        if axis is None or (axis := normalize_axis_index(axis, self.ndim)) == self.ndim - 1:
            raise Untraceable
        return axis

    def _own_index(self, index: Any) -> Any:
        # An index that picks among the simulations would treat two of them differently.
        if np.broadcast_to(0, (*self.shape[:-1], 11))[index].shape[-1:] != (11,):
            raise Untraceable
        return index
