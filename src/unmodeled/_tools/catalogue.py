"""The tools for playing a world, and for studying logs. Nothing here may hint at any physics."""

from importlib.resources import files

from unmodeled._agent.ablation import Ablation
from unmodeled._tools.definition import Field, Tool


def text(name: str) -> str:
    return files(__package__).joinpath(f"{name}.md").read_text(encoding="utf-8").strip()


_CALLS = Field("calls", str, "Calls in order, parted by semicolons, as in: wait(1); wait(0.5)")
_SURE = Field("anyway", bool, "Go ahead in spite of the warning.", False)
_ROWS = (
    Field("channels", str, "Names or their beginnings, with commas. By default, what changed.", ""),
    Field("log", str, "Which one, by its name. By default, the latest.", ""),
    Field("first", int, "The first row.", 0),
    Field("last", int, "The last row. By default, the end.", -1),
)
_SHARED = (
    Tool("describe", "The task, all that is in it, and your journal. Start here."),
    Tool("scene", "The simulator's scene, as MJCF. Its values may be wrong."),
    Tool("history", "What was measured, as a table of up to 30 rows, and the events.", _ROWS),
    Tool("plot", "What was measured, as a picture.", _ROWS),
    Tool("guide", "How a model file is written. Read it before your first."),
    Tool(
        "write_model",
        "Use this model file from now on. It is tried for a few steps, and not yet fitted.",
        (Field("source", str, "The whole Python file.", file=True),),
    ),
    Tool(
        "fit",
        "Infer the parameters of the model in use from all logs, and say where it still misses.",
    ),
    Tool(
        "search",
        "Let a symbolic search write and fit a model, in about a minute. It knows common forms "
        "only, so read what it gives.",
        (Field("keep", bool, "Add to the model in use, and do not start afresh.", False),),
    ),
    Tool(
        "model",
        "A version's source, parameters and errors.",
        (Field("version", int, "By default, the one in use.", -1),),
    ),
    Tool("use_model", "Go back to a version.", (Field("version", int, "Its number."),)),
    Tool(
        "note",
        "Add to your journal. It is all that you keep when your memory is cleared.",
        (Field("text", str, "What you know, how you know it, and what is next."),),
    ),
)
STUDY = (*_SHARED, Tool("finish", "Hand in the fitted model that is in use, and end."))
PLAY: tuple[Tool, ...] = (
    *_SHARED,
    Tool("observe", "Where everything is now. It costs no step."),
    Tool(
        "act",
        "Make calls in the real world, until one fails. This costs steps. On the test, calls "
        "that you have not rehearsed are refused, unless you say anyway.",
        (
            _CALLS,
            Field("reason", str, "Why, in a few words.", ""),
            Field(
                "watch", bool, "Stop as soon as the goal is reached or the model is wrong.", False
            ),
            _SURE,
        ),
    ),
    Tool(
        "rehearse",
        "What calls would do from here, in many draws of the model. It costs no step.",
        (_CALLS, Field("quick", bool, "Leave out the arm: faster, and less exact.", False)),
    ),
    Tool("plan", "Search for calls that reach the goal under the model."),
    Tool("suggest", "An experiment that should teach much for its steps."),
    Tool("reset", "Start a training level again, for one step. If it was solved, it stays so."),
    Tool(
        "next_level",
        "Leave this level for good, and describe the next. After the last, the run ends.",
        (_SURE,),
    ),
)

_WRITING = {"guide", "write_model", "search"}
_LEARNING = {*_WRITING, "fit", "use_model"}


def for_play(ablation: Ablation) -> tuple[str, tuple[Tool, ...]]:
    """The prompt and the tools of an agent that has these means."""
    limits: list[tuple[bool, set[str], str]] = [
        (
            ablation.truth,
            {*_LEARNING, "suggest"},
            "The model in use is the true one, with true values.",
        ),
        (
            not ablation.models,
            {*_LEARNING, "model", "rehearse", "plan", "suggest"},
            "You have no simulator. Work from what you observe, and from your journal.",
        ),
        (not ablation.scene, {"scene"}, ""),
        (
            ablation.models and not ablation.scene,
            set(),
            "Your models have no scene, bodies or sites. Every pose channel is a reading, as in "
            'sim.reading("NAME.x"), and every switch is an input. Of the arm\'s skills, only press '
            "and wait can be rehearsed.",
        ),
        (not ablation.mechanisms, _WRITING, "`fit` corrects the scene's values, and adds nothing."),
        (not ablation.fitting, {"fit"}, "Parameters keep the values that they are written with."),
        (not ablation.doubt, set(), "Rehearsals use one value of each parameter."),
    ]
    lacking = set[str]().union(*(tools for applies, tools, _ in limits if applies))
    notes = [note for applies, _, note in limits if applies and note]
    if lacking:
        notes.append(f"These tools are absent, so skip them: {', '.join(sorted(lacking))}.")
    prompt = f"{text('play')}\n\n{' '.join(notes)}".strip()
    return prompt, tuple(tool for tool in PLAY if tool.name not in lacking)
