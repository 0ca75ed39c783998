"""The layout of `results.json`."""

from collections.abc import Iterable
from typing import Literal, NotRequired, TypedDict

from biofw.metrics.catalogue import MetricInfo
from biofw.metrics.estimates import Comparison, Cost, Metrics, Summary

FORMAT_VERSION = 1


class Failure(TypedDict):
    """A sample that a system could not use."""

    sample: str
    reason: str


class SystemInfo(TypedDict):
    """What is known of a system apart from its figures."""

    protocol: str
    name: str
    system: str
    """The full line, with every parameter; for a score file, its name."""
    direction: Literal["distance", "similarity"]
    baseline: NotRequired[bool]
    """It ran as one of `-s baselines`."""
    cost: NotRequired[Cost]
    failures: NotRequired[list[Failure]]


class SystemResult(SystemInfo, Summary):
    """One system's figures on one protocol."""

    development: NotRequired[Metrics]


class ProtocolInfo(TypedDict):
    """What a reader of the figures must know of a protocol."""

    name: str
    description: str
    synthetic: bool
    unit: str
    """What one trial is."""
    fingerprints: dict[str, str]
    """A digest of the data in each channel that was read."""
    notes: list[str]


class Candidate(TypedDict):
    """One of the systems that a sweep makes."""

    name: str
    values: dict[str, str]
    """Each swept parameter's value, such as {"lbp.radius": "2"}."""


class Sweep(TypedDict):
    """Its candidates are among the document's systems."""

    protocol: str
    name: str
    candidates: list[Candidate]
    metric: str
    chosen: str | None
    """The best candidate on the development set; None without one."""
    verdict: str


class RobustnessPoint(TypedDict):
    """A system's figures at one strength of a degradation."""

    strength: float
    metrics: Metrics


class Robustness(TypedDict):
    """One system's figures on one protocol, as one degradation grows."""

    protocol: str
    system: str
    degradation: str
    parameter: str
    points: list[RobustnessPoint]
    """From the mildest to the strongest. The undegraded figures are the system's own."""


class Skipped(TypedDict):
    """A system that did not run on a protocol."""

    protocol: str
    name: str
    reason: str


class Record(TypedDict):
    """What it takes to repeat a run."""

    created: str
    command: list[str]
    """The command that repeats the run; empty where the data were in memory."""
    seed: int
    versions: dict[str, str]
    platform: str


class Document(TypedDict):
    """The whole of results.json."""

    format: int
    systems: list[SystemResult]
    comparisons: list[Comparison]
    protocols: list[ProtocolInfo]
    sweeps: list[Sweep]
    robustness: list[Robustness]
    skipped: list[Skipped]
    fmrs: list[float]
    """The target false match rates."""
    record: Record
    metrics: NotRequired[dict[str, MetricInfo]]
    """What each metric that `--metric` asked for is, by its key."""


def passed_over(sweeps: Iterable[Sweep]) -> set[tuple[str, str]]:
    """Return the protocol and name of each candidate that no development set chose."""
    return {
        (sweep["protocol"], candidate["name"])
        for sweep in sweeps
        for candidate in sweep["candidates"]
        if candidate["name"] != sweep["chosen"]
    }
