"""`learn`: from a scene and logs to a model."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from unmodeled._api.common import PathLike, Paths, check_seconds, check_seed, names, paths
from unmodeled._api.learn.fitting import CHECKED, LearningInputs, fit
from unmodeled._api.learn.llm_study import study
from unmodeled._api.learn.training_data import stepping_wishes
from unmodeled._api.logs.parameters import by_name
from unmodeled._api.logs.reading import open_scene, overlaid, read_study, study_options
from unmodeled._api.logs.study_file import with_study
from unmodeled._api.model import Model
from unmodeled._api.store import folder
from unmodeled._api.store.edits import current_belief
from unmodeled._discover.method import Method
from unmodeled._errors import InputError
from unmodeled._estimate.budget import Budget
from unmodeled._llm.provider import provider_of
from unmodeled._physics.program import Program
from unmodeled._physics.servos import servo_gains


@runtime_checkable
class Warner(Protocol):
    """A listener to progress that also hears how the logs were read, before the long work."""

    def warn(self, warnings: Sequence[str]) -> None: ...


def learn(
    logs: Paths,
    *,
    scene: PathLike | None = None,
    keyframe: str | None = None,
    inputs: Iterable[str] = (),
    ignore: Iterable[str] = (),
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    noise: Mapping[str, float] | None = None,
    fps: float | None = None,
    scale: float | None = None,
    origin: Sequence[float] | None = None,
    up: str | None = None,
    quaternions: str | None = None,
    pd: Mapping[str, Sequence[float]] | None = None,
    interpolate: Iterable[str] = (),
    hold: Iterable[str] = (),
    substeps: int | None = None,
    delay: str | None = None,
    start_from: PathLike | None = None,
    trust: bool = False,
    search: bool = True,
    fix: Mapping[str, float | None] | Iterable[str] = (),
    free: Iterable[str] = (),
    priors: Mapping[str, Sequence[float]] | None = None,
    llm: str | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    budget: float | None = None,
    effort: float = 1.0,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
    progress: Callable[[str, float], None] | None = None,
) -> Model:
    """Find the physics that `scene` lacks, and infer its parameters and the engine's own.

    `start_from` is a model file, or a model folder to bring up to date with these logs.
    With `trust`, such a folder's code runs with your rights, though it is not known to be yours.
    `interpolate`, `hold` and `substeps` settle what the evidence would: how inputs go between
    their rows, and into how many steps a scene's timestep, or with no scene a row, is cut.
    `delay` says what is late, if anything is: "commands" or "sensors".
    `fix` holds parameters still, at a given value or at their own. `budget` is in seconds.
    `effort` scales the work that is allowed instead, and so gives one result on any machine.
    Names in `fix`, `free` and `priors` may be patterns, such as "joint.*.armature".
    `priors` has, for some parameters, a range that holds the value nine times in ten.
    With `llm`, a language model writes the model, within `max_tokens` and `max_cost` dollars.
    `progress` is called with the present stage and the share of the work that is done.
    """
    check_seconds("--budget", budget)
    check_seed(seed)
    if not 0 < effort < math.inf or (budget is not None and effort != 1):
        raise InputError("--effort needs a number above 0, and cannot be given with --budget.")
    given: dict[str, Any] = {
        "scene": scene,
        "keyframe": keyframe,
        "columns": columns,
        "units": units,
    }
    given |= {"inputs": names(inputs), "ignore": names(ignore), "noise": noise, "pd": pd}
    given |= {"fps": fps, "scale": scale, "origin": origin, "up": up, "quaternions": quaternions}
    given["fix"] = dict(fix) if isinstance(fix, Mapping) else dict.fromkeys(names(fix))
    given |= {"free": names(free), "priors": priors or {}, "start_from": start_from}
    given |= {"interpolate": names(interpolate), "hold": names(hold), "substeps": substeps}
    given["delay"] = delay
    files, given = with_study(paths(logs), given)
    scene, keyframe, start_from = given["scene"], given["keyframe"], given["start_from"]
    allowance = Budget(budget, progress, effort)
    provider = provider_of(llm, max_tokens, max_cost)
    if out is not None:
        folder.check_destination(Path(out), force=force, logs=files)
    options = study_options(given)
    start = None if start_from is None else Path(start_from)
    earlier = folder.read_folder(start, trusted=trust) if start and start.is_dir() else None
    world = earlier.scene if earlier and not (scene or keyframe) else open_scene(scene, keyframe)
    if earlier:
        options, begun = overlaid(earlier.options, options), earlier.program
    else:
        begun = Program.load(start) if start else Program.from_source()
    read, world, options = read_study(files, world, options)
    if isinstance(progress, Warner):
        progress.warn(read.warnings)
    fixed, freed, ranges = by_name(world, begun, given["fix"], given["free"], given["priors"])
    typed = [name for name in servo_gains(world, options.pd) if name not in {*freed, *ranges}]
    method = Method(
        begun,
        search,
        dict.fromkeys(typed) | fixed,
        freed,
        current_belief(earlier).hypotheses[0].best if earlier else {},
        wary=True,
        priors=ranges,
        stepping=earlier.belief.hypotheses[0].stepping if earlier else None,
        wishes=stepping_wishes(options, read.channels, world),
    )
    files += [Path(path) for path in (scene, None if earlier else start) if path is not None]
    if provider:
        done = study(provider, LearningInputs(read, world, options), method, seed, budget, progress)
        model = Model(done.record, lambda: done.report, files, done.usage, done.transcript)
    else:
        model = Model(
            *fit(
                LearningInputs(read, world, options), method, seed, allowance, restate=bool(earlier)
            ),
            files,
            given=begun.summaries,
        )
    if out is not None:
        if progress:
            progress("writing the report", CHECKED)
        model.save(out, force=force)
    return model
