"""Makes the plots of each system's difference from the user's own, or from the best."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from biofw.metrics.catalogue import PERCENT
from biofw.metrics.comparisons import amount_text
from biofw.report.benchmarks import Benchmark
from biofw.report.plots import axes
from biofw.report.plots.plot import MOST_LOOKS, Axis, Plot, Series, Style
from biofw.report.standing import Gap, compared_metrics, gaps, reference


def differences(benchmark: Benchmark, styles: Mapping[str, Style]) -> Iterator[Plot]:
    """Yield a plot for each metric with paired tests, the leading one first. Each rival has a row."""
    if not (metrics := compared_metrics(benchmark)):
        return
    name = reference(benchmark, metrics[0]) or ""
    order = {system: place for place, system in enumerate(benchmark.ranked(metrics[0]))}
    for metric in metrics:
        # Of very many systems, each is tested only against the best.
        choices = {one: gaps(benchmark, one, metric) for one in [name, *benchmark.ranked(metric)[:1]]}
        held = max(choices, key=lambda one: len(choices[one]))
        if found := [gap for gap in choices[held] if gap.has_interval]:
            found.sort(key=lambda gap: order.get(gap.rival, len(order)))
            yield _plot(benchmark, metric, held, found, styles)


def _plot(
    benchmark: Benchmark, metric: str, name: str, found: Sequence[Gap], styles: Mapping[str, Style]
) -> Plot:
    info, sign, shown = benchmark.catalogue[metric], benchmark.catalogue.sign(metric), found[:MOST_LOOKS]
    words = benchmark.in_a_sentence(metric)
    factor, unit = (100, "points") if info["unit"] == PERCENT else (1, info["unit"])
    quantity = f"Difference in {words}" + f" ({unit})" * bool(unit)
    series = []
    for row, gap in enumerate(shown):
        texts = [_signed(it, info["unit"]) for it in (gap.difference, gap.low, gap.high)]
        readings = {quantity: texts[:1], "95% interval": [" to ".join(texts[1:])]}
        low, high = sorted([sign * factor * gap.low, sign * factor * gap.high])
        style = replace(styles[gap.rival], hollow=gap.outcome == "tie")
        x, y = [sign * factor * gap.difference], [len(shown) - 1 - row]
        series.append(Series(gap.rival, style, "points", x, y, readings, [(low, high)], labels=texts[:1]))
    ends = [end for one in series for end in one.intervals[0]]
    margin = max(map(abs, ends)) / 20  # so that both sides of zero show
    across = axes.linear(f"← worse · better →\n{quantity}", [-margin, margin, *ends], most_ticks=6)
    ticks = [(at, f"{sign * at:+.14g}" if at else "0") for at, _ in across.ticks]  # better is always right
    rows = [(one.y[0], one.label) for one in series]
    note = "95% intervals, corrected for all the tests."
    note += " A hollow mark may be chance." * any(one.style.hollow for one in series)
    note += f" These are the best {len(shown)} of {len(found)}." * (len(found) > len(shown))
    title = f"{words[0].upper()}{words[1:]}: difference from {name}"
    down = Axis("", -0.5, len(rows) - 0.5, rows, categories=True)
    return Plot(
        f"differences-{metric}", title, replace(across, ticks=ticks), down, series, note=note, guide=(0, name)
    )


def _signed(difference: float, unit: str) -> str:
    return "+" * (difference > 0) + amount_text(difference, unit)
