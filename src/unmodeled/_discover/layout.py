"""Breaking generated lines that are too long to read."""

from collections.abc import Iterator

WIDTH, _WORTH_BREAKING = 100, 24
_OPENING, _CLOSING, _STEP = "([{", ")]}", "    "


def wrapped(line: str) -> list[str]:
    """A statement, with what is in its last brackets on lines of its own if need be."""
    if len(line) <= WIDTH or not line.endswith(tuple(_CLOSING)):
        return [line]
    indent = line[: len(line) - len(line.lstrip())]
    opened = [at for at, depth in depths(line) if depth == 0 and line[at] in _OPENING]
    if not opened or len(line) - opened[-1] < _WORTH_BREAKING:
        return [line]
    inner = line[opened[-1] + 1 : -1]
    return [line[: opened[-1] + 1], *_pieces(inner, indent + _STEP), indent + line[-1]]


def _pieces(text: str, indent: str) -> list[str]:
    """The inside of some brackets, split at its commas or else at its operators."""
    if len(indent + text) <= WIDTH:
        return [indent + text]
    outermost = [at for at, depth in depths(text) if depth == 0]
    for marks, kept in (((", ",), 1), ((" + ", " - "), 0), ((" * ", " / "), 0)):
        if cuts := [at + kept for at in outermost if text.startswith(marks, at)]:
            parts = (text[a:b].strip() for a, b in zip([0, *cuts], [*cuts, None], strict=True))
            return [line for part in parts for line in _pieces(part, indent)]
    return wrapped(indent + text)


def depths(text: str) -> Iterator[tuple[int, int]]:
    """Each place that is in no string, and how many brackets enclose it."""
    depth, quote, escaped = 0, "", False
    for at, letter in enumerate(text):
        if quote:
            quote = "" if letter == quote and not escaped else quote
            escaped = letter == "\\" and not escaped
        elif letter in "\"'":
            quote = letter
        else:
            depth -= letter in _CLOSING
            yield at, depth
            depth += letter in _OPENING
