"""Makes the plots that come from the results document alone: groups, sweeps, robustness and cost.

Each public function takes one protocol's results, and the systems' looks by name.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from biofw.metrics.catalogue import PERCENT, MetricInfo
from biofw.metrics.estimates import Estimate, fair_metrics
from biofw.report.benchmarks import ABSENT, Benchmark, measured, significant, with_unit
from biofw.report.plots import axes
from biofw.report.plots.plot import NEUTRAL, Axis, Mark, Plot, Series, Style
from biofw.report.tables.cells import estimate_column
from biofw.report.tables.results import COSTS, cost_values
from biofw.report.tables.studies import degraded, robustness_metric, strength_label, strengths

Styles = Mapping[str, Style]
Point = tuple[float, str, Estimate]
"""Its position on the x axis, that position in words, and the rate there."""


def groups(benchmark: Benchmark, styles: Styles) -> Iterator[Plot]:
    """Yield a plot for each metric, with every system's rate in each group."""
    splits = {system["name"]: system["groups"] for system in benchmark.systems if "groups" in system}
    rows = [row for split in splits.values() for row in split["rows"]]
    places = {value: place for place, value in enumerate(dict.fromkeys(row["value"] for row in rows))}
    for metric in measured(row["metrics"] for row in rows):
        info = benchmark.catalogue[metric]
        x = axes.categorical(next(iter(splits.values()))["column"], [*places])
        series = []
        for name, split in splits.items():
            points = [
                (places[row["value"]], row["value"], row["metrics"].get(metric, ABSENT))
                for row in split["rows"]
            ]
            series.append(_series(name, styles[name], "points", x, points, info))
        yield _plot(f"groups-{metric}", f"by {x.label}", x, info, _side_by_side(series, 0.6))


def sweeps(benchmark: Benchmark, styles: Styles) -> Iterator[Plot]:
    """Yield a plot for each sweep, with every candidate's rate on the test and development sets."""
    for number, sweep in enumerate(benchmark.sweeps, 1):
        metric, candidates = sweep["metric"], sweep["candidates"]
        values = [", ".join(candidate["values"].values()) for candidate in candidates]
        x = axes.categorical(", ".join(candidates[0]["values"]), values)
        series, development, info = [], [], benchmark.catalogue[metric]
        for place, (candidate, value) in enumerate(zip(candidates, values, strict=True)):
            system = benchmark.by_name[candidate["name"]]
            point = (place, value, fair_metrics(system).get(metric, ABSENT))
            series.append(_series(system["name"], styles[system["name"]], "points", x, [point], info))
            development.append((place - 0.15, value, system.get("development", {}).get(metric, ABSENT)))
        beside = _series("on the development set", NEUTRAL, "points", x, development, info)
        series.append(replace(beside, is_system=False))
        chosen = [(place, "chosen") for place, it in enumerate(candidates) if it["name"] == sweep["chosen"]]
        plot = _plot(f"sweep-{number}", f"by {x.label}", x, info, series)
        yield replace(plot, guide=chosen[0]) if chosen else replace(plot, note="No candidate is chosen.")


def robustness(benchmark: Benchmark, styles: Styles) -> Iterator[Plot]:
    """Yield a plot for each degradation, with every system's rate at each strength."""
    for degradation, curves in benchmark.degradations().items():
        metric, labels = robustness_metric(benchmark, curves), strengths(curves[0])
        x = axes.categorical(strength_label(curves[0]), labels)
        series, info = [], benchmark.catalogue[metric]
        for curve in curves:
            points = list(zip(range(len(labels)), labels, degraded(benchmark, curve, metric), strict=True))
            series.append(_series(curve["system"], styles[curve["system"]], "joined points", x, points, info))
        yield _plot(f"robustness-{degradation}", f"under {degradation}", x, info, _side_by_side(series, 0.3))


def cost(benchmark: Benchmark, styles: Styles) -> Iterator[Plot]:
    """Yield a plot for each kind of cost that several systems have, with their leading metric against it."""
    metric = benchmark.leading_metric
    info = benchmark.catalogue[metric]
    for index, (name, (label, _)) in enumerate(COSTS.items()):
        costs = {one["name"]: cost_values(one["cost"])[index] for one in benchmark.systems if "cost" in one}
        if len(costs := {system: value for system, value in costs.items() if value > 0}) > 1:
            x = axes.logarithmic(label, min(costs.values()) / 1.1, max(costs.values()) * 1.1)
            series = []
            for system, value in costs.items():
                estimate = fair_metrics(benchmark.by_name[system]).get(metric, ABSENT)
                point = (math.log10(value), significant(value), estimate)
                series.append(_series(system, styles[system], "points", x, [point], info))
            against = name.replace("_seconds", " time").replace("_", " ")
            yield _plot(f"cost-{name}", f"against {against}", x, info, series)


def _series(
    label: str, style: Style, mark: Mark, x: Axis, points: Sequence[Point], info: MetricInfo
) -> Series:
    known = [point for point in points if point[2]["value"] is not None]
    cells = estimate_column("", [estimate for *_, estimate in known], info["unit"]).cells
    y = [cell.numbers[""] or 0.0 for cell in cells]
    intervals = [
        (cell.numbers["low"] or 0.0, cell.numbers["high"] or 0.0) if cell.interval else (value, value)
        for cell, value in zip(cells, y, strict=True)
    ]
    readings: dict[str, Sequence[str | None]] = {
        x.label: [words for _, words, _ in known],
        with_unit(info): [cell.text for cell in cells],
        "95% interval": [cell.interval or None for cell in cells],
    }
    return Series(label, style, mark, [position for position, *_ in known], y, readings, intervals)


def _side_by_side(series: Sequence[Series], width: float) -> list[Series]:
    """Shifted a little, so that no interval hides another."""
    step = min(width / len(series), width / 4)
    shifts = (step * (index - (len(series) - 1) / 2) for index in range(len(series)))
    return [replace(one, x=[at + shift for at in one.x]) for one, shift in zip(series, shifts, strict=True)]


def _plot(name: str, how: str, x: Axis, info: MetricInfo, series: Sequence[Series]) -> Plot:
    ends = (end for one in series for ends in one.intervals for end in ends)
    y = axes.linear(with_unit(info), ends, percent=info["unit"] == PERCENT)
    return Plot(name, f"{info['label']} {how}", x, y, [one for one in series if one.x])
