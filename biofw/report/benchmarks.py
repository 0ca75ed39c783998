"""A document's contents, sorted by protocol."""

from collections.abc import Iterable
from dataclasses import dataclass

from biofw.metrics.catalogue import Catalogue
from biofw.metrics.estimates import Comparison, Estimate, Metrics
from biofw.report.wording import protocol_label
from biofw.runs.document import Document, ProtocolInfo, Robustness, Skipped, Sweep, SystemResult, passed_over

ABSENT: Estimate = {"value": None, "low": None, "high": None}


@dataclass(frozen=True)
class Benchmark:
    """All that was measured on one protocol."""

    protocol: ProtocolInfo
    systems: list[SystemResult]
    comparisons: list[Comparison]
    sweeps: list[Sweep]
    robustness: list[Robustness]
    skipped: list[Skipped]
    catalogue: Catalogue

    @property
    def label(self) -> str:
        """What headings call the protocol."""
        return protocol_label(self.protocol)

    @property
    def by_name(self) -> dict[str, SystemResult]:
        """The systems, by name."""
        return {system["name"]: system for system in self.systems}

    @property
    def contenders(self) -> list[SystemResult]:
        """The systems without those candidates of sweeps that no development set chose."""
        left_out = passed_over(self.sweeps)
        return [system for system in self.systems if (system["protocol"], system["name"]) not in left_out]

    @property
    def leading_metric(self) -> str:
        """The key of the metric that sums up the protocol."""
        return self.catalogue.leading(measured(system["metrics"] for system in self.systems))

    def degradations(self) -> dict[str, list[Robustness]]:
        """Return the systems' curves under each degradation."""
        curves: dict[str, list[Robustness]] = {}
        for curve in self.robustness:
            curves.setdefault(curve["degradation"], []).append(curve)
        return curves


def benchmarks(document: Document) -> list[Benchmark]:
    """Sort a document's contents by protocol."""
    return [
        Benchmark(
            protocol,
            [item for item in document["systems"] if item["protocol"] == protocol["name"]],
            [item for item in document["comparisons"] if item["protocol"] == protocol["name"]],
            [item for item in document["sweeps"] if item["protocol"] == protocol["name"]],
            [item for item in document["robustness"] if item["protocol"] == protocol["name"]],
            [item for item in document["skipped"] if item["protocol"] == protocol["name"]],
            Catalogue(document.get("metrics", {})),
        )
        for protocol in document["protocols"]
    ]


def measured(all_metrics: Iterable[Metrics]) -> list[str]:
    """Return the keys of the metrics that have a value somewhere."""
    known: dict[str, bool] = {}
    for metrics in all_metrics:
        for name, estimate in metrics.items():
            known[name] = known.get(name, False) or estimate["value"] is not None
    return [name for name, has_value in known.items() if has_value]
