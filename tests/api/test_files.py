"""Writing several files as one."""

import signal
from pathlib import Path

import pytest

from unmodeled import InputError
from unmodeled._files import write_files


def test_a_signal_waits_until_every_file_is_in_place(tmp_path, monkeypatch):
    replace = Path.replace

    def interrupted(self, target):
        signal.raise_signal(signal.SIGINT)
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_files(tmp_path, {"a": b"1", "b": b"2"})
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": b"1", "b": b"2"}


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(InputError, match="cannot write"):
        write_files(tmp_path / "out", {"a": b"1", "b" * 5000: b"2"})
    assert not list(tmp_path.iterdir())
