"""A table, in no particular format."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from biofw.components.traits import Better
from biofw.metrics.catalogue import PERCENT, Catalogue, is_fixed, is_restated
from biofw.metrics.estimates import Estimate, Metrics
from biofw.report.benchmarks import ABSENT, decimals_for, listed, sentence, with_unit

MISSING = "n/a"
MOST_NAMED = 3
MOST_REASONS = 4
MOST_ROWS_WITH_COUNTS = 8
RATES_NOTE = "Rates in %, with 95% intervals."


@dataclass(frozen=True)
class Cell:
    """One figure or name, as it is shown."""

    text: str
    interval: str = ""
    count: str = ""
    """A rate's numerator and denominator."""
    numbers: Mapping[str, float | None] = field(default_factory=dict)
    """Unrounded, for spreadsheets: the value under "", and others such as "low" and "high"."""
    pictures: Sequence[str] = ()
    """The names of the run's pictures that the page shows with it, if the run has them."""


@dataclass(frozen=True)
class Column:
    """The cells below one title."""

    title: str
    cells: Sequence[Cell]
    numeric: bool = True
    unit: str = ""
    """Left out of the title wherever the table's notes are shown, since they state it."""
    better: Better | None = None
    """If set, the page marks the column's best value."""

    @property
    def interval_width(self) -> int:
        """The length of its longest interval."""
        return max(len(cell.interval) for cell in self.cells)


@dataclass(frozen=True)
class ReportTable:
    """A table to show. Its first column names the rows."""

    name: str
    """For its files."""
    title: str
    columns: Sequence[Column]
    notes: Sequence[str] = ()
    counts: bool = False
    """Whether the counts behind its rates are worth their room on a screen, if it is short."""
    trend: bool = False
    """Whether each row is a curve, which reads better without its intervals than cut in two."""
    detail: bool = False
    """Whether it is only for looking things up: the page folds it away, and the terminal leaves it out."""
    unchosen: Sequence[int] = ()
    """The rows of candidates that no sweep chose, among tested systems. None is marked as the best."""
    system: str | None = None
    """Set if the table is about one system."""

    @property
    def shows_counts(self) -> bool:
        """Whether a screen shows the counts behind its rates."""
        return self.counts and len(self.columns[0].cells) <= MOST_ROWS_WITH_COUNTS

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        """The cells, row by row."""
        return list(zip(*(column.cells for column in self.columns), strict=True))

    def top(self, rows: int) -> "ReportTable":
        """Return the table with its first rows alone, and a note if it has more."""
        count = len(self.columns[0].cells)
        columns = [replace(column, cells=column.cells[:rows]) for column in self.columns]
        more = [f"These are the first {rows} of {count}."] * (count > rows)
        return replace(self, columns=columns, notes=[*more, *self.notes])


def text_columns(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> list[Column]:
    """Return columns of names, from rows that have a name for each title."""
    return list(map(text_column, titles, zip(*rows, strict=True)))


def text_column(title: str, texts: Iterable[str]) -> Column:
    """Return one column of names."""
    return Column(title, [Cell(text) for text in texts], numeric=False)


def number_column(title: str, numbers: Sequence[float | None], texts: Sequence[str] | str = ",") -> Column:
    """Return a column of plain numbers. `texts` is a text for each, or one format for all."""
    if isinstance(texts, str):
        texts = ["" if number is None else format(number, texts) for number in numbers]
    both = zip(numbers, texts, strict=True)
    return Column(title, [Cell(MISSING if it is None else text, numbers={"": it}) for it, text in both])


def estimate_column(
    title: str, estimates: Sequence[Estimate], unit: str = PERCENT, among: Sequence[Estimate] = ()
) -> Column:
    """Return a column of estimates in a unit, with the decimals that suit them, or all of `among`."""
    decimals = decimals_for(among or estimates, unit)
    return Column(title, [_estimate_cell(estimate, decimals, unit) for estimate in estimates], unit=unit)


def metric_column(metric: str, rows: Sequence[Metrics], catalogue: Catalogue, prefix: str = "") -> Column:
    """Return one metric of each row, under its label."""
    info = catalogue[metric]
    title = prefix + (info["label"] if info["unit"] == PERCENT else with_unit(info))
    column = estimate_column(title, [metrics.get(metric, ABSENT) for metrics in rows], info["unit"])
    return replace(column, unit=PERCENT if info["unit"] == PERCENT else "", better=info["better"])


def rates_note(catalogue: Catalogue) -> str:
    """Return the note that gives a table's units."""
    others = [info["label"] for info in catalogue.asked_for.values() if info["unit"] != PERCENT]
    verb = "are" if others[1:] else "is"
    return f"{RATES_NOTE} {listed(others)} {verb} not in %." if others else RATES_NOTE


def figure_text(estimate: Estimate, unit: str, interval: bool = False) -> str:
    """Return a figure for a sentence, with its unit and, if wanted, its interval."""
    cell = _estimate_cell(estimate, decimals_for([estimate], unit), unit)
    text = cell.text + (unit if unit in ("", PERCENT) else f" {unit}") * (cell.text != MISSING)
    return f"{text} (95% interval {cell.interval})" if interval and cell.interval else text


def _estimate_cell(estimate: Estimate, decimals: int, unit: str) -> Cell:
    given = estimate["value"], estimate["low"], estimate["high"]
    value, low, high = (round(100 * it, 12) if it and unit == PERCENT else it for it in given)
    numbers = {"": value, "low": low, "high": high}
    if value is None:
        return Cell(MISSING, numbers=numbers)
    dash = " to " if low is not None and low < 0 else "\N{EN DASH}"
    interval = "" if low is None else f"{low:z.{decimals}f}{dash}{high:z.{decimals}f}"
    count = ""
    if "count" in estimate:
        count = f"{estimate['count']}/{estimate['total']}"
        numbers |= {"count": estimate["count"], "total": estimate["total"]}
    return Cell(f"{value:z.{decimals}f}", interval, count, numbers)


def reasons(rows: Mapping[str, Metrics], catalogue: Catalogue) -> list[str]:
    """Say why figures or intervals are missing: each reason once, with the metrics and rows it hits."""
    hit: dict[str, tuple[dict[str, None], dict[str, None]]] = {}
    for row, metrics in rows.items():
        for metric, estimate in metrics.items():
            if "reason" in estimate and not is_restated(metric, metrics):
                labels, names = hit.setdefault(estimate["reason"], ({}, {}))
                label = catalogue.label(f"Rates@{metric.partition('@')[2]}" if is_fixed(metric) else metric)
                labels[label] = names[row] = None
    notes = []
    for reason, (labels, names) in hit.items():
        which = listed([*names]) if len(names) <= MOST_NAMED else f"{len(names)} of the {len(rows)}"
        notes.append(sentence(f"{listed([*labels])}{f' for {which}' * (len(names) < len(rows))}: {reason}"))
    if len(notes) > MOST_REASONS:
        notes[MOST_REASONS - 1 :] = ["results.json gives the reasons for the other missing figures."]
    return notes
