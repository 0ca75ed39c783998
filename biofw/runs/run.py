"""A run in memory: what goes into it, and all that its folder holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from biofw.metrics.plugin_metrics import Measured
from biofw.runs.document import Document, SystemInfo
from biofw.trials.tally import Tally, Trials


@dataclass(frozen=True)
class Outcome:
    """One system's outcome on one protocol."""

    info: SystemInfo
    tally: Tally
    development: Tally | None = None
    ranks_only: str | None = None
    """The reason why only closed-set ranks are valid for this system, if so."""
    scores: Trials | None = None
    """Every trial, if kept."""
    notes: Sequence[str] = ()
    measured: Measured = field(default_factory=Measured)
    """The plugins' metrics on `tally`. A saved run keeps what paired tests need of them."""
    measured_development: Measured = field(default_factory=Measured)


@dataclass(frozen=True)
class Run:
    """The results document, and the tallies and scores that it was made from."""

    document: Document
    entries: Sequence[Outcome]
    """In the order of `document["systems"]`."""
    pictures: Mapping[str, Mapping[str, bytes]] = field(default_factory=dict)
    """PNGs of the worst errors, by protocol and sample name; only on request."""
