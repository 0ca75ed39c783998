"""One system's outcome on one protocol, and all that is said of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from biofw.components.traits import Step
from biofw.metrics.accuracy import accuracy
from biofw.metrics.attacks import APCERS, attack_rates, detector_statistics
from biofw.metrics.catalogue import AGAINST
from biofw.metrics.counts import count_trials, failure_rates, has_failures
from biofw.metrics.estimates import Compared, Mistake, Summary, SystemInfo
from biofw.metrics.forgeries import against_attacks
from biofw.metrics.group_rates import group_rates, shared_threshold
from biofw.metrics.identification import open_set, rank1
from biofw.metrics.intervals import FEW_SUBJECTS, estimates, own_units
from biofw.metrics.plugin_metrics import Measured, measure_metrics
from biofw.metrics.rates import Roc, why_too_rare
from biofw.metrics.variance import Statistic, Statistics
from biofw.metrics.verification import Verification, half_total_error
from biofw.trials.tally import Tally, Trials

DEFAULT_FMRS = (0.01, 0.001, 0.0001)


class Redealt(NamedTuple):
    """Nameless trials, in clusters that follow from the scores of a run's systems, and not from the rows."""

    tally: Tally
    paired: Statistics
    """As `Outcome.paired`."""


@dataclass(frozen=True)
class Outcome:
    """One system's outcome on one protocol."""

    info: SystemInfo
    tally: Tally
    development: Tally | None = None
    ranks_only: str | None = None
    """The reason why only closed-set ranks are valid for this system, if so."""
    scores: Trials | None = None
    """Every trial, if kept."""
    notes: Sequence[str] = ()
    measured: Measured = field(default_factory=Measured)
    """The plugins' metrics on `tally`. A saved run keeps what paired tests need of them."""
    measured_development: Measured = field(default_factory=Measured)
    forgeries: Mapping[str, Statistics] = field(default_factory=dict, kw_only=True)
    """For each species of attack, the figures of the genuine trials against it."""
    compared: Mapping[tuple[int, int], list[Compared]] = field(default_factory=dict)
    """The samples behind the worst trials, by probe and template."""
    redealt: Redealt | None = field(default=None, kw_only=True)

    @property
    def distance(self) -> bool:
        """Whether the matcher's own scores are distances, which a tally holds negated."""
        return self.info["direction"] == "distance"

    @property
    def in_development(self) -> "Outcome | None":
        """The outcome on the development set, if there is one."""
        tally, measured = self.development, self.measured_development
        return Outcome(self.info, tally, None, self.ranks_only, measured=measured) if tally else None

    @property
    def paired(self) -> Statistics:
        """The statistics that get paired tests and that a tally alone does not give.

        Those against forgeries do if there is one species. More would leave the tests no power.
        """
        only = self.forgeries if len(self.forgeries) == 1 else {}
        forged = {key + AGAINST + species: it for species in only for key, it in only[species].items()}
        return self.measured.fair | forged

    def with_metrics(self, metrics: Mapping[str, Step]) -> "Outcome":
        """Return it with the plugins' metrics measured, and without the trials that only those needed."""
        both = self.tally, self.development
        own, other = (measure_metrics(metrics, it, self.ranks_only) if it else Measured() for it in both)
        tally, development = replace(both[0], scored=None), both[1] and replace(both[1], scored=None)
        measured = replace(self, measured=own, measured_development=other)
        return replace(
            measured, tally=tally, development=development, forgeries=against_attacks(tally, metrics)
        )


def in_shared_clusters(rivals: Sequence[Outcome]) -> Sequence[Outcome]:
    """Return outcomes of the same trials as paired tests take them: redealt, if all were dealt together."""
    redealt = [one.redealt for one in rivals if one.redealt]
    if len(redealt) < len(rivals) or len({it.tally.index.templates[0] for it in redealt}) != 1:
        return rivals
    both = zip(rivals, redealt, strict=True)
    return [replace(one, tally=it.tally, measured=Measured(fair=it.paired), forgeries={}) for one, it in both]


def summarise(
    outcome: Outcome, fmrs: Sequence[float], by: str | None = None, thresholds: Sequence[float] = ()
) -> Summary:
    """Return every figure of an outcome, with its interval, in all and for the groups of the column `by`.

    `thresholds` are in the matcher's own units. They, like `development_thresholds`, must have been pinned
    in the tally, where distances are negated.
    """
    tally, distance, measured = outcome.tally, outcome.distance, outcome.measured
    chosen = {f"@threshold={float(value)}": own_units(value, distance) for value in thresholds}
    figures = built_in_statistics(outcome, fmrs, chosen, generalised=False)
    summary = Summary(
        metrics=estimates(figures | measured.plain | failure_rates(tally), distance=distance),
        counts=count_trials(tally),
        false_matches=_mistakes(outcome, tally.false_matches),
        misses=_mistakes(outcome, tally.misses),
        notes=[*outcome.notes, *_notes(tally, figures)],
    )
    if tally.attacks is not None:
        summary["counts"]["attack"] = len(tally.attacks.score)
        if tally.of_a_detector:
            summary["counts"].update({"impostor": 0, "failed_impostor": 0})
        rates, together = attack_rates(tally, figures)
        rates = {species: it | outcome.forgeries.get(species, {}) for species, it in rates.items()}
        summary["attacks"] = {species: estimates(it, distance=distance) for species, it in rates.items()}
        summary["all_attacks"] = {kind: estimates(it, distance=distance) for kind, it in together.items()}
    if has_failures(tally):
        figures = built_in_statistics(outcome, fmrs, chosen, generalised=True)
        summary["generalised"] = estimates(figures | measured.fair, distance=distance)
    if by is not None and len(tally.index.groups):
        where = "on the development set" if outcome.development else "over all groups"
        rate = "a pooled APCER" if tally.of_a_detector else "an FMR"
        shared = shared_threshold(Roc.from_tally(outcome.development or tally), fmrs, where, rate)
        shared = (None, outcome.ranks_only) if outcome.ranks_only else shared
        summary["groups"] = group_rates(tally, by, shared, measured, distance=distance)
    return summary


def development_thresholds(development: Tally, fmrs: Sequence[float]) -> list[float]:
    """Return the thresholds that a development set fixes, which the evaluation set's tally must pin."""
    return [value for value in _fixed_on(development, fmrs).values() if not isinstance(value, str)]


def built_in_statistics(
    outcome: Outcome, fmrs: Sequence[float], chosen: Mapping[str, float] = {}, *, generalised: bool
) -> Statistics:
    """Return every built-in statistic of recognition. The keys of `chosen` end its thresholds' names."""
    tally, development, ranks_only = outcome.tally, outcome.development, outcome.ranks_only
    index, searches = tally.index, tally.searches
    if tally.of_a_detector:
        targets = APCERS if tuple(fmrs) == DEFAULT_FMRS else fmrs
        return detector_statistics(tally, development, targets, chosen, generalised)
    ranks: Statistics = {} if searches is None else {"rank1": rank1(index, searches)}
    figures: Statistics = {}
    if tally.pairs is not None:
        fixing = None if development is None else development.pairs
        figures["accuracy"] = accuracy(index, tally.pairs, fixing, generalised=generalised)
    verification = outcome.measured.verifications.get(generalised) or Verification.of(
        tally, generalised=generalised
    )
    figures |= {"eer": verification.eer(), "auc": verification.auc()}
    figures |= {f"fnmr@fmr={float(fmr)}": verification.fnmr_at(fmr) for fmr in fmrs}
    for label, value in {**({} if development is None else _fixed_on(development, fmrs)), **chosen}.items():
        rates = verification.at(value)
        rates["hter"] = half_total_error(rates)
        figures |= {name + label: rate for name, rate in rates.items()}
    if searches is not None:
        figures |= open_set(index, searches, list(chosen.items()))
    return ranks | (dict.fromkeys(figures, ranks_only) if ranks_only else figures)


def _fixed_on(development: Tally, fmrs: Sequence[float]) -> dict[str, float | str]:
    """By the ending of its rates' names, each threshold or the reason why there is none."""
    roc = Roc.from_tally(development)
    undefined = roc.why_undefined()
    fixed: dict[str, float | str] = {}
    fixed[""] = f"{undefined} in development" if undefined else roc.equal_error_threshold()
    for fmr in fmrs:
        reason = why_too_rare(fmr, roc.impostors, "impostor scores in development")
        fixed[f"@dev_fmr={float(fmr)}"] = reason or roc.threshold(roc.point_for(fmr))
    return fixed


def _mistakes(outcome: Outcome, trials: Trials) -> list[Mistake]:
    if (index := outcome.tally.index).anonymous:
        return []
    mistakes = []
    shown = (column.tolist() for column in (trials.probe, trials.template, trials.score))
    for probe, template, score in zip(*shown, strict=True):
        mistake = Mistake(
            probe=index.probes[probe],
            probe_subject=index.subjects[index.probe_subject[probe]],
            template=index.templates[template],
            template_subject=index.subjects[index.template_subject[template]],
            score=own_units(score, outcome.distance),
        )
        if compared := outcome.compared.get((probe, template)):
            mistake["compared"] = compared
        mistakes.append(mistake)
    return mistakes


def _notes(tally: Tally, figures: Statistics) -> list[str]:
    if tally.index.anonymous:
        return [
            "The scores name no subjects, so the intervals assume independent trials. "
            "They are too narrow if a person takes part more than once."
        ]
    notes = []
    if any(isinstance(it, Statistic) and it.jackknife.subjects < FEW_SUBJECTS for it in figures.values()):
        notes.append(f"Intervals on fewer than {FEW_SUBJECTS} subjects count each subject as a single trial.")
    if tally.index.repeats > 1:
        notes.append(
            f"A probe is used {tally.index.repeats:.3g} times on average. The counts include the repeats; "
            "the intervals do not treat them as new evidence."
        )
    return notes
