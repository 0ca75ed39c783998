"""Says whether the fusion, or the calibration, of score files helped."""

from collections.abc import Iterator

from biofw.metrics.estimates import fair_metrics
from biofw.report.benchmarks import ABSENT, Benchmark
from biofw.report.tables.cells import figure_text

_CALIBRATION = "cllr"


def whether_it_helped(benchmark: Benchmark) -> Iterator[str]:
    """Yield a sentence for each fused system, which sets it against the best of its parts."""
    catalogue, systems = benchmark.catalogue, benchmark.by_name
    for name, parts in ((it["name"], it["fusion_of"]) for it in benchmark.systems if "fusion_of" in it):
        tests = {
            (pair["metric"], pair["a"]): pair
            for pair in benchmark.comparisons
            if pair["b"] == name and pair["a"] in parts
        }
        if not (metrics := [metric for metric, _ in tests]):
            continue
        metric = _CALIBRATION if len(parts) == 1 and _CALIBRATION in metrics else catalogue.leading(metrics)
        rivals = [part for part in parts if (metric, part) in tests]
        values = {part: fair_metrics(systems[part]).get(metric, ABSENT)["value"] or 0 for part in rivals}
        best = max(rivals, key=lambda part: catalogue.sign(metric) * values[part])
        unit = catalogue[metric]["unit"]
        before, after = (figure_text(fair_metrics(systems[it])[metric], unit) for it in (best, name))
        what, whose = ("Fusion", f"{best}, the best alone,") if parts[1:] else ("Calibration", best)
        outcome = {name: "helped", best: "did harm"}.get(tests[metric, best]["winner"] or "")
        opening = f"{what} {outcome}" if outcome else f"No evidence that {what.lower()} helped or did harm"
        yield f"{opening}: {benchmark.in_a_sentence(metric)} is {before} for {whose} and {after} for {name}."
