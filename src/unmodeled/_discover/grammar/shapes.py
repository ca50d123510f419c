"""Functions of one signal. To add one, add it to `SHAPES`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product

import numpy as np

from unmodeled._discover.grammar.expression import Constant, Form
from unmodeled._types import Array

Starts = Callable[["Range"], Sequence[Sequence[float]]]
_LEVELS = 12


@dataclass(frozen=True)
class Range:
    """What a signal was like in the logs. `shortest` and `longest` are their times, in seconds."""

    values: Array
    quantity: str
    shortest: float
    longest: float

    @cached_property
    def _sorted(self) -> Array:
        return np.sort(self.values[:: 1 + len(self.values) // 1500])

    @cached_property
    def low(self) -> float:
        return float(self._sorted[0])

    @cached_property
    def high(self) -> float:
        return float(self._sorted[-1])

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def size(self) -> float:
        return max(-self.low, self.high)

    @cached_property
    def graded(self) -> bool:
        """Whether it takes more than two values."""
        inner = self._sorted[(self._sorted > self.low) & (self._sorted < self.high)]
        return len(inner) > 0.03 * len(self._sorted)

    @property
    def signed(self) -> bool:
        return self.graded and min(-self.low, self.high) > 0.08 * self.size

    @property
    def positive(self) -> bool:
        return self.graded and self.low > -0.08 * self.size

    @cached_property
    def levels(self) -> list[float]:
        return self.thresholds(_LEVELS)

    def thresholds(self, count: int) -> list[float]:
        """About so many, that part its values in different ways."""
        distinct, shares = np.unique(self._sorted), (np.arange(count) + 0.5) / count
        common = distinct[(shares[::2] * len(distinct)).astype(int)]
        wanted = np.concatenate([common, self.low + shares * self.span])
        above = np.unique(np.searchsorted(distinct, wanted).clip(1, len(distinct) - 1))
        return ((distinct[above] + distinct[above - 1]) / 2).tolist() if len(distinct) > 1 else []

    def times(self, count: int) -> list[float]:
        return np.geomspace(self.shortest, max(self.longest / 2, 4 * self.shortest), count).tolist()


def _if(suits: str) -> Starts:
    return lambda x: [()] * getattr(x, suits)


def _sizes(suits: str, *shares: float) -> Starts:
    return lambda x: [(share * x.size,) for share in shares] * getattr(x, suits)


def _levels(x: Range) -> list[tuple[float]]:
    return [(level,) for level in x.levels] * x.graded


def _jumps(x: Range) -> list[tuple[float]]:
    """No slope may lead from one to a better one, so there are more."""
    return [(level,) for level in x.thresholds(4 * _LEVELS)] * x.graded


def _zones(x: Range) -> list[tuple[float, float]]:
    return [*product(x.levels[::2], (0.06 * x.span, 0.2 * x.span))] * x.graded


def _waves(x: Range) -> list[tuple[float, float]]:
    if x.quantity not in ("position", "angle", "time") or not x.graded:
        return []
    return [*product((2 * np.pi / x.span * np.geomspace(0.7, 12, 24)).tolist(), (0, 0.8, 1.6, 2.4))]


def _powers(suits: str, *exponents: float) -> Starts:
    return lambda x: [(exponent,) for exponent in exponents] * getattr(x, suits)


def _apart_from_zero(x: Range) -> list[tuple[()]]:
    return [()] * (x.graded and x.low > 0.002 * x.high)


_EXPONENT, _THRESHOLD = Constant("exponent", "number", ""), Constant("threshold", "level")
_REACH, _ZONE = Constant("reach"), (Constant("centre", "level"), Constant("width"))
_REACHES = (0.05, 0.12, 0.25, 0.5, 1.0)
OFFSET = Form(
    "offset",
    "{x} - {rest}",
    (Constant("rest", "level"),),
    "x",
    "excess",
    common=True,
    price=0.5,
    starts=lambda x: (
        [(x.low + share * x.span,) for share in (-0.3, 0, 0.3, 0.6, 1, 1.5)]
        * (x.graded and x.quantity != "velocity")
    ),
)
SIGN = Form("sign", "np.sign({x})", starts=_if("signed"), common=True, edge="{x}")
SIZE = Form("size", "np.abs({x})", unit="x", starts=_if("signed"))
SQUARE = Form("square", "{x}**2", unit="x*x", starts=_if("graded"), common=True, price=1)
SIGNED_SQUARE = Form(
    "signed square", "{x} * np.abs({x})", unit="x*x", starts=_if("signed"), common=True
)
CUBE = Form("cube", "{x}**3", unit="x*x*x", starts=_if("graded"), common=True)
ABOVE = Form(
    "above",
    "{x} > {threshold}",
    (_THRESHOLD,),
    "",
    "above",
    _jumps,
    common=True,
    edge="{x} - {threshold}",
)
BELOW = Form(
    "below",
    "{x} < {threshold}",
    (_THRESHOLD,),
    "",
    "below",
    _jumps,
    common=True,
    edge="{threshold} - {x}",
)
CLIP = Form(
    "clip",
    "np.clip({x}, -{limit}, {limit})",
    (Constant("limit"),),
    "x",
    "clipped",
    _sizes("graded", 0.15, 0.3, 0.5, 0.75),
)
DEAD_ZONE = Form(
    "dead zone",
    "{x} - np.clip({x}, -{width}, {width})",
    (Constant("width"),),
    "x",
    "beyond",
    _sizes("signed", 0.1, 0.25, 0.45, 0.7),
)
COMPLEMENTS: dict[object, Form] = {CLIP: DEAD_ZONE, DEAD_ZONE: CLIP}
"""What is left of a signal without the one is the other."""
GAUSSIAN = Form(
    "Gaussian",
    "np.exp(-(({x} / {reach}) ** 2))",
    (_REACH,),
    "",
    "falloff",
    _sizes("graded", *_REACHES),
    common=True,
)
RAMP = Form(
    "ramp",
    "np.maximum(1 - {x} / {reach}, 0)",
    (_REACH,),
    "",
    "falloff",
    _sizes("positive", 0.3, 0.6, 1, 1.5, 3),
    price=1.2,
)
SATURATION = Form(
    "saturation",
    "np.tanh({x} / {knee})",
    (Constant("knee"),),
    "",
    "saturated",
    _sizes("graded", 0.03, 0.1, 0.25, 0.6),
    common=True,
)
STEP = Form("step", "(1 + np.tanh(({x} - {centre}) / {width})) / 2", _ZONE, "", "step", _zones)
EXCESS = Form(
    "excess",
    "np.maximum({x} - {threshold}, 0)",
    (_THRESHOLD,),
    "x",
    "excess",
    _levels,
    common=True,
)
HYPERBOLA = Form(
    "hyperbola",
    "1 / (1 + np.abs({x}) / {reach})",
    (_REACH,),
    "",
    "falloff",
    _sizes("graded", 0.1, 0.4, 1.5),
)
SHAPES = (
    *(OFFSET, SIGN, SIZE, SQUARE, ABOVE, BELOW, GAUSSIAN, SIGNED_SQUARE, CUBE),
    Form("root", "np.sqrt(np.maximum({x}, 0))", unit="(x)^0.5", starts=_if("graded")),
    Form(
        "signed root", "np.sign({x}) * np.sqrt(np.abs({x}))", unit="(x)^0.5", starts=_if("signed")
    ),
    Form(
        "power",
        "np.maximum({x}, 0) ** {exponent}",
        (_EXPONENT,),
        "(x)^n",
        "",
        _powers("graded", 0.7, 1.5, 2.5),
    ),
    Form(
        "signed power",
        "np.sign({x}) * np.abs({x}) ** {exponent}",
        (_EXPONENT,),
        "(x)^n",
        "",
        _powers("signed", 0.7, 1.5, 2.5),
    ),
    Form("inverse", "1 / {x}", unit="1/x", starts=_apart_from_zero),
    Form("inverse square", "1 / {x}**2", unit="1/x/x", starts=_apart_from_zero, common=True),
    SATURATION,
    CLIP,
    DEAD_ZONE,
    Form("positive part", "np.maximum({x}, 0)", unit="x", starts=_if("signed")),
    Form("negative part", "np.minimum({x}, 0)", unit="x", starts=_if("signed")),
    EXCESS,
    Form(
        "shortfall",
        "np.maximum({threshold} - {x}, 0)",
        (_THRESHOLD,),
        "x",
        "shortfall",
        _levels,
        common=True,
    ),
    RAMP,
    Form(
        "decay",
        "np.exp(-{x} / {reach})",
        (_REACH,),
        "",
        "falloff",
        _sizes("graded", *_REACHES, 2),
        common=True,
    ),
    Form(
        "peak",
        "np.exp(-np.abs({x}) / {reach})",
        (_REACH,),
        "",
        "falloff",
        _sizes("signed", *_REACHES),
    ),
    Form(
        "growth",
        "np.exp({x} / {scale})",
        (Constant("scale"),),
        "",
        "growth",
        _sizes("graded", 0.12, 0.25, 0.5, 1.5),
    ),
    HYPERBOLA,
    Form(
        "Lorentzian",
        "1 / (1 + ({x} / {reach}) ** 2)",
        (_REACH,),
        "",
        "falloff",
        _sizes("graded", *_REACHES),
    ),
    Form(
        "softened power",
        "(1 + ({x} / {reach}) ** 2) ** -{exponent}",
        (_REACH, Constant("exponent", unit="")),
        "",
        "falloff",
        lambda x: [*product((0.15 * x.size, 0.4 * x.size, x.size), (1.5, 4))] * x.positive,
    ),
    STEP,
    Form(
        "bump",
        "np.exp(-((({x} - {centre}) / {width}) ** 2))",
        _ZONE,
        "",
        "bump",
        _zones,
        common=True,
    ),
    Form(
        "band",
        "np.abs({x} - {centre}) < {width}",
        _ZONE,
        "",
        "inside",
        _zones,
        edge="{width} - np.abs({x} - {centre})",
    ),
    Form("sine", "np.sin({x})", starts=lambda x: [()] * (x.quantity == "angle"), common=True),
    Form("cosine", "np.cos({x})", starts=lambda x: [()] * (x.quantity == "angle")),
    Form(
        "wave",
        "np.sin({wavenumber} * {x} + {phase})",
        (Constant("wavenumber", unit="rad/x"), Constant("phase", "number", "rad")),
        "",
        "wave",
        _waves,
        common=True,
    ),
)
POLES = [form for form in SHAPES if form.name.startswith("inverse")]
RIPPLES = [form for form in SHAPES if form.name in ("wave", "sine", "cosine", "square")]
"""How a sensor may be untrue to what it measures."""
BENDS = [form for form in SHAPES if form.name.startswith(("signed", "positive", "negative"))]
BENDS += CLIP, DEAD_ZONE, SATURATION
"""What may become of a signal on either side of 0."""
MIX = Form(
    "sum", "{x} + {weight} * {y}", (Constant("weight", "number", "x/y"),), "x", "combined", price=2
)
_NO_LOAD = Constant("no_load_speed", unit="y")
_WITHIN = "np.clip({x}, -STALL * np.clip(1 + SHARE, 0, 1), STALL * np.clip(1 - SHARE, 0, 1)) - {x}"
_WITHIN = _WITHIN.replace("SHARE", "{y} / {no_load_speed}")
SPEED_LIMIT = Form("speed limit", _WITHIN.replace("STALL * ", ""), (_NO_LOAD,), "x", "cut", price=0)
MOTOR_LIMIT = Form(
    "motor limit", _WITHIN.replace("STALL", "{stall}"), (Constant("stall"), _NO_LOAD), "x", "cut"
)
LIMITS = SPEED_LIMIT, MOTOR_LIMIT
"""What a motor fails to give of an effort at a speed. The first is in shares of its most."""
REVERSED = Form("reversed", "-{x}", unit="x", price=0)
EITHER = Form("either", "np.maximum({x}, {y})", unit="x", price=1)
PRODUCT = Form("product", "{x} * {y}", unit="x*y", price=1)


@lru_cache(maxsize=1024)
def table(knots: tuple[float, ...]) -> Form:
    """Straight between its knots, and level beyond them."""
    values = tuple(Constant(f"value{i}", "number", "") for i in range(len(knots)))
    return Form(
        "table", "sim.table({x}, {knots}, {values})", values, "", "curve", knots=knots, price=6
    )
