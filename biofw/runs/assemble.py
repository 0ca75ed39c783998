"""Turns tallies into the results document."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

from biofw.components.steps import Step
from biofw.metrics.catalogue import Catalogue
from biofw.metrics.comparisons import compare_systems
from biofw.metrics.estimates import Comparison
from biofw.metrics.plugin_metrics import Measured, catalogue_of, measure_metrics
from biofw.metrics.summary import summarise
from biofw.runs.document import (
    FORMAT_VERSION,
    Document,
    ProtocolInfo,
    Record,
    Robustness,
    Skipped,
    Sweep,
    SystemResult,
    passed_over,
)
from biofw.runs.encoding import json_ready
from biofw.runs.run import Outcome, Run
from biofw.trials.tally_arrays import trial_keys

REVERSED_AUC = 0.4


def assemble(
    entries: Sequence[Outcome],
    protocols: Sequence[ProtocolInfo],
    record: Record,
    *,
    fmrs: Sequence[float],
    by: str | None = None,
    thresholds: Sequence[float] = (),
    sweeps: Sequence[Sweep] = (),
    robustness: Sequence[Robustness] = (),
    skipped: Sequence[Skipped] = (),
    pictures: Mapping[str, Mapping[str, bytes]] = {},
    metrics: Mapping[str, Step] = {},
) -> Run:
    """Return the run of these entries: every figure with its interval, and the paired tests between them."""
    catalogue = catalogue_of(metrics)
    document = Document(
        format=FORMAT_VERSION,
        systems=[system_result(entry, fmrs, by, thresholds) for entry in entries],
        comparisons=paired_comparisons(contenders(entries, sweeps), fmrs, catalogue),
        protocols=list(protocols),
        sweeps=list(sweeps),
        robustness=list(robustness),
        skipped=list(skipped),
        fmrs=list(fmrs),
        record=record,
    )
    if metrics:
        document["metrics"] = dict(catalogue.asked_for)
    return Run(json_ready(document), entries, pictures)


def with_metrics(entry: Outcome, metrics: Mapping[str, Step]) -> Outcome:
    """Return an entry with the plugins' metrics measured, and without the trials that only those needed."""
    development, only = entry.development, entry.ranks_only
    return replace(
        entry,
        tally=replace(entry.tally, scored=None),
        development=development and replace(development, scored=None),
        measured=measure_metrics(metrics, entry.tally, only),
        measured_development=measure_metrics(metrics, development, only) if development else Measured(),
    )


def system_result(
    entry: Outcome, fmrs: Sequence[float], by: str | None, thresholds: Sequence[float]
) -> SystemResult:
    """Return one system's entry in the results document, with every figure and its interval."""
    distance = entry.info["direction"] == "distance"
    summary_of = partial(summarise, fmrs=fmrs, distance=distance, ranks_only=entry.ranks_only)
    summary = summary_of(
        entry.tally, development=entry.development, by=by, thresholds=thresholds, measured=entry.measured
    )
    result = cast(SystemResult, {**entry.info, **summary, "notes": [*entry.notes, *summary["notes"]]})
    if entry.development is not None:
        result["development"] = summary_of(entry.development, measured=entry.measured_development)["metrics"]
    return result


def reversal_notes(system: SystemResult, advice: str) -> list[str]:
    """Return a note if a system's impostors score well above its genuine trials."""
    auc = system["metrics"]["auc"]["value"]
    return (
        [f"The scores look reversed (AUC {auc:.2f}). {advice}"]
        if auc is not None and auc < REVERSED_AUC
        else []
    )


def contenders(entries: Iterable[Outcome], sweeps: Sequence[Sweep]) -> list[Outcome]:
    """Return the entries but for a sweep's other candidates, which would cost the paired tests power."""
    left_out = passed_over(sweeps)
    return [entry for entry in entries if (entry.info["protocol"], entry.info["name"]) not in left_out]


def development_notes(rivals: Sequence[Outcome]) -> list[str]:
    """Return a note if thresholds were fixed on different trials, which no paired test allows for."""
    tallies = [entry.development for entry in rivals if entry.development is not None]
    if len(set(trial_keys(tallies))) < 2:
        return []
    return [
        "The development trials differ, so figures at their thresholds, such as HTER, get no paired test."
    ]


def paired_comparisons(
    entries: Sequence[Outcome], fmrs: Sequence[float], catalogue: Catalogue
) -> list[Comparison]:
    """Test the differences between the systems that share a protocol and its trials."""
    if len(entries) < 2:
        return []
    groups: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
    for entry, key in zip(entries, trial_keys([entry.tally for entry in entries]), strict=True):
        groups[entry.info["protocol"], key].append(entry)
    return [
        comparison
        for (protocol, _), rivals in groups.items()
        if len(rivals) > 1
        for comparison in compare_systems(
            protocol,
            [entry.info["name"] for entry in rivals],
            [entry.tally for entry in rivals],
            [entry.ranks_only is not None for entry in rivals],
            fmrs,
            None if development_notes(rivals) else [entry.development for entry in rivals],
            {index for index, entry in enumerate(rivals) if entry.info.get("baseline")},
            catalogue,
            [entry.measured.fair for entry in rivals],
        )
    ]
