"""How many suggested experiments, and how many random ones, reach a given error on mystery cases.

UNMODELED_THREADS=1 python -m benchmarks.experiments --seeds 0-15 --rows experiments.jsonl

Both kinds begin with the same random log, and every experiment starts from the same state. A log
is a third as long as the case's own, since one whole log is often enough. The error is taken on
test logs with no noise, and the target is the error that `--most` random experiments leave. Each
kind is counted until it first meets that, which random ones may do early.
"""

import argparse
import json
import statistics
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import unmodeled
from benchmarks.mystery import fairness
from benchmarks.mystery.__main__ import seeds
from benchmarks.mystery.episodes import measure, steps
from benchmarks.mystery.folder import write_table
from benchmarks.mystery.generator import Case, Log, draw_case
from benchmarks.mystery.truth import RunawayError, simulate
from benchmarks.mystery.writing import tabulate, write_case

Row = dict[str, Any]
Inputs = dict[str, np.ndarray]


class Laboratory:
    """Runs inputs on a case's truth, learns from the logs, and tests what was learned."""

    def __init__(self, case: Case, folder: Path, form: Path | None) -> None:
        self.case, self.rig, self.folder = case, case.problem.rig, folder
        write_case(case, folder)
        self.ranges = {name: (-most, most) for name, most in self.rig.actuators.items()}
        self.ranges |= dict.fromkeys(case.problem.switches, (0.0, 1.0))
        scene = folder / "scene.xml" if self.rig.template else None
        self.options: Row = {"scene": scene, "inputs": case.problem.switches}
        self.rows, self.tests = len(self.rig.times) // 3, []
        for log, path in zip(case.test, sorted(folder.glob("test/*.csv")), strict=True):
            trace = simulate(self.rig, case.problem.true_model(), case.problem.laws, log.episode)
            self.tests.append(measure(np.random.default_rng(0), self.rig, trace, 0))
            write_table(path, tabulate(self.rig, Log(log.episode, self.tests[-1])))
        train = sorted(folder.glob("train/*.csv"))
        found = unmodeled.load(form) if form else unmodeled.learn(train, **self.options)
        (folder / "found.py").write_text(found.source)
        self.options |= {"start_from": folder / "found.py", "search": False}
        self.floor, self.explained = self.error(found), not found.unexplained

    def random_inputs(self, rng: np.random.Generator) -> Inputs:
        drawn = {
            n: steps(rng, self.rows, rng.uniform(*span, 40)) for n, span in self.ranges.items()
        }
        return {name: np.resize(values, len(self.rig.times)) for name, values in drawn.items()}

    def suggested_inputs(self, model: unmodeled.Model, log: Path, seed: int) -> Inputs:
        """From the first rows of a log, in which no input is on, to the end of an experiment."""
        head = self.folder / "head.csv"
        head.write_text("\n".join(log.read_text().splitlines()[: 1 + self.idle]))
        horizon = self.rig.times[self.rows - 1] - self.rig.times[self.idle - 1]
        made = model.suggest(head, horizon=horizon, limits=self.ranges, seed=seed)
        rows = np.searchsorted(made.time, self.rig.times + self.rig.period / 2) - 1
        return {name: made.inputs[name][rows.clip(0)] for name in self.ranges}

    @property
    def idle(self) -> int:
        return int((self.rig.times <= self.rig.after).sum())

    def run(self, inputs: Inputs, name: str, rng: np.random.Generator) -> list[Path]:
        """The experiment's log, or none if it ran away."""
        problem, row = self.case.problem, np.arange(len(self.rig.times))
        on = (row >= self.idle - 1) & (row < self.rows)
        episode = replace(self.case.train[0].episode, inputs={n: v * on for n, v in inputs.items()})
        try:
            trace = simulate(self.rig, problem.true_model(), problem.laws, episode)
        except RunawayError:
            return []
        path = self.folder / f"{name}.csv"
        table = tabulate(self.rig, Log(episode, measure(rng, self.rig, trace)))
        write_table(path, {header: column[: self.rows] for header, column in table.items()})
        return [path]

    def error(self, model: unmodeled.Model) -> float:
        made = model.predict(sorted(self.folder.glob("test/*.csv")), after=self.rig.after)
        paths = [np.column_stack([f.median[n] for n in self.rig.noise]) for f in made.forecasts]
        return float(fairness.rmse(self.rig, paths, self.tests))


def compare(seed: int, work: Path, most: int, forms: Path | None) -> Row:
    """The error after the common log, and after each experiment of either kind."""
    case, rng = draw_case(seed), np.random.default_rng(seed)
    if not (case.problem.rig.actuators or case.problem.switches):
        return {"skipped": "it has no inputs"}
    lab = Laboratory(case, work / "case", forms and forms / f"mystery-{seed:04d}" / "model")
    if not lab.explained or lab.floor > case.told + 0.1 * (case.bare - case.told):
        return {"skipped": "the search did not find its mechanisms"}
    if not (first := lab.run(lab.random_inputs(rng), "first", rng)):
        return {"skipped": "the first log ran away"}
    begun = unmodeled.learn(first, **lab.options)
    row: Row = {"floor": lab.floor, "first": lab.error(begun), "target": 0.0}
    if not row["first"] > 2 * lab.floor:
        return row | {"skipped": "the first log is all but enough"}
    for kind in ("random", "suggested"):
        logs, model, errors = list(first), begun, [row["first"]]
        while len(errors) <= most and not (errors[1:] and errors[-1] <= row["target"]):
            suggested = kind == "suggested" and lab.suggested_inputs(model, first[0], len(errors))
            logs += lab.run(suggested or lab.random_inputs(rng), f"{kind}{len(errors)}", rng)
            model = unmodeled.learn(logs, **lab.options)
            errors.append(lab.error(model))
        row[kind], row["target"] = errors[1:], row["target"] or errors[-1]
    return row


def needed(row: Row, kind: str) -> int:
    """The first count that meets the target, or one more than were run."""
    met = [count for count, error in enumerate(row[kind], 1) if error <= row["target"]]
    return min(met, default=len(row[kind]) + 1)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=seeds, required=True, help="of mystery cases, as in 0-15")
    parser.add_argument(
        "--rows", type=Path, required=True, help="a JSON row a case, to resume from"
    )
    parser.add_argument("--most", type=int, default=6, help="experiments of each kind")
    parser.add_argument(
        "--forms", type=Path, help="take each case's mechanisms from what `score --keep` left here"
    )
    given = parser.parse_args(arguments)
    settings = {"most": given.most}
    lines = given.rows.read_text().splitlines() if given.rows.exists() else []
    done = {row["seed"]: row for row in map(json.loads, lines) if row["settings"] == settings}
    ratios, errors = [], []
    for seed in given.seeds:
        if seed not in done:
            with tempfile.TemporaryDirectory() as work:
                done[seed] = {
                    "seed": seed,
                    "settings": settings,
                    **compare(seed, Path(work), given.most, given.forms),
                }
            with given.rows.open("a") as file:
                print(json.dumps(done[seed]), file=file)
        if "skipped" in (row := done[seed]):
            print(f"{seed}: skipped, as {row['skipped']}", flush=True)
            continue
        ours, theirs = needed(row, "suggested"), needed(row, "random")
        ratios.append(ours / theirs)
        errors.append(row["suggested"][0] / row["random"][0])
        print(f"{seed}: {ours} suggested, {theirs} random", flush=True)
    if ratios:
        print(
            f"Median suggested over random, of {len(ratios)} cases: {statistics.median(ratios):.2f}"
        )
        print(f"Errors after one experiment, as a ratio: {statistics.geometric_mean(errors):.2f}")


if __name__ == "__main__":
    main()
