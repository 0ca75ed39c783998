"""The layout of `results.json`, and a run in memory: that document with the tallies behind it."""

import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NotRequired, TypedDict

import numpy as np

from biofw.metrics.catalogue import MetricInfo
from biofw.metrics.estimates import Comparison, Metrics, Summary, SystemInfo
from biofw.metrics.summary import Outcome

FORMAT_VERSION = 1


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
    unit: NotRequired[str]
    """The parameter's, if the degradation declares one."""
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


class Parts(TypedDict):
    """What a document says of each protocol, apart from its systems' own figures."""

    protocols: list[ProtocolInfo]
    sweeps: list[Sweep]
    robustness: list[Robustness]
    skipped: list[Skipped]


class Document(Parts):
    """The whole of results.json."""

    format: int
    systems: list[SystemResult]
    comparisons: list[Comparison]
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


def json_ready(value: Any) -> Any:
    """Return a value with only what JSON can hold: NaN becomes None, and infinity the largest float."""
    if type(value) in (str, int) or (type(value) is float and math.isfinite(value)):  # nearly all
        return value
    if isinstance(value, dict):
        return {key: json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [json_ready(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else math.copysign(sys.float_info.max, value)
    return value


def to_json(document: Document) -> str:
    """Return a document as ASCII text, so that it is the same bytes on any terminal and in any file."""
    return json.dumps(json_ready(document), indent=2, allow_nan=False) + "\n"


@dataclass(frozen=True)
class Run:
    """The results document, and the tallies and scores that it was made from."""

    document: Document
    entries: Sequence[Outcome]
    """In the order of `document["systems"]`."""
    pictures: Mapping[str, Mapping[str, bytes]] = field(default_factory=dict)
    """PNGs of the worst errors, by protocol and sample name; only on request."""
