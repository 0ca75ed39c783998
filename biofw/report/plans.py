"""What `biofw plan` answers, and how it is shown."""

from collections.abc import Iterator
from itertools import groupby
from typing import NotRequired, TypedDict

from rich.console import Group, RenderableType
from rich.text import Text

from biofw.metrics.catalogue import PERCENT, Catalogue, MetricInfo
from biofw.metrics.estimates import Estimate, Metrics
from biofw.metrics.planning import POWER
from biofw.report.benchmarks import measured
from biofw.report.cleaning import printable
from biofw.report.tables.cells import (
    RATES_NOTE,
    ReportTable,
    estimate_column,
    metric_column,
    number_column,
    reasons,
)
from biofw.report.terminal import FittedTable


class SampleSize(TypedDict):
    """How many subjects one aim needs: from `low` to `high`, or else the `reason` why there is no telling."""

    protocol: str
    systems: list[str]
    """One for a precision, and two for a difference."""
    metric: str
    within: NotRequired[float]
    estimate: NotRequired[Estimate]
    """The pilot's figure."""
    difference: NotRequired[float]
    unit: str
    """What is counted: "subjects", or "trials" where the scores name nobody."""
    pilot: int
    low: NotRequired[int]
    likely: NotRequired[int]
    high: NotRequired[int]
    reason: NotRequired[str]


class GallerySize(TypedDict):
    """One system's figures in a gallery of so many templates."""

    protocol: str
    system: str
    size: int
    metrics: Metrics


class PlanDocument(TypedDict):
    """All that is said of a pilot."""

    sample_sizes: list[SampleSize]
    gallery_sizes: list[GallerySize]
    metrics: dict[str, MetricInfo]


def render_plan(document: PlanDocument) -> RenderableType:
    """Return the tables by gallery size, and then a sentence for each aim."""
    document = printable(document)
    catalogue, rows = Catalogue(document["metrics"]), document["sample_sizes"]
    parts: list[RenderableType] = [*map(FittedTable, _gallery_tables(document, catalogue))]
    parts += [Text(_sentence(row, catalogue)) for row in rows]
    if any("high" in row for row in rows):
        advice = "Plan for the upper end. The study is taken to have the pilot's trials for each subject."
        if any(row["unit"] == "trials" for row in rows):
            advice = "Plan for the upper end. The scores name nobody, so more are needed if people recur."
        parts.append(Text(advice, "dim"))
    return Group(*(item for part in parts for item in (Text(), part)))


def _gallery_tables(document: PlanDocument, catalogue: Catalogue) -> Iterator[ReportTable]:
    for (protocol, system), found in groupby(
        document["gallery_sizes"], lambda it: (it["protocol"], it["system"])
    ):
        rows = {row["size"]: row["metrics"] for row in found}
        columns = [number_column("Gallery", [*rows])]
        columns += [metric_column(metric, [*rows.values()], catalogue) for metric in measured(rows.values())]
        notes = [f"{RATES_NOTE} Each is the mean over all galleries of that size among the templates tested."]
        notes += reasons({f"{size:,}": metrics for size, metrics in rows.items()}, catalogue)
        yield ReportTable("gallery-size", f"{system} on {protocol}, by gallery size", columns, notes)


def _sentence(row: SampleSize, catalogue: Catalogue) -> str:
    label, unit = catalogue.label(row["metric"]), catalogue[row["metric"]]["unit"]
    units = " points" if unit == PERCENT else f" {unit}".rstrip()
    had = f"{row['pilot']:,} {row['unit']}"
    if "within" in row:
        (cell,) = estimate_column("", [row["estimate"]], unit).cells
        figure = cell.text + PERCENT * (unit == PERCENT) + (cell.interval and f" ({cell.interval})")
        aim = f"{label} is {figure} from {had}. To know it within \N{PLUS-MINUS SIGN}{row['within']:g}{units}"
    else:
        aim = f"the pilot has {had}. To find a difference of {row['difference']:g}{units} in {label}"
        aim += f", with a chance of {POWER:.0%},"
    start = f"{' against '.join(row['systems'])} on {row['protocol']}: {aim}"
    if "reason" in row:
        return f"{start.removesuffix(',')}: no answer, since {row['reason']}."
    return f"{start} takes about {row['likely']:,} {row['unit']}: between {row['low']:,} and {row['high']:,}."
