"""The benchmark's rows as the Markdown table of docs/results.md, beside the paper's figures.

python -m benchmarks.table benchmarks/results
"""

import json
import sys
from pathlib import Path

from unmodeled._api.bench.results import Bench

PAPER_STEPS = {"domino": 345, "bridge": 3795, "balloons": 847, "boil": 1331, "fan": 2475}
"""Its agent solves each of these on five seeds of five."""
HEADER = (
    "World",
    "Agent",
    "Solved",
    "Levels solved",
    "Mean steps",
    "Median time",
    "The paper's steps",
)


def table(folder: Path) -> str:
    rows = [json.loads(path.read_text()) for path in sorted(folder.glob("results/*.json"))]
    bench, lines = Bench(rows, "empiric"), [HEADER, ("---",) * len(HEADER)]
    cells = (cell for cell in bench.cells if cell.world != "all")
    for cell in sorted(cells, key=lambda cell: (cell.world not in PAPER_STEPS, cell.world)):
        levels = [level for row in bench.of(cell.agent, cell.world) for level in row["levels"]]
        lines.append(
            (
                f"`{cell.world}`",
                f"`{cell.agent}`",
                f"{cell.solved}/{cell.runs}",
                f"{sum(level['solved'] for level in levels)}/{len(levels)}",
                f"{cell.steps:,.0f}" if cell.steps else "",
                f"{cell.median_seconds:.0f} s",
                f"{PAPER_STEPS[cell.world]:,}" if cell.world in PAPER_STEPS else "",
            )
        )
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    print(table(Path(sys.argv[1])))
