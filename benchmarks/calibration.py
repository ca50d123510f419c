"""Do 90% intervals hold the truth nine times in ten, and do plans succeed as often as they say?

UNMODELED_THREADS=1 python -m benchmarks.calibration smooth --seeds 0-599 --rows calibration.jsonl

Each seed draws a truth, simulates logs of it without the product, and fits the right model.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

import unmodeled
from benchmarks.mystery.__main__ import seeds
from benchmarks.mystery.folder import write_table

Row = dict[str, Any]

TANK = """\
import numpy as np
from unmodeled import Mechanism, Param

class Tank(Mechanism):
    fill = Param(2.0, low=0)
    drain = Param(0.5, low=0)

    def step(self, sim):
        level = sim.reading("level")
        level.change(self.fill * sim.input("pump") - self.drain * np.sqrt(np.abs(level.value)))
"""
BLOCK = """<mujoco><option timestep="0.005"/><worldbody>
<geom type="plane" size="9 9 1" friction="0.01"/>
<body name="block" pos="0 0 0.02"><joint name="rail" type="slide" axis="1 0 0"/>
<joint type="slide" axis="0 0 1"/>
<geom name="block" type="box" size="0.05 0.05 0.02" mass="{mass}" friction="{friction}"/></body>
</worldbody><actuator><motor name="push" joint="rail"/></actuator></mujoco>"""
ROWS, TANK_STEP, HORIZON = 60, 0.2, 3.0


def steps(rng: np.random.Generator, low: float, high: float) -> np.ndarray:
    return rng.uniform(low, high, ROWS // 10).repeat(10)


def coverage(model: unmodeled.Model, truth: dict[str, float]) -> Row:
    found = model.parameters
    return {"held": {name: found[name].lo <= x <= found[name].hi for name, x in truth.items()}}


def smooth(rng: np.random.Generator, work: Path) -> Row:
    """A tank that a pump fills and a hole drains. Then a plan, to a goal of random width."""
    fill, drain = np.array([2.0, 0.5]) * np.exp(rng.normal(0, 0.3, 2))
    noise = rng.uniform(0.03, 0.15)

    def levels(start: float, pump: np.ndarray) -> np.ndarray:
        path = [start]
        for rate in pump:
            path.append(path[-1] + TANK_STEP * (fill * rate - drain * np.sqrt(abs(path[-1]))))
        return np.array(path)

    time, pump = np.arange(ROWS) * TANK_STEP, steps(rng, 0, 1)
    true = levels(rng.uniform(3, 6), pump[:-1])
    log = work / "log.csv"
    write_table(log, {"time": time, "pump": pump, "level": true + rng.normal(0, noise, ROWS)})
    (work / "tank.py").write_text(TANK)
    model = unmodeled.learn(log, inputs=["pump"], start_from=work / "tank.py", search=False)

    # The target is drawn about the last measurement, so that it says nothing of the truth.
    target = np.loadtxt(log, delimiter=",", skiprows=1)[-1, 2] + rng.uniform(-0.7, 0.7)
    width = noise * np.exp(rng.uniform(np.log(0.04), np.log(0.9)))
    plan = model.plan(log, goal=f"abs(level - ({target:.9f})) < {width:.9f}", horizon=HORIZON)
    dosed = np.cumsum([0, *np.diff(plan.time) * plan.inputs["pump"][:-1]])
    edges = time[-1] + np.arange(round(HORIZON / TANK_STEP) + 1) * TANK_STEP
    end = levels(true[-1], np.diff(np.interp(edges, plan.time, dosed)) / TANK_STEP)[-1]
    outcome = {"stated": plan.success, "succeeded": bool(abs(end - target) < width)}
    return coverage(model, {"Tank.fill": float(fill), "Tank.drain": float(drain)}) | outcome


def contact(rng: np.random.Generator, work: Path) -> Row:
    """A block that sticks and slips on the floor as a motor pushes it to and fro."""
    mass, friction = (np.array([1.0, 0.3]) * np.exp(rng.normal(0, 0.25, 2))).tolist()
    engine = mujoco.MjModel.from_xml_string(BLOCK.format(mass=mass, friction=friction))
    state, path = mujoco.MjData(engine), []
    push = steps(rng, 2, 9) * np.array([0, 1, -1, 1, -1, 0.3]).repeat(10)
    for force in push:
        path.append(state.qpos[0])
        state.ctrl[0] = force
        mujoco.mj_step(engine, state, nstep=6)
    measured = path + rng.normal(0, 0.002, ROWS)
    write_table(
        work / "log.csv", {"time": np.arange(ROWS) * 0.03, "push": push, "block.x": measured}
    )
    (work / "scene.xml").write_text(BLOCK.format(mass=1, friction=0.3))
    model = unmodeled.learn(work / "log.csv", scene=work / "scene.xml", search=False)
    return coverage(model, {"body.block.mass": mass, "geom.block.friction": friction})


def summary(rows: list[Row]) -> str:
    lines = [
        f"{name}: held in {sum(r['held'][name] for r in rows)} of {len(rows)} data sets"
        for name in rows[0]["held"]
    ]
    plans = np.array(
        sorted(
            ([r["stated"], r["succeeded"]] for r in rows if "stated" in r), key=lambda pair: pair[0]
        )
    )
    if len(plans) >= 3:
        by_chance = np.split(plans, np.searchsorted(plans[:, 0], [1 / 3, 2 / 3]))
        for title, thirds in (("plans", np.array_split(plans, 3)), ("range", by_chance)):
            for name, third in zip(("Low", "Middle", "High"), thirds, strict=True):
                if len(third):
                    stated, observed = third.mean(axis=0)
                    lines.append(
                        f"{name} third of the {title}: {len(third)} plans, "
                        f"stated {stated:.0%}, observed {observed:.0%}"
                    )
    return "\n".join(lines)


def main(arguments: list[str] | None = None) -> None:
    trials = {"smooth": smooth, "contact": contact}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kind", choices=trials)
    parser.add_argument("--seeds", type=seeds, required=True, help="as in 0-199")
    parser.add_argument(
        "--rows", type=Path, required=True, help="a JSON row a seed, to resume from"
    )
    given = parser.parse_args(arguments)
    lines = given.rows.read_text().splitlines() if given.rows.exists() else []
    done = {row["seed"]: row for row in map(json.loads, lines) if row["kind"] == given.kind}
    for seed in given.seeds:
        if seed not in done:
            with tempfile.TemporaryDirectory() as work:
                found = trials[given.kind](np.random.default_rng(seed), Path(work))
            done[seed] = {"kind": given.kind, "seed": seed, **found}
            with given.rows.open("a") as file:
                print(json.dumps(done[seed]), file=file)
    print(summary([done[seed] for seed in given.seeds]))


if __name__ == "__main__":
    main()
