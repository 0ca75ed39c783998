"""Where one system stands among the others on a protocol: the user's own, or else the best."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from biofw.metrics.estimates import Comparison
from biofw.report.benchmarks import Benchmark
from biofw.runs.document import SystemResult

MOST_IN_FOCUS = 3
"""How many systems may get a sentence each."""

Outcome = Literal["win", "tie", "loss"]
"""A tie is a difference that may be chance."""


@dataclass(frozen=True)
class Gap:
    """A paired test, seen from one of its two systems. The difference is the rival's figure less its own."""

    rival: str
    difference: float
    low: float
    high: float
    outcome: Outcome
    pair: Comparison

    @property
    def has_interval(self) -> bool:
        """False where the subjects are too few, and the interval is the metric's whole range."""
        return (self.low, self.high) != (-1, 1) and self.high < 1e300


def own_systems(systems: Sequence[SystemResult]) -> list[str]:
    """Return the names of the user's own systems, or none where nothing sets some apart from the rest."""
    named = [system for system in systems if not system.get("baseline")]
    own = [system for system in named if not system.get("bundled")] or named
    return list(dict.fromkeys(system["name"] for system in own)) if len(own) < len(systems) else []


def reference(benchmark: Benchmark, metric: str) -> str | None:
    """Return the system that the others are held against: the best of the user's own, or the best of all."""
    tested = {name for pair in pairs_on(benchmark, metric) for name in (pair["a"], pair["b"])}
    ranked = [name for name in benchmark.ranked(metric) if name in tested]
    own = set(own_systems(benchmark.systems))
    return next((name for name in ranked if name in own), next(iter(ranked), None))


def in_focus(benchmark: Benchmark) -> Benchmark:
    """Return the benchmark with few systems: all of them, or else the user's own, or else the best."""
    if len(benchmark.contenders) <= MOST_IN_FOCUS:
        return benchmark
    own, tested = own_systems(benchmark.systems), {system["name"] for system in benchmark.contenders}
    ranked = [name for name in benchmark.ranked(benchmark.leading_metric) if name in tested]
    names = [name for name in ranked if name in own][:MOST_IN_FOCUS] or ranked[:1]
    return replace(benchmark, systems=[benchmark.by_name[name] for name in names])


def pairs_on(benchmark: Benchmark, metric: str) -> Iterable[Comparison]:
    """Return the paired tests of one metric."""
    return (pair for pair in benchmark.comparisons if pair["metric"] == metric)


def compared_metrics(benchmark: Benchmark) -> list[str]:
    """Return the metrics that have paired tests, with the leading one first."""
    metrics = dict.fromkeys(pair["metric"] for pair in benchmark.comparisons)
    first = benchmark.led_by if benchmark.led_by in metrics else benchmark.catalogue.leading(metrics)
    return sorted(metrics, key=first.__ne__)


def gaps(benchmark: Benchmark, name: str, metric: str) -> list[Gap]:
    """Return a system's paired tests on a metric, from its strongest rival to its weakest."""
    found = []
    for pair in pairs_on(benchmark, metric):
        outcome: Outcome = "tie" if pair["winner"] is None else "win" if pair["winner"] == name else "loss"
        if pair["a"] == name:
            found.append(Gap(pair["b"], -pair["difference"], -pair["high"], -pair["low"], outcome, pair))
        elif pair["b"] == name:
            found.append(Gap(pair["a"], pair["difference"], pair["low"], pair["high"], outcome, pair))
    return sorted(found, key=lambda gap: -benchmark.catalogue.sign(metric) * gap.difference)


def featured(benchmarks: Sequence[Benchmark], most: int) -> list[str]:
    """Return up to `most` systems, in the order in which they ran.

    Those that are tested come before a sweep's other candidates, then the user's own, and then the best.
    """
    claims: dict[str, tuple[bool, bool, int]] = {}
    for benchmark in benchmarks:
        places = {name: place for place, name in enumerate(benchmark.ranked(benchmark.leading_metric))}
        tested, own = {system["name"] for system in benchmark.contenders}, {*own_systems(benchmark.systems)}
        for name in benchmark.by_name:
            claim = name not in tested, name not in own, places.get(name, len(places))
            claims[name] = min(claim, claims.get(name, claim))
    chosen = set(sorted(claims, key=claims.__getitem__)[:most])
    return [name for name in claims if name in chosen]
