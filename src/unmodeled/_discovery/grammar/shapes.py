"""Functions of one signal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from unmodeled._discovery.grammar.part import Evaluation, Knob
from unmodeled._discovery.grammar.signals import Signal
from unmodeled._discovery.words import product_of_units
from unmodeled._types import Array

if TYPE_CHECKING:
    from unmodeled._discovery.scribe import Scribe


class Shape(Signal):
    """`formula` is its code, with the signal as {x} and its knob as {k}. `apply` computes it.

    A `knob` is a positive size of the signal, unless `locates` makes it a point on the signal's
    axis. A shape that `keeps_unit` has its signal's unit, and any other has none.
    """

    cost = 1.0
    formula: ClassVar[str]
    words: ClassVar[str]
    knob: ClassVar[str] = ""
    locates: ClassVar[bool] = False
    keeps_unit: ClassVar[bool] = False
    variable: ClassVar[str] = ""
    x: Signal

    def apply(self, x: Array, k: float) -> Array:
        raise NotImplementedError

    def tries(self, x: Array) -> Sequence[float]:
        """Values of the knob to try on this signal."""
        return [0.0]

    @property
    def count(self) -> int:
        return int(bool(self.knob))

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        spread = max(float(at(self.x).std()), 1e-9) if self.locates else 0.0
        return [Knob(self.named(self.knob), self.x.unit, spread)][: self.count]

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        tries = dict.fromkeys(map(float, self.tries(at(self.x))))
        return [(k,)[: self.count] for k in tries if self.locates or not self.knob or k > 0]

    def value(self, at: Evaluation) -> Array:
        return self.apply(at(self.x), at.settings[self][0] if self.count else 0.0)

    def code(self, scribe: "Scribe") -> str:
        text = self.formula.format(x=scribe(self.x), k=next(iter(scribe.knobs(self)), ""))
        return scribe.let(self.named(self.variable), text) if self.variable else text

    def named(self, name: str) -> str:
        return f"{self.label}_{name}" if self.label else name

    @property
    def label(self) -> str:
        return self.x.label

    @property
    def noun(self) -> str:
        return self.words.format(self.x.noun)

    @property
    def unit(self) -> str:
        return self.x.unit if self.keeps_unit else ""


class Modifier(Shape):
    """A shape that scales an effect, and whose `words` are a clause."""

    @property
    def clause(self) -> str:
        return self.words.format(self.x.noun)

    @property
    def noun(self) -> str:
        return f"a level ({self.clause})"


def levels(x: Array, count: int = 7) -> Array:
    """Points across a signal's range, with more where it spends its time."""
    low, high = np.quantile(x, [0.01, 0.99])
    shares = (np.arange(count) + 0.5) / count
    points = (np.quantile(x, shares) + low + shares * (high - low)) / 2
    return points if len(np.unique(x)) > 4 else np.array([(low + high) / 2])


def _sizes(x: Array, *shares: float) -> list[float]:
    return [share * float(np.quantile(np.abs(x), 0.98)) for share in shares]


def _graded(x: Array) -> bool:
    """Whether a signal takes enough values to show a curve."""
    return len(np.unique(x.round(9))) > 3


def _signed(x: Array) -> bool:
    return bool(x.min() < -0.1 * x.max() and x.max() > -0.1 * x.min())


class Fade(Modifier):
    formula, knob, variable = "np.exp(-{x} / {k})", "reach", "fade"
    words = "fading exponentially with {}"

    def apply(self, x: Array, k: float) -> Array:
        return np.exp(np.minimum(-x / k, 30))

    def tries(self, x: Array) -> Sequence[float]:
        return _sizes(x, 0.1, 0.3, 1) if _graded(x) and not _signed(x) and x.max() > 0 else []


class Bell(Modifier):
    cost = 1.2
    formula, knob, variable = "np.exp(-(({x} / {k}) ** 2))", "width", "fade"
    words = "fading as a bell curve of {}"

    def apply(self, x: Array, k: float) -> Array:
        return np.exp(-((x / k) ** 2))

    def tries(self, x: Array) -> Sequence[float]:
        return _sizes(x, 0.15, 0.35, 0.8) if _graded(x) else []


class Taper(Modifier):
    cost = 1.1
    formula, knob, variable = "np.maximum(0, 1 - {x} / {k})", "limit", "taper"
    words = "falling linearly to nothing with {}"

    def apply(self, x: Array, k: float) -> Array:
        return np.maximum(0, 1 - x / k)

    def tries(self, x: Array) -> Sequence[float]:
        return _sizes(x, 0.25, 0.5, 0.8, 1.2, 2.5) if _graded(x) and x.max() > 0 else []


class InverseSquare(Modifier):
    formula, words = "({x} ** -2)", "falling with the square of {}"

    def apply(self, x: Array, k: float) -> Array:
        return np.maximum(x, 1e-9) ** -2.0

    def tries(self, x: Array) -> Sequence[float]:
        return [0.0] if _graded(x) and x.min() > 0.01 * x.max() > 0 else []

    @property
    def unit(self) -> str:
        return product_of_units([], [self.x.unit] * 2)


class Below(Modifier):
    formula, knob, variable, locates = "1.0 * ({x} < {k})", "threshold", "within", True
    words = "while {} is below a threshold"

    def apply(self, x: Array, k: float) -> Array:
        return 1.0 * (x < k)

    def tries(self, x: Array) -> Sequence[float]:
        return levels(x, 9).tolist()


class Above(Below):
    formula, variable, words = "1.0 * ({x} > {k})", "beyond", "while {} is above a threshold"

    def apply(self, x: Array, k: float) -> Array:
        return 1.0 * (x > k)


class Offset(Shape):
    cost = 0.15
    formula, knob, locates, keeps_unit = "({x} - {k})", "balance", True, True
    words = "how far {} exceeds a constant"

    def apply(self, x: Array, k: float) -> Array:
        return x - k

    def tries(self, x: Array) -> Sequence[float]:
        spans = np.array([-1.5, -0.4, 0, 0.25, 0.5, 0.75, 1, 1.4, 2.5])
        return (x.min() + spans * np.ptp(x)).tolist() if _graded(x) else []


class Excess(Shape):
    formula, knob, variable = "np.maximum(0, {x} - {k})", "threshold", "excess"
    locates, keeps_unit, words = True, True, "the excess of {} over a threshold"

    def apply(self, x: Array, k: float) -> Array:
        return np.maximum(0, x - k)

    def tries(self, x: Array) -> Sequence[float]:
        return levels(x, 5).tolist() if _graded(x) else []


class Shortfall(Excess):
    cost = 1.2
    formula, variable = "np.maximum(0, {k} - {x})", "shortfall"
    words = "how far {} is short of a threshold"

    def apply(self, x: Array, k: float) -> Array:
        return np.maximum(0, k - x)


class Clip(Shape):
    formula, knob, keeps_unit = "np.clip({x}, -{k}, {k})", "ceiling", True
    words = "{}, up to a ceiling"

    def apply(self, x: Array, k: float) -> Array:
        return np.clip(x, -k, k)

    def tries(self, x: Array) -> Sequence[float]:
        return _sizes(x, 0.3, 0.55, 0.8) if _graded(x) else []


class Saturate(Clip):
    cost = 1.2
    formula, knob, words = "{k} * np.tanh({x} / {k})", "saturation", "{}, saturating smoothly"

    def apply(self, x: Array, k: float) -> Array:
        return k * np.tanh(x / k)

    def tries(self, x: Array) -> Sequence[float]:
        return _sizes(x, 0.08, 0.25, 0.7) if _graded(x) else []


class DeadZone(Shape):
    cost = 1.1
    formula, knob, keeps_unit = "({x} - np.clip({x}, -{k}, {k}))", "dead_zone", True
    words = "{}, beyond a dead zone"

    def apply(self, x: Array, k: float) -> Array:
        return x - np.clip(x, -k, k)

    def tries(self, x: Array) -> Sequence[float]:
        return _sizes(x, 0.1, 0.25, 0.5) if _graded(x) else []


class Sign(Shape):
    formula, words = "np.sign({x})", "the sign of {}"

    def apply(self, x: Array, k: float) -> Array:
        return np.sign(x)

    def tries(self, x: Array) -> Sequence[float]:
        return [0.0] if _signed(x) else []


class Size(Sign):
    formula, words, keeps_unit = "np.abs({x})", "the size of {}", True

    def apply(self, x: Array, k: float) -> Array:
        return np.abs(x)


class Square(Shape):
    formula, words = "({x} ** 2)", "the square of {}"

    def apply(self, x: Array, k: float) -> Array:
        return x**2

    def tries(self, x: Array) -> Sequence[float]:
        return [0.0] if _graded(x) else []

    @property
    def unit(self) -> str:
        return product_of_units([self.x.unit] * 2, [])


class Power(Shape):
    cost = 1.3
    formula, knob, words = "np.sign({x}) * np.abs({x}) ** {k}", "exponent", "a power of {}"

    def apply(self, x: Array, k: float) -> Array:
        return np.sign(x) * np.abs(x) ** min(k, 8)

    def tries(self, x: Array) -> Sequence[float]:
        return [0.5, 2, 3] if _graded(x) else []

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return [Knob(self.named(self.knob))]

    @property
    def unit(self) -> str:
        return f"({self.x.unit})^n" if self.x.unit else ""


class Sine(Shape):
    formula, words = "np.sin({x})", "the sine of {}"

    def apply(self, x: Array, k: float) -> Array:
        return np.sin(x)

    def tries(self, x: Array) -> Sequence[float]:
        return [0.0] if self.x.unit == "rad" else []


class Cosine(Sine):
    formula, words = "np.cos({x})", "the cosine of {}"

    def apply(self, x: Array, k: float) -> Array:
        return np.cos(x)


class Wave(Modifier):
    cost, words = 2.0, "varying periodically with {}"

    @property
    def count(self) -> int:
        return 2

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return [Knob("period", self.x.unit), Knob("phase", "rad", 2.0)]

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        if not self.x.periodic:
            return []
        span = float(np.ptp(at(self.x)))
        cycles = np.arange(1, 14, 0.5)
        return [(span / n, phase) for n in cycles.tolist() for phase in (0.0, np.pi / 2)]

    def value(self, at: Evaluation) -> Array:
        period, phase = at.settings[self]
        return np.sin(2 * np.pi * at(self.x) / period + phase)

    def code(self, scribe: "Scribe") -> str:
        period, phase = scribe.knobs(self)
        return scribe.let("wave", f"np.sin(2 * np.pi * {scribe(self.x)} / {period} + {phase})")


SHAPES: tuple[type[Shape], ...] = (
    *(Fade, Bell, Taper, InverseSquare, Below, Above, Offset, Excess, Shortfall),
    *(Clip, Saturate, DeadZone, Sign, Size, Square, Power, Sine, Cosine, Wave),
)
