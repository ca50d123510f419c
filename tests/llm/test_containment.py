"""Each limit on model code, tried on files, a server and a process that the test sets up."""

import os
import socket
import subprocess
import sys
import textwrap

import pytest

from unmodeled._api.tool_use import play
from unmodeled._api.tool_use.saved_play import Terms
from unmodeled._sandbox import rules
from unmodeled._worlds.builtin import pusher

pytestmark = pytest.mark.skipif(not rules.complete(), reason="this system has no Landlock")
SLOW = """from unmodeled import Mechanism


class Late(Mechanism):
    def step(self, sim):
        while (sim.time > 0.4).any():
            pass
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("contained")


@pytest.fixture(scope="module")
def run(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MADE_UP_API_KEY", "not for models")
        with play.Play.begun(Terms("pusher", seed=3), folder / "run") as begun:
            yield begun


def tried(run, code):
    """What the agent is told of a model file with this code in it."""
    result = run.call("write_model", {"source": f"import os\n{textwrap.dedent(code)}"})
    assert result.failed, result.text
    return result.text


def test_no_file_is_read_or_changed(run, folder):
    (own := folder / "diary.txt").write_text("private")
    for code in (
        f"open({str(own)!r}).read()",
        f"open({str(folder / 'run' / 'play.json')!r}).read()",
        f"os.listdir({str(folder)!r})",
        f"open({str(folder / 'new.txt')!r}, 'w')",
        f"os.remove({str(own)!r})",
        f"os.truncate({str(own)!r}, 0)",
        f"os.chmod({str(own)!r}, 0)",
    ):
        assert "PermissionError" in tried(run, code)
    assert own.read_text() == "private" and not (folder / "new.txt").exists()


def test_no_file_is_given_a_process_to_signal(run):
    code = "import fcntl\nfcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, os.getpid())"
    assert "PermissionError" in tried(run, code)


def test_the_worlds_source_is_out_of_reach(run):
    assert "PermissionError" in tried(run, f"open({pusher.__file__!r}).read()")
    assert "line 2: PermissionError" in tried(run, "import unmodeled._worlds.builtin.pusher")


def test_a_model_may_import_all_the_names_that_it_can_use(run):
    assert "Hidden" in tried(run, "from unmodeled import *\nraise ValueError(Hidden.__name__)")


def test_there_are_no_keys(run):
    names = tried(run, "raise ValueError(list(os.environ))")
    assert "UNMODELED_THREADS" in names and "KEY" not in names
    assert "PermissionError" in tried(run, f"open('/proc/{os.getpid()}/environ').read()")


@pytest.mark.parametrize("kind", ["SOCK_STREAM", "SOCK_DGRAM"])
def test_there_is_no_network(run, kind):
    with socket.socket(type=getattr(socket, kind)) as server:
        server.bind(("127.0.0.1", 0))
        server.listen() if kind == "SOCK_STREAM" else None
        code = f"import socket\nsocket.socket(type=socket.{kind}).connect({server.getsockname()})"
        assert "PermissionError" in tried(run, code)
        exec(code.replace("\nsocket.", "\nwith socket.").replace(").connect", ") as s: s.connect"))


def test_no_process_is_started_or_signalled(run):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other:
        assert "PermissionError" in tried(run, f"os.kill({other.pid}, 9)")
        other.communicate(b"\n")
    assert other.returncode == 0
    assert "PermissionError" in tried(run, "os.fork()")


def test_memory_is_bounded_for_good(run):
    assert "MemoryError" in tried(run, "big = bytearray(5 * 2**30)")
    assert "not allowed" in tried(run, "import resource as r; r.setrlimit(r.RLIMIT_AS, (-1, -1))")


def test_a_model_cannot_act(run):
    code = """
        import gc
        (link,) = (o for o in gc.get_objects() if type(o).__name__ == "Link")
        link.ask("act", {})
    """
    assert "may not act" in tried(run, code)
    assert run._world.progress().steps == 0


def test_a_crash_and_an_endless_loop_are_errors_and_the_run_goes_on(run, monkeypatch):
    assert not run.call("write_model", {"source": pusher.PHYSICS.source}).failed
    assert "Segmentation fault" in tried(run, "import ctypes; ctypes.string_at(0)")
    assert not run.call("write_model", {"source": SLOW}).failed
    monkeypatch.setitem(play.SECONDS, "rehearse", 1.0)
    many = {"calls": "apply(0.1, 0);" * 9}
    assert "loop that never ends" in run.call("rehearse", many).text
    assert "Contact" in run.call("use_model", {"version": 1}).text
    assert "pusher.x" in run.call("act", many).text
