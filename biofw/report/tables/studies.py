"""The tables of groups, sweeps and robustness."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from biofw.metrics.catalogue import Catalogue, threshold_text
from biofw.metrics.estimates import Estimate, Groups, fair_metrics
from biofw.report.benchmarks import ABSENT, Benchmark, measured, ranked, sentence, with_unit
from biofw.report.tables.cells import (
    Column,
    ReportTable,
    estimate_column,
    metric_column,
    rates_note,
    reasons,
    text_column,
    text_columns,
)
from biofw.report.tables.results import GENERALISED_NOTE, accuracy_columns, any_failed, count_columns
from biofw.runs.document import Robustness
from biofw.trials.groups import EMPTY

MOST_GROUP_COLUMNS = 8
"""Of more groups than this, the systems' shared table shows only the best and the worst."""
MOST_SYSTEMS_IN_FULL = 3
"""Of more systems than this, it shows only the leading metric."""
_IMPOSTORS = {
    "probe": "A trial is in the group of its probe, or of its row, so impostors may be of any group.",
    "within": "Impostors are within the group: a trial counts only if both subjects are known to be in it.",
    "claimed": "A subject's impostor trials are those against their own templates.",
    "either": "A subject's impostor trials are all those that they take part in.",
}


def groups(benchmark: Benchmark) -> Iterator[ReportTable]:
    """Yield one table of all the systems if there are several, and one for each with a row for each group."""
    catalogue = benchmark.catalogue
    splits = {system["name"]: system["groups"] for system in benchmark.systems if "groups" in system}
    if several := len(splits) > 1:
        yield from _groups_of_all(benchmark, splits)
    for name, split in splits.items():
        rows = {row["value"]: row["metrics"] for row in split["rows"]}
        columns = [text_column(split["column"], rows), *count_columns(split["rows"], ("subjects", "genuine"))]
        columns += [metric_column(metric, [*rows.values()], catalogue) for metric in measured(rows.values())]
        if "fnmr" in measured(generalised := [row.get("generalised", {}) for row in split["rows"]]):
            columns.append(metric_column("fnmr", generalised, catalogue, "Generalised "))
        notes = [rates_note(catalogue), *_group_notes(split, catalogue), *reasons(rows, catalogue)]
        title = f"{name} by {split['column']}"
        yield ReportTable(f"groups-{name}", title, columns, notes, counts=True, detail=several, system=name)


def group_metric(benchmark: Benchmark) -> str:
    """Return the key of the metric that sums up a group."""
    rows = (row for system in benchmark.systems if "groups" in system for row in system["groups"]["rows"])
    return benchmark.catalogue.leading(measured(row["metrics"] for row in rows))


def group_figures(split: Groups, metric: str) -> dict[str, Estimate]:
    """Return a metric for each group that has it, but for the samples that are in no group."""
    found = {row["value"]: row["metrics"].get(metric, ABSENT) for row in split["rows"]}
    return {group: it for group, it in found.items() if it["value"] is not None and group != EMPTY}


def worst_groups(figures: Mapping[str, Estimate], sign: int) -> list[str]:
    """Return the groups with the worst figure, or none if all have the same."""
    order = ranked({group: estimate["value"] for group, estimate in figures.items()}, -sign)
    worst = [group for group in order if figures[group]["value"] == figures[order[0]]["value"]]
    return worst if len(worst) < len(order) else []


def _groups_of_all(benchmark: Benchmark, splits: Mapping[str, Groups]) -> Iterator[ReportTable]:
    catalogue, first = benchmark.catalogue, next(iter(splits.values()))
    every = [row for split in splits.values() for row in split["rows"]]
    values, known = [*dict.fromkeys(row["value"] for row in every)], measured(it["metrics"] for it in every)
    metrics = sorted(known, key=group_metric(benchmark).__ne__)[
        : None if len(splits) <= MOST_SYSTEMS_IN_FULL else 1
    ]
    rows = []
    for metric in metrics:
        info, sign = catalogue[metric], catalogue.sign(metric)
        among = [row["metrics"].get(metric, ABSENT) for row in every]
        for name, split in splits.items():
            figures = group_figures(split, metric)
            worst, best = worst_groups(figures, sign), worst_groups(figures, -sign)
            if len(values) <= MOST_GROUP_COLUMNS:
                own = {row["value"]: row["metrics"].get(metric, ABSENT) for row in split["rows"]}
                shown = [own.get(value, ABSENT) for value in values]
            else:
                shown = [figures.get(next(iter(it or figures), ""), ABSENT) for it in (best, worst)]
            named = worst[0] + f" (+{len(worst) - 1})" * (len(worst) > 1) if worst else ""
            rows.append((name, with_unit(info), named, estimate_column("", shown, info["unit"], among).cells))
    if not rows:
        return
    names, labels, named_worst, cells = zip(*rows, strict=True)
    better = None if metrics[1:] else catalogue[metrics[0]]["better"]
    titles = values if len(values) <= MOST_GROUP_COLUMNS else ["In the best group", "In the worst"]
    columns = [text_column("System", names), *[text_column("Metric", labels)] * (len(metrics) > 1)]
    columns += [Column(*both, better=better) for both in zip(titles, zip(*cells, strict=True), strict=True)]
    columns.append(text_column("Worst group", named_worst))
    notes = ["With 95% intervals.", *_whose_impostors(first, catalogue)]
    notes += [f"{_both_rates(catalogue)} are at {first['threshold_rule']}."] * ("fnmr" in metrics)
    notes.append("In report.html, each system also has a table of its own, with all its figures.")
    title = f"{'Results' if metrics[1:] else labels[0]} by {first['column']}"
    tested = {system["name"] for system in benchmark.contenders}
    unchosen = [row for row, name in enumerate(names) if tested and name not in tested]
    yield ReportTable("groups", title, columns, notes, unchosen=unchosen)


def _whose_impostors(split: Groups, catalogue: Catalogue) -> list[str]:
    return [] if catalogue.of_detectors else [_IMPOSTORS[split.get("impostors", "probe")]]


def _both_rates(catalogue: Catalogue) -> str:
    return f"{catalogue.label('fmr')} and {catalogue.label('fnmr')}"


def _group_notes(split: Groups, catalogue: Catalogue) -> Iterator[str]:
    yield from _whose_impostors(split, catalogue)
    if split["threshold"] is not None:
        at = threshold_text(split["threshold"])
        yield sentence(f"{_both_rates(catalogue)} are at {at}, {split['threshold_rule']}")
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
        repeats = sweep["chosen"] is None  # the results then list the candidates too
        notes = [
            *[sweep["verdict"]] * repeats,
            rates_note(catalogue),
            *[GENERALISED_NOTE] * any_failed(systems),
        ]
        title = f"Sweep of {sweep['name']}"
        yield ReportTable(f"sweep-{number}", title, columns, notes + reasons(rows, catalogue), detail=repeats)


def robustness(benchmark: Benchmark) -> Iterator[ReportTable]:
    """Yield a table for each degradation, with a column for each strength."""
    for degradation, curves in benchmark.degradations().items():
        metric = robustness_metric(benchmark, curves)
        rows = [degraded(benchmark, curve, metric) for curve in curves]
        info, every = benchmark.catalogue[metric], [estimate for row in rows for estimate in row]
        columns = [text_column("System", [curve["system"] for curve in curves])]
        for strength, *estimates in zip(strengths(curves[0]), *rows, strict=True):
            column = estimate_column(strength, estimates, info["unit"], every)
            columns.append(replace(column, better=info["better"]))
        title = f"{with_unit(info)} under {degradation}, by {strength_label(curves[0])}"
        yield ReportTable(f"robustness-{degradation}", title, columns, trend=True)


def robustness_metric(benchmark: Benchmark, curves: list[Robustness]) -> str:
    """Return the key of the metric that robustness curves show."""
    return benchmark.catalogue.leading(measured(it["metrics"] for curve in curves for it in curve["points"]))


def strength_label(curve: Robustness) -> str:
    """Return the name of a degradation's parameter, with its unit unless the name says that already."""
    parameter, unit = curve["parameter"], curve.get("unit", "")
    return parameter if unit in ("", parameter) else f"{parameter} ({unit})"


def strengths(curve: Robustness) -> list[str]:
    """Return a curve's strengths in words, beginning with "none"."""
    return ["none", *(f"{point['strength']:g}" for point in curve["points"])]


def degraded(benchmark: Benchmark, curve: Robustness, metric: str) -> list[Estimate]:
    """Return a metric at each of `strengths(curve)`."""
    plain = fair_metrics(benchmark.by_name[curve["system"]])
    return [metrics.get(metric, ABSENT) for metrics in (plain, *(it["metrics"] for it in curve["points"]))]
