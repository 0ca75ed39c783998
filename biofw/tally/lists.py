"""Tallies of trials that are listed one by one: pair lists and score files."""

from collections.abc import Sequence

import numpy as np

from biofw.arrays import Bools, Floats, Ints
from biofw.tally.bins import FAILED, Bins, count_cells, sorted_scores
from biofw.tally.groups import NO_GROUP, impostor_groups
from biofw.tally.impostors import MAX_CLUSTERS, ImpostorCounts, cluster_of
from biofw.tally.lookup import Lookup
from biofw.tally.model import WORST_ERRORS, Cast, PairList, Searches, Tally, Trials

_BUCKETS = 2**13
_CACHED_TRIALS = 2**16


def tally_list(
    cast: Cast,
    trials: Trials,
    genuine: Bools,
    *,
    fold: Ints | None = None,
    pinned: Sequence[float] = (),
    ranks: bool = False,
    failed_probes: Bools | None = None,
    failed_templates: Bools | None = None,
) -> Tally:
    """With `fold` the trials are a pair list; with `ranks` each probe's trials are a search of the gallery.

    Unless told otherwise, a probe or a template has failed if all of its trials have.
    """
    mates, others = trials.select(np.flatnonzero(genuine)), trials.select(np.flatnonzero(~genuine))
    top = _best(others, len(cast.probes))
    failed = np.isnan(trials.score)
    if failed_probes is None:
        failed_probes = _always_failed(trials.probe, failed, len(cast.probes))
    if failed_templates is None:
        failed_templates = _always_failed(trials.template, failed, len(cast.templates))
    rising = sorted_scores(others.score)
    bins = Bins.from_sorted(sorted_scores(mates.score), rising, pinned)
    impostors = ImpostorCounts.zeros(bins, len(cast.subjects))
    _add(impostors, 0, cast, others, rising)
    return Tally(
        cast,
        mates,
        impostors,
        _false_matches(others, top),
        failed_probes,
        failed_templates,
        _searches(mates, others, top) if ranks else None,
        None if fold is None else PairList(trials, genuine, fold),
        group_impostors=_count_groups(cast, others, bins) if cast.groups else None,
    )


def anonymous_trials(
    scores: Floats, genuine: Bools, group: Ints | None = None, groups: Sequence[str] = ()
) -> tuple[Cast, Trials]:
    """What `tally_list` needs for scores that name nobody. The cast stays small however many there are.

    The trials of each kind are dealt out in turn, which pairs two systems that list them in one order.
    """
    hand = np.empty(len(scores), np.int32)
    for kind in (genuine, ~genuine):
        hand[kind] = cluster_of(np.arange(np.count_nonzero(kind), dtype=np.int32))
    probe_group, probe_hand = np.divmod(np.arange(max(len(groups), 1) * MAX_CLUSTERS), MAX_CLUSTERS)
    nobody = [""] * MAX_CLUSTERS
    cast = Cast(
        nobody, [""] * len(probe_hand), probe_hand, probe_group, nobody, np.arange(MAX_CLUSTERS), groups, True
    )
    return cast, Trials(hand if group is None else hand + MAX_CLUSTERS * group.astype(np.int32), hand, scores)


def _count_groups(cast: Cast, others: Trials, bins: Bins) -> ImpostorCounts:
    counts = ImpostorCounts.zeros(bins, len(cast.subjects), len(cast.groups))
    probe, template = cast.probe_group.astype(np.int16), cast.template_group.astype(np.int16)
    for groups in impostor_groups(cast.group_rule, probe[others.probe], template[others.template]):
        sizes = np.bincount(groups - NO_GROUP)
        _, *parts = np.split(np.argsort(groups, kind="stable"), sizes.cumsum()[:-1])
        for group, part in enumerate(map(others.select, parts)):
            _add(counts, group, cast, part, sorted_scores(part.score))
    return counts


def _add(counts: ImpostorCounts, group: int, cast: Cast, others: Trials, rising: Floats) -> None:
    """Counts impostor trials in one group. `rising` is their scores, sorted and without the failures."""
    bins, flat = counts.bins, counts.by_cluster[group].reshape(-1)
    counts.by_cell[group] += count_cells(bins.edges, rising, len(others.score) - len(rising))
    lookup, slots = Lookup.of(bins.edges[bins.grid], _BUCKETS), np.int64(bins.slots)
    probe_cluster, template_cluster = cluster_of(cast.probe_subject), cluster_of(cast.template_subject)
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
    found = trials.select(np.flatnonzero(trials.score == wanted[trials.probe]))
    return found.select(np.unique(found.probe, return_index=True)[1])
