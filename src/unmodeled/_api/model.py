"""`Model`: what was learned, and what can be done with it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, astuple
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unmodeled._api.common import PathLike, Paths, names, paths, reproducibly
from unmodeled._api.deploy.applied import Applied
from unmodeled._api.deploy.export import Exported, Exporter
from unmodeled._api.logs.reading import reading_options
from unmodeled._api.plan.plan_file import plan_text
from unmodeled._api.plan.planning import Plan, plan
from unmodeled._api.plan.request import Request
from unmodeled._api.plan.suggestion import Suggestion, suggest
from unmodeled._api.predict.effects import Effects, effects
from unmodeled._api.predict.prediction import Prediction, forecast_files, predict, write_forecasts
from unmodeled._api.predict.situation import situate
from unmodeled._api.predict.tracker import Tracker
from unmodeled._api.store import folder
from unmodeled._api.store.edits import current_belief, current_estimates, edit_warnings
from unmodeled._api.store.record import Record
from unmodeled._errors import InputError
from unmodeled._estimate.budget import Budget
from unmodeled._estimate.posterior.belief import Estimate
from unmodeled._estimate.posterior.diagnose import Rival, Unexplained
from unmodeled._files import check_file, write_files
from unmodeled._llm.usage import Usage
from unmodeled._report.findings import ForecastError

if TYPE_CHECKING:
    from unmodeled._api.deploy.model_env import ModelEnv, ModelVectorEnv, Reward


class Model:
    """Mechanisms, a belief about their parameters, and a scene. Get one from `learn` or `load`."""

    def __init__(
        self,
        record: Record,
        report: Callable[[], str],
        files: Sequence[Path],
        usage: Usage | None = None,
        transcript: str = "",
        given: Iterable[str] = (),
    ) -> None:
        self._record, self._report, self._files = record, report, tuple(files)
        self._usage, self._transcript, self._given = usage, transcript, frozenset(given)

    def __repr__(self) -> str:
        return f"<Model of {', '.join(self.mechanisms) or 'the scene alone'}>"

    def _repr_html_(self) -> str:
        from unmodeled._report.templates import framed

        return framed(self._report())

    @property
    def source(self) -> str:
        """The text of model.py."""
        return self._record.program.source

    @property
    def mechanisms(self) -> dict[str, str]:
        """The name and summary of each piece of physics that was added."""
        return self._record.program.summaries

    @property
    def parameters(self) -> dict[str, Estimate]:
        return current_estimates(self._record)

    @property
    def noise(self) -> dict[str, float]:
        """Each measured channel's standard deviation."""
        return dict(self._record.findings.noise)

    @property
    def errors(self) -> dict[str, ForecastError]:
        """By channel, the error of open-loop forecasts of the training logs."""
        return dict(self._record.findings.errors)

    @property
    def unexplained(self) -> list[Unexplained]:
        """Where the model is far from the training logs, worst first."""
        return list(self._record.findings.unexplained)

    @property
    def rivals(self) -> list[Rival]:
        """Other mechanisms that the logs do not rule out, the likeliest first."""
        return list(self._record.findings.rivals)

    @property
    def stepping(self) -> dict[str, Any]:
        """The seconds in a `step`, which inputs are `interpolated`, and `no_slip`."""
        system = self._record.systems()[0]
        pairs = zip(system.inputs, system.smooth_inputs, strict=True)
        smooth = [channel.name for channel, interpolated in pairs if interpolated]
        return {"step": system.dt, "interpolated": smooth, "no_slip": system.stepping.no_slip}

    @property
    def warnings(self) -> list[str]:
        return [*self._record.findings.warnings, *edit_warnings(self._record)]

    def to_json(self) -> dict[str, Any]:
        return {
            "mechanisms": [{"name": n, "summary": s} for n, s in self.mechanisms.items()],
            "parameters": {name: asdict(estimate) for name, estimate in self.parameters.items()},
            "noise": self.noise,
            "errors": {name: asdict(error) for name, error in self.errors.items()},
            "unexplained": [
                dict(zip(("log", "channel", "from", "to", "sigmas"), astuple(u), strict=True))
                for u in self.unexplained
            ],
            "rivals": [asdict(rival) for rival in self.rivals],
            "stepping": self.stepping,
            "warnings": self.warnings,
            **({"usage": asdict(self._usage)} if self._usage else {}),
        }

    def save(self, out: PathLike, *, force: bool = False) -> None:
        """Write the model folder. With `force`, replace a model that is already there."""
        report = self._report()
        folder.check_destination(Path(out), force=force)
        folder.write_folder(Path(out), self._record, report, self._files, self._transcript)

    def predict(
        self,
        logs: Paths,
        *,
        after: float | None = None,
        scene: PathLike | None = None,
        keyframe: str | None = None,
        inputs: Iterable[str] = (),
        ignore: Iterable[str] = (),
        columns: Mapping[str, str] | None = None,
        units: Mapping[str, str] | None = None,
        noise: Mapping[str, float] | None = None,
        seed: int = 0,
        out: PathLike | None = None,
        force: bool = False,
    ) -> Prediction:
        """Forecast each log from its inputs, and its measurements in the first `after` seconds."""
        if after is not None and not 0 <= after < math.inf:
            raise InputError(f"--after {after:g} is not possible. Give seconds from 0 up.")
        given, files = paths(logs), []
        options = reading_options(inputs, ignore, columns, units, noise)
        situation = situate(self._record, given, scene, keyframe, options)
        if out is not None:
            named = [log.name for log in situation.logs]
            files = forecast_files(named, Path(out), force=force, inputs=[*given, *self._files])
        with reproducibly(seed) as rng:
            prediction = predict(situation, after, rng)
        return write_forecasts(prediction, files) if files else prediction

    def plan(
        self,
        log: PathLike,
        *,
        goal: str,
        horizon: float,
        keep: str | None = None,
        min_chance: float = 0.5,
        limits: Mapping[str, tuple[float, float]] | None = None,
        slews: Mapping[str, float] | None = None,
        scene: PathLike | None = None,
        keyframe: str | None = None,
        inputs: Iterable[str] = (),
        ignore: Iterable[str] = (),
        columns: Mapping[str, str] | None = None,
        units: Mapping[str, str] | None = None,
        noise: Mapping[str, float] | None = None,
        seed: int = 0,
        out: PathLike | None = None,
        force: bool = False,
        progress: Callable[[str, float], None] | None = None,
    ) -> Plan:
        """Choose inputs for the `horizon` seconds after the log's last row.

        `goal` must hold at the end, and `keep` throughout. A plan whose chance is below
        `min_chance` is returned, but not written to `out`.
        """
        if not 0 <= min_chance <= 1:
            raise InputError(f"--min-chance {min_chance:g} is no chance. Give one from 0 to 1.")
        request = Request.parse(goal, keep, horizon, limits, slews)
        options = reading_options(inputs, ignore, columns, units, noise)
        self._check_output(out, force, log, scene)
        with reproducibly(seed) as rng:
            situation = situate(self._record, [Path(log)], scene, keyframe, options).latest()
            made = plan(situation, request, self._record.switches, rng, Budget(None, progress))
        if out is not None and made.success >= min_chance:
            write_files(Path(out).parent, {Path(out).name: plan_text(made, situation).encode()})
        return made

    def suggest(
        self,
        log: PathLike,
        *,
        horizon: float,
        goal: str | None = None,
        keep: str | None = None,
        limits: Mapping[str, tuple[float, float]] | None = None,
        slews: Mapping[str, float] | None = None,
        scene: PathLike | None = None,
        keyframe: str | None = None,
        inputs: Iterable[str] = (),
        ignore: Iterable[str] = (),
        columns: Mapping[str, str] | None = None,
        units: Mapping[str, str] | None = None,
        noise: Mapping[str, float] | None = None,
        seed: int = 0,
        out: PathLike | None = None,
        force: bool = False,
        progress: Callable[[str, float], None] | None = None,
    ) -> Suggestion:
        """Choose the most informative inputs for the `horizon` seconds after the log's last row.

        With a `goal`, only what bears on reaching it counts. `keep` must hold throughout.
        """
        request = Request.parse(goal, keep, horizon, limits, slews)
        options = reading_options(inputs, ignore, columns, units, noise)
        self._check_output(out, force, log, scene)
        with reproducibly(seed) as rng:
            situation = situate(self._record, [Path(log)], scene, keyframe, options).latest()
            made = suggest(situation, request, self._record.switches, rng, Budget(None, progress))
        if out is not None:
            write_files(Path(out).parent, {Path(out).name: plan_text(made, situation).encode()})
        return made

    def effects(
        self,
        log: PathLike,
        *,
        over: Mapping[str, tuple[float, float]],
        scene: PathLike | None = None,
        seed: int = 0,
    ) -> Effects:
        """What the log's inputs do from a grid of starts, `over` one or two channels' ranges."""
        options = reading_options((), (), None, None, None)
        with reproducibly(seed) as rng:
            return effects(
                situate(self._record, [Path(log)], scene, None, options).latest(), over, rng
            )

    def track(self, *, watch: Iterable[str] = (), seed: int = 0) -> Tracker:
        """Follow a live episode. `watch` names more of the scene's channels to estimate."""
        with reproducibly(seed) as rng:
            return Tracker(current_belief(self._record), self._record.scene, names(watch), rng)

    def export(
        self,
        out: PathLike,
        *,
        to: str | None = None,
        scene: PathLike | None = None,
        draws: int = 0,
        seed: int = 0,
        force: bool = False,
    ) -> Exported:
        """Write MJCF with the fitted values, and the mechanisms that MJCF can express.

        With `draws`, as many more files hold values that are drawn from the belief.
        With `to`, which is "mujoco", "mjx" or "warp", `out` is a folder with the whole model as
        code for that simulator, and with the draws as a table. `scene` takes the model by names.
        """
        exporter = Exporter.of(self._record, scene, force, self._files)
        if to is None:
            return exporter.mjcf(Path(out), draws, seed)
        return exporter.code(to, Path(out), draws, seed)

    def apply(
        self, model: Any, data: Any, *, draw: int | None = None, scene: PathLike | None = None
    ) -> Applied:
        """Bring what was learned into your own `mujoco.MjModel` and `MjData`, by names.

        `model` gets the best fit, or the values of one `draw` from the belief. Its file, `scene`,
        is needed only for welds and sensed contacts in a scene that is not the model's own.
        """
        return Applied(self._record, model, data, draw, scene)

    def env(
        self,
        reward: "str | Reward",
        *,
        horizon: float,
        rate: float | None = None,
        keep: str | None = None,
        limits: Mapping[str, tuple[float, float]] | None = None,
        start: Mapping[str, float] | None = None,
        watch: Iterable[str] = (),
        scene: PathLike | None = None,
        disturb: bool = False,
        num_envs: int | None = None,
    ) -> "ModelEnv | ModelVectorEnv":
        """A Gymnasium environment with a new draw at each reset. With `num_envs`, a vector of them.

        `reward` is a goal, which gives 1 while it holds, or a function of the channels by name.
        An episode lasts `horizon` seconds, at `rate` actions a second, unless `keep` lapses.
        It begins as a training log did, or at rest with the values of `start`. `watch` has more
        channels for the function. With `disturb`, random forces stand for the model's misfit.
        """
        from unmodeled._api.deploy.model_env import EnvTask, ModelEnv, ModelVectorEnv

        goal = reward if isinstance(reward, str) else None
        task = EnvTask(
            Request.parse(goal, keep, horizon, limits), reward, rate, start, names(watch)
        )
        vector = ModelVectorEnv(
            self._record, scene, task, 1 if num_envs is None else num_envs, disturb
        )
        return ModelEnv(vector) if num_envs is None else vector

    def _check_output(
        self, out: PathLike | None, force: bool, log: PathLike, scene: PathLike | None
    ) -> None:
        if out is not None:
            sources = [*paths(log), *paths(scene or ()), *self._files]
            check_file(Path(out), force=force, inputs=sources)


def load(model: PathLike, *, trust: bool = False) -> Model:
    """Read a folder that `learn` wrote.

    Code that is not your own runs only in a confined process, unless you `trust` it.
    """
    path = Path(model)
    record, report = folder.read_folder(path, trusted=trust), folder.read_report(path)
    return Model(record, lambda: report, folder.own_files(path))
