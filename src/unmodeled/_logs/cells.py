"""Numbers as they are spelt in a table's cells."""

import math
import re
import unicodedata
from typing import Literal

Mark = Literal[".", ","]

_MISSING = {
    "", "-", "--", "---", "–", "—", ".", "?", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan",
    "-nan", "nat", "null", "none", "nil", "missing", "\\n",
}  # fmt: skip
_SWITCHES = {"true": 1.0, "false": 0.0, "on": 1.0, "off": 0.0, "yes": 1.0, "no": 0.0}
_INFINITY = re.compile(r"[+-]?(?:inf|infinity|∞)")
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{grouping} '’]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[ed][+-]?\d+)?"
    )
    for mark, grouping in ((".", ","), (",", "."))
}


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def number(cell: str, mark: Mark) -> float | None:
    """The cell's value where `mark` is the decimal mark: NaN if missing, None if it is text."""
    text = " ".join(unicodedata.normalize("NFKC", cell).casefold().replace("−", "-").split())
    if text in _MISSING:
        return math.nan
    if text in _SWITCHES:
        return _SWITCHES[text]
    if _INFINITY.fullmatch(text):
        return math.inf
    if not _NUMBERS[mark].fullmatch(text):
        return None
    return float(re.sub(rf"[^\ded+\-{mark}]", "", text).replace(",", ".").replace("d", "e"))


def starts_like_a_number(cell: str) -> bool:
    return re.match(r"[+\-−]?[.,]?\d", cell) is not None
