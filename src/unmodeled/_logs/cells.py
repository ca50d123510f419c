"""Numbers and times as they are spelt in a table's cells."""

import math
import re
from datetime import UTC, datetime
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
_STOPWATCH = re.compile(r"(?:(\d{1,5}) days?,? )?(?:(\d{1,6}):)?(\d{1,6}):([0-5]\d(?:[.,]\d+)?)")
_DATE = re.compile(r"(\d{4})[-/](\d\d)[-/](\d\d)(.*?)(?: ?UTC)?")


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def number(cell: str, mark: Mark) -> float | None:
    """The cell's value where `mark` is the decimal mark: NaN if missing, None if it is text."""
    text = " ".join(cell.casefold().replace("−", "-").split())
    if text in _MISSING:
        return math.nan
    if text in _SWITCHES:
        return _SWITCHES[text]
    if _INFINITY.fullmatch(text):
        return math.inf
    if not _NUMBERS[mark].fullmatch(text):
        return None
    return float(re.sub(rf"[^\ded+\-{mark}]", "", text).replace(",", ".").replace("d", "e"))


def instant(cell: str) -> float | None:
    """Seconds for an ISO date (since 1970, in UTC if it has no zone) or for `[h:]mm:ss`."""
    if match := _STOPWATCH.fullmatch(cell):
        days, hours, minutes = (int(part or 0) for part in match.groups()[:3])
        return ((days * 24 + hours) * 60 + minutes) * 60 + float(match[4].replace(",", "."))
    if match := _DATE.fullmatch(cell):
        try:
            moment = datetime.fromisoformat("{}-{}-{}{}".format(*match.groups()))
        except ValueError:
            return None
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def starts_like_a_number(cell: str) -> bool:
    return re.match(r"[+\-−]?[.,]?\d", cell) is not None
