"""Tools as shell commands. A process in the background keeps the run ready between two of them."""

import base64
import json
import os
import socket
import subprocess
import sys
from collections.abc import Mapping
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

from unmodeled._api.tool_use.saved_play import Saved
from unmodeled._errors import InputError
from unmodeled._tools.definition import Result, ToolRegistry

SOCKET, CLOSE = ".keeper", "close"
_IDLE_SECONDS = 900


def call(folder: Path, name: str, arguments: Mapping[str, Any]) -> Result:
    """The keeper is started if need be. Its socket is in the folder, for the owner alone."""
    if Saved.read(folder).finished:
        raise InputError(f"The run in {folder} is over. Open {folder / 'report.html'}.")
    if not (line := _exchange(folder, name, arguments)):
        _start(folder)
        line = _exchange(folder, name, arguments)
    if not line:
        raise RuntimeError(f"the process that keeps {folder} ended without an answer")
    text, failed, picture = json.loads(line)
    return Result(text, failed, base64.b64decode(picture))


def dismiss(folder: Path) -> None:
    """End the keeper, if there is one, and wait until it has let go of the folder."""
    _exchange(folder, CLOSE, {})


def _exchange(folder: Path, name: str, arguments: Mapping[str, Any]) -> bytes:
    if not hasattr(socket, "AF_UNIX"):
        raise InputError("Tools in the shell need Linux or macOS. Use `unmodeled mcp` here.")
    with socket.socket(socket.AF_UNIX) as link:
        try:
            with chdir(folder):  # A socket's path must be short.
                link.connect(SOCKET)
        except OSError:
            return b""
        link.sendall(json.dumps([name, arguments]).encode() + b"\n")
        with link.makefile("rb") as answer:
            return answer.readline()


def _start(folder: Path) -> None:
    command = [sys.executable, "-P", "-m", __name__, str(folder.absolute())]
    process = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
        start_new_session=True,
    )  # fmt: skip
    assert process.stdout
    with process.stdout:
        if said := process.stdout.read().decode().strip():
            raise InputError(said)


def _serve(play: ToolRegistry, listener: socket.socket) -> socket.socket | None:
    """Until the run is over or idle, or until a caller, who is returned, dismisses it."""
    while not play.finished:
        try:
            link, _ = listener.accept()
        except TimeoutError:
            break
        with link.makefile("rb") as question:
            if not (line := question.readline()):
                continue
        name, arguments = json.loads(line)
        if name == CLOSE:
            return link
        result = play.call(name, arguments)
        answer = [result.text, result.failed, base64.b64encode(result.picture).decode()]
        with link, suppress(OSError):
            link.sendall(json.dumps(answer).encode() + b"\n")
    return None


def _main(folder: Path) -> None:
    from unmodeled._api.tool_use.play import Play

    # The caller waits until this closes. All that it hears is why the run could not be taken up.
    caller = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    try:
        with (
            Play.begun(Saved.read(folder).terms, folder) as play,
            socket.socket(socket.AF_UNIX) as listener,
        ):
            (folder / SOCKET).unlink(missing_ok=True)
            with chdir(folder):
                listener.bind(SOCKET)
            (folder / SOCKET).chmod(0o600)
            listener.listen()
            listener.settimeout(_IDLE_SECONDS)
            caller.close()
            try:
                last = _serve(play, listener)
            finally:
                (folder / SOCKET).unlink(missing_ok=True)
        if last:
            last.close()
    except InputError as error:
        with caller:
            caller.write(str(error))


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
