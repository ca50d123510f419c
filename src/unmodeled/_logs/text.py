"""A log file's text, in whichever encoding it was saved."""

import codecs
import re
from pathlib import Path

from unmodeled._errors import InputError

MOST_BYTES = 256 * 2**20

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_BINARY_FORMATS = {
    b"\x93NUMPY": "a NumPy array",
    b"\x89HDF": "an HDF5 file",
    b"MATLAB 5": "a MATLAB file",
    b"\x1f\x8b": "a gzip archive",
    b"%PDF": "a PDF document",
}
_CONTROL_CHARACTER = re.compile(r"[\x00\x02-\x08\x0e-\x19]")
_SAMPLE_BYTES = 4096


def read_lines(path: Path) -> list[str]:
    """The lines of a text file, without their endings."""
    data = _read_bytes(path)
    for signature, kind in _BINARY_FORMATS.items():
        if data.startswith(signature):
            raise InputError(f"{path} is {kind}, which cannot be read. Export it as CSV.")
    text = _decode(data).replace("\ufeff", "").rstrip("\x00\x1a")
    if _CONTROL_CHARACTER.search(text):
        raise InputError(
            f"{path} holds binary data, of no kind that can be read. Export it as CSV."
        )
    if not text.strip():
        raise InputError(f"{path} is empty. A log needs a header and a row for each instant.")
    return re.split(r"\r*\n|\r", text)


def _read_bytes(path: Path) -> bytes:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the logs in it, as in {path / '*.csv'}.")
    try:
        with path.open("rb") as file:
            data = bytearray()
            while len(data) <= MOST_BYTES and (block := file.read(2**20)):
                data += block
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the log's name and folder.") from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Check its path and permissions."
        ) from None
    if len(data) > MOST_BYTES:
        raise InputError(
            f"{path} is over the limit of {MOST_BYTES // 2**20} MB for a log. "
            "Keep fewer rows or columns, or split it into episodes."
        )
    return bytes(data)


def _decode(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return data.decode(encoding, errors="replace")
    # UTF-16 with no mark: every other byte of plain characters is zero.
    even, odd = data[:_SAMPLE_BYTES:2], data[1:_SAMPLE_BYTES:2]
    for zeros, letters, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if zeros.count(0) > len(zeros) / 2 > letters.count(0):
            return data.decode(encoding, errors="replace")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")
