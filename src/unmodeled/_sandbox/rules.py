"""What a contained process gives up, on this system."""

import ctypes
import os
import signal
import sys
import sysconfig
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from unmodeled._sandbox import landlock, seccomp

_PACKAGE = Path(__file__).parent.parent
_SYSTEM = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache")
_DEVICES = ("/dev/urandom", "/proc/self/maps", "/sys/devices/system/cpu")
_LIBRARIES = ("numpy", "scipy", "mujoco", "matplotlib")
_DIE_WITH_PARENT, _NO_NEW_PRIVILEGES = 1, 38


def complete() -> bool:
    """Whether files and the network can be shut off here."""
    return sys.platform == "linux" and seccomp.supported() and landlock.version() > 0


def confine(readable: Sequence[Path], hidden: Sequence[Path], memory: int) -> None:
    """For good. Threads that exist already would stay free, so there may be none."""
    if sys.platform != "linux":
        return
    import resource

    for limit, most in ((resource.RLIMIT_AS, memory), (resource.RLIMIT_CORE, 0)):
        hard = resource.getrlimit(limit)[1]
        most = most if hard == resource.RLIM_INFINITY else min(most, hard)
        resource.setrlimit(limit, (most, most))
    if not complete():
        return
    if len(os.listdir("/proc/self/task")) > 1:
        raise RuntimeError("a library has started threads, which could not be contained")
    if ctypes.CDLL(None).prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0):
        raise RuntimeError("the process could not give up gaining privileges")
    landlock.restrict([*_installed(), *readable], [_PACKAGE / "_worlds", *hidden])
    seccomp.restrict()


def end_with_parent() -> None:
    """An endless loop must not outlive a parent that is killed."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_DIE_WITH_PARENT, signal.SIGKILL, 0, 0, 0)


def _installed() -> list[Path]:
    """Python, its libraries and this package, but not the folders that a user's script is in."""
    own = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    origins = (spec.origin for name in _LIBRARIES if (spec := find_spec(name)))
    folders = [Path(origin).parent.parent for origin in origins if origin]
    return [
        _PACKAGE,
        Path(sys.base_prefix, "lib"),
        *folders,
        *map(Path, (*own, *_SYSTEM, *_DEVICES)),
    ]
