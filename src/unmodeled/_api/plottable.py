"""Results that can be saved as a plot, and that show as one in a notebook."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from unmodeled._api.common import PathLike
from unmodeled._errors import InputError
from unmodeled._files import check_file, write_files

_KINDS = (".png", ".svg", ".pdf")


def check_plot(out: Path | None, *, force: bool, inputs: Iterable[Path] = ()) -> None:
    if out is None:
        return
    if out.suffix.lower() not in _KINDS:
        raise InputError(f"{out} is no kind of plot. End its name in {' or '.join(_KINDS)}.")
    check_file(out, force=force, inputs=inputs, flag="--plot")


class Drawable(ABC):
    def plot(self, out: PathLike, *, force: bool = False) -> None:
        """Save a plot as PNG, SVG or PDF. With `force`, replace a file that is already there."""
        check_plot(path := Path(out), force=force)
        write_files(path.parent, {path.name: self._drawn(path.suffix[1:].lower())})

    def _repr_png_(self) -> bytes:
        return self._drawn("png")

    def _drawn(self, kind: str) -> bytes:
        file = io.BytesIO()
        self._figure().savefig(file, format=kind, dpi=110)
        return file.getvalue()

    @abstractmethod
    def _figure(self) -> Any:
        """A Matplotlib figure. Import late, since plotting takes a while to load."""
