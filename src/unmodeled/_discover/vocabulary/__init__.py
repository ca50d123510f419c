"""Where terms may act in some logs, and what each may be made of."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from unmodeled._discover.codegen.identifiers import listed, literal
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.grammar.structure import Effect, Port
from unmodeled._discover.scoring.samples import Samples
from unmodeled._discover.vocabulary.bodies import of_bodies
from unmodeled._discover.vocabulary.joints import of_commands, of_joints
from unmodeled._discover.vocabulary.position_readings import of_placed_bodies
from unmodeled._discover.vocabulary.readings import of_readings, of_sensors
from unmodeled._discover.vocabulary.sites import of_sites
from unmodeled._discover.vocabulary.survey import Survey
from unmodeled._logs.log import Channel


class Vocabulary(Survey):
    @cached_property
    def slots(self) -> list[Slot]:
        kinds = (
            of_bodies,
            of_sites,
            of_joints,
            of_commands,
            of_readings,
            of_placed_bodies,
            of_sensors,
        )
        prompt = {"commands": "report", "sensors": "command"}.get(self.data.late)
        found = (slot for kind in kinds for slot in kind(self))
        return [replace(s, prompt=s.prompt or s.effect.kind == prompt) for s in found]

    def report_of(self, channel: Channel) -> Effect:
        port = Port("report", literal(channel.key))
        return next(slot.effect for slot in self.slots if slot.effect.ports[0][0] == port)

    @property
    def sensors(self) -> list[Effect]:
        """Effects that between them report every channel that can be late."""
        found = []
        for group in filter(None, self.sensor_groups()):
            words = f"of {listed([c.name for c in group])}"
            found += [
                s.effect
                for s in self.slots
                if s.effect.kind == "report" and s.effect.words == words
            ]
        return found

    @classmethod
    def accelerations(cls, samples: Samples, orders: Mapping[str, int]) -> list[Effect]:
        slots = cls(samples, orders).slots if 2 in orders.values() else []
        return [slot.effect for slot in slots if slot.effect.kind == "acceleration"]
