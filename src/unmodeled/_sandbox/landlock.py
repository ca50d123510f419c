"""Linux's Landlock: a process gives up every file that it does not name."""

import ctypes
import os
import struct
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

_CREATE, _ADD_RULE, _RESTRICT = 444, 445, 446
_WRITE_FILE, _READ_FILE, _READ_DIR = 1 << 1, 1 << 2, 1 << 3
# How many rights over files each version knows, from the first.
_RIGHTS = (13, 14, 15, 15, 16)
_libc = ctypes.CDLL(None, use_errno=True) if os.name == "posix" else None


def system_call(number: int, *arguments: int | bytes | None) -> int:
    assert _libc
    words = [ctypes.c_long(a) if isinstance(a, int) else a for a in (number, *arguments)]
    if (result := _libc.syscall(*words)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(result)


def version() -> int:
    """0 where the kernel has none."""
    try:
        return system_call(_CREATE, None, 0, 1)
    except OSError:
        return 0


def restrict(readable: Iterable[Path], hidden: Sequence[Path]) -> None:
    """From now on, read only what is under `readable` and not under `hidden`, and write nothing."""
    handled = struct.pack("=Q", (1 << _RIGHTS[min(version(), len(_RIGHTS)) - 1]) - 1)
    rules = system_call(_CREATE, handled, len(handled), 0)
    secrets = [path.resolve() for path in hidden]
    grants = [grant for path in readable for grant in _grants(path.resolve(), secrets)]
    for path, rights in (*grants, (Path(os.devnull), _READ_FILE | _WRITE_FILE)):
        handle = os.open(path, os.O_PATH)
        system_call(_ADD_RULE, rules, 1, struct.pack("=Qi", rights, handle), 0)
        os.close(handle)
    system_call(_RESTRICT, rules, 0)
    os.close(rules)


def _grants(path: Path, hidden: Sequence[Path]) -> Iterator[tuple[Path, int]]:
    """A right reaches all that lies below, so a folder with a secret in it is granted in parts."""
    if not path.exists() or any(path.is_relative_to(secret) for secret in hidden):
        return
    if not any(secret.is_relative_to(path) for secret in hidden):
        yield path, _READ_FILE | (_READ_DIR if path.is_dir() else 0)
        return
    yield path, _READ_DIR
    for child in path.iterdir():
        yield from () if child.is_symlink() else _grants(child, hidden)
