"""Fixtures that tests of several layers share."""

import signal
import textwrap
from pathlib import Path

import pytest

from unmodeled._logs.log import Channel
from unmodeled._logs.roles import resolve
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene
from unmodeled._simulate.system import Stepping, System

CASES = Path(__file__).resolve().parents[2] / "shared" / "cases"
PREAMBLE = (
    "import numpy as np; from unmodeled import Delay, Hidden, Mechanism, Param; "
    "from unmodeled.vectors import *"
)


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell's background job ignores Ctrl-C, and so would every command that a test starts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="session", autouse=True)
def own_state(tmp_path_factory):
    """Keep the record of trusted model files out of the real user's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture
def cases():
    if not CASES.is_dir():
        pytest.skip("the shared cases are not beside this checkout")
    return CASES


@pytest.fixture(scope="session")
def system():
    """Build a System from MJCF (or None), mechanisms as text, and the names of its channels."""

    def build(xml, source="", inputs=(), measured=(), interval=0.002):
        scene = Scene.from_xml(xml) if xml else Scene.absent()
        channels = [resolve(n, scene.names) or Channel(n, "input") for n in inputs]
        for name in measured:
            body, dot, part = name.partition(".")
            owner = ("body", body, part) if dot and xml else ()
            channels.append(resolve(name, scene.names) or Channel(name, "reading", *owner))
        program = Program.from_source(PREAMBLE + textwrap.dedent(source))
        return System(scene, program, tuple(channels), Stepping(interval))

    return build
