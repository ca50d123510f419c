"""Puts scored rows into words."""

from statistics import median
from typing import Any

Row = dict[str, Any]


def line(row: Row) -> str:
    """One case."""
    parts = [f"FAILED: {row['error']}"] if "error" in row else [f"closed {row['closed']:.0%}"]
    parts.append(f"{row['cpu']:g} s of CPU")
    if "structure" in row:
        refit = f" (refit {row['refit_sigmas']:g} sigmas)" if "refit_sigmas" in row else ""
        parts.append(f"structure {'right' if row['structure'] else 'wrong'}{refit}")
    if "found" in row:
        found = "+".join(row["found"]) or "nothing"
        parts.append(f"found {found} with {row['parameters']} parameters")
    parts.append(f"truth {'+'.join(row['laws']) or 'nothing'} with {row['constants']}")
    return f"{row['case']} {'ok   ' if row['met'] else 'SHORT'} {', '.join(parts)}"


def share(flags: list[bool]) -> str:
    return f"{sum(flags)} of {len(flags)} ({sum(flags) / len(flags):.0%})" if flags else "-"


def middle(rows: list[Row], key: str) -> str:
    return f"{median(row[key] for row in rows):.1f} s"


def summarize(rows: list[Row]) -> str:
    """A Markdown table, with a line for each group that has cases."""
    mysteries = [row for row in rows if row["laws"]]
    groups = {
        "All with a mechanism": mysteries,
        "Composed": [row for row in mysteries if not row["textbook"]],
        "Textbook": [row for row in mysteries if row["textbook"]],
        "Null": [row for row in rows if not row["laws"]],
    }
    table = [
        ["Cases", "Close 9/10 of the gap", "Right structure", "Median CPU", "Median wall", "Failed"]
    ]
    for name, group in groups.items():
        if group:
            met = share([row["met"] for row in group])
            right = share([row["structure"] for row in group if "structure" in row])
            failed = str(sum("error" in row for row in group))
            table.append([name, met, right, middle(group, "cpu"), middle(group, "wall"), failed])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * width for width in widths])
    lines = ["| " + " | ".join(map(str.ljust, cells, widths)) + " |" for cells in table]
    if invented := [bool(row["found"]) for row in groups["Null"] if "found" in row]:
        lines += ["", f"Null cases that got a mechanism: {share(invented)}"]
    return "\n".join(lines)
