"""A linear model about a free run, measured by giving its bodies small impulses at a few times.

These are secants through the engine itself, so they know that a body sticks, slips or topples.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import product

import numpy as np
from scipy import sparse
from scipy.linalg import expm

from unmodeled._discover.codegen.identifiers import literal
from unmodeled._discover.from_rest.tether import DAMPING_RATIO, RATE, is_on_its_way
from unmodeled._discover.grammar.structure import Effect, Port
from unmodeled._discover.scoring.linear_model import Causes, LinearModel
from unmodeled._discover.scoring.responses import (
    LinearAxis,
    all_ports,
    is_a_size,
    named_ports,
    probe_line,
    with_a_probe,
)
from unmodeled._discover.scoring.samples import Samples
from unmodeled._estimate.fitting.setup import Setup
from unmodeled._logs.log import POSITION
from unmodeled._physics.engine_parameters import fitted_value
from unmodeled._physics.parameter import Parameter
from unmodeled._types import Array

STUCK = 3e-3
"""The speed in m/s below which a body is at rest."""
_WHILE_STUCK = 0.02
GRAVITY, _CREEP = 9.81, 0.0008
"""The speed of a stuck body for each m/s^2 by which it is pushed."""
_SPEED, _SPIN = 0.06, 1.0
"""What an impulse would add, in m/s and rad/s."""


class Impulses:
    """It stands in for `Responses`. Each impulse is a triangle in time, from knot to knot."""

    rows_apart, most_knots, share = 3, 24, 0.03
    """The last is that by which a value is changed."""

    def __init__(
        self,
        setup: Setup,
        samples: Samples,
        effects: Sequence[Effect],
        parameters: Sequence[Parameter],
    ) -> None:
        self._setup, self._samples, self._fit = setup, samples, samples.fit
        self._ports = {effect: named_ports(samples, effect) for effect in effects}
        longest = float(self._fit.observer.since.max())
        self._apart = max(self.rows_apart * samples.times[0], longest / self.most_knots)
        self._knots = np.arange(0, longest, self._apart)
        self._of_ports = self._probed(all_ports(self._ports.values()))
        self._of_values = {prior.name: self._secant(prior) for prior in parameters}
        self._matrices: dict[Effect, tuple[sparse.csr_array, sparse.csr_array]] = {}

    def _probed(self, ports: Sequence[Port]) -> dict[Port, Array]:
        """(rows, channels, knots), for a unit of each."""
        triangle = f'np.maximum(1 - np.abs(sim.time - self.size["at"]) / {self._apart!r}, 0)'
        lines = ["import numpy as np", f"share = {triangle}"]
        for i, port in enumerate(ports):
            where = f"for _ in sim.bodies({literal(_body(port))}): " * (port.kind == "parameter")
            lines.append(where + probe_line(port, f'share * self.size["{i}"]'))
        keys = ["at", *map(str, range(len(ports)))]
        observer = self._setup.observer(with_a_probe(self._fit.observer.program, keys, lines))
        # Signs alternate, so that a threshold that is near shows in some and not in all.
        signs = (-1.0) ** np.arange(len(self._knots))
        sizes = np.outer([*map(self._size, ports)], signs)
        table = np.vstack(
            [np.tile(self._knots, len(ports)), sparse.block_diag(sizes[:, None]).toarray()]
        )
        values = {
            f"_Probe.size[{k}]": np.append(0, own) for k, own in zip(keys, table, strict=True)
        }
        errors = observer.errors(
            self._fit.values | values, 1 + sizes.size, self._fit.filter.fed_back
        )
        changes = _finite(errors[..., 1:] - errors[..., :1]) / sizes.ravel()
        return dict(zip(ports, np.split(changes, len(ports), axis=2), strict=True))

    def _size(self, port: Port) -> float:
        engine, values = self._setup.engine, self._fit.values
        if port.kind == "parameter":
            return _SPEED / GRAVITY / self._apart
        scenes = (s for s in self._setup.data.scenes if s.names and port.name in s.names.bodies)
        body, name = next(scenes).model.body(port.name), f"body.{port.name}.mass"
        heavier = fitted_value(engine, values, name) / body.mass[0] if name in engine else 1
        impulse = _SPEED * body.mass[0] if port.kind == "push" else _SPIN * body.inertia.mean()
        return float(heavier * impulse / self._apart)

    def _secant(self, prior: Parameter) -> Array:
        """For a unit of the axis that `Responses` uses."""
        fit, engine, name = self._fit, self._setup.engine, prior.name
        value = (
            float(fitted_value(engine, fit.values, name)) if name in engine else fit.values[name]
        )
        if name in engine:
            other = value + self.share * (value if prior.bounded and value else prior.spread)
            step = LinearAxis(prior).at(other) - LinearAxis(prior).at(value)
        elif is_a_size(prior):
            other = value + (step := self.share * max(value, prior.value))
        else:
            step = self.share * prior.spread
            other = float(prior.from_axis(prior.to_axis(np.array(value)) + step))
        errors = fit.observer.errors(fit.values | {name: other}, 1, fit.filter.fed_back)
        return _finite(errors[..., 0] - fit.misfit.errors) / step

    def by_value(self, name: str) -> tuple[Array, Array]:
        return np.zeros(self._fit.filter.linear.drift.shape), self._of_values[name]

    def first_port(self, effect: Effect) -> Port:
        return self._ports[effect][0][0][0][0]

    def matrices(self, effect: Effect) -> tuple[sparse.csr_array, sparse.csr_array]:
        """From an effect's components at its samples to impulses, and from those to errors."""
        if effect not in self._matrices:
            observer, layout = self._fit.observer, self._samples.layout(effect.subject)
            pairs = zip(observer.sections, layout.objects, strict=True)
            rows = [section.rows for section, objects in pairs for _ in objects]
            gather, spread = [], []
            for axis, at in product(range(3 if effect.vector else 1), range(len(rows))):
                ports = self._ports[effect][at][axis]
                table = np.sum([sign * self._of_ports[port] for port, sign in ports], axis=0)
                for own in np.split(rows[at], np.flatnonzero(observer.since[rows[at]] == 0)[1:]):
                    stuck = np.all([self._stuck(port)[own] for port, _ in ports], axis=0)
                    impulses, errors = self._shares(own, stuck), table[own]
                    for port, sign in (each for each in ports if each[0].kind == "push"):
                        creep, shown = self._creep(own, port)
                        impulses = np.vstack([impulses, sign * creep])
                        errors = np.concatenate([errors, shown], axis=2)
                    block = sparse.coo_array(errors.reshape(-1, len(impulses)))
                    places = block.row + own[0] * observer.shape[1], block.col
                    shape = int(np.prod(observer.shape)), len(impulses)
                    gather.append(sparse.coo_array(impulses))
                    spread.append(sparse.coo_array((block.data, places), shape))
            self._matrices[effect] = (
                sparse.csr_array(sparse.block_diag(gather)),
                sparse.csr_array(sparse.hstack(spread)),
            )
        return self._matrices[effect]

    def _shares(self, rows: Array, stuck: Array) -> Array:
        """(knots, rows) of one log. An impulse did what it did while its body was moving."""
        observer = self._fit.observer
        times = observer.since[rows] - observer.intervals[rows] / 2
        shares = np.maximum(1 - np.abs(times - self._knots[:, None]) / self._apart, 0)
        shares *= np.where(stuck, _WHILE_STUCK, 1) * (observer.intervals[rows] > 0)
        return shares / (shares.sum(axis=1, keepdims=True) + 1e-12)

    def _creep(self, rows: Array, port: Port) -> tuple[Array, Array]:
        """How far a stuck body goes by each knot, and where that shows.

        It does not really creep, but a large force would free it, and so must not come for free.
        """
        observer, passed = self._fit.observer, self._knots[:, None] + self._apart
        gone = (observer.since[rows] <= passed) * observer.intervals[rows] * self._stuck(port)[rows]
        at = (observer.since[rows] // self._apart).astype(int).clip(0, len(self._knots) - 1)
        wanted = port.name, POSITION[port.axis]
        shows = [(channel.target, channel.part) == wanted for channel in observer.data.measured]
        shown = np.eye(len(self._knots))[at][:, None] * np.array(shows)[:, None]
        return gone * _CREEP * _SPEED / self._apart / self._size(port), shown

    def _stuck(self, port: Port) -> Array:
        return ~self._moving.get(_body(port), np.ones(self._fit.observer.shape[0], bool))

    @cached_property
    def _velocities(self) -> dict[str, Array]:
        """By body, (3, rows)."""
        observer, found = self._fit.observer, dict[str, Array]()
        for section, view in zip(observer.sections, self._samples.views[False], strict=True):
            names = section.system.scene.names
            for name in names.bodies if names else ():
                own = found.setdefault(name, np.zeros((3, observer.shape[0])))
                own[:, section.rows] = view.body(name).vel
        return found

    @cached_property
    def _moving(self) -> dict[str, Array]:
        """By body, a mask of the rows."""
        return {name: np.linalg.norm(own, axis=0) > STUCK for name, own in self._velocities.items()}


class TetheredImpulses(Impulses):
    """A tether's own spring and damper outweigh all else, so these need no run, and are smooth."""

    rows_apart, most_knots, share = 1, 60, -0.2

    def _probed(self, ports: Sequence[Port]) -> dict[Port, Array]:
        observer, rate = self._fit.observer, self._fit.values[RATE]
        system = np.array([[0, 1, 0], [-(rate**2), -2 * DAMPING_RATIO * rate, 1], [0, 0, 0]])
        step = expm(system * self._samples.times[0])[:2]
        places = [(channel.target, channel.part) for channel in observer.data.measured]
        middles, found = observer.since - observer.intervals / 2, {}
        triangles = np.maximum(1 - np.abs(middles[:, None] - self._knots) / self._apart, 0)
        for port in ports:
            body, moving = _body(port), ~self._stuck(port)
            mass = self._size(Port("push", body)) * self._apart / _SPEED
            pushed = np.eye(3)[port.axis, :, None] / mass * np.ones(len(moving))
            if port.kind == "parameter":
                velocity = self._velocities[body] * [[1], [1], [0]]
                pushed = -GRAVITY * velocity / np.maximum(np.linalg.norm(velocity, axis=0), STUCK)
            state = np.zeros((2, 3, len(self._knots)))
            table = found[port] = np.zeros((*observer.shape, len(self._knots)))
            shown = np.array([[place == (body, part) for part in POSITION] for place in places])
            for row, interval in enumerate(observer.intervals):
                if interval and moving[row]:
                    given = np.outer(pushed[:, row], triangles[row])
                    state = np.tensordot(step, np.concatenate([state, given[None]]), 1)
                else:
                    state = state * [[[bool(interval)]], [[0]]]
                table[row] = shown @ state[0]
        return found

    @cached_property
    def _moving(self) -> dict[str, Array]:
        """One that its log has moving is about to give way."""
        observer, found = self._fit.observer, super()._moving
        pairs = [*zip(observer.data.episodes, observer.split(observer.since), strict=True)]
        placed = [channel.part in POSITION for channel in observer.data.measured]
        noise = float(observer.data.noise[placed].max(initial=0))
        for name, own in found.items():
            own |= np.concatenate(
                [is_on_its_way(episode, name, since, noise) for episode, since in pairs]
            )
        return found


class ImpulseModel(LinearModel):
    """A cause is what it does to the errors of the whole run, and so has no drift."""

    responses: Impulses  # type: ignore[assignment]

    def through(self, effect: Effect, gains: Array) -> Causes:
        (gather, spread), count = self.responses.matrices(effect), gains.shape[1]
        values = np.where(np.abs(gains) < 1e100, gains, 0).transpose(0, 2, 1).reshape(-1, count)
        offset = (spread @ (gather @ values)).reshape(*self.fit.observer.shape, count)
        return Causes(np.zeros((*self.fit.filter.linear.drift.shape, count)), offset)

    def back_through(self, effect: Effect, of_drifts: Array, of_offsets: Array) -> Array:
        (gather, spread), count = self.responses.matrices(effect), of_offsets.shape[2]
        values = gather.T @ (spread.T @ of_offsets.reshape(-1, count))
        return values.reshape(3 if effect.vector else 1, -1, count).transpose(1, 0, 2)


def _body(port: Port) -> str:
    return port.name.removeprefix("geom.").removesuffix(".friction")


def _finite(table: Array) -> Array:
    return np.nan_to_num(table, posinf=0, neginf=0)
