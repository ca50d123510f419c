"""`sim`: what a mechanism sees of the simulations, and the effects that it asks for."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from unmodeled._errors import choices
from unmodeled._logs.log import Channel
from unmodeled._logs.roles import resolve
from unmodeled._physics import rotations
from unmodeled._physics.engine import Engine
from unmodeled._physics.handles import Body, Joint, Reading, Site
from unmodeled._physics.measure import gauge
from unmodeled._physics.scene import Pair, stem
from unmodeled._types import Array
from unmodeled.vectors import dot, unit, vector

_T = TypeVar("_T")


class Sim:
    """Every number holds one value for each simulation, and every vector has shape (3, n).

    Pushes, reports, and changes to inputs and parameters last for one step. Welds last until they
    are released. With `strict`, naming a kind of object that the scene lacks is a mistake.
    """

    def __init__(
        self,
        engine: Engine,
        channels: Sequence[Channel],
        values: Mapping[str, Array],
        dt: float,
        strict: bool = False,
    ) -> None:
        self.dt = dt
        self._engine, self._size, self._strict = engine, engine.size, strict
        self._values, self._channels = values, channels
        self._ticks = np.zeros(self._size, int)
        self._memory: dict[str, Array] = {}
        self._welds: dict[Pair, Array] = {}
        self._held: dict[str, Array] = {}
        self._readings = {c.key: np.zeros(self._size) for c in channels if c.role == "reading"}
        self._first_readings = dict(self._readings)
        self._seen: dict[str, Array] = {}
        self._inputs: dict[str, Array] = {}
        self._reports: dict[str, Array] = {}
        self._changes: dict[str, Array] = {}
        self._wrenches = np.zeros((self._size, engine.scene.model.nbody, 6))
        self._efforts = np.zeros((self._size, engine.scene.model.nv))
        self._frames: dict[int, tuple[Array, Array]] = {}
        self._last_angles = np.zeros(0), np.zeros(0)
        self._found: dict[tuple[str, Any], Any] = {}

    @property
    def time(self) -> Array:
        """Seconds since the log began."""
        return self._ticks * self.dt

    @property
    def _numbers(self) -> list[Array]:
        """The hidden state, less what a program in the paper's format keeps in its own form."""
        return [value for value in self._memory.values() if value.dtype != object]

    def body(self, name: str) -> Body:
        """The body with this name. "world" is the fixed world."""
        return self._once("body", name, lambda: Body(self, self._index("body", name)))

    def bodies(self, *kinds: str) -> list[Body]:
        """Every body of these kinds: an MJCF class, or a name without its trailing number."""
        scene = self._engine.scene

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
            return Joint(self, self._engine.scene.model.joint(exact).id)

        folded = name.casefold()
        return self._once("joint", name, find)

    def joints(self, *kinds: str) -> list[Joint]:
        return self._all("joint", kinds, self._by_stem("joint"), self.joint)

    def reading(self, name: str) -> Reading:
        """A column of the logs that the engine knows nothing of."""

        def find() -> Reading:
            if name.casefold() not in self._readings:
                known = [c.name for c in self._channels if c.role == "reading"]
                # Another object of a kind may have a reading that no log measured.
                part = name.casefold().rpartition(".")[2]
                if not any(c.part.casefold() == part for c in self._channels if c.name in known):
                    raise KeyError(f"no reading {name!r}. {choices(name, known, 'readings')}")
            return Reading(self, name)

        reading = self._once("reading", name, find)
        if reading._key not in self._readings:
            part = name.casefold().rpartition(".")[2]
            like = next(c.key for c in self._channels if c.part.casefold() == part)
            self._readings[reading._key] = self._first_readings[like]
            self._first_readings[reading._key] = self._first_readings[like]
        return reading

    def input(self, name: str) -> Array:
        """An input or an actuator's control, as earlier mechanisms have left it."""
        return self._inputs[self._input_key(name)].copy()

    def set_input(self, name: str, value: Any) -> None:
        """Change what an actuator, and every later mechanism, receives."""
        self._inputs[self._input_key(name)] = self._number(value, "an input")

    def measure(self, channel: str) -> Array:
        """What a channel such as "cart.x" or "imu.z" would report now, before noise."""
        found = self._channel(channel)
        known = self._reports.get(found.key, self._seen.get(found.key))
        return self._true(found) if known is None else known.copy()

    def report(self, channel: str, value: Any) -> None:
        """Change what a channel reports, and nothing else."""
        self._reports[self._channel(channel).key] = self._number(value, "a report")

    def parameter(self, name: str) -> Array:
        """One of the engine's parameters, such as "joint.elbow.damping"."""
        default, engine = self._engine_parameter(name), self._engine
        of_its_kind = (v for kind, v in engine.values.items() if name in engine.table[kind].members)
        value = self._changes.get(name, engine.values.get(name, next(of_its_kind, default)))
        return self._number(value, name)

    def set_parameter(self, name: str, value: Any) -> None:
        self._engine_parameter(name)
        self._changes[name] = self._number(value, name)

    def lag(self, state: Any, toward: Any, seconds: Any, *, settled: bool = False) -> Array:
        """`state` one step later, as it follows `toward` with this time constant.

        With `settled`, it has already arrived when the log begins.
        """
        share = -np.expm1(-self.dt / np.maximum(seconds, 1e-12))
        return state + (toward - state) * (np.where(self._ticks, share, 1) if settled else share)

    def weld(self, a: Body, b: Body, *, where: Any = True) -> None:
        """Join two bodies rigidly, as they stand, in the simulations `where` a condition holds."""
        (a, b), weld = self._weld(a, b)
        if (new := self._number(where, "where=").astype(bool) & (weld[0] == 0)).any():
            back = rotations.inverse(a.quat)
            pose = rotations.rotate(back, b.pos - a.pos), rotations.multiply(back, b.quat)
            weld[:, new] = np.concatenate([np.ones((1, self._size)), *pose])[:, new]

    def release(self, a: Body, b: Body, *, where: Any = True) -> None:
        self._weld(a, b)[1][0, self._number(where, "where=").astype(bool)] = 0

    def welded(self, a: Body, b: Body) -> Array:
        return self._weld(a, b)[1][0] > 0

    def tension(self, a: Body, b: Body) -> Array:
        """How hard `a` pulls `b` toward itself, if they are welded and `b` has no other weld."""
        welded, others = self.welded(a, b), b.contact_force() - b.contact_force(a)
        force = self._engine.held_by_constraints(b._body).T - others
        return np.where(welded, dot(force, unit(a.pos - b.pos)), 0.0)

    def _weld(self, a: Body, b: Body) -> tuple[tuple[Body, Body], Array]:
        if not isinstance(a, Body) or not isinstance(b, Body) or a._body == b._body:
            raise ValueError("a weld joins two different bodies, from sim.body or sim.bodies")
        a, b = sorted((a, b), key=lambda body: body._body)
        if (a._body, b._body) not in self._welds:
            loose = np.array([0.0, 0, 0, 0, 1, 0, 0, 0])
            self._welds[a._body, b._body] = np.tile(loose[:, None], self._size)
        return (a, b), self._welds[a._body, b._body]

    def _once(self, what: str, name: Any, find: Callable[[], _T]) -> _T:
        if (what, name) not in self._found:
            self._found[what, name] = find()
        return self._found[what, name]

    def _names(self, what: str) -> list[str]:
        model, names = self._engine.scene.model, self._engine.scene.names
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
            known = {c.name: c.key for c in self._channels if c.role == "input"}
            names = self._engine.scene.names
            for actuator in names.actuators if names else ():
                known[actuator] = known[f"{actuator}.ctrl"] = f"actuator:{actuator}:ctrl"
            for spelling, key in known.items():
                if spelling.casefold() == name.casefold():
                    return key
            hint = choices(name, known, "inputs")
            raise KeyError(f"no input {name!r}. Name each input column with --input. {hint}")

        return self._once("input", name, find)

    def _channel(self, name: str) -> Channel:
        def find() -> Channel:
            known = [c for c in self._channels if c.role != "input"]
            logged = [c for c in known if c.name.casefold() == name.casefold()]
            found = logged[0] if logged else resolve(name, self._engine.scene.names)
            if found is None or found.role == "input":
                hint = choices(name, (c.name for c in known), "measured channels")
                raise KeyError(f"no measured channel {name!r}. {hint}")
            return found

        return self._once("channel", name, find)

    def _true(self, channel: Channel) -> Array:
        if channel.role == "reading":
            return self.reading(channel.name).value
        return self._once("gauge", channel, lambda: gauge(self, channel))()

    def _angles(self, frame: Body | Site) -> Array:
        """Roll, pitch and yaw are asked for one after another, so the last three are kept."""
        quat, (known, angles) = frame.quat, self._last_angles
        if not np.array_equal(quat, known):
            self._last_angles = quat, (angles := rotations.to_euler(quat))
        return angles

    def _engine_parameter(self, name: str) -> float:
        if name not in self._engine.table:
            hint = choices(name, self._engine.table, "parameters")
            raise KeyError(f"the scene has no parameter {name!r}. {hint}")
        return self._engine.table[name].prior.value

    def _number(self, value: Any, what: str) -> Array:
        """A fresh array with one value for each simulation."""
        if type(value) is np.ndarray and value.shape == (self._size,):
            return value.astype(float)
        if value is None or np.ndim(value) > 1 or np.size(value) not in (1, self._size):
            raise ValueError(f"{what} must be a single number, not a vector or None")
        number = np.empty(self._size)
        number[:] = value
        return number

    def _vector(self, value: Any) -> Array:
        value = value if isinstance(value, np.ndarray) and value.ndim == 2 else vector(value)
        whole = np.empty((len(value), self._size))
        whole[:] = value
        return whole
