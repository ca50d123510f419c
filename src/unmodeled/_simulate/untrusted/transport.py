"""Simulations on their way to a confined process and back. What comes back is a stranger's data."""

import base64
import io
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from unmodeled._errors import InputError
from unmodeled._logs.log import Channel
from unmodeled._physics.scene import Scene
from unmodeled._simulate.course import Course
from unmodeled._simulate.state import Snapshot
from unmodeled._simulate.system import Stepping, System
from unmodeled._types import Array


class File(NamedTuple):
    """A model file, and those of its mechanisms that are to run."""

    source: str
    filename: str
    mechanisms: tuple[str, ...]


class RolloutRequest(NamedTuple):
    file: File
    scene: Scene
    channels: tuple[Channel, ...]
    stepping: Stepping
    values: Mapping[str, Array] = {}
    snapshot: Snapshot | None = None
    held: Mapping[str, Array] = {}


def request(system: System, *simulations: Any) -> RolloutRequest:
    file = File(system.program.source, system.program.filename, tuple(system.program.summaries))
    return RolloutRequest(file, system.scene, system.channels, system.stepping, *simulations)


def answer(snapshot: Snapshot, course: Course, sensed: Array) -> dict[str, Any]:
    parts = {
        name: [(key, _text(value)) for key, value in part.items()]
        for name, part in snapshot.parts.items()
    }
    arrays = {"output": course.output, "states": course.states, "sensed": sensed}
    return {"parts": parts, **{name: _text(array) for name, array in arrays.items()}}


def read_answer(given: Any, asked: RolloutRequest, course: Course) -> tuple[Snapshot, Array]:
    """What was put into `answer`. What the course recorded goes into `course`."""
    before = asked.snapshot
    assert before
    try:
        parts = {
            name: {
                (int(key[0]), int(key[1])) if name == "welds" else str(key): _array(text)
                for key, text in given["parts"][name]
            }
            for name in before.parts
        }
        if any(value.shape[-1:] != (len(before),) for p in parts.values() for value in p.values()):
            raise ValueError
        course.output[...], course.states[...] = _array(given["output"]), _array(given["states"])
        return Snapshot(parts, before.dt), _array(given["sensed"])
    except (LookupError, TypeError, ValueError, AttributeError, EOFError):
        raise InputError("The model damaged its process's answer. Keep it to physics.") from None


def _text(array: Array) -> str | list[str]:
    """Pickles stay bytes, which only the confined process ever loads."""
    if array.dtype == object:
        return [base64.b64encode(each).decode() for each in array]
    np.save(file := io.BytesIO(), array)
    return base64.b64encode(file.getvalue()).decode()


def _array(text: str | list[str]) -> Array:
    if isinstance(text, list):
        return np.array([base64.b64decode(each) for each in text], object)
    return np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False)
