"""Rates for each value of a metadata column, at one threshold that all of them share."""

from collections.abc import Sequence

import numpy as np

from biofw.metrics.counts import count_trials, has_failures
from biofw.metrics.estimates import Disparity, Group, Groups
from biofw.metrics.fairness import chance_of_gap
from biofw.metrics.identification import rank1
from biofw.metrics.intervals import estimates, own_units
from biofw.metrics.plugin_metrics import Measured
from biofw.metrics.rates import Roc, why_too_rare
from biofw.metrics.variance import Statistic, Statistics
from biofw.metrics.verification import Verification
from biofw.trials.groups import EMPTY
from biofw.trials.tally import Tally

Shared = tuple[float | None, str]
"""A threshold, and how it was chosen or why there is none."""


def shared_threshold(roc: Roc, fmrs: Sequence[float], where: str, rate: str = "an FMR") -> Shared:
    """Return the threshold for the first target FMR that the trials support, or else for the EER."""
    if reason := roc.why_undefined():
        return None, f"the threshold is {reason}"
    for fmr in fmrs:
        if not why_too_rare(fmr, roc.impostors, ""):
            return roc.threshold(roc.point_for(fmr)), f"the threshold for {rate} of {100 * fmr:g}% {where}"
    return roc.equal_error_threshold(), f"the threshold of the EER {where}"


def group_rates(tally: Tally, column: str, shared: Shared, measured: Measured, *, distance: bool) -> Groups:
    """Return each group's figures, and the disparity of its FMR and FNMR, at the `shared` threshold."""
    (threshold, rule), failures = shared, has_failures(tally)
    index = tally.index

    def figures_of(group: int, generalised: bool) -> Statistics:
        return _figures(tally, group, threshold, generalised) | measured.groups.get((group, generalised), {})

    rows, named = [], {}
    groups = index.template_group if index.group_rule == "claimed" else index.probe_group
    for group in np.unique(groups).tolist():
        value, counts, figures = index.groups[group], count_trials(tally, group), figures_of(group, False)
        rows.append(Group(value=value, counts=counts, metrics=estimates(figures, distance=distance)))
        if failures:
            rows[-1]["generalised"] = estimates(figures_of(group, True), distance=distance)
        if value != EMPTY:
            named[group] = {name: figures[name] for name in figures.keys() & {"fmr", "fnmr"}}
    gaps = {}
    for name in () if threshold is None else ("fmr", "fnmr"):
        rates = {group: rate for group, it in named.items() if isinstance(rate := it[name], Statistic)}
        gaps[name] = disparity([rate.value for rate in rates.values()])
        if gaps[name]["gini"] is not None and (p_value := chance_of_gap(tally, name, rates)) is not None:
            gaps[name]["p_value"] = p_value
    shown = own_units(threshold, distance) if threshold is not None and np.isfinite(threshold) else None
    counted = index.group_rule
    return Groups(
        column=column, impostors=counted, threshold=shown, threshold_rule=rule, rows=rows, disparity=gaps
    )


def disparity(rates: Sequence[float | None]) -> Disparity:
    """Return the highest rate over the lowest, and the Gini coefficient, scaled so that it can reach 1."""
    rising = np.sort([rate for rate in rates if rate is not None])
    count = len(rising)
    if count < 2:
        return Disparity(max_over_min=None, gini=None, reason="fewer than two groups have this rate")
    if not rising[-1]:
        return Disparity(max_over_min=None, gini=None, reason="no group has an error")
    gaps = np.arange(1, count) * np.arange(count - 1, 0, -1) @ np.diff(rising)
    gini = float(gaps / ((count - 1) * rising.sum()))
    if not rising[0]:
        return Disparity(max_over_min=None, gini=gini, reason="a group has no error, so there is no ratio")
    return Disparity(max_over_min=float(rising[-1] / rising[0]), gini=gini)


def _figures(tally: Tally, group: int, threshold: float | None, generalised: bool) -> Statistics:
    figures: Statistics = {}
    if tally.searches is not None:
        figures["rank1"] = rank1(tally.index, tally.searches, among=tally.index.probe_group == group)
    if threshold is not None:
        verification = Verification.of(tally, generalised=generalised, group=group)
        figures |= verification.at(threshold) | {"eer": verification.eer()}
    return figures
