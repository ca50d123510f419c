"""The command line: python -m benchmarks.mystery generate."""

import argparse
from pathlib import Path

from benchmarks.mystery.generator import draw_case
from benchmarks.mystery.writing import write_case


def seeds(text: str) -> list[int]:
    """Read a list such as 0-59 or 3,7,10-12."""
    spans = [part.split("-", 1) for part in text.split(",")]
    return [seed for span in spans for seed in range(int(span[0]), int(span[-1]) + 1)]


def generate(args: argparse.Namespace) -> None:
    for seed in args.seeds:
        folder = args.out / f"{'null' if args.null else 'mystery'}-{seed:04d}"
        if folder.exists():
            print(f"{folder.name}: exists, and is left as it is")
            continue
        case = draw_case(seed, null=args.null)
        write_case(case, folder)
        names = [type(law).__name__ for law in case.problem.laws] + list(case.problem.wrong)
        print(f"{folder.name}: {case.problem.rig.about} {', '.join(names)}", flush=True)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.mystery")
    commands = parser.add_subparsers(required=True)

    drawing = commands.add_parser("generate", help="write one case a seed")
    drawing.add_argument("--seeds", type=seeds, required=True, help="as in 0-59 or 3,7")
    drawing.add_argument("--out", type=Path, required=True, help="the folder for the cases")
    drawing.add_argument("--null", action="store_true", help="only engine parameters are wrong")
    drawing.set_defaults(run=generate)

    args = parser.parse_args(arguments)
    args.run(args)


if __name__ == "__main__":
    main()
