"""The belief that applies once a user has edited model.py."""

import ast
from dataclasses import replace

import numpy as np

from unmodeled._api.store.record import Record
from unmodeled._estimate.posterior.belief import Belief, Estimate


def is_edited(record: Record) -> bool:
    """Comments and layout do not count."""
    if record.program.source == record.learned_source:
        return False
    try:
        learned = ast.dump(ast.parse(record.learned_source))
    except (SyntaxError, ValueError):
        return True
    return ast.dump(ast.parse(record.program.source)) != learned


def current_belief(record: Record) -> Belief:
    """An edited or new guess is taken as given, and a removed parameter is dropped.

    Rival hypotheses go too, as the user has said what the physics is.
    """
    if not is_edited(record):
        return record.belief
    learned, pinned, removed = record.belief.hypotheses[0], _pinned(record), _removed(record)
    best = {name: value for name, value in learned.best.items() if name not in removed} | pinned
    draws = {name: values for name, values in learned.draws.items() if name not in removed}
    draws |= {name: np.full(learned.count, value) for name, value in pinned.items()}
    for name, parameter in record.program.parameters.items():
        if name in draws and name in best:
            draws[name] = np.clip(draws[name], parameter.low, parameter.high)
            best[name] = min(max(best[name], parameter.low), parameter.high)
    return replace(record.belief, hypotheses=(replace(learned, weight=1, best=best, draws=draws),))


def current_estimates(record: Record) -> dict[str, Estimate]:
    removed, declared = _removed(record), record.program.parameters
    kept = {name: e for name, e in record.findings.parameters.items() if name not in removed}
    return kept | {
        name: Estimate(
            value, value, value, declared[name].unit, False, note="set in model.py", given=True
        )
        for name, value in _pinned(record).items()
    }


def edit_warnings(record: Record) -> list[str]:
    if not is_edited(record):
        return []
    changes = [f"{name} is held at {value:g}" for name, value in _pinned(record).items()]
    changes += [f"{name} is gone" for name in _removed(record)]
    file, detail = record.program.filename, f" ({'; '.join(changes)})" if changes else ""
    return [
        f"{file} was edited after learning, and runs as it now stands{detail}. The other values "
        f"and the bands are from before. Refit with `unmodeled learn --start-from {file}`."
    ]


def _pinned(record: Record) -> dict[str, float]:
    declared = record.program.parameters
    return {name: p.value for name, p in declared.items() if record.guesses.get(name) != p.value}


def _removed(record: Record) -> list[str]:
    return [name for name in record.guesses if name not in record.program.parameters]
