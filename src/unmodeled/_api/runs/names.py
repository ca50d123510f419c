"""Worlds and agents by name: the built-in ones, or `FILE.py:NAME`."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from unmodeled._agent.registry import AGENTS, Agent
from unmodeled._api.common import PathLike
from unmodeled._api.runs.user_file import names_a_file, taken
from unmodeled._errors import InputError, choices
from unmodeled._physics.program import Program
from unmodeled._task.simulated import Task
from unmodeled._worlds.blueprint import Blueprint
from unmodeled._worlds.registry import blueprint


def find_world(name: str) -> Blueprint:
    if not names_a_file(name):
        return blueprint(name)
    found = taken(name)
    if isinstance(found, type) and issubclass(found, Blueprint):
        return found()
    if not isinstance(found, Blueprint):
        raise InputError(f"{name} is not a world. Name a subclass of Blueprint.")
    return found


def check_playable_by_llm(name: str) -> None:
    """That a language model can play as this agent."""
    if names_a_file(name):
        raise InputError(f"{name} plays by its own code, and --llm cannot. Leave one out.")
    find_agent(name)


def located(name: str) -> str:
    """A name that means the same from any folder."""
    file, _, wanted = name.rpartition(":")
    return f"{Path(file).absolute()}:{wanted}" if file.endswith(".py") else name


def find_agent(name: str) -> Agent:
    if not names_a_file(name):
        if name not in AGENTS:
            raise InputError(f"There is no agent {name!r}. {choices(name, AGENTS, 'agents')}")
        return AGENTS[name]
    if not _plays(found := taken(name)):
        raise InputError(
            f"{name} is not an agent. Name a function that takes the toolbox, and calls its act."
        )
    return Agent(found)


def _plays(found: Any) -> bool:
    try:
        inspect.signature(found).bind(None)
    except (TypeError, ValueError):
        return False
    return not (inspect.isgeneratorfunction(found) or inspect.iscoroutinefunction(found))


def opening(
    agent: Agent, tasks: Sequence[Task], start_from: PathLike | None
) -> tuple[Program, dict[str, float]] | None:
    """The true model and its values, for an agent that is given them."""
    if start_from is not None and (agent.ablation.truth or not agent.ablation.models):
        why = "has the true model already" if agent.ablation.truth else "uses no model"
        raise InputError(f"This agent {why}. Leave out --start-from.")
    if not agent.ablation.truth:
        return None
    return tasks[0].program, {name: value for task in tasks for name, value in task.values.items()}
