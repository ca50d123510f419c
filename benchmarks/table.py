"""The benchmark's rows as the Markdown tables of docs/results.md, beside the paper's figures.

python -m benchmarks.table benchmarks/results
"""

import json
import sys
from pathlib import Path

from unmodeled._api.bench.results import Bench, Tally

WORLDS = ("domino", "bridge", "balloons", "boil", "fan")
PAPER_SOLVED = {
    "empiric": (5, 5, 5, 5, 5),
    "oracle": (5, 5, 5, 5, 5),
    "direct": (2, 4, 4, 3, 3),
    "direct-scene": (3, 3, 5, 3, 0),
    "standalone": (3, 4, 3, 3, 3),
    "no-fitting": (4, 4, 2, 5, 5),
    "no-uncertainty": (4, 4, 3, 5, 5),
    "params-only": (),
}
PAPER_STEPS = {"empiric": (345, 3795, 847, 1331, 2475), "oracle": (308, 3205, 726, 765, 2694)}

Cells = dict[tuple[str, str], Tally]


def tables(folder: Path) -> list[str]:
    rows = [json.loads(path.read_text()) for path in sorted(folder.glob("results/*.json"))]
    cells = {(cell.agent, cell.world): cell for cell in Bench(rows, "empiric").cells}
    return [_solved(cells), _steps(cells)]


def _solved(cells: Cells) -> str:
    rows = []
    for agent, paper in PAPER_SOLVED.items():
        if not (pooled := cells.get((agent, "all"))):
            continue
        own = [cells.get((agent, world)) for world in WORLDS]
        p = "" if pooled.p is None else "Under 0.001" if pooled.p < 0.001 else f"{pooled.p:.2g}"
        rows.append(
            [
                f"`{agent}`",
                *(f"{cell.solved}/{cell.runs}" if cell else "" for cell in own),
                f"{pooled.solved}/{pooled.runs}, {pooled.lo:.0%} to {pooled.hi:.0%}",
                p,
                f"{sum(paper)}: {' '.join(map(str, paper))}" if paper else "Not in it",
            ]
        )
    return _markdown(["All, with 90% interval", "Fisher's p", "The paper, of 25"], rows)


def _steps(cells: Cells) -> str:
    rows = []
    for agent in PAPER_SOLVED:
        if not (pooled := cells.get((agent, "all"))):
            continue
        means = [cell.steps if (cell := cells.get((agent, world))) else None for world in WORLDS]
        rows.append(
            [
                f"`{agent}`",
                *(f"{mean:,.0f}" if mean else "" for mean in means),
                f"{pooled.to_oracle:.1f}" if pooled.to_oracle else "",
                f"{pooled.median_seconds / 60:.1f} min",
            ]
        )
    for agent, paper in PAPER_STEPS.items():
        rows.append([f"The paper's `{agent}`", *(f"{mean:,}" for mean in paper), "", ""])
    return _markdown(["Times the oracle's", "Median time"], rows)


def _markdown(last_columns: list[str], rows: list[list[str]]) -> str:
    header = ["Agent", *map(str.title, WORLDS), *last_columns]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


if __name__ == "__main__":
    print(*tables(Path(sys.argv[1])), sep="\n\n")
