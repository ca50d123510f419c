"""What surrounds every command: its streams, its exit status, and interruption."""

import json
import os
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, redirect_stdout
from typing import Any

from unmodeled._errors import InputError


@contextmanager
def working(*, divert: bool = True) -> Iterator[None]:
    """Do a command's work. Whatever that prints, even in a user's model, goes to standard error."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _stdout_diverted() if divert else nullcontext():
            yield
    except InputError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        raise SystemExit(2) from None
    except BaseException as error:
        if not _is_interruption(error):
            raise
        kept = getattr(error, "__notes__", ["Nothing was left half-written."])
        print("Interrupted.", *map(printable, kept), file=sys.stderr)
        raise SystemExit(1) from None
    finally:
        signal.signal(signal.SIGTERM, before)


def warn(warnings: list[str]) -> None:
    for warning in warnings:
        print(f"warning: {printable(warning)}", file=sys.stderr)


def print_json(result: Mapping[str, Any]) -> None:
    """JSON has no NaN or infinity, so those become null."""
    finite = json.loads(json.dumps(result), parse_constant=lambda _: None)
    print(json.dumps(finite, indent=2))


def printable(text: str) -> str:
    """Text from a user's files, less the control characters that a terminal would obey."""
    return "".join(c if c.isprintable() or c.isspace() else "?" for c in text)


def _is_interruption(error: BaseException | None) -> bool:
    """An extension module that is interrupted as it loads raises ImportError from the signal."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None


@contextmanager
def _stdout_diverted() -> Iterator[None]:
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)
