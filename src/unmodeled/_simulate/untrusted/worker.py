"""The confined side of a model file that is not trusted."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import unmodeled._simulate.compiled.preload  # noqa: F401
from unmodeled._logs.log import Channel
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene
from unmodeled._sandbox.child import Link
from unmodeled._simulate.check import check_program
from unmodeled._simulate.compiled.rollout_kernel import rollout_callback
from unmodeled._simulate.course import Course
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.system import System
from unmodeled._simulate.untrusted import transport
from unmodeled._simulate.untrusted.transport import File, RolloutRequest
from unmodeled._types import Array

_loaded = lru_cache(maxsize=16)(Program.from_source)


def _program(file: File) -> Program:
    return _loaded(file.source, file.filename).only(file.mechanisms)


def _system(request: RolloutRequest) -> System:
    return System(request.scene, _program(request.file), request.channels, request.stepping)


class Worker:
    def __init__(self, link: Link) -> None:
        rollout_callback()  # Compiling must not count toward a call's time limit.

    def declare(self, file: File) -> list[dict[str, Any]]:
        return list(map(asdict, _loaded(file.source, file.filename).mechanisms))

    def trace(
        self, file: File, scene: Scene, channels: Sequence[Channel], dt: float, strict: bool
    ) -> dict[str, Any] | None:
        trace = _program(file).trace(scene, channels, dt, strict=strict)
        return trace.to_json() if trace else None

    def check(self, request: RolloutRequest, strict: bool) -> None:
        check_program(_system(request), strict=strict)

    def run(
        self, request: RolloutRequest, course: Course, begin: int, stop: Array
    ) -> dict[str, Any]:
        assert request.snapshot
        sim = Simulator(_system(request), len(request.snapshot), request.values)
        sim.restore(request.snapshot)
        sim.held = request.held
        sim.run_part(course, begin, stop)
        return transport.answer(sim.snapshot(), course, sim.sensed)
