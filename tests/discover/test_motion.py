"""Whole searches on small scenes, against physics that is written on plain MuJoCo."""

import re

import numpy as np
import pytest

import unmodeled
from unmodeled._discover.search.large_moves import without_an_event
from unmodeled._discover.search.summary import summarised

CART = """
<mujoco><option timestep="0.01"/>
  <worldbody>
    <body name="cart">
      <joint name="rail" type="slide" axis="1 0 0" damping="{damping}" stiffness="2"/>
      <geom size="0.05" mass="0.5"/>
    </body>
    {more}
  </worldbody>
  <actuator><motor name="push" joint="rail"/></actuator>
  {equality}
</mujoco>"""
WAGON = """<body name="wagon" pos="0.3 0 0">
  <joint name="track" type="slide" axis="1 0 0" damping="1"/><geom size="0.05" mass="0.3"/>
</body>"""


def cart(damping=1.0, more="", equality=""):
    return CART.format(damping=damping, more=more, equality=equality)


def cart_logs(lab, act, xml=None, report=lambda x: x, count=3):
    logs = []
    for _ in range(count):
        inputs = {"push": lab.steps(100, -1, 1)}
        (x,) = lab.run(xml or cart(), inputs, act, 100)
        logs.append(lab.log(0.04, inputs, {"rail.pos": report(x)}, 0.001))
    return logs


def obey(model, data, inputs):
    data.ctrl[0] = inputs["push"]


def own(model):
    """The mechanisms' parameters."""
    return [e.median for name, e in model.parameters.items() if name[0].isupper()]


def test_a_wrong_value_is_corrected_and_earns_no_mechanism(lab):
    logs = cart_logs(lab, obey, cart(damping=2.5))
    model = unmodeled.learn(logs, scene=lab.write("scene.xml", cart()))
    assert not model.mechanisms
    assert model.parameters["joint.rail.damping"].median == pytest.approx(2.5, rel=0.02)


def test_a_hidden_mass_on_a_spring_is_found_by_its_frequency(lab):
    logs = []
    for _ in range(3):
        load = np.zeros(2)

        def act(model, data, inputs, load=load):
            pull = 5 * (load[0] - data.qpos[0]) + 0.1 * (load[1] - data.qvel[0])
            load[1] -= model.opt.timestep * pull / 0.2
            load[0] += model.opt.timestep * load[1]
            data.ctrl[0], data.qfrc_applied[0] = inputs["push"], pull

        logs += cart_logs(lab, act, count=1)
    model = unmodeled.learn(logs, scene=lab.write("scene.xml", cart()))
    (summary,) = model.mechanisms.values()
    assert "hidden_mass" in summary
    (frequency,) = (e.median for name, e in model.parameters.items() if "frequency" in name)
    assert frequency == pytest.approx(5, rel=0.02)


def test_a_slow_drive_is_not_taken_for_a_great_inertia(lab):
    xml, logs = cart(damping=8.0).replace('stiffness="2"', 'stiffness="80"'), []
    for _ in range(3):
        warmth = np.zeros(1)

        def heat(model, data, inputs, warmth=warmth):
            warmth += 0.01 * (inputs["power"] - warmth) / 1.2
            data.qfrc_applied[0] = 2 * (1 + np.tanh((warmth[0] - 0.5) / 0.15))

        inputs = {"power": lab.steps(200, 0, 1.3, hold=40)}
        (x,) = lab.run(xml, inputs, heat, 200)
        logs.append(lab.log(0.04, inputs, {"rail.pos": x}, 0.0002))
    model = unmodeled.learn(logs, scene=lab.write("scene.xml", xml), inputs=["power"])
    assert sorted(own(model)) == pytest.approx([0.15, 0.5, 1.2, 4], rel=0.1)


PUCK = """<mujoco><option timestep="0.004"/><worldbody>
  <geom type="plane" size="4 4 1" friction="{0}"/>
  <body name="puck" pos="0 0 0.015"><freejoint/>
    <geom name="puck" type="box" size="0.05 0.05 0.015" mass="0.2" friction="{0}"/></body>
</worldbody></mujoco>"""


@pytest.mark.parametrize("speed", [0.9, 1.3, 1.7])
def test_a_friction_that_is_ten_times_off(lab, speed):
    def throw(data):
        data.qvel[0] = speed

    x, y, *_ = lab.run(PUCK.format(0.08), {}, lambda *_: None, 60, throw)
    log = lab.log(0.04, {}, {"puck.x": x, "puck.y": y}, 0.001)
    model = unmodeled.learn(log, scene=lab.write("scene.xml", PUCK.format(0.8)), search=False)
    assert model.parameters["geom.puck.friction"].median == pytest.approx(0.08, rel=0.03)


def test_the_file_lists_the_corrected_values_of_its_latest_fit(lab):
    scene, folder = lab.write("scene.xml", cart()), lab.folder / "model"
    unmodeled.learn(cart_logs(lab, obey, cart(damping=2.5)), scene=scene, out=folder)
    again = unmodeled.learn(cart_logs(lab, obey, cart(damping=4)), start_from=folder)
    for source, damping in (((folder / "model.py").read_text(), 2.5), (again.source, 4)):
        (listed,) = re.findall(r"joint.rail.damping = (\S+) N\*s/m \(the scene has 1\)", source)
        assert float(listed) == pytest.approx(damping, rel=0.02)


def test_a_slack_cable_between_two_sites(lab):
    xml = cart(more='<site name="post" pos="-0.3 0 0.4"/>').replace(
        'mass="0.5"/>', 'mass="0.5"/><body pos="0 0 0.1"><site name="hook"/></body>'
    )

    def act(model, data, inputs):
        obey(model, data, inputs)
        length = np.hypot(ahead := data.qpos[0] + 0.3, 0.3)
        data.qfrc_applied[0] = -12 * max(length - 0.45, 0) * ahead / length

    model = unmodeled.learn(cart_logs(lab, act, xml), scene=lab.write("scene.xml", xml))
    assert "between the sites hook and post" in model.source
    assert sorted(own(model)) == pytest.approx([0.45, 12], rel=0.05)


def belted(armature):
    belt = f"""<tendon><fixed name="belt" armature="{armature}">
      <joint joint="rail" coef="1"/><joint joint="track" coef="-0.4"/></fixed></tendon>"""
    wagon = WAGON.replace('damping="1"', 'damping="1" stiffness="3"')
    return cart(more=wagon.replace("0.3 0 0", "0 0.3 0"), equality=belt)


def belted_logs(lab, act, armature):
    logs = []
    for _ in range(3):
        inputs = {"push": lab.steps(100, -1, 1)}
        x, y = lab.run(belted(armature), inputs, act, 100)
        logs.append(lab.log(0.04, inputs, {"rail.pos": x, "track.pos": y}, 0.001))
    return logs


def test_a_tendon_goes_taut(lab):
    def act(model, data, inputs):
        data.ctrl[0] = inputs["push"]
        tension = 12 * max(data.qpos[0] - 0.4 * data.qpos[1] - 0.1, 0)
        data.qfrc_applied[:] = -tension, 0.4 * tension

    model = unmodeled.learn(belted_logs(lab, act, 0), scene=lab.write("scene.xml", belted(0)))
    assert len(model.mechanisms) == 1
    assert "tendon belt" in model.source
    assert sorted(own(model)) == pytest.approx([0.1, 12], rel=0.05)


def test_a_drive_that_rises_faster_than_it_falls(lab):
    logs = []
    for _ in range(3):
        pressure = np.zeros(1)

        def act(model, data, inputs, pressure=pressure):
            gap = inputs["valve"] - pressure[0]
            pressure += model.opt.timestep * gap / (0.1 if gap > 0 else 0.6)
            data.qfrc_applied[0] = pressure[0]

        inputs = {"valve": lab.steps(150, hold=25)}
        (x,) = lab.run(cart(), inputs, act, 150)
        logs.append(lab.log(0.04, inputs, {"rail.pos": x}, 0.001))
    model = unmodeled.learn(logs, scene=lab.write("scene.xml", cart()), inputs=["valve"])
    found = {name.partition(".")[2]: each.median for name, each in model.parameters.items()}
    assert (found["rise_time"], found["fall_time"]) == pytest.approx((0.1, 0.6), rel=0.15)


def test_a_command_heats_a_reading_beside_a_motion(lab):
    logs = []
    for _ in range(2):
        inputs = {"push": lab.steps(100, -1, 1)}
        warmth = 0.04 * np.cumsum(np.r_[0, 0.5 * inputs["push"][:-1] ** 2])
        measured = {"rail.pos": lab.run(cart(), inputs, obey, 100)[0], "warmth": warmth}
        logs.append(lab.log(0.04, inputs, measured, 0.002))
    model = unmodeled.learn(logs, scene=lab.write("scene.xml", cart()))
    assert own(model) == pytest.approx([0.5], rel=0.02)


def test_a_dead_zone_in_an_actuator(lab):
    def act(model, data, inputs):
        data.ctrl[0] = inputs["push"] - np.clip(inputs["push"], -0.3, 0.3)

    model = unmodeled.learn(cart_logs(lab, act), scene=lab.write("scene.xml", cart()))
    assert list(model.mechanisms) == ["PushDeadZone"]
    assert own(model) == pytest.approx([0.3], rel=0.02)


def test_an_encoder_that_reports_late(lab):
    logs = cart_logs(lab, obey, report=lambda x: np.concatenate([np.zeros(3), x[:-3]]))
    model = unmodeled.learn(logs, scene=lab.write("scene.xml", cart()))
    assert list(model.mechanisms) == ["RailPosDelay"]
    assert own(model) == pytest.approx([0.12], rel=0.03)


def test_a_weld_that_an_input_holds(lab, monkeypatch):
    chosen = []
    monkeypatch.setattr(
        "unmodeled._discover.learn.summarised",
        lambda best, *others: chosen.append(best) or summarised(best, *others),
    )
    truth = cart(more=WAGON, equality='<equality><joint joint1="rail" joint2="track" '
                 'polycoef="0.2 1 0 0 0" active="false" solref="0.02 1"/></equality>')  # fmt: skip

    def act(model, data, inputs):
        obey(model, data, inputs)
        data.eq_active[0] = inputs["magnet"] and (data.eq_active[0] or data.ncon)

    logs = []
    for off in (45, 60, 100):
        inputs = {"push": np.where(np.arange(100) < 35, 0.8, -0.8), "magnet": np.arange(100) < off}
        rail, track = lab.run(truth, inputs, act, 100)
        logs.append(lab.log(0.04, inputs, {"rail.pos": rail, "track.pos": track}, 0.003))
    scene = lab.write("scene.xml", cart(more=WAGON))
    model = unmodeled.learn(logs, scene=scene, inputs=["magnet"])
    assert list(model.mechanisms) == ["MagnetBond"]
    assert "magnet < " in model.mechanisms["MagnetBond"]
    # The search can take back either event, and leaves no release without its bond.
    left = ([term.effect.noun for term in each.events] for each in without_an_event(chosen[-1]))
    assert sorted(left) == [[], ["bond"]]


def rafts(count):
    bodies = "".join(
        f"""<body name="raft{i}" pos="{0.5 * np.cos(1.3 * i):.3f} {0.5 * np.sin(1.3 * i):.3f} 0">
        <joint type="slide" axis="1 0 0"/><joint name="y{i}" type="slide" axis="0 1 0"/>
        <geom size="0.02" mass="0.2" contype="0" conaffinity="0"/></body>"""
        for i in range(1, count + 1)
    ).replace('<joint type="slide"', '<joint name="x{}" type="slide"')
    bodies = bodies.format(*range(1, count + 1))
    return f'<mujoco><option timestep="0.01"/><worldbody>{bodies}</worldbody></mujoco>'


def raft_log(lab, count):
    """Rafts repel each other as one over the square of their distance, and the water drags."""

    def act(model, data, inputs):
        places = model.body_pos[1:, :2] + data.qpos.reshape(-1, 2)
        apart = places[:, None] - places
        cubes = np.linalg.norm(apart, axis=2, keepdims=True) ** 3 + np.eye(count)[..., None]
        data.qfrc_applied[:] = 0.02 * (apart / cubes).sum(axis=1).ravel() - 0.1 * data.qvel

    def shove(data):
        data.qpos[:] = lab.rng.uniform(-0.1, 0.1, 2 * count)
        data.qvel[:] = lab.rng.uniform(-0.3, 0.3, 2 * count)

    qpos = lab.run(rafts(count), {}, act, 75, shove)
    angles = 1.3 * np.arange(1, count + 1)
    qpos += np.round(0.5 * np.column_stack([np.cos(angles), np.sin(angles)]), 3).reshape(-1, 1)
    names = [f"raft{i}.{axis}" for i in range(1, count + 1) for axis in "xy"]
    return lab.log(0.04, {}, dict(zip(names, qpos, strict=True)), 0.001)


def test_a_law_that_two_objects_taught_predicts_five(lab):
    logs = [raft_log(lab, 2) for _ in range(4)]
    model = unmodeled.learn(logs, scene=lab.write("two.xml", rafts(2)))
    errors = model.predict(
        raft_log(lab, 5), after=0.6, scene=lab.write("five.xml", rafts(5))
    ).errors
    assert len(errors) == 10
    assert max(error.model for error in errors.values()) < 0.01
    assert np.median([error.bare for error in errors.values()]) > 0.02


SLED = """
<mujoco><option timestep="0.01"/>
  <worldbody>
    <site name="post"/>
    <body name="sled">
      <joint name="east" type="slide" axis="1 0 0" damping="1"/>
      <joint name="north" type="slide" axis="0 1 0" damping="1"/>
      <geom size="0.05" mass="0.5"/>
    </body>
  </worldbody>
  <actuator><motor name="fx" joint="east"/><motor name="fy" joint="north"/></actuator>
</mujoco>"""


def test_a_pull_toward_a_place_near_a_site_is_one_term(lab):
    def act(model, data, inputs):
        offset = np.array([0.12, -0.08]) - data.qpos
        data.ctrl[:] = inputs["fx"], inputs["fy"]
        data.qfrc_applied[:] = 4 * np.exp(-(offset @ offset) / 0.4**2) * offset

    logs = []
    for _ in range(4):
        inputs = {name: lab.steps(100, -0.7, 0.7) for name in ("fx", "fy")}
        x, y = lab.run(SLED, inputs, act, 100)
        logs.append(lab.log(0.04, inputs, {"sled.x": x, "sled.y": y}, 0.001))
    model = unmodeled.learn(logs, scene=lab.write("scene.xml", SLED))
    assert sorted(own(model)) == pytest.approx([-0.08, 0.12, 0.4, 4], rel=0.05)


def test_a_spring_with_play_is_found_beside_a_wrong_damping(lab):
    def act(model, data, inputs):
        x, data.ctrl[0] = data.qpos[0], inputs["push"]
        data.qfrc_applied[0] = -6 * (x - np.clip(x, -0.1, 0.1)) - 2 * data.qvel[0] ** 3

    model = unmodeled.learn(cart_logs(lab, act, cart(0.5)), scene=lab.write("scene.xml", cart()))
    assert sorted(own(model)) == pytest.approx([0.1, 2, 6], rel=0.08)


def test_a_spring_that_breaks_away(lab):
    broken = np.zeros(1, bool)

    def act(model, data, inputs):
        broken[0] = bool(data.time) and (broken[0] or data.qpos[0] > 0.1)
        data.ctrl[0], data.qfrc_applied[0] = inputs["push"], -5 * data.qpos[0] * ~broken[0]

    model = unmodeled.learn(cart_logs(lab, act), scene=lab.write("scene.xml", cart()))
    assert sorted(own(model)) == pytest.approx([0.1, 5], rel=0.05)


PARCEL = """
<mujoco><option timestep="0.005"/>
  <worldbody><body name="parcel">
    <joint name="x" type="slide" axis="1 0 0" damping="1.5"/>
    <joint name="y" type="slide" axis="0 1 0" damping="1.5"/><geom size="0.03" mass="0.3"/>
  </body></worldbody>
  <actuator>
    <position name="to_x" joint="x" kp="5"/><position name="to_y" joint="y" kp="5"/>
  </actuator>
</mujoco>"""


@pytest.mark.parametrize(
    ("drag", "flow", "constants"),
    [
        (lambda speed: 1.7 * speed**2, -1.2, [-1.2, 1.7]),
        (lambda speed: 0.6 * np.tanh(speed / 0.1), 0.5, [0.1, 0.5, 0.6]),
    ],
    ids=["wind", "belt"],
)
def test_a_drag_is_relative_to_a_medium_that_an_input_moves(lab, drag, flow, constants):
    def act(model, data, inputs):
        data.ctrl[:] = inputs["to_x"], inputs["to_y"]
        slip = [0, flow * inputs["drive"]] - data.qvel
        data.qfrc_applied[:] = drag(speed := np.linalg.norm(slip)) * slip / (speed + 1e-12)

    logs = []
    for _ in range(3):
        inputs = {name: lab.steps(120, -0.4, 0.4) for name in ("to_x", "to_y")}
        inputs["drive"] = lab.steps(120, hold=23)
        x, y = lab.run(PARCEL, inputs, act, 120)
        logs.append(lab.log(0.04, inputs, {"parcel.x": x, "parcel.y": y}, 0.001))
    model = unmodeled.learn(logs, scene=lab.write("scene.xml", PARCEL), inputs=["drive"])
    assert sorted(own(model)) == pytest.approx(constants, rel=0.1)


def test_a_law_of_a_joint_is_not_mistaken_for_one_of_a_body_beside_it(lab):
    ball = """<body name="ball" pos="0 1 0" gravcomp="1">
      <freejoint/><geom size="0.05" mass="0.2"/></body>"""

    def act(model, data, inputs):
        data.ctrl[0], data.qfrc_applied[0] = inputs["push"], 0.4 - 3 * data.qvel[0] ** 3
        data.xfrc_applied[2, :3] = -0.3 * data.qvel[1:4] * np.linalg.norm(data.qvel[1:4])

    def flick(data):
        data.qvel[1:4] = lab.rng.normal(0, 0.5, 3)

    logs = []
    for _ in range(3):
        inputs = {"push": lab.steps(80, -1, 1)}
        poses = lab.run(cart(more=ball), inputs, act, 80, flick)
        names = "rail.pos", "ball.x", "ball.y", "ball.z"
        logs.append(lab.log(0.04, inputs, dict(zip(names, poses, strict=False)), 0.001))
    model = unmodeled.learn(logs, scene=lab.write("scene.xml", cart(more=ball)))
    assert "ball.push(" in model.source and "rail.drive(" in model.source
    assert not model.unexplained


def test_a_weld_that_breaks_at_a_speed(lab):
    truth = cart(more=WAGON, equality='<equality><joint joint1="rail" joint2="track" '
                 'polycoef="0.2 1 0 0 0" active="false" solref="0.02 1"/></equality>')  # fmt: skip

    def act(model, data, inputs):
        obey(model, data, inputs)
        data.eq_active[0] = data.qvel[1] > -0.5 and (data.eq_active[0] or data.ncon)

    logs = []
    for first, later, pull in ((30, 70, -1.6), (45, 60, -2.4), (35, 85, -1.2)):
        inputs = {
            "push": np.select([np.arange(110) < at for at in (first, later)], [0.8, 0.1], pull)
        }
        rail, track = lab.run(truth, inputs, act, 110)
        logs.append(lab.log(0.04, inputs, {"rail.pos": rail, "track.pos": track}, 0.003))
    model = unmodeled.learn(logs, scene=lab.write("scene.xml", cart(more=WAGON)))
    assert len(model.mechanisms) == 1
    assert max(error.model for error in model.errors.values()) < 0.006


def test_a_servos_bent_command_leaves_no_false_gain_or_spring(lab):
    servo = """<mujoco><option timestep="0.01"/><worldbody><body name="link">
    <joint name="hinge" axis="0 1 0" damping="0.3"/><geom size="0.03" pos="0 0 -0.2" mass="0.5"/>
    </body></worldbody><actuator><position name="aim" joint="hinge" kp="5"/></actuator></mujoco>"""

    def act(model, data, inputs):
        data.ctrl[0] = 0.7 * inputs["aim"] * abs(inputs["aim"])

    logs = []
    for _ in range(3):
        inputs = {"aim": lab.steps(100, -0.9, 0.9, hold=10)}
        logs.append(
            lab.log(0.04, inputs, {"hinge.pos": lab.run(servo, inputs, act, 100)[0]}, 0.002)
        )
    model = unmodeled.learn(logs, scene=lab.write("scene.xml", servo))
    assert own(model) == pytest.approx([0.7], rel=0.02)
    assert not {"actuator.aim.kp", "joint.hinge.stiffness"} & model.parameters.keys()
