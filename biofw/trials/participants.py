"""Works out who takes part in a list of trials, and whether the trials are searches of a gallery."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from biofw.arrays import Bools, Floats, Ints, gathered
from biofw.data.text import Names, combined, encode, shared_codes
from biofw.trials.classes import Subjects, linked_groups, subjects_by_folder
from biofw.trials.tally import TrialIndex

REPEAT_MARK = re.compile(r" \(repeat \d+\)$")
"""In an exported list, it ends the name of a sample that an earlier fold has used."""

_FEWEST_SELF_COMPARISONS = 4
_SHARE_APART = 0.9


class Participants(NamedTuple):
    """The probe, or the template, of each trial."""

    names: Names
    subjects: Ints


def self_comparisons(
    probes: Participants, templates: Participants, genuine: Bools, scores: Callable[[], Floats]
) -> Ints:
    """Return the rows that compare a sample with itself.

    Equal names do not prove that, for each side may have its own numbering. Those trials must also be
    genuine, and score above, or else below, the other genuine trials of their samples.
    """
    none = np.empty(0, np.intp)
    if set(probes.names.values).isdisjoint(templates.names.values):
        return none
    _, (probe, template) = shared_codes(probes.names, templates.names)
    equal = probe == template
    if not equal.any() or not genuine[equal].all():
        return none
    # One name under two subjects is two samples.
    sides = np.stack([probe[genuine], template[genuine]], dtype=np.int64) * (probes.subjects.max() + 1)
    samples, sample = np.unique((sides + probes.subjects[genuine]).ravel(), return_inverse=True)
    own, score = np.tile(equal[genuine], 2), np.tile(scores()[genuine], 2)
    highest, lowest = np.full((2, len(samples)), np.nan)
    np.fmax.at(highest, sample[~own], score[~own])
    np.fmin.at(lowest, sample[~own], score[~own])
    judged = own & ~np.isnan(highest[sample])
    score, sample = score[judged], sample[judged]
    # Below them lie distances, and a diagonal that was blanked out with NaN or a low number.
    apart = max(np.count_nonzero(score > highest[sample]), np.count_nonzero(~(score >= lowest[sample])))
    enough = len(set(sample.tolist())) >= _FEWEST_SELF_COMPARISONS
    return np.flatnonzero(equal) if enough and apart >= _SHARE_APART * len(score) else none


def linked_subjects(probes: Names, templates: Names, genuine: Bools) -> Subjects:
    """Return subjects for a file that names none: its folders, or the samples that genuine trials join."""
    # Probe 7 is template 7, unless the labels say that it cannot be.
    for suffix in ("", " (probe)"):
        renamed = Names([name + suffix for name in probes.values], probes.codes)
        samples, (probe, template) = shared_codes(renamed, templates)
        folders = subjects_by_folder(samples, probe, template, genuine)
        subject = (
            encode(folders)[1] if folders else linked_groups(len(samples), probe[genuine], template[genuine])
        )
        if np.array_equal(subject[probe] == subject[template], genuine):
            break
    firsts = np.unique(subject, return_index=True)[1]
    subject = subject.astype(np.int32)
    return Subjects([samples[first] for first in firsts.tolist()], subject[template], subject[probe])


def make_index(
    subjects: Sequence[str], probes: Participants, templates: Participants
) -> tuple[TrialIndex, Ints, Ints]:
    """Return the index, and each trial's probe and template. One name under two subjects is two samples."""
    probe, probe_rows = _distinct(probes.names.codes, probes.subjects)
    template, template_rows = _distinct(templates.names.codes, templates.subjects)
    # A sample that an export lists for several folds gets its one name back, and is no new evidence.
    sides = (probes, probe_rows), (templates, template_rows)
    names = [[REPEAT_MARK.sub("", name) for name in side.names.at(rows)] for side, rows in sides]
    probed, claimed = (side.subjects[rows] for side, rows in sides)
    index = TrialIndex(subjects, names[0], probed, np.zeros_like(probed), names[1], claimed)
    return index, probe, template


def in_groups(index: TrialIndex, probe: Ints, template: Ints, groups: Names) -> tuple[TrialIndex, Ints, Ints]:
    """Return the same, with groups. A probe whose trials lie in several becomes a probe for each."""
    part, rows = _distinct(probe, groups.codes)
    whole = probe[rows]
    names = [index.probes[number] for number in whole.tolist()]
    if len(names) > len(index.probes):
        names = [f"{name} ({value})" for name, value in zip(names, groups.at(rows), strict=True)]
    index = replace(index, probes=names, probe_subject=index.probe_subject[whole])
    return replace(index, probe_group=groups.codes[rows], groups=groups.values), part, template


def why_no_ranks(index: TrialIndex, probe: Ints, template: Ints) -> str | None:
    """Return the reason why trials are no searches, unless each probe meets its whole gallery once."""
    probes, templates = len(index.probes), len(index.templates)
    if len(probe) == probes * templates > probes and _are_distinct(
        combined(probe, template, templates), len(probe)
    ):
        return None  # one gallery, which is the usual case
    incomplete = "the probes are not each compared with a whole gallery"
    probe, template = probe.astype(np.int32, copy=False), template.astype(np.int32, copy=False)
    gallery_of_probe = np.full(probes, templates, np.int32)
    np.minimum.at(gallery_of_probe, probe, template)
    gallery_of_trial = gathered(gallery_of_probe, probe)
    gallery_of_template = np.empty(templates, np.int32)
    gallery_of_template[template] = gallery_of_trial
    sizes = np.bincount(gallery_of_template, minlength=len(index.templates))[gallery_of_probe]
    is_shared = (gathered(gallery_of_template, template) != gallery_of_trial).any()
    if is_shared or sizes.sum() > len(probe) or sizes.min() < 2:
        return incomplete
    order = np.argsort(gallery_of_template, kind="stable")
    column = np.empty_like(order)
    rising = gallery_of_template[order]
    column[order] = np.arange(len(order)) - np.searchsorted(rising, rising)
    meetings = np.bincount((sizes.cumsum() - sizes)[probe] + column[template], minlength=sizes.sum())
    if meetings.max() > 1:
        return "a probe meets a template more than once, so the names do not tell the samples apart"
    return incomplete if meetings.min() == 0 else None


def _are_distinct(codes: Ints, count: int) -> bool:
    seen = np.zeros(count, bool)
    seen[codes] = True
    return bool(np.count_nonzero(seen) == len(codes))


def _distinct(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """A number for each distinct pair of codes, and for each number a row that has it."""
    rows = np.empty(int(first.max()) + 1, np.intp)
    rows[first] = np.arange(len(first), dtype=np.int32)
    if np.array_equal(gathered(second[rows], first), second):  # the usual case, which needs no sort
        return first, rows
    _, rows, numbers = np.unique(
        combined(first, second, int(second.max()) + 1), return_index=True, return_inverse=True
    )
    return numbers, rows
