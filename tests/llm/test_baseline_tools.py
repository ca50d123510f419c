"""Under a language model, a baseline is the same conversation with fewer tools."""

import json

import pytest

import unmodeled
from unmodeled._agent.registry import AGENTS
from unmodeled._tools import catalogue
from unmodeled._worlds.builtin.pusher import PHYSICS

LEAVE = ("next_level", {"anyway": True})
MODELS = {"guide", "write_model", "search", "fit", "use_model", "suggest"}
LACKS = {
    "empiric": set(),
    "no-outline": set(),
    "oracle": MODELS,
    "direct": {*MODELS, "scene", "model", "rehearse", "plan"},
    "direct-scene": {*MODELS, "model", "rehearse", "plan"},
    "standalone": {"scene"},
    "no-fitting": {"fit"},
    "no-uncertainty": set(),
    "params-only": {"guide", "write_model", "search"},
}


def played(provider, folder, agent, script, world="pusher"):
    provider.script = script
    run = unmodeled.run(world, agent=agent, llm=provider.models["local"], out=folder)
    entries = map(json.loads, (folder / "transcript.jsonl").read_text().splitlines())
    return run, [entry for entry in entries if "result" in entry]


def test_each_agent_lacks_its_tools():
    every = {tool.name for tool in catalogue.PLAY}
    offered = {name: catalogue.for_play(agent.ablation)[1] for name, agent in AGENTS.items()}
    assert {name: every - {t.name for t in tools} for name, tools in offered.items()} == LACKS


def test_direct_is_refused_a_model_and_needs_no_rehearsal(provider, solutions, tmp_path):
    train, test = (("act", {"calls": calls}) for calls in solutions)
    script = [("write_model", {"source": PHYSICS.source}), train, LEAVE, test, LEAVE]
    run, told = played(provider, tmp_path, "direct", script)
    assert run.solved and run.agent == "direct" and not run.model.mechanisms
    assert "no tool 'write_model'" in told[0]["result"]
    assert "predicted" not in told[1]["result"]
    assert "rehearse" not in [tool["function"]["name"] for tool in provider.requests[0]["tools"]]


def test_the_oracle_rehearses_in_the_truth(provider, solutions, tmp_path):
    script = [("rehearse", {"calls": solutions[0]}), LEAVE, LEAVE]
    run, told = played(provider, tmp_path, "oracle", script)
    assert list(run.model.mechanisms) == ["Contact"] and "puck.x -0.89" in told[0]["result"]


def test_a_standalone_model_is_dropped_with_the_thing_that_it_speaks_of(provider, tmp_path):
    source = PHYSICS.source.partition("        moves =")[0] + '        sim.reading("pine.z").set(1)'
    rehearse = ("rehearse", {"calls": "wait(1)"})
    script = [("write_model", {"source": source}), rehearse, LEAVE, rehearse, LEAVE, LEAVE]
    _, told = played(provider, tmp_path, "standalone", script, "balloons")
    assert not [entry["result"] for entry in told if entry["failed"]]
    assert "pine.z" in told[1]["result"] and "Model 0 is in use" in told[2]["result"]


def test_bench_keeps_a_language_model_apart_from_its_stand_in(provider, tmp_path):
    provider.script, llm = [LEAVE, LEAVE], provider.models["local"]
    given = {"worlds": ["pusher"], "agents": ["direct"], "seeds": [0], "llm": llm}
    result = unmodeled.bench(tmp_path, **given)
    assert list(result.to_json()["agents"]) == [f"direct@{llm}"]
    assert result.runs[0]["error"] is None and not provider.script
    with pytest.raises(unmodeled.InputError, match="plays by its own code"):
        unmodeled.bench(tmp_path, **{**given, "agents": ["mine.py:mine"]})
