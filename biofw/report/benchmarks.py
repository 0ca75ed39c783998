"""A document's contents, sorted by protocol, and the words and number formats that all outputs share."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import Any

from biofw.errors import counted
from biofw.metrics.catalogue import PERCENT, Catalogue, MetricInfo
from biofw.metrics.estimates import Comparison, Counts, Estimate, Metrics, fair_metrics
from biofw.runs.document import Document, ProtocolInfo, Robustness, Skipped, Sweep, SystemResult, passed_over

ABSENT: Estimate = {"value": None, "low": None, "high": None}
MOST_DECIMALS = 6


@dataclass(frozen=True)
class Benchmark:
    """All that was measured on one protocol."""

    catalogue: Catalogue
    protocol: ProtocolInfo
    systems: list[SystemResult]
    comparisons: list[Comparison]
    sweeps: list[Sweep]
    robustness: list[Robustness]
    skipped: list[Skipped]
    led_by: str = ""
    """The metric that sums it up, if not the one that the catalogue puts first."""

    @property
    def label(self) -> str:
        """What headings call the protocol: its name, with a warning if its data are made up."""
        return self.protocol["name"] + " (synthetic)" * self.protocol["synthetic"]

    @cached_property
    def by_name(self) -> dict[str, SystemResult]:
        """The systems, by name."""
        return {system["name"]: system for system in self.systems}

    @cached_property
    def contenders(self) -> list[SystemResult]:
        """The systems without those candidates of sweeps that no development set chose."""
        left_out = passed_over(self.sweeps)
        return [system for system in self.systems if (system["protocol"], system["name"]) not in left_out]

    @cached_property
    def leading_metric(self) -> str:
        """The key of the metric that sums up the protocol."""
        return self.led_by or self.catalogue.leading(measured(system["metrics"] for system in self.systems))

    def values(self, metric: str) -> dict[str, float]:
        """Return each system's figure, where it has one. A failure counts as a rejection."""
        found = {it["name"]: fair_metrics(it).get(metric, ABSENT)["value"] for it in self.systems}
        return {name: value for name, value in found.items() if value is not None}

    def ranked(self, metric: str) -> list[str]:
        """Return the names of the systems that have a figure, from the best to the worst."""
        return ranked(self.values(metric), self.catalogue.sign(metric))

    def in_a_sentence(self, metric: str) -> str:
        """Return what a verdict calls a metric on this protocol."""
        return self.catalogue.in_a_sentence(metric, any("generalised" in it for it in self.contenders))

    def degradations(self) -> dict[str, list[Robustness]]:
        """Return the systems' curves under each degradation."""
        curves: dict[str, list[Robustness]] = {}
        for curve in self.robustness:
            curves.setdefault(curve["degradation"], []).append(curve)
        return curves


def benchmarks(document: Document) -> list[Benchmark]:
    """Sort a document's contents by protocol."""
    found, catalogue = [], Catalogue(document.get("metrics", {}))
    for protocol in document["protocols"]:
        parts: Any = itemgetter("systems", "comparisons", "sweeps", "robustness", "skipped")(document)
        own: Any = ([item for item in part if item["protocol"] == protocol["name"]] for part in parts)
        found.append(Benchmark(catalogue, protocol, *own))
        if found[-1].systems and all(map(_is_a_detector, found[-1].systems)):
            found[-1] = replace(found[-1], catalogue=replace(catalogue, of_detectors=True))
    return found


def _is_a_detector(system: SystemResult) -> bool:
    return any(metric.startswith("bpcer@apcer=") for metric in system["metrics"])


def ranked(values: Mapping[str, float | None], sign: int) -> list[str]:
    """Return the keys that have a value, the best first. `sign` is 1 where higher is better, and else -1."""
    known = {key: value for key, value in values.items() if value is not None}
    return sorted(known, key=lambda key: -sign * known[key])


def measured(all_metrics: Iterable[Metrics]) -> list[str]:
    """Return the keys of the metrics that have a value somewhere."""
    known: dict[str, bool] = {}
    for metrics in all_metrics:
        for name, estimate in metrics.items():
            known[name] = known.get(name, False) or estimate["value"] is not None
    return [name for name, has_value in known.items() if has_value]


def decimals_for(estimates: Iterable[Estimate], unit: str) -> int:
    """Return the decimals to show some estimates with: for any but rates, three digits of the largest.

    Rates get enough to tell each from 0% and 100%, and for two digits of a typical gap.
    """
    if unit != PERCENT:
        largest = max((abs(it) for one in estimates for it in (one["value"], one["high"]) if it), default=1)
        return max(2 - math.floor(math.log10(largest)), 0) + (1 <= largest < 2)
    gaps = []
    for estimate in estimates:
        rates = (estimate["value"], estimate["high"], estimate["low"])
        gaps += [100 * min(rate, 1 - rate) for rate in rates if rate is not None and 0 < rate < 1][:1]
    places = sorted(-math.floor(math.log10(gap)) for gap in gaps) or [0]
    return min(max(1, places[-1], places[len(places) // 2] + 1), MOST_DECIMALS)


def significant(number: float) -> str:
    """Write a number to three significant digits, or with all its whole ones, and with no exponent."""
    if number <= 0:
        return "0"
    return f"{number:,.{max(0, 2 - math.floor(math.log10(number)))}f}"


def listed(words: Sequence[str]) -> str:
    """Join words as in "a, b and c"."""
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"


def sentence(text: str) -> str:
    """End a text with a full stop, unless it has an ending."""
    return text if text.endswith((".", "?", "!")) else f"{text}."


def size_sentence(counts: Counts) -> str:
    """Say how many subjects, samples and trials there are."""
    members = {"subject": counts["subjects"], "probe": counts["probes"], "template": counts["templates"]}
    people = ", ".join(counted(count, noun) for noun, count in members.items() if count is not None)
    trials = f"{counts['genuine'] + counts['failed_genuine']:,} genuine and "
    trials += f"{counted(counts['impostor'] + counts['failed_impostor'], 'impostor trial')}."
    if "attack" in counts and not counts["impostor"] + counts["failed_impostor"] and counts["probes"] is None:
        samples = counted(counts["genuine"] + counts["failed_genuine"], "bona fide sample")
        trials = f"{samples} and {counted(counts['attack'], 'attack')}."
    elif "attack" in counts:
        trials = f"{trials[:-1]}; {counted(counts['attack'], 'attack')}."
    return f"{people}; {trials}" if people else trials


def with_unit(info: MetricInfo) -> str:
    """Return a metric's label, followed by its unit if it has one."""
    return f"{info['label']} ({info['unit']})" if info["unit"] else info["label"]
