"""The generator, and the checks that keep its cases fair."""

import ast
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks import mystery
from benchmarks.mystery import composed, fairness, scenes, textbook
from benchmarks.mystery.__main__ import main
from benchmarks.mystery.composed.joints import Load
from benchmarks.mystery.episodes import misjudge
from benchmarks.mystery.fairness import UnfairError
from benchmarks.mystery.folder import find
from benchmarks.mystery.generator import Problem, draw_case, draw_runs, examine
from benchmarks.mystery.law import Draw, Law
from benchmarks.mystery.truth import simulate


def generate(out, *options):
    main(["generate", "--out", str(out), *options])
    return {str(p.relative_to(out)): p.read_text() for p in out.rglob("*") if p.is_file()}


def loaded_cart(share):
    """A cart with a wrong mass, and a load of this share of the usual size."""
    rng = np.random.default_rng(0)
    rig, draw = scenes.cart(rng), Draw(rng)
    law = Load(rig, draw)
    law.size *= share
    return Problem(rig, (law,), (draw,), {"body.cart.mass": 2.0}, tuple(draw.inputs))


def test_a_seed_gives_the_same_files_whatever_comes_before_it(tmp_path):
    alone, after = (
        generate(tmp_path / "a", "--seeds", "1"),
        generate(tmp_path / "b", "--seeds", "0-1"),
    )
    assert "mystery-0001/scene.xml" in alone
    assert alone.items() < after.items()


def test_cases_state_a_fair_target_and_have_whole_test_logs(tmp_path):
    generate(tmp_path, "--seeds", "2-7")
    for folder in find([tmp_path]):
        facts = folder.facts
        assert facts["target"] == pytest.approx(0.9 * facts["told"] + 0.1 * facts["bare"], rel=2e-3)
        assert 0.8 < facts["told"] / facts["noise"] < 2.5 < 10 < facts["bare"] / facts["noise"]
        assert facts["textbook"] == (facts["seed"] % 3 == 2)
        pool = textbook.LAWS if facts["textbook"] else composed.LAWS
        assert set(facts["laws"]) <= {law.__name__ for law in pool}
        assert 1 <= len(facts["laws"]) <= 3
        assert not any(np.isnan(list(log.values())).any() for log in folder.logs("test"))
        gaps = any(np.isnan(list(log.values())).any() for log in folder.logs("train"))
        assert gaps == facts["spoiled"]


def test_a_null_case_has_only_wrong_values():
    problem = draw_case(1, null=True).problem
    assert not problem.laws
    assert problem.wrong
    assert all(value != problem.rig.engine[name] for name, value in problem.wrong.items())


def test_a_law_that_matters_is_fair():
    train, test, _, _ = examine(np.random.default_rng(0), loaded_cart(1.0), 1.0)
    assert 4 <= len(train) <= 6
    assert len(test) == 4


def test_a_faint_law_is_unfair():
    with pytest.raises(UnfairError, match="Load hardly matters"):
        examine(np.random.default_rng(0), loaded_cart(1e-3), 1.0)


def test_a_scene_that_is_right_is_unfair():
    with pytest.raises(UnfairError, match="nearly right"):
        examine(np.random.default_rng(0), replace(loaded_cart(0.0), wrong={}), 1.0)


def test_an_unstable_truth_is_unfair():
    class Hilltop(Law):
        def __init__(self):
            pass

        def step(self, plant):
            plant.drive("rail", 10 * plant.joint("rail")[0])

    rng, problem = np.random.default_rng(0), loaded_cart(1.0)
    rig = replace(problem.rig, limit=np.inf)
    problem = replace(problem, rig=rig, laws=(Hilltop(),))
    runs, model = draw_runs(rng, problem, 2, 1.0), problem.true_model()
    told = [simulate(rig, model, problem.laws, misjudge(rng, rig, run.episode)) for run in runs]
    with pytest.raises(UnfairError, match="too sensitive"):
        fairness.check_steady(rig, told, runs)


def test_the_benchmark_imports_nothing_of_the_product():
    imported = set()
    for path in Path(mystery.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    roots = {name.partition(".")[0] for name in imported}
    assert "mujoco" in roots
    assert "unmodeled" not in roots
