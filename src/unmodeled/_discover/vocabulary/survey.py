"""What some logs show: their objects, and the signals of those."""

from collections.abc import Iterator, Mapping, Sequence

import mujoco
import numpy as np

from unmodeled._discover.codegen.identifiers import identifier, literal, number, product_of_units
from unmodeled._discover.from_rest.tether import AIM
from unmodeled._discover.grammar import geometry as g
from unmodeled._discover.grammar.expression import Expression, Signal, Subject
from unmodeled._discover.scoring.samples import Samples
from unmodeled._estimate.episodes.tracks import HELD
from unmodeled._logs.log import EULER, QUATERNION, Channel
from unmodeled._physics.catalogue import joint_units
from unmodeled._types import Array

_PLACES, _MOST_SITES, MOST_NEIGHBOURS = 12, 6, 4
# Motion along an axis counts if it is this share of that along any.
_MOVES = 0.04
# What points sideways may act on the ground at some way ahead, as a spout or a lamp does.
_SIDEWAYS, _SHARES_AHEAD = 0.9, np.linspace(0.02, 0.98, 9)
OF_A_MARKER = 8.0
"""In nats. Things are put down in few places, and a coordinate or a heading would mark any one."""
_BY_A_SITE, _LEVEL = 0.2, 0.01
"""In metres, and the most that a level axis may rise."""
_PARKED = 50.0
"""In metres."""
_BOX = int(mujoco.mjtGeom.mjGEOM_BOX)
_AREAS = _BOX, int(mujoco.mjtGeom.mjGEOM_CYLINDER)
_RESERVED = {
    "sim",
    "joint",
    "self",
    "np",
    "vector",
    "unit",
    "norm",
    "dot",
    "cross",
    "distance",
    "product",
    "each",
    "combinations",
}
_PARTS = {
    "pos": ("m", "position", True),
    "vel": ("m/s", "velocity", True),
    "spin": ("rad/s", "velocity", True),
    **dict.fromkeys(("x_axis", "y_axis", "axis"), ("", "", True)),
    **dict.fromkeys("xyz", ("m", "position", False)),
    "speed": ("m/s", "velocity", False),
    "mass": ("kg", "mass", False),
}


def hidden_rate(channel: Channel) -> Expression:
    """That of a reading of the second order."""
    unit = product_of_units([channel.unit], ["s"])
    return Signal(
        f"self.{identifier(channel.name)}_rate",
        f"{identifier(channel.name)}_rate",
        unit,
        "velocity",
    )()


class Survey:
    """It names only what all the scenes have, and bodies by their kinds."""

    def __init__(self, samples: Samples, orders: Mapping[str, int]) -> None:
        self.samples, self.orders, observer = samples, orders, samples.observer
        self.data, self.sections, self.scenes = (
            observer.data,
            observer.sections,
            observer.data.scenes,
        )
        self._names: dict[str, str] = {}
        self.model = self.scenes[0].model
        inputs = [c for c in self.data.channels if c.role == "input"]
        owners = {c: c.key.rpartition(".")[0] for c in inputs}
        mocap = {name: None for s in self.scenes if s.names for name in s.names.mocap}
        self.placed = [name for name in mocap if name.casefold() in owners.values()]
        """The bodies that inputs place, in some scene. Those inputs are no signals of their own."""
        self.handled = any(c.key.endswith(HELD) for c in inputs)
        """Measured poses then drive bodies, so the sensors are taken at their word."""
        taken = {name.casefold() for name in self.placed}
        self.placed = [name for name in self.placed if not self._is_parked(name)]
        inputs = [c for c in inputs if owners[c] not in taken and not c.key.endswith(HELD)]
        given = {c: self._input(c.name, c.unit) for c in inputs if AIM not in c.name}
        self.inputs = {c: x for c, x in given.items() if np.ptp(samples.of(x))}
        self.free_inputs = [x for c, x in self.inputs.items() if not c.source]
        self.time = Signal("sim.time", "t", "s", "time", price=4.5)()
        self.readings = {c: self.reading(c) for c in self.data.measured if c.role == "reading"}
        self.varying = {c: x for c, x in self.readings.items() if c not in self.data.constant}
        """The estimated start of any other differs by log, so a law could tell the logs by it."""
        self.given = [*self.free_inputs, *self.varying.values(), self.time]

    @property
    def fixed_kinds(self) -> list[str]:
        """Those of the bodies that stand still or are placed."""
        scene = self.scenes[0]
        solid = np.unique(
            self.model.geom_bodyid[(self.model.geom_contype | self.model.geom_conaffinity) > 0]
        )
        still = (body for body in solid.tolist() if body and not scene.moving[body])
        there = (body for body in still if not self._is_parked(self.model.body(body).name))
        return list(dict.fromkeys(map(scene.kind, there)))[:MOST_NEIGHBOURS]

    def _is_parked(self, body: str) -> bool:
        """Far from all others. Such a body stands in for the hand, and other scenes lack it."""
        if not (self.handled and self.in_every_scene(body)):
            return False
        places = self.scenes[0].start.xpos
        gaps = np.linalg.norm(places - places[self.model.body(body).id], axis=1)
        return bool(np.sort(gaps)[1] > _PARKED)

    def in_every_scene(self, body: str) -> bool:
        return all(scene.names and body in scene.names.bodies for scene in self.scenes)

    def kind_of(self, body: str) -> str:
        scene = next(s for s in self.scenes if s.names and body in s.names.bodies)
        return scene.kind(scene.model.body(body).id)

    def landmarks(self, besides: Sequence[str] = ()) -> list[Subject]:
        """The sites, and the bodies that are placed."""
        placed = [n for n in self.placed if n not in besides and self.in_every_scene(n)]
        alone = [n for n in placed if all(len(s.bodies(self.kind_of(n))) == 1 for s in self.scenes)]
        return [*self.sites(), *(self.one("body", name) for name in alone[:MOST_NEIGHBOURS])]

    def may_part(self, a: str, b: str) -> bool:
        """Whether bodies of two kinds belong to different machines."""
        return any(
            len({*s.model.body_rootid[[*s.bodies(a), *s.bodies(b)]]}) > 1 for s in self.scenes
        )

    def variable(self, wanted: str, code: str) -> str:
        """A variable of its own for each piece of code."""
        if code not in self._names:
            name = identifier(wanted)
            while name in _RESERVED or name in self._names.values():
                name += "_"
            self._names[code] = name
        return self._names[code]

    def one(self, what: str, name: str) -> Subject:
        code = f"sim.{what}({literal(name)})"
        if what == "body" and name in self.placed and (kind := self.kind_of(name)) != name:
            # The only one of its kind may go by another name in the next scene.
            alone = all(len(scene.bodies(kind)) == 1 for scene in self.scenes)
            code = f"sim.bodies({literal(kind)})[0]" if alone else code
        return Subject((self.variable(name, code),), code, name)

    def each(self, kind: str) -> Subject:
        code = f"sim.bodies({literal(kind)})"
        return Subject((self.variable(kind, code),), code, f"each {kind}", loops=True)

    def pairs(self, a: str, b: str) -> Subject:
        first, second = self.each(a), self.each(b)
        if a == b:
            return Subject(
                (*first.names, "other"),
                f"combinations({first.code}, 2)",
                f"each {a} and each other",
                True,
            )
        words = f"each {a} and each {b}"
        return Subject(
            first.names + second.names, f"product({first.code}, {second.code})", words, True
        )

    @staticmethod
    def _input(name: str, unit: str) -> Expression:
        return Signal(
            f"sim.input({literal(name)})",
            identifier(name.removesuffix(".ctrl")).rstrip("_"),
            unit,
            "input",
        )()

    @staticmethod
    def part(subject: Subject, attribute: str, index: int = 0, **options: object) -> Expression:
        """Of a body or a site."""
        unit, quantity, vector = _PARTS[attribute]
        code = f"{subject.names[index]}.{attribute}"
        return Signal(code, code, unit, quantity, (subject,), vector, **options)()  # type: ignore[arg-type]

    def reading(
        self, channel: Channel, attribute: str = "value", *, arrived: bool = False
    ) -> Expression:
        subject = self.one("reading", channel.name)
        name = subject.names[0] + "_at_start" * (attribute == "start")
        return Signal(
            f"{subject.names[0]}.{attribute}",
            name,
            channel.unit,
            "reading",
            (subject,),
            arrived=arrived,
        )()

    @property
    def moving_bodies(self) -> dict[str, list[str]]:
        """By kind, those whose motion is estimated."""
        kinds: dict[str, list[str]] = {}
        for section in self.sections:
            scene, active = section.system.scene, section.coordinates.active
            for body in np.unique(scene.model.dof_bodyid[active[active < scene.model.nv]]).tolist():
                names = kinds.setdefault(scene.kind(body), [])
                names += [name] if (name := scene.model.body(body).name) not in names else []
        return kinds

    def roaming(self) -> dict[str, list[str]]:
        """Those that are best described by where they are, and not by one joint."""
        loose = {
            scene.model.body(body).name
            for scene in self.scenes
            for body in range(scene.model.nbody)
            if scene.free_joint(body) is not None or self._slides(scene.model, body) > 1
        }
        posed = {c.target for c in self.data.measured if c.source == "body" and c.role == "pose"}
        loose |= {name for name in posed if self._dofs_above(name) > 1}
        found = {k: [n for n in names if n in loose] for k, names in self.moving_bodies.items()}
        return {kind: names for kind, names in found.items() if names}

    @staticmethod
    def _slides(model: mujoco.MjModel, body: int) -> int:
        joints = model.jnt_type[model.jnt_bodyid == body] == mujoco.mjtJoint.mjJNT_SLIDE
        return int(joints.sum()) + (
            Survey._slides(model, model.body_parentid[body]) if body and joints.any() else 0
        )

    def _dofs_above(self, name: str) -> int:
        model = next(s.model for s in self.scenes if s.names and name in s.names.bodies)
        return int((model.body_rootid[model.dof_bodyid] == model.body(name).rootid[0]).sum())

    def sites(self) -> list[Subject]:
        scene, models = self.scenes[0], [scene.model for scene in self.scenes]
        fixed = [
            self.model.site(i).name
            for i in np.flatnonzero(~scene.origin.moving[self.model.site_bodyid])
        ]
        shared = (
            n
            for n in fixed
            if all(mujoco.mj_name2id(m, mujoco.mjtObj.mjOBJ_SITE, n) >= 0 for m in models)
        )
        return [self.one("site", name) for name in shared][:_MOST_SITES]

    def axes(self, vector: Expression) -> list[int]:
        """Those along which it varies."""
        spans = self.samples.of(vector)[:, 0].std(axis=1)
        pairs = zip(self.data.measured, self.data.noise, strict=True)
        noise = min((sigma for c, sigma in pairs if c.role == "pose" and c.unit == "m"), default=0)
        return np.flatnonzero(
            spans > max(_MOVES * spans.max(), min(noise, spans.max() / 2), 1e-9)
        ).tolist()

    def guessed_places(self, position: Expression, axes: Sequence[int]) -> list[Expression]:
        """Spread over where it has been, each as far as can be from those before.

        One by a site may go with that, where sites are moved or an arm's next task may move them.
        """
        points = self.samples.of(position)[:, 0].T
        known = tuple(
            None if i in axes else round(float(np.median(points[:, i])), 3) for i in range(3)
        )
        size = float(f"{points.std(axis=0).max():.1g}")
        form, found = g.unknown_vector("place", "m", size, known), []
        for centre in _centres(points, _PLACES) if len(axes) > 1 else ():
            site = self._nearest_site(centre) if known[2] is not None else None
            moves = site and np.ptp(self.samples.of(self.part(site, "pos")), axis=-1).any()
            if site and (moves or self.handled):
                found.append(self._beside(site, centre, known[2] or 0))
            if moves or not (site and self.handled):
                found.append(form(at=centre[list(axes)]))
        return found

    def _first(self, site: Subject, attribute: str) -> Array:
        return self.samples.of(self.part(site, attribute))[:, 0, 0]

    def _nearest_site(self, point: Array) -> Subject | None:
        gaps = {s: np.linalg.norm((self._first(s, "pos") - point)[:2]) for s in self.sites()}
        return min((s for s in gaps if gaps[s] < _BY_A_SITE), key=gaps.__getitem__, default=None)

    def _beside(self, site: Subject, point: Array, height: float) -> Expression:
        name = min(("x_axis", "y_axis", "axis"), key=lambda name: abs(self._first(site, name)[2]))
        name = "axis" if abs(self._first(site, "axis")[2]) < _LEVEL else name
        (x, y, _), (a, b, _) = point - self._first(site, "pos"), self._first(site, name)
        code = f"vector({site.names[0]}.x, {site.names[0]}.y, {number(height)})"
        frame = Signal(code, code, "m", "position", (site,), True, 0.5)()
        return g.BESIDE(frame, self.part(site, name, price=0), at=[a * x + b * y, a * y - b * x])

    def whereabouts(
        self, subject: Subject, names: Sequence[str]
    ) -> tuple[list[Expression], list[Expression]]:
        """Signals of some bodies' places and speeds, and their distances to guessed places."""
        position = self.part(subject, "pos", price=0)
        axes = self.axes(position)
        signals = [self.part(subject, "speed")]
        if self.handled and {*names} <= {*self.placed}:  # To be put down is no slide.
            (it,) = subject.names
            code, name = f"norm({it}.vel * vector(1, 1, 0))", f"ground_speed({it})"
            signals.append(Signal(code, name, "m/s", "velocity", (subject,))())
        for i in axes:
            dearer = {"price": OF_A_MARKER} if self.handled and i < 2 else {}
            signals.append(self.part(subject, "xyz"[i], 0, **dearer))
        # What is put down is mostly put on the ground, so a place needs no height of its own.
        level = [axis for axis in axes if axis < 2 or not {*names} <= {*self.placed}]
        guesses = [g.distance(position, place) for place in self.guessed_places(position, level)]
        for mark in self.landmarks(names) if axes else ():
            place, axis = self.part(mark, "pos"), self.part(mark, "axis", price=0)
            offset, way = g.TOWARD(place, position), self.samples.of(axis)
            signals += [g.distance(position, place)]
            signals += [g.LENGTH(g.ACROSS(offset, axis))] * (len(axes) > 1)
            signals += [g.ALONG(offset, axis)] * bool(np.abs(way).max() < 0.999)
            aimed = np.abs(way[2]).max() < _SIDEWAYS and len(axes) > 1
            signals += [g.LENGTH(g.ACROSS(g.HEADING(offset), axis))] * bool(aimed)
            if aimed and self.handled:
                reaches = np.quantile(self.samples.of(g.ALONG(offset, axis)), _SHARES_AHEAD)
                for reach in np.unique(reaches.round(2)).tolist():
                    under = g.TOWARD(g.AHEAD(place, axis, at=[reach]), position)
                    guesses.append(g.LENGTH(g.ACROSS(under, g.AXES[2])))
        for site in self.sites() if self.handled and len(axes) > 1 else ():
            if self.model.site(site.words).type[0] == _BOX:
                offset = g.TOWARD(self.part(site, "pos"), position)
                signals += [g.ALONG(offset, self.part(site, n)) for n in ("x_axis", "y_axis")]
        return [*signals, *self.standing(subject)], guesses

    def standing(self, subject: Subject) -> list[Expression]:
        """Whether a body is on each site that is drawn as a box or a disc, where that changes."""
        areas = (site for site in self.sites() if self.model.site(site.words).type[0] in _AREAS)
        (it,), found = subject.names, []
        for site in areas if self.handled else ():
            code, name = f"{site.names[0]}.bears({it})", f"on({it}, {site.names[0]})"
            found.append(Signal(code, name, "", "", (subject, site), price=1.5)())
        return [x for x in found if np.ptp(self.samples.of(x) * 1.0)]

    def owned(self, subject: Subject, names: Sequence[str], index: int = 0) -> list[Expression]:
        """The readings that each of several bodies has."""
        parts = {c.part: c.unit for c in self.varying if c.target in names and len(names) > 1}
        return [
            Signal(
                f"{subject.names[index]}.reading({literal(part)}).value",
                identifier(part),
                unit,
                "reading",
                (subject,),
            )()
            for part, unit in parts.items()
        ]

    def joint(self, name: str) -> tuple[Subject, Expression, Expression]:
        return (subject := self.one("joint", name)), *self.motion(subject, name)

    def motion(self, subject: Subject, like: str) -> tuple[Expression, Expression]:
        """The position and the velocity of a joint, or of several that are `like` one."""
        units = joint_units(self.model, self.model.joint(like).id)
        quantities = {"pos": "angle" if units["pos"] == "rad" else "position", "vel": "velocity"}
        codes = {part: f"{subject.names[0]}.{part}" for part in quantities}
        pos, vel = (
            Signal(codes[p], codes[p], units[p], quantities[p], (subject,), price=1.5)()
            for p in codes
        )
        return pos, vel

    def joints(self) -> list[str]:
        """The hinges and slides whose motion is estimated, unless a body's place says it better."""
        model, active = self.model, self.sections[0].coordinates.active
        roaming = {name for names in self.roaming().values() for name in names}
        measured = {c.target for c in self.data.measured if c.source == "joint"}
        joints = (model.joint(j) for j in np.unique(model.dof_jntid[active[active < model.nv]]))
        return [
            joint.name
            for joint in joints
            if all(
                s.names and s.names.joints.get(joint.name) in ("hinge", "slide")
                for s in self.scenes
            )
            and (
                joint.name in measured
                or model.body(joint.bodyid[0]).name not in roaming
                or joint.type[0] == mujoco.mjtJoint.mjJNT_HINGE
            )
        ]

    def sensor_groups(self) -> tuple[list[Channel], list[Channel]]:
        plain = [
            c
            for c in self.data.measured
            if c.role != "reading" and c.part not in (*QUATERNION, *EULER) and not self.handled
        ]
        return plain, [c for c in self.readings if self.orders.get(c.key, 1) and not self.handled]


def as_tuple(names: Iterator[str]) -> str:
    return f"({', '.join(map(literal, names))})"


def _centres(points: Array, count: int) -> Array:
    """Of clusters, by k-means from points that are far apart."""
    points = points[:: 1 + len(points) // 1000]
    centres = points.mean(axis=0, keepdims=True)
    for _ in range(count - 1):
        gaps = np.linalg.norm(points[:, None] - centres, axis=2).min(axis=1)
        centres = np.vstack([centres, points[np.argsort(gaps)[int(0.97 * len(gaps))]]])
    for _ in range(2):
        nearest = np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
        centres = np.array(
            [
                points[nearest == i].mean(axis=0) if i in nearest else c
                for i, c in enumerate(centres)
            ]
        )
    return centres
