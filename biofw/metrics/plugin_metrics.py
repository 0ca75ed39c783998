"""Gives each plugin's metric its value, and the variance by subject that intervals and paired tests need."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from biofw.components.traits import Step
from biofw.errors import PluginError
from biofw.metrics.catalogue import PERCENT, Catalogue, MetricInfo
from biofw.metrics.counts import has_failures
from biofw.metrics.mean_metrics import of_searches, of_trials
from biofw.metrics.roc_metrics import ReplicatedRoc
from biofw.metrics.variance import Statistic, Statistics
from biofw.metrics.verification import Verification
from biofw.trials.tally import Tally


@dataclass(frozen=True)
class Measured:
    """What the plugins' metrics make of one tally, each under its key."""

    plain: Statistics = field(default_factory=dict)
    fair: Statistics = field(default_factory=dict)
    """With each failure as a rejection. Systems are compared on these."""
    groups: Mapping[tuple[int, bool], Statistics] = field(default_factory=dict)
    """By the group's number, and by whether failures count."""
    verifications: Mapping[bool, Verification] = field(default_factory=dict)
    """The tally's exact ROCs that were built on the way, by whether failures count."""


def catalogue_of(metrics: Mapping[str, Step]) -> Catalogue:
    """Return the catalogue of a run that asks for these metrics, each under its key."""
    return Catalogue({key: _describe(key, metric) for key, metric in metrics.items()})


def _describe(key: str, metric: Step) -> MetricInfo:
    traits, is_named = metric.traits, key.partition("(")[0].strip() != metric.name
    arguments = "" if "(" in traits.label else key.removeprefix(metric.name)  # unless the label gives them
    label = key if is_named or not traits.label else traits.label + arguments
    return MetricInfo(label=label, unit=traits.unit, better=traits.better, call=str(metric))


def ranks_mates(metrics: Mapping[str, Step]) -> bool:
    """Tell whether any of these metrics needs the rank of every mate."""
    return any(metric.traits.per_probe for metric in metrics.values())


def reads_trials(metrics: Mapping[str, Step]) -> bool:
    """Tell whether any of these metrics needs every trial's score."""
    return any(metric.traits.per_trial for metric in metrics.values())


def thresholds_of(metrics: Mapping[str, Step]) -> list[float]:
    """Return the thresholds that a tally must pin for these metrics."""
    return [float(value) for metric in metrics.values() for value in metric.traits.thresholds]


def measure_metrics(metrics: Mapping[str, Step], tally: Tally, ranks_only: str | None = None) -> Measured:
    """Measure each metric on a tally. `ranks_only` is the reason why its scores support only ranks, if so."""
    if not metrics:
        return Measured()
    if tally.searches and tally.scored and ranks_mates(metrics) and tally.rivals is None:
        from biofw.trials.mate_ranks import listed_rivals  # numba is slow to import

        tally = replace(tally, rivals=listed_rivals(tally.scored, tally.genuine, len(tally.index.probes)))

    built: dict[bool, Verification] = {}

    def whole_roc(generalised: bool) -> Verification:
        if generalised not in built:
            built[generalised] = Verification.of(tally, generalised=generalised)
        return built[generalised]

    def measure(generalised: bool, group: int | None = None) -> Statistics:
        @cache
        def replicates() -> ReplicatedRoc | str:
            verification = (
                whole_roc(generalised)
                if group is None
                else Verification.of(tally, generalised=generalised, group=group)
            )
            reason = verification.roc.why_undefined()
            return reason or ReplicatedRoc(verification, thresholds_of(metrics))

        def one(metric: Step) -> Statistic | str:
            if metric.traits.per_probe:
                return of_searches(metric, tally, group)
            if metric.traits.per_trial:
                return ranks_only or of_trials(metric, tally, whole_roc(False).roc, generalised)
            return found if isinstance(found := ranks_only or replicates(), str) else found.measure(metric)

        return {key: one(it) for key, it in metrics.items() if group is None or not it.traits.per_trial}

    kinds = {False, has_failures(tally)}
    whole = {generalised: measure(generalised) for generalised in kinds}
    groups = {(at, kind): measure(kind, at) for at in range(len(tally.index.groups)) for kind in kinds}
    for key, it in whole[False].items():
        if metrics[key].traits.unit == PERCENT and not (isinstance(it, str) or -1e-9 < it.value < 1 + 1e-9):
            raise PluginError(f'The metric {key} gives {it.value:g}, but the unit "%" is for fractions of 1.')
    return Measured(whole[False], whole[max(kinds)], groups, built)
