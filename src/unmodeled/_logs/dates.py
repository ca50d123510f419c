"""Dates and clock times, as seconds."""

import re
from datetime import UTC, datetime

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(
    r"(?:(\d{1,5}) days?,? )?(?:(\d{1,6}):)?(\d{1,6}):([0-5]\d(?:[.,]\d+)?)\s?([ap]m)?", re.I
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/](\d\d)[-/](\d\d)(.*?)(?: ?UTC)?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/. ](\d\d?|[a-z]{3})[-/. ](\d{4}),? (\d\d?:\d\d:.+)", re.I)


def instant(cell: str, *, day_first: bool) -> float | None:
    """Seconds for `[h:]mm:ss`, or since 1970 for a date, which is in UTC if it has no zone."""
    try:
        if match := _YEAR_FIRST.fullmatch(cell):
            moment = datetime.fromisoformat("{}-{}-{}{}".format(*match.groups()))
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        if match := _YEAR_LAST.fullmatch(cell):
            if match[2].isalpha():
                day, month = int(match[1]), _MONTHS.index(match[2].lower()) + 1
            else:
                day, month = map(int, match.group(1, 2) if day_first else match.group(2, 1))
            midnight = datetime(int(match[3]), month, day, tzinfo=UTC).timestamp()
            seconds = _clock(match[4])
            return None if seconds is None else midnight + seconds
    except ValueError:
        return None
    return _clock(cell)


def _clock(text: str) -> float | None:
    match = _CLOCK.fullmatch(text)
    if match is None or (match[5] and not match[2]):
        return None
    days, hours, minutes = (int(part or 0) for part in match.group(1, 2, 3))
    if match[5]:
        hours = hours % 12 + 12 * (match[5].lower() == "pm")
    return ((days * 24 + hours) * 60 + minutes) * 60 + float(match[4].replace(",", "."))
