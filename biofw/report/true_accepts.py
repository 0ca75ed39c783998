"""Puts a protocol's paired tests into the words of `--far`: TAR at FAR, and not FNMR at FMR."""

from dataclasses import replace

from biofw.metrics.catalogue import PERCENT, Catalogue
from biofw.metrics.comparisons import amount_text
from biofw.metrics.estimates import Comparison
from biofw.report.benchmarks import Benchmark, measured
from biofw.runs.true_accepts import leading_metric, true_accepts_of


def in_true_accepts(benchmark: Benchmark) -> Benchmark:
    """Return the benchmark as it is shown. Without a TAR among its figures, that is as it is."""
    metrics = measured(system["metrics"] for system in benchmark.systems)
    if not (keys := true_accepts_of(metrics)):
        return benchmark
    tests = [
        _turned(pair, keys[pair["metric"]], benchmark.catalogue) if pair["metric"] in keys else pair
        for pair in benchmark.comparisons
    ]
    return replace(benchmark, comparisons=tests, led_by=leading_metric(metrics, benchmark.catalogue))


def _turned(pair: Comparison, metric: str, catalogue: Catalogue) -> Comparison:
    """The same test of 1 - FNMR. A winner's margin has no sign, so only a tie's numbers change."""
    turned = pair.copy()
    turned["difference"], turned["low"], turned["high"] = -pair["difference"], -pair["high"], -pair["low"]
    verdict = pair["verdict"].replace(catalogue.label(pair["metric"]), catalogue.label(metric))
    for old, new in zip(_signed(pair), _signed(turned), strict=True) if pair["winner"] is None else ():
        verdict = verdict.replace(old, new)
    turned["metric"], turned["verdict"] = metric, verdict
    return turned


def _signed(pair: Comparison) -> tuple[str, str]:
    gain, low, high = (amount_text(it, PERCENT) for it in (pair["difference"], pair["low"], pair["high"]))
    return f": {gain} points", f"interval {low} to {high}"
