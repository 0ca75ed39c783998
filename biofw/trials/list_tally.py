"""Tallies of trials that are listed one by one: pair lists and score files."""

from collections.abc import Sequence

import numpy as np

from biofw.arrays import Bools, Floats, Ints
from biofw.data.names import Names
from biofw.trials.bins import FAILED, Bins, count_cells, sorted_scores
from biofw.trials.groups import NO_GROUP, impostor_groups
from biofw.trials.impostors import MAX_CLUSTERS, ImpostorCounts, cluster_of
from biofw.trials.lookup import Lookup
from biofw.trials.tally import WORST_ERRORS, PairList, Searches, Tally, TrialIndex, Trials

_BUCKETS = 2**13
_CACHED_TRIALS = 2**16


def tally_list(
    index: TrialIndex,
    trials: Trials,
    genuine: Bools,
    *,
    fold: Ints | None = None,
    pinned: Sequence[float] = (),
    ranks: bool = False,
    failed: tuple[Bools, Bools] | None = None,
) -> Tally:
    """Fold listed trials into a tally.

    With `fold` they are a pair list, and with `ranks` each probe's are a search of the gallery. Unless
    `failed` says otherwise, a probe or a template has failed if all of its trials have.
    """
    mates, others = trials.select(np.flatnonzero(genuine)), trials.select(np.flatnonzero(~genuine))
    top = _best(others, len(index.probes))
    if failed is None:
        unscored = np.isnan(trials.score)
        failed = (
            _always_failed(trials.probe, unscored, len(index.probes)),
            _always_failed(trials.template, unscored, len(index.templates)),
        )
    rising = sorted_scores(others.score)
    bins = Bins.from_sorted(sorted_scores(mates.score), rising, pinned)
    impostors = ImpostorCounts.zeros(bins, len(index.subjects))
    _add(impostors, 0, index, others, rising)
    return Tally(
        index,
        mates,
        impostors,
        _false_matches(others, top),
        *failed,
        _searches(mates, others, top) if ranks else None,
        None if fold is None else PairList(trials, genuine, fold),
        group_impostors=_count_groups(index, others, bins) if index.groups else None,
    )


def anonymous_index(genuine: Bools, groups: Names | None = None) -> tuple[TrialIndex, Ints, Ints]:
    """Return an index for trials that name nobody, with each trial's probe and template in it.

    The index stays small however many trials there are. Those of each class are dealt out in turn, which
    pairs two systems that list them in one order.
    """
    hand = np.empty(len(genuine), np.int32)
    for kind in (genuine, ~genuine):
        hand[kind] = cluster_of(np.arange(np.count_nonzero(kind), dtype=np.int32))
    names = groups.values if groups else []
    probe_group, probe_hand = np.divmod(np.arange(max(len(names), 1) * MAX_CLUSTERS), MAX_CLUSTERS)
    nobody = [""] * MAX_CLUSTERS
    index = TrialIndex(
        nobody, [""] * len(probe_hand), probe_hand, probe_group, nobody, np.arange(MAX_CLUSTERS), names, True
    )
    return index, hand + MAX_CLUSTERS * groups.codes.astype(np.int32) if groups else hand, hand


def _count_groups(index: TrialIndex, others: Trials, bins: Bins) -> ImpostorCounts:
    counts = ImpostorCounts.zeros(bins, len(index.subjects), len(index.groups))
    probe, template = index.probe_group.astype(np.int16), index.template_group.astype(np.int16)
    for groups in impostor_groups(index.group_rule, probe[others.probe], template[others.template]):
        sizes = np.bincount(groups - NO_GROUP)
        _, *parts = np.split(np.argsort(groups, kind="stable"), sizes.cumsum()[:-1])
        for group, part in enumerate(map(others.select, parts)):
            _add(counts, group, index, part, sorted_scores(part.score))
    return counts


def _add(counts: ImpostorCounts, group: int, index: TrialIndex, others: Trials, rising: Floats) -> None:
    """Counts impostor trials in one group. `rising` is their scores, sorted and without the failures."""
    bins, flat = counts.bins, counts.by_cluster[group].reshape(-1)
    counts.by_cell[group] += count_cells(bins.edges, rising, len(others.score) - len(rising))
    lookup, slots = Lookup.of(bins.edges[bins.grid], _BUCKETS), np.int64(bins.slots)
    probe_cluster, template_cluster = cluster_of(index.probe_subject), cluster_of(index.template_subject)
    for start in range(0, len(others.score), _CACHED_TRIALS):
        some = others.select(slice(start, start + _CACHED_TRIALS))
        slot = np.where(np.isnan(some.score), FAILED, FAILED + 1 + lookup.edges_reached(some.score))
        first, second = probe_cluster.take(some.probe), template_cluster.take(some.template)
        np.add.at(flat, slot + first * slots, 1)
        np.add.at(flat, (slot + second * slots)[first != second], 1)


def _best(trials: Trials, probes: int) -> Floats:
    """Each probe's highest score; NaN if it has none."""
    best = np.full(probes, np.nan, trials.score.dtype)
    np.fmax.at(best, trials.probe, trials.score)
    return best


def _always_failed(member: Ints, failed: Bools, members: int) -> Bools:
    always = np.bincount(member[failed], minlength=members) > 0
    if always.any():
        always[member[~failed]] = False
    return always


def _false_matches(others: Trials, top: Floats) -> Trials:
    worst = np.argsort(-top, kind="stable")[:WORST_ERRORS]
    wanted = np.full_like(top, np.nan)
    wanted[worst] = top[worst]
    found = _reaching(others, wanted)
    return found.select(np.argsort(-found.score, kind="stable"))


def _searches(mates: Trials, others: Trials, top: Floats) -> Searches:
    probes = len(top)
    mate_score = _best(mates, probes)
    beaten_by = np.bincount(others.probe[others.score >= mate_score[others.probe]], minlength=probes)
    mated = np.bincount(mates.probe, minlength=probes) > 0
    best, top_template = _reaching(others, top), np.full(probes, -1)
    top_template[best.probe] = best.template
    return Searches(mated, mate_score, np.where(np.isnan(mate_score), 0, 1 + beaten_by), top, top_template)


def _reaching(trials: Trials, wanted: Floats) -> Trials:
    """Each probe's first trial with the score that is wanted of it."""
    found = trials.select(np.flatnonzero(trials.score == wanted.take(trials.probe)))
    return found.select(np.unique(found.probe, return_index=True)[1])
