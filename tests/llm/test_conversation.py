"""The real client libraries against scripted replies."""

import json
import os
import re

import pytest

import unmodeled
from benchmarks.speed import plants
from unmodeled._llm import client
from unmodeled._tools import catalogue
from unmodeled._worlds.builtin.pusher import PHYSICS

LEAVE = ("next_level", {"anyway": True})
DRAG = '''import os

from unmodeled import Mechanism, Param

os.environ["RAN_HERE"] = "yes"


class Drag(Mechanism):
    """Air <b>slows</b> the cart."""

    drag = Param(1.0, low=0)

    def step(self, sim):
        joint = sim.joint("j0")
        joint.drive(-self.drag * joint.vel * abs(joint.vel))
'''


def transcript(folder):
    return [json.loads(line) for line in (folder / "transcript.jsonl").read_text().splitlines()]


def results(folder):
    return [(entry["tool"], entry["result"]) for entry in transcript(folder) if "result" in entry]


@pytest.mark.parametrize("name", ["anthropic", "openai", "local"])
def test_a_whole_run_in_each_format_with_faults(name, provider, solutions, tmp_path, monkeypatch):
    monkeypatch.setattr(client, "SECONDS", 1.0)
    train, test = solutions
    provider.script = [
        *((429, "slow down"), (500, "oops"), 1.3, "Let me <think>."),
        *(("act", {"calls": train}), ("acct", {}), ("act", {"calls": 3}), ("plot", {})),
        *[("note", '{"text": ')] * (name != "anthropic"),
        *(
            ("write_model", {"source": PHYSICS.source}),
            ("next_level", {}),
            ("act", {"calls": test}),
        ),
        *(("rehearse", {"calls": test}), ("act", {"calls": test}), ("next_level", {})),
    ]
    run = unmodeled.run("pusher", llm=provider.models[name], out=tmp_path)
    assert run.solved and not run.stopped and not provider.script
    assert list(run.model.mechanisms) == ["Contact"]
    told = [text for _, text in results(tmp_path)]
    assert "Did you mean 'act'" in told[1] and "type string" in told[2]
    assert "has not been rehearsed" in told[6] and "chance of reaching the goal" in told[7]

    replies, last = len(provider.requests) - 3, json.dumps(provider.requests[-1])
    assert (run.usage.input_tokens, run.usage.cached_tokens) == (1000 * replies, 600 * replies)
    assert ("not one JSON object" in last) == (name != "anthropic")
    assert ("image/png" in last) == (name != "local")
    assert (provider.key in provider.headers[-1]) == (name != "local")
    if name == "anthropic":
        assert "cache_control" in last
        assert run.usage.dollars == pytest.approx(replies * (400 * 2 + 600 * 0.1 + 50 * 10) / 1e6)
    assert json.loads((tmp_path / "run.json").read_text())["llm"] == provider.models[name]
    assert all(provider.key.encode() not in path.read_bytes() for path in tmp_path.iterdir())


def test_it_stops_at_a_limit_and_goes_on_from_its_journal(provider, solutions, tmp_path):
    provider.script = [("act", {"calls": solutions[0]}), ("note", {"text": "the puck follows"})]
    options = {"llm": provider.models["anthropic"], "out": tmp_path}
    first = unmodeled.run("pusher", max_tokens=2000, **options)
    assert "--max-tokens" in first.stopped and len(provider.requests) == 2
    assert "--max-cost" in unmodeled.run("pusher", max_cost=0.001, **options).stopped
    provider.script = [("next_level", {}), ("act", {"calls": solutions[1], "anyway": True}), LEAVE]
    second = unmodeled.run("pusher", **options)
    briefing = json.dumps(provider.requests[2])
    assert "the puck follows" in briefing and "train-1 is solved" in briefing
    assert second.solved and second.levels[0].steps == first.steps and second.usage.requests == 5
    with pytest.raises(unmodeled.InputError, match="--force"):
        unmodeled.run("pusher", **options)


def test_a_full_context_is_begun_afresh(provider):
    notes = [("note", {"text": f"fact {i}"}) for i in range(6)]
    provider.script = [
        *notes,
        (400, "prompt is too long: 9 tokens > 8 maximum"),
        *notes,
        LEAVE,
        LEAVE,
    ]
    provider.tokens = lambda request: 6000 * len(request["messages"])
    assert not unmodeled.run("pusher", llm=provider.models["anthropic"]).stopped
    lengths = [len(request["messages"]) for request in provider.requests]
    assert lengths[6:8] == [13, 1] and 1 in lengths[8:]
    assert "- fact 0" in json.dumps(provider.requests[7])
    assert "soon be cleared" in json.dumps(provider.requests[8:])


@pytest.mark.parametrize(
    ("script", "why"),
    [
        ([], "no call of a tool"),
        ([("observe", {})] * 20, "one call 13 times"),
        ([("act", {"calls": f"fly({i})"}) for i in range(20)], "all failed"),
        ([(400, "it exceeds the available context size")], "does not fit"),
        (["Hello.", *[(503, "down")] * 20], "even on retries"),
    ],
)
def test_a_hopeless_model_ends_the_run_cleanly(provider, script, why):
    provider.script = script
    run = unmodeled.run("pusher", llm=provider.models["local"])
    assert why in run.stopped and not run.solved


def test_a_refused_key_is_never_shown(provider, tmp_path, monkeypatch):
    provider.script = [(401, f"Incorrect API key provided: {provider.key}")]
    with pytest.raises(unmodeled.InputError, match=r"provided: \[key\]"):
        unmodeled.run("pusher", llm="openai:gpt-6.1-sol", out=tmp_path)
    assert provider.key not in (tmp_path / "transcript.jsonl").read_text()
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(unmodeled.InputError, match="Set OPENAI_API_KEY"):
        unmodeled.run("pusher", llm="openai:gpt-6.1-sol")


def test_learn_fits_what_the_model_writes_and_never_runs_it_here(provider, tmp_path, monkeypatch):
    monkeypatch.setenv("RAN_HERE", "no")
    case, out = plants.carts(tmp_path, logs=2, seconds=3), tmp_path / "model"
    provider.script = [
        *(("history", {}), ("scene", {}), ("write_model", {"source": DRAG.replace("j0", "j9")})),
        *(("write_model", {"source": DRAG}), ("finish", {}), ("fit", {}), ("finish", {})),
    ]
    model = case.learn(llm=provider.models["openai"], out=out)
    told = [text for _, text in results(out)]
    assert "line 14" in told[2] and "not fitted" in told[4] and "looks like noise" in told[5]
    assert model.parameters["Drag.drag"].median == pytest.approx(2, rel=0.05)
    assert model.to_json()["usage"]["requests"] == 7 and not model.warnings
    assert "&lt;b&gt;slows" in (out / "report.html").read_text()
    assert os.environ["RAN_HERE"] == "no"
    for each in (model, unmodeled.load(out)):
        assert each.predict(case.files("test")[0], after=0.5).errors["j0.pos"].model < 0.01


def test_no_prompt_hints_at_a_worlds_physics():
    tools = (*catalogue.PLAY, *catalogue.STUDY)
    text = " ".join([*map(catalogue.text, ("play", "study", "guide")), *map(repr, tools)])
    hints = r"\b(wind|gust|glue|cur(e|ing)|wet|balloon|lift|burst|heat|boil|spill|fan|drag|domino)"
    assert not re.findall(hints, text, re.IGNORECASE)


@pytest.mark.skipif(
    "UNMODELED_TEST_LLM" not in os.environ, reason="it names a running local server"
)
def test_a_weak_model_on_a_real_server_fails_cleanly(tmp_path):
    run = unmodeled.run(
        "pusher", llm=os.environ["UNMODELED_TEST_LLM"], max_tokens=30_000, out=tmp_path
    )
    print(run.stopped, run.usage)
    assert run.usage.output_tokens > 0 and run.stopped and not run.solved
    assert (tmp_path / "report.html").is_file() and transcript(tmp_path)[-1][
        "stopped"
    ] == run.stopped


@pytest.mark.parametrize("name", ["anthropic", "openai", "local"])
def test_a_call_that_was_cut_off_at_the_token_limit_is_not_made(name, provider, tmp_path):
    provider.script = [("act", {"calls": "apply(0.1, 0)"}), "Half a thou", LEAVE, LEAVE]
    provider.cut_off = 1, 2
    run = unmodeled.run("pusher", llm=provider.models[name], out=tmp_path)
    assert run.steps == 0 and not run.stopped
    assert [json.dumps(each).count("cut off") for each in provider.requests[:3]] == [0, 1, 2]
