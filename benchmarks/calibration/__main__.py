"""Do 90% intervals hold the truth nine times in ten, and do plans succeed as often as they say?

UNMODELED_THREADS=1 python -m benchmarks.calibration --seeds 0-109 --rows calibration.jsonl
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.calibration.trial import CONDITIONS, trial
from benchmarks.mystery.__main__ import seeds

_RANGES = (0, 0.5), (0.5, 0.8), (0.8, 1.01)


def _chances(rows: list[dict[str, Any]]) -> str:
    parts, rows = [], [row for row in rows if "stated" in row]
    for low, high in _RANGES:
        if own := [(r["stated"], r["succeeded"]) for r in rows if low <= r["stated"] < high]:
            stated, observed = np.mean(own, axis=0)
            parts.append(f"{len(own)} plans promise {stated:.0%} and keep {observed:.0%}")
    return "; ".join(parts)


def summary(rows: list[dict[str, Any]]) -> str:
    lines = []
    for condition in dict.fromkeys(row["condition"] for row in rows):
        own = [row for row in rows if row["condition"] == condition]
        held, widths = (np.concatenate([row[key] for row in own]) for key in ("held", "widths"))
        lines.append(
            f"{condition}: {held.mean():.0%} of {len(held)} intervals hold, with a median width "
            f"of {np.median(widths):.1%}. {_chances(own)}."
        )
    return "\n".join([*lines, f"In all, {_chances(rows)}."])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("conditions", nargs="*", default=CONDITIONS, help=", ".join(CONDITIONS))
    parser.add_argument("--seeds", type=seeds, required=True, help="as in 0-109")
    parser.add_argument("--rows", type=Path, required=True, help="a JSON row each, to resume from")
    given = parser.parse_args()
    if unknown := {*given.conditions} - {*CONDITIONS}:
        parser.error(
            f"there is no condition {min(unknown)!r}. Give any of {', '.join(CONDITIONS)}."
        )
    lines = given.rows.read_text().splitlines() if given.rows.exists() else []
    done = {(row["condition"], row["seed"]): row for row in map(json.loads, lines)}
    wanted = [(condition, seed) for seed in given.seeds for condition in given.conditions]
    for condition, seed in wanted:
        if (condition, seed) not in done:
            with tempfile.TemporaryDirectory() as work:
                found = trial(condition, seed, Path(work))
            done[condition, seed] = {"condition": condition, "seed": seed, **found}
            with given.rows.open("a") as file:
                print(json.dumps(done[condition, seed]), file=file)
    print(summary([done[each] for each in wanted]))


if __name__ == "__main__":
    main()
