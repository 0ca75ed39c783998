"""Tallies, summaries, paired tests and runs, straight from arrays."""

from dataclasses import replace

from biofw.metrics import comparisons, summary
from biofw.metrics.catalogue import Catalogue
from biofw.metrics.plugin_metrics import Measured
from biofw.runs.assemble import assemble
from biofw.trials.trial_set import TrialSet


def tally_list(index, trials, genuine, *, fold=None, pinned=(), ranks=False, failed=None):
    listed = TrialSet(index, trials.probe, trials.template, genuine, fold, ranks)
    return listed.tally(trials.score, pinned, failed)


def summarise(tally, *, fmrs=summary.DEFAULT_FMRS, distance=False, by=None, thresholds=(), **parts):
    info = {"direction": "distance" if distance else "similarity"}
    return summary.summarise(summary.Outcome(info, tally, **parts), fmrs, by, thresholds)


def compare_systems(
    protocol, names, tallies, ranks_only, fmrs, developments=None, baselines=(), catalogue=None, measured=()
):
    rivals = [
        summary.Outcome(
            {"protocol": protocol, "name": name, "baseline": number in baselines},
            tallies[number],
            developments[number] if developments else None,
            "ranks only" if ranks_only[number] else None,
            measured=Measured(fair=measured[number] if measured else {}),
        )
        for number, name in enumerate(names)
    ]
    return comparisons.compare_systems(rivals, fmrs, catalogue or Catalogue())


def run_of(entries, protocols, record, fmrs, by=None, thresholds=(), pictures=None, **studies):
    parts = {"protocols": protocols, "sweeps": [], "robustness": [], "skipped": [], **studies}
    return replace(
        assemble(entries, parts, record, fmrs, Catalogue(), by, thresholds), pictures=pictures or {}
    )
