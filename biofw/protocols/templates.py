"""Groups one side's samples into templates, and pairs attacks and chosen impostors with whom they claim."""

from dataclasses import dataclass, replace

import numpy as np

from biofw.arrays import Bools, Ints, equal_runs, spans
from biofw.data.samples import Samples
from biofw.data.tables import Table
from biofw.data.text import Names, first_rows
from biofw.errors import InputError
from biofw.protocols.pooling import describe_pooling
from biofw.protocols.protocol import Fold, Pairs, Templates
from biofw.protocols.schema import Grouping

MAX_CHOSEN_TRIALS = 50_000_000

_RULES = {"best_score": "its best score", "mean_score": "its mean score", "mean_feature": "its mean feature"}


@dataclass(frozen=True)
class Grouper:
    """Groups the samples of one side into templates."""

    labels: Ints
    """Equal within a template, and in the order that templates are to have."""

    @classmethod
    def by(cls, table: Table, samples: Samples, column: str | None, default: str) -> "Grouper":
        """Group by `subject`, `sample` or a column within a subject. An empty cell follows `default`."""
        count, subject = len(samples), samples.subject_numbers
        column = column or ("template" if "template" in table.columns else default)
        within = np.arange(count) if "sample" in (column, default) else np.zeros(count, np.int64)
        if column == "subject":
            within = np.zeros(count, np.int64)
        elif column != "sample":
            named = table.names(column)
            listed = first_rows(named.codes, len(named.values))[named.codes]
            within = np.where(named.equal_to(""), count + within, listed)
        return cls(subject * 2 * count + within)

    def gallery(self, chosen: Bools) -> Templates:
        """Return the templates of the chosen rows, in the order of their subjects."""
        rows = np.flatnonzero(chosen)
        return Templates.grouped(rows, self.labels[rows])

    def probes(self, chosen: Bools) -> Templates:
        """Return the templates of the chosen rows, in the order in which they are listed."""
        templates = self.gallery(chosen)
        return templates.select(np.argsort(templates.first_rows))


def describe_trial(samples: Samples, gallery: Templates, probes: Templates, keys: Grouping, kind: str) -> str:
    """Say in words what one trial is."""
    several = [bool((side.sizes > 1).any()) for side in (gallery, probes)]
    rule = _RULES[keys.rule] + describe_pooling(keys)
    scored = f", a template of several samples counting by {rule}" if any(several) else ""
    if kind != "search":
        pair = "a listed pair" if kind == "pairs" else "a pair"
        return f"{pair} of {'templates' if any(several) else 'samples'}{scored}"
    by_subject = np.diff(samples.subject_numbers[gallery.first_rows]).all()
    if by_subject and not several[1] and (keys.rule == "best_score" or not several[0]):
        return "a probe against a subject's best gallery sample"
    enrolled = "a subject's gallery" if by_subject else f"a gallery {'template' if several[0] else 'sample'}"
    return f"a probe{' template' if several[1] else ''} against {enrolled}{scored}"


def with_attacks(fold: Fold, attacks: Templates, species: Names, subject: Ints) -> Fold:
    """Return a fold in which each of `attacks` meets the templates of its own subject, and no others.

    `species` and `subject` have a value for each sample. The gallery is in subjects' order.
    """
    starts, counts = equal_runs(subject[fold.gallery.first_rows], subject[attacks.first_rows])
    if not counts.any():
        return fold
    attacks, starts, counts = attacks.select(np.flatnonzero(counts)), starts[counts > 0], counts[counts > 0]
    pairs = Pairs(
        np.repeat(np.arange(len(attacks)), counts), spans(starts, counts)[0], np.ones(counts.sum(), bool)
    )
    of_pairs = species[attacks.first_rows[pairs.probes]]
    return replace(fold, attacks=replace(fold, probes=attacks, pairs=pairs, species=of_pairs))


def with_impostors(fold: Fold, genuine: Bools, impostor: Bools, subject: Ints) -> Fold:
    """Return a fold whose `genuine` probes meet their own subject, and whose `impostor` probes all others.

    The three arrays have a value for each sample. Where the two sides are one list, each pair is listed once,
    and an impostor trial is between two impostors.
    """
    enrolled, probed = fold.gallery.first_rows, fold.probes.first_rows
    is_one_list = fold.gallery is fold.probes
    starts, counts = equal_runs(subject[enrolled], subject[probed])
    counts = np.arange(len(probed)) - starts if is_one_list else counts * genuine[probed]
    others = np.flatnonzero(impostor[probed])
    claimed = others if is_one_list else np.arange(len(enrolled))
    if (trials := counts.sum() + len(others) * len(claimed) // (1 + is_one_list)) > MAX_CHOSEN_TRIALS:
        raise InputError(
            f"[roles] impostor makes {trials:,} trials, and the limit is {MAX_CHOSEN_TRIALS:,}. Choose fewer "
            "impostors, or leave the key out: whole matrices have no limit."
        )
    compare = np.greater if is_one_list else np.not_equal
    row, column = np.nonzero(compare.outer(subject[probed[others]], subject[enrolled[claimed]]))
    probes = np.append(np.repeat(np.arange(len(probed)), counts), others[row])
    gallery = np.append(spans(starts, counts)[0], claimed[column])
    order = np.argsort(gallery, kind="stable")  # so that a block of pairs needs few templates
    pairs = Pairs(probes[order].astype(np.int32), gallery[order].astype(np.int32), order < counts.sum())
    return replace(fold, pairs=pairs)
