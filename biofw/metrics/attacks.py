"""The rates of presentation attacks and forgeries, against a matcher or against a detector.

A failed attack is a rejected one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from biofw.arrays import Floats, Ints
from biofw.metrics.variance import Statistic, Statistics, proportion
from biofw.metrics.verification import ListedSide, Verification
from biofw.trials.tally import Tally, TrialIndex

APCERS = (0.05, 0.1, 0.01)
"""A detector's default targets, at which its figures are known as BPCER20, BPCER10 and BPCER100."""


class _Species:
    """A tally's attacks, and the rows of each species among them."""

    def __init__(self, tally: Tally) -> None:
        attacks = tally.attacks
        assert attacks is not None
        nobody, person = np.empty(0, np.int64), tally.index.subject_person
        anonymous = attacks.subject is None
        self.index = TrialIndex((), (), nobody, nobody, (), nobody, (), anonymous, subject_person=person)
        self.subject = np.arange(len(attacks.score)) if attacks.subject is None else attacks.subject
        self.score: Floats = attacks.score.astype(np.float64)
        self.rows = {name: np.flatnonzero(attacks.species == at) for at, name in enumerate(attacks.names)}

    def accepted(self, threshold: float, rows: Ints | slice = slice(None)) -> Statistic:
        rate = proportion(self.index, self.score[rows] >= threshold, self.subject[rows])
        return replace(rate, threshold=threshold)

    def against(self, bona_fide: ListedSide) -> dict[str, Verification]:
        """The ROC of each species, with its attacks for impostors."""
        sides = {
            name: ListedSide(self.index, self.score[rows], self.subject[rows], generalised=True)
            for name, rows in self.rows.items()
        }
        return {name: Verification.of_lists(bona_fide, side) for name, side in sides.items()}


def attack_rates(tally: Tally, bona_fide: Statistics) -> tuple[dict[str, Statistics], dict[str, Statistics]]:
    """Return the share of attacks accepted at each threshold of `bona_fide`: by species, and over all.

    The second has the keys "pooled" and "worst". Plain `iapar`, or a detector's `apcer`, is at the threshold
    of the EER: the development set's, if there is one.
    """
    attacks, kind = _Species(tally), "apcer" if tally.of_a_detector else "iapar"
    sources = {
        kind + "".join(name.partition("@")[1:]): (name, it.threshold)
        for name, it in bona_fide.items()
        if isinstance(it, Statistic) and it.threshold is not None
        if name.partition("@")[0] in ("eer", "fnmr", "bpcer")
    }
    verification, parts = Verification.of(tally), [*attacks.rows.values(), np.arange(len(attacks.score))]
    rates: dict[str, Statistics] = {species: {} for species in attacks.rows}
    together: dict[str, Statistics] = {"pooled": {}, "worst": {}}
    for key, (source, threshold) in sources.items():
        found = [attacks.accepted(threshold, rows) for rows in parts]
        if source.startswith(("eer", "fnmr@fmr")) and not tally.of_a_detector:
            # The threshold came from these same subjects, and would move with another draw of them.
            noise, low, high = verification.threshold_noise(threshold, equal=source == "eer")
            if noise.anonymous:  # its clusters are none of the attacks', so its variance only adds to theirs
                noise = replace(noise, shifts=np.zeros_like(noise.shifts), doubled=-noise.variance)
            between = (attacks.score >= low) & (attacks.score < high)
            for at, rows in enumerate(parts):
                jackknife = found[at].jackknife.plus(1, noise, -float(between[rows].mean()))
                found[at] = replace(found[at], jackknife=jackknife)
        by_species = dict(zip(attacks.rows, found, strict=False))
        for species, rate in by_species.items():
            rates[species][key] = rate
        together["pooled"][key], together["worst"][key] = found[-1], worst(by_species)
    return rates, together


def worst(by_species: Mapping[str, Statistic | str]) -> Statistic | str:
    """Return the highest of the species' rates, or the reason why one of them has none."""
    rates = {name: it for name, it in by_species.items() if isinstance(it, Statistic)}
    if lacking := [name for name in by_species if name not in rates]:
        return f"for {lacking[0]}, {by_species[lacking[0]]}"
    # Thresholds that give one rate differ, and only the strictest suits every species.
    highest = max(rates.values(), key=lambda rate: (rate.value, rate.threshold))
    return replace(highest, by_species=rates)


def detector_statistics(
    tally: Tally,
    development: Tally | None,
    targets: Sequence[float],
    chosen: Mapping[str, float],
    generalised: bool,
) -> Statistics:
    """Return a detector's figures: the BPCER at each target APCER, and both at each fixed threshold.

    An APCER is the worst species'. The keys of `chosen` end its thresholds' names.
    """
    pooled, attacks = Verification.of(tally, generalised=generalised), _Species(tally)
    figures: Statistics = {"eer": pooled.eer(), "auc": pooled.auc()}
    figures |= {f"bpcer@apcer={at}": it for at, it in _at_targets(tally, targets, generalised).items()}
    fixed: dict[str, float | None] = {}
    if development is not None and development.of_a_detector:
        found = {f"@dev_apcer={at}": it for at, it in _at_targets(development, targets, False).items()}
        found = {"": Verification.of(development).eer(), **found}
        fixed = {label: it.threshold for label, it in found.items() if isinstance(it, Statistic)}
    scores, subject = tally.genuine.score.astype(np.float64), tally.index.probe_subject[tally.genuine.probe]
    counted = ~np.isnan(scores) | generalised
    for label, threshold in (fixed | dict(chosen)).items():
        if threshold is not None and counted.any():
            rejected = proportion(tally.index, ~(scores[counted] >= threshold), subject[counted])
            by_species = {name: attacks.accepted(threshold, rows) for name, rows in attacks.rows.items()}
            figures[f"apcer{label}"] = worst(by_species)
            figures[f"apcer_pooled{label}"] = attacks.accepted(threshold)
            figures[f"bpcer{label}"] = replace(rejected, threshold=threshold)
    return figures


def _at_targets(tally: Tally, targets: Sequence[float], generalised: bool) -> dict[float, Statistic | str]:
    """The lowest BPCER at which no species' APCER passes the target."""
    subject = tally.index.probe_subject[tally.genuine.probe]
    bona_fide = ListedSide(tally.index, tally.genuine.score, subject, generalised=generalised)
    rocs = _Species(tally).against(bona_fide)
    return {
        float(target): worst({name: roc.fnmr_at(target, "attacks") for name, roc in rocs.items()})
        for target in targets
    }


def same_attacks(tallies: Sequence[Tally]) -> bool:
    """Tell whether matchers' tallies hold as many attacks of each species against each subject."""
    lists = []
    for attacks in (tally.attacks for tally in tallies):
        if attacks is None or attacks.detector or attacks.subject is None:
            return False
        lists.append(([*attacks.names], np.sort(attacks.subject * len(attacks.names) + attacks.species)))
    return all(names == lists[0][0] and np.array_equal(keys, lists[0][1]) for names, keys in lists)
