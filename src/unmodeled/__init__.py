"""Learn the physics that a MuJoCo scene is missing, as readable code, and plan with it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unmodeled._api.bench.campaign import bench
    from unmodeled._api.bench.results import Bench
    from unmodeled._api.hardware.lab import Lab
    from unmodeled._api.learn.learning import learn
    from unmodeled._api.logs.inspection import Inspection, inspect
    from unmodeled._api.logs.parameters import parameters
    from unmodeled._api.model import Model, load
    from unmodeled._api.plan.first_experiment import first_experiment
    from unmodeled._api.plan.planning import Plan
    from unmodeled._api.plan.suggestion import Suggestion
    from unmodeled._api.predict.effects import Effects
    from unmodeled._api.predict.prediction import Prediction
    from unmodeled._api.predict.tracker import Tracker
    from unmodeled._api.runs.result import Run
    from unmodeled._api.runs.run import run
    from unmodeled._discover.grammar.part import Part
    from unmodeled._errors import InputError
    from unmodeled._physics.mechanism import Delay, Hidden, Mechanism, Param

__all__ = [
    "Bench",
    "Delay",
    "Effects",
    "Hidden",
    "InputError",
    "Inspection",
    "Lab",
    "Mechanism",
    "Model",
    "Param",
    "Part",
    "Plan",
    "Prediction",
    "Run",
    "Suggestion",
    "Tracker",
    "bench",
    "first_experiment",
    "inspect",
    "learn",
    "load",
    "parameters",
    "run",
]

# Names load when first used, so that `unmodeled --help` need not wait for the engine.
_HOMES = {
    "_api.bench.campaign": ("bench",),
    "_api.bench.results": ("Bench",),
    "_api.predict.effects": ("Effects",),
    "_api.logs.inspection": ("Inspection", "inspect"),
    "_api.hardware.lab": ("Lab",),
    "_api.learn.learning": ("learn",),
    "_api.model": ("Model", "load"),
    "_api.plan.first_experiment": ("first_experiment",),
    "_api.logs.parameters": ("parameters",),
    "_api.plan.planning": ("Plan",),
    "_api.predict.prediction": ("Prediction",),
    "_api.runs.run": ("run",),
    "_api.runs.result": ("Run",),
    "_api.plan.suggestion": ("Suggestion",),
    "_api.predict.tracker": ("Tracker",),
    "_discover.grammar.part": ("Part",),
    "_errors": ("InputError",),
    "_physics.mechanism": ("Delay", "Hidden", "Mechanism", "Param"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"unmodeled.{home}"), name)
    raise AttributeError(f"module 'unmodeled' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
