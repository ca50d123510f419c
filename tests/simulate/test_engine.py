"""The manual's actuators, sensors and options: each does what it does in plain MuJoCo."""

import ctypes

import mujoco
import numpy as np
import pytest

from unmodeled import InputError
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.episodes.starts import first_actuation
from unmodeled._logs.log import Log
from unmodeled._logs.roles import resolve
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.scene import Scene
from unmodeled._simulate import c_api
from unmodeled._simulate.inputs import Inputs
from unmodeled._simulate.rollout import Timetable, rollout
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start

SCENE = """<mujoco>{option}<worldbody>
  <geom name="floor" type="plane" size="2 2 1"/><site name="base" pos="0.3 0 1" size="0.4"/>
  <camera name="eye" pos="0 0 3" resolution="64 64"/>
  <body name="arm" pos="0 0 1"><joint name="j" axis="0 1 0" range="-30 30" damping="0.3"/>
    <geom name="arm" size="0.05" pos="0 0 -0.3" mass="1"/><site name="tip" pos="0 0 -0.3"/></body>
  <body name="head" pos="1 0 1"><joint name="neck" type="ball" damping="0.05"/>
    <geom size="0.1" pos="0.01 0 0"/></body>
  <body name="puck" pos="-1 0 0.05"><freejoint/><site name="pad" size="0.1"/>
    <geom name="puck" type="box" size=".05 .05 .05" mass="0.2"/></body>
</worldbody>
<tendon><fixed name="cord" range="-0.2 0.2"><joint joint="j" coef="1"/></fixed></tendon>
<actuator>{actuator}</actuator><sensor>{sensor}</sensor></mujoco>"""
MOTOR = '<motor name="a" joint="j"/>'
DC = '<dcmotor name="a" joint="j" resistance="2" motorconst="0.5" '
SETTLING = [
    '<position name="a" joint="j" kp="9" timeconst="0.1" ctrlrange="-0.2 0.2"/>',
    '<position name="a" joint="j" kp="9" delay="0.05" nsample="30"/>',
    '<pid name="a" joint="j" kp="9" kv="1" slewmax="0.5" delay="0.02" nsample="12"/>',
    '<cylinder name="a" joint="j" timeconst="0.1"/>',
    '<muscle name="a" tendon="cord" lengthrange="-1 1" force="5"/>',
    '<general name="a" joint="j" dyntype="filter" dynprm="0.2"/>',
    DC + 'inductance="0.2"/>',
    DC + 'input="pos vel" controller="5 0 0.2 0.5" inductance="0.05"/>',
]
ACTUATORS = [
    *SETTLING,
    MOTOR,
    '<motor name="a" site="tip" gear="1 0 0 0 0 0"/>',
    '<general name="a" cranksite="tip" slidersite="base" cranklength="1"/>',
    '<velocity name="a" joint="j" kv="1"/>',
    '<intvelocity name="a" joint="j" kp="9" actrange="-1 1"/>',
    '<damper name="a" joint="j" kv="1" ctrlrange="0 1"/>',
    '<adhesion name="a" body="puck" ctrlrange="0 1"/>',
    '<pid name="a" joint="j" kp="9" kv="1" ki="3" input="pos vel ff"/>',
    '<orientation name="a" joint="neck" kp="1" kv="0.1"/>',
    '<orientation name="a" joint="neck" kp="1" input="quat"/>',
    DC + 'thermal="5 1 0 0.004 20 20" lugre="100 1 0.1 0.2 0.01" cogging="0.01 6 0"/>',
    DC + 'input="none"/>',
]
SENSORS = [
    *(f'{kind} site="pad"' for kind in ("touch", "accelerometer", "velocimeter", "magnetometer")),
    *(f'{kind} site="tip"' for kind in ("gyro", "force", "torque", "rangefinder")),
    *(
        f'joint{kind} joint="j"'
        for kind in ["pos", "vel", "actuatorfrc", "limitpos", "limitvel", "limitfrc"]
    ),
    *(
        f'tendon{k} tendon="cord"'
        for k in ["pos", "vel", "actuatorfrc", "limitpos", "limitvel", "limitfrc"]
    ),
    *(f'actuator{kind} actuator="a"' for kind in ("pos", "vel", "frc")),
    *(f'ball{kind} joint="neck"' for kind in ("quat", "angvel")),
    *(
        f'frame{kind} objtype="site" objname="tip"'
        for kind in [
            "pos",
            "quat",
            "xaxis",
            "yaxis",
            "zaxis",
            "linvel",
            "angvel",
            "linacc",
            "angacc",
        ]
    ),
    *(f'subtree{kind} body="arm"' for kind in ("com", "linvel", "angmom")),
    *(f'{kind} geom1="arm" geom2="puck" cutoff="9"' for kind in ("distance", "normal", "fromto")),
    'camprojection site="tip" camera="eye"',
    'insidesite site="base" objtype="site" objname="tip"',
    'contact body1="puck" data="found force"',
    'jointpos joint="j" interval="0.03" nsample="2"',
    *("e_potential", "e_kinetic", "clock"),
]
OPTIONS = [
    *(f'<option integrator="{kind}"/>' for kind in ("RK4", "implicit", "implicitfast", "discrete")),
    *(f'<option solver="{kind}" noslip_iterations="2"/>' for kind in ("PGS", "CG")),
    '<option cone="elliptic" jacobian="sparse" wind="1 0 0" density="1" viscosity="0.1"/>',
    '<option fricmix="min" solmix="series" actuatorgroupdisable="0"/>',
    *(
        f'<option><flag {flag}="enable"/></option>'
        for flag in ("override", "energy", "fwdinv", "diagexact", "speculative")
    ),
    *(
        f'<option><flag {flag}="disable"/></option>'
        for flag in [
            "constraint",
            "contact",
            "gravity",
            "clampctrl",
            "warmstart",
            "actuation",
            "autoreset",
        ]
    ),
]
WATCHER = """
class Watcher(Mechanism):
    seen = Hidden(0.0)
    def step(self, sim):
        self.seen = sim.site("tip").speed
"""


def scene_of(option="", actuator=MOTOR, sensor=""):
    return SCENE.format(option=option, actuator=actuator, sensor=sensor)


def controls_of(xml):
    model = mujoco.MjModel.from_xml_string(xml)
    return [f"a.ctrl[{i}]" for i in range(model.nu)]


def assert_as_in_mujoco(system, xml, measured=(), read=lambda data: []):
    built = system(xml, WATCHER, controls_of(xml), ["j.pos", "puck.z", *measured])
    model, time = mujoco.MjModel.from_xml_string(xml), np.arange(30) * 0.02
    commands = np.sin(np.outer(9 * time, 1 + np.arange(model.nu))) + 1
    data, expected = mujoco.MjData(model), []
    for command in commands:
        mujoco.mj_forward(model, data)
        expected.append([data.qpos[0], data.body("puck").xpos[2], *read(data)])
        data.ctrl = command
        mujoco.mj_step(model, data, 10)
    inputs, rows = Inputs.of([(time, commands)], built.dt), [Timetable(time, built.dt)]
    (seen,) = rollout(Simulator(built, 1), inputs, rows, [1], built.channels[model.nu :])
    np.testing.assert_allclose(seen[..., 0].T, expected, atol=1e-7)


@pytest.mark.parametrize("actuator", ACTUATORS)
def test_an_actuator(system, actuator):
    xml = scene_of(actuator=actuator)
    forces = [f"a.force[{i}]" for i in range(mujoco.MjModel.from_xml_string(xml).nout)]
    assert_as_in_mujoco(system, xml, forces, lambda data: data.actuator_force)


def test_every_sensor(system):
    xml = scene_of(sensor="".join(f'<{each} name="s{i}"/>' for i, each in enumerate(SENSORS)))
    model = mujoco.MjModel.from_xml_string(xml)
    lacking = set(mujoco.mjtSensor.__members__.values()) - set(
        map(mujoco.mjtSensor, model.sensor_type)
    )
    assert {kind.name for kind in lacking} == {"mjSENS_TACTILE", "mjSENS_PLUGIN", "mjSENS_USER"}
    names = [f"s{i}[{j}]" for i, size in enumerate(model.sensor_dim) for j in range(size)]
    assert_as_in_mujoco(system, xml, names, lambda data: data.sensordata)


@pytest.mark.parametrize("option", OPTIONS)
def test_an_option(system, option):
    assert_as_in_mujoco(system, scene_of(option))


def test_a_plugin_keeps_its_state(system):
    plugin = '<plugin name="a" joint="j" plugin="mujoco.pid" actdim="1">'
    plugin += '<config key="kp" value="5"/><config key="ki" value="9"/></plugin>'
    xml = scene_of('<extension><plugin plugin="mujoco.pid"/></extension>', plugin)
    assert_as_in_mujoco(system, xml)


def test_sensors_work_though_the_scene_disables_them(system):
    xml = scene_of(
        '<option><flag sensor="disable" sleep="enable"/></option>', sensor='<clock name="s"/>'
    )
    sim, none = Simulator(built := system(xml, measured=["s"]), 1), np.zeros((0, 1))
    sim.step(none, 50)
    assert sim.observe(none, built.channels)[0, 0] == pytest.approx(0.1)


def test_what_needs_a_callback_or_is_switched_off_is_refused_by_name(system):
    with pytest.raises(InputError, match="'a' has gaintype=\"user\""):
        Scene.from_xml(scene_of(actuator='<general name="a" joint="j" gaintype="user"/>'))
    built = system(scene_of(sensor='<user name="s" dim="1"/>'), measured=["s"])
    with pytest.raises(InputError, match="s is a <user> sensor"):
        Simulator(built, 1).observe(np.zeros((0, 1)), built.channels)
    weld = WATCHER + '        sim.weld(sim.body("arm"), sim.body("puck"))'
    with pytest.raises(InputError, match="disables equality"):
        Simulator(system(scene_of('<option><flag equality="disable"/></option>'), weld), 1)


def test_controls_go_by_number_or_by_the_engines_name():
    names = Scene.from_xml(scene_of(actuator=ACTUATORS[15] + '<motor name="b" joint="j"/>')).names
    keys = [
        resolve(name, names).key for name in ("a", "a.ctrl.pos", "a.ctrl[1]", "A.ctrl.vel", "b")
    ]
    assert [names.controls[key].address for key in keys] == [0, 0, 1, 1, 3]
    assert resolve("a.ctrl.vel", names).unit == "rad/s"
    with pytest.raises(InputError, match=r"Name one of 'a\.ctrl\.pos', 'a\.ctrl\.vel'"):
        resolve("a.ctrl[3]", names)


@pytest.mark.parametrize("actuator", SETTLING)
def test_a_log_that_begins_under_a_held_command_stays_as_it_is(system, actuator):
    xml = scene_of(
        actuator=actuator, sensor='<jointpos name="s" joint="j" delay="0.1" nsample="60"/>'
    )
    built = system(xml, inputs=["a"], measured=["j.pos", "s"])
    model, data = built.scene.model, mujoco.MjData(built.scene.model)
    data.ctrl[0] = 0.4
    mujoco.mj_step(model, data, 5000)
    log = Log("held", np.arange(2.0), built.inputs, np.full((2, 1), 0.4))
    ctrl, act, _ = first_actuation(Episode(built.scene, log), data.qpos, data.qvel)
    sim, held = Simulator(built, 1), np.full((1, 1), 0.4)
    sim.place(Start(data.qpos[None], data.qvel[None], {}, {}, ctrl[None], act[None]))
    assert abs(data.qpos[0]) > 0.02
    for _ in range(10):
        np.testing.assert_allclose(sim.observe(held, built.channels[1:]), data.qpos[0], atol=1e-4)
        sim.step(held, 10)


@pytest.mark.parametrize("actuator", [ACTUATORS[12], ACTUATORS[15]])
def test_an_integral_is_an_unknown_of_the_start(system, actuator):
    built = system(scene_of(actuator=actuator), inputs=["a"])
    qpos = built.scene.start.qpos + 0.3 * np.eye(built.scene.model.nq)[0]
    log = Log("held", np.arange(2.0), built.inputs, np.zeros((2, 1)))
    _, act, spread = first_actuation(Episode(built.scene, log), qpos, built.scene.start.qvel)
    assert 0.01 < spread[0] < 1
    assert act[0] == pytest.approx(0.3 * ("intvelocity" in actuator))


def test_a_site_on_a_mocap_body_follows_it(system):
    hand = '<body name="hand" mocap="true"><site name="ring" pos="0.1 0 0"/></body></worldbody>'
    source = WATCHER + '        sim.reading("gap").report(sim.site("ring").x)'
    built = system(scene_of().replace("</worldbody>", hand), source, ["hand.x"], ["ring.x", "gap"])
    seen = Simulator(built, 2).observe(np.array([[0.0, 0.5]]), built.channels[1:])
    np.testing.assert_allclose(seen, [[0.1, 0.6]] * 2)


@pytest.mark.parametrize(
    ("floor", "puck", "option"),
    [
        *(('priority="1"', "", ""), ("", 'priority="1"', ""), ("", "", "")),
        ("", "", '<worldbody><geom size=".1" pos="3 0 0" priority="1"/></worldbody>'),
        ("", "", '<option fricmix="min" solmix="series"/>'),
        ("", "", '<option o_friction=".6 .6" o_solref=".05 .8"><flag override="enable"/></option>'),
    ],
)
def test_a_contacts_parameters_are_those_that_it_really_has(system, floor, puck, option):
    xml = scene_of(option).replace('"floor"', f'"floor" friction="0.2" solref="0.01 0.5" {floor}')
    built = system(xml.replace('geom name="puck"', f'geom name="puck" friction="0.7" {puck}'))
    names = [f"geom.puck.{name}" for name in ("friction", "solref.timeconst", "solref.dampratio")]
    given = [engine_parameters(built.scene)[name].prior.value for name in names]
    for values in ({}, dict(zip(names, (0.11, 0.03, 1.2), strict=True))):
        model = built.scene.spec().compile()
        Simulator(built, 1, values).engine.write_into(model)
        mujoco.mj_step(model, data := mujoco.MjData(model), 20)
        felt = [data.contact[0].friction[0], *data.contact[0].solref]
        np.testing.assert_allclose(felt, list(values.values()) or given)


def test_the_structs_are_laid_out_as_the_library_has_them():
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_string(scene_of()))
    for struct, holder, field in (
        ("mjData", data, "cfrc_ext"),
        ("mjModel", model, "actuator_gear"),
    ):
        pointer = ctypes.c_void_p.from_address(holder._address + c_api.offset(struct, field))
        assert pointer.value == getattr(holder, field).ctypes.data
