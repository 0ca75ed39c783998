"""The tables of groups, sweeps, robustness and the worst errors."""

from collections.abc import Iterator

from biofw.metrics.catalogue import threshold_text
from biofw.metrics.estimates import Estimate, Groups, fair_metrics
from biofw.report.benchmarks import ABSENT, Benchmark, measured
from biofw.report.tables.cells import (
    ReportTable,
    estimate_column,
    metric_column,
    number_column,
    rates_note,
    reasons,
    text_column,
)
from biofw.report.tables.results import GENERALISED_NOTE, accuracy_columns, any_failed
from biofw.report.wording import sentence, with_unit
from biofw.runs.document import Robustness, SystemResult

_IMPOSTORS = {
    "probe": "A trial is in the group of its probe, or of its row, so impostors may be of any group.",
    "within": "Impostors are within the group: a trial counts only if both subjects are known to be in it.",
    "claimed": "A subject's impostor trials are those against their own templates.",
    "either": "A subject's impostor trials are all those that they take part in.",
}


def groups(benchmark: Benchmark) -> Iterator[ReportTable]:
    """Yield a table for each system, with a row for each group."""
    for system in benchmark.systems:
        if split := system.get("groups"):
            rows = {row["value"]: row["metrics"] for row in split["rows"]}
            columns = [
                text_column(split["column"], [row["value"] for row in split["rows"]]),
                number_column("Subjects", [row["counts"]["subjects"] for row in split["rows"]]),
                number_column("Genuine", [row["counts"]["genuine"] for row in split["rows"]]),
                *(
                    metric_column(metric, [*rows.values()], benchmark.catalogue)
                    for metric in measured(rows.values())
                ),
            ]
            generalised = [row.get("generalised", {}) for row in split["rows"]]
            if "fnmr" in measured(generalised):
                columns.append(metric_column("fnmr", generalised, benchmark.catalogue, "Generalised "))
            notes = [
                rates_note(benchmark.catalogue),
                *_group_notes(split),
                *reasons(rows, benchmark.catalogue),
            ]
            yield ReportTable(
                f"groups-{system['name']}",
                f"{system['name']} by {split['column']}",
                columns,
                notes,
                counts=True,
            )


def _group_notes(split: Groups) -> Iterator[str]:
    yield _IMPOSTORS[split.get("impostors", "probe")]
    if split["threshold"] is not None:
        yield sentence(f"FMR and FNMR are at {threshold_text(split['threshold'])}, {split['threshold_rule']}")
    else:
        yield sentence(f"No shared threshold: {split['threshold_rule']}")
    for metric, disparity in split["disparity"].items():
        figures = {"max/min": disparity["max_over_min"], "Gini": disparity["gini"]}
        parts = [f"{name} {value:.2f}" for name, value in figures.items() if value is not None]
        parts += [disparity["reason"]] if "reason" in disparity else []
        yield sentence(f"{metric.upper()} across groups: {', '.join(parts)}")


def sweeps(benchmark: Benchmark) -> Iterator[ReportTable]:
    """Yield a table for each sweep, with a row for each candidate."""
    for number, sweep in enumerate(benchmark.sweeps, 1):
        candidates = sweep["candidates"]
        systems = [benchmark.by_name[candidate["name"]] for candidate in candidates]
        columns = [
            text_column(parameter, [candidate["values"][parameter] for candidate in candidates])
            for parameter in candidates[0]["values"]
        ]
        if sweep["chosen"] is not None:
            marks = ["yes" if system["name"] == sweep["chosen"] else "" for system in systems]
            developed = [system.get("development", {}) for system in systems]
            columns += [
                text_column("Chosen", marks),
                metric_column(sweep["metric"], developed, benchmark.catalogue, "Development "),
            ]
        rows = {system["name"]: fair_metrics(system) for system in systems}
        columns += accuracy_columns([*rows.values()], benchmark.catalogue)
        generalised = [GENERALISED_NOTE] if any_failed(systems) else []
        notes = [
            sweep["verdict"],
            rates_note(benchmark.catalogue),
            *generalised,
            *reasons(rows, benchmark.catalogue),
        ]
        yield ReportTable(f"sweep-{number}", f"Sweep of {sweep['name']}", columns, notes)


def robustness(benchmark: Benchmark) -> Iterator[ReportTable]:
    """Yield a table for each degradation, with a column for each strength."""
    for degradation, curves in benchmark.degradations().items():
        metric = robustness_metric(benchmark, curves)
        rows = [degraded(benchmark, curve, metric) for curve in curves]
        info, every = benchmark.catalogue[metric], [estimate for row in rows for estimate in row]
        columns = [
            text_column("System", [curve["system"] for curve in curves]),
            *(
                estimate_column(strength, estimates, info["unit"], every)
                for strength, *estimates in zip(strengths(curves[0]), *rows, strict=True)
            ),
        ]
        title = f"{with_unit(info)} under {degradation}, by {curves[0]['parameter']}"
        yield ReportTable(f"robustness-{degradation}", title, columns, trend=True)


def robustness_metric(benchmark: Benchmark, curves: list[Robustness]) -> str:
    """Return the key of the metric that robustness curves show."""
    return benchmark.catalogue.leading(
        measured(point["metrics"] for curve in curves for point in curve["points"])
    )


def strengths(curve: Robustness) -> list[str]:
    """Return a curve's strengths in words, beginning with "none"."""
    return ["none", *(f"{point['strength']:g}" for point in curve["points"])]


def degraded(benchmark: Benchmark, curve: Robustness, metric: str) -> list[Estimate]:
    """Return a metric at each of `strengths(curve)`."""
    steps = [
        fair_metrics(benchmark.by_name[curve["system"]]),
        *(point["metrics"] for point in curve["points"]),
    ]
    return [metrics.get(metric, ABSENT) for metrics in steps]


def mistakes(system: SystemResult) -> list[ReportTable]:
    """Return the tables of the highest-scoring impostor trials and the lowest-scoring genuine ones."""
    tables = []
    for title, trials in (
        ("Worst false matches", system["false_matches"]),
        ("Worst misses", system["misses"]),
    ):
        columns = [
            text_column("Probe", [trial["probe"] for trial in trials]),
            text_column("Its subject", [trial["probe_subject"] for trial in trials]),
            text_column("Template", [trial["template"] for trial in trials]),
            text_column("Its subject", [trial["template_subject"] for trial in trials]),
            number_column(system["direction"].capitalize(), [trial["score"] for trial in trials], ".6g"),
        ]
        tables += [ReportTable("mistakes", title, columns)] if trials else []
    return tables
