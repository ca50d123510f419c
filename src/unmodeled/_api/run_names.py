"""Worlds and agents by name: the built-in ones, or `FILE.py:NAME`."""

import runpy
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from unmodeled._agent.roster import AGENTS, Agent
from unmodeled._api.work import PathLike
from unmodeled._errors import InputError, choices
from unmodeled._physics.program import Program
from unmodeled._task.simulated import Task
from unmodeled._worlds.blueprint import Blueprint
from unmodeled._worlds.registry import blueprint


def find_world(name: str) -> Blueprint:
    if not _names_a_file(name):
        return blueprint(name)
    found = _from_file(name)
    if isinstance(found, type) and issubclass(found, Blueprint):
        return found()
    if not isinstance(found, Blueprint):
        raise InputError(f"{name} is not a world. Name a subclass of Blueprint.")
    return found


def check_spoken(name: str) -> None:
    """That a language model can play as this agent."""
    if _names_a_file(name):
        raise InputError(f"{name} plays by its own code, and --llm cannot. Leave one out.")
    find_agent(name)


def located(name: str) -> str:
    """A name that means the same from any folder."""
    file, _, wanted = name.rpartition(":")
    return f"{Path(file).absolute()}:{wanted}" if file.endswith(".py") else name


def find_agent(name: str) -> Agent:
    if not _names_a_file(name):
        if name not in AGENTS:
            raise InputError(f"There is no agent {name!r}. {choices(name, AGENTS, 'agents')}")
        return AGENTS[name]
    if not callable(found := _from_file(name)):
        raise InputError(f"{name} is not an agent. Name a function that takes the toolbox.")
    return Agent(found)


def opening(
    agent: Agent, tasks: Sequence[Task], start_from: PathLike | None
) -> tuple[Program, dict[str, float]] | None:
    """The true model and its values, for an agent that is given them."""
    if start_from is not None and (agent.means.truth or not agent.means.models):
        why = "has the true model already" if agent.means.truth else "uses no model"
        raise InputError(f"This agent {why}. Leave out --start-from.")
    if not agent.means.truth:
        return None
    return tasks[0].program, {name: value for task in tasks for name, value in task.values.items()}


def _names_a_file(name: str) -> bool:
    return name.endswith(".py") or ".py:" in name


def _from_file(name: str) -> Any:
    file, _, wanted = name.rpartition(":")
    if not file.endswith(".py") or not wanted:
        raise InputError(f"{name} does not say what to take from the file. Write FILE.py:NAME.")
    if not Path(file).is_file():
        raise InputError(f"{file}: there is no such file. Check the path in {name}.")
    try:
        defined = runpy.run_path(file)
    except (Exception, SystemExit) as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        place = f"{file}, line {lines[-1]}" if lines else file
        raise InputError(f"{place}: {type(error).__name__}: {error}. Correct the file.") from None
    if wanted not in defined:
        public = (known for known in defined if not known.startswith("_"))
        raise InputError(f"{file} does not define {wanted!r}. {choices(wanted, public, 'names')}")
    return defined[wanted]
