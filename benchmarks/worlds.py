"""Play seeds of a world with the built-in agent, and print a table of the results.

UNMODELED_THREADS=1 python benchmarks/worlds.py fan-domino --seeds 0-9
"""

import argparse
import math
import statistics
import time
from pathlib import Path

import unmodeled
from unmodeled._api.run_names import find_world


def seeds(text: str) -> range:
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def miss(world: str, run: unmodeled.Run) -> float:
    """The measured distance from the middle of the test's goal, at the end."""
    where = find_world(world).tasks(run.seed)[-1].level.goal.reach[0]
    middle, final = getattr(where, "target", getattr(where, "centre", ())), run.levels[-1].final
    if not (middle and final):
        return math.nan
    return math.dist(middle, [final[name] for name in where.channels])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("world")
    parser.add_argument("--seeds", type=seeds, default=range(10), help="as in 3 or 0-9")
    parser.add_argument("--out", type=Path, help="keep each run's folder under this one")
    given = parser.parse_args()
    print("| Seed | Solved | Steps | Switched on in training | Models | Final miss | CPU seconds |")
    print("| --- " * 7 + "|")
    solved, seconds = 0, []
    for seed in given.seeds:
        began = time.process_time()
        out = given.out and given.out / f"{given.world}-{seed}"
        run = unmodeled.run(given.world, seed=seed, out=out)
        seconds.append(time.process_time() - began)
        solved += run.solved
        failed = [level.name for level in run.levels if not level.solved]
        cells = (
            seed,
            f"no: {', '.join(failed)}" if failed else "yes",
            run.steps,
            sum(sum(level.switches.values()) for level in run.levels if not level.test),
            len(run.models) - 1,
            f"{miss(given.world, run):.3f}",
            f"{seconds[-1]:.0f}",
        )
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    median = statistics.median(seconds)
    print(f"\nSolved {solved} of {len(seconds)}, in a median of {median:.0f} CPU seconds.")


if __name__ == "__main__":
    main()
