"""Compiling with numba: raw pointers, calls of C functions, and a cache that is never stale."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

compiled: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.njit(
    error_model="numpy",
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
    _nrt=False,
    forceinline=True,
)
"""For a part of a callback. It holds no arrays, so an error of the engine may jump past it."""
outlined: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.njit(
    error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False
)
"""Likewise, for a part that is too large to be copied into each caller."""


def cached(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function of arrays once for this machine, and keep it on disk where possible."""
    try:
        return numba.njit(cache=True, error_model="numpy", nogil=True)(function)
    except RuntimeError:
        return numba.njit(error_model="numpy", nogil=True)(function)


def _pointer_to(element: types.Type) -> Any:
    def cast(_: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.inttoptr(values[0], context.get_value_type(signature.return_type))

        return types.CPointer(element)(types.int64), generate

    return intrinsic(cast)


doubles, integers = _pointer_to(types.float64), _pointer_to(types.int64)
c_ints, c_bools = _pointer_to(types.intc), _pointer_to(types.uint8)


def _call(_: Any, address: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = [builder.extract_value(values[1], i) for i in range(len(arguments))]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in given])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), given)
        return context.get_dummy_value()

    return types.void(types.int64, arguments), generate


call: Any = intrinsic(_call)
"""`call(address, (m, d))` calls a C function that returns nothing. Pointers go as integers."""


def record_at(dtype: np.dtype) -> Any:
    """A compiled function from an address to the record of this type that lies there."""
    record = numba.from_dtype(dtype)

    def cast(_: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.inttoptr(values[0], context.get_value_type(record))

        return record(types.int64), generate

    return intrinsic(cast)


def batch_callback(make: Callable[[str], Callable[..., None]]) -> Any:
    """Compile an `mjfBatchFunc` once for this machine, and keep it on disk where that is possible.

    Numba watches only a function's own file, and what its closure holds. So `make` is given a
    digest of all the code that may go into the function, to hold.
    """
    package = Path(__file__).parent
    files = sorted([*package.glob("*kernel.py"), package / "native.py", package / "opcodes.py"])
    function = make(hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest())
    signature = types.void(types.int64, types.int64, types.intc, types.int64)
    try:
        return numba.cfunc(signature, cache=True, error_model="numpy")(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written to.
        return numba.cfunc(signature, error_model="numpy")(function)


class Struct:
    """A struct of integers for compiled code. An array goes in by address, and is kept alive."""

    def __init__(self, dtype: np.dtype, **fields: Any) -> None:
        self._memory, self._kept = np.zeros(1, dtype), dict[str, Any]()
        self.address = self._memory.ctypes.data
        self.set(**fields)

    def set(self, **fields: Any) -> None:
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                self._kept[name] = value = np.ascontiguousarray(value)
                value = value.ctypes.data
            self._memory[name] = value

    def keep(self, arrays: list[Any]) -> None:
        """Keep alive some arrays whose addresses it holds in a table."""
        self._kept[""] = arrays


def struct(fields: str) -> np.dtype:
    return np.dtype([(name, np.int64) for name in fields.split()])
