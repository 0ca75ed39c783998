"""The Jinja environment of the page, the notebook view and the SVG plots."""

import base64
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

_FOLDER = Path(__file__).parent / "templates"


def render(template: str, **values: Any) -> str:
    """Fill the template of that file name with the values, and return the markup. All text is escaped."""
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.globals["asset"] = lambda name: Markup((_FOLDER / name).read_text("utf-8"))
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
