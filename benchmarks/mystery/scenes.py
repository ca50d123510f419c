"""The scenes that cases are drawn from. Each function draws one rig."""

from collections.abc import Callable
from xml.etree import ElementTree

import numpy as np
from numpy.random import Generator

from benchmarks.mystery.rig import Joint, Rig, Start

QUATERNION = ("qw", "qx", "qy", "qz")
NOZZLE = '<site name="nozzle" pos="-0.5 0 0" zaxis="1 0 0"/>'


def mjcf(name: str, world: str, actuators: str = "", option: str = "", step: float = 0.005) -> str:
    root = ElementTree.fromstring(
        (
            f'<mujoco model="{name}"><option timestep="{step}" cone="elliptic" {option}/>'
            f"<worldbody>{world}</worldbody>"
            f"{f'<actuator>{actuators}</actuator>' if actuators else ''}</mujoco>"
        )
        .replace("<<", "((")
        .replace(">>", "))")
    )
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode").replace("((", "<<").replace("))", ">>") + "\n"


def joint(name: str, kind: str, axis: str, damping: str = "") -> str:
    damping = damping or f"joint.{name}.damping"
    return f'<joint name="{name}" type="{kind}" axis="{axis}" damping="<<{damping}>>"/>'


def motor(name: str, moves: str, most: float) -> str:
    return f'<motor name="{name}" joint="{moves}" ctrlrange="{-most} {most}"/>'


def servo(name: str, moves: str, most: float) -> str:
    gain = f"<<actuator.{name}.kp>>"
    return f'<position name="{name}" joint="{moves}" kp="{gain}" ctrlrange="{-most} {most}"/>'


def at_rest(*spread: float) -> Callable[[Generator, float], Start]:
    def start(rng: Generator, reach: float) -> Start:
        return Start(reach * rng.uniform(-1, 1, len(spread)) * spread, np.zeros(len(spread)))

    return start


def coordinates(bodies: tuple[str, ...], axes: str) -> tuple[str, ...]:
    return tuple(f"{body}.{axis}" for body in bodies for axis in axes)


def table(rng: Generator, count: int = 1) -> Rig:
    names = ("puck",) if count == 1 else tuple(f"puck{i + 1}" for i in range(count))
    friction, mass = rng.uniform(0.04, 0.08), rng.uniform(0.04, 0.1)
    world = NOZZLE + '<geom name="table" type="plane" size="4 4 0.1" friction="0.05"/>'
    for i, name in enumerate(names):
        world += (
            f'<body name="{name}" pos="0 {0.5 * (i - (count - 1) / 2)} 0.005"><freejoint/>'
            f'<geom name="{name}" type="box" size="0.03 0.03 0.005" mass="{mass:.3g}" '
            'priority="1" friction="<<geom.puck.friction>> 0.005 0.0001"/></body>'
        )

    def start(rng: Generator, reach: float) -> Start:
        offset, velocity = np.zeros((2, count, 6))
        for i in range(count):
            angle = rng.uniform(0, 2 * np.pi) if count == 1 else rng.normal(0, 0.15)
            heading = np.array([np.cos(angle), np.sin(angle)]) * rng.choice([-1, 1])
            offset[i, :2] = -0.35 * heading + rng.uniform(-0.12, 0.12, 2)
            velocity[i, :2] = reach * rng.uniform(0.7, 1.2) * heading
        return Start(offset.ravel(), velocity.ravel())

    scored = coordinates(names, "xy")
    return Rig(
        about=f"{'A puck is' if count == 1 else 'Pucks are'} flicked across a smooth table.",
        traits=frozenset({"bodies", "table"} | ({"several"} if count > 1 else set())),
        template=mjcf("table", world),
        engine={"geom.puck.friction": friction},
        start=start,
        noise=dict.fromkeys(scored, 0.002),
        dof_noise=(0.002, 0.002, 0, 0, 0, 0) * count,
        moving=True,
        scored=scored,
        unit="m",
        limit=3.0,
        seconds=2.6,
        period=0.02,
        after=0.4,
        bodies=names,
        force=1.1 * mass * 9.81 * friction,
        speed=0.6,
    )


def pucks(rng: Generator) -> Rig:
    return table(rng, 2)


def pond(rng: Generator, count: int = 1) -> Rig:
    names = ("raft",) if count == 1 else tuple(f"raft{i + 1}" for i in range(count))
    world = NOZZLE
    for i, name in enumerate(names):
        place = 0.3 * (count > 1) * np.exp(2j * np.pi * i / count)
        world += (
            f'<body name="{name}" pos="{place.real:.3f} {place.imag:.3f} 0">'
            + joint(f"{name}_x", "slide", "1 0 0", "joint.raft.damping")
            + joint(f"{name}_y", "slide", "0 1 0", "joint.raft.damping")
            + '<geom type="sphere" size="0.02" mass="<<body.raft.mass>>"/></body>'
        )

    def start(rng: Generator, reach: float) -> Start:
        offset = rng.uniform(-0.2, 0.2, 2 * count)
        return Start(offset, reach * (count > 1) * rng.uniform(-0.5, 0.5, 2 * count))

    scored = coordinates(names, "xy")
    return Rig(
        about="A driven raft crosses a pond."
        if count == 1
        else "Rafts drift on a pond, and the first is driven.",
        traits=frozenset({"bodies", "water", "motor"} | ({"several"} if count > 1 else set())),
        template=mjcf(
            "pond", world, "".join(motor(f"push_{a}", f"{names[0]}_{a}", 0.5) for a in "xy")
        ),
        engine={
            "joint.raft.damping": rng.uniform(0.6, 1),
            "body.raft.mass": rng.uniform(0.2, 0.4),
        },
        actuators={"push_x": 0.5, "push_y": 0.5},
        start=start,
        noise=dict.fromkeys(scored, 0.002),
        dof_noise=(0.002,) * 2 * count,
        moving=count > 1,
        scored=scored,
        unit="m",
        limit=3.0,
        after=0.4,
        bodies=names,
        force=0.25,
        speed=0.3,
    )


def rafts(rng: Generator) -> Rig:
    return pond(rng, int(rng.integers(2, 4)))


def throw(rng: Generator) -> Rig:
    mass = rng.uniform(0.03, 0.1)
    world = (
        f'{NOZZLE}<body name="ball"><freejoint/>'
        f'<geom name="ball" type="sphere" size="0.04" mass="{mass:.3g}"/></body>'
    )

    def start(rng: Generator, reach: float) -> Start:
        angle = rng.uniform(0, 2 * np.pi)
        heading = np.array([np.cos(angle), np.sin(angle), 0])
        offset = np.r_[-heading + rng.uniform(-0.4, 0.4, 3) - [0, 0, 0.5], rng.normal(0, 1, 3)]
        launch = reach * rng.uniform(1.5, 3.5) * heading + [0, 0, 3 + reach * rng.uniform(1, 3)]
        return Start(offset, np.r_[launch, reach * rng.uniform(-12, 12, 3)])

    scored = coordinates(("ball",), "xyz")
    return Rig(
        about="A ball is thrown with spin, and its full pose is tracked.",
        traits=frozenset({"bodies", "air", "space"}),
        template=mjcf("throw", world),
        start=start,
        noise=dict.fromkeys(scored, 0.002) | {f"ball.{q}": 0.004 for q in QUATERNION},
        dof_noise=(0.002,) * 3 + (0.008,) * 3,
        moving=True,
        scored=scored,
        unit="m",
        limit=9.0,
        seconds=1.3,
        period=0.02,
        after=0.4,
        bodies=("ball",),
        dimensions=3,
        force=2.5 * mass,
        speed=3.5,
        length=1.2,
    )


def diver(rng: Generator) -> Rig:
    world = (
        f'{NOZZLE}<body name="diver"><freejoint/><site name="hull"/>'
        '<geom name="diver" type="box" size="0.1 0.07 0.05" mass="<<body.diver.mass>>"/></body>'
    )
    gears = {"surge": "1 0 0 0 0 0", "sway": "0 1 0 0 0 0", "heave": "0 0 1 0 0 0"}
    thrusters = "".join(
        f'<motor name="{name}" site="hull" gear="{gear}" ctrlrange="-0.8 0.8"/>'
        for name, gear in gears.items()
    )

    def start(rng: Generator, reach: float) -> Start:
        offset = np.r_[rng.uniform(-0.3, 0.3, 3), rng.normal(0, 0.8, 3)]
        return Start(offset, reach * np.r_[rng.uniform(-0.4, 0.4, 3), rng.uniform(-2, 2, 3)])

    scored = coordinates(("diver",), "xyz")
    return Rig(
        about="A weightless diver with three thrusters moves through a thick fluid.",
        traits=frozenset({"bodies", "water", "space", "motor"}),
        template=mjcf(
            "diver", world, thrusters, 'gravity="0 0 0" viscosity="<<option.viscosity>>"'
        ),
        engine={
            "body.diver.mass": rng.uniform(0.6, 1),
            "option.viscosity": rng.uniform(0.6, 1),
        },
        actuators=dict.fromkeys(gears, 0.8),
        start=start,
        noise=dict.fromkeys(scored, 0.002) | {f"diver.{q}": 0.002 for q in QUATERNION},
        dof_noise=(0.002,) * 3 + (0.004,) * 3,
        moving=True,
        scored=scored,
        unit="m",
        limit=3.0,
        after=0.5,
        bodies=("diver",),
        dimensions=3,
        force=0.4,
        speed=0.3,
    )


def satellite(rng: Generator) -> Rig:
    world = (
        '<body name="craft"><freejoint/><site name="hub"/>'
        '<geom name="craft" type="box" size="0.15 0.12 0.1" mass="<<body.craft.mass>>"/></body>'
    )
    gears = {"turn_x": "0 0 0 1 0 0", "turn_y": "0 0 0 0 1 0", "turn_z": "0 0 0 0 0 1"}
    jets = "".join(
        f'<motor name="{name}" site="hub" gear="{gear}" ctrlrange="-0.04 0.04"/>'
        for name, gear in gears.items()
    )

    def start(rng: Generator, reach: float) -> Start:
        spin = reach * rng.uniform(-1.5, 1.5, 3)
        return Start(np.r_[0, 0, 0, rng.normal(0, 1, 3)], np.r_[0, 0, 0, spin])

    scored = ("craft.wx", "craft.wy", "craft.wz")
    return Rig(
        about="A weightless craft tumbles under three torque jets.",
        traits=frozenset({"spin", "motor"}),
        template=mjcf("satellite", world, jets, 'gravity="0 0 0"'),
        engine={"body.craft.mass": rng.uniform(1.5, 2.5)},
        actuators=dict.fromkeys(gears, 0.04),
        start=start,
        noise=dict.fromkeys(scored, 0.015) | {f"craft.{q}": 0.002 for q in QUATERNION},
        dof_noise=(0, 0, 0) + (0.004,) * 3,
        moving=True,
        scored=scored,
        unit="rad/s",
        limit=12.0,
        after=0.5,
        bodies=("craft",),
        dimensions=3,
        force=0.015,
        speed=1.5,
    )


def pendulum(rng: Generator) -> Rig:
    world = (
        f'<body name="bob" pos="0 0 1">{joint("pivot", "hinge", "0 1 0")}'
        '<geom type="sphere" size="0.03" pos="0 0 -0.3" mass="<<body.bob.mass>>"/></body>'
    )
    return Rig(
        about="A motor swings a pendulum.",
        traits=frozenset({"joints", "motor", "anchored", "hinge"}),
        template=mjcf("pendulum", world, motor("torque", "pivot", 0.5)),
        engine={
            "joint.pivot.damping": rng.uniform(0.03, 0.06),
            "body.bob.mass": rng.uniform(0.3, 0.4),
        },
        actuators={"torque": 0.5},
        start=at_rest(0.9),
        noise={"pivot.pos": 0.004},
        dof_noise=(0.004,),
        scored=("pivot.pos",),
        unit="rad",
        limit=2.6,
        period=0.025,
        joints=(Joint("pivot", 0.2, 0.5, 2.0, "torque"),),
    )


def cart(rng: Generator) -> Rig:
    world = (
        f'<body name="cart">{joint("rail", "slide", "1 0 0")}'
        '<geom type="box" size="0.06 0.04 0.03" mass="<<body.cart.mass>>"/></body>'
    )
    return Rig(
        about="A motor pushes a cart along a rail.",
        traits=frozenset({"joints", "motor", "slide"}),
        template=mjcf("cart", world, motor("push", "rail", 3)),
        engine={"joint.rail.damping": rng.uniform(2, 4), "body.cart.mass": rng.uniform(0.5, 1)},
        actuators={"push": 3},
        start=at_rest(0.3),
        noise={"rail.pos": 0.002},
        dof_noise=(0.002,),
        scored=("rail.pos",),
        unit="m",
        limit=3.0,
        seconds=5.0,
        joints=(Joint("rail", 1.0, 0.3, 0.4, "push"),),
    )


def flywheel(rng: Generator) -> Rig:
    world = (
        f'<body name="wheel">{joint("shaft", "hinge", "0 0 1")}'
        '<geom type="cylinder" size="0.1 0.01" mass="<<body.wheel.mass>>"/></body>'
    )
    return Rig(
        about="A motor spins a flywheel, with an encoder and a tachometer.",
        traits=frozenset({"joints", "motor", "hinge", "rotor"}),
        template=mjcf("flywheel", world, motor("torque", "shaft", 0.1)),
        engine={
            "joint.shaft.damping": rng.uniform(0.008, 0.014),
            "body.wheel.mass": rng.uniform(0.5, 1),
        },
        actuators={"torque": 0.1},
        start=at_rest(2),
        noise={"shaft.pos": 0.01, "shaft.vel": 0.04},
        dof_noise=(0.01,),
        scored=("shaft.vel",),
        unit="rad/s",
        limit=30.0,
        period=0.025,
        joints=(Joint("shaft", 0.03, 2.5, 4.0, "torque"),),
    )


def arm(rng: Generator) -> Rig:
    names = ("shoulder", "elbow", "wrist")[: rng.integers(2, 4)]
    world, engine, joints = "", {}, []
    for i, name in enumerate(names):
        size = 0.45**i
        world += (
            f'<body name="link{i + 1}" pos="0 0 {-0.25 if i else 1}">'
            f'{joint(name, "hinge", "0 1 0")}<geom type="capsule" size="0.02" '
            f'fromto="0 0 0 0 0 -0.25" mass="<<body.link{i + 1}.mass>>"/>'
        )
        engine[f"joint.{name}.damping"] = size * rng.uniform(0.4, 0.7)
        engine[f"actuator.aim_{name}.kp"] = size * rng.uniform(4, 6)
        engine[f"body.link{i + 1}.mass"] = 0.7**i * rng.uniform(0.4, 0.6)
        joints.append(Joint(name, 1.2 * size, 0.4, 1.5, f"aim_{name}"))
    scored = tuple(f"{name}.pos" for name in names)
    return Rig(
        about=f"A hanging arm with {len(names)} servo joints follows its targets.",
        traits=frozenset({"joints", "servo", "anchored", "hinge", "chain"}),
        template=mjcf(
            "arm", world + "</body>" * len(names), "".join(servo(f"aim_{n}", n, 1.2) for n in names)
        ),
        engine=engine,
        actuators={f"aim_{name}": 1.2 for name in names},
        start=at_rest(*[0.3] * len(names)),
        noise=dict.fromkeys(scored, 0.002),
        dof_noise=(0.002,) * len(names),
        scored=scored,
        unit="rad",
        limit=2.6,
        period=0.025,
        joints=tuple(joints),
    )


def train(rng: Generator) -> Rig:
    world = "".join(
        f'<body name="{name}" pos="{x} 0 0">{joint(f"{name}_rail", "slide", "1 0 0")}'
        f'<geom type="sphere" size="0.05" mass="<<body.{name}.mass>>"/></body>'
        for name, x in (("engine", 0), ("truck", 0.2))
    )
    scored = ("engine_rail.pos", "truck_rail.pos")
    return Rig(
        about="A servo drives one cart, which shares its rail with a free one.",
        traits=frozenset({"joints", "servo", "slide", "chain", "coupler"}),
        template=mjcf("train", world, servo("aim", "engine_rail", 0.5)),
        hidden_xml='<equality><joint joint1="engine_rail" joint2="truck_rail" active="false" '
        'solref="0.01 1" solimp="0.999 0.9999 0.001"/></equality>',
        engine={
            "joint.engine_rail.damping": rng.uniform(5, 8),
            "joint.truck_rail.damping": rng.uniform(2, 4),
            "body.engine.mass": rng.uniform(0.4, 0.7),
            "body.truck.mass": rng.uniform(0.2, 0.4),
            "actuator.aim.kp": rng.uniform(15, 25),
        },
        actuators={"aim": 0.5},
        start=at_rest(0.04, 0.04),
        noise=dict.fromkeys(scored, 0.0015),
        dof_noise=(0.0015,) * 2,
        scored=scored,
        unit="m",
        limit=2.0,
        seconds=5.0,
        joints=(Joint("engine_rail", 2.5, 0.15, 0.4, "aim"), Joint("truck_rail", 0.7, 0.2, 0.3)),
    )


def gantry(rng: Generator, *, probe: bool = False) -> Rig:
    body, reading = ("head", "head.signal") if probe else ("pan", "pan.temperature")
    world = (
        f'<site name="station" pos="{rng.uniform(-0.1, 0.1):.2f} {rng.uniform(-0.1, 0.1):.2f} 0"/>'
        f'<body name="{body}">{joint("along", "slide", "1 0 0")}{joint("across", "slide", "0 1 0")}'
        '<geom type="cylinder" size="0.04 0.02" mass="0.5"/></body>'
    )

    def start(rng: Generator, reach: float) -> Start:
        value = 0.0 if probe else 20 + reach * rng.uniform(0, 25)
        return Start(rng.uniform(-0.1, 0.1, 2), np.zeros(2), {reading: value})

    return Rig(
        about=f"A gantry carries a {'sensing head' if probe else 'pan'} about a work station.",
        traits=frozenset({"probe", "carried"} if probe else {"readings", "heat", "carried"}),
        template=mjcf(
            "gantry", world, servo("go_x", "along", 0.3) + servo("go_y", "across", 0.3), step=0.01
        ),
        engine=dict.fromkeys(("joint.along.damping", "joint.across.damping"), 10.0)
        | dict.fromkeys(("actuator.go_x.kp", "actuator.go_y.kp"), rng.uniform(25, 45)),
        actuators={"go_x": 0.3, "go_y": 0.3},
        start=start,
        noise={f"{body}.x": 0.002, f"{body}.y": 0.002, reading: 0.01 if probe else 0.2},
        dof_noise=(0.002,) * 2,
        scored=(reading,),
        unit="V" if probe else "K",
        limit=10.0 if probe else 200.0,
        timestep=0.01,
        period=0.05,
        seconds=8.0,
        after=0.5,
        bodies=(body,),
        readings=(reading,),
        length=0.2,
        level=2.0 if probe else 30.0,
        ambient=0.0 if probe else 20.0,
    )


def scanner(rng: Generator) -> Rig:
    return gantry(rng, probe=True)


def plant(
    about: str, trait: str, names: tuple[str, ...], unit: str, rest: float, span: float
) -> Rig:
    def start(rng: Generator, reach: float) -> Start:
        values = {name: rest + reach * rng.uniform(0.05, 0.8) * span for name in names}
        return Start(np.zeros(0), np.zeros(0), values)

    return Rig(
        about=about,
        traits=frozenset({"readings", trait} | ({"pair"} if len(names) > 1 else set())),
        start=start,
        noise=dict.fromkeys(names, span / 150),
        scored=names,
        unit=unit,
        limit=rest + 7 * span,
        timestep=0.05,
        period=0.4,
        seconds=60.0,
        after=2.0,
        readings=names,
        level=span,
        ambient=rest,
    )


def oven(rng: Generator) -> Rig:
    names = ("temperature1", "temperature2")[: rng.integers(1, 3)]
    return plant("A thermal plant with no scene.", "heat", names, "K", 20.0, 40.0)


def tanks(rng: Generator) -> Rig:
    names = ("level1", "level2")[: rng.integers(1, 3)]
    return plant("A plant of water tanks with no scene.", "tank", names, "m", 0.0, 0.4)


SCENES = (
    *(table, pendulum, oven, throw, arm, pond, flywheel, gantry),
    *(diver, cart, tanks, rafts, train, satellite, pucks, scanner),
)
NULL_SCENES = (table, pendulum, arm, pond, flywheel, diver, cart, rafts, train, satellite, pucks)
