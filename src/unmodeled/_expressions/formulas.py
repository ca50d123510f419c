"""NumPy's other functions, in terms of the few operations that a graph has."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    a = a if low is None else np.maximum(a, low)
    return a if high is None else np.minimum(a, high)


def interpolated(x: Any, xp: Sequence[Any], fp: Sequence[Any]) -> Any:
    """A table is a sum of ramps."""
    total = fp[0]
    for (left, right), (low, high) in zip(pairwise(xp), pairwise(fp), strict=True):
        total = total + (high - low) * np.clip((x - left) / np.maximum(right - left, 1e-300), 0, 1)
    return total


def _select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = np.where(condition, choice, default)
    return default


def _full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    return (0 * a + fill_value).astype(dtype or a.dtype)


def _norm(x: Any, ord: Any = None, axis: int | None = None) -> Any:
    if ord not in (None, 1, 2):
        raise TypeError("only the norms of order 1 and 2 are traced")
    return np.sum(np.abs(x) ** (ord or 2), axis) ** (1 / (ord or 2))


UFUNCS: dict[str, Callable[..., Any]] = {
    "positive": lambda x: x,
    "fabs": np.absolute,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "float_power": np.power,
    "cbrt": lambda x: np.sign(x) * np.abs(x) ** (1 / 3),
    "hypot": lambda x, y: np.sqrt(x * x + y * y),
    "exp2": lambda x: np.exp(x * np.log(2)),
    "log2": lambda x: np.log(x) / np.log(2),
    "log10": lambda x: np.log(x) / np.log(10),
    "logaddexp": lambda x, y: np.maximum(x, y) + np.log1p(np.exp(-np.abs(x - y))),
    "expit": lambda x: 1 / (1 + np.exp(-x)),
    "arctan": lambda x: np.arctan2(x, 1),
    "arcsinh": lambda x: np.where(x < 0, -1, 1) * np.log(np.abs(x) + np.sqrt(x * x + 1)),
    "arctanh": lambda x: (np.log1p(x) - np.log1p(-x)) / 2,
    **dict.fromkeys(("deg2rad", "radians"), lambda x: x * (np.pi / 180)),
    **dict.fromkeys(("rad2deg", "degrees"), lambda x: x * (180 / np.pi)),
    "ceil": lambda x: -np.floor(-x),
    "trunc": lambda x: np.sign(x) * np.floor(np.abs(x)),
    "floor_divide": lambda x, y: np.floor(x / y),
    "remainder": lambda x, y: x - np.floor(x / y) * y,
    "fmod": lambda x, y: x - np.trunc(x / y) * y,
    "copysign": lambda x, y: np.where(y < 0, -np.abs(x), np.abs(x)),
    "heaviside": lambda x, at_zero: np.where(x == 0, at_zero, x > 0),
    "fmin": lambda x, y: np.where(np.isnan(x) | (y < x), y, x),
    "fmax": lambda x, y: np.where(np.isnan(x) | (y > x), y, x),
    "greater": lambda x, y: np.less(y, x),
    "greater_equal": lambda x, y: np.less_equal(y, x),
    "not_equal": lambda x, y: 1.0 - (x == y),
    "isnan": lambda x: x != x,
    "isinf": lambda x: np.abs(x) == np.inf,
    "isfinite": lambda x: np.abs(x) < np.inf,
    "logical_not": lambda x: x == 0,
    "logical_and": lambda x, y: np.where(x, y != 0, False),
    "logical_or": lambda x, y: np.where(x, True, y != 0),
    "logical_xor": lambda x, y: (x == 0) != (y == 0),
}
FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    np.clip: _clip,
    np.interp: interpolated,
    np.select: _select,
    np.full_like: _full_like,
    np.zeros_like: lambda a, dtype=None: _full_like(a, 0, dtype),
    np.ones_like: lambda a, dtype=None: _full_like(a, 1, dtype),
    np.linalg.norm: _norm,
    np.copy: lambda a: a.copy(),
    np.mean: lambda a, axis: np.sum(a, axis) / a.shape[axis],
    np.round: lambda a, decimals=0: np.rint(a * 10.0**decimals) / 10.0**decimals,
    np.sinc: lambda x: np.where(x == 0, 1.0, np.sin(np.pi * x) / (np.pi * x)),
    np.polyval: lambda p, x: reduce(lambda total, term: total * x + term, p, 0 * x),
}
