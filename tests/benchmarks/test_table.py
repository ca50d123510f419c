"""The published table is that of the committed rows, which the present worlds still accept."""

from pathlib import Path

from benchmarks.table import WORLDS, tables
from unmodeled._api.bench.jobs import code_version, read_row

ROOT = Path(__file__).parents[2]
RESULTS = ROOT / "benchmarks" / "results"
TIMEOUT = 1800


def test_the_docs_show_the_committed_rows():
    page = (ROOT / "docs" / "results.md").read_text(encoding="utf-8")
    for table in tables(RESULTS):
        assert table in page


def test_the_committed_rows_are_of_the_present_worlds():
    for world in WORLDS:
        version = {"world_version": code_version(world)}
        rows = [
            read_row(path, version, TIMEOUT) for path in RESULTS.glob(f"results/{world}_*.json")
        ]
        assert rows and all(rows)
