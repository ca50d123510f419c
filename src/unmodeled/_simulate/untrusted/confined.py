"""Model files that may not run in this process: their stored graphs, or else a confined child."""

import hashlib
import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from unmodeled._errors import InputError
from unmodeled._logs.log import Channel
from unmodeled._physics.parameter import Parameter
from unmodeled._physics.program import Declared, HiddenState, ModelFileError, Program
from unmodeled._physics.scene import Scene
from unmodeled._physics.tracing import Trace
from unmodeled._sandbox.sandbox import Sandbox, WorkerLostError, may_run
from unmodeled._simulate.cores import thread_count
from unmodeled._simulate.system import System
from unmodeled._simulate.untrusted.transport import File

_DAMAGED = (LookupError, TypeError, AttributeError, ValueError, OverflowError)
_SECONDS = {"declare": 20.0, "trace": 60.0, "check": 60.0, "run": 1800.0}
_TRUST = "Read it, and then add --trust to run it with your own rights."


def digest(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def stored_graphs(systems: Iterable[System]) -> dict[str, Any]:
    """By the digest of its source, what a program declares, and its traces: whole and in parts."""
    stored = {}
    for system in systems:
        program, names = system.program, tuple(system.program.summaries)
        traces = []
        for part in dict.fromkeys([names, *((name,) for name in names)]):
            if trace := system.only(*part).trace:
                given = {
                    "mechanisms": part,
                    "dt": system.dt,
                    "keys": sorted(_keys(system.channels)),
                }
                traces.append({**given, "trace": trace.to_json()})
        declared = list(map(asdict, program.mechanisms))
        stored[digest(program.source)] = {"mechanisms": declared, "traces": traces}
    return stored


def _keys(channels: Sequence[Channel]) -> set[str]:
    """Those of the channels that a mechanism can find only in the logs, and not in the scene."""
    return {c.key for c in channels if c.role == "reading" or not c.source}


class Confined:
    """`stored` is from `stored_graphs`, for this `scene`. The child starts only if it is needed."""

    def __init__(self, stored: Mapping[str, Any] = {}, scene: Scene | None = None) -> None:
        self._stored, self._scene = stored, scene
        self._sandbox: Sandbox | None = None

    def program(self, source: str, filename: str) -> Program:
        try:
            mechanisms = _declared(self._stored[digest(source)]["mechanisms"])
        except _DAMAGED:
            mechanisms = self._answer(_declared, "declare", File(source, filename, ()))
        return Program(source, filename, mechanisms, (), self)

    def trace(
        self, program: Program, scene: Scene, channels: Sequence[Channel], dt: float, strict: bool
    ) -> Trace | None:
        names, keys = list(program.summaries), _keys(channels)
        try:
            same = self._scene and (scene is self._scene or scene.xml == self._scene.xml)
            for each in self._stored[digest(program.source)]["traces"] if same else ():
                if (each["mechanisms"], each["dt"]) == (names, dt) and keys >= {*each["keys"]}:
                    trace = Trace.from_json(each["trace"])
                    if {v.key for v in trace.variables}.isdisjoint(keys - {*each["keys"]}):
                        return trace
        except _DAMAGED:
            pass
        asked = File(program.source, program.filename, tuple(names)), scene, channels, dt, strict
        return self._answer(lambda found: found and Trace.from_json(found), "trace", *asked)

    def call(self, method: str, *arguments: Any) -> Any:
        """The first of `arguments` is a `File`, or a request that begins with one."""
        filename = getattr(arguments[0], "file", arguments[0]).filename
        if not may_run():
            raise InputError(
                f"{filename} must be run for this, and is not known to be yours. This system "
                f"cannot confine its code. {_TRUST}"
            )
        if not self._sandbox:
            self._sandbox = Sandbox(
                "unmodeled._simulate.untrusted.worker:Worker", threads=thread_count()
            )
            weakref.finalize(self, self._sandbox.close)
        try:
            return self._sandbox.call(method, *arguments, seconds=_SECONDS[method])
        except WorkerLostError as error:
            raise InputError(f"{filename}: {error}") from None
        except InputError as error:
            barred = any(name in str(error) for name in ("PermissionError", "ModuleNotFoundError"))
            hint = (
                f"\nThe file is not known to be yours, so it runs with no access to files. {_TRUST}"
            )
            raise ModelFileError(f"{error}{hint * barred}") from None

    def _answer(self, read: Any, method: str, *arguments: Any) -> Any:
        answer = self.call(method, *arguments)
        try:
            return read(answer)
        except _DAMAGED:
            raise InputError(
                "The model damaged its process's answer. Keep it to physics."
            ) from None


def _declared(rows: Iterable[Mapping[str, Any]]) -> tuple[Declared, ...]:
    return tuple(
        Declared(
            str(row["name"]),
            str(row["summary"]),
            tuple(map(_parameter, row["parameters"])),
            {
                str(name): HiddenState(float(start), str(unit), float(spread))
                for name, (start, unit, spread) in row["hidden"].items()
            },
            bool(row["adapted"]),
        )
        for row in rows
    )


def _parameter(row: Mapping[str, Any]) -> Parameter:
    numbers = (float(row[name]) for name in ("low", "high", "spread", "size"))
    choices = tuple(map(float, row["choices"]))
    return Parameter(str(row["name"]), float(row["value"]), str(row["unit"]), *numbers, choices)  # type: ignore[call-arg,arg-type]
