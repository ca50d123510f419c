"""Functions of one signal."""

from collections.abc import Callable, Sequence
from functools import cache
from types import SimpleNamespace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from unmodeled._discovery.grammar.part import Evaluation, Knob
from unmodeled._discovery.grammar.signals import Signal
from unmodeled._discovery.words import product_of_units
from unmodeled._types import Array

if TYPE_CHECKING:
    from unmodeled._discovery.scribe import Scribe


# NumPy's own `clip` takes four times as long on short arrays, and memories call it at every step.
_NUMPY = SimpleNamespace(**vars(np) | {"clip": lambda x, a, b: np.minimum(np.maximum(x, a), b)})


@cache
def compiled(formula: str) -> Callable[..., Array]:
    """A part's own formula as a function, so that the screen and the model file cannot differ."""
    text = formula.format(x="x", k="k", j="j", last="last", dt="dt")
    return eval(f"lambda x, k=0, j=0, *, last=0, dt=0: {text}", {"np": _NUMPY})


class Shape(Signal):
    """`formula` is its code, with the signal as {x} and its knobs as {k} and {j}.

    A `knob` is a positive size of the signal, unless `locates` makes it a point on the signal's
    axis. A shape that `keeps_unit` has its signal's unit, and any other has none.
    """

    cost = 1.0
    formula: ClassVar[str]
    words: ClassVar[str]
    knob: ClassVar[str] = ""
    locates: ClassVar[bool] = False
    keeps_unit: ClassVar[bool] = False
    abrupt: ClassVar[bool] = False
    variable: ClassVar[str] = ""
    x: Signal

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
        with np.errstate(all="ignore"):
            return compiled(self.formula)(at(self.x), *at.settings.get(self, ()))

    def code(self, scribe: "Scribe") -> str:
        x, knobs = scribe(self.x), dict(zip("kj", scribe.knobs(self), strict=False))
        text = self.formula.format(x=x, **knobs)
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


def sizes(x: Array, *shares: float) -> list[float]:
    return [share * float(np.quantile(np.abs(x), 0.98)) for share in shares]


def graded(x: Array) -> bool:
    """Whether a signal takes enough values to show a curve."""
    some = x.ravel()[:: max(1, x.size // 50)]
    return len(set(some.round(9).tolist())) > 3 or len(np.unique(x.round(9))) > 3


def signed(x: Array) -> bool:
    return bool(x.min() < -0.1 * x.max() and x.max() > -0.1 * x.min())


class Fade(Modifier):
    formula, knob, variable = "np.exp(-{x} / {k})", "reach", "fade"
    words = "fading exponentially with {}"

    def tries(self, x: Array) -> Sequence[float]:
        return sizes(x, 0.1, 0.3, 1) if graded(x) and not signed(x) and x.max() > 0 else []


class Bell(Modifier):
    cost = 1.2
    formula, knob, variable = "np.exp(-(({x} / {k}) ** 2))", "width", "fade"
    words = "fading as a bell curve of {}"

    def tries(self, x: Array) -> Sequence[float]:
        return sizes(x, 0.15, 0.35, 0.8) if graded(x) else []


class Taper(Modifier):
    cost = 1.1
    formula, knob, variable = "np.maximum(0, 1 - {x} / {k})", "limit", "taper"
    words = "falling linearly to nothing with {}"

    def tries(self, x: Array) -> Sequence[float]:
        return sizes(x, 0.25, 0.5, 0.8, 1.2, 2.5) if graded(x) and x.max() > 0 else []


class InverseSquare(Modifier):
    formula, words = "({x} ** -2)", "falling with the square of {}"

    def tries(self, x: Array) -> Sequence[float]:
        return [0.0] if graded(x) and x.min() > 0.01 * x.max() > 0 else []

    @property
    def unit(self) -> str:
        return product_of_units([], [self.x.unit] * 2)


class InversePower(InverseSquare):
    cost = 1.3
    formula, knob, words = "({x} ** -{k})", "exponent", "falling with a power of {}"

    def tries(self, x: Array) -> Sequence[float]:
        return [1.0, 3.5] if super().tries(x) else []

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return [Knob(self.named(self.knob))]

    @property
    def unit(self) -> str:
        return f"1/({self.x.unit})^n" if self.x.unit else ""


class Softened(Bell):
    cost = 1.4
    formula, words = "1 / (1 + ({x} / {k}) ** 2)", "fading as a softened inverse square of {}"


class Hyperbola(Fade):
    cost = 1.4
    formula, knob, words = "1 / (1 + {x} / {k})", "halfway", "fading hyperbolically with {}"


class Growth(Modifier):
    cost = 1.3
    formula, knob, variable = "np.exp({x} / {k})", "e_fold", "growth"
    words = "growing exponentially with {}"

    def tries(self, x: Array) -> Sequence[float]:
        spans = np.array([0.25, 0.7]) * np.ptp(x)
        return spans[np.abs(x).max() < 20 * spans].tolist() if graded(x) else []


class Below(Modifier):
    formula, knob, variable, locates = "1.0 * ({x} < {k})", "threshold", "within", True
    words, abrupt = "while {} is below a threshold", True

    def tries(self, x: Array) -> Sequence[float]:
        rare = np.quantile(x, [0.02, 0.06, 0.97]).tolist() if graded(x) else []
        return [*levels(x, 8).tolist(), *rare]


class Above(Below):
    formula, variable, words = "1.0 * ({x} > {k})", "beyond", "while {} is above a threshold"


class Bump(Modifier):
    cost = 1.0
    formula, variable = "np.exp(-((({x} - {k}) / {j}) ** 2))", "near"
    words = "only near one value of {}"

    @property
    def count(self) -> int:
        return 2

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        middle = Knob(self.named("middle"), self.x.unit, max(float(at(self.x).std()), 1e-9))
        return [middle, Knob(self.named("half_width"), self.x.unit)]

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        if not (self.x.periodic and graded(x := at(self.x))):
            return []
        widths = sizes(x - x.mean(), 0.12, 0.3)
        return [(middle, width) for middle in levels(x).tolist() for width in widths]


class Between(Bump):
    formula, variable = "1.0 * (np.abs({x} - {k}) < {j})", "within"
    words, abrupt = "while {} is within a band", True


class Offset(Shape):
    cost = 0.15
    formula, knob, locates, keeps_unit = "({x} - {k})", "balance", True, True
    words = "how far {} exceeds a constant"

    def tries(self, x: Array) -> Sequence[float]:
        spans = np.array([-1.5, -0.4, 0, 0.25, 0.5, 0.75, 1, 1.4, 2.5])
        return (x.min() + spans * np.ptp(x)).tolist() if graded(x) else []


class Deficit(Offset):
    formula, words = "({k} - {x})", "how far {} is short of a constant"


class Excess(Shape):
    formula, knob, variable = "np.maximum(0, {x} - {k})", "threshold", "excess"
    locates, keeps_unit, words = True, True, "the excess of {} over a threshold"

    def tries(self, x: Array) -> Sequence[float]:
        return levels(x, 5).tolist() if graded(x) else []


class Shortfall(Excess):
    cost = 1.2
    formula, variable = "np.maximum(0, {k} - {x})", "shortfall"
    words = "how far {} is short of a threshold"


class Engaged(Modifier):
    """On wherever a hinge or a dead zone gives anything, as the damper beside a spring is."""

    cost, formula = 0.2, "({x} != 0)"

    def value(self, at: Evaluation) -> Array:
        return 1.0 * super().value(at)

    @property
    def clause(self) -> str:
        return "over the same range"


class Clip(Shape):
    formula, knob, keeps_unit = "np.clip({x}, -{k}, {k})", "ceiling", True
    words = "{}, up to a ceiling"

    def tries(self, x: Array) -> Sequence[float]:
        return sizes(x, 0.3, 0.55, 0.8) if graded(x) else []


class Saturate(Clip):
    cost = 1.2
    formula, knob, words = "{k} * np.tanh({x} / {k})", "saturation", "{}, saturating smoothly"

    def tries(self, x: Array) -> Sequence[float]:
        return sizes(x, 0.08, 0.25, 0.7) if graded(x) else []


class DeadZone(Shape):
    cost = 1.1
    formula, knob, keeps_unit = "({x} - np.clip({x}, -{k}, {k}))", "dead_zone", True
    words = "{}, beyond a dead zone"

    def code(self, scribe: "Scribe") -> str:
        x, (width,) = scribe(self.x), scribe.knobs(self)
        x = scribe.let("given", x) if "(" in x else x
        return scribe.let("beyond", self.formula.format(x=x, k=width)[1:-1])

    def tries(self, x: Array) -> Sequence[float]:
        return sizes(x, 0.1, 0.25, 0.5) if graded(x) else []


class Sign(Shape):
    formula, words = "np.sign({x})", "the sign of {}"

    def tries(self, x: Array) -> Sequence[float]:
        return [0.0] if signed(x) and graded(x) else []


class Size(Sign):
    formula, words, keeps_unit = "np.abs({x})", "the size of {}", True


class Forward(Sign):
    cost = 1.1
    formula, words, keeps_unit = "np.maximum(0, {x})", "{} while that is positive", True


class Backward(Forward):
    formula, words = "np.minimum(0, {x})", "{} while that is negative"


class SignedSquare(Sign):
    formula, words = "{x} * np.abs({x})", "the signed square of {}"

    @property
    def unit(self) -> str:
        return product_of_units([self.x.unit] * 2, [])


class Root(Shape):
    formula, words = "np.sign({x}) * np.sqrt(np.abs({x}))", "the square root of {}"

    def tries(self, x: Array) -> Sequence[float]:
        return [0.0] if graded(x) else []

    @property
    def unit(self) -> str:
        return f"sqrt({self.x.unit})" if self.x.unit else ""


class Square(Shape):
    formula, words = "({x} ** 2)", "the square of {}"

    def tries(self, x: Array) -> Sequence[float]:
        return [0.0] if graded(x) else []

    @property
    def unit(self) -> str:
        return product_of_units([self.x.unit] * 2, [])


class Cube(Square):
    cost = 1.2
    formula, words = "({x} ** 3)", "the cube of {}"

    @property
    def unit(self) -> str:
        return product_of_units([self.x.unit] * 3, [])


class Power(Shape):
    cost = 1.3
    formula, knob, words = "np.sign({x}) * np.abs({x}) ** {k}", "exponent", "a power of {}"

    def tries(self, x: Array) -> Sequence[float]:
        return [0.7, 1.5, 4] if graded(x) else []

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return [Knob(self.named(self.knob))]

    @property
    def unit(self) -> str:
        return f"({self.x.unit})^n" if self.x.unit else ""


class Sine(Shape):
    formula, words = "np.sin({x})", "the sine of {}"

    def tries(self, x: Array) -> Sequence[float]:
        return [0.0] if self.x.unit == "rad" else []


class Cosine(Sine):
    formula, words = "np.cos({x})", "the cosine of {}"


class Wave(Modifier):
    cost, words = 1.6, "varying periodically with {}"

    @property
    def count(self) -> int:
        return 2

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return [Knob("period", self.x.unit), Knob("phase", "rad", 2.0)]

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        if not self.x.periodic:
            return []
        span = float(np.ptp(at(self.x)))
        cycles = [0.5, 0.75, 1.25, *np.arange(1, 14, 0.5).tolist()]
        phases = {n: np.arange(0, np.pi, np.pi / (4 if n < 3 else 2)).tolist() for n in cycles}
        return [(span / n, phase) for n in cycles for phase in phases[n]]

    def value(self, at: Evaluation) -> Array:
        period, phase = at.settings[self]
        return np.sin(2 * np.pi * at(self.x) / period + phase)

    def code(self, scribe: "Scribe") -> str:
        period, phase = scribe.knobs(self)
        return scribe.let("wave", f"np.sin(2 * np.pi * {scribe(self.x)} / {period} + {phase})")


SHAPES: tuple[type[Shape], ...] = (
    *(Fade, Bell, Taper, InverseSquare, InversePower, Softened, Hyperbola, Growth),
    *(Below, Above, Bump, Between, Offset, Excess, Shortfall, Clip, Saturate, DeadZone),
    *(Sign, Size, Forward, Backward, SignedSquare, Cube, Root, Square, Power, Sine, Cosine, Wave),
)
