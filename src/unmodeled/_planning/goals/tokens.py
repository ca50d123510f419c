"""Splitting a condition's text into tokens, and pointing at a mistake in it."""

import re
from dataclasses import dataclass

from unmodeled._errors import InputError

MOST_CHARACTERS = 4000
_SHOWN_EACH_SIDE = 60

_TOKEN = re.compile(
    r"(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)"
    r"|(?P<word>[^\W\d]\w*(?:\.\w+|\[\d+\])*)"
    r"|`(?P<quoted>[^`]*)`"
    r"|(?P<symbol>\*\*|[<>=!]=|[-+*/<>(),])"
)
_KEYWORDS = ("and", "or", "not")
_QUOTES = "Put a name that has spaces or signs in backticks, as in `Temperature 1`."
_REMEDIES = {
    "=<": "Write <=.",
    "=>": "Write >=.",
    "=": "Write == to compare or, better, give a tolerance, as in abs(x - 1) < 0.01.",
    "&&": "Write and.",
    "&": "Write and.",
    ";": "Write and.",
    "||": "Write or.",
    "|": "Write or, or abs(x) for a magnitude.",
    "!": "Write not.",
    "~": "Write not.",
    "^": "Write ** for a power.",
    "≤": "Write <=.",
    "≥": "Write >=.",
    "−": "Write a plain -.",
    "`": "Close the name with a second backtick.",
    "[": "Group with round brackets. An index is a whole number, as in imu[0].",
    **dict.fromkeys("%°", "Leave the unit out: a number is in its channel's unit."),
    **dict.fromkeys("'\"‘“", _QUOTES),
}


@dataclass(frozen=True)
class Token:
    """`kind` is "number", "name", "end", or else the keyword or symbol itself."""

    kind: str
    text: str
    start: int


def mistake(flag: str, text: str, position: int, message: str) -> InputError:
    """An error that shows the text with a caret under `position`."""
    first = max(position - _SHOWN_EACH_SIDE, 0)
    shown = re.sub(r"\s", " ", text[first : position + _SHOWN_EACH_SIDE])
    return InputError(
        f"{flag}, character {position + 1}: {message}\n    {shown}\n    {' ' * (position - first)}^"
    )


def tokenize(text: str, flag: str) -> list[Token]:
    if len(text) > MOST_CHARACTERS:
        raise InputError(
            f"{flag} has {len(text)} characters, over the limit of {MOST_CHARACTERS}. Shorten it."
        )
    tokens, position = [], 0
    while position < len(text):
        if text[position].isspace():
            position += 1
            continue
        match = _TOKEN.match(text, position)
        if match is None:
            sign = next((s for s in _REMEDIES if text.startswith(s, position)), text[position])
            remedy = _REMEDIES.get(sign, _QUOTES)
            raise mistake(flag, text, position, f"{sign!r} cannot be used here. {remedy}")
        token = _token(match)
        if not token.text:
            raise mistake(flag, text, position, "the backticks are empty. Put a channel in them.")
        tokens.append(token)
        position = match.end()
    return [*tokens, Token("end", "", len(text))]


def _token(match: re.Match[str]) -> Token:
    text, start = match[0], match.start()
    if match.lastgroup == "number":
        return Token("number", text, start)
    if match.lastgroup == "quoted":
        return Token("name", match["quoted"].strip(), start)
    if match.lastgroup == "symbol" or text.lower() in _KEYWORDS:
        return Token(text.lower(), text, start)
    return Token("name", text, start)
