"""The Jinja environment of the page, the notebook view and the SVG plots."""

import base64
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from biofw import __version__
from biofw.files import slug
from biofw.report.tables import layout, table_files

_FOLDER = Path(__file__).parent / "templates"


def render(template: str, **values: Any) -> str:
    """Fill the template of that file name with the values, and return the markup. All text is escaped."""
    return _environment().get_template(template).render(values)


class _Compiled(jinja2.FileSystemBytecodeCache):
    """Keeps compiled templates in the user's temporary folder, as compiling takes most of a page's time."""

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):  # such as a full disk
            super().dump_bytecode(bucket)


def _compiled() -> _Compiled | None:
    with suppress(OSError, RuntimeError):  # there is no temporary folder, or it cannot be made private
        return _Compiled(pattern=f"biofw-{__version__}-%s.cache")
    return None


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_compiled(),
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.globals["asset"] = lambda name: Markup((_FOLDER / name).read_text("utf-8"))
    helpers = (
        layout.best_rows,
        layout.least_width,
        layout.paper_parts,
        layout.stacked_on,
        table_files.copies,
        slug,
    )
    environment.globals |= {helper.__name__: helper for helper in helpers}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
