"""Turns tallies into the results document."""

import platform
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import cast

from biofw import __version__
from biofw.components.registry import Entry
from biofw.metrics.catalogue import Catalogue
from biofw.metrics.comparisons import compare_systems
from biofw.metrics.estimates import Comparison
from biofw.metrics.quality import quality_figures
from biofw.metrics.summary import Outcome, summarise
from biofw.runs.document import (
    FORMAT_VERSION,
    Parts,
    Record,
    Run,
    Sweep,
    SystemResult,
    json_ready,
    passed_over,
)
from biofw.trials.tally_arrays import trial_keys
from biofw.versions import library_versions

REVERSED_AUC = 0.4


def assemble(
    entries: Sequence[Outcome],
    parts: Parts,
    record: Record,
    fmrs: Sequence[float],
    catalogue: Catalogue,
    by: str | None = None,
    thresholds: Sequence[float] = (),
    systems: list[SystemResult] | None = None,
) -> Run:
    """Return the run of these entries, with their paired tests. `systems` are their figures, if known."""
    systems = systems or [system_result(entry, fmrs, by, thresholds) for entry in entries]
    tests = paired_comparisons(contenders(entries, parts["sweeps"]), fmrs, catalogue)
    document = {"format": FORMAT_VERSION, "systems": systems, "comparisons": tests, **parts, "fmrs": fmrs}
    asked_for = {"metrics": catalogue.asked_for} if catalogue.asked_for else {}
    return Run(json_ready({**document, "record": record, **asked_for}), entries)


def system_result(
    entry: Outcome, fmrs: Sequence[float], by: str | None, thresholds: Sequence[float]
) -> SystemResult:
    """Return one system's entry in the results document, with every figure and its interval."""
    result = cast(SystemResult, {**entry.info, **summarise(entry, fmrs, by, thresholds)})
    if not entry.ranks_only and (quality := quality_figures(entry.tally, entry.distance)):
        result["quality"] = quality
    if development := entry.in_development:
        result["development"] = summarise(development, fmrs)["metrics"]
    return result


def reversal_notes(system: SystemResult, advice: str) -> list[str]:
    """Return a note if a system's impostors score well above its genuine trials."""
    if (auc := system["metrics"]["auc"]["value"]) is None or auc >= REVERSED_AUC:
        return []
    return [f"The scores look reversed (AUC {auc:.2f}). {advice}"]


def contenders(entries: Iterable[Outcome], sweeps: Sequence[Sweep]) -> list[Outcome]:
    """Return the entries but for a sweep's other candidates, which would cost the paired tests power."""
    left_out = passed_over(sweeps)
    return [entry for entry in entries if (entry.info["protocol"], entry.info["name"]) not in left_out]


def development_notes(rivals: Sequence[Outcome]) -> list[str]:
    """Return a note if thresholds were fixed on different trials, which no paired test allows for."""
    tallies = [entry.development for entry in rivals if entry.development is not None]
    note = "The development trials differ, so figures at their thresholds, such as HTER, get no paired test."
    return [note] if len(set(trial_keys(tallies))) > 1 else []


def paired_comparisons(
    entries: Sequence[Outcome], fmrs: Sequence[float], catalogue: Catalogue
) -> list[Comparison]:
    """Test the differences between the systems that share a protocol and its trials."""
    if len(entries) < 2:
        return []
    groups: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
    for entry, key in zip(entries, trial_keys([entry.tally for entry in entries]), strict=True):
        groups[entry.info["protocol"], key].append(entry)
    tests = []
    for rivals in (rivals for rivals in groups.values() if len(rivals) > 1):
        alike = [replace(one, development=None) for one in rivals] if development_notes(rivals) else rivals
        tests += compare_systems(alike, fmrs, catalogue)
    return tests


def make_record(command: Sequence[str], seed: int, used: Iterable[Entry] = ()) -> Record:
    """Return what it takes to repeat a run, with the version of each package whose plugins it `used`."""
    versions = {"biofw": __version__, "python": platform.python_version(), **library_versions()}
    return Record(
        created=datetime.now().astimezone().isoformat(timespec="seconds"),
        command=list(command),
        seed=seed,
        versions=versions | {entry.package: entry.version for entry in used if entry.version},
        platform=f"{platform.system()} {platform.release()} {platform.machine()}",
    )
