"""All that is said of one tally."""

from collections.abc import Sequence

import numpy as np

from biofw.metrics.accuracy import accuracy
from biofw.metrics.attack_rates import attack_rates
from biofw.metrics.counts import count_trials, failure_rates, has_failures
from biofw.metrics.estimates import Mistake, Summary
from biofw.metrics.group_rates import Shared, group_rates, shared_threshold
from biofw.metrics.identification import open_set, rank1
from biofw.metrics.intervals import FEW_SUBJECTS, estimates, own_units
from biofw.metrics.plugin_metrics import Measured
from biofw.metrics.rates import Roc, why_too_rare
from biofw.metrics.variance import Statistic, Statistics
from biofw.metrics.verification import Verification, half_total_error
from biofw.trials.tally import WORST_ERRORS, Tally, TrialIndex, Trials

DEFAULT_FMRS = (0.01, 0.001, 0.0001)


def summarise(
    tally: Tally,
    *,
    fmrs: Sequence[float] = DEFAULT_FMRS,
    distance: bool = False,
    development: Tally | None = None,
    ranks_only: str | None = None,
    by: str | None = None,
    thresholds: Sequence[float] = (),
    measured: Measured = Measured(),  # noqa: B008 (frozen)
) -> Summary:
    """Return every figure of a tally, with its interval. `measured` has those of the plugins' metrics.

    `ranks_only` is the reason why only closed-set ranks are valid, if so.

    `thresholds` are in the matcher's own units. They, like `development_thresholds`, must have been pinned
    in the tally, where distances are negated.
    """
    chosen = {f"@threshold={float(value)}": own_units(value, distance) for value in thresholds}
    figures = built_in_statistics(tally, fmrs, development, chosen, ranks_only, generalised=False)
    summary = Summary(
        metrics=estimates(figures | measured.plain | failure_rates(tally), distance=distance),
        counts=count_trials(tally),
        false_matches=_mistakes(tally.index, tally.false_matches, distance),
        misses=_mistakes(tally.index, _lowest(tally.genuine), distance),
        notes=_notes(tally, figures),
    )
    if tally.attacks is not None:
        summary["counts"]["attack"] = len(tally.attacks.score)
        rates = attack_rates(tally.attacks, figures)
        summary["attacks"] = {
            species: estimates(found, distance=distance) for species, found in rates.items()
        }
    if has_failures(tally):
        figures = built_in_statistics(tally, fmrs, development, chosen, ranks_only, generalised=True)
        summary["generalised"] = estimates(figures | measured.fair, distance=distance)
    if by is not None and len(tally.index.groups):
        shared = (None, ranks_only) if ranks_only else _shared(tally, development, fmrs)
        summary["groups"] = group_rates(tally, by, shared, measured, distance=distance)
    return summary


def development_thresholds(development: Tally, fmrs: Sequence[float]) -> list[float]:
    """Return the thresholds that a development set fixes, which the evaluation set's tally must pin."""
    return [value for value in _fixed_on(development, fmrs).values() if not isinstance(value, str)]


def built_in_statistics(
    tally: Tally,
    fmrs: Sequence[float],
    development: Tally | None,
    chosen: dict[str, float],
    ranks_only: str | None,
    *,
    generalised: bool,
) -> Statistics:
    """Return every built-in statistic of recognition. The keys of `chosen` end its thresholds' names."""
    index, searches = tally.index, tally.searches
    ranks: Statistics = {} if searches is None else {"rank1": rank1(index, searches)}
    figures: Statistics = {}
    if tally.pairs is not None:
        fixing = None if development is None else development.pairs
        figures["accuracy"] = accuracy(index, tally.pairs, fixing, generalised=generalised)
    verification = Verification.of(tally, generalised=generalised)
    figures |= {"eer": verification.eer(), "auc": verification.auc()}
    figures |= {f"fnmr@fmr={float(fmr)}": verification.fnmr_at(fmr) for fmr in fmrs}
    for label, value in {**({} if development is None else _fixed_on(development, fmrs)), **chosen}.items():
        rates: Statistics = (
            {"fmr": value, "fnmr": value} if isinstance(value, str) else verification.at(value)
        )
        figures |= {name + label: rate for name, rate in (rates | {"hter": half_total_error(rates)}).items()}
    if searches is not None:
        figures |= open_set(index, searches, list(chosen.items()))
    return ranks | (dict.fromkeys(figures, ranks_only) if ranks_only else figures)


def _fixed_on(development: Tally, fmrs: Sequence[float]) -> dict[str, float | str]:
    """By the ending of its rates' names, each threshold or the reason why there is none."""
    roc = Roc.from_tally(development)
    reason = roc.why_undefined()
    fixed: dict[str, float | str] = {
        "": f"{reason} in development" if reason else roc.equal_error_threshold()
    }
    for fmr in fmrs:
        reason = why_too_rare(fmr, roc.impostors, "impostor scores in development")
        fixed[f"@dev_fmr={float(fmr)}"] = reason or roc.threshold(roc.point_for(fmr))
    return fixed


def _shared(tally: Tally, development: Tally | None, fmrs: Sequence[float]) -> Shared:
    if development is None:
        return shared_threshold(Roc.from_tally(tally), fmrs, "over all groups")
    return shared_threshold(Roc.from_tally(development), fmrs, "on the development set")


def _lowest(genuine: Trials) -> Trials:
    scores = genuine.score
    bound = np.partition(scores, WORST_ERRORS)[WORST_ERRORS] if len(scores) > WORST_ERRORS else np.nan
    low = np.flatnonzero(scores <= np.fmin(bound, np.inf))
    return genuine.select(low[np.argsort(scores[low], kind="stable")])


def _mistakes(index: TrialIndex, trials: Trials, distance: bool) -> list[Mistake]:
    if index.anonymous:
        return []
    shown = (column[:WORST_ERRORS].tolist() for column in (trials.probe, trials.template, trials.score))
    return [
        Mistake(
            probe=index.probes[probe],
            probe_subject=index.subjects[index.probe_subject[probe]],
            template=index.templates[template],
            template_subject=index.subjects[index.template_subject[template]],
            score=own_units(score, distance),
        )
        for probe, template, score in zip(*shown, strict=True)
    ]


def _notes(tally: Tally, figures: Statistics) -> list[str]:
    if tally.index.anonymous:
        return [
            "The scores name no subjects, so the intervals assume independent trials. "
            "They are too narrow if a person takes part more than once."
        ]
    notes = []
    if any(
        isinstance(each, Statistic) and each.jackknife.subjects < FEW_SUBJECTS for each in figures.values()
    ):
        notes.append(f"Intervals on fewer than {FEW_SUBJECTS} subjects count each subject as a single trial.")
    if tally.index.repeats > 1:
        notes.append(
            f"A probe is used {tally.index.repeats:.3g} times on average. The counts include the repeats; "
            "the intervals do not treat them as new evidence."
        )
    return notes
