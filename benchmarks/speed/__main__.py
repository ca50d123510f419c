"""Measure each ratio of speed, and print them as a table.

python -m benchmarks.speed --cases CASES

CASES holds the folders slide, cube-toss, gust and kettle. Without it, their rows are left out.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.speed import cascade, growth, plain, plants, steps, toolbox
from benchmarks.speed.case import Case
from benchmarks.speed.timing import Row, timed

Part = Callable[[], Iterator[Row]]
_ARM = [f"body.link_{n}.mass" for n in "abcdefg"] + [f"joint.j{i}.damping" for i in range(7)]
_CUBE = [f"geom.cube.{name}" for name in ("friction", "solref.timeconst", "solref.dampratio")]


def _command(*words: str, repeats: int = 1, shown: str = "") -> Iterator[Row]:
    def start(*arguments: str) -> float:
        line = [sys.executable, *arguments]
        return timed(lambda: subprocess.run(line, check=True, capture_output=True), repeats)[0]

    ours = start("-m", "unmodeled", *words)
    yield Row(f"`unmodeled {shown or ' '.join(words)}`", f"{ours:.2f} s", "", "")


def _parts(cases: Path | None, scratch: Path) -> dict[str, Part]:
    def case(name: str) -> Case:
        return Case.open((cases or Path()) / name)

    run = ("run", "fan-domino")
    every: dict[str, tuple[bool, Part]] = {
        "steps": (False, steps.with_a_scene),
        "no-scene": (False, lambda: steps.with_no_scene(scratch)),
        "rows": (False, lambda: growth.rows(scratch)),
        "cascade": (False, cascade.measure),
        "slide": (True, lambda: toolbox.measure("slide", case("slide"), ["geom.puck.friction"])),
        "cube-toss": (True, lambda: toolbox.measure("cube-toss", case("cube-toss"), _CUBE)),
        "arm": (False, lambda: toolbox.measure("a 7-joint arm", plants.arm(scratch / "a"), _ARM)),
        "gust": (True, lambda: plain.measure("gust", case("gust"))),
        "kettle": (True, lambda: plain.measure("kettle", case("kettle"))),
        "refit": (True, lambda: growth.refit("gust", case("gust"), scratch)),
        "growth": (False, lambda: growth.measure(scratch)),
        "help": (False, lambda: _command("--help", repeats=5)),
        "run": (False, lambda: _command(*run, "--out", str(scratch / "r"), shown=" ".join(run))),
    }
    return {name: part for name, (needs_cases, part) in every.items() if cases or not needs_cases}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help="by default, all")
    parser.add_argument("--cases", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts = _parts(given.cases, Path(scratch))
        if unknown := set(given.parts) - set(parts):
            parser.error(f"{', '.join(unknown)}: the parts at hand are {', '.join(parts)}")
        print("| Measure | Ours | Against | Ratio |\n| --- | --- | --- | --- |")
        for name in given.parts or parts:
            for row in parts[name]():
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
