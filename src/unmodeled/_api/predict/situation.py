"""A model set to work on new logs, perhaps in another scene."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from unmodeled._api.common import PathLike
from unmodeled._api.logs.reading import as_driven, overlaid
from unmodeled._api.logs.unit_checks import refuse_misreadings
from unmodeled._api.predict.transfer import in_scene, left_behind, transferred
from unmodeled._api.store.edits import current_belief, edit_warnings
from unmodeled._api.store.record import Record
from unmodeled._errors import InputError
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.posterior.belief import Belief, ChannelFacts
from unmodeled._logs.jitter import are_steady
from unmodeled._logs.log import Channel, Log
from unmodeled._logs.options import ReadingOptions
from unmodeled._logs.read import Study, read_logs
from unmodeled._physics.scene import Scene
from unmodeled._simulate.check import check_program
from unmodeled._simulate.system import System


@dataclass(frozen=True)
class Situation:
    """`episodes` are `logs`, with an empty column for each measured channel that they lack."""

    belief: Belief
    scene: Scene
    options: ReadingOptions
    logs: tuple[Log, ...]
    episodes: tuple[Episode, ...]
    warnings: tuple[str, ...]

    def latest(self) -> "Situation":
        """With only the last episode of a file that has several."""
        return replace(self, logs=self.logs[-1:], episodes=self.episodes[-1:])


def situate(
    record: Record,
    logs: Sequence[Path],
    scene_file: PathLike | None,
    keyframe: str | None,
    options: ReadingOptions,
) -> Situation:
    scene, belief = scene_for(record, scene_file, keyframe), current_belief(record)
    if scene_file is not None:
        belief = transferred(belief, record.scene, scene)
    options = overlaid(record.options, options)
    study = read_logs(logs, scene.names, options, belief.channels)
    refuse_misreadings(study, scene)
    belief = _with_noise(belief, study)
    channels = belief.channels_with(study.channels)
    systems = [System(scene, h.program, channels, h.stepping) for h in belief.hypotheses]
    for system in systems:
        check_program(system, strict=False)
    known = [c for c in belief.channels if c.role != "input" and in_scene(c, scene)]
    steady = are_steady(record.logs)
    episodes = tuple(Episode(scene, _padded(log, known), steady=steady) for log in study.logs)
    for episode in episodes:
        if not episode.channels:
            raise InputError(
                f"{episode.log.name} measures nothing in this scene, which has none of the "
                "model's own channels either. Name the columns after this scene's objects, or "
                "rename them with --column 'HEADER=CHANNEL'."
            )
    lost = [] if scene_file is None else left_behind(belief, record.scene, systems[0])
    warnings = (*edit_warnings(record), *lost, *study.warnings)
    return Situation(belief, scene, options, study.logs, episodes, warnings)


def scene_for(record: Record, file: PathLike | None, keyframe: str | None) -> Scene:
    own = record.scene
    if not own.present and (file is not None or keyframe):
        raise InputError(
            "This model was learned with no scene, so --scene and --keyframe do not apply to it. "
            "Remove them, or learn again with --scene."
        )
    if file is None:
        return _at_keyframe(own, keyframe) if keyframe else own
    scene = Scene.load(str(file), keyframe or "")
    keyframes = [scene.model.key(i).name for i in range(scene.model.nkey)]
    inherits = not keyframe and own.keyframe and own.keyframe in keyframes
    scene = Scene.load(str(file), own.keyframe) if inherits else scene
    return as_driven(scene, record.options)


def _at_keyframe(scene: Scene, keyframe: str) -> Scene:
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, scene.save(Path(scratch)))
        try:
            return Scene.load(copy, keyframe)
        except InputError as error:
            raise InputError(str(error).replace(str(copy), "--keyframe")) from None


def _with_noise(belief: Belief, study: Study) -> Belief:
    """The belief, with the noise that the user gives for these logs."""
    noisy = [channel for channel in study.channels if channel.key in study.noise]
    facts = {
        c.key: replace(belief.facts_for(c) or ChannelFacts(0, 0), noise=study.noise[c.key])
        for c in noisy
    }
    return replace(belief, channels=belief.channels_with(noisy), facts={**belief.facts, **facts})


def _padded(log: Log, channels: Sequence[Channel]) -> Log:
    present = {channel.key for channel in log.channels}
    lacking = [channel for channel in channels if channel.key not in present]
    empty = np.full((len(log.time), len(lacking)), np.nan)
    return replace(log, channels=(*log.channels, *lacking), values=np.hstack([log.values, empty]))
