"""A trace, and the channels to be observed, as tables for the compiled loop."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import mujoco
import numpy as np

from unmodeled._errors import InputError
from unmodeled._expressions.derivatives import partials
from unmodeled._expressions.graph import CONSTANT, RECALL
from unmodeled._logs.log import Channel
from unmodeled._physics.engine_parameters import INERTIAL
from unmodeled._physics.scene import Pair, Scene
from unmodeled._physics.tracing import CONTACT, FIELD, INPUT, PARAMETER, STATE, TICKS
from unmodeled._simulate.c_api import offset
from unmodeled._simulate.compiled import opcodes
from unmodeled._simulate.compiled.opcodes import Op
from unmodeled._simulate.engine import STAGES, model_field, stage_of
from unmodeled._simulate.system import System
from unmodeled._simulate.wiring import APPLIED, Place, Wiring
from unmodeled._types import Array

_WRITABLE = (*APPLIED, "mocap_pos", "mocap_quat", "eq_active")
_SECTIONS = ("prologue", "stepping", "observing")
_STEPPING, _OBSERVING, _REACTING = 1, 2, 3


def table(rows: Sequence[Any] | Array) -> Array:
    return np.concatenate([[len(rows)], np.ravel(rows)]).astype(np.int64)


def place_row(model: mujoco.MjModel, scene: Scene, place: Place) -> tuple[int, int, int]:
    """Where the compiled code finds a number. A trace may be a stranger's, so this checks it."""
    field, index = place
    if field in STAGES or field in _WRITABLE:
        sizes = {"sensordata": model.nsensordata, "eq_active": model.neq}
        size = sizes.get(field, getattr(scene.start, field).size)
        row = opcodes.IN_DATA, offset("mjData", field), index * (1 if field == "eq_active" else 8)
    elif field.startswith("opt."):
        size, at = (
            np.size(model_field(model, field)),
            offset("mjOption", field.removeprefix("opt.")),
        )
        row = opcodes.IN_OPTIONS, offset("mjModel", "opt") + at, 8 * index
    else:
        size, row = (
            getattr(model, field).size,
            (opcodes.IN_MODEL, offset("mjModel", field), 8 * index),
        )
    if not 0 <= index < size:
        raise ValueError(f"the scene has no {field}[{index}]")
    return row


class Tape:
    """Registers hold the ticks, the `variables`' components, the inputs, and then all else.

    `tables` has what `JOB` names. Instructions run once in the `prologue`, at every step in
    `stepping`, and at the recorded ones in `observing`. Those of a step that need no memory are in
    `reacting`, which is left out while the engine and the inputs stay as they were. Loads are
    (register, place), `updates` are (state, next value), and writes are (register, place, kind).

    With `tangents`, `terms` has the chain rule of each section, the loads as (turn, place), and the
    writes that can differ as (register, place).
    """

    def __init__(self, system: System, wiring: Wiring, tangents: bool) -> None:
        self._system, self._wiring, self._places = system, wiring, dict[Place, int]()
        self._graph, self._model, outputs = wiring.graph, wiring.model, wiring.outputs
        first_writes, input_writes, writes = wiring.first_writes, wiring.input_writes, wiring.writes
        self.variables, self.delays = wiring.variables, wiring.delays
        self.shares_engine, self.tangents = not first_writes, tangents
        self.inertial = [place for place in writes if place[0] in INERTIAL]
        self.model_fields = {field for field, _ in writes if field not in _WRITABLE}

        graph = self._graph
        updates = {
            graph.leaf(STATE, at, component): node
            for at, variable in enumerate(self.variables)
            for component, node in enumerate(variable.updated)
        }
        inputs = [graph.leaf(INPUT, channel.key) for channel in system.inputs]
        self._registers = {n: at for at, n in enumerate([graph.leaf(TICKS), *updates, *inputs])}
        self.first_input, self._states = 1 + len(updates), set(updates)
        updates = {state: node for state, node in updates.items() if node != state}
        lines = [at for at, node in enumerate(graph.nodes) if node.kind == RECALL]
        stepped = [*updates.values(), *writes.values(), *lines]
        self._partials = self._differentiated([*stepped, *outputs]) if tangents else {}

        self.constants, self.parameters = dict[int, float](), dict[int, str]()
        self._code: list[list[tuple[int, ...]]] = [[], [], [], []]
        self._remembering = set[int]()
        self._loads: list[list[tuple[int, int]]] = [[], [], []]
        self._terms: list[list[tuple[int, ...]]] = [[], [], []]
        self._stages = [0, 0, 0]
        self._schedule(first_writes.values(), stepped, outputs)
        updated = [(self._registers[state], self._own(node)) for state, node in updates.items()]
        written = self._write_rows({place: self._own(node) for place, node in writes.items()})
        self.written, self.size = np.array([row[0] for row in written], int), len(self._registers)
        rows: dict[str, Any] = {
            **dict(zip((*_SECTIONS, "reacting"), self._code, strict=True)),
            "step_loads": self._loads[_STEPPING],
            "observe_loads": self._loads[_OBSERVING],
            "first_writes": self._write_rows(self._in_registers(first_writes)),
            "input_writes": self._write_rows(self._in_registers(input_writes)),
            "writes": written,
            "updates": updated,
            "outputs": [self._registers[node] for node in outputs],
            "places": [place_row(self._model, system.scene, place) for place in self._places],
        }
        self.tables = {name: table(each) for name, each in rows.items()}
        self.stages = {"step_stage": self._stages[_STEPPING], "observe_stage": max(self._stages)}
        loads = (*self._loads[_STEPPING], *self._loads[_OBSERVING])
        differing = zip(written, writes.values(), strict=True)
        terms: dict[str, Any] = {
            **dict(zip(_SECTIONS, self._terms, strict=True)),
            "loads": [(turn, place) for turn, (_, place) in enumerate(loads)],
            "effects": [row[:2] for row, node in differing if node in self._partials],
        }
        self.terms = {name: table(each) for name, each in terms.items()}

    @property
    def operations(self) -> int:
        """How many are played in a step, at most."""
        return int(self.tables["stepping"][0] + self.tables["reacting"][0])

    def _register(self, node: int) -> int:
        return self._registers.setdefault(node, len(self._registers))

    def _in_registers(self, nodes: Mapping[Place, int]) -> dict[Place, int]:
        return {place: self._registers[node] for place, node in nodes.items()}

    def _place(self, place: Place) -> int:
        return self._places.setdefault(place, len(self._places))

    def _write_rows(self, registers: Mapping[Place, int]) -> list[tuple[int, int, int]]:
        kinds = dict.fromkeys(APPLIED, opcodes.LATE) | dict.fromkeys(INERTIAL, opcodes.INERTIAL)
        kinds["eq_active"] = opcodes.SWITCH
        return [
            (register, self._place(place), kinds.get(place[0], opcodes.EARLY))
            for place, register in registers.items()
        ]

    def _own(self, node: int) -> int:
        """A register that keeps a node's value until the engine has it, and is free to nudge."""
        source = self._registers[node]
        if node not in self._states and node not in self._partials:
            return source
        copy = self._register(-1 - len(self._registers))
        self._code[_STEPPING].append((Op.copy, copy, source, 0, 0))
        if node in self._partials:
            one = self._register(self._graph.constant(1))
            self.constants[one] = 1
            self._terms[_STEPPING].append((opcodes.SET, copy, source, one, 0))
        return copy

    def _differentiated(self, nodes: Iterable[int]) -> dict[int, list[tuple[int, int]]]:
        """Each node that can differ between nearby simulations, with its `partials` in others."""
        found: dict[int, list[tuple[int, int]]] = {}
        for at in self._graph.sources(nodes):
            kind, arguments, _ = self._graph.nodes[at]
            if kind in (STATE, PARAMETER, FIELD, CONTACT):
                found[at] = []
            elif any(argument in found for argument in arguments):
                pairs = (
                    [(arguments[0], arguments[1])] if kind == RECALL else partials(self._graph, at)
                )
                if pairs := [pair for pair in pairs if pair[0] in found]:
                    found[at] = pairs
        return found

    def _schedule(self, on_entry: Iterable[int], stepped: list[int], observed: list[int]) -> None:
        """Put each node into the section that computes it least often."""
        graph, varying = self._graph, set[int]()
        for at, (kind, arguments, _) in enumerate(graph.nodes):
            if kind in (TICKS, STATE, INPUT, FIELD, CONTACT, RECALL) or varying & {*arguments}:
                varying.add(at)
            if kind in (TICKS, STATE, RECALL) or self._remembering & {*arguments}:
                self._remembering.add(at)
        chained = [
            set(graph.sources(roots)) & self._partials.keys() for roots in (stepped, observed)
        ]
        every, some = (
            set(graph.sources([*roots, *(slope for at in own for _, slope in self._partials[at])]))
            for roots, own in zip((stepped, observed), chained, strict=True)
        )
        once = set(graph.sources(on_entry)) | ((every | some) - varying)
        for section, nodes in enumerate((once, every & varying, (some - every) & varying)):
            for node in sorted(nodes):
                self._emit(node, section)
        always, seldom = chained[0], chained[1] - chained[0]
        for section, nodes in enumerate(
            ((always | seldom) - varying, always & varying, seldom & varying)
        ):
            for node in sorted(nodes):
                self._chain(node, section)

    def _emit(self, node: int, section: int) -> None:
        (kind, arguments, label), at = self._graph.nodes[node], self._register(node)
        scene, given = self._system.scene, [self._registers[each] for each in arguments]
        if kind == RECALL:
            self._code[section].append((Op.recall, at, *given, self._line(node)))
        elif arguments:
            own = _REACTING if section == _STEPPING and node not in self._remembering else section
            self._code[own].append((Op[kind], at, *given, *[0] * (3 - len(given))))
        elif kind == CONSTANT:
            self.constants[at] = float(label[0])
        elif kind == PARAMETER:
            self.parameters[at] = str(label[0])
        elif kind == INPUT and at >= self.first_input + len(self._system.inputs):
            self.constants[at] = scene.controls[str(label[0])].start
        elif kind in (FIELD, CONTACT):
            field, index = self._wiring.source(node)
            self._loads[section].append((at, self._place((field, index))))
            self._stages[section] = max(self._stages[section], stage_of(self._model, field, index))

    def _chain(self, node: int, section: int) -> None:
        for i, (argument, slope) in enumerate(self._partials[node]):
            recalls = self._graph.nodes[node].kind == RECALL
            kind = opcodes.RECALL if recalls else opcodes.ADD if i else opcodes.SET
            registers = (self._registers[each] for each in (node, argument, slope))
            self._terms[section].append((kind, *registers, self._line(node) if recalls else 0))

    def _line(self, node: int) -> int:
        return list(self.delays).index(str(self._graph.nodes[node].label[0]))


@lru_cache(maxsize=64)
def tape_of(
    system: System,
    channels: tuple[Channel, ...],
    fitted: tuple[str, ...],
    added: tuple[tuple[Pair, ...], tuple[Pair, ...]],
    tangents: bool,
) -> Tape:
    """For a system whose mechanisms can be traced. `fitted` names the engine's changed values."""
    assert system.trace
    try:
        return Tape(system, Wiring(system, system.trace, channels, fitted, added), tangents)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        if not system.program.confinement:
            raise
        raise InputError(
            f"{system.program.filename}: its graph is damaged, or is for another scene ({error}). "
            "Delete graph.json, if the model's folder has one."
        ) from None
