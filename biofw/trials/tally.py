"""What is kept of one system's scores. Higher is more alike throughout, and NaN is a failure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

import numpy as np

from biofw.arrays import Bools, Floats, Ints, recoded
from biofw.components.boundaries import ScoredTrials
from biofw.errors import InputError
from biofw.trials.bins import FAILED, Bins, distinct, sorted_scores
from biofw.trials.groups import GroupRule, group_values

MAX_CLUSTERS = 256
MAX_GROUPS = 1000
MAX_COUNTERS = 2**27
"""Of groups x cells: a gigabyte."""
MAX_SCORES_KEPT = 1_000_000
"""A system with no more trials than this keeps every score, unasked."""
WORST_ERRORS = 20
"""How many false matches, and how many misses, are kept to be shown."""


def cluster_of(person: Ints) -> Ints:
    """Deal people into clusters in turn, so that every system and every run has the same ones."""
    return person.astype(np.uint8)  # the remainder by MAX_CLUSTERS


@dataclass(frozen=True)
class ImpostorCounts:
    """Impostor trials by group, or all in one. Counts with the same bins merge with `+=`."""

    bins: Bins
    by_cell: Ints
    """(groups, cells)"""
    by_cluster: Ints
    """(groups, clusters, slots). A trial counts in both of its subjects' clusters; once if they are one."""

    @classmethod
    def zeros(cls, bins: Bins, subjects: int, groups: int = 1, trials: float = inf) -> "ImpostorCounts":
        """Return empty counts for up to so many trials, or raise `InputError` for too many groups."""
        clusters = min(max(subjects, 1), MAX_CLUSTERS)
        most = max(min(MAX_GROUPS, MAX_COUNTERS // bins.cells), 1)
        if groups > most:
            raise InputError(
                f"The column to group by has {groups:,} values, and at most {most:,} can be counted "
                "for these trials. Add a column with coarser classes, and group by that."
            )
        kind = np.int32 if trials < 2**30 else np.int64  # a trial may count twice in a group
        by_cluster = np.zeros((groups, clusters, bins.slots), kind)
        return cls(bins, np.zeros((groups, bins.cells), kind), by_cluster)

    def __iadd__(self, other: "ImpostorCounts") -> "ImpostorCounts":
        self.by_cell[:] += other.by_cell
        self.by_cluster[:] += other.by_cluster
        return self

    @property
    def clusters(self) -> int:
        """The number of clusters."""
        return int(self.by_cluster.shape[1])

    @property
    def total(self) -> int:
        """The number of trials, with those that failed."""
        return int(self.by_cell.sum())

    @property
    def failed(self) -> int:
        """The number of trials that have no score."""
        return int(self.by_cell[:, FAILED].sum())


@dataclass(frozen=True)
class TrialIndex:
    """Who takes part. Folds follow one another, so a probe used in two folds stands here twice."""

    subjects: Sequence[str]
    """Sorted."""
    probes: Sequence[str]
    probe_subject: Ints
    probe_group: Ints
    """Indices into `groups`; all 0 without groups."""
    templates: Sequence[str]
    template_subject: Ints
    groups: Sequence[str] = ()
    anonymous: bool = False
    """Nobody is named: subjects and probes only deal the trials out by position, and each stands alone."""
    unnamed: Sequence[str] = ()
    """Holds "probes" or "templates" where a score file names none, and their subjects stand in for them."""
    group_rule: GroupRule = "probe"
    subject_group: Ints | None = None
    """Indices into `groups`, if these are groups of subjects."""
    subject_person: Ints | None = None
    """A number from 0 for each subject's person, where one person is several subjects, such as two eyes."""
    unordered: bool = False
    """The trials are pairs from one list, in which neither sample is more the claimed one than the other."""

    def person(self, subject: Ints) -> Ints:
        """Return the person behind each of these subjects. People are the units of every interval."""
        return subject if self.subject_person is None else self.subject_person[subject]

    def cluster(self, subject: Ints) -> Ints:
        """Return the cluster of each of these subjects."""
        return cluster_of(self.person(subject))

    def with_subject_groups(self, values: Sequence[str], rule: GroupRule) -> "TrialIndex":
        """Return the same index, with each subject in the group of their value."""
        groups, group = (found := group_values(values)).values, found.codes
        probes = group[self.probe_subject]
        return replace(self, groups=groups, group_rule=rule, subject_group=group, probe_group=probes)

    @cached_property
    def template_group(self) -> Ints:
        """Indices into `groups`; all 0 unless these are groups of subjects."""
        if self.subject_group is None:
            return np.zeros_like(self.template_subject)
        return self.subject_group[self.template_subject]

    def members(self, group: int) -> Ints:
        """Return the subjects of a group, some of them perhaps several times."""
        if self.subject_group is None:
            return self.probe_subject.compress(self.probe_group == group)
        return np.flatnonzero(self.subject_group == group)

    def names(self, side: str) -> bool:
        """Tell whether the "probes", or the "templates", are known one by one."""
        return not self.anonymous and side not in self.unnamed

    @cached_property
    def repeats(self) -> float:
        """How many times, on average, a probe stands here."""
        if self.anonymous or not len(self.probes):
            return 1.0
        keys = np.fromiter(map(hash, self.probes), np.int64, len(self.probes)) ^ self.probe_subject
        return len(keys) / len(distinct(np.sort(keys)))


@dataclass(frozen=True)
class Trials:
    """Trials one by one, whose probes and templates are numbered as in a `TrialIndex`."""

    probe: Ints
    template: Ints
    score: Floats

    @cached_property
    def rising(self) -> Floats:
        """The scores in order, without the failures."""
        return sorted_scores(self.score)

    def select(self, which: Bools | Ints | slice) -> "Trials":
        """Return some of the trials."""
        if isinstance(which, np.ndarray) and which.dtype == bool and which.all():
            return self
        return Trials(self.probe[which], self.template[which], self.score[which])


@dataclass(frozen=True)
class Searches:
    """For each probe of the index, the outcome of its search through the gallery."""

    mated: Bools
    mate_score: Floats
    """The best genuine score; NaN without a mate, or after a failure."""
    rank: Ints
    """1 + the impostors that score at least `mate_score`; 0 where that is NaN."""
    top_impostor: Floats
    """The best impostor score; NaN if there is none."""
    top_template: Ints
    """Whose score that is, where there is one."""


@dataclass
class RankState:
    """For each of some probes: how many impostors reach its mate's score, and the best of them."""

    beaten_by: Ints
    top_score: Floats
    top_template: Ints

    @classmethod
    def empty(cls, probes: int) -> "RankState":
        """Return the state of probes that have met no impostor yet."""
        return cls(np.zeros(probes, np.int64), np.full(probes, np.nan), np.full(probes, -1))

    def add(self, probes: slice, other: "RankState") -> None:
        """Take in what some of the probes found in further tiles."""
        self.beaten_by[probes] += other.beaten_by
        better = ~(other.top_score <= self.top_score[probes]) & ~np.isnan(other.top_score)
        self.top_score[probes][better] = other.top_score[better]
        self.top_template[probes][better] = other.top_template[better]

    def searches(self, mated: Bools, mate_score: Floats) -> Searches:
        """Return the outcome of each probe's search, once it has met the whole gallery."""
        rank = np.where(np.isnan(mate_score), 0, self.beaten_by + 1)
        return Searches(mated, mate_score, rank, self.top_score, self.top_template)

    def false_matches(self) -> Trials:
        """Return the highest-scoring impostor trials, best first, and no more than one for a probe."""
        worst = np.argsort(-self.top_score, kind="stable")[:WORST_ERRORS]
        worst = worst[~np.isnan(self.top_score[worst])]
        return Trials(worst, self.top_template[worst], self.top_score[worst])


@dataclass(frozen=True)
class PairList:
    """Every trial of a pair list, for the accuracy on each fold."""

    trials: Trials
    genuine: Bools
    fold: Ints


@dataclass(frozen=True)
class Attacks:
    """The attack trials, one by one. They are in no other part of a matcher's tally."""

    names: Sequence[str]
    """The species, sorted."""
    species: Ints
    """Indices into `names`."""
    score: Floats
    subject: Ints | None = None
    """The claimed subject, as a number; None if that is not known. It is the index's, where that has it."""
    detector: bool = False
    """The scores are a detector's. The tally has bona fide samples as genuine, and these as impostors."""


@dataclass(frozen=True)
class Quality:
    """The quality of each genuine trial, by one measure or several. Higher is better."""

    names: Sequence[str]
    values: Floats
    """(measures, genuine trials), with NaN where it is not known."""


@dataclass(frozen=True)
class Tally:
    """All that is kept of one system's trials: the genuine ones one by one, and the impostors' as counts."""

    index: TrialIndex
    genuine: Trials
    impostors: ImpostorCounts
    false_matches: Trials
    """The highest-scoring impostor trials, best first, and no more than one for a probe."""
    failed_probes: Bools
    failed_templates: Bools
    searches: Searches | None = None
    pairs: PairList | None = None
    listing: Ints | None = None
    """A checksum of who meets whom in a score file, since impostor trials are kept only as counts."""
    group_impostors: ImpostorCounts | None = None
    """The impostor trials of each group. They need not add up to `impostors`: see `GroupRule`."""
    attacks: Attacks | None = None
    quality: Quality | None = None
    rivals: Ints | None = None
    """For each genuine trial, its probe's impostors that score at least as high, if a metric needs them."""
    scored: ScoredTrials | None = None
    """Every trial, failed ones too, for as long as a per-trial metric needs them. They are not saved."""

    @property
    def of_a_detector(self) -> bool:
        """Whether the scores tell bona fide samples from attacks, and not one subject from another."""
        return self.attacks is not None and self.attacks.detector

    @property
    def misses(self) -> Trials:
        """The lowest-scoring genuine trials, worst first."""
        bound = self.genuine.rising[:WORST_ERRORS].max(initial=-np.inf)
        some = self.genuine.select(np.flatnonzero(self.genuine.score <= bound))
        return some.select(np.lexsort((some.template, some.probe, some.score))[:WORST_ERRORS])

    def with_scored(self, trials: Trials, genuine: Bools | None = None) -> "Tally":
        """Return the tally with its `scored` trials. By default, the subjects say which are genuine."""
        probed = recoded(self.index.probe_subject, trials.probe)
        claimed = recoded(self.index.template_subject, trials.template)
        genuine = probed == claimed if genuine is None else genuine
        scores = trials.score.astype(np.float64, copy=False)
        scored = ScoredTrials(scores, genuine, trials.probe, probed, claimed, self.index.unordered)
        return replace(self, scored=scored)

    def impostors_of(self, group: int | None) -> ImpostorCounts:
        """Return the counts of one group's impostor trials, or of all."""
        if group is None:
            return self.impostors
        counts = self.group_impostors or self.impostors  # older run folders keep the groups there
        return replace(counts, by_cell=counts.by_cell[group, None], by_cluster=counts.by_cluster[group, None])
