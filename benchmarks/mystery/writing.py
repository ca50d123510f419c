"""Writes a case as a folder: scene.xml, train/, test/ and case.toml."""

import json
from pathlib import Path

from benchmarks.mystery.folder import Table, write_table
from benchmarks.mystery.generator import Case, Log, Problem
from benchmarks.mystery.rig import Rig


def describe(problem: Problem) -> str:
    """The truth in words, with every constant."""
    sentences = []
    for law, draw in zip(problem.laws, problem.draws, strict=True):
        details = [*draw.notes, *(f"{name} = {value:g}" for name, value in draw.constants.items())]
        brackets = f" ({', '.join(details)})" if details else ""
        sentences.append(f"{type(law).__name__}: {(law.__doc__ or '').rstrip('.')}{brackets}.")
    for name, value in problem.wrong.items():
        sentences.append(f"{name} is {value:g}, not {problem.rig.engine[name]:.4g}.")
    return " ".join(sentences if problem.laws else ["No mechanism.", *sentences])


def tabulate(rig: Rig, log: Log) -> Table:
    return {
        "time": rig.times,
        **log.episode.inputs,
        **dict(zip(rig.noise, log.measured.T, strict=True)),
    }


def write_logs(folder: Path, rig: Rig, logs: list[Log]) -> None:
    folder.mkdir()
    for number, log in enumerate(logs, 1):
        write_table(folder / f"{number}.csv", tabulate(rig, log))


def write_case(case: Case, folder: Path) -> None:
    problem, rig = case.problem, case.problem.rig
    folder.mkdir(parents=True)
    write_logs(folder / "train", rig, case.train)
    write_logs(folder / "test", rig, case.test)
    options = [word for name in problem.switches for word in ("--input", name)]
    if rig.template:
        (folder / "scene.xml").write_text(rig.xml(rig.engine, true=False))
        options = ["--scene", "scene.xml", *options]
    facts = {
        "about": f"{rig.about} Simulated.",
        "missing": describe(problem),
        "options": options,
        "after": rig.after,
        "scored": list(rig.scored),
        "unit": rig.unit,
        "bare": float(f"{case.bare:.4g}"),
        "told": float(f"{case.told:.4g}"),
        "target": float(f"{case.told + 0.1 * (case.bare - case.told):.4g}"),
        **({} if problem.laws else {"mechanisms": 0}),
        "seed": case.seed,
        "textbook": case.textbook,
        "laws": [type(law).__name__ for law in problem.laws],
        "constants": sum(len(draw.constants) for draw in problem.draws)
        + sum(law.fixed for law in problem.laws),
        "wrong": list(problem.wrong),
        "inputs": [*rig.actuators, *problem.switches],
        "noise": rig.noise[rig.scored[0]],
        "beyond": case.beyond,
        "spoiled": case.spoiled,
    }
    # Written last, so a folder that has it is whole. These values read the same in TOML as in JSON.
    text = "".join(f"{key} = {json.dumps(value)}\n" for key, value in facts.items())
    (folder / "case.toml").write_text(text)
