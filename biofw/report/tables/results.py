"""The tables that set a protocol's systems side by side."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import median
from typing import Any

from biofw.components.traits import Better
from biofw.errors import counted
from biofw.metrics.catalogue import (
    FAILURE_RATES,
    PERCENT,
    Catalogue,
    condition_label,
    is_built_in,
    is_fixed,
    is_restated,
    threshold_text,
)
from biofw.metrics.estimates import Cost, Estimate, Metrics, fair_metrics
from biofw.report.benchmarks import ABSENT, Benchmark, measured, sentence, significant, size_sentence
from biofw.report.tables.cells import (
    MISSING,
    RATES_NOTE,
    Cell,
    Column,
    ReportTable,
    metric_column,
    number_column,
    rates_note,
    reasons,
    text_column,
    text_columns,
)
from biofw.runs.document import SystemResult
from biofw.runs.true_accepts import true_accepts_of

_NO_FAILURES: Estimate = {"value": 0.0, "low": None, "high": None}
COSTS = {
    "template_bytes": ("Template (bytes)", 1),
    "extraction_seconds": ("Extraction (ms)", 1e3),
    "comparisons_per_second": ("Comparisons (thousand/s)", 1e-3),
}
"""Each cost's label, and the factor to the label's unit."""
COST_NOTE = "Measured on one thread, after compilation and without the cache."
MOST_THRESHOLD_ROWS, MOST_COST_ROWS = 8, 30
"""A longer table is only for looking things up."""
GENERALISED_NOTE = "A failure counts as a rejection."


def names_column(systems: Sequence[SystemResult]) -> Column:
    """Return the column that names the systems."""
    return text_column("System", [system["name"] for system in systems])


def accuracy_columns(rows: Sequence[Metrics], catalogue: Catalogue) -> list[Column]:
    """Return a column for each metric, but for failure rates and rates at fixed thresholds."""
    shown = [metric for metric in measured(rows) if metric not in FAILURE_RATES and not is_fixed(metric)]
    return [metric_column(metric, rows, catalogue) for metric in shown if not is_restated(metric, shown)]


def count_columns(rows: Sequence[Any], keys: Iterable[str]) -> list[Column]:
    """Return some of the counts of systems, or of groups."""
    titles = {key: key.replace("_", " ").capitalize() for key in keys}
    return [number_column(title, [row["counts"][key] for row in rows]) for key, title in titles.items()]


def any_failed(systems: Sequence[SystemResult]) -> bool:
    """Tell whether any of the systems has a trial without a score."""
    return any("generalised" in system for system in systems)


def accuracy(benchmark: Benchmark) -> Iterator[ReportTable]:
    """Yield the main table, with a row for each system. Of a sweep that chose a candidate, only that."""
    chosen = {sweep["chosen"] for sweep in benchmark.sweeps}
    tested = {system["name"] for system in benchmark.contenders}
    undecided = {
        it["name"] for sweep in benchmark.sweeps if not sweep["chosen"] for it in sweep["candidates"]
    }
    if systems := [system for system in benchmark.systems if system["name"] in tested | undecided]:
        rows = {system["name"]: system["metrics"] for system in systems}
        marks = ["not chosen" if name not in tested else "chosen" * (name in chosen) for name in rows]
        columns = [names_column(systems), *[text_column("Sweep", marks)] * any(marks)]
        columns += (figures := accuracy_columns([*rows.values()], benchmark.catalogue))
        notes = [rates_note(benchmark.catalogue)] * bool(figures)
        if "hter" in measured(rows.values()):
            notes.append("FMR, FNMR and HTER are at the threshold of the development set's EER.")
        if any_failed(systems):
            notes.append("Verification rates leave failures out here.")
            columns = [
                replace(column, better=None) for column in columns
            ]  # a system could be best by failing
        notes += reasons(rows, benchmark.catalogue)
        unchosen = [row for row, name in enumerate(rows) if tested and name not in tested]
        yield ReportTable(
            "results", "Results", columns, notes, counts=True, detail=not figures, unchosen=unchosen
        )


def failures(benchmark: Benchmark) -> Iterator[ReportTable]:
    """Yield the failure rates and the generalised figures, if anything failed."""
    if not any_failed(systems := benchmark.systems):
        return
    rows, catalogue = [fair_metrics(system) for system in systems], benchmark.catalogue
    kinds = [metric for metric in measured(rows) if metric in FAILURE_RATES]
    rates = [metric_column(kind, [{kind: _NO_FAILURES} | row for row in rows], catalogue) for kind in kinds]
    notes = [f"{rates_note(catalogue)} {GENERALISED_NOTE} Systems are compared on these figures."]
    notes += ["FTA is failure to acquire, and FTE failure to enrol."] * ("fta" in kinds)
    for name, failed in ((system["name"], system.get("failures", [])) for system in systems):
        for reason, _ in Counter(failure["reason"] for failure in failed).most_common(1):
            sample = next(failure["sample"] for failure in failed if failure["reason"] == reason)
            count = counted(len(failed), "sample")
            notes.append(sentence(f"{name} failed on {count}, such as {sample}: {reason}"))
    columns = [names_column(systems), *rates, *accuracy_columns(rows, catalogue)]
    yield ReportTable("generalised", "Failure rates and generalised figures", columns, notes, counts=True)


def sizes(benchmark: Benchmark) -> Iterator[ReportTable]:
    """Yield the counts of trials, if they are not the same for all systems."""
    if benchmark.systems and not same_size(benchmark):
        keys = "subjects", "genuine", "impostor", "failed_genuine", "failed_impostor"
        columns = [names_column(benchmark.systems), *count_columns(benchmark.systems, keys)]
        yield ReportTable("trials", "Trials", columns)


def same_size(benchmark: Benchmark) -> bool:
    """Tell whether all the systems have the same counts of subjects, samples and trials."""
    return len({size_sentence(system["counts"]) for system in benchmark.systems}) == 1


def thresholds(benchmark: Benchmark) -> Iterator[ReportTable]:
    """Yield the threshold behind each rate, if any has one."""
    systems = benchmark.systems
    columns: dict[str, Column] = {}
    metrics = measured(system["metrics"] for system in systems)
    restated = true_accepts_of(metrics)
    for metric in metrics:
        values = [system["metrics"].get(metric, ABSENT).get("threshold") for system in systems]
        condition = metric.partition("@")[2] if is_built_in(metric) else ""
        title = condition_label(condition) if condition else benchmark.catalogue.label(metric)
        if metric in restated:
            title = benchmark.catalogue.label(restated[metric]).partition("@")[2]
        if any(value is not None for value in values) and "@threshold" not in metric:
            title = "EER in development" if metric in ("fmr", "fnmr", "hter") else title
            texts = [threshold_text(value or 0) for value in values]
            columns.setdefault(title, number_column(title, values, texts))
    if columns:
        rules = ["distance <=" if system["direction"] == "distance" else "score >=" for system in systems]
        names = [names_column(systems), text_column("Accept if", rules)]
        title = "Thresholds, in each matcher's own units"
        yield ReportTable(
            "thresholds", title, [*names, *columns.values()], detail=len(systems) > MOST_THRESHOLD_ROWS
        )


def fixed_thresholds(benchmark: Benchmark) -> Iterator[ReportTable]:
    """Yield the rates at thresholds that were fixed beforehand, if there are any."""
    rows: dict[tuple[str, str], Metrics] = defaultdict(dict)
    for system in benchmark.contenders:
        for metric, estimate in system["metrics"].items():
            if is_fixed(metric) and estimate["value"] is not None:
                name, _, condition = metric.partition("@")
                rows[system["name"], condition_label(condition)][name] = estimate
    if rows:
        columns = text_columns(("System", "At"), rows)
        columns += accuracy_columns([*rows.values()], benchmark.catalogue)
        yield ReportTable("fixed-thresholds", "Rates at fixed thresholds", columns, [RATES_NOTE], counts=True)


def cost(benchmark: Benchmark) -> Iterator[ReportTable]:
    """Yield each system's size and speed, if those were measured."""
    if systems := [system for system in benchmark.systems if "cost" in system]:
        columns = [names_column(systems), *_cost_columns([[system["cost"]] for system in systems])]
        yield ReportTable("cost", "Cost", columns, [COST_NOTE], detail=len(systems) > MOST_COST_ROWS)


def cost_values(cost: Cost) -> list[float]:
    """Return a system's costs in the order and the units of `COSTS`."""
    raw = cost["template_bytes"], cost["extraction_seconds"], cost["comparisons_per_second"]
    return [value * factor for value, (_, factor) in zip(raw, COSTS.values(), strict=True)]


def _cost_columns(rows: Sequence[Sequence[Cost]]) -> Iterator[Column]:
    for index, (name, (label, factor)) in enumerate(COSTS.items()):
        values = [median(cost_values(cost)[index] for cost in row) if row else None for row in rows]
        texts = ",.0f" if factor == 1 else [significant(value or 0) for value in values]
        better: Better = "higher" if name == "comparisons_per_second" else "lower"
        yield replace(number_column(label, values, texts), better=better)


def overview(benchmarks: Sequence[Benchmark]) -> Iterator[ReportTable]:
    """Yield the table of systems by protocols: each one's leading metric and EER, then the times."""
    systems = [system for benchmark in benchmarks for system in benchmark.systems]
    names = list(dict.fromkeys(system["name"] for system in systems))
    columns = [text_column("System", names)]
    for benchmark in benchmarks:
        rows = {system["name"]: fair_metrics(system) for system in benchmark.systems}
        for metric in dict.fromkeys([benchmark.leading_metric, *benchmark.catalogue.asked_for, "eer"]):
            if metric in measured(rows.values()):
                figures = [rows.get(name, {}) for name in names]
                columns.append(metric_column(metric, figures, benchmark.catalogue, f"{benchmark.label} "))
    notes = [rates_note(benchmarks[0].catalogue), *([GENERALISED_NOTE] if any_failed(systems) else [])]
    if any(len(benchmark.systems) < len(names) for benchmark in benchmarks):
        notes.append(f"A system that did not run on a protocol has {MISSING} there.")
    costs = [[one["cost"] for one in systems if one["name"] == name and "cost" in one] for name in names]
    if any(costs):
        columns += list(_cost_columns(costs))[1:]
        notes.append(f"Times are medians over the protocols. {COST_NOTE}")
    tested = {system["name"] for benchmark in benchmarks for system in benchmark.contenders}
    if any(len(benchmark.contenders) < len(benchmark.systems) for benchmark in benchmarks):
        notes.append("A sweep's candidates are all listed: the best of them is not a fair result.")
    unchosen = [row for row, name in enumerate(names) if tested and name not in tested]
    yield ReportTable("overview", "Systems by protocols", columns, notes, unchosen=unchosen)


def comparisons(benchmark: Benchmark) -> Iterator[ReportTable]:
    """Yield the table of all paired tests, if there are any."""
    if not (pairs := benchmark.comparisons):
        return
    differences, catalogue = [], benchmark.catalogue
    for pair in pairs:
        factor, form = (100, "+.2f") if catalogue[pair["metric"]]["unit"] == PERCENT else (1, "+.3g")
        value, low, high = (factor * it for it in (pair["difference"], pair["low"], pair["high"]))
        numbers = {"": value, "low": low, "high": high}
        differences.append(Cell(f"{value:{form}}", f"{low:{form}} to {high:{form}}", numbers=numbers))
    all_rates = all(info["unit"] == PERCENT for info in catalogue.asked_for.values())
    p_values = [pair["p_value"] for pair in pairs]
    columns = [
        *text_columns(
            ("A", "B", "Metric"), [(it["a"], it["b"], catalogue.label(it["metric"])) for it in pairs]
        ),
        Column("A - B", differences, unit="points" if all_rates else ""),
        number_column("p", p_values, ["< 0.001" if p < 0.001 else f"{p:.3f}" for p in p_values]),
        text_column("Better", [pair["winner"] or "no evidence" for pair in pairs]),
    ]
    others = "" if all_rates else " for rates, and otherwise in the metric's unit"
    note = f"Paired differences in percentage points{others}; p is corrected for the number of comparisons."
    yield ReportTable("comparisons", "All paired comparisons", columns, [note], detail=True)
