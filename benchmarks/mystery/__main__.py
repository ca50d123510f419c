"""The command line: `generate` writes cases, and `score` runs the product or a peer on them."""

import argparse
import json
import shlex
import shutil
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.mystery import summary
from benchmarks.mystery.folder import Folder, find
from benchmarks.mystery.generator import draw_case
from benchmarks.mystery.product import INSTALLED, Product
from benchmarks.mystery.scoring import Peer, Row, score_peer, score_product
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


def load_peer(name: str) -> Peer:
    try:
        return import_module(f"benchmarks.mystery.peers.{name}").forecast
    except ImportError as error:
        raise SystemExit(f"{error}. The peers need: pip install -e '.[bench]'") from error


def run_product(folder: Folder, args: argparse.Namespace) -> Row:
    program, *words = shlex.split(args.command)
    if not (found := shutil.which(program)):
        raise SystemExit(f"{program} was not found. Say how to start the product with --command")
    product = Product((str(Path(found).absolute()), *words), args.timeout)
    with tempfile.TemporaryDirectory() as work:
        row = score_product(folder, product, Path(work), judge=args.structure)
        if args.keep:
            shutil.copytree(work, args.keep / folder.path.name, dirs_exist_ok=True)
    return row


def score(args: argparse.Namespace) -> None:
    try:
        folders = find(args.cases)
    except ValueError as error:
        raise SystemExit(str(error)) from error
    method, peer = args.peer or "unmodeled", args.peer and load_peer(args.peer)
    lines = args.rows.read_text().splitlines() if args.rows and args.rows.exists() else []
    done = {row["case"]: row for row in map(json.loads, lines) if row["method"] == method}
    rows = []
    for folder in folders:
        row = done.get(folder.path.name)
        if row is None or row["bare"] != folder.facts["bare"]:
            row = score_peer(folder, method, peer) if peer else run_product(folder, args)
            if args.rows:
                args.rows.parent.mkdir(parents=True, exist_ok=True)
                with args.rows.open("a") as file:
                    print(json.dumps(row), file=file)
        rows.append(row)
        print(summary.line(row), flush=True)
    print(f"\n{summary.summarize(rows)}")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.mystery")
    commands = parser.add_subparsers(required=True)

    drawing = commands.add_parser("generate", help="write one case a seed")
    drawing.add_argument("--seeds", type=seeds, required=True, help="as in 0-59 or 3,7")
    drawing.add_argument("--out", type=Path, required=True, help="the folder for the cases")
    drawing.add_argument("--null", action="store_true", help="only engine parameters are wrong")
    drawing.set_defaults(run=generate)

    scoring = commands.add_parser("score", help="run the product or a peer, and sum up")
    scoring.add_argument("cases", type=Path, nargs="+", help="cases, or folders of cases")
    scoring.add_argument("--peer", choices=("sysid", "sindy"), help="score this, not the product")
    scoring.add_argument("--structure", action="store_true", help="also judge the structure")
    scoring.add_argument("--rows", type=Path, help="append a JSON row a case, and resume from it")
    scoring.add_argument("--keep", type=Path, help="leave the product's files under this folder")
    scoring.add_argument("--command", default=shlex.quote(INSTALLED), help="starts the product")
    scoring.add_argument("--timeout", type=float, default=600, help="seconds for each command")
    scoring.set_defaults(run=score)

    args = parser.parse_args(arguments)
    args.run(args)


if __name__ == "__main__":
    main()
