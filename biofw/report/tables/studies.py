"""The tables of groups, sweeps, robustness and the worst errors."""

from collections.abc import Iterator
from dataclasses import replace

from biofw.metrics.types import Estimate, Groups, fair_metrics
from biofw.report.benchmarks import ABSENT, Benchmark, leading, measured
from biofw.report.tables.model import (
    RATES_NOTE,
    Table,
    metric_column,
    number_column,
    rate_column,
    reasons,
    text_column,
)
from biofw.report.tables.results import GENERALISED_NOTE, accuracy_columns, has_failures
from biofw.report.wording import metric_label, percent_decimals, sentence, threshold_text
from biofw.results.document import Robustness, SystemResult

_IMPOSTORS = {
    "probe": "A trial is in the group of its probe, or of its row, so impostors may be of any group.",
    "within": "Impostors are within the group: a trial counts only if both subjects are known to be in it.",
    "claimed": "A subject's impostor trials are those against their own templates.",
    "either": "A subject's impostor trials are all those that they take part in.",
}


def groups(benchmark: Benchmark) -> Iterator[Table]:
    for system in benchmark.systems:
        if split := system.get("groups"):
            rows = {row["value"]: row["metrics"] for row in split["rows"]}
            columns = [
                text_column(split["column"], [row["value"] for row in split["rows"]]),
                number_column("Subjects", [row["counts"]["subjects"] for row in split["rows"]]),
                number_column("Genuine", [row["counts"]["genuine"] for row in split["rows"]]),
                *(metric_column(metric, [*rows.values()]) for metric in measured(rows.values())),
            ]
            generalised = [row.get("generalised", {}) for row in split["rows"]]
            if "fnmr" in measured(generalised):
                columns.append(replace(metric_column("fnmr", generalised), title="Generalised FNMR"))
            notes = [RATES_NOTE, *_group_notes(split), *reasons(rows)]
            yield Table(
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
        yield sentence(f"{metric_label(metric)} across groups: {', '.join(parts)}")


def sweeps(benchmark: Benchmark) -> Iterator[Table]:
    for number, sweep in enumerate(benchmark.sweeps, 1):
        candidates = sweep["candidates"]
        systems = [benchmark.by_name[candidate["name"]] for candidate in candidates]
        columns = [
            text_column(parameter, [candidate["values"][parameter] for candidate in candidates])
            for parameter in candidates[0]["values"]
        ]
        if sweep["chosen"] is not None:
            marks = ["yes" if system["name"] == sweep["chosen"] else "" for system in systems]
            estimates = [system.get("development", {}).get(sweep["metric"], ABSENT) for system in systems]
            title = f"Development {metric_label(sweep['metric'])}"
            columns += [text_column("Chosen", marks), rate_column(title, estimates)]
        rows = {system["name"]: fair_metrics(system) for system in systems}
        columns += accuracy_columns([*rows.values()])
        generalised = [GENERALISED_NOTE] if has_failures(systems) else []
        notes = [sweep["verdict"], RATES_NOTE, *generalised, *reasons(rows)]
        yield Table(f"sweep-{number}", f"Sweep of {sweep['name']}", columns, notes)


def robustness(benchmark: Benchmark) -> Iterator[Table]:
    for degradation, curves in benchmark.degradations().items():
        metric = robustness_metric(curves)
        rows = [degraded(benchmark, curve, metric) for curve in curves]
        decimals = percent_decimals(estimate for row in rows for estimate in row)
        columns = [
            text_column("System", [curve["system"] for curve in curves]),
            *(
                rate_column(strength, estimates, decimals)
                for strength, *estimates in zip(strengths(curves[0]), *rows, strict=True)
            ),
        ]
        title = f"{metric_label(metric)} (%) under {degradation}, by {curves[0]['parameter']}"
        yield Table(f"robustness-{degradation}", title, columns, trend=True)


def robustness_metric(curves: list[Robustness]) -> str:
    return leading(measured(point["metrics"] for curve in curves for point in curve["points"]))


def strengths(curve: Robustness) -> list[str]:
    return ["none", *(f"{point['strength']:g}" for point in curve["points"])]


def degraded(benchmark: Benchmark, curve: Robustness, metric: str) -> list[Estimate]:
    """The metric at each of `strengths(curve)`."""
    steps = [
        fair_metrics(benchmark.by_name[curve["system"]]),
        *(point["metrics"] for point in curve["points"]),
    ]
    return [metrics.get(metric, ABSENT) for metrics in steps]


def mistakes(system: SystemResult) -> list[Table]:
    """The highest-scoring impostor trials and the lowest-scoring genuine ones."""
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
        tables += [Table("mistakes", title, columns)] if trials else []
    return tables
