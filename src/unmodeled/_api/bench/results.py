"""What a benchmark's rows amount to."""

import csv
import io
import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

from scipy.stats import binomtest, fisher_exact

from unmodeled._api.bench.jobs import Job, Row


@dataclass(frozen=True)
class SuccessRate:
    """One agent in one world, or in "all". `lo` and `hi` bound its rate of success, by Wilson.

    Steps are means over the runs that were solved. `to_oracle` compares those that both solved.
    """

    world: str
    agent: str
    solved: int
    runs: int
    lo: float
    hi: float
    steps: float | None
    to_oracle: float | None
    median_seconds: float
    p: float | None


@dataclass(frozen=True)
class Bench:
    """`runs` are as `run --json` gives them, with `error`, `commit` and `versions`."""

    runs: list[Row]
    against: str

    def of(self, agent: str, world: str = "all") -> list[Row]:
        return [r for r in self.runs if _entrant(r) == agent and world in ("all", r["world"])]

    @property
    def cells(self) -> list[SuccessRate]:
        worlds = dict.fromkeys([*(row["world"] for row in self.runs), "all"])
        agents = dict.fromkeys(map(_entrant, self.runs))
        return [self._cell(w, agent) for agent in agents for w in worlds if self.of(agent, w)]

    def to_json(self) -> dict[str, Any]:
        pooled = (cell for cell in self.cells if cell.world == "all")
        agents = {c.agent: {"solved": c.solved, "runs": c.runs, "p": c.p} for c in pooled}
        return {"runs": self.runs, "agents": agents}

    def to_csv(self) -> str:
        table = csv.DictWriter(text := io.StringIO(), [field.name for field in fields(SuccessRate)])
        table.writeheader()
        table.writerows(map(asdict, self.cells))
        return text.getvalue()

    def _cell(self, world: str, agent: str) -> SuccessRate:
        rows, rivals = self.of(agent, world), self.of(self.against)
        won, known = _steps(rows), _steps(self.of("oracle", world))
        both = won.keys() & known.keys()
        least, p = sum(known[key] for key in both), None
        if world == "all" and rivals and agent != self.against:
            counts = [[n := len(_steps(each)), len(each) - n] for each in (rows, rivals)]
            p = float(fisher_exact(counts).pvalue)
        interval = binomtest(len(won), len(rows)).proportion_ci(0.9, "wilson")
        return SuccessRate(
            *(world, agent, len(won), len(rows), float(interval.low), float(interval.high)),
            statistics.fmean(won.values()) if won else None,
            sum(won[key] for key in both) / least if least else None,
            statistics.median(row["seconds"] for row in rows),
            p,
        )


def _entrant(row: Row) -> str:
    return Job(row["world"], row["agent"], row["seed"], row["llm"]).entrant


def _steps(rows: Sequence[Row]) -> dict[tuple[str, int], int]:
    return {(row["world"], row["seed"]): row["steps"] for row in rows if row["solved"]}
