"""Bonds and steps, from logs in which blocks are carried about. The logs are drawn by formula."""

import numpy as np
import pytest

import unmodeled

SCENE = """<mujoco>
  <default><default class="block"/></default>
  <worldbody>
    <geom type="plane" size="1 1 0.1"/>
    <body name="left" childclass="block" pos="0 0 0.025">
      <freejoint/><geom type="box" size="0.05 0.025 0.025" mass="0.1"/>
    </body>
    <body name="right" childclass="block" pos="0.4 0 0.025">
      <freejoint/><geom type="box" size="0.05 0.025 0.025" mass="0.1"/>
    </body>
  </worldbody>
</mujoco>"""
TIME = np.arange(0, 9, 0.1)


def ramp(begin, end):
    return np.clip((TIME - begin) / (end - begin), 0, 1)


def lifted(gap, comes_along, **more):
    """The right block is put beside the left one, lies there, and is then lifted."""
    rise = 0.15 * ramp(6.5, 7.5)
    places = {
        "left": (0 * TIME, 0.025 + rise * comes_along),
        "right": (0.4 + (gap - 0.3) * ramp(1, 2), 0.025 + rise),
    }
    columns = {"right.is_held": 1.0 * ((abs(TIME - 1.5) < 0.7) | (TIME > 6.3))}
    columns |= {"left.is_held": 0 * TIME, **more}
    for name, (x, z) in places.items():
        columns |= {f"{name}.x": x, f"{name}.y": 0 * x, f"{name}.z": z}
    return columns


def learned(folder, *logs):
    (scene := folder / "scene.xml").write_text(SCENE)
    rng, paths = np.random.default_rng(0), [folder / f"{i}.csv" for i in range(len(logs))]
    noise = {name: 0.002 if name[-2] == "." else 0.02 for name in logs[0]}
    inputs = [name for name in noise if name.endswith(".is_held") or "." not in name]
    for path, log in zip(paths, logs, strict=True):
        noisy = (x + (n not in inputs) * rng.normal(0, noise[n], len(x)) for n, x in log.items())
        table, header = np.column_stack([TIME, *noisy]), ",".join(["time", *log])
        np.savetxt(path, table, delimiter=",", header=header, comments="")
    return unmodeled.learn(paths, scene=scene, inputs=inputs)


def test_a_block_that_comes_along_is_bonded_within_the_gaps_that_held(tmp_path):
    model = learned(tmp_path, lifted(0.002, True), lifted(0.006, True), lifted(0.02, False))
    assert [*model.mechanisms] == ["Bond"]
    assert 0.006 < model.parameters["Bond.reach"].median < 0.02
    assert 0 < model.parameters["Bond.cure_time"].median < 4.3


def test_a_bond_waits_for_the_input_that_tells_the_lifts_apart(tmp_path):
    on, off = ({"coil": level + 0 * TIME} for level in (1, 0))
    logs = lifted(0.003, True, **on), lifted(0.003, False, **off), lifted(0.004, True, **on)
    assert 'sim.input("coil") > 0.5' in learned(tmp_path, *logs).source


def test_blocks_that_stay_behind_get_no_bond(tmp_path):
    warmth = {"left.warmth": 0 * TIME, "right.warmth": 0 * TIME}
    logs = (lifted(gap, False, **warmth) for gap in (0.002, 0.02))
    assert not learned(tmp_path, *logs).mechanisms


@pytest.mark.parametrize("used_up", [False, True])
def test_a_reading_that_falls_again_is_used_up_or_follows_its_cause(tmp_path, used_up):
    def log(begin):
        lamp, since = 1.0 * (abs(TIME - begin - 1.25) < 1.3), 1.0 * (begin - 0.05 < TIME)
        # The one that is lifted loses its glow.
        left, right = (since, since * (TIME < 7.2)) if used_up else (lamp, lamp)
        return lifted(0.1, False, lamp=lamp, **{"left.glow": left, "right.glow": right})

    model = learned(tmp_path, *map(log, (2.5, 3.2, 3.6)))
    assert not model.unexplained
    assert ("Hidden" in model.source) == used_up
