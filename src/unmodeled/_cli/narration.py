"""A run in the terminal: its story on standard error as it goes, and its result at the end."""

from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from unmodeled._agent.event_log import Entry
from unmodeled._api.runs.result import Run
from unmodeled._cli.running import printable
from unmodeled._cli.screen import Screen

_STYLES = {"level": "bold", "thought": "italic", "surprise": "yellow", "model": "cyan"}
_WIDTH_OF_A_FILE = 120


class Narration:
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False)
        if not self._console.is_terminal:
            self._console.width = _WIDTH_OF_A_FILE

    def __call__(self, entry: Entry) -> None:
        row = Table.grid(padding=(0, 2))
        row.add_column(justify="right", width=5, style="dim")
        row.add_column(width=8, style="dim")
        row.add_column(overflow="fold")
        text = Text(printable(entry.text), _STYLES.get(entry.kind, ""))
        row.add_row(str(entry.step), entry.kind, text)
        self._console.print(row)


def show_run(run: Run, out: Path | None) -> None:
    screen = Screen()
    if run.model.mechanisms:
        screen.heading("The model")
        screen.code(run.model.source.strip())
    verdict = "Solved" if run.solved else "Did not solve"
    used = f"{run.steps} of {run.budget} steps and {run.seconds:.0f} s"
    screen.heading(f"{verdict} {run.world}, seed {run.seed}, in {used}")
    rows = (
        (level.name, "solved" if level.solved else "not solved", str(level.steps))
        for level in run.levels
    )
    screen.table(("Level", "Result", "Steps"), rows, numbers=[2])
    if run.stopped:
        again = " The same command, with a higher limit if need be, goes on."
        screen.say(f"It stopped early. {run.stopped}{again * bool(out and run.llm)}", "yellow")
    if out is not None:
        screen.say()
        screen.say(f"The logs and models are in {out}. Open {out / 'report.html'}.")
