"""The trials of a pair list or a score file, without their scores, and the one way from those to a tally."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from biofw.arrays import Bools, Floats, Ints
from biofw.data.names import Names
from biofw.trials.list_tally import tally_list
from biofw.trials.tally import Attacks, Tally, TrialIndex, Trials


@dataclass(frozen=True)
class AttackTrials:
    """The trials in which an attack claims to be some subject. They are never genuine or impostor."""

    species: Names
    subject: Ints | None
    """The claimed subject of each, as a number; None if that is not known."""

    def scored(self, scores: Floats) -> Attacks:
        """Return what a tally keeps of these trials."""
        return Attacks(self.species.values, self.species.codes, scores, self.subject)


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
        return replace(
            self, probe=self.probe[rows], template=self.template[rows], genuine=self.genuine[rows], fold=fold
        )

    def tally(
        self, scores: Floats, pinned: Sequence[float] = (), failed: tuple[Bools, Bools] | None = None
    ) -> Tally:
        """Fold a score for each trial into a tally, in which the rates at the `pinned` thresholds are exact.

        `failed` marks the probes and the templates that failed. By default, those without a score did.
        """
        trials = Trials(self.probe, self.template, scores)
        tally = tally_list(
            self.index, trials, self.genuine, fold=self.fold, pinned=pinned, ranks=self.ranks, failed=failed
        )
        return replace(tally, listing=self.listing)
