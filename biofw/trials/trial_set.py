"""The trials of a pair list or a score file, without their scores, and the one way from those to a tally."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from biofw.arrays import Bools, Floats, Ints, stretches
from biofw.data.text import Names
from biofw.trials.bins import FAILED, Bins, Lookup, beside_impostors, count_cells, sorted_scores
from biofw.trials.groups import NO_GROUP, impostor_groups
from biofw.trials.tally import (
    MAX_CLUSTERS,
    Attacks,
    ImpostorCounts,
    PairList,
    RankState,
    Searches,
    Tally,
    TrialIndex,
    Trials,
    cluster_of,
)

_BUCKETS = 2**13
_CACHED_TRIALS = 2**16


@dataclass(frozen=True)
class AttackTrials:
    """The trials in which an attack claims to be some subject. They are never genuine or impostor."""

    species: Names
    subject: Ints | None
    """The claimed subject of each, as a number; None if that is not known."""
    detector: bool = False
    """As `Attacks.detector`."""

    def scored(self, scores: Floats) -> Attacks:
        """Return what a tally keeps of these trials."""
        return Attacks(self.species.values, self.species.codes, scores, self.subject, self.detector)


@dataclass(frozen=True)
class TrialSet:
    """Bona fide trials that are listed one by one. Each array has a value for each trial."""

    index: TrialIndex
    probe: Ints
    """Indices into the probes of `index`."""
    template: Ints
    genuine: Bools
    """False for an impostor trial."""
    fold: Ints | None = None
    """Given if the trials are a pair list, whose accuracy is wanted."""
    ranks: bool = False
    """Whether each probe's trials are a search of a whole gallery."""
    listing: Ints | None = None
    """As `Tally.listing`."""
    notes: list[str] = field(default_factory=list)

    def select(self, rows: Ints) -> "TrialSet":
        """Return the set with these trials alone."""
        fold = None if self.fold is None else self.fold[rows]
        probe, template, genuine = self.probe[rows], self.template[rows], self.genuine[rows]
        return replace(self, probe=probe, template=template, genuine=genuine, fold=fold)

    def tally(
        self, scores: Floats, pinned: Sequence[float] = (), failed: tuple[Bools, Bools] | None = None
    ) -> Tally:
        """Fold a score for each trial into a tally, in which the rates at the `pinned` thresholds are exact.

        `failed` marks the probes and the templates that failed. By default, those without a score did.
        """
        index, trials = self.index, Trials(self.probe, self.template, scores)
        mates, impostor = trials.select(self.genuine), ~self.genuine
        sides = (self.probe, len(index.probes)), (self.template, len(index.templates))
        probes, templates = failed or (_always_failed(*side, np.isnan(scores)) for side in sides)
        rising = sorted_scores(np.asarray(scores)[impostor], in_place=True)
        bins = Bins.from_sorted(beside_impostors(mates.rising, rising), rising, pinned)
        impostors = ImpostorCounts.zeros(bins, len(index.subjects))
        _add(impostors, 0, index, _in_parts(trials, impostor), rising)
        ranks, searches = self._searches(trials, mates, impostor)
        pairs = None if self.fold is None else PairList(trials, self.genuine, self.fold)
        tally = Tally(index, mates, impostors, ranks.false_matches(), probes, templates, searches, pairs)
        groups = _count_groups(index, trials.select(impostor), bins) if index.groups else None
        return replace(tally, listing=self.listing, group_impostors=groups)

    def _searches(self, trials: Trials, mates: Trials, impostor: Bools) -> tuple[RankState, Searches | None]:
        """Find each probe's best impostor and, if the trials are searches, its mate's rank."""
        index = self.index
        ranks, mate_score = RankState.empty(len(index.probes)), np.full(len(index.probes), np.nan)
        mated = np.zeros(len(index.probes), bool)
        if self.ranks:
            np.fmax.at(mate_score, mates.probe, mates.score.astype(np.float64))
            mated[mates.probe] = True
        # Of templates with equal scores, the first by subject and name is the best, in any order of rows.
        by_name = np.argsort(index.template_subject, kind="stable")
        place, first = np.argsort(by_name), np.full(len(index.probes), len(by_name))
        for others in () if index.anonymous else _in_parts(trials, impostor):  # no false match has a name
            better = others.select(np.flatnonzero(~(others.score < ranks.top_score.take(others.probe))))
            before = ranks.top_score.take(better.probe)
            np.fmax.at(ranks.top_score, better.probe, better.score.astype(np.float64))
            best = np.flatnonzero(better.score == ranks.top_score.take(better.probe))
            first[better.probe[best[better.score[best] != before[best]]]] = len(place)
            np.minimum.at(first, better.probe[best], place[better.template[best]])
            if self.ranks:
                np.add.at(ranks.beaten_by, others.probe[others.score >= mate_score.take(others.probe)], 1)
        ranks.top_template = np.append(by_name, -1)[first]
        return ranks, ranks.searches(mated, mate_score) if self.ranks else None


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
    probes, hands = [""] * len(probe_hand), np.arange(MAX_CLUSTERS)
    index = TrialIndex(nobody, probes, probe_hand, probe_group, nobody, hands, names, anonymous=True)
    return index, hand + MAX_CLUSTERS * groups.codes.astype(np.int32) if groups else hand, hand


def _count_groups(index: TrialIndex, others: Trials, bins: Bins) -> ImpostorCounts:
    counts = ImpostorCounts.zeros(bins, len(index.subjects), len(index.groups), len(others.score))
    probe, template = index.probe_group.astype(np.int16), index.template_group.astype(np.int16)
    for groups in impostor_groups(index.group_rule, probe[others.probe], template[others.template]):
        sizes = np.bincount(groups - NO_GROUP)
        _, *parts = np.split(np.argsort(groups, kind="stable"), sizes.cumsum()[:-1])
        for group, part in enumerate(map(others.select, parts)):
            _add(counts, group, index, _in_parts(part), sorted_scores(part.score))
    return counts


def _add(
    counts: ImpostorCounts, group: int, index: TrialIndex, parts: Iterable[Trials], rising: Floats
) -> None:
    """Counts impostor trials in one group. `rising` is their scores, sorted and without the failures."""
    bins, flat = counts.bins, counts.by_cluster[group].reshape(-1)
    counts.by_cell[group] += count_cells(bins.edges, rising)
    lookup, slots = Lookup.of(bins.edges[bins.grid], _BUCKETS), np.int64(bins.slots)
    probe_cluster, template_cluster = map(index.cluster, (index.probe_subject, index.template_subject))
    one = flat.dtype.type(1)  # in any other type, it is added many times more slowly
    for some in parts:
        counts.by_cell[group, FAILED] += np.count_nonzero(failed := np.isnan(some.score))
        slot = np.where(failed, FAILED, FAILED + 1 + lookup.edges_reached(some.score))
        first, second = probe_cluster.take(some.probe), template_cluster.take(some.template)
        np.add.at(flat, slot + first * slots, one)
        np.add.at(flat, (slot + second * slots)[first != second], one)


def _in_parts(trials: Trials, chosen: Bools | None = None) -> Iterator[Trials]:
    """Yield the `chosen` trials a few at a time, so that a long list is never copied whole."""
    for at in stretches(len(trials.score), _CACHED_TRIALS):
        yield trials.select(at) if chosen is None else trials.select(at).select(chosen[at])


def _always_failed(member: Ints, members: int, failed: Bools) -> Bools:
    always = np.bincount(member[failed], minlength=members) > 0
    if always.any():
        always[member[~failed]] = False
    return always
