"""`export`: a model as MJCF as far as that can express it, or whole, as code for a simulator."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from unmodeled._api.common import PathLike, reproducibly
from unmodeled._api.predict.situation import scene_for
from unmodeled._api.predict.transfer import placed
from unmodeled._api.store.edits import current_belief, edit_warnings
from unmodeled._api.store.record import Record
from unmodeled._errors import InputError
from unmodeled._estimate.budget import Budget
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.forecasting.forecast import forecast, rows_seen
from unmodeled._estimate.posterior.belief import Belief
from unmodeled._export.mjcf import fitted_spec, scene_files
from unmodeled._export.native import edits
from unmodeled._export.native.edit import Edit, Reach
from unmodeled._export.physics import Code
from unmodeled._export.targets import TARGETS, check_scene, refuse_mechanisms
from unmodeled._files import check_file, write_files
from unmodeled._logs.log import Channel
from unmodeled._logs.units import conversion, split_header
from unmodeled._logs.write import as_text
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene
from unmodeled._report.findings import forecast_errors
from unmodeled._simulate.system import System

_MOST_FILES, _MOST_ROWS, _USUAL_DRAWS = 128, 100_000, 100
_MOST_LOGS, _MOST_ROWS_OF_A_LOG, _DRAWS_FORECAST, _LEAST_FRICTION = 3, 1500, 4, 1e-6


@dataclass(frozen=True)
class Exported:
    """`expressed` says what each mechanism became in MJCF, and `left_out` names the others.

    In another scene, `left_out` also has the parameters that found no place.
    """

    files: list[Path]
    expressed: dict[str, str]
    left_out: list[str]
    errors: dict[str, dict[str, float | None]]
    warnings: list[str]

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "files": list(map(str, self.files))}


@dataclass(frozen=True)
class Exporter:
    """`lost` names what has no place in `scene`."""

    record: Record
    scene: Scene
    belief: Belief
    lost: list[str]
    force: bool
    sources: Sequence[Path]

    @classmethod
    def of(
        cls, record: Record, file: PathLike | None, force: bool, own: Sequence[Path]
    ) -> "Exporter":
        if not record.scene.present:
            raise InputError("This model was learned with no scene, so there is no MJCF to write.")
        scene, belief, lost = scene_for(record, file, None), current_belief(record), list[str]()
        if file is not None:
            belief, lost = placed(belief, record.scene, scene)
        return cls(record, scene, belief, lost, force, [*own, *([Path(file)] if file else [])])

    def mjcf(self, out: Path, draws: int, seed: int) -> Exported:
        _check_draws(draws, _MOST_FILES)
        files = [out, *(out.with_stem(f"{out.stem}-{number}") for number in range(1, draws + 1))]
        for file in files:
            check_file(file, force=self.force, inputs=self.sources)
        ranges = {
            c.name: (f.low, f.high) for c in self.belief.channels if (f := self.belief.facts[c.key])
        }
        tested = self.belief.hypotheses[0].discrepancy.envelope.ranges
        reach = Reach.of(self._system(self.scene), {**ranges, **tested})
        with reproducibly(seed) as rng:
            made = [self._native(draw, reach) for draw in (None, *self._picks(draws, rng))]
            (spec, found), names = made[0], self.belief.hypotheses[0].program.summaries
            errors = self._errors(Scene(spec, self.scene.keyframe), rng) if names else {}
        texts = [scene_files(own, file.name) for (own, _), file in zip(made, files, strict=True)]
        self._write(out.parent, {name: text for own in texts for name, text in own.items()})
        expressed = {name: ", ".join(edit.words for edit in own) for name, own in found.items()}
        left_out = [name for name in names if name not in found]
        return Exported(files, expressed, left_out + self.lost, errors, self._warnings())

    def code(self, target: str, out: Path, draws: int, seed: int) -> Exported:
        if target not in TARGETS:
            raise InputError(f"--to {target} is not possible. Give one of {', '.join(TARGETS)}.")
        _check_draws(draws, _MOST_ROWS)
        files = [out / name for name in ("scene.xml", "physics.py", "draws.csv", "replay.py")]
        for file in files:
            check_file(file, force=self.force, inputs=self.sources)
        refuse_mechanisms(system := self._system(self.scene), target)
        assert system.trace
        code, first = Code(system, self.belief), self.belief.hypotheses[0]
        whole = Scene(self.scene.spec_with(*system.trace.added), self.scene.keyframe)
        # A simulator that sizes its constraints in advance must see those that a step may bring.
        rubbing = (name for name in system.trace.effects.changes if name.endswith(".frictionloss"))
        values = {**dict.fromkeys(rubbing, _LEAST_FRICTION), **first.best}
        spec = fitted_spec(whole, values, first.stepping)
        warnings = [*self._warnings(), *check_scene(spec.compile(), target)]
        with reproducibly(seed) as rng:
            drawn = [self.belief.one(draw)[1] for draw in self._picks(draws or _USUAL_DRAWS, rng)]
        csv.writer(table := io.StringIO(), lineterminator="\n").writerows(
            [
                map(as_text, code.best),
                *([own.get(*each) for each in code.best.items()] for own in drawn),
            ]
        )
        texts = code.physics(target), table.getvalue(), code.replay(target, self._spellings)
        written = {file.name: text.encode() for file, text in zip(files[1:], texts, strict=True)}
        self._write(out, scene_files(spec, files[0].name) | written)
        return Exported(files, {}, self.lost, {}, warnings)

    def _system(self, scene: Scene) -> System:
        first = self.belief.hypotheses[0]
        return System(scene, first.program, self.belief.channels, first.stepping)

    def _picks(self, count: int, rng: np.random.Generator) -> list[int]:
        return np.resize(rng.permutation(self.belief.hypotheses[0].count), count).tolist()

    def _warnings(self) -> list[str]:
        lost = f"--scene has no place for {', '.join(self.lost)}. Objects go by their names."
        return edit_warnings(self.record) + [lost] * bool(self.lost)

    def _native(
        self, draw: int | None, reach: Reach
    ) -> tuple[mujoco.MjSpec, dict[str, list[Edit]]]:
        (first, values), system = self.belief.one(draw), self._system(self.scene)
        spec, made = fitted_spec(self.scene, values, first.stepping), {}
        for name in first.program.summaries:
            found, trial = edits(system.only(name), values, reach), spec.copy()
            if found and all(edit.make(trial) for edit in found):
                spec, made[name] = trial, found
        return spec, made

    def _episodes(self, scene: Scene) -> list[Episode]:
        return [
            Episode(scene, log.head(_MOST_ROWS_OF_A_LOG)) for log in self.record.logs[:_MOST_LOGS]
        ]

    def _errors(
        self, exported: Scene, rng: np.random.Generator
    ) -> dict[str, dict[str, float | None]]:
        """Of forecasts of some training logs, which say nothing of another scene."""
        if self.scene is not self.record.scene or not self.record.logs:
            return {}
        first, found = self.belief.hypotheses[0], []
        stepping = replace(first.stepping, substeps=1)
        bare = replace(first, program=Program.from_source(), best={}, draws={}, stepping=stepping)
        for hypothesis, scene in ((first, self.scene), (bare, exported)):
            episodes, belief = self._episodes(scene), replace(self.belief, hypotheses=(hypothesis,))
            seen = [rows_seen(episode, None) for episode in episodes]
            found.append(
                forecast_errors(forecast(belief, episodes, seen, rng, Budget(), _DRAWS_FORECAST))
            )
        return {n: {"model": e.model, "exported": found[1][n].model} for n, e in found[0].items()}

    def _spellings(self, channel: Channel) -> dict[str, float]:
        options = self.record.options
        names = ["time", "t", "timestamp"] if channel.key == "time" else [channel.name]
        if channel.role == "input" and channel.part == "ctrl":
            names += [channel.target, f"{channel.target}.ctrl"]
        folded = [name.casefold() for name in names]
        renamed = (
            h for h, new in options.columns.items() if split_header(new)[0].casefold() in folded
        )
        folded += [split_header(header)[0].casefold() for header in renamed]
        units = (
            u
            for name, u in options.units.items()
            if any(fnmatchcase(n, name.casefold()) for n in folded)
        )
        change = conversion(next(units, channel.unit), channel.unit) if channel.unit else None
        return dict.fromkeys(folded, float(change.scale) if change else 1.0)

    def _write(self, folder: Path, files: Mapping[str, bytes]) -> None:
        """Meshes and textures go first, where the MJCF looks for them."""
        new = {
            n: c
            for n, c in files.items()
            if not (folder / n).is_file() or (folder / n).read_bytes() != c
        }
        for name in new:
            check_file(folder / name, force=self.force, inputs=self.sources)
        for path in (Path(name) for name in new if "/" in name):
            write_files(folder / path.parent, {path.name: new[path.as_posix()]})
        write_files(folder, {name: content for name, content in new.items() if "/" not in name})


def _check_draws(draws: int, most: int) -> None:
    if not 0 <= draws <= most:
        raise InputError(f"--draws {draws} is not possible. Give from 0 to {most:,}.")
