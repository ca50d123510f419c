"""How a trace meets the engine: what it reads, what it writes, and what channels show."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from unmodeled._expressions.symbol import Symbol
from unmodeled._logs.log import Channel
from unmodeled._physics.backend import Effects
from unmodeled._physics.engine_parameters import engine_parameters, model_values
from unmodeled._physics.scene import Pair
from unmodeled._physics.tracing import CONTACT, INPUT, Trace, Tracer
from unmodeled._physics.view import LOOSE, Sim
from unmodeled._simulate.engine import flat_values, weld_values
from unmodeled._simulate.system import System

Place = tuple[str, int]
"""A field of MjData or MjModel, and an index into it when it is flattened."""
APPLIED = ("ctrl", "qfrc_applied", "xfrc_applied")


def input_places(system: System, changed: Iterable[str]) -> dict[str, Place]:
    """By key, where the inputs go that the logs give or that mechanisms have `changed`."""
    scene, keys = system.scene, {*changed, *(channel.key for channel in system.inputs)}
    places = {key: ("ctrl", control.address) for key, control in scene.controls.items()}
    return {key: place for key, place in (places | scene.mocap_inputs).items() if key in keys}


class Wiring:
    """Nodes of `graph`: the `outputs` for some channels, and by place what the engine is given.

    `first_writes` give the model what the mechanisms' state implies, `input_writes` place mocap
    bodies before poses are read, and `writes` are a step's effects. `model` has what was `added`:
    welds and contact sensors for pairs of bodies. `fitted` names the engine's changed values.
    """

    def __init__(
        self,
        system: System,
        trace: Trace,
        channels: Sequence[Channel],
        fitted: Collection[str],
        added: tuple[tuple[Pair, ...], tuple[Pair, ...]],
    ) -> None:
        self._system, self._welds, self._contacts = system, *added
        self._tracer, self.model = Tracer(trace), system.scene.with_extras(*added)
        self.graph, self.delays = self._tracer.graph, trace.delays
        self.outputs = self._outputs(trace, channels)
        self.first_writes, self.input_writes, self.writes = self._writes(trace, fitted)
        self.variables = tuple(self._tracer.variables.values())

    def source(self, node: int) -> Place:
        """Where a field's or a contact's leaf is read."""
        kind, _, label = self.graph.nodes[node]
        if kind != CONTACT:
            return str(label[0]), int(label[-1])
        sensor = self._contacts.index((int(label[0]), int(label[1])))
        return "sensordata", self._system.scene.model.nsensordata + 4 * sensor + int(label[-1])

    def engine_values(self, fitted: Collection[str]) -> dict[Place, int]:
        """What some parameters make of the model's numbers."""
        values = {name: self._tracer.parameter(name) for name in fitted}
        found = model_values(engine_parameters(self._system.scene), values)
        return self._nodes(flat_values(self.model, found))

    def _symbols(self, nodes: Mapping[Any, int]) -> dict[Any, Any]:
        return {key: Symbol(self.graph, [node]) for key, node in nodes.items()}

    def _nodes(self, values: Mapping[Any, Any]) -> dict[Any, int]:
        return {key: Symbol.of(self.graph, value).places[0] for key, value in values.items()}

    def _outputs(self, trace: Trace, channels: Sequence[Channel]) -> list[int]:
        system = self._system
        sim = Sim(self._tracer, system.scene, system.channels, system.dt)
        sim._effects = Effects(*map(self._symbols, trace.effects))
        return list(self._nodes(dict(enumerate(map(sim._shown, channels)))).values())

    def _writes(self, trace: Trace, fitted: Collection[str]) -> tuple[dict[Place, int], ...]:
        """The nodes that go into the engine: on entry, before the tape is played, and after."""
        scene, tracer, effects = self._system.scene, self._tracer, trace.effects
        if any(field not in APPLIED for field, _ in effects.forces):
            raise ValueError("a force goes where none can")
        places = input_places(self._system, effects.inputs)
        inputs = {key: effects.inputs.get(key, self.graph.leaf(INPUT, key)) for key in places}
        mocap = [key for key in places if key in scene.mocap_inputs and key not in effects.inputs]
        before, after = dict[Place, Any](), dict[Place, Any]()
        if changes := effects.changes:
            values = {name: tracer.parameter(name) for name in fitted}
            last = {name: tracer.load("changes", name, 0.0) for name in changes}
            for name in changes:
                last[name] = np.where(tracer.ticks() > 0, last[name], tracer.parameter(name))
            for numbers, changed in ((before, last), (after, self._symbols(changes))):
                found = model_values(engine_parameters(scene), values, changed)
                numbers |= flat_values(self.model, found)
        welds = {v.key: v.updated for v in trace.variables if isinstance(v.key, tuple)}
        standing = {pair: tracer.load("welds", pair, LOOSE) for pair in welds}
        made = {pair: Symbol(self.graph, np.reshape(at, (8, 1))) for pair, at in welds.items()}
        before |= weld_values(scene, self._welds, standing)
        after |= weld_values(scene, self._welds, made)
        return (
            self._nodes(before),
            {places[key]: inputs[key] for key in mocap},
            {
                **{places[key]: inputs[key] for key in places},
                **effects.forces,
                **self._nodes(after),
            },
        )
