"""The tracked channels, in groups that are explained together."""

from dataclasses import replace

from unmodeled._discovery.grammar.shapes import Shape
from unmodeled._discovery.vocabulary.bodies import body_slots, parameter_slots
from unmodeled._discovery.vocabulary.joints import command_slots, joint_slots
from unmodeled._discovery.vocabulary.readings import leak_slots, reading_topics
from unmodeled._discovery.vocabulary.slot import Topic
from unmodeled._discovery.vocabulary.survey import Survey


def find_topics(survey: Survey, custom: tuple[type[Shape], ...] = ()) -> list[Topic]:
    found = list(reading_topics(survey))
    if moves := tuple(i for i, c in enumerate(survey.channels) if c.role != "reading"):
        slots = (*body_slots(survey), *joint_slots(survey), *command_slots(survey))
        found.insert(
            0,
            Topic(
                "",
                moves,
                (*slots, *parameter_slots(survey, slots), *leak_slots(survey, moves)),
                moves=True,
            ),
        )
    return [
        replace(topic, slots=tuple(replace(s, custom=custom) for s in topic.slots))
        for topic in found
    ]
