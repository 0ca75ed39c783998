"""Tallies and measures the systems of `biofw.measure`, one at a time."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from biofw.api.nameless import dealt_by_score
from biofw.api.scored_system import ScoredSystem
from biofw.components.traits import Direction, Step
from biofw.files import numbered
from biofw.metrics.estimates import SystemInfo
from biofw.metrics.summary import Outcome, Redealt, development_thresholds
from biofw.trials.tally import MAX_SCORES_KEPT

PROTOCOL = "scores"


def outcomes(
    systems: Iterable[ScoredSystem],
    fmrs: Sequence[float],
    thresholds: Sequence[float],
    metrics: Mapping[str, Step],
) -> list[Outcome]:
    """Return each system's outcome."""
    entries: list[Outcome] = []
    nameless: dict[tuple[str, int], dict[int, ScoredSystem]] = defaultdict(dict)
    fused = 0
    for number, system in enumerate(systems):
        entries.append(_outcome(system, fmrs, thresholds, metrics))
        fused = system.fusion_of
        if (index := system.rows.trials.index).anonymous:  # its templates are a digest of its labels
            nameless[index.templates[0], len(system.scores)][number] = system
    for entry, name in zip(entries, names := numbered([it.info["name"] for it in entries]), strict=True):
        entry.info["name"] = name
    if fused:
        entries[-1].info["fusion_of"] = names[:fused]
    for rivals in (rivals for rivals in nameless.values() if len(rivals) > 1):
        for number, system in zip(rivals, dealt_by_score([*rivals.values()]), strict=False):
            again = _outcome(system, fmrs, thresholds, metrics)
            entries[number] = replace(entries[number], redealt=Redealt(again.tally, again.paired))
    return entries


def _outcome(
    system: ScoredSystem, fmrs: Sequence[float], thresholds: Sequence[float], metrics: Mapping[str, Step]
) -> Outcome:
    pinned = [-value if system.distance else value for value in thresholds]
    development, notes = None, [*system.notes, *system.rows.trials.notes]
    if (other := system.development) is not None:
        development = other.tally((), metrics)
        notes = [*dict.fromkeys([*notes, *other.notes])]
        pinned += development_thresholds(development, fmrs)
    direction: Direction = "distance" if system.distance else "similarity"
    info = SystemInfo(protocol=PROTOCOL, name=system.name, system=system.origin, direction=direction)
    tally = system.tally(pinned, metrics)
    kept = None if system.matrix else system.rows.open_searches(system.scores, MAX_SCORES_KEPT)
    return Outcome(info, tally, development, system.ranks_only, kept, notes).with_metrics(metrics)
