"""python -m benchmarks.drives laws SEED... | first CASE | peers CASE

CASE is a folder of a hung robot under PD control, with `case.toml`, `scene.xml` and `truth.json`.
"""

import sys
import tempfile
from pathlib import Path


def main(what: str, *given: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if what == "laws":
            from benchmarks.drives.laws import trial

            lines = (trial(Path(scratch), int(seed)) for seed in given)
        elif what == "first":
            from benchmarks.drives.first import compare

            lines = compare(Path(given[0]), Path(scratch))
        else:
            from benchmarks.drives.peers import race

            lines = race(Path(given[0]))
        for line in lines:
            print(line, flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in ("laws", "first", "peers"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
