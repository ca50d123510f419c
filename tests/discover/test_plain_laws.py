"""Laws that patches can mimic. The search must end with the law, and with its constants."""

import numpy as np
import pytest

import unmodeled

WHEEL = """<mujoco><option timestep="0.01"/><worldbody><body name="wheel">
<joint name="axle" damping="{damping}"/><geom type="cylinder" size="0.1 0.01" mass="2"/>
</body></worldbody><actuator>{actuator}</actuator></mujoco>"""
SERVO = WHEEL.format(damping=0.1, actuator='<position name="aim" joint="axle" kp="0.6"/>')


def constants(model):
    return sorted(abs(e.median) for name, e in model.parameters.items() if name[0].isupper())


def process(lab, rates, start, names, ranges, noise):
    """Four logs at 5 Hz, of readings that follow `rates(*readings, *inputs)`."""
    logs = []
    for _ in range(4):
        inputs = {name: lab.steps(150, *ends) for name, ends in ranges.items()}
        states = [start * lab.rng.uniform(0.6, 1.4, len(start))]
        for given in np.repeat([*inputs.values()], 20, axis=1).T:
            states.append(states[-1] + 0.01 * np.array(rates(*states[-1], *given)))
        measured = dict(zip(names, np.transpose(states[:-1:20]), strict=True))
        logs.append(lab.log(0.2, inputs, measured, noise))
    return unmodeled.learn(logs, inputs=[*ranges])


def test_two_tanks_drain_by_roots_and_not_by_polynomials(lab):
    def rates(upper, lower, pump):
        between = 0.5 * np.sqrt(upper)
        return 1.8 * pump - between, between - 0.7 * np.sqrt(lower)

    model = process(lab, rates, [4, 3], ("upper", "lower"), {"pump": (0.15, 1)}, 0.03)
    assert constants(model) == pytest.approx([0.5, 0.7, 1.8], rel=0.02)


def test_a_rate_that_grows_with_heat_and_with_a_square_is_one_product(lab):
    def rates(x, feed, heat):
        return [1.5 * feed - 0.1 * np.exp(heat / 0.4) * x**2]

    model = process(lab, rates, [1.5], ["x"], {"feed": (0, 1), "heat": (0, 1)}, 0.01)
    assert constants(model) == pytest.approx([0.1, 0.4, 1.5], rel=0.03)


def test_a_reading_that_rises_faster_than_it_falls_is_explained(lab):
    def rates(x, aim):
        return [(1.5 if aim > x else 0.4) * (aim - x)]

    model = process(lab, rates, [2], ["x"], {"aim": (0, 4)}, 0.02)
    assert not model.unexplained
    assert model.errors["x"].model < 0.025
    assert len(constants(model)) <= 5


def test_a_brake_that_holds_a_wheel_at_rest_is_dry_friction(lab):
    xml = WHEEL.format(damping=0.01, actuator='<motor name="drive" joint="axle"/>')

    def act(model, data, inputs):
        data.ctrl[0], model.dof_frictionloss[0] = inputs["drive"], 0.08 * inputs["brake"]

    logs = []
    for _ in range(4):
        inputs = {"drive": lab.steps(150, 0, 0.06), "brake": lab.steps(150, hold=25)}
        logs.append(lab.log(0.04, inputs, {"axle.pos": lab.run(xml, inputs, act, 150)[0]}, 0.004))
    model = unmodeled.learn(logs, scene=lab.write("scene.xml", xml), inputs=["brake"])
    assert constants(model) == pytest.approx([0.08], rel=0.02)
    assert "joint.axle.frictionloss" in model.source


def servo_logs(lab, torque):
    """`torque(error, angle, seconds)` is added at each step."""

    def act(model, data, inputs):
        data.ctrl[0] = inputs["aim"]
        data.qfrc_applied[0] = torque(inputs["aim"] - data.qpos[0], data.qpos[0], data.time)

    given = [{"aim": lab.steps(150, -1.5, 1.5, hold=25)} for _ in range(4)]
    return [lab.log(0.04, u, {"axle.pos": lab.run(SERVO, u, act, 150)[0]}, 0.004) for u in given]


def test_a_servo_has_integral_action(lab):
    total = [0.0]

    def torque(error, _, seconds):
        total[0] = total[0] * (seconds > 0) + 0.01 * error
        return 0.9 * total[0]

    model = unmodeled.learn(servo_logs(lab, torque), scene=lab.write("scene.xml", SERVO))
    assert constants(model) == pytest.approx([0.9], rel=0.03)


def test_detents_leave_a_servos_inertia_and_gain_as_they_are(lab):
    logs = servo_logs(lab, lambda _, angle, __: -0.08 * np.sin(6 * angle + 1))
    model = unmodeled.learn(logs, scene=lab.write("scene.xml", SERVO))
    assert len(constants(model)) == 3
    assert constants(model)[::2] == pytest.approx([0.08, 6], rel=0.03)
    assert model.parameters["joint.axle.armature"].median < 1e-3


FLOATING = """<mujoco><option timestep="0.01" gravity="0 0 0"/><worldbody><body name="boat">
<joint name="free" type="free" damping="{}"/><geom size="0.1" mass="2"/>
</body></worldbody><actuator><motor name="push" joint="free" gear="1 0 0 0 0 0"/></actuator>
</mujoco>"""


def test_a_free_joints_wrong_damping_is_corrected_and_earns_no_mechanism(lab):
    def act(model, data, inputs):
        data.ctrl[0] = inputs["push [N]"]

    given = [{"push [N]": lab.steps(100, -3, 3)} for _ in range(3)]
    paths = (lab.run(FLOATING.format(1.5), u, act, 100)[0] for u in given)
    logs = [lab.log(0.04, u, {"boat.x": x}, 0.002) for u, x in zip(given, paths, strict=True)]
    model = unmodeled.learn(logs, scene=lab.write("scene.xml", FLOATING.format(4)))
    assert not model.mechanisms
    assert model.parameters["joint.free.damping"].median == pytest.approx(1.5, rel=0.02)
