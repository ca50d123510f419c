"""`sim`: what a mechanism sees of the simulations, and the effects that it asks for."""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from unmodeled._errors import choices
from unmodeled._expressions.formulas import interpolated
from unmodeled._logs.log import Channel
from unmodeled._logs.roles import as_input, resolve
from unmodeled._physics import rotations
from unmodeled._physics.backend import Backend, Effects
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.handles import Body, Joint, Reading, Site
from unmodeled._physics.measure import Unreported, measured
from unmodeled._physics.scene import Pair, Scene, stem
from unmodeled._types import Array
from unmodeled.vectors import dot, unit, vector

if TYPE_CHECKING:
    from unmodeled._physics.mechanism import Mechanism

_T = TypeVar("_T")
LOOSE = (0.0, 0, 0, 0, 1, 0, 0, 0)
"""A weld is whether it holds, and then the second body's position and orientation in the first."""


class Sim:
    """Every number holds one value for each simulation, and every vector has shape (3, n).

    Pushes, reports, and changes to inputs and parameters last for one step. Welds last until they
    are released. With `strict`, naming a kind of object that the scene lacks is a mistake.
    """

    def __init__(
        self,
        backend: Backend,
        scene: Scene,
        channels: Sequence[Channel],
        dt: float,
        strict: bool = False,
    ) -> None:
        self._backend, self._scene, self._channels = backend, scene, channels
        self._dt, self._strict, self._timed = dt, strict, False
        self._found: dict[tuple[str, Any], Any] = {}
        self._begin_step()

    def _begin_step(self) -> None:
        self._effects = Effects[Array]()
        self._earlier_readings: dict[str, Array] = {}
        self._frames: dict[int, tuple[Array, Array]] = {}
        self._resistances: dict[Body, Array] = {}

    def _end_step(self) -> None:
        """Friction comes last, since it must know what it holds against."""
        for body, most in self._resistances.items():
            body._slow_down(most)

    def _mechanisms(self, kinds: Iterable[type["Mechanism"]]) -> list["Mechanism"]:
        made = [kind() for kind in kinds]
        for mechanism in made:
            vars(mechanism)["_sim"] = self
        return made

    @property
    def dt(self) -> float:
        """The seconds from one step to the next."""
        self._timed = True
        return self._dt

    @property
    def time(self) -> Array:
        """Seconds since the log began."""
        return self._backend.ticks() * self._dt

    def body(self, name: str) -> Body:
        """The body with this name. "world" is the fixed world."""
        return self._once("body", name, lambda: Body(self, self._index("body", name)))

    def bodies(self, *kinds: str) -> list[Body]:
        """Every body of these kinds: an MJCF class, or a name without its trailing number."""
        scene = self._scene

        def of_kind(kind: str) -> list[str]:
            return [scene.model.body(body).name for body in scene.bodies(kind)]

        return self._all("body", kinds, of_kind, self.body)

    def site(self, name: str) -> Site:
        return self._once("site", name, lambda: Site(self, self._index("site", name)))

    def sites(self, *kinds: str) -> list[Site]:
        return self._all("site", kinds, self._by_stem("site"), self.site)

    def joint(self, name: str) -> Joint:
        def find() -> Joint:
            self._index("joint", name)
            names = self._names("joint")
            exact = name if name in names else names[[n.casefold() for n in names].index(folded)]
            return Joint(self, self._scene.model.joint(exact).id)

        folded = name.casefold()
        return self._once("joint", name, find)

    def joints(self, *kinds: str) -> list[Joint]:
        return self._all("joint", kinds, self._by_stem("joint"), self.joint)

    def reading(self, name: str) -> Reading:
        """A column of the logs that the engine knows nothing of."""

        def find() -> Reading:
            known = [c for c in self._channels if c.role == "reading"]
            # Another object of a kind may have a reading that no log measured.
            part = name.casefold().rpartition(".")[2]
            alike = [c for c in known if c.key == name.casefold()]
            alike += [c for c in known if c.part.casefold() == part]
            if not alike:
                hint = choices(name, (c.name for c in known), "readings")
                raise KeyError(f"no reading {name!r}. {hint}")
            return Reading(self, name, alike[0].key)

        return self._once("reading", name, find)

    def input(self, name: str) -> Array:
        """An input or an actuator's control, as earlier mechanisms have left it."""
        return self._input(self._input_key(name))

    def set_input(self, name: str, value: Any) -> None:
        """Change what an actuator, and every later mechanism, receives."""
        self._effects.inputs[self._input_key(name)] = self._number(value, "an input")

    def measure(self, channel: str) -> Array:
        """What a channel such as "cart.x" or "imu.z" would report now, before noise."""
        return self._shown(self._channel(channel))

    def report(self, channel: str, value: Any) -> None:
        """Change what a channel reports, and nothing else."""
        self._effects.reports[self._channel(channel).key] = self._number(value, "a report")

    def parameter(self, name: str) -> Array:
        """One of the engine's parameters, such as "joint.elbow.damping"."""
        changed = self._effects.changes.get(self._engine_parameter(name))
        return self._backend.parameter(name) if changed is None else changed.copy()

    def set_parameter(self, name: str, value: Any) -> None:
        self._backend.load("changes", self._engine_parameter(name), 0.0)
        self._effects.changes[name] = self._number(value, name)
        self._backend.store("changes", name, self._effects.changes[name])

    def lag(self, state: Any, toward: Any, seconds: Any, *, settled: bool = False) -> Array:
        """`state` one step later, as it follows `toward` with this time constant.

        With `settled`, it has already arrived when the log begins.
        """
        share = -np.expm1(-self.dt / np.maximum(seconds, 1e-12))
        share = np.where(self._backend.ticks() > 0, share, 1) if settled else share
        return state + (toward - state) * share

    def ring(
        self, state: Sequence[Any], toward: Sequence[Any], frequency: Any, decay: Any
    ) -> tuple[Array, Array]:
        """A pair of numbers one step later, as it circles in toward another pair.

        The second is the first's rate over the `frequency`, in rad/s. `decay` is in 1/s.
        """
        fade, turn = np.exp(-decay * self.dt), frequency * self.dt
        cos, sin = fade * np.cos(turn), fade * np.sin(turn)
        a, b = (now - goal for now, goal in zip(state, toward, strict=True))
        return toward[0] + cos * a + sin * b, toward[1] + cos * b - sin * a

    @staticmethod
    def weighted(weights: Sequence[Any], values: Sequence[Any]) -> Array:
        """The sum of some values, each times its weight."""
        return reduce(operator.add, (w * x for w, x in zip(weights, values, strict=True)))

    @staticmethod
    def table(x: Any, knots: Sequence[Any], values: Sequence[Any]) -> Array:
        """As `np.interp`, where the values may be parameters. It is level beyond its ends."""
        return interpolated(x, knots, values)

    def weld(self, a: Body, b: Body, *, where: Any = True) -> None:
        """Join two bodies rigidly, as they stand, in the simulations `where` a condition holds."""
        pair, weld = self._weld(a, b)
        a, b = (a, b) if pair[0] == a._body else (b, a)
        back, new = rotations.inverse(a.quat), self._truth(where) & (weld[0] == 0)
        pose = *rotations.rotate(back, b.pos - a.pos), *rotations.multiply(back, b.quat)
        made = np.stack([self._backend.array(1.0), *pose])
        self._backend.store("welds", pair, np.where(new, made, weld))

    def release(self, a: Body, b: Body, *, where: Any = True) -> None:
        pair, weld = self._weld(a, b)
        weld[0] = np.where(self._truth(where), 0.0, weld[0])
        self._backend.store("welds", pair, weld)

    def welded(self, a: Body, b: Body) -> Array:
        return self._weld(a, b)[1][0] > 0

    def tension(self, a: Body, b: Body) -> Array:
        """How hard `a` pulls `b` toward itself, if they are welded and `b` has no other weld."""
        welded, others = self.welded(a, b), b.contact_force() - b.contact_force(a)
        total = self._backend.field("cfrc_ext", 6 * b._body + 3, 3)
        force = total - self._backend.field("xfrc_applied", 6 * b._body, 3) - others
        return np.where(welded, dot(force, unit(a.pos - b.pos)), 0.0)

    def _weld(self, a: Body, b: Body) -> tuple[Pair, Array]:
        if not isinstance(a, Body) or not isinstance(b, Body) or a._body == b._body:
            raise ValueError("a weld joins two different bodies, from sim.body or sim.bodies")
        pair = min(a._body, b._body), max(a._body, b._body)
        return pair, self._backend.load("welds", pair, LOOSE)

    def _apply(self, field: str, start: int, parts: Iterable[Array]) -> None:
        forces = self._effects.forces
        for index, part in enumerate(parts, start):
            forces[field, index] = forces.get((field, index), 0) + part

    def _input(self, key: str) -> Array:
        changed = self._effects.inputs.get(key)
        return self._backend.input(key) if changed is None else changed.copy()

    def _shown(self, channel: Channel) -> Array:
        """What a log would show of a channel in this step's row."""
        if channel.role == "input":
            return self._input(channel.key)
        known = self._earlier_readings.get(channel.key)
        if not isinstance(channel, Unreported):
            known = self._effects.reports.get(channel.key, known)
        return measured(self, channel) if known is None else known.copy()

    def _once(self, what: str, name: Any, find: Callable[[], _T]) -> _T:
        if (what, name) not in self._found:
            self._found[what, name] = find()
        return self._found[what, name]

    def _names(self, what: str) -> list[str]:
        model, names = self._scene.model, self._scene.names
        if what == "joint":
            joints = names.joints if names else {}
            return [name for name, kind in joints.items() if kind in ("hinge", "slide")]
        return [getattr(model, what)(i).name for i in range(getattr(model, f"n{what}"))]

    def _index(self, what: str, name: str) -> int:
        names = self._names(what)
        folded = [known.casefold() for known in names]
        if str(name).casefold() not in folded:
            plural = {"body": "bodies", "site": "sites", "joint": "hinges and slides"}[what]
            hint = choices(str(name), filter(None, names), plural)
            raise KeyError(f"the scene has no {what} {name!r}. {hint}")
        return names.index(name) if name in names else folded.index(name.casefold())

    def _by_stem(self, what: str) -> Callable[[str], list[str]]:
        return lambda kind: [
            name
            for name in self._names(what)
            if kind.casefold() in (name.casefold(), stem(name).casefold())
        ]

    def _all(
        self,
        what: str,
        kinds: tuple[str, ...],
        of_kind: Callable[[str], Iterable[str]],
        handle: Callable[[str], _T],
    ) -> list[_T]:
        def find() -> list[_T]:
            for kind in kinds:
                if self._strict and not of_kind(kind):
                    self._index(what, kind)
            return [handle(name) for name in dict.fromkeys(n for k in kinds for n in of_kind(k))]

        return list(self._once(f"every {what}", kinds, find))

    def _input_key(self, name: str) -> str:
        def find() -> str:
            names = self._scene.names
            if (control := as_input(name, names)).source:
                return control.key
            known = {c.name: c.key for c in self._channels if c.role == "input"}
            for spelling, key in known.items():
                if spelling.casefold() == name.casefold():
                    return key
            hint = choices(name, [*known, *(names.actuators if names else ())], "inputs")
            raise KeyError(f"no input {name!r}. Name each input column with --input. {hint}")

        return self._once("input", name, find)

    def _channel(self, name: str) -> Channel:
        def find() -> Channel:
            known = [c for c in self._channels if c.role != "input"]
            logged = [c for c in known if c.name.casefold() == name.casefold()]
            found = logged[0] if logged else resolve(name, self._scene.names)
            if found is None or found.role == "input":
                hint = choices(name, (c.name for c in known), "measured channels")
                raise KeyError(f"no measured channel {name!r}. {hint}")
            return found

        return self._once("channel", name, find)

    def _engine_parameter(self, name: str) -> str:
        if name not in (table := engine_parameters(self._scene)):
            raise KeyError(
                f"the scene has no parameter {name!r}. {choices(name, table, 'parameters')}"
            )
        return name

    def _number(self, value: Any, what: str) -> Array:
        """A fresh array with one value for each simulation."""
        shapes = ((), (1,), self._backend.ticks().shape)
        if value is None or isinstance(value, tuple | list) or np.shape(value) not in shapes:
            raise ValueError(f"{what} must be a single number, not a vector or None")
        return self._backend.array(value)

    def _truth(self, value: Any) -> Array:
        return self._number(value, "where=") != 0

    def _vector(self, value: Any) -> Array:
        return self._backend.array(vector(value), (3,))
