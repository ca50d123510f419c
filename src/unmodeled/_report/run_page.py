"""A run's report.html: one file that needs no network and runs no script."""

from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined


def run_page(record: Mapping[str, Any], source: str) -> str:
    """`record` is the run as `run.json` has it, and `source` is its last model's file."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = files(__package__).joinpath("run_page.html").read_text(encoding="utf-8")
    last = record["models"][record["model"]]
    return environment.from_string(template).render(run=record, last=last, source=source.strip())
