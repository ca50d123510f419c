"""A log file's text."""

import re
from pathlib import Path

from unmodeled._errors import InputError

_CONTROL_CHARACTER = re.compile(r"[\x00\x02-\x08\x0e-\x19]")
_TWO_BYTES_AS_TWO_LETTERS = re.compile(r"[ÂÃÎ][\xa0-\xbf]")


def lines_of(path: Path, data: bytes) -> list[str]:
    """Without their endings."""
    from ftfy import guess_bytes

    text = guess_bytes(data)[0].replace("\ufeff", "").rstrip("\x00\x1a")
    if _CONTROL_CHARACTER.search(text):
        raise InputError(
            f"{path} holds binary data, of no kind that can be read. Export it as CSV in UTF-8."
        )
    if found := _TWO_BYTES_AS_TWO_LETTERS.search(text):
        raise InputError(
            f"{path} mixes encodings, so that a character reads as {found[0]!r}. "
            "Save all of it as UTF-8."
        )
    if not text.strip():
        raise InputError(f"{path} is empty. A log needs a header and a row for each instant.")
    return re.split(r"\r*\n|\r", text)
