"""MuJoCo's C library, and where its structs keep each field."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import mujoco
from mujoco.introspect import ast_nodes, structs

from unmodeled._physics.engine_settings import WhileInUse

_NAMES = ("libmujoco.so*", "libmujoco.*dylib", "mujoco.dll")
_CALLBACKS = ("time", "control", "passive", "sensor", "contactfilter")
_SCALARS: dict[str, Any] = {
    "int": ctypes.c_int,
    "float": ctypes.c_float,
    "size_t": ctypes.c_size_t,
    "uintptr_t": ctypes.c_size_t,
    "uint64_t": ctypes.c_uint64,
    "mjtNum": ctypes.c_double,
    "mjtBool": ctypes.c_bool,
    "mjtSize": ctypes.c_int64,
}


@cache
def library() -> ctypes.CDLL:
    """The very one that the Python bindings have loaded."""
    found = (file for at in mujoco.__path__ for name in _NAMES for file in Path(at).glob(name))
    return ctypes.CDLL(str(next(found)))


@cache
def function(name: str, result: Any = ctypes.c_int) -> Any:
    """A call lets go of the GIL. Give it each pointer as a `c_void_p`."""
    return ctypes.CFUNCTYPE(result)((name, library()))


def address(name: str) -> int:
    return int(ctypes.cast(function(name), ctypes.c_void_p).value or 0)


@cache
def layout(struct: str) -> Any:
    """A struct as ctypes has it, from the description that MuJoCo ships of its own headers."""
    return _c_type(structs.STRUCTS[struct])


def offset(struct: str, field: str) -> int:
    return int(getattr(layout(struct), field).offset)


@cache
def _callbacks() -> list[ctypes.c_void_p]:
    return [ctypes.c_void_p.in_dll(library(), f"mjcb_{name}") for name in _CALLBACKS]


@contextmanager
def _suspended() -> Iterator[None]:
    installed = [(pointer, pointer.value) for pointer in _callbacks() if pointer.value]
    for pointer, _ in installed:
        pointer.value = None
    try:
        yield
    finally:
        for pointer, value in installed:
            pointer.value = value


without_callbacks = WhileInUse(_suspended)
"""The engine's callbacks are global. A user's are for the user's own simulation, and the clock that
the Python bindings install takes longer than the rest of a small scene's step."""


def _c_type(declared: Any) -> Any:
    if isinstance(declared, ast_nodes.PointerType):
        return ctypes.c_void_p
    if isinstance(declared, ast_nodes.ArrayType):
        whole = _c_type(declared.inner_type)
        for extent in declared.extents:
            whole = whole * extent
        return whole
    if isinstance(declared, ast_nodes.ValueType):
        return _SCALARS.get(declared.name) or layout(declared.name)
    fields = [(field.name, _c_type(field.type)) for field in declared.fields]
    return type("Struct", (ctypes.Structure,), {"_fields_": fields})
