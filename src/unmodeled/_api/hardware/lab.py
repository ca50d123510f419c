"""Ask and tell: the loop of experiment, learning and planning, on hardware that the user drives."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unmodeled._api.common import PathLike, paths
from unmodeled._api.learn.learning import learn
from unmodeled._api.logs.inspection import inspect
from unmodeled._api.logs.reading import open_scene
from unmodeled._api.model import Model, load
from unmodeled._api.plan.planning import plan
from unmodeled._api.plan.request import Request, slews_by_key
from unmodeled._api.plan.suggestion import suggest
from unmodeled._api.predict.situation import situate
from unmodeled._errors import InputError
from unmodeled._estimate.budget import Budget
from unmodeled._files import write_files
from unmodeled._logs.log import Channel
from unmodeled._logs.options import ReadingOptions
from unmodeled._logs.roles import as_input
from unmodeled._logs.write import csv_text
from unmodeled._physics.drives import target_slew
from unmodeled._planning.inputs.control_inputs import ControlInput, slewed
from unmodeled._planning.inputs.user_skill import SkillSchedules, UserSkill
from unmodeled._types import Array

FORMAT, STATE = 1, "lab.json"
_GENTLE, _STEPS_OF_A_PROBE, _ROWS_OF_A_RAMP = (0.3, 0.6), 6, 32
_LIKELY, _MOST_EXPERIMENTS_IN_A_ROW, _ROWS_JUDGED = 0.7, 2, 3

Columns = Mapping[str, ArrayLike]


@dataclass(frozen=True, eq=False)
class Action:
    """Each input holds from one of `time` to the next. With a skill, `arguments` are its own.

    `chance` is that of reaching the goal, or None for an experiment. `repeated` says that this was
    asked for before and never answered, so it may have been run in part.
    """

    number: int
    time: Array
    inputs: dict[str, Array]
    arguments: dict[str, float]
    reason: str
    chance: float | None
    warnings: list[str]
    repeated: bool = False

    def at(self, seconds: float) -> dict[str, float]:
        """The inputs at a time since the action began."""
        row = max(int(np.searchsorted(self.time, seconds + 1e-9)) - 1, 0)
        return {name: float(values[row]) for name, values in self.inputs.items()}


class Lab:
    """Every action starts from `start`, the measurements of the robot at rest, and lasts `horizon`.

    Inputs never leave `limits`, nor change faster than their `slews` a second, which for a joint's
    target is by default the joint's speed limit. All is saved in `folder` as it happens, so a new
    `Lab` on the same folder goes on where the last one stopped. `logs` are earlier recordings to
    begin from.
    """

    def __init__(
        self,
        folder: PathLike,
        *,
        goal: str,
        limits: Mapping[str, tuple[float, float]],
        horizon: float,
        start: Mapping[str, float],
        scene: PathLike | None = None,
        keep: str | None = None,
        slews: Mapping[str, float] | None = None,
        skill: tuple[Callable[..., Mapping[str, Array]], Mapping[str, tuple[float, float]]]
        | None = None,
        logs: Iterable[PathLike] = (),
        seed: int = 0,
    ) -> None:
        for name, (low, high) in limits.items():
            if not -math.inf < low < high < math.inf:
                raise InputError(
                    f"The limits of {name} must be two finite numbers, the lower first."
                )
        if not (limits and start):
            raise InputError("Give the limits of each input, and the measurements at the start.")
        request, world = Request.parse(goal, keep, horizon, limits, slews), open_scene(scene, None)
        inputs = [as_input(name, world.names) for name in limits]
        given = slews_by_key(request.slews, inputs, world)
        slews = {c.name: given.get(c.key, target_slew(world, c)) for c in inputs}
        self._request = replace(request, slews=slews, skill=skill and UserSkill(*skill))
        self._folder, self._scene, self._start, self._seed = Path(folder), scene, dict(start), seed
        self._earlier = paths(logs)
        self._saved: dict[str, Any] = {"format": FORMAT, "told": [], "asked": None, "learned": 0}
        if (self._folder / STATE).is_file():
            self._saved = json.loads((self._folder / STATE).read_bytes())
        if self._saved.get("format") != FORMAT:
            raise InputError(
                f"{self._folder / STATE} is not of format {FORMAT}. Upgrade unmodeled."
            )

    @property
    def done(self) -> bool:
        """Whether the last log met this goal."""
        return any(
            told["met"] == self._request.goal.text
            for told in self._saved["told"][-1:]
            if self._request.goal
        )

    @property
    def model(self) -> Model:
        """Learned from every log so far."""
        logs, out = self._logs, self._folder / "model"
        if self._saved["learned"] == len(logs) and logs:
            return load(out)
        # What explained the earlier logs is refitted first. The search starts afresh if it fails.
        options: dict[str, Any] = {
            "scene": self._scene,
            "inputs": list(self._request.limits),
            "seed": self._seed,
        }
        model = (
            learn(logs, start_from=out, search=False, **options) if self._saved["learned"] else None
        )
        if not model or not model._record.findings.explained:
            model = learn(logs, **options)
        model.save(out, force=True)
        self._save(learned=len(logs))
        return model

    def ask(self) -> Action:
        """The next thing to do. It stands until it is answered, if it keeps to the limits."""
        if asked := self._saved["asked"]:
            inputs, limits = (
                {n: np.array(v) for n, v in asked["inputs"].items()},
                self._request.limits,
            )
            if inputs.keys() == limits.keys() and all(
                (v.clip(*limits[n]) == v).all() for n, v in inputs.items()
            ):
                return Action(
                    **{**asked, "time": np.array(asked["time"]), "inputs": inputs, "repeated": True}
                )
        number = len(self._saved["told"]) + 1
        rng = np.random.default_rng([self._seed, number])
        action = (
            self._chosen(number, rng)
            if len(self._logs) >= len(_GENTLE)
            else self._probe(number, rng)
        )
        listed = {name: values.tolist() for name, values in action.inputs.items()}
        self._save(asked={**vars(action), "time": action.time.tolist(), "inputs": listed})
        return action

    def tell(self, observed: Columns) -> None:
        """What was measured, as columns with `time` in seconds from the action's start.

        An input that is left out is taken to have been as it was asked for.
        """
        if not self._saved["asked"]:
            raise InputError("There is nothing to answer. Call ask() first.")
        action, columns = self.ask(), {name: np.asarray(v, float) for name, v in observed.items()}
        time = columns.pop("time", np.zeros(0))
        if (
            time.ndim != 1
            or len(time) < _ROWS_JUDGED
            or any(v.shape != time.shape for v in columns.values())
        ):
            raise InputError(
                f"Give `time` and each channel as {_ROWS_JUDGED} or more numbers, equally many."
            )
        asked = {name: np.array([action.at(t)[name] for t in time]) for name in action.inputs}
        name = f"log-{action.number:03}.csv"
        write_files(self._folder, {name: csv_text(time, asked | columns).encode()})
        inspect(self._folder / name, scene=self._scene, inputs=list(action.inputs))
        told = {
            "log": name,
            "chance": action.chance,
            "met": self._met(self._folder / name, asked | columns),
        }
        self._save(told=[*self._saved["told"], told], asked=None)

    def run(
        self,
        robot: Callable[[Action], Columns],
        *,
        confirm: Callable[[Action], bool] | None = None,
        most: int = 12,
    ) -> bool:
        """Ask and tell until the goal is met, `confirm` says no, or `most` actions are made."""
        while not self.done and len(self._saved["told"]) < most:
            action = self.ask()
            if confirm and not confirm(action):
                break
            self.tell(robot(action))
        return self.done

    @property
    def _logs(self) -> list[Path]:
        return [*self._earlier, *(self._folder / told["log"] for told in self._saved["told"])]

    def _probe(self, number: int, rng: np.random.Generator) -> Action:
        """With no model yet, nothing can vouch for `keep`, so the first moves are small."""
        request, share = self._request, _GENTLE[len(self._logs)]
        arguments: Mapping[str, float] = {}
        levers = [
            ControlInput(
                Channel(name, "input"), self._rest(name), low, high, slew=request.slews[name]
            )
            for name, (low, high) in request.limits.items()
        ]
        if request.skill:
            space = SkillSchedules(levers, request.horizon, request.skill)
            made = space.schedule(share * rng.uniform(0.7, 1.3, space.size))
            time, inputs, arguments = (
                made.time,
                dict(zip(request.limits, made.values.T, strict=True)),
                made.arguments,
            )
        else:
            time, inputs = np.linspace(0, request.horizon, _STEPS_OF_A_PROBE + 1), {}
            for name, (low, high) in request.limits.items():
                levels = rng.permutation(np.linspace(low, high, _STEPS_OF_A_PROBE))
                inputs[name] = self._rest(name) + share * (
                    np.append(levels, levels[-1]) - self._rest(name)
                )
            if np.isfinite([each.slew for each in levers]).any():
                rows = np.arange(_STEPS_OF_A_PROBE * _ROWS_OF_A_RAMP + 1) // _ROWS_OF_A_RAMP
                time = np.linspace(0, request.horizon, len(rows))
                ramps = slewed(time, np.column_stack([*inputs.values()])[rows], levers)
                inputs = dict(zip(inputs, ramps.T, strict=True))
        warnings = ["There is no model yet, so `keep` is not checked."] * bool(request.keep)
        return Action(
            number, time, inputs, dict(arguments), "to see what the inputs do", None, warnings
        )

    def _chosen(self, number: int, rng: np.random.Generator) -> Action:
        record, rest = self.model._record, {name: self._rest(name) for name in self._request.limits}
        time = np.arange(-7, 1) * record.belief.hypotheses[0].stepping.interval
        columns = {name: np.full(len(time), value) for name, value in (rest | self._start).items()}
        write_files(self._folder, {"start.csv": csv_text(time, columns).encode()})
        situation = situate(record, [self._folder / "start.csv"], None, None, ReadingOptions())
        best = plan(situation, self._request, (), rng, Budget())
        recent = [
            told["chance"]
            for told in self._saved["told"][len(_GENTLE) :][-_MOST_EXPERIMENTS_IN_A_ROW:]
        ]
        overdue = recent == [None] * _MOST_EXPERIMENTS_IN_A_ROW and not self._request.keep
        if best.success >= _LIKELY or overdue:
            return Action(
                number,
                best.time,
                best.inputs,
                best.arguments,
                "to reach the goal",
                best.success,
                best.warnings,
            )
        trial = suggest(situation, self._request, (), rng, Budget())
        reason = f"to learn {', '.join(trial.teaches) or 'more'}"
        return Action(
            number, trial.time, trial.inputs, trial.arguments, reason, None, trial.warnings
        )

    def _rest(self, name: str) -> float:
        return float(np.clip(self._start.get(name, 0), *self._request.limits[name]))

    def _met(self, log: Path, columns: Mapping[str, Array]) -> str:
        """The goal's text, if the log met it. What the log lacks comes from the model's tracker."""
        goal, keep = self._request.goal, self._request.keep
        assert goal
        if keep and set(keep.names) <= columns.keys() and not keep.holds(columns).all():
            return ""
        ends = {name: _last(columns[name]) for name in goal.names if name in columns}
        if unseen := [name for name in goal.names if name not in ends]:
            if not self._saved["learned"]:
                return ""
            tracker, table = (
                load(self._folder / "model").track(watch=unseen),
                np.genfromtxt(log, delimiter=",", skip_header=1),
            )
            for time, *row in table.tolist():
                state = tracker.update(time, dict(zip(columns, row, strict=True)))
            ends |= {name: state[name].median for name in unseen}
        return goal.text if goal.holds({name: np.array(end) for name, end in ends.items()}) else ""

    def _save(self, **changes: Any) -> None:
        write_files(self._folder, {STATE: json.dumps(self._saved | changes).encode()})
        self._saved |= changes


def _last(values: Array) -> float:
    """Where a line through the last few measurements ends."""
    recent = values[np.isfinite(values)][-_ROWS_JUDGED:]
    if len(recent) < _ROWS_JUDGED:
        return math.nan
    return float(np.polyfit(np.arange(1 - _ROWS_JUDGED, 1), recent, 1)[1])
