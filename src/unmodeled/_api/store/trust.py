"""Which model files are the user's own, and so may run with the user's rights."""

from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from unmodeled._simulate.untrusted.confined import digest


def _mark(source: str) -> Path:
    return user_state_path("unmodeled") / "trusted" / digest(source)


def is_trusted(source: str) -> bool:
    with suppress(OSError):
        return not source or _mark(source).exists()
    return False


def trust(source: str) -> None:
    """For text that has run here already. Where this cannot be noted, its graph serves instead."""
    with suppress(OSError):
        (mark := _mark(source)).parent.mkdir(parents=True, exist_ok=True)
        mark.touch()
