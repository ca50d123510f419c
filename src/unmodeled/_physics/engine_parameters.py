"""The engine's own parameters, under their MJCF names, and where each is written in a model."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from typing import Any

import mujoco
import numpy as np

from unmodeled._physics.catalogue import joint_units, servo_kind
from unmodeled._physics.parameter import Parameter
from unmodeled._physics.scene import Scene, stem
from unmodeled._types import Array

_FROM_ZERO_SPREAD, _FAR, _ENCODER_OFFSET = 3.0, 100.0, 0.03
_AT_THE_ORIGIN = int(mujoco.mjtSameFrame.mjSAMEFRAME_BODY)
_FRICTIONS = (("friction", "", 3, 0), ("friction.spin", "m", 4, 1), ("friction.roll", "m", 6, 2))
"""Each one's name, its unit, the `condim` that it needs, and its column."""
_HINGE = int(mujoco.mjtJoint.mjJNT_HINGE)
_FIXED = mujoco.mjtGain.mjGAIN_FIXED
_BLENDS = {"min": np.minimum, "max": np.maximum, "mean": np.add}
INERTIAL = frozenset({"body_mass", "body_inertia", "body_ipos", "dof_armature", "tendon_armature"})
"""The fields after whose change the engine must compute its constants again."""


@dataclass(frozen=True)
class Write:
    """`field[index] = factor * value`. Where several writes with a `blend` meet, it joins them."""

    field: str
    index: tuple[int, ...]
    factor: float = 1.0
    blend: str = ""


@dataclass(frozen=True)
class EngineParameter:
    """`doubted` marks values that scenes often get wrong, which every belief therefore covers.

    A parameter that stands for a whole kind of object lists the single ones in `members`. One that
    is `always` wrong needs no evidence to be corrected, and those of a trusted `link` go together.
    A robot's motor `defines_unit`: all else on its joint is measured in what it is said to give.
    """

    prior: Parameter
    body: int
    writes: tuple[Write, ...]
    doubted: bool = False
    members: tuple[str, ...] = ()
    always: bool = False
    link: bool = False
    defines_unit: bool = False

    @property
    def name(self) -> str:
        return self.prior.name


@lru_cache(maxsize=64)
def engine_parameters(scene: Scene) -> dict[str, EngineParameter]:
    """Every parameter of a scene, in the order of writing: a later one overrides an earlier."""
    if not scene.present:
        return {}
    single = [*_contacts(whole := scene.origin), *_bodies(whole), *_joints(scene), *_drives(scene)]
    single += _medium(scene)
    table = {parameter.name: parameter for parameter in (*_kinds(whole, single), *single)}
    return dict(sorted(table.items(), key=lambda item: item[0].endswith(".inertia")))


def fitted_value(table: Mapping[str, EngineParameter], values: Mapping[str, Any], name: str) -> Any:
    """A parameter's own entry in `values`, or else its kind's, or else the scene's value."""
    of_its_kind = (v for n, v in values.items() if n in table and name in table[n].members)
    return values[name] if name in values else next(of_its_kind, table[name].prior.value)


def model_values(
    table: Mapping[str, EngineParameter], values: Mapping[str, Any], changes: Mapping[str, Any] = {}
) -> dict[tuple[str, tuple[int, ...]], Any]:
    """What parameters make of the model's numbers, by field and index.

    With `changes`, which override every fitted value, only the numbers that those have a say in.
    """
    names = [*(name for name in table if name in values and name not in changes), *changes]
    given, direct = {**values, **changes}, {}
    blended: dict[tuple[str, tuple[int, ...], str], list[str]] = {}
    for name in names:
        for write in table[name].writes:
            if write.blend:
                blended.setdefault((write.field, write.index, write.blend), []).append(name)
            else:
                direct[write.field, write.index] = [name], write.factor * given[name]
    for (field, index, blend), sources in blended.items():
        joined = reduce(_BLENDS[blend], (given[name] for name in sources))
        direct.setdefault((field, index), (sources, joined / len(sources) ** (blend == "mean")))
    return {
        place: value
        for place, (sources, value) in direct.items()
        if not changes or not changes.keys().isdisjoint(sources)
    }


def _positive(name: str, value: float, unit: str, spread: float, size: float = 1.0) -> Parameter:
    spread = spread if value > 0 else _FROM_ZERO_SPREAD
    return Parameter(name, max(float(value), 0.0), unit, low=0.0, spread=spread, size=float(size))


def _contacts(scene: Scene) -> Iterator[EngineParameter]:
    model = scene.model
    solid = np.flatnonzero(model.geom_contype | model.geom_conaffinity)
    fixed = solid[~scene.moving[model.geom_bodyid[solid]]]
    by_name: dict[str, list[int]] = {}
    for geom in solid:
        name = model.geom(geom).name or model.body(model.geom_bodyid[geom]).name
        by_name.setdefault(name, []).append(int(geom))
    for name, geoms in by_name.items():
        body = int(model.geom_bodyid[geoms[0]])
        partners = _ground(scene, geoms[0], fixed) if scene.moving[body] else fixed[:0]
        condim = model.geom_condim[_leading(model, geoms, partners)].max()
        for attribute, unit, needs, column in _FRICTIONS:
            if condim >= needs:
                value, writes = _friction(model, geoms, partners, column)
                prior = _positive(f"geom.{name}.{attribute}", value, unit, 1.0)
                yield EngineParameter(prior, body, tuple(writes), bool(scene.moving[body]))
        for column, (attribute, unit) in enumerate((("timeconst", "s"), ("dampratio", ""))):
            value, writes = _softness(model, geoms, partners, column)
            if value > 0:
                prior = _positive(f"geom.{name}.solref.{attribute}", value, unit, 1.0)
                yield EngineParameter(prior, body, tuple(writes))
    for pair in () if _overridden(model) else range(model.npair):
        geoms = [model.pair_geom1[pair], model.pair_geom2[pair]]
        name = model.pair(pair).name or "-".join(model.geom(g).name for g in geoms)
        prior = _positive(f"pair.{name}.friction", model.pair_friction[pair, 0], "", 1.0)
        both = tuple(Write("pair_friction", (pair, column)) for column in (0, 1))
        yield EngineParameter(prior, int(model.geom_bodyid[geoms].max()), both, doubted=True)


def _ground(scene: Scene, geom: int, fixed: Array) -> Array:
    """The fixed geoms that it does not outrank. Those that outrank it count if one is nearest."""
    model = scene.model
    ranks = np.sign(model.geom_priority[fixed] - model.geom_priority[geom])
    if (ranks > 0).any():
        gaps = [mujoco.mj_geomDistance(model, scene.start, geom, g, _FAR, None) for g in fixed]
        placed = model.body_mocapid[model.body_rootid[model.geom_bodyid[fixed]]] >= 0
        if ranks[np.argmin(gaps + _FAR * placed)] > 0:
            return fixed[ranks >= 0]
    return fixed[ranks == 0]


def _overridden(model: mujoco.MjModel) -> bool:
    return bool(model.opt.enableflags & int(mujoco.mjtEnableBit.mjENBL_OVERRIDE))


def _leading(model: mujoco.MjModel, geoms: list[int], ground: Array) -> list[int]:
    """The geoms that have a say in a contact with the ground. Higher priority silences the rest."""
    above = ground[model.geom_priority[ground] > model.geom_priority[geoms[0]]].tolist()
    return above or [*geoms, *ground.tolist()]


def _friction(
    model: mujoco.MjModel, geoms: list[int], ground: Array, column: int
) -> tuple[float, list[Write]]:
    """The friction of a contact with fixed ground, and the writes that change it.

    A contact takes the larger of two frictions (or the smaller, by the scene's `fricmix`), so
    changing one geom alone may change nothing. Ground that is rougher than the rest keeps its own.
    """
    if _overridden(model):
        places = ((0, 1), (2,), (3, 4))[column]
        writes = [Write("opt.o_friction", (i,), blend="mean") for i in places]
        return float(model.opt.o_friction[places[0]]), writes
    leading = _leading(model, geoms, ground)
    own, others = ([g for g in leading if (g in geoms) == mine] for mine in (True, False))
    writes = [Write("geom_friction", (g, column)) for g in own]
    if own and (not others or model.opt.fricmix == mujoco.mjtFricMix.mjFRICMIX_GEOMETRIC):
        return float(model.geom_friction[own[0], column]), writes
    sign = -1 if model.opt.fricmix == mujoco.mjtFricMix.mjFRICMIX_MIN else 1
    frictions = sign * model.geom_friction[:, column]
    value = max([frictions[others].min(), *frictions[own[:1]]])
    blend = "min" if sign > 0 else "max"
    led = (g for g in others if frictions[g] <= value)
    return sign * value, writes + [Write("geom_friction", (g, column), blend=blend) for g in led]


def _softness(
    model: mujoco.MjModel, geoms: list[int], ground: Array, column: int
) -> tuple[float, list[Write]]:
    """Likewise for a part of `solref`. The value is 0 where that gives a stiffness directly."""
    if _overridden(model):
        return model.opt.o_solref[column], [Write("opt.o_solref", (column,), blend="mean")]
    leading = _leading(model, geoms, ground)
    plain = [g for g in leading if (model.geom_solref[g] > 0).all()]
    own, others = ([g for g in plain if (g in geoms) == mine] for mine in (True, False))
    if leading[0] not in plain:
        return 0.0, []
    sides = np.array([np.median(model.geom_solref[g], axis=0) for g in (own, others) if g])
    mixed = sides.mean(axis=0)
    if model.opt.solmix == mujoco.mjtSolMix.mjSOLMIX_SERIES:
        compliances = sides.prod(axis=1) ** 2
        ratio = np.average(sides[:, 1], weights=compliances)
        mixed = np.sqrt(compliances.mean()) / ratio, ratio
    writes = [Write("geom_solref", (g, column)) for g in own]
    return mixed[column], writes + [Write("geom_solref", (g, column), blend="mean") for g in others]


@lru_cache(maxsize=16)
def geared_joints(scene: Scene) -> frozenset[int]:
    """Those that a servo drives, or any motor of a machine with several.

    Gears bring inertia, friction and an encoder, whatever the scene says of them.
    """
    model = scene.model
    (own,) = np.nonzero(model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT))
    kinds = {int(model.actuator_trnid[i, 0]): servo_kind(model, i) for i in own.tolist()}
    roots = Counter(model.body_rootid[model.jnt_bodyid[[*kinds]]].tolist())
    return frozenset(
        joint
        for joint, kind in kinds.items()
        if model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_HINGE
        and (kind in ("pos", "vel") or roots[model.body_rootid[model.jnt_bodyid[joint]]] > 1)
    )


@lru_cache(maxsize=16)
def _links(scene: Scene) -> frozenset[int]:
    """The bodies of robots, whose masses come from CAD and are trusted."""
    model = scene.model
    roots = Counter(model.body_rootid[model.jnt_bodyid[[*geared_joints(scene)]]].tolist())
    return frozenset(b for b in range(model.nbody) if roots[model.body_rootid[b]] > 1)


def _bodies(scene: Scene) -> Iterator[EngineParameter]:
    model = scene.model
    for body in map(int, np.flatnonzero(scene.moving & (model.body_mass > 0))):
        name, mass = f"body.{model.body(body).name}", model.body_mass[body]
        inertia = model.body_inertia[body]
        writes = [Write("body_inertia", (body, i), inertia[i] / mass) for i in range(3)]
        machine = scene.moving & (model.body_rootid == model.body_rootid[body])
        prior = _positive(f"{name}.mass", mass, "kg", 0.5, model.body_mass[machine].sum())
        link, own = body in _links(scene), (Write("body_mass", (body,)), *writes)
        yield EngineParameter(prior, body, own, doubted=not link, link=link)
        if inertia.all():
            shape = inertia / inertia.mean()
            writes = [Write("body_inertia", (body, i), shape[i]) for i in range(3)]
            dofs = model.dof_M0[model.dof_bodyid == model.body_weldid[body]]
            hinged = model.jnt_type[model.jnt_bodyid == model.body_weldid[body]] == _HINGE
            whole = max(inertia.mean(), dofs[-1] if hinged[-1] else 0)
            prior = _positive(f"{name}.inertia", inertia.mean(), "kg*m^2", 0.5, whole)
            yield EngineParameter(prior, body, tuple(writes), link=link)
        # The engine ignores a moved centre of mass on bodies that it compiled as "simple".
        if not model.body_simple[body] and model.body_sameframe[body] != _AT_THE_ORIGIN:
            reach = float(max(np.sqrt(inertia.mean() / mass), 0.01))
            for i, axis in enumerate("xyz"):
                value = float(model.body_ipos[body, i])
                prior = Parameter(f"{name}.ipos.{axis}", value, "m", spread=reach)
                yield EngineParameter(prior, body, (Write("body_ipos", (body, i)),), link=link)


def _joints(scene: Scene) -> Iterator[EngineParameter]:
    model, drives = scene.model, geared_joints(scene)
    for joint in range(model.njnt):
        ball = model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_BALL
        name, body = f"joint.{model.joint(joint).name}", int(model.jnt_bodyid[joint])
        dof, units = int(model.jnt_dofadr[joint]), joint_units(model, joint)
        if model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_FREE:
            if model.joint(joint).name and (value := model.dof_damping[dof]) > 0:
                # The scene's one number damps the body's spin too.
                writes = tuple(Write("dof_damping", (dof + i,)) for i in range(6))
                prior = _positive(f"{name}.damping", value, "N*s/m", 1.0, model.dof_M0[dof])
                yield EngineParameter(prior, body, writes, True)
            continue
        effort, pos, inertia = units["effort"], units["pos"], model.dof_M0[dof]
        for attribute, unit in (
            ("damping", f"{effort}*s/{pos}"),
            ("frictionloss", effort),
            ("armature", units["inertia"]),
        ):
            value = getattr(model, f"dof_{attribute}")[dof]
            writes = tuple(Write(f"dof_{attribute}", (dof + i,)) for i in range(3 if ball else 1))
            prior = _positive(f"{name}.{attribute}", value, unit, 1.0, inertia)
            doubted = joint in drives or (value > 0 and attribute != "armature")
            yield EngineParameter(prior, body, writes, bool(doubted), always=joint in drives)
        value = model.jnt_stiffness[joint]
        prior = _positive(f"{name}.stiffness", value, f"{effort}/{pos}", 1.0, inertia)
        yield EngineParameter(prior, body, (Write("jnt_stiffness", (joint,)),), bool(value > 0))
        if not ball:
            at = int(model.jnt_qposadr[joint])
            prior = Parameter(f"{name}.springref", float(model.qpos_spring[at]), pos, spread=0.5)
            yield EngineParameter(prior, body, (Write("qpos_spring", (at,)),))
        if joint in drives and pos == "rad":
            prior = Parameter(f"{name}.ref", float(model.qpos0[at]), pos, spread=_ENCODER_OFFSET)
            yield EngineParameter(prior, body, (Write("qpos0", (at,)),), True, always=True)


def _drives(scene: Scene) -> Iterator[EngineParameter]:
    model = scene.model
    for tendon in range(model.ntendon):
        for attribute, unit in (("stiffness", "N/m"), ("damping", "N*s/m"), ("frictionloss", "N")):
            value = getattr(model, f"tendon_{attribute}")[tendon]
            name = f"tendon.{model.tendon(tendon).name or tendon}.{attribute}"
            writes = (Write(f"tendon_{attribute}", (tendon,)),)
            yield EngineParameter(_positive(name, value, unit, 1.0), 0, writes, bool(value > 0))
        if (value := model.tendon_armature[tendon]) > 0:
            name = f"tendon.{model.tendon(tendon).name or tendon}.armature"
            writes = (Write("tendon_armature", (tendon,)),)
            yield EngineParameter(_positive(name, value, "kg", 1.0), 0, writes, True)
    for i in range(model.nactuator):
        name, kind = f"actuator.{model.actuator(i).name or i}", servo_kind(model, i)
        gain, bias = model.actuator_gainprm[i, 0], model.actuator_biasprm[i]
        body, units = 0, {"effort": "N", "pos": "m"}
        if model.actuator_trntype[i] == mujoco.mjtTrn.mjTRN_JOINT:
            joint = model.actuator_trnid[i, 0]
            body, units = int(model.jnt_bodyid[joint]), joint_units(model, joint)
        stiffness, damping = (f"{units['effort']}{s}/{units['pos']}" for s in ("", "*s"))
        of_gain = Write("actuator_gainprm", (i, 0))
        of_pos, of_vel = (Write("actuator_biasprm", (i, k), -1.0) for k in (1, 2))
        gains = mujoco.mjtGain(model.actuator_gaintype[i])
        if gains == mujoco.mjtGain.mjGAIN_PID:
            for attribute, value, unit, write in (
                ("kp", -bias[1], stiffness, of_pos),
                ("kv", -bias[2], damping, of_vel),
                ("ki", gain, f"{stiffness}/s", of_gain),
            ):
                if value > 0:
                    prior = _positive(f"{name}.{attribute}", value, unit, 0.5)
                    yield EngineParameter(prior, body, (write,))
        elif gains == mujoco.mjtGain.mjGAIN_SO3 or (gains == _FIXED and kind == "pos"):
            prior = _positive(f"{name}.kp", gain, stiffness, 0.5)
            yield EngineParameter(prior, body, (of_gain, of_pos))
            if bias[2] < 0:
                prior = _positive(f"{name}.kv", -bias[2], damping, 0.5)
                yield EngineParameter(prior, body, (of_vel,))
        elif gains == _FIXED and kind == "vel":
            prior = _positive(f"{name}.kv", gain, damping, 0.5)
            yield EngineParameter(prior, body, (of_gain, of_vel))
        elif gain > 0:
            prior = _positive(f"{name}.gainprm", gain, "", 0.5)
            yield EngineParameter(prior, body, (of_gain,), defines_unit=body in _links(scene))


def _medium(scene: Scene) -> Iterator[EngineParameter]:
    option = scene.model.opt
    strength = float(np.linalg.norm(option.gravity))
    if strength > 0:
        down = option.gravity / strength
        writes = tuple(Write("opt.gravity", (i,), down[i]) for i in range(3))
        yield EngineParameter(_positive("option.gravity", strength, "m/s^2", 0.01), 0, writes)
    for attribute, unit in (("density", "kg/m^3"), ("viscosity", "Pa*s")):
        value = getattr(option, attribute)
        prior = _positive(f"option.{attribute}", value, unit, 1.0)
        yield EngineParameter(prior, 0, (Write(f"opt.{attribute}", ()),), bool(value > 0))


def _kinds(scene: Scene, single: list[EngineParameter]) -> Iterator[EngineParameter]:
    """One parameter for all the separate objects of a kind, such as `body.puck.mass`."""
    groups: dict[str, list[EngineParameter]] = {}
    for parameter in single:
        element, _, rest = parameter.name.partition(".")
        body = parameter.body
        if element in ("body", "geom") and scene.model.body_parentid[body] == 0 < body:
            own = scene.model.body(body).name
            part, _, attribute = rest.partition(".")
            kind = scene.kind(body) if part == own else stem(part)
            if scene.moving[body]:
                groups.setdefault(f"{element}.{kind}.{attribute}", []).append(parameter)
    for name, group in groups.items():
        members = tuple(parameter.name for parameter in group)
        if name not in members and len({p.prior.value for p in group}) == 1:
            writes = tuple(write for parameter in group for write in parameter.writes)
            prior = replace(group[0].prior, name=name)
            yield replace(group[0], prior=prior, writes=writes, members=members)
