"""The code on the model-file page runs, and the page leaves no operation out."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import unmodeled
from unmodeled import vectors
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.handles import Body, Joint, Reading, Site
from unmodeled._physics.program import Program
from unmodeled._physics.view import Sim
from unmodeled._simulate.check import check_program
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start

PAGE = (Path(__file__).resolve().parents[2] / "docs/model-file.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def bare(system):
    measured = ["puck1.x", "puck2.x", "elbow.pos", "puck1.temperature"]
    return system(blocks("xml")[0], inputs=["fan", "motor"], measured=measured)


def outcome(system):
    """What is measured after half a second of rising inputs, with one puck thrown sideways."""
    sim, start = Simulator(system, 1), system.scene.start
    qvel = np.zeros((1, len(start.qvel)))
    qvel[0, 1] = 0.5
    readings = {c.key: np.full(1, 60.0) for c in system.channels if c.role == "reading"}
    sim.place(Start(start.qpos[None], qvel, readings))
    for level in np.linspace(0, 1, 50):
        sim.step(np.full((2, 1), level), 5)
    seen = sim.observe(np.ones((2, 1)), [c for c in system.channels if c.role != "input"])
    assert not sim.failed.any()
    return np.append(seen, sim.engine.state["qpos"])


@pytest.mark.parametrize("source", blocks("python"), ids=lambda s: re.search(r"class (\w+)", s)[1])
def test_each_mechanism_loads_and_has_an_effect(bare, source):
    program = Program.from_source(source)
    check_program(replace(bare, program=program))
    assert program.mechanisms and replace(bare, program=program).trace
    for mechanism in program.mechanisms:
        alone = replace(bare, program=replace(program, mechanisms=(mechanism,)))
        assert np.abs(outcome(alone) - outcome(bare)).max() > 1e-5, mechanism.name


def test_every_operation_is_on_the_page():
    wanted = [f"`sim.{name}" for name in dir(Sim) if name[0] != "_"]
    for handle in (Body, Site, Joint, Reading):
        wanted += [f"`.{name}" for name in dir(handle) if name[0] != "_"]
    wanted += [f"`{name}(" for name in vectors.__all__]
    assert [name for name in wanted if not re.search(re.escape(name) + r"(\b|(?<=\())", PAGE)] == []


def test_the_engine_has_the_parameters_that_the_page_names(bare):
    named = set(re.findall(r'[`"]((?:body|joint|option)\.[a-z][\w.]*)[`"]', PAGE))
    assert len(named) > 3
    assert named <= engine_parameters(bare.scene).keys()


def test_glue_can_be_fitted_to_logs_that_it_contradicts(tmp_path):
    """Only one puck is measured, and to put it on its path would tear it from the other."""
    source = next(block for block in blocks("python") if "class Glue" in block)
    (tmp_path / "glue.py").write_text(source, encoding="utf-8")
    (tmp_path / "scene.xml").write_text(blocks("xml")[0], encoding="utf-8")
    time, rng = np.arange(16) * 0.05, np.random.default_rng(0)
    x, y = rng.normal([0.2 + 0.3 * time**2, 0 * time], 0.001)
    log, header = tmp_path / "log.csv", "time,puck1.x,puck1.y"
    np.savetxt(log, np.column_stack([time, x, y]), delimiter=",", header=header, comments="")
    model = unmodeled.learn(
        log,
        scene=tmp_path / "scene.xml",
        start_from=tmp_path / "glue.py",
        search=False,
    )
    assert "puck1.x" in {stretch.channel for stretch in model.unexplained}
