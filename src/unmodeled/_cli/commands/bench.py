"""`unmodeled bench`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from unmodeled._cli import options
from unmodeled._cli.running import print_json, printable, working


def bench(
    out: Annotated[Path, Option("--out", metavar="DIR", help="Results go here, and resume.")],
    worlds: Annotated[
        str, Option("--worlds", metavar="A,B", help="The benchmark's twelve by default.")
    ] = "",
    agents: Annotated[
        str, Option("--agents", metavar="A,B", help="All built-in ones by default.")
    ] = "",
    seeds: options.Seeds = "0-4",
    llm: options.Llm = None,
    against: Annotated[
        str | None, Option("--against", metavar="NAME", help="Test against this, not empiric.")
    ] = None,
    ray: Annotated[
        str | None, Option("--ray", metavar="ADDRESS", help="Use this Ray cluster.")
    ] = None,
    timeout: Annotated[
        float | None, Option("--timeout", metavar="SECONDS", help="A run that takes longer fails.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Play agents in worlds over many seeds, and compare them."""
    played = []

    def tell(row: dict[str, Any]) -> None:
        played.append(row)
        outcome = f"{'solved' if row['solved'] else 'failed'} in {row['steps']} steps"
        print(printable(f"{_named(row)}: {row['error'] or outcome}"), file=sys.stderr)

    with working():
        if llm is not None:
            options.warn_unless_contained()
        from unmodeled._api.bench.campaign import bench
        from unmodeled._cli.screen import Screen
        from unmodeled._report import formatting

        result = bench(
            out,
            worlds=_listed(worlds),
            agents=_listed(agents),
            seeds=options.seeds(seeds),
            llm=llm,
            against=against,
            ray=ray,
            timeout=timeout,
            finished=tell,
        )
    if json:
        print_json(result.to_json())
    else:
        Screen().table(formatting.BENCH_HEADINGS, formatting.bench_rows(result.cells))
        for row in (row for row in result.runs if row["error"]):
            Screen().say(f"{_named(row)} did not finish: {row['error']}", "yellow")
        if kept := len(result.runs) - len(played):
            Screen().say(f"{formatting.count(kept, 'result')} came from an earlier start.")
        Screen().say(f"The table is {out / 'results.csv'}. Open {out / 'report.html'}.")


def _listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _named(row: dict[str, Any]) -> str:
    return f"{row['world']}, {row['agent']}, seed {row['seed']}"
