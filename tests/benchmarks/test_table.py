"""The published table is that of the committed rows, which the present worlds still accept."""

from pathlib import Path

from benchmarks.table import PAPER_STEPS, table
from unmodeled._api.bench.jobs import code_version, read_row

ROOT = Path(__file__).parents[2]
RESULTS = ROOT / "benchmarks" / "results"


def test_the_docs_show_the_committed_rows():
    assert table(RESULTS) in (ROOT / "docs" / "results.md").read_text(encoding="utf-8")


def test_the_committed_rows_are_of_the_present_worlds():
    paths = [*RESULTS.glob("results/*.json")]
    worlds = [path.name.partition("_")[0] for path in paths]
    assert {*worlds} >= PAPER_STEPS.keys()
    for path, world in zip(paths, worlds, strict=True):
        assert read_row(path, {"world_version": code_version(world)}, None)
