"""Play seeds of some worlds, and print a table of the results.

UNMODELED_THREADS=1 python -m benchmarks.worlds domino boil --seeds 0-4 --rows runs.jsonl

Each run is added to `--rows` as it ends, and one that is there already is not played again.
"""

import argparse
import json
import resource
import statistics
import sys
import time
from itertools import product
from pathlib import Path
from typing import Any

import unmodeled
from benchmarks.mystery.__main__ import seeds

Row = dict[str, Any]
_COLUMNS = ("World", "Solved", "Mean steps", "Steps", "Median CPU time", "Failed seeds")


def play(world: str, agent: str, seed: int, out: Path | None) -> Row:
    """A run that crashes has failed. `megabytes` is the most that this process has yet held."""
    began, row = time.process_time(), {"world": world, "agent": agent, "seed": seed}
    try:
        folder = out and out / f"{world}-{agent}-{seed}"
        run = unmodeled.run(world, agent=agent, seed=seed, out=folder, force=True)
        failed = [level.name for level in run.levels if not level.solved]
        row |= {"solved": run.solved, "steps": run.steps, "failed": failed}
    except Exception as error:
        row |= {"solved": False, "steps": None, "failed": [repr(error)]}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = round(peak / 2 ** (20 if sys.platform == "darwin" else 10))
    return row | {"cpu": round(time.process_time() - began), "megabytes": megabytes}


def summary(world: str, rows: list[Row]) -> str:
    steps = [row["steps"] for row in rows if row["steps"]] or [0]
    failures = (f"{row['seed']} ({', '.join(row['failed'])})" for row in rows if not row["solved"])
    cells = (
        f"`{world}`",
        f"{sum(row['solved'] for row in rows)} of {len(rows)}",
        f"{statistics.mean(steps):,.0f}",
        f"{min(steps):,} to {max(steps):,}",
        f"{statistics.median(row['cpu'] for row in rows):.0f} s",
        ", ".join(failures),
    )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("worlds", nargs="+")
    parser.add_argument("--agent", default="empiric")
    parser.add_argument("--seeds", type=seeds, default=range(5), help="as in 3 or 0-9")
    parser.add_argument("--rows", type=Path, required=True)
    parser.add_argument("--out", type=Path, help="keep each run's folder under this one")
    given = parser.parse_args()
    given.rows.touch()

    def rows(world: str) -> dict[int, Row]:
        every = map(json.loads, given.rows.read_text().splitlines())
        return {r["seed"]: r for r in every if (r["world"], r["agent"]) == (world, given.agent)}

    for seed, world in product(given.seeds, given.worlds):
        if seed not in rows(world):
            line = json.dumps(play(world, given.agent, seed, given.out))
            with given.rows.open("a") as file:
                print(line, file=file)
            print(line, file=sys.stderr)
    print(f"| {' | '.join(_COLUMNS)} |\n{'| --- ' * len(_COLUMNS)}|")
    for world in given.worlds:
        print(summary(world, [rows(world)[seed] for seed in given.seeds]))


if __name__ == "__main__":
    main()
