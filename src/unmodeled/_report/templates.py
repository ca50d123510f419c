"""Filling in a page. All that is given is escaped, unless the template says otherwise."""

from html import escape
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from unmodeled._report import formatting


def render(template: str, **given: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(words=formatting, **given)


def framed(page: str) -> str:
    """A whole page as an element of another, such as a notebook."""
    style = "width: 100%; height: 40rem; border: 0"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{escape(page)}"></iframe>'
