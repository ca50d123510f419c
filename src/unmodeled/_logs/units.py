"""Units in headers, and conversion between them."""

import math
import re
import unicodedata
from dataclasses import dataclass
from functools import cache

from unmodeled._types import Array

# Powers of metre, kilogram, second, radian, kelvin and ampere.
Dimension = tuple[int, ...]


@dataclass(frozen=True)
class Conversion:
    """`scale * value + offset`."""

    scale: float = 1.0
    offset: float = 0.0

    def __call__(self, values: Array) -> Array:
        return self.scale * values + self.offset


@dataclass(frozen=True)
class _Unit:
    scale: float
    dimension: Dimension
    offset: float = 0.0


def _dimension(
    m: int = 0, kg: int = 0, s: int = 0, rad: int = 0, k: int = 0, a: int = 0
) -> Dimension:
    return (m, kg, s, rad, k, a)


_GRAVITY = 9.80665
_DEGREE = math.pi / 180
_POUND = 0.45359237
_SIZES: dict[Dimension, dict[str, float]] = {
    _dimension(): {"1 - unitless dimensionless": 1, "% percent pct": 0.01},
    _dimension(m=1): {
        "m meter metre": 1,
        "km kilometer kilometre": 1e3,
        "cm centimeter centimetre": 1e-2,
        "mm millimeter millimetre": 1e-3,
        "um micron micrometer micrometre": 1e-6,
        "nm": 1e-9,
        "in inch inches": 0.0254,
        "ft foot feet": 0.3048,
    },
    _dimension(kg=1): {"kg kilogram": 1, "g gram": 1e-3, "mg": 1e-6, "lb lbs": _POUND},
    _dimension(s=1): {
        "s sec second": 1,
        "ms msec millis millisecond": 1e-3,
        "us usec micros microsecond": 1e-6,
        "ns nsec nanos nanosecond": 1e-9,
        "min minute": 60,
        "h hr hour": 3600,
        "day": 86400,
    },
    _dimension(rad=1): {
        "rad radian": 1,
        "mrad": 1e-3,
        "deg degree": _DEGREE,
        "rev turn revolution": math.tau,
    },
    _dimension(s=-1): {"Hz": 1, "kHz": 1e3},
    _dimension(m=1, s=-1): {"mps": 1, "kph kmh": 1 / 3.6, "mph": 0.44704},
    _dimension(m=1, s=-2): {"g": _GRAVITY, "mg": _GRAVITY / 1e3},
    _dimension(rad=1, s=-1): {"rpm": math.tau / 60, "rps": math.tau, "dps": _DEGREE},
    _dimension(m=1, kg=1, s=-2): {
        "N newton": 1,
        "mN": 1e-3,
        "kN": 1e3,
        "kgf": _GRAVITY,
        "gf": _GRAVITY / 1e3,
        "lbf": _POUND * _GRAVITY,
    },
    _dimension(m=2, kg=1, s=-2): {"Nm J joule": 1, "mNm Nmm mJ": 1e-3, "Ncm": 1e-2, "kNm kJ": 1e3},
    _dimension(m=2, kg=1, s=-3): {"W watt": 1, "mW": 1e-3, "kW": 1e3},
    _dimension(m=-1, kg=1, s=-2): {
        "Pa": 1,
        "hPa mbar": 1e2,
        "kPa": 1e3,
        "MPa": 1e6,
        "bar": 1e5,
        "psi": 6894.757293168,
    },
    _dimension(m=3): {"L liter litre": 1e-3, "mL": 1e-6},
    _dimension(a=1): {"A amp ampere": 1, "mA": 1e-3, "uA": 1e-6},
    _dimension(m=2, kg=1, s=-3, a=-1): {"V volt": 1, "mV": 1e-3, "kV": 1e3},
    _dimension(kg=1, s=-2, a=-1): {"T tesla": 1, "mT": 1e-3, "uT": 1e-6, "gauss": 1e-4},
}
_TEMPERATURES = {
    "K kelvin": _Unit(1, _dimension(k=1)),
    "degC C celsius": _Unit(1, _dimension(k=1), 273.15),
    "degF F fahrenheit": _Unit(5 / 9, _dimension(k=1), 459.67 * 5 / 9),
}
_SYMBOLS = [
    (symbol, _Unit(size, dimension))
    for dimension, sizes in _SIZES.items()
    for symbols, size in sizes.items()
    for symbol in symbols.split()
] + [(symbol, unit) for symbols, unit in _TEMPERATURES.items() for symbol in symbols.split()]

_TRAILING_UNIT = re.compile(r"(.*\S)\s*(?:\(((?:[^()]|\([^()]*\))*)\)|\[([^\[\]]*)\])")
_FACTOR = re.compile(r"([a-zA-Z]+|1|%)(?:\^?(-?\d))?")
_MOST_FACTORS = 6
_LOOKALIKES = str.maketrans("（）［］", "()[]", "\u200b")


def split_header(header: str) -> tuple[str, str]:
    """A header's channel and its unit: `puck.x [mm]` gives `puck.x` and `mm`."""
    header = " ".join(unicodedata.normalize("NFC", header).translate(_LOOKALIKES).split())
    match = _TRAILING_UNIT.fullmatch(header) if header.endswith((")", "]")) else None
    if match is None:
        return header, ""
    unit = (match[2] or match[3] or "").strip()
    return (header, "") if unit.isdecimal() else (match[1], unit)


def is_unit(text: str) -> bool:
    return bool(_meanings(text))


def conversion(source: str, target: str) -> Conversion | None:
    """From one unit to another, or None if one is unknown or their dimensions differ."""
    if source == target:
        return Conversion()
    for have in _meanings(source):
        for want in _meanings(target):
            if have.dimension == want.dimension:
                return Conversion(have.scale / want.scale, (have.offset - want.offset) / want.scale)
    unknown = not is_unit(source) and not is_unit(target)
    return Conversion() if unknown and source.casefold() == target.casefold() else None


def to_si(source: str) -> Conversion | None:
    """To the SI unit of the same dimension, or None if the unit is unknown."""
    meanings = _meanings(source)
    return Conversion(meanings[0].scale, meanings[0].offset) if meanings else None


@cache
def _meanings(text: str) -> tuple[_Unit, ...]:
    """What a unit may mean, likeliest first: `g` is a mass or an acceleration."""
    text = unicodedata.normalize("NFKC", text.replace("º", "°")).strip()
    for old, new in (("μ", "u"), ("°", "deg"), ("−", "-"), ("**", "^"), (" per ", "/")):
        text = text.replace(old, new)
    text = re.sub(r"(?i)^deg(?:rees?)?[ _]?([CFK])[a-z]*$", r"\1", text)
    return _symbol(text) or _compound(text)


def _symbol(text: str) -> tuple[_Unit, ...]:
    folded = text.casefold()
    spellings = {folded, folded.removesuffix("s")} if len(text) > 3 else {folded}
    exact = [unit for symbol, unit in _SYMBOLS if symbol == text]
    return (*exact, *(unit for symbol, unit in _SYMBOLS if symbol.casefold() in spellings))


def _compound(text: str) -> tuple[_Unit, ...]:
    """A product such as `N m`, `m s^-1` or `kg/(m s)`. All that follows a slash divides."""
    factors = [
        (factor, -1 if slashes else 1)
        for slashes, group in enumerate(text.split("/"))
        for factor in re.split(r"[\s*·⋅.]+|-(?=[a-zA-Z])", group.strip(" ()"))
    ]
    if len(factors) > _MOST_FACTORS:
        return ()
    scale, dimension = 1.0, _dimension()
    for factor, sign in factors:
        match = _FACTOR.fullmatch(factor)
        if match is None or not (units := _symbol(match[1])):
            return ()
        power = sign * int(match[2] or 1)
        scale *= units[0].scale ** power
        dimension = tuple(a + power * b for a, b in zip(dimension, units[0].dimension, strict=True))
    return (_Unit(scale, dimension),) if 0 < scale < math.inf else ()


def clock_unit(name: str) -> str:
    """The unit at the end of a time column's name, as in `timestamp_ms` or `TimeUS`, or ""."""
    found = re.search(r"(?:[ _.-]|(?<=[a-z])(?=[A-Z]))(?i:(ms|us|ns)(?:ecs?)?)$", name)
    return found[1].lower() if found else ""
