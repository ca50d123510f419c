"""What a run's page and video are made from."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from unmodeled._agent.experience import Experience
from unmodeled._api.runs.clips import Truth, clips_of, made_at, rewrites
from unmodeled._api.runs.result import Run
from unmodeled._files import write_files
from unmodeled._report.run_page import Attempt, Revision, run_page
from unmodeled._report.video import video


def run_report(result: Run, record: Mapping[str, Any], experience: Experience, truth: Truth) -> str:
    revisions, since = [], 0
    for version in result.models:
        entry = made_at(result, version.number)
        surprises = [e for e in result.journal if e.kind == "surprise" and e.step > since]
        evidence = tuple(e.text for e in surprises if e.step <= entry.step)
        headline = entry.text.partition("\n")[0] or f"Model {version.number}"
        revisions.append(
            Revision(entry.step, headline, evidence, version.source, version.parameters)
        )
        since = entry.step
    clips = clips_of(result, experience, truth)
    return run_page(
        record, result.model.source, clips, rewrites(result), revisions, _tries(experience)
    )


def write_video(path: Path, result: Run, experience: Experience, truth: Truth) -> None:
    if clips := clips_of(result, experience, truth):
        write_files(path.parent, {path.name: video(clips, rewrites(result), path.suffix)})


def _tries(experience: Experience) -> list[Attempt]:
    """A plan has worked if the goal was reached before another plan was begun."""
    found, promises = [], experience.predictions
    for at, promise in enumerate(promises):
        episode = experience.episodes[promise.episode]
        last = all(later.episode != promise.episode for later in promises[at + 1 :])
        worked = last and any(event.kind == "solved" for event in episode.events)
        found.append(Attempt(promise.step, episode.level.name, promise.chance, worked))
    return found
