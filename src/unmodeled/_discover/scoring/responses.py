"""What a little more of each effect would do to each row, about a fit's smoothed path."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from unmodeled._discover.codegen.identifiers import literal
from unmodeled._discover.grammar.structure import Effect, Port
from unmodeled._discover.scoring.samples import NAMESPACE, Samples, objects_of
from unmodeled._estimate.filtering.linearise import linearise
from unmodeled._estimate.filtering.observer import Observer
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._physics.engine_parameters import fitted_value
from unmodeled._physics.parameter import Parameter
from unmodeled._physics.program import Program
from unmodeled._types import Array

_PROBE = """

from unmodeled import Mechanism, Param

class _Probe(Mechanism):
    size = Param({sizes})

    def step(self, sim):
        {lines}
"""
_EACH_BODY = "for body in sim.bodies({name}): "
_CODE = {
    "push": _EACH_BODY + "body.push({value} * (body.name == {name}), along={axis}, at={at})",
    "turn": _EACH_BODY + "body.turn({value} * (body.name == {name}), about={axis})",
    "drive": "sim.joint({name}).drive({value})",
    "command": "sim.set_input({name}, sim.input({name}) + {value})",
    "parameter": "sim.set_parameter({name}, sim.parameter({name}) + {value})",
}
_FORCES = ("push", "turn", "drive", "command")
# A probe's acceleration, its share of a command's range, and what is left of a parameter in one.
_GENTLE, _OF_A_COMMAND, _LOWERED = 1e-2, 1e-3, 0.75
_HARDLY_SHOWN = 0.03
"""The share of the plainest component's response."""


@dataclass(frozen=True)
class Response:
    """For each sample and component of an effect, the state's `drift` and the channels' `offset`.

    `rows` has each sample's row, and `objects` each object's samples. If it is `whole`, those
    are the rows.
    """

    rows: Array
    objects: Sequence[slice]
    drift: Array
    offset: Array
    whole: bool


@dataclass(frozen=True)
class LinearAxis:
    """Motion is about linear in most of the engine's values, and in the inverse of an inertia."""

    prior: Parameter

    @property
    def inertial(self) -> bool:
        return self.prior.name.endswith((".mass", ".inertia", ".armature"))

    @property
    def rest(self) -> float:
        """The inertia that it adds to."""
        return max(self.prior.size - self.prior.value, 0) * self.inertial

    def at(self, value: float) -> float:
        return -1 / (value + self.rest) if self.inertial else value

    def moved(self, value: float, change: float) -> float:
        place = self.at(value) + change
        return -1 / min(place, self.at(value) / 100) - self.rest if self.inertial else place


def is_a_size(prior: Parameter) -> bool:
    """Such a parameter moves linearly, since one that a fit has pressed to 0 has no other slope."""
    return prior.low == 0 and prior.high == np.inf


Ports = list[list[list[tuple[Port, float]]]]
"""With their signs, by object and by component. Objects come section by section."""


def named_ports(samples: Samples, effect: Effect) -> Ports:
    subject, found = effect.subject, []
    for view, objects in zip(samples.views[False], samples.layout(subject).objects, strict=True):
        for own in objects_of(subject, view) if subject else objects:
            given = dict(zip(subject.names if subject else (), own, strict=False))
            names = {**NAMESPACE, "sim": view, **given}
            named = [
                (port._replace(name=eval(port.name, names)), sign) for port, sign in effect.ports
            ]
            axes = range(3 if effect.vector else 1)
            found.append([[(port._replace(axis=i), sign) for port, sign in named] for i in axes])
    return found


def all_ports(several: Iterable[Ports]) -> list[Port]:
    return [*dict.fromkeys(p for own in several for each in own for part in each for p, _ in part)]


def probe_line(port: Port, value: str) -> str:
    """Code that adds to a port."""
    axis = tuple(int(port.axis == i) for i in range(3))
    at = f"sim.site({literal(port.at)}).pos" if port.at else None
    return _CODE[port.kind].format(name=literal(port.name), value=value, axis=axis, at=at)


def with_a_probe(program: Program, sizes: Iterable[str], lines: Iterable[str]) -> Program:
    """Its lines may read `self.size`, which has a 0 under each of these keys."""
    probe = _PROBE.format(sizes=dict.fromkeys(sizes, 0.0), lines="\n        ".join(lines))
    return program.rewritten(program.source + probe)


class Responses:
    """`by_value` is for a unit of a `LinearAxis`, of a size, or else of a prior's own axis."""

    def __init__(
        self,
        setup: Setup,
        samples: Samples,
        values: Mapping[str, float],
        effects: Iterable[Effect],
        parameters: Sequence[Parameter],
        rates: Mapping[str, str],
    ) -> None:
        self._fit, self._samples, self._setup, self._rates = samples.fit, samples, setup, rates
        self._ports = {effect: named_ports(samples, effect) for effect in effects}
        ports = all_ports(self._ports.values())
        forces = {port: self._size(port) for port in ports if port.kind in _FORCES}
        altered = [setup.engine[port.name].prior for port in ports if port.kind == "parameter"]
        values, others, steps = dict(values), {}, {}
        for prior in dict.fromkeys([*parameters, *altered]):
            for name in (
                setup.engine[prior.name].members or [prior.name]
                if prior.name in setup.engine
                else [prior.name]
            ):
                values[name] = (
                    fitted_value(setup.engine, values, name)
                    if name in setup.engine
                    else values[name]
                )
                others[name], steps[name] = self._other(replace(prior, name=name), values[name])
        names = {f"_Probe.size[{i}]": size for i, size in enumerate(forces.values())}
        values |= dict.fromkeys(names, 0.0)
        probed = linearise(
            self._probed(list(forces)), values, [after for _, after in samples.causal],
            forces=names, others=others, like=self._fit.filter.linear,
        )  # fmt: skip
        sizes = np.array([*forces.values(), *steps.values()])
        tables = (
            np.moveaxis(table / sizes, -1, 0) for table in (probed.by_drift, probed.by_offset)
        )
        self._probes = dict(
            zip(
                [*forces, *(Port("parameter", n) for n in others)],
                zip(*tables, strict=True),
                strict=True,
            )
        )
        self._responses: dict[Effect, Response] = {}

    def _other(self, prior: Parameter, value: float) -> tuple[float, float]:
        """Contact is rough, so the step is wide."""
        if prior.name not in self._setup.engine and is_a_size(prior):
            return value + (step := 0.02 * max(value, prior.value)), step
        if prior.name not in self._setup.engine:
            step = 0.02 * prior.spread
            return float(prior.from_axis(prior.to_axis(np.array(value)) + step)), step
        if not prior.bounded:
            return value + 0.1 * prior.spread, 0.1 * prior.spread
        other = (
            _LOWERED * value
            if value > _GENTLE * prior.size * prior.on_bound
            else value + _GENTLE * prior.size
        )
        return other, LinearAxis(prior).at(other) - LinearAxis(prior).at(value)

    def _size(self, port: Port) -> float:
        data = self._fit.observer.data
        if port.kind == "command":
            channel = next(c for c in data.channels if c.name == port.name)
            return _OF_A_COMMAND * float(
                np.ptp(np.concatenate([e.inputs([channel]) for e in data.episodes]))
            )
        model = next(
            s.model
            for s in data.scenes
            if s.names and port.name in (*s.names.bodies, *s.names.joints)
        )
        if port.kind == "drive":
            return _GENTLE * float(model.joint(port.name).M0[0])
        body = model.body(port.name)
        return _GENTLE * max(
            float(body.mass[0] if port.kind == "push" else body.inertia.mean()), 1e-9
        )

    def _probed(self, ports: Sequence[Port]) -> Observer:
        observer = self._fit.observer
        if not ports:
            return observer
        keys = [*map(str, range(len(ports)))]
        lines = (probe_line(port, f'self.size["{i}"]') for i, port in enumerate(ports))
        return self._setup.observer(with_a_probe(observer.program, keys, lines))

    def first_port(self, effect: Effect) -> Port:
        return self._ports[effect][0][0][0][0]

    def by_value(self, name: str) -> tuple[Array, Array]:
        members = self._setup.engine[name].members if name in self._setup.engine else ()
        drifts, offsets = zip(
            *(self._probes[Port("parameter", each)] for each in members or [name]), strict=True
        )
        return np.sum(drifts, axis=0), np.sum(offsets, axis=0)

    def _at_port(self, port: Port) -> tuple[Array, Array]:
        """(rows, n) and (rows, channels)."""
        if port.kind == "parameter":
            return self.by_value(port.name)
        if port in self._probes:
            return self._probes[port]
        observer, linear = self._fit.observer, self._fit.filter.linear
        drift, offset = np.zeros(linear.drift.shape), np.zeros(observer.shape)
        if port.kind == "report":
            offset[:, [channel.key for channel in observer.data.measured].index(port.name)] = 1
            return drift, offset
        # A rate acts a step at a time, and what it has added goes on as the state does.
        number = (
            ("readings", port.name, 0)
            if port.kind == "rate"
            else ("hidden", self._rates[port.name], 0)
        )
        for section in (s for s in observer.sections if number in s.coordinates.numbers):
            numbers, intervals = section.coordinates.numbers, observer.intervals[section.rows, None]
            at = len(section.coordinates.active) - len(numbers) + numbers.index(number)
            early = (
                (intervals + section.system.dt * (-1 if port.kind == "rate" else 1))
                / 2
                * (intervals > 0)
            )
            drift[section.rows] = early * linear.A[section.rows, :, at]
            drift[section.rows, at] += (intervals - early)[:, 0]
        return drift, offset

    def of(self, effect: Effect) -> Response:
        if effect not in self._responses:
            layout = self._samples.layout(effect.subject)
            rows = [
                s.rows
                for s, own in zip(self._fit.observer.sections, layout.objects, strict=True)
                for _ in own
            ]
            objects = [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, rows)]))]
            tables = [
                [
                    np.stack(
                        [
                            sum(sign * self._at_port(port)[part][own] for port, sign in ports)
                            for ports in components
                        ],
                        axis=1,
                    )
                    for part in (0, 1)
                ]
                for own, components in zip(rows, self._ports[effect], strict=True)
            ]
            drift, offset = map(np.concatenate, zip(*tables, strict=True))
            if effect.vector:
                unseen = self._unseen(layout.rows, drift, offset)
                drift[:, unseen], offset[:, unseen] = 0, 0
            self._responses[effect] = Response(
                layout.rows,
                objects,
                drift,
                offset,
                len(objects) == len(layout.objects) == 1,
            )
        return self._responses[effect]

    def _unseen(self, rows: Array, drift: Array, offset: Array) -> Array:
        """A mask of the components that hardly show, such as those which a contact takes up.

        What is left of their response is error, and a term would need a vast size to use it.
        """
        linear, noise = self._fit.filter.linear, self._fit.observer.data.noise
        later = np.minimum(rows + 1, len(linear.A) - 1)
        shown = offset + drift @ linear.C[rows].mT, drift @ (linear.C[later] @ linear.A[later]).mT
        sizes = np.sqrt(sum(((each / noise) ** 2).sum(axis=(0, 2)) for each in shown))
        return np.asarray(sizes < _HARDLY_SHOWN * sizes.max())
