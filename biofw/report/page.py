"""The report as one HTML page that needs nothing else."""

import base64
import math
import shlex
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from biofw.report.outline import Outline
from biofw.report.plots.plot import Axis, Plot
from biofw.report.plots.topics import Plots, system_styles
from biofw.report.tables.studies import mistakes
from biofw.results.run import Run

_FOLDER = Path(__file__).parent


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.globals["asset"] = lambda name: Markup((_FOLDER / name).read_text("utf-8"))
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def html(run: Run, content: Outline, figures: Sequence[Plots]) -> str:
    """`figures` has an item for each chapter."""
    template = templates().get_template("report.html")
    return template.render(
        content=content,
        chapters=list(zip(content.chapters, figures, strict=True)),
        styles=system_styles(run),
        pictures=run.pictures,
        record=run.document["record"],
        command=shlex.join(run.document["record"]["command"]),
        lines=dict.fromkeys((system["name"], system["system"]) for system in run.document["systems"]),
        describe=_describe,
        mistakes=mistakes,
    )


def _describe(plot: Plot) -> dict[str, Any]:
    """For the page's script, with no more digits than the eye or the tooltip can use."""
    series = [
        vars(one)
        | {
            "style": asdict(one.style),
            "x": _positions(one.x, plot.x),
            "y": _positions(one.y, plot.y),
            "readings": {label: [*map(_reading, values)] for label, values in one.readings.items()},
        }
        for one in plot.series
    ]
    return {"x": vars(plot.x), "y": vars(plot.y), "series": series, "system": plot.system}


def _positions(values: Sequence[float], axis: Axis) -> list[float]:
    digits = 4 - math.floor(math.log10(axis.high - axis.low))
    return [round(value, digits) for value in values]


def _reading(value: float | str | None) -> float | str | None:
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    return value
