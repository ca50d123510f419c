"""What a model file is written with: `Mechanism`, `Param`, `Hidden` and `Delay`."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from unmodeled._errors import choices
from unmodeled._physics.parameter import Parameter
from unmodeled._types import Array

if TYPE_CHECKING:
    from unmodeled._physics.view import Sim

_MOST_CHOICES = 64


class Mechanism:
    """One piece of missing physics. Declare its `Param`s and `Hidden` state, and write `step`.

    The first sentence of the docstring is its summary in every report.
    """

    _sim: "Sim"

    def step(self, sim: "Sim") -> None:
        """Apply this mechanism's effects for the next `sim.dt` seconds."""
        raise NotImplementedError

    def __setattr__(self, name: str, value: Any) -> None:
        if not isinstance(getattr(type(self), name, None), Declaration):
            raise AttributeError(
                f"self.{name} is not declared. State that lasts from step to step must be, as in "
                f"`{name} = Hidden(0.0)`, so that it is reset and restored. Use a local variable "
                "for anything else"
            )
        super().__setattr__(name, value)


class Declaration:
    """A class attribute of a mechanism that the framework manages."""

    attribute: str

    def __set_name__(self, owner: type, name: str) -> None:
        self.attribute = name
        self._names: dict[type, str] = {}

    def name_in(self, mechanism: Mechanism | type[Mechanism]) -> str:
        owner = mechanism if isinstance(mechanism, type) else type(mechanism)
        if owner not in self._names:
            self._names[owner] = f"{owner.__name__}.{self.attribute}"
        return self._names[owner]


class Param(Declaration):
    """A constant to be inferred: a first guess, bounds, a unit and the prior's `spread`.

    With one bound the prior is on the logarithm of the distance to it, and `spread` (default 1.5)
    is in factors of e. With two it covers the range. With none, `spread` is in the value's unit,
    and is by default the larger of the guess's size and 1.

    With `choices` it takes only those values, as a count of teeth or a direction of +1 or -1 does.

    A mapping from object names to guesses gives each object its own value, `self.drag[body]`.
    A list of guesses gives a tuple of values, such as a table's.
    """

    def __init__(
        self,
        value: float | Mapping[str, float] | Sequence[float],
        *,
        low: float = -np.inf,
        high: float = np.inf,
        unit: str = "",
        spread: float | None = None,
        choices: Iterable[float] | None = None,
    ) -> None:
        self.listed = isinstance(value, list | tuple)
        if isinstance(value, list | tuple):
            value = {str(place): guess for place, guess in enumerate(value)}
        self.guesses: dict[str, Any] = dict(value) if isinstance(value, Mapping) else {"": value}
        if not self.guesses:
            raise ValueError("a Param needs a guess for at least one object")
        if not low < high:
            raise ValueError(f"low={low} must be below high={high}")
        for guess in self.guesses.values():
            if not isinstance(guess, Real) or not np.isfinite(float(guess)):
                raise ValueError(f"a Param's guess must be one finite number, not {guess!r}")
            if not low <= float(guess) <= high:
                raise ValueError(f"the guess {guess} is outside low={low} and high={high}")
        if spread is not None and not spread > 0:
            raise ValueError("spread must be above 0. To hold a value still, use --fix")
        self.low, self.high, self.spread = float(low), float(high), spread
        self.unit = str(unit)
        self.choices = () if choices is None else self._checked(choices)

    def _checked(self, given: Iterable[float]) -> tuple[float, ...]:
        listed = list(islice(given, _MOST_CHOICES + 1)) if np.iterable(given) else []
        if not listed or not all(isinstance(x, Real) and np.isfinite(float(x)) for x in listed):
            raise ValueError("choices must list numbers, as in choices=(1, 2, 3)")
        if len(listed) > _MOST_CHOICES:
            raise ValueError(f"give at most {_MOST_CHOICES} choices, or use low= and high=")
        if self.spread or np.isfinite([self.low, self.high]).any():
            raise ValueError("a Param with choices takes no low, high or spread")
        for guess in self.guesses.values():
            if guess not in listed:
                raise ValueError(f"the guess {guess} is not among the choices")
        return tuple(sorted({*map(float, listed)}))

    def parameters(self, owner: type[Mechanism]) -> Iterator[Parameter]:
        bounded = np.isfinite(self.low) or np.isfinite(self.high)
        for key, guess in self.guesses.items():
            spread = self.spread or (1.5 if bounded else max(abs(guess), 1.0))
            name = self.name_in(owner) + (f"[{key}]" if key else "")
            prior = Parameter(name, float(guess), self.unit, self.low, self.high, spread)
            yield replace(prior, choices=self.choices)

    def __get__(self, mechanism: Mechanism | None, owner: type) -> Any:
        if mechanism is None:
            return self
        value, name = mechanism._sim._backend.parameter, self.name_in(owner)
        if "" in self.guesses:
            return value(name)
        values = {key: value(f"{name}[{key}]") for key in self.guesses}
        return tuple(values.values()) if self.listed else _ValuesByObject(values)

    def __set__(self, mechanism: Mechanism, value: Any) -> None:
        raise AttributeError(
            f"self.{self.attribute} is a Param, which is constant. Declare what changes as Hidden"
        )


class _ValuesByObject:
    """An object that is not listed takes its kind's value, or else the mean of those listed."""

    def __init__(self, values: dict[str, Array]) -> None:
        self._values = values

    def __getitem__(self, thing: Any) -> Array:
        if isinstance(thing, str):
            if thing not in self._values:
                raise KeyError(f"no value for {thing!r}. {choices(thing, self._values, 'names')}")
            return self._values[thing]
        for key in (thing.name, thing.kind):
            if key in self._values:
                return self._values[key]
        return np.mean(np.stack(list(self._values.values())), axis=0)


class Hidden(Declaration):
    """State that lasts from step to step: a number or a vector, and its value when a log starts.

    With `spread`, the starting value is not known and is inferred for each log. With
    `per_object=True`, each body, joint or pair of them has its own: `self.heat[body]`.
    """

    def __init__(
        self,
        start: float | Sequence[float] = 0.0,
        *,
        unit: str = "",
        spread: float = 0.0,
        per_object: bool = False,
    ) -> None:
        self.start = np.asarray(start, dtype=float)
        if self.start.shape not in ((), (3,)) or not np.isfinite(self.start).all():
            raise ValueError(f"Hidden starts as one number or three, not {start!r}")
        if spread < 0 or (spread and (per_object or self.start.shape)):
            raise ValueError("spread must be positive, and is only for a single number")
        self.unit, self.spread, self.per_object = str(unit), float(spread), per_object

    def read(self, sim: "Sim", name: str) -> Array:
        return sim._backend.load("hidden", name, self.start)

    def write(self, sim: "Sim", name: str, value: Any) -> None:
        self.read(sim, name)
        what = f"self.{self.attribute}"
        value = sim._vector(value) if self.start.shape else sim._number(value, what)
        sim._backend.store("hidden", name, value)

    def __get__(self, mechanism: Mechanism | None, owner: type) -> Any:
        if mechanism is None:
            return self
        if self.per_object:
            return _StateByObject(self, mechanism._sim, self.name_in(owner))
        return self.read(mechanism._sim, self.name_in(owner))

    def __set__(self, mechanism: Mechanism, value: Any) -> None:
        if self.per_object:
            raise AttributeError(f"say whose it is, as in self.{self.attribute}[body] = ...")
        self.write(mechanism._sim, self.name_in(mechanism), value)


def _key(thing: Any) -> str:
    if isinstance(thing, tuple):
        return ",".join(map(_key, thing))
    return str(getattr(thing, "name", thing))


class _StateByObject:
    def __init__(self, hidden: Hidden, sim: "Sim", name: str) -> None:
        self._hidden, self._sim, self._name = hidden, sim, name

    def __getitem__(self, thing: Any) -> Array:
        return self._hidden.read(self._sim, f"{self._name}[{_key(thing)}]")

    def __setitem__(self, thing: Any, value: Any) -> None:
        self._hidden.write(self._sim, f"{self._name}[{_key(thing)}]", value)


class Delay(Declaration):
    """A memory of a number's last `longest` seconds: `self.late(value, seconds)`, once a step.

    Before the log began, the number is taken to have had its first value. To delay several
    numbers with one declaration, tell them apart with `of=`.
    """

    def __init__(self, *, longest: float) -> None:
        if not longest > 0:
            raise ValueError("longest must be above 0 seconds")
        self.longest = float(longest)

    def __get__(self, mechanism: Mechanism | None, owner: type) -> Any:
        if mechanism is None:
            return self
        sim = mechanism._sim

        def recall(value: Any, seconds: Any, *, of: Any = "") -> Array:
            name = f"{self.name_in(owner)}[{_key(of)}]"
            value = sim._number(value, "a delay's value")
            length = math.ceil(self.longest / sim.dt) + 2
            back = np.minimum(np.maximum(sim._number(seconds, "a delay"), 0), self.longest) / sim.dt
            whole, backend = np.floor(back), sim._backend
            newer, older = (
                backend.recall(name, length, value, np.minimum(steps, backend.ticks()))
                for steps in (whole, whole + 1)
            )
            return newer + (back - whole) * (older - newer)

        return recall

    def __set__(self, mechanism: Mechanism, value: Any) -> None:
        raise AttributeError(f"call a Delay, as in self.{self.attribute}(value, seconds)")
