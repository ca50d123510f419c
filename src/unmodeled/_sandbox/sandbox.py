"""The parent's side: starting a contained worker, calling it, and ending it if it misbehaves."""

import json
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from unmodeled._errors import InputError
from unmodeled._sandbox import rules

MEMORY = 4 * 2**30
_LONGEST_MESSAGE, _SECONDS_TO_START = 2**26, 120.0
_PASSED_ON = (
    "HOME",
    "LD_LIBRARY_PATH",
    "MPLCONFIGDIR",
    "NUMBA_CACHE_DIR",
    "SYSTEMROOT",
    "XDG_CACHE_HOME",
)
_SET = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}
_BOOT = (
    "import sys; sys.path.append(sys.argv[1]); from unmodeled._sandbox.child import main; main()"
)

Answerer = Callable[[str, list[Any]], Any]


class WorkerLostError(InputError):
    """The worker crashed or overran, and is gone. The next call starts another."""


def may_run() -> bool:
    """Whether a stranger's code can be confined here, or the user has said that it need not be."""
    return rules.complete() or os.environ.get("UNMODELED_TRUST") == "1"


def require_confinement() -> None:
    if not may_run():
        raise InputError(
            "This system cannot confine the code that a language model writes, which could read "
            "your files and use the network. If you trust it, set UNMODELED_TRUST=1. Otherwise use "
            "Linux 5.13 or later."
        )


def _no_questions(what: str, arguments: list[Any]) -> Any:
    raise InputError(f"{what} is not allowed here.")


class Sandbox:
    """`worker` is "MODULE:CLASS". It is made with its link and what `arguments` then gives.

    It may read `readable` besides the installed libraries, but nothing in `hidden`.
    """

    def __init__(
        self,
        worker: str,
        arguments: Callable[[], Sequence[Any]] = tuple,
        answer: Answerer = _no_questions,
        *,
        readable: Sequence[Path] = (),
        hidden: Sequence[Path] = (),
        threads: int = 1,
        memory: int = MEMORY,
    ) -> None:
        require_confinement()
        self._arguments, self._answer, self._threads = arguments, answer, threads
        self._orders = (list(sys.path), *worker.split(":"), readable, hidden, memory)
        self._process: subprocess.Popen[bytes] | None = None
        self._seconds = self._deadline = 0.0
        # The child ends with the thread that started it, so that thread must last.
        self._starter = ThreadPoolExecutor(1)

    def call(self, method: str, *arguments: Any, seconds: float) -> Any:
        """The result is plain data from a stranger. The worker's own errors are InputErrors."""
        try:
            if not self._process:
                self._start()
            return self._request(method, arguments, seconds)
        except BaseException as error:
            if isinstance(error, WorkerLostError) or not isinstance(error, InputError):
                self.close()
            raise

    def converse(self, reply: Any) -> list[Any]:
        """Within an answer: give this as a first part, and return the arguments that come back."""
        self._send(reply)
        if not isinstance(arguments := self._receive().get("arguments"), list):
            raise self._garbled()
        return arguments

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            process.wait()
            self._outbox.put(None)

    def _start(self) -> None:
        environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        self._process = process = self._starter.submit(
            lambda: subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOT, str(Path(__file__).parents[2])],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=Path(sys.executable).anchor,
                env=environment | _SET | {"UNMODELED_THREADS": str(self._threads)},
                start_new_session=True,
            )
        ).result()
        self._inbox, self._outbox = queue.Queue[bytes](4), queue.Queue[bytes | None]()
        self._printed = deque[bytes](maxlen=4)
        for work, pipe, box in (
            (_read, process.stdout, self._inbox),
            (_write, process.stdin, self._outbox),
            (_drain, process.stderr, self._printed),
        ):
            threading.Thread(target=work, args=(pipe, box), daemon=True).start()
        self._send(self._orders)
        try:
            self._request("", self._arguments(), _SECONDS_TO_START)
        except InputError as error:
            raise WorkerLostError(f"The process for models did not start. {error}") from None

    def _request(self, method: str, arguments: Sequence[Any], seconds: float) -> Any:
        self._seconds, self._deadline = seconds, time.monotonic() + seconds
        self._send((method, arguments))
        while "done" not in (message := self._receive()):
            if "error" in message:
                raise InputError(str(message["error"]))
            try:
                reply = self._answer(str(message["ask"]), list(message["arguments"]))
            except WorkerLostError:
                raise
            except InputError as error:
                reply = InputError(str(error))
            except (LookupError, TypeError, ValueError):
                raise self._garbled() from None
            self._send(reply)
        return message["done"]

    def _send(self, message: Any) -> None:
        self._outbox.put(pickle.dumps(message))

    def _receive(self) -> dict[str, Any]:
        try:
            if (left := self._deadline - time.monotonic()) <= 0:
                raise queue.Empty
            line = self._inbox.get(timeout=left)
        except queue.Empty:
            raise WorkerLostError(
                f"That took more than {self._seconds:g} s, and was stopped. Look for a loop that "
                "never ends in the model, or make it cheaper."
            ) from None
        if not line:
            raise self._crashed()
        with suppress(ValueError, RecursionError):
            if isinstance(message := json.loads(line), dict):
                return message
        raise self._garbled()

    def _crashed(self) -> WorkerLostError:
        assert self._process
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        code = self._process.returncode or 0
        how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        last = b"".join(self._printed.copy()).decode(errors="replace").strip().rpartition("\n")[2]
        return WorkerLostError(f"The model crashed its process ({how}). {last[-300:]}".strip())

    def _garbled(self) -> WorkerLostError:
        return WorkerLostError(
            "The model wrote to its process's pipes, and was stopped. Keep it to physics."
        )


def _read(pipe: IO[bytes], inbox: queue.Queue[bytes]) -> None:
    with pipe, suppress(queue.Full):
        while line := pipe.readline(_LONGEST_MESSAGE):
            inbox.put(line, timeout=_SECONDS_TO_START)
        inbox.put(b"", timeout=_SECONDS_TO_START)


def _write(pipe: IO[bytes], outbox: queue.Queue[bytes | None]) -> None:
    with suppress(OSError), pipe:
        while message := outbox.get():
            pipe.write(message)
            pipe.flush()


def _drain(pipe: IO[bytes], kept: deque[bytes]) -> None:
    with pipe:
        while line := pipe.readline(1000):
            kept.append(line)
