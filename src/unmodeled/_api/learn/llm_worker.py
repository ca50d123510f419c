"""The contained side of `learn --llm`: one fit or search of a program, to the logs."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import unmodeled._report.page
import unmodeled._simulate.compiled.preload  # noqa: F401
from unmodeled._api.learn.fitting import LearningInputs, fit
from unmodeled._api.store.record import to_json
from unmodeled._discover.method import Method
from unmodeled._estimate.budget import Budget
from unmodeled._logs.options import ReadingOptions
from unmodeled._logs.read import Study
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene
from unmodeled._sandbox.child import Link
from unmodeled._simulate.check import check_program
from unmodeled._simulate.compiled.rollout_kernel import rollout_callback
from unmodeled._simulate.system import Stepping, System


class StudyWorker:
    def __init__(
        self,
        link: Link,
        study: Study,
        scene: tuple[Path, str] | None,
        options: ReadingOptions,
        method: Method,
        seed: int,
    ) -> None:
        rollout_callback()  # Compiling must not count toward a call's time limit.
        self._inputs = LearningInputs(
            study, Scene.load(*scene) if scene else Scene.absent(), options
        )
        self._method, self._seed = method, seed

    def check(self, source: str) -> None:
        scene, channels = self._inputs.scene, self._inputs.study.channels
        check_program(System(scene, Program.from_source(source), channels, Stepping(0.02)))

    def fit(self, source: str, search: bool, seconds: float | None) -> dict[str, Any]:
        method = replace(self._method, start_from=Program.from_source(source), search=search)
        record, report = fit(self._inputs, method, self._seed, Budget(seconds), restate=True)
        return {"belief": to_json(record, None), "report": report()}
