"""Text and tables on standard output. Nothing that is shown is read as markup."""

import sys
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from unmodeled._cli.running import printable

_WIDTH_OF_A_FILE = 120


class Screen:
    def __init__(self) -> None:
        if reconfigure := getattr(sys.stdout, "reconfigure", None):
            reconfigure(errors="replace")
        width = None if sys.stdout.isatty() else _WIDTH_OF_A_FILE
        self._console = Console(markup=False, emoji=False, highlight=False, width=width)

    def say(self, text: str = "", style: str = "") -> None:
        self._console.print(Text(printable(text), style), soft_wrap=True)

    def heading(self, text: str) -> None:
        self.say()
        self.say(text, "bold")

    def code(self, source: str) -> None:
        if not self._console.is_terminal:
            self.say("\n".join(f"    {line}".rstrip() for line in source.splitlines()))
            return
        code = Syntax(printable(source), "python", theme="ansi_dark", word_wrap=True)
        self._console.print(Padding(code, (0, 0, 0, 4), expand=False))

    def table(
        self, headers: Sequence[str], rows: Iterable[Sequence[str]], numbers: Iterable[int] = ()
    ) -> None:
        """Columns that are empty throughout are left out. `numbers` are aligned on the right."""
        cells, right = [[printable(cell) for cell in row] for row in rows], set(numbers)
        shown = [i for i in range(len(headers)) if any(row[i] for row in cells)]
        table = Table(box=None, header_style="dim", padding=(0, 0, 0, 2))
        for i in shown:
            table.add_column(headers[i], justify="right" if i in right else "left", overflow="fold")
        for row in cells:
            table.add_row(*(Text(row[i]) for i in shown))
        self._console.print(table)
