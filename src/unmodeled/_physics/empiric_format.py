"""Programs in the format of the EMPIRIC paper, and every name that they import or expect.

Such a program is plain Python for one simulation, so it is run for each in turn. Its memory lies
pickled in the mechanisms' state, and is so saved and restored with all the rest.
"""

import builtins
import pickle
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from unmodeled._errors import choices
from unmodeled._physics import rotations
from unmodeled._physics.mechanism import Mechanism, Param
from unmodeled._types import Array

if TYPE_CHECKING:
    from unmodeled._physics.handles import Body
    from unmodeled._physics.view import Sim

_SECONDS_OF_A_STEP = 1 / 12
_PACKAGE = "predicators"
_SHAPE = ("x", "y", "z", "roll", "pitch", "yaw", "half_x", "half_y", "half_z", "is_held")


@dataclass(frozen=True)
class ParamSpec:
    name: str
    init: float
    lo: float | None = None
    hi: float | None = None
    scale: str = "linear"
    discrete: bool = False

    def as_param(self) -> Param:
        low, high = -np.inf if self.lo is None else self.lo, np.inf if self.hi is None else self.hi
        if not self.discrete:
            return Param(self.init, low=max(low, 0) if self.scale == "log" else low, high=high)
        if not np.isfinite([low, high]).all():
            raise ValueError(f"the discrete parameter {self.name} needs both lo and hi")
        return Param(self.init, choices=range(int(np.ceil(low)), int(high) + 1))


@dataclass(frozen=True)
class _Type:
    name: str
    feature_names: tuple[str, ...]


@dataclass(frozen=True)
class _Object:
    name: str
    type: _Type


class _Observation:
    def __init__(self, features: Mapping[_Object, Sequence[float]]) -> None:
        self._features = features

    def __iter__(self) -> Iterator[_Object]:
        return iter(self._features)

    def get(self, thing: _Object, feature: str) -> float:
        if feature not in (known := thing.type.feature_names):
            hint = choices(feature, known, "features")
            raise KeyError(f"{thing.name} has no feature {feature!r}. {hint}")
        return self._features[thing][known.index(feature)]


class BaseSimulator:
    """What a program subclasses. Whatever it sets on itself lasts, as `model_state` does."""

    __slots__ = ("__dict__", "_links", "_observation", "_params")
    AGENT_PARAM_SPECS: ClassVar[Sequence[ParamSpec]] = ()
    MODEL_STATE_INIT: ClassVar[Any] = {}
    model_state: Any
    _observation: _Observation
    _params: Mapping[str, float]
    _links: set[frozenset[str]] | None

    @classmethod
    def update_model_state(
        cls, observation: Any, model_state: Any, params: Mapping[str, float], action: Array
    ) -> None:
        """Called once after each step of the physics."""

    def _domain_specific_step(self) -> None:
        """Called after `update_model_state`."""

    def restore_model_state(self) -> None:
        """Called at the start, and after a saved state is restored."""

    def get_observation(self) -> Any:
        return self._observation

    def agent_param(self, name: str) -> float:
        return self._params[name]

    def restore_model_attachments(self, pairs: Iterable[Sequence[Any]]) -> None:
        """Keep these welds and no others. New ones are made as the bodies now stand."""
        self._links = {frozenset(getattr(end, "name", end) for end in pair) for pair in pairs}


def is_in_the_format(source: str) -> bool:
    return bool(re.search(r"^class\s+\w+\(\s*BaseSimulator\b", source, re.MULTILINE))


def injected() -> dict[str, Any]:
    """The names that a program begins with. Its imports leave `sys.modules` as it is."""

    def importing(name: str, *arguments: Any, **options: Any) -> Any:
        if name.partition(".")[0] == _PACKAGE:
            return SimpleNamespace(__name__=name, ParamSpec=ParamSpec)
        return builtins.__import__(name, *arguments, **options)

    given = {"np": np, "BaseSimulator": BaseSimulator, "ParamSpec": ParamSpec}
    return {**given, "__builtins__": {**vars(builtins), "__import__": importing}}


def adapted(classes: Sequence[type], namespace: Mapping[str, Any]) -> list[type]:
    """A file's classes, with its program as a mechanism of the same name and parameters."""
    found = []
    for kind in classes:
        if not issubclass(kind, BaseSimulator):
            found.append(kind)
        elif namespace.get("RESIDUAL_ENV", kind) is kind:
            params = {spec.name: spec.as_param() for spec in kind.AGENT_PARAM_SPECS}
            doc = kind.__doc__ or namespace.get("__doc__")
            own = {"__doc__": doc, "__module__": kind.__module__, "_program": kind}
            found.append(type(kind.__name__, (Adapter,), {**params, **own}))
    return found


class Adapter(Mechanism):
    _program: ClassVar[type[BaseSimulator]]

    def step(self, sim: "Sim") -> None:
        key, program = f"{type(self).__name__}.model_state", self._program
        first = {"model_state": program.MODEL_STATE_INIT}
        memory, last = sim._backend.pickled(key, first), vars(self).get("_memory")
        vars(self)["_memory"] = memory
        now, before = ((sim.time - back) // (_SECONDS_OF_A_STEP - 1e-9) for back in (0, sim.dt))
        due = (now > before) & (sim.time > 0)
        if memory is last and not due.any():
            return
        tables, links = _features(sim), dict[int, set[frozenset[str]]]()
        params = {spec.name: getattr(self, spec.name) for spec in program.AGENT_PARAM_SPECS}
        inputs = [sim.input(c.name) for c in sim._channels if c.role == "input"]
        for i in np.flatnonzero(due | (memory is not last)).tolist():
            one = program.__new__(program)
            vars(one).update(pickle.loads(memory[i]))
            one._observation = _Observation({thing: rows[i] for thing, rows in tables.items()})
            one._params, one._links = {n: float(values[i]) for n, values in params.items()}, None
            if memory is not last:
                one.restore_model_state()
            if due[i]:
                action = np.array([values[i] for values in inputs])
                program.update_model_state(one._observation, one.model_state, one._params, action)
                one._domain_specific_step()
            memory[i] = pickle.dumps(vars(one))
            if one._links is not None:
                links[i] = one._links
        _attach(sim, links)


def _features(sim: "Sim") -> dict[_Object, list[list[float]]]:
    """Each moving body's features in each simulation. Its type is its kind."""
    scene, found = sim._scene, {}
    moving = np.flatnonzero(scene.moving).tolist()
    for body in (sim.body(scene.model.body(index).name) for index in moving):
        own = [c for c in sim._channels if c.role == "reading" and c.target == body.name]
        columns = [*body.pos, *rotations.to_euler(body.quat), *body._box[1], _held(sim, body)]
        columns += [sim.reading(channel.name).value for channel in own]
        names = (*_SHAPE, *(channel.part for channel in own))
        table = np.column_stack(np.broadcast_arrays(*columns))
        found[_Object(body.name, _Type(body.kind, names))] = table.tolist()
    return found


def _held(sim: "Sim", body: "Body") -> Any:
    """From the arm, or else from an input that is named `BODY.is_held`."""
    name = f"{body.name}.is_held"
    logged = any(c.name == name and c.role == "input" for c in sim._channels)
    return sim.input(name) if logged else sim._backend.held.get(body.name, 0.0)


def _attach(sim: "Sim", links: Mapping[int, set[frozenset[str]]]) -> None:
    """`links` has all the welds that are wanted, in the simulations that have said."""
    model, each = sim._scene.model, range(len(sim.time))
    standing = {frozenset(model.body(body).name for body in pair) for pair in sim._backend.welds}
    for pair in sorted(standing.union(*links.values()), key=sorted) if links else ():
        a, b = map(sim.body, sorted(pair))
        sim.weld(a, b, where=np.array([pair in links.get(i, ()) for i in each]))
        sim.release(a, b, where=np.array([i in links and pair not in links[i] for i in each]))
