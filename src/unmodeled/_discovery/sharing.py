"""One law for all readings of a kind, and flows between them, once each has laws of its own."""

from collections.abc import Sequence

from unmodeled._discovery.beam import Beam
from unmodeled._discovery.grammar.effects import Transfer
from unmodeled._discovery.grammar.subjects import Kin
from unmodeled._discovery.grammar.term import Sketch
from unmodeled._discovery.judge import Judge
from unmodeled._discovery.regression import Regression
from unmodeled._discovery.vocabulary.readings import kin_topics
from unmodeled._discovery.vocabulary.slot import Topic
from unmodeled._discovery.vocabulary.survey import Survey

_WORK, _CLOSE = 4.0, 3.0


def share_laws(judge: Judge, survey: Survey, topics: Sequence[Topic]) -> None:
    """Far from the noise, each reading's forms are too doubtful to be told alike."""
    budget = judge.setup.budget
    if judge.best.fit.misfit.beyond_noise > _CLOSE:
        return
    for topic, names in kin_topics(survey, topics):
        rest = judge.best.sketches
        apart = [rest.pop(name) for name in names if name in rest]
        budget.allow(2 * _WORK)
        if not apart or budget.exhausted:
            continue
        terms = tuple(term for sketch in apart for term in sketch.laws)
        known = Sketch(terms, {p: v for sketch in apart for p, v in sketch.settings.items()})
        beam = Beam(Regression(survey.tracked, topic.channels, {}, {}, budget), topic, known)
        beam.search(_WORK)
        shared = [s for s in (beam.favourite, *beam.shortlist()) if _shares(s)]
        if judge.hear_all([{**rest, topic.name: sketch} for sketch in shared], most=3):
            others = beam.edits(judge.best.sketches[topic.name], [judge.best.laws])
            judge.hear_all([{**rest, topic.name: sketch} for sketch in others], most=3)


def _shares(sketch: Sketch) -> bool:
    return any(isinstance(part, Kin | Transfer) for term in sketch.laws for part in term.parts)
