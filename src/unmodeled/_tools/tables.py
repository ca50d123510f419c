"""A log's rows, as a short table or a picture."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from unmodeled._errors import InputError, choices
from unmodeled._logs.log import EULER, Log
from unmodeled._types import Array

_MOST_ROWS, _MOST_CHANNELS, _NOTICEABLE = 30, 12, 8.0


@dataclass(frozen=True)
class Excerpt:
    log: Log
    rows: range
    columns: Mapping[str, Array]
    left_out: Sequence[str]
    unasked: bool

    @classmethod
    def of(
        cls, log: Log, noise: Mapping[str, float], channels: str, first: int, last: int
    ) -> "Excerpt":
        """`noise` names the channels that are shown unasked, if they changed by more than that."""
        rows = range(len(log.time))[first : None if last == -1 else last + 1]
        if not rows:
            raise InputError(f"{log.name} has the rows 0 to {len(log.time) - 1}.")
        table = log.values[rows.start : rows.stop]
        every = dict(zip((channel.name for channel in log.channels), table.T, strict=True))
        for name in (c.name for c in log.channels if c.role == "pose" and c.part in EULER):
            if np.isfinite(every[name]).all():
                every[name] = np.unwrap(every[name])
        names: list[str] = []
        for wanted in filter(None, map(str.strip, channels.split(","))):
            found = [wanted] if wanted in every else [n for n in every if n.startswith(wanted)]
            if not found:
                raise InputError(f"No channel is {wanted!r}. {choices(wanted, every, 'channels')}")
            names += found
        if not names:
            spans = {n: np.fmax.reduce(every[n]) - np.fmin.reduce(every[n]) for n in noise}
            names = [n for n in noise if spans[n] > _NOTICEABLE * noise[n]] or list(noise)
        shown = {name: every[name] for name in names[:_MOST_CHANNELS]}
        return cls(log, rows, shown, names[_MOST_CHANNELS:], not channels)

    @property
    def heading(self) -> str:
        more = f" Not shown: {', '.join(self.left_out)}." if self.left_out else ""
        more = " These are the channels that changed, if any did." * self.unasked + more
        return f"{self.log.name}, rows {self.rows[0]} to {self.rows[-1]}.{more}"

    def table(self) -> str:
        picks = np.unique(np.linspace(0, len(self.rows) - 1, _MOST_ROWS).round().astype(int))
        lines = [self.heading, " ".join(["row", "seconds", *self.columns])]
        for at in picks:
            seconds = self.log.time[self.rows[at]] - self.log.time[0]
            cells = (
                f"{values[at]:.4g}" if abs(values[at]) > 1 else f"{values[at]:.3f}"
                for values in self.columns.values()
            )
            lines.append(" ".join([str(self.rows[at]), f"{seconds:.2f}", *cells]))
        if len(picks) < len(self.rows):
            lines.append("Rows were skipped. Narrow first and last to see each one.")
        return "\n".join(lines)

    def picture(self) -> bytes:
        from matplotlib.figure import Figure

        across = 1 + (len(self.columns) > 4)
        down = -(-len(self.columns) // across)
        figure = Figure(figsize=(9, 0.8 + 1.3 * down), dpi=90, layout="constrained")
        for place, (name, values) in enumerate(self.columns.items(), 1):
            axes = figure.add_subplot(down, across, place)
            axes.plot(self.rows, values, ".-", markersize=2, linewidth=0.6)
            axes.set_title(name, fontsize=9, loc="left", pad=2, parse_math=False)
            axes.tick_params(labelsize=8)
            axes.grid(alpha=0.3)
        figure.supxlabel("row", fontsize=9)
        figure.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()
