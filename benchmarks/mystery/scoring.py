"""Scores the product or a peer on one case, as a row of plain data."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.mystery import structure
from benchmarks.mystery.folder import Folder, Table, Task
from benchmarks.mystery.product import Product, ProductError, mechanism_parameters

Row = dict[str, Any]
Peer = Callable[[Task], list[Table]]


def blank_row(folder: Folder, method: str) -> Row:
    copied = {key: folder.facts[key] for key in ("textbook", "laws", "constants", "bare", "told")}
    return {"case": folder.path.name, "method": method, **copied, "met": False}


@contextmanager
def timed(row: Row) -> Iterator[None]:
    """Record wall time, and the CPU time of this process and its children."""
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    try:
        yield
    finally:
        row["wall"] = round(time.perf_counter() - wall, 1)
        row["cpu"] = round(sum(os.times()[:4]) - cpu, 1)


def grade(folder: Folder, forecasts: list[Table], test: list[Table]) -> Row:
    rmse, facts = folder.rmse(forecasts, test), folder.facts
    if not np.isfinite(rmse):
        return {"error": "the forecast is not finite"}
    closed = (facts["bare"] - rmse) / (facts["bare"] - facts["told"])
    return {
        "rmse": float(f"{rmse:.4g}"),
        "closed": round(closed, 3),
        "met": rmse <= facts["target"],
    }


def score_product(folder: Folder, product: Product, work: Path, *, judge: bool) -> Row:
    """Only `learn` is timed. A failure is a row too, which counts against the product."""
    row = blank_row(folder, "unmodeled") | ({"structure": False} if judge else {})
    test = folder.logs("test")
    task = folder.task(folder.logs("train"), test)
    try:
        with timed(row):
            learned = product.learn(task, folder.facts["options"], work)
        row["found"] = [mechanism["name"] for mechanism in learned["mechanisms"]]
        row["parameters"] = mechanism_parameters(learned)
        row |= grade(folder, product.predict(task, work), test)
    except ProductError as error:
        return row | {"error": str(error)}
    return row | structure.judge(folder, product, learned, work) if judge else row


def score_peer(folder: Folder, name: str, peer: Peer) -> Row:
    """The time covers the fit and the forecast."""
    row, test = blank_row(folder, name), folder.logs("test")
    task = folder.task(folder.logs("train"), test)
    with timed(row):
        forecasts = peer(task)
    return row | grade(folder, forecasts, test)
