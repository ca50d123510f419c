"""Dock a cart by ask and tell. The robot is a stand-in that runs in another process.

    python examples/02_ask_and_tell.py [FOLDER]

Stop it at any time, and start it again: it goes on from what FOLDER holds.
"""

import json
import subprocess
import sys
from pathlib import Path

import mujoco
import numpy as np

SCENE = """<mujoco><option timestep="0.005"/><worldbody><body name="cart">
<joint name="rail" type="slide" axis="1 0 0" damping="{damping}"/><geom size="0.05" mass="{mass}"/>
</body></worldbody><actuator><motor name="motor" joint="rail"/></actuator></mujoco>"""
PERIOD = 0.05


def stand_in():
    """For each line of commands, a line of noisy positions. The scene does not know this cart."""
    model = mujoco.MjModel.from_xml_string(SCENE.format(mass=1.4, damping=1.5))
    rng = np.random.default_rng(0)
    for line in sys.stdin:
        data, seen = mujoco.MjData(model), []
        for data.ctrl[0] in json.loads(line):
            seen.append(rng.normal(data.qpos[0], 0.002))
            mujoco.mj_step(model, data, nstep=round(PERIOD / model.opt.timestep))
        print(json.dumps(seen), flush=True)


def main(folder):
    import unmodeled

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "scene.xml").write_text(SCENE.format(mass=1, damping=0.5))
    lab = unmodeled.Lab(
        folder,
        scene=folder / "scene.xml",
        goal="abs(cart.x - 0.8) < 0.05 and cart.speed < 0.1",
        limits={"motor": (-2, 2)},
        horizon=3,
        start={"cart.x": 0},
    )
    command, pipe = [sys.executable, __file__, "--robot"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as robot:
        while not lab.done and (action := lab.ask()).number <= 10:
            print(
                f"Action {action.number}{', again' * action.repeated}: {action.reason}", flush=True
            )
            time = np.arange(0, action.time[-1] + PERIOD / 2, PERIOD)
            commands = [action.at(seconds)["motor"] for seconds in time]
            print(json.dumps(commands), file=robot.stdin, flush=True)
            lab.tell(
                {"time": time, "motor": commands, "cart.x": json.loads(robot.stdout.readline())}
            )
    print("The goal is reached." if lab.done else "The goal was not reached.")


if __name__ == "__main__":
    if sys.argv[1:] == ["--robot"]:
        stand_in()
    else:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo-output/lab"))
