"""Judges whether a learned model has the true structure, without reading it.

A law of the right form, refitted to much cleaner logs over the whole range, follows them closely.
A law of a wrong form cannot, unless it has parameters to spare, and those are counted.
"""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.mystery.episodes import measure
from benchmarks.mystery.folder import Folder, Table
from benchmarks.mystery.generator import Log, draw_case, draw_runs
from benchmarks.mystery.product import Product, ProductError, mechanism_parameters
from benchmarks.mystery.truth import RunawayError
from benchmarks.mystery.writing import describe, tabulate

FRESH_LOGS = 4
NOISE_SHARE = 0.1
SPARE_PARAMETERS = 1
# In units of the case's own noise, so ten times the fresh logs'. The room is for integrator error.
MOST_ERROR = 1.0


def fresh_logs(folder: Folder) -> list[Table]:
    """New logs of the case's truth, over the test range and with little noise."""
    seed = folder.facts["seed"]
    problem = draw_case(seed, null=folder.null).problem
    if describe(problem) != folder.facts["missing"]:
        raise ValueError(f"{folder.path} is from another version of the generator. Write it again")
    rng, logs = np.random.default_rng([seed, 2]), []
    while len(logs) < FRESH_LOGS:
        try:
            (run,) = draw_runs(rng, problem, 1, 1.0)
        except RunawayError:
            continue
        measured = measure(rng, problem.rig, run.trace, NOISE_SHARE)
        logs.append(tabulate(problem.rig, Log(run.episode, measured)))
    return logs


def judge(folder: Folder, product: Product, learned: dict[str, Any], work: Path) -> dict[str, Any]:
    """The row's entries on structure, for the model that was learned in `work`."""
    if folder.null or not learned["mechanisms"]:
        return {"structure": folder.null and not learned["mechanisms"]}
    if mechanism_parameters(learned) > folder.facts["constants"] + SPARE_PARAMETERS:
        return {"structure": False}
    logs = fresh_logs(folder)
    task, refit = folder.task(logs, logs), work / "refit"
    start = ["--start-from", str((work / "model" / "model.py").resolve()), "--no-search"]
    try:
        product.learn(task, [*folder.facts["options"], *start], refit)
        error = folder.rmse(product.predict(task, refit), logs) / folder.facts["noise"]
    except ProductError as failure:
        return {"structure": False, "refit_error": str(failure)}
    if not np.isfinite(error):
        return {"structure": False, "refit_error": "the forecast is not finite"}
    return {"structure": error <= MOST_ERROR, "refit_sigmas": round(error, 2)}
