"""The file formats. A file's contents decide which it is, and each gives a list of `Table`."""

import zipfile
from collections.abc import Callable
from pathlib import Path

from unmodeled._errors import InputError
from unmodeled._logs.headers import HeaderReader
from unmodeled._logs.parsers import (
    arrays,
    c3d,
    delimited,
    euroc,
    large_text,
    lerobot,
    motive,
    parquet,
    px4,
    trc,
    vicon,
    workbook,
)
from unmodeled._logs.parsers.ros import bags, exports
from unmodeled._logs.parsers.text import lines_of
from unmodeled._logs.table import Table, reading

Warner = Callable[[str], None]
MOST_BYTES, _OPENING = 2**29, 100_000

# By how a file begins.
_BINARY: dict[bytes, Callable[[Path, HeaderReader, Warner], list[Table]]] = {
    **dict.fromkeys((b"\x89MCAP", b"#ROSBAG", b"SQLite format"), bags.tables),
    **dict.fromkeys((b"\x89HDF", b"MATLAB 7"), arrays.hdf5),
    **dict.fromkeys((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), workbook.tables),
    b"MATLAB 5": arrays.matlab,
    b"PAR1": parquet.tables,
    b"ULog\x01\x125": px4.tables,
    b"\x02P": c3d.tables,
}
_FOREIGN = {b"\x93NUMPY": "a NumPy array", b"\x1f\x8b": "a gzip archive", b"%PDF": "a PDF document"}
_LAID_OUT = motive, vicon, trc


def tables_in(path: Path, headers: HeaderReader, warn: Warner) -> list[Table]:
    if path.is_dir():
        return _in_folder(path, headers, warn)
    start = _bytes(path, 16, whole=False) if path.is_file() else b""
    if start.startswith(b"PAR1") and lerobot.root_of(path):
        return lerobot.tables(path, headers, warn)
    if start.startswith(b"PK\x03\x04"):
        with reading(path, "a workbook or a NumPy archive"), zipfile.ZipFile(path) as packed:
            if all(name.endswith(".npy") for name in packed.namelist()):
                return arrays.numpy(path, headers, warn)
    for signature, read in _BINARY.items():
        if start.startswith(signature):
            return read(path, headers, warn)
    if start and path.suffix == ".mat":  # Before version 5 they had no signature.
        return arrays.matlab(path, headers, warn)
    for kind in (kind for signature, kind in _FOREIGN.items() if start.startswith(signature)):
        raise InputError(f"{path} is {kind}, which cannot be read. Export it as CSV.")
    return [_in_text(path, headers, warn)]


def _in_folder(path: Path, headers: HeaderReader, warn: Warner) -> list[Table]:
    if (path / "metadata.yaml").is_file():
        return bags.tables(path, headers, warn)
    if lerobot.root_of(path):
        return lerobot.tables(path, headers, warn)
    if files := euroc.files(path, warn):
        return [euroc.joined(path, [_in_text(file, headers, warn) for file in files])]
    raise InputError(f"{path} is a folder. Name the logs in it, as in {path / '*.csv'}.")


def _in_text(path: Path, headers: HeaderReader, warn: Warner) -> Table:
    def parse(lines: list[str]) -> Table:
        def is_time(header: str) -> bool:
            return header == exports.PLOTJUGGLER_TIME or headers.is_time(header)

        return delimited.read_table(path, lines, is_time, warn, framed=bool(headers.options.fps))

    data = _bytes(path, MOST_BYTES)
    start = data[:_OPENING].replace(b"\0", b"")
    for layout in (layout for layout in _LAID_OUT if layout.SIGN.search(start)):
        with reading(path, layout.NAME):
            if table := layout.table(path, lines_of(path, data), headers.scene, warn):
                return table
    table = large_text.table(path, data, parse) or parse(lines_of(path, data))
    return exports.table(table, headers, warn) or euroc.renamed(table, headers.scene)


def _bytes(path: Path, most: int, *, whole: bool = True) -> bytes:
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            data = b"" if whole and size > most else file.read(min(size or most, most) + 1)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the log's name and folder.") from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Check its path and permissions."
        ) from None
    if whole and max(size, len(data)) > most:
        raise InputError(
            f"{path} is over the limit of {most // 2**20} MB for a log of text. "
            "Keep fewer rows or columns, or split it into episodes."
        )
    return data
