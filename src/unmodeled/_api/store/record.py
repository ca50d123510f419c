"""All that learning leaves, and its form in belief.json."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from unmodeled._estimate.filtering.smoother import Noise
from unmodeled._estimate.posterior.belief import Belief, ChannelFacts, Estimate, Hypothesis
from unmodeled._estimate.posterior.diagnose import Rival, Unexplained
from unmodeled._estimate.posterior.discrepancy import Discrepancy
from unmodeled._estimate.posterior.envelope import Envelope
from unmodeled._logs.log import Channel, Log
from unmodeled._logs.options import ReadingOptions
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene
from unmodeled._report.findings import Findings, ForecastError
from unmodeled._simulate.system import Stepping, System

FORMAT = 2


@dataclass(frozen=True, eq=False)
class Record:
    """The first hypothesis runs model.py as it now stands, and holds the draws as learned.

    `learned_source` and `guesses` are that file and its declared values at the time of learning.
    `switches` has the keys of the inputs that training showed at only two levels.
    `logs` are those of training, as they were read.
    """

    belief: Belief
    learned_source: str
    guesses: Mapping[str, float]
    scene: Scene
    options: ReadingOptions
    switches: tuple[str, ...]
    findings: Findings
    logs: tuple[Log, ...] = ()

    @property
    def program(self) -> Program:
        return self.belief.hypotheses[0].program

    def systems(self) -> list[System]:
        channels = self.belief.channels
        return [System(self.scene, h.program, channels, h.stepping) for h in self.belief.hypotheses]


def to_json(record: Record, scene_file: str | None) -> dict[str, Any]:
    belief = record.belief
    sources = [record.learned_source, *(h.program.source for h in belief.hypotheses[1:])]
    return {
        "format": FORMAT,
        "scene": scene_file,
        "keyframe": record.scene.keyframe,
        "reading": record.options.to_json(),
        "channels": [asdict(channel) for channel in belief.channels],
        "facts": {key: asdict(facts) for key, facts in belief.facts.items()},
        "switches": list(record.switches),
        "findings": asdict(record.findings),
        "guesses": dict(record.guesses),
        "hypotheses": [
            {
                "weight": float(hypothesis.weight),
                "interval": float(hypothesis.stepping.interval),
                "substeps": hypothesis.stepping.substeps,
                "interpolated": sorted(hypothesis.stepping.interpolated),
                "no_slip": hypothesis.stepping.no_slip,
                "noise": asdict(hypothesis.noise),
                "discrepancy": asdict(hypothesis.discrepancy),
                "source": source,
                "best": {name: float(value) for name, value in hypothesis.best.items()},
                "count": hypothesis.count,
                "draws": {name: values.tolist() for name, values in hypothesis.draws.items()},
            }
            for hypothesis, source in zip(belief.hypotheses, sources, strict=True)
        ],
    }


def migrated(stored: Mapping[str, Any]) -> Mapping[str, Any]:
    """In the present format.

    Format 1 had mechanisms act every `period`, held every input, and gave each channel a random
    walk of variance `drift` a second.
    """
    if stored["format"] == FORMAT:
        return stored
    facts = {key: dict(own) for key, own in stored["facts"].items()}
    walks = {key: own.pop("drift") for key, own in facts.items()}
    plain = {"substeps": 1, "interpolated": [], "no_slip": False, "noise": asdict(Noise())}
    plain["discrepancy"] = asdict(Discrepancy(sensor=walks))
    hypotheses = [{**each, **plain, "interval": each["period"]} for each in stored["hypotheses"]]
    return {**stored, "format": FORMAT, "facts": facts, "hypotheses": hypotheses}


def from_json(
    stored: Mapping[str, Any], program: Program, scene: Scene, load: Callable[[str, str], Program]
) -> Record:
    """`load` makes a program of a rival's source and a file's name.

    Raises LookupError, TypeError, AttributeError or ValueError where `stored` is damaged.
    """
    first, *rivals = stored["hypotheses"]
    hypotheses = [_hypothesis(first, program)]
    hypotheses += [_hypothesis(h, load(str(h["source"]), "belief.json")) for h in rivals]
    channels = tuple(Channel(**channel) for channel in stored["channels"])
    facts = {c.key: ChannelFacts(**_numbers(stored["facts"][c.key])) for c in channels}
    return Record(
        Belief(tuple(hypotheses), channels, facts),
        str(first["source"]),
        _numbers(stored["guesses"]),
        scene,
        ReadingOptions.from_json(stored["reading"]),
        tuple(stored["switches"]),
        _findings(stored["findings"]),
    )


def _hypothesis(stored: Mapping[str, Any], program: Program) -> Hypothesis:
    weight, count = float(stored["weight"]), int(stored["count"])
    smooth, no_slip = frozenset(map(str, stored["interpolated"])), bool(stored["no_slip"])
    stepping = Stepping(float(stored["interval"]), int(stored["substeps"]), smooth, no_slip)
    if not (weight > 0 and count > 0 and stepping.interval > 0 and stepping.substeps > 0):
        raise ValueError("a weight, interval or count is not above 0")
    draws = {name: np.array(values, float) for name, values in stored["draws"].items()}
    for name, values in draws.items():
        if values.shape != (count,) or not np.isfinite(values).all():
            raise ValueError(f"{name} does not have {count} draws")
    noise = Noise(*(_numbers(stored["noise"][part]) for part in ("sensor", "process")))
    best, discrepancy = _numbers(stored["best"]), _discrepancy(stored["discrepancy"])
    return Hypothesis(program, weight, stepping, best, draws, count, noise, discrepancy)


def _discrepancy(stored: Mapping[str, Any]) -> Discrepancy:
    white, coloured, sensor = (_numbers(stored[part]) for part in ("white", "coloured", "sensor"))
    horizons, tested = [*map(float, stored["horizons"])], stored["envelope"]
    factors = {
        key: np.reshape(own, len(horizons)).astype(float).tolist()
        for key, own in stored["factors"].items()
    }
    ranges = {name: (float(low), float(high)) for name, (low, high) in tested["ranges"].items()}
    envelope = Envelope(ranges, _numbers(tested["rates"]))
    return Discrepancy(
        white, coloured, sensor, float(stored["seconds"]), horizons, factors, envelope
    )


def _findings(stored: Mapping[str, Any]) -> Findings:
    return Findings(
        tuple(stored["logs"]),
        bool(stored["has_scene"]),
        {name: Estimate.from_json(estimate) for name, estimate in stored["parameters"].items()},
        _numbers(stored["noise"]),
        {name: ForecastError(**error) for name, error in stored["errors"].items()},
        tuple(Unexplained(**stretch) for stretch in stored["unexplained"]),
        bool(stored["explained"]),
        tuple(stored["warnings"]),
        tuple(Rival(**rival) for rival in stored["rivals"]),
    )


def _numbers(stored: Mapping[str, Any]) -> dict[str, float]:
    return {name: float(value) for name, value in stored.items()}
