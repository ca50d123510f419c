"""MuJoCo's `mjBatch`, through its C API, since the Python one lacks `mjb_apply`.

That runs a function of ours on each simulation, on the batch's threads and with the simulation's
own model, and turns an error of the engine into a failure of that simulation alone.
"""

import ctypes
import weakref
from ctypes import byref, c_int, c_void_p
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import MODEL_FIELDS

from unmodeled._errors import InputError
from unmodeled._physics.engine_warnings import quiet
from unmodeled._simulate.c_api import function, without_callbacks
from unmodeled._types import Array

STATE_FIELDS = {
    "time": "TIME", "qpos": "QPOS", "qvel": "QVEL", "act": "ACT", "history": "HISTORY",
    "qacc_warmstart": "WARMSTART", "ctrl": "CTRL", "qfrc_applied": "QFRC_APPLIED",
    "xfrc_applied": "XFRC_APPLIED", "eq_active": "EQ_ACTIVE", "mocap_pos": "MOCAP_POS",
    "mocap_quat": "MOCAP_QUAT", "userdata": "USERDATA", "plugin_state": "PLUGIN",
    "plastic": "PLASTIC",
}  # fmt: skip


class _Config(ctypes.Structure):
    _fields_ = (("nthread", c_int), ("persistent", ctypes.c_bool))


class _Handle:
    """The batch's memory lasts as long as this does, and each array over it holds on to this."""

    def __init__(self, address: int) -> None:
        self._as_parameter_ = c_void_p(address)
        weakref.finalize(self, function("mjb_deleteBatch", None), c_void_p(address)).atexit = False


class Batch:
    """Arrays are live and flat, with a row for each simulation.

    A batch is `persistent` if the engine keeps more of a simulation than its row in `rows`.
    """

    def __init__(self, model: mujoco.MjModel, size: int, threads: int) -> None:
        self.model, self.size = model, size
        ipc = model.flex_ipc.any() or model.opt.enableflags & int(mujoco.mjtEnableBit.mjENBL_IPC)
        self.persistent = bool(ipc or model.nplugin)
        config, error = _Config(threads, self.persistent), ctypes.create_string_buffer(1000)
        make = function("mjb_makeBatch", c_void_p)
        with quiet:
            address = make(c_void_p(model._address), size, byref(config), error, len(error))
        if not address:
            raise InputError(f"MuJoCo cannot simulate this scene: {error.value.decode()}.")
        self._handle = _Handle(address)
        first = function("mjb_state", c_void_p)(self._handle)
        self.rows = self._array(first, function("mjb_nstate")(self._handle))
        self._status = self._array(function("mjb_status", c_void_p)(self._handle), 1, c_int)[:, 0]
        self._ids = np.zeros(size, np.intc)
        self._ids_at = c_void_p(self._ids.ctypes.data)
        self.state: dict[str, Array] = {}
        for field, bit in STATE_FIELDS.items():
            component, count = int(getattr(mujoco.mjtState, f"mjSTATE_{bit}")), c_int()
            at = function("mjb_stateComponent", c_void_p)(self._handle, component, byref(count))
            begin = (at - first) // self.rows.itemsize if count.value else 0
            self.state[field] = self.rows[:, begin : begin + count.value]

    def output(self, field: str) -> Array:
        """A derived field of MjData, which `forward` fills."""
        return self._named("mjb_output", field)

    def expand(self, field: str) -> Array:
        """A field of MjModel, or "opt.NAME", with its own values in each simulation."""
        return self._named("mjb_expand", field)

    def expanded(self) -> list[str]:
        """The fields with values of their own, which includes those that `set_const` changed."""
        find = function("mjb_expanded", c_void_p)
        return sorted(
            name for name in MODEL_FIELDS if find(self._handle, name.encode(), None, None)
        )

    def forward(self, stage: int) -> Array:
        """This and the calls below give a mask of the simulations in which the engine raised."""
        return self._call("mjb_forward", None, 0, stage)

    def set_const(self) -> Array:
        return self._call("mjb_setConst", None, 0)

    def apply(self, callback: int, argument: int, simulations: Array) -> Array:
        """The mask is for `simulations`, which must be in rising order."""
        self._ids[: len(simulations)] = simulations
        given = self._ids_at, len(simulations), c_void_p(callback), c_void_p(argument), 1
        return self._call("mjb_apply", *given)[simulations]

    def _call(self, name: str, *arguments: Any) -> Array:
        with quiet, without_callbacks:
            function(name)(self._handle, *arguments)
        return self._status != 0

    def _named(self, name: str, field: str) -> Array:
        count, width = c_int(), c_int()
        at = function(name, c_void_p)(self._handle, field.encode(), byref(count), byref(width))
        kind = {1: ctypes.c_bool, 4: c_int, 8: ctypes.c_double}[width.value]
        return self._array(at, count.value, kind)

    def _array(self, address: int | None, width: int, kind: Any = ctypes.c_double) -> Array:
        if not width:
            return np.zeros((self.size, 0))
        size = self.size * width * ctypes.sizeof(kind)
        memory = _Memory.from_address(address)
        memory.owner = self._handle
        whole = np.lib.stride_tricks.as_strided(np.frombuffer(memory, np.uint8), (size,), (1,))
        return whole.view(kind).reshape(self.size, width)


class _Memory(ctypes.c_char * 8):  # type: ignore[misc]
    owner: _Handle
