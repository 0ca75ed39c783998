"""The tables of groups, sweeps, robustness and the worst errors."""

from collections.abc import Iterator

from biofw.metrics.catalogue import threshold_text
from biofw.metrics.estimates import Estimate, Groups, fair_metrics
from biofw.report.benchmarks import ABSENT, Benchmark, measured, sentence, with_unit
from biofw.report.tables.cells import (
    ReportTable,
    estimate_column,
    metric_column,
    number_column,
    rates_note,
    reasons,
    text_column,
    text_columns,
)
from biofw.report.tables.results import GENERALISED_NOTE, accuracy_columns, any_failed, count_columns
from biofw.runs.document import Robustness, SystemResult

_IMPOSTORS = {
    "probe": "A trial is in the group of its probe, or of its row, so impostors may be of any group.",
    "within": "Impostors are within the group: a trial counts only if both subjects are known to be in it.",
    "claimed": "A subject's impostor trials are those against their own templates.",
    "either": "A subject's impostor trials are all those that they take part in.",
}


def groups(benchmark: Benchmark) -> Iterator[ReportTable]:
    """Yield a table for each system, with a row for each group."""
    catalogue = benchmark.catalogue
    for name, split in ((it["name"], it["groups"]) for it in benchmark.systems if "groups" in it):
        rows = {row["value"]: row["metrics"] for row in split["rows"]}
        columns = [text_column(split["column"], rows), *count_columns(split["rows"], ("subjects", "genuine"))]
        columns += [metric_column(metric, [*rows.values()], catalogue) for metric in measured(rows.values())]
        if "fnmr" in measured(generalised := [row.get("generalised", {}) for row in split["rows"]]):
            columns.append(metric_column("fnmr", generalised, catalogue, "Generalised "))
        notes = [rates_note(catalogue), *_group_notes(split), *reasons(rows, catalogue)]
        yield ReportTable(f"groups-{name}", f"{name} by {split['column']}", columns, notes, counts=True)


def _group_notes(split: Groups) -> Iterator[str]:
    yield _IMPOSTORS[split.get("impostors", "probe")]
    if split["threshold"] is not None:
        yield sentence(f"FMR and FNMR are at {threshold_text(split['threshold'])}, {split['threshold_rule']}")
    else:
        yield sentence(f"No shared threshold: {split['threshold_rule']}")


def sweeps(benchmark: Benchmark) -> Iterator[ReportTable]:
    """Yield a table for each sweep, with a row for each candidate."""
    catalogue = benchmark.catalogue
    for number, sweep in enumerate(benchmark.sweeps, 1):
        candidates = sweep["candidates"]
        systems = [benchmark.by_name[candidate["name"]] for candidate in candidates]
        columns = text_columns([*candidates[0]["values"]], [[*it["values"].values()] for it in candidates])
        if sweep["chosen"] is not None:
            developed = [system.get("development", {}) for system in systems]
            columns.append(text_column("Chosen", ["yes" * (it["name"] == sweep["chosen"]) for it in systems]))
            columns.append(metric_column(sweep["metric"], developed, catalogue, "Development "))
        rows = {system["name"]: fair_metrics(system) for system in systems}
        columns += accuracy_columns([*rows.values()], catalogue)
        notes = [sweep["verdict"], rates_note(catalogue), *[GENERALISED_NOTE] * any_failed(systems)]
        title = f"Sweep of {sweep['name']}"
        yield ReportTable(f"sweep-{number}", title, columns, notes + reasons(rows, catalogue))


def robustness(benchmark: Benchmark) -> Iterator[ReportTable]:
    """Yield a table for each degradation, with a column for each strength."""
    for degradation, curves in benchmark.degradations().items():
        metric = robustness_metric(benchmark, curves)
        rows = [degraded(benchmark, curve, metric) for curve in curves]
        info, every = benchmark.catalogue[metric], [estimate for row in rows for estimate in row]
        columns = [text_column("System", [curve["system"] for curve in curves])]
        for strength, *estimates in zip(strengths(curves[0]), *rows, strict=True):
            columns.append(estimate_column(strength, estimates, info["unit"], every))
        title = f"{with_unit(info)} under {degradation}, by {curves[0]['parameter']}"
        yield ReportTable(f"robustness-{degradation}", title, columns, trend=True)


def robustness_metric(benchmark: Benchmark, curves: list[Robustness]) -> str:
    """Return the key of the metric that robustness curves show."""
    return benchmark.catalogue.leading(measured(it["metrics"] for curve in curves for it in curve["points"]))


def strengths(curve: Robustness) -> list[str]:
    """Return a curve's strengths in words, beginning with "none"."""
    return ["none", *(f"{point['strength']:g}" for point in curve["points"])]


def degraded(benchmark: Benchmark, curve: Robustness, metric: str) -> list[Estimate]:
    """Return a metric at each of `strengths(curve)`."""
    plain = fair_metrics(benchmark.by_name[curve["system"]])
    return [metrics.get(metric, ABSENT) for metrics in (plain, *(it["metrics"] for it in curve["points"]))]


def mistakes(system: SystemResult) -> list[ReportTable]:
    """Return the tables of the highest-scoring impostor trials and the lowest-scoring genuine ones."""
    tables = []
    for title, trials in ("Worst false matches", system["false_matches"]), ("Worst misses", system["misses"]):
        names = [(it["probe"], it["probe_subject"], it["template"], it["template_subject"]) for it in trials]
        columns = text_columns(("Probe", "Its subject", "Template", "Its subject"), names)
        columns.append(number_column(system["direction"].capitalize(), [it["score"] for it in trials], ".6g"))
        tables += [ReportTable("mistakes", title, columns)] if trials else []
    return tables
