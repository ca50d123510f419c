"""Output that appears whole or not at all, and that replaces nothing by surprise."""

import os
import secrets
import shutil
import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from unmodeled._errors import InputError


def check_file(
    path: Path, *, force: bool, inputs: Iterable[Path] = (), flag: str = "--out"
) -> None:
    """Refuse a file that cannot be written, or must not be replaced."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give {flag} the name of a file.")
    if any(same_file(path, other) for other in inputs):
        raise InputError(f"{path} is one of the inputs, and would be lost. Give another {flag}.")
    if os.path.lexists(path) and not force:
        raise InputError(f"{path} already exists. Add --force to replace it, or change {flag}.")
    check_folder(path.parent)


def check_folder(path: Path) -> None:
    """Refuse a folder that cannot be made or written to."""
    nearest = _nearest_existing(path)
    if not nearest.is_dir():
        raise InputError(f"{nearest} is not a folder, and --out needs one there. Change --out.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest} cannot be written to. Give another --out.")


def same_file(a: Path, b: Path) -> bool:
    return a.exists() and b.exists() and a.samefile(b)


def unused_name(folder: Path, stem: str, suffix: str) -> str:
    name, number = stem + suffix, 1
    while os.path.lexists(folder / name):
        number += 1
        name = f"{stem}-{number}{suffix}"
    return name


def write_files(folder: Path, files: Mapping[str, bytes], remove: Iterable[str] = ()) -> None:
    """Put `files` into `folder`, made if need be. All else in it stays, except `remove`."""
    staging = _nearest_existing(folder) / f".unmodeled-{secrets.token_hex(6)}"
    with _uninterrupted():
        try:
            staging.mkdir()
            for name, content in files.items():
                (staging / name).write_bytes(content)
            if folder.is_dir():
                for name in files:
                    (staging / name).replace(folder / name)
                for name in remove:
                    (folder / name).unlink(missing_ok=True)
            else:
                folder.parent.mkdir(parents=True, exist_ok=True)
                staging.rename(folder)
        except OSError as error:
            raise InputError(
                f"{folder}: cannot write there ({error.strerror}). Give another --out."
            ) from None
        finally:
            shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def exclusively(folder: Path) -> Iterator[None]:
    """Make a folder if need be, and keep other processes that ask the same out of it."""
    folder.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        yield
        return
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"{folder} is in use by another process. End that, or change --out."
            ) from None
        yield
    finally:
        os.close(handle)


def _nearest_existing(path: Path) -> Path:
    return next(p for p in (path, *path.parents) if os.path.lexists(p))


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and SIGTERM until the block ends."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    waiting: list[int] = []
    handlers = {
        number: signal.signal(number, lambda received, _: waiting.append(received))
        for number in (signal.SIGINT, signal.SIGTERM)
        if signal.getsignal(number) is not None
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for received in waiting[:1]:
            signal.raise_signal(received)
