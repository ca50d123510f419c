"""Logs that have been read, as one NumPy archive that is the same bytes for the same logs."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from unmodeled._logs.log import Channel, Log


def packed(logs: Sequence[Log], channels: Sequence[Channel]) -> bytes:
    """Each log is an array of its time and then all the `channels`, with NaN for those it lacks."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for number, log in enumerate(logs):
            np.save(
                array := io.BytesIO(), np.column_stack([log.time, log.columns(tuple(channels))])
            )
            archive.writestr(
                zipfile.ZipInfo(f"{number}.npy"), array.getvalue(), zipfile.ZIP_DEFLATED
            )
    return buffer.getvalue()


def unpacked(path: Path, names: Sequence[str], channels: Sequence[Channel]) -> tuple[Log, ...]:
    """Nothing, if the file is gone or is not of these logs."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            tables = [archive[str(number)] for number in range(len(names))]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return ()
    if any(table.shape[1:] != (1 + len(channels),) for table in tables):
        return ()
    logs = []
    for name, table in zip(names, tables, strict=True):
        own = np.flatnonzero(np.isfinite(table[:, 1:]).any(axis=0)).tolist()
        logs.append(Log(name, table[:, 0], tuple(channels[i] for i in own), table[:, 1:][:, own]))
    return tuple(logs)
