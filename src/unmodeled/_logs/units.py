"""Units in headers, and conversion between them."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import Any

from unmodeled._types import Array


@dataclass(frozen=True)
class Conversion:
    """`scale * value + offset`."""

    scale: float = 1.0
    offset: float = 0.0

    def __call__(self, values: Array) -> Array:
        return self.scale * values + self.offset


@dataclass(frozen=True)
class _Unit:
    """`scale * value + offset` is in the `base` units, among which the radian counts."""

    scale: float
    offset: float
    base: Any


# What a log means by a word, where pint has another meaning or none.
_MEANINGS = {
    "C": ["degC"],
    "F": ["degF"],
    "g": ["gram", "gravity"],
    "mg": ["milligram", "milligravity"],
    "gauss": ["100 microtesla"],
    "dps": ["deg/s"],
    "kmh": ["km/h"],
    "rev": ["turn"],
    "pct": ["percent"],
    "-": ["1"],
    "unitless": ["1"],
    **{f"{prefix}s": [f"{prefix}second"] for prefix in ("milli", "micro", "nano")},
    **{word: [] for word in ("px", "count", "counts", "a", "au")},
}
_SPELLINGS = (
    (r"(?i)^deg(?:rees?)?[ _]?([CFK])[a-z]*$", r"\1"),
    (r"\b([mk]?N)([mc]?m)\b", r"\1 \2"),
    (r"(?<=[a-zA-Z])\^?(-?\d)", r"^\1"),
    (r"[*·⋅.]|-(?=[a-zA-Z])", " "),
    (r"/([^/(][^/]*)", r"/(\1)"),
)
# Only a short product of powers is given to pint, which would work out any sum.
_PRODUCT = re.compile(r"(?:[ /()]*(?:[a-zA-Z_%]+\b|%|1\b)(?:\^-?\d)?[ )]*){1,6}")
_TRAILING_UNIT = re.compile(r"(.*\S)\s*(?:\(((?:[^()]|\([^()]*\))*)\)|\[([^\[\]]*)\])")
_LOOKALIKES = str.maketrans("（）［］", "()[]", "\u200b")
FORMULA = re.compile(r"(?:^|(?<=[;\t]))(?=\s*[=+\-@])")
"""Where a formula would begin, also in a spreadsheet that parts its cells at semicolons."""


def split_header(header: str) -> tuple[str, str]:
    """A header's channel and its unit: `puck.x [mm]` gives `puck.x` and `mm`."""
    header = " ".join(unicodedata.normalize("NFC", header).translate(_LOOKALIKES).split())
    header = re.sub(r"(?:^|(?<=;))'(?=\s*[=+\-@])", "", header)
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
            if have.base == want.base:
                return Conversion(have.scale / want.scale, (have.offset - want.offset) / want.scale)
    unknown = not is_unit(source) and not is_unit(target)
    return Conversion() if unknown and source.casefold() == target.casefold() else None


def to_si(source: str) -> Conversion | None:
    """To the SI unit of the same dimension, or None if the unit is unknown."""
    meanings = _meanings(source)
    return Conversion(meanings[0].scale, meanings[0].offset) if meanings else None


@cache
def _meanings(text: str) -> tuple[_Unit, ...]:
    """What a unit may mean, likeliest first: `g` is a mass or an acceleration, and `MM` is `mm`."""
    text = unicodedata.normalize("NFKC", text.replace("º", "°")).strip()
    for old, new in (("μ", "u"), ("°", "deg"), ("−", "-"), ("**", "^"), (" per ", "/")):
        text = text.replace(old, new)
    for pattern, new in () if text in _MEANINGS else _SPELLINGS:
        text = re.sub(pattern, new, text)
    if text not in _MEANINGS and (len(text) > 40 or not _PRODUCT.fullmatch(text)):
        return ()
    spellings = [text.lower(), text] if text.isupper() and len(text) > 1 else [text, text.lower()]
    meant = (own for each in spellings for own in _MEANINGS.get(each, [each]))
    return tuple(filter(None, map(_unit, meant)))


def _unit(text: str) -> _Unit | None:
    units = _registry()
    size, _, rest = text.partition(" ") if text[:2].isdigit() else ("1", "", text)
    try:
        zero, one = (units.Quantity(x, rest).to_base_units() for x in (0, float(size)))
    except Exception:  # pint's parser has errors of many kinds.
        return None
    return _Unit(float(f"{one.m - zero.m:.13g}"), float(zero.m), one.units)


@cache
def _registry() -> Any:
    from pint import UnitRegistry

    return UnitRegistry()


def clock_unit(name: str) -> str:
    """The unit at the end of a time column's name, as in `timestamp_ms` or `TimeUS`, or ""."""
    found = re.search(r"(?:[ _.-]|(?<=[a-z])(?=[A-Z]))(?i:(ms|us|ns)(?:ecs?)?)$", name)
    return found[1].lower() if found else ""
