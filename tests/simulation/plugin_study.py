"""The study of `study.py` for plugins' metrics: python -m tests.simulation.plugin_study [POPULATION]...

Each experiment runs two equally good systems on new subjects. The first few also run a worse version of the
second. `--experiments` and `--seed` choose the draws.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import ClassVar

import numpy as np
from scipy.special import ndtri

from biofw import RocCurve
from biofw.components.traits import Step
from biofw.metrics.comparisons import paired_difference
from biofw.metrics.intervals import ALPHA, estimate
from biofw.metrics.plugin_metrics import measure_metrics
from biofw.trials.tally import Trials
from biofw_plugins.metrics.cllr import Cllr
from biofw_plugins.metrics.dcf import MinDcf
from biofw_plugins.metrics.min_cllr import MinCllr
from tests.simulation.populations import POPULATIONS
from tests.simulation.study import least_width, lifted_tallies, two_systems, whole_population
from tests.simulation.table import heading, mean_and_worst, row

DESIGNS = ((10, 5), (30, 1), (30, 5), (30, 20), (80, 5), (80, 20), (200, 1))
EERS = (0.01, 0.1)
WORSE = 1.5
"""The worse system's EER, over that of the other two."""
WITH_WORSE = 200


@dataclass(frozen=True)
class DPrime:
    """The separation of two normal distributions with this ROC's area. It has no bound on either side."""

    better: ClassVar = "higher"

    def measure(self, roc):
        return -np.sqrt(2) * ndtri(np.trapezoid(roc.fnmr, -roc.fmr))


METRICS = {
    name: Step(name, "metric", metric)
    for name, metric in {
        "min_dcf": MinDcf(),
        "cllr": Cllr(),
        "min_cllr": MinCllr(),
        "d_prime": DPrime(),
    }.items()
}


@dataclass(frozen=True)
class Outcome:
    population: str
    metric: str
    subjects: int
    probes: int
    eer: float
    coverage: float
    """Among the systems that have an interval."""
    no_interval: float
    width: float
    """The mean width, over that of 1.96 true standard deviations on either side."""
    least_width: float
    """The same for the narrowest interval that could cover 92%: see `least_width`."""
    bias: float
    """The mean value less the truth, in true standard deviations."""
    false_difference: float
    power: float
    """How often the worse system is found to be worse."""
    ideal_power: float
    """The same for a test that knows how the equal systems' difference is distributed."""

    @property
    def expected_errors(self):
        return self.subjects * self.probes * self.eer


class Truth:
    """A population's scores. A system lifts the genuine ones, and scales all to log-likelihood ratios."""

    def __init__(self, population, eers, random):
        genuine, impostor, _ = whole_population(population, 200, random)
        self.genuine, self.impostor = np.sort(genuine).astype(float), np.sort(impostor).astype(float)
        self.lifts = {
            eer: float(np.quantile(self.impostor, 1 - eer) - np.quantile(self.genuine, eer)) for eer in eers
        }
        self._calibrations = {eer: self._calibration(lift) for eer, lift in self.lifts.items()}
        self._populations = {eer: self._prepare(eer) for eer in eers}
        self.values = {eer: self._values(eer) for eer in eers}

    def calibrated(self, scores, eer):
        slope, middle = self._calibrations[eer]
        return slope * (scores - middle)

    def _calibration(self, lift):
        """As for two normal distributions of one variance."""
        mates, others = self.genuine.mean() + lift, self.impostor.mean()
        return 2 * (mates - others) / (self.genuine.var() + self.impostor.var()), (mates + others) / 2

    def _prepare(self, eer):
        """The ROC, and each class's mean loss as genuine and as impostor, with none of biofw's tallies."""
        mates = self.genuine + self.lifts[eer]
        fmr = 1 - np.searchsorted(self.impostor, mates) / len(self.impostor)
        rates = np.r_[1, fmr, 0], np.r_[0, np.arange(len(mates)) / len(mates), 1]
        ratios = self.calibrated(mates, eer), self.calibrated(self.impostor, eer)
        return *rates, np.array([[np.logaddexp(0, sign * it).mean() for it in ratios] for sign in (-1, 1)])

    def _values(self, eer, swapped=(0, 0)):
        """Where these shares of the genuine and of the impostor trials score as the other class does."""
        (fmr, fnmr, losses), (mates, others) = self._populations[eer], swapped
        fmr, fnmr = fmr + others * (1 - fnmr - fmr), fnmr + mates * (1 - fmr - fnmr)
        return {
            "min_dcf": (fnmr + 99 * fmr).min(),
            "cllr": (losses * [[1 - mates, mates], [others, 1 - others]]).sum() / (2 * np.log(2)),
            "min_cllr": MinCllr().measure(RocCurve(fmr, fnmr, fmr)),
            "d_prime": DPrime().measure(RocCurve(fmr, fnmr, fmr)),
        }

    def rise(self, metric, eer, side, share):
        """How much worse a metric is with a share of the genuine trials (0) or impostors (1) swapped."""
        return abs(self._values(eer, share * np.eye(2)[side])[metric] - self.values[eer][metric])


def study(population, designs, eers, experiments, seed=0):
    """An outcome for each design (subjects, probes of each), EER and metric."""
    truth = Truth(population, [*eers, *(WORSE * eer for eer in eers)], np.random.default_rng(seed))
    outcomes = []
    for subjects, probes in designs:
        random, found = np.random.default_rng([seed, subjects, probes]), defaultdict(list)
        for experiment in range(experiments):
            first, second = two_systems(population, subjects, probes, random)
            with_worse = truth.lifts if experiment < WITH_WORSE else eers
            for system, drawn, levels in (("first", first, eers), ("second", second, with_worse)):
                for eer, statistics in measured(*drawn, truth, levels):
                    for metric, statistic in statistics.items():
                        found[metric, eer, system].append(statistic)
        for metric, eer in product(METRICS, eers):
            systems = (
                found[metric, *key] for key in [(eer, "first"), (eer, "second"), (WORSE * eer, "second")]
            )
            trials = subjects * probes * np.array([1, subjects - 1])
            least = max(least_width(partial(truth.rise, metric, eer, side), trials[side]) for side in (0, 1))
            rates = summarise(*systems, truth.values[eer][metric], METRICS[metric].traits.better, least)
            outcomes.append(Outcome(population, metric, subjects, probes, eer, **rates))
    return outcomes


def measured(scores, subject, truth, eers):
    probe, template = np.indices(scores.shape).reshape(2, -1)
    genuine = subject[probe] == template
    for (_, eer), tally in lifted_tallies(scores, subject, {("eer", eer): truth.lifts[eer] for eer in eers}):
        ratios = truth.calibrated(scores.ravel() + genuine * truth.lifts[eer], eer)
        # Calibration keeps the scores' order, so the counts hold for the ratios too.
        bins = replace(tally.impostors.bins, edges=truth.calibrated(tally.impostors.bins.edges, eer))
        mates = replace(tally.genuine, score=truth.calibrated(tally.genuine.score.astype(float), eer))
        own = replace(tally, genuine=mates, impostors=replace(tally.impostors, bins=bins))
        yield eer, measure_metrics(METRICS, own.with_scored(Trials(probe, template, ratios))).plain


def summarise(first, second, worse, truth, better, least):
    estimates = [estimate(statistic) for statistic in first + second]
    value, low, high = np.array(
        [[each[key] for key in ("value", "low", "high")] for each in estimates], float
    ).T
    has_interval, spread, sign = ~np.isnan(low), np.nanstd(value), 1 if better == "higher" else -1
    (chance, chance_p), (real, real_p) = (differences(first, other) for other in (second, worse))
    return {
        "coverage": np.mean(((low <= truth) & (truth <= high))[has_interval]),
        "no_interval": 1 - has_interval.mean(),
        "width": np.nanmean(high - low) / (2 * 1.96 * spread),
        "least_width": least / (2 * 1.96 * spread),
        "bias": (np.nanmean(value) - truth) / spread,
        "false_difference": np.mean(chance_p < ALPHA),
        "power": np.mean((real_p < ALPHA) & (sign * real > 0)),
        "ideal_power": np.mean(sign * real > np.quantile(abs(chance), 1 - ALPHA)),
    }


def differences(ones, others):
    """The values and the p-values, where both systems have the metric."""
    pairs = [pair for pair in zip(ones, others, strict=False) if not any(isinstance(it, str) for it in pair)]
    found = [paired_difference(*pair) for pair in pairs]
    return np.array([(each.value, each.p_value) for each in found] or [(np.nan, np.nan)]).T


def print_tables(outcomes):
    names = "Coverage", "Width", "Called different", "Power", "Ideal power", "No interval"
    heading("Metric", "Expected errors", *names)
    for metric, many in product(METRICS, (True, False)):
        found = [each for each in outcomes if each.metric == metric and (each.expected_errors >= 10) == many]
        row(
            f"`{metric}`",
            "10 or more" if many else "fewer",
            mean_and_worst([each.coverage for each in found], min, ".1%"),
            mean_and_worst([each.width for each in found], max, ".2f"),
            mean_and_worst([each.false_difference for each in found], max, ".1%"),
            *(
                f"{np.mean([getattr(each, name) for each in found]):.0%}"
                for name in ("power", "ideal_power", "no_interval")
            ),
        )
    heading("Metric", "Subjects x probes", "EER", "Expected errors", "Width", "Least possible")
    settings = defaultdict(list)
    for each in sorted(outcomes, key=lambda each: (each.metric, each.expected_errors)):
        settings[each.metric, f"{each.subjects} x {each.probes}", each.eer].append(each)
    for (metric, design, eer), found in settings.items():
        if metric in ("min_dcf", "cllr") and max(each.width for each in found) > 1.3:
            widths = (
                ", ".join(f"{getattr(it, name):.2f}" for it in found) for name in ("width", "least_width")
            )
            row(f"`{metric}`", design, f"{eer:.0%}", f"{found[0].expected_errors:g}", *widths)
    heading("Metric", "Population", "Subjects", "Probes each", "EER", "Coverage", "Bias", "Called different")
    for each in sorted(outcomes, key=lambda each: each.metric):
        if each.coverage < 0.92 or each.false_difference > 0.07:
            setting = f"`{each.metric}`", each.population, each.subjects, each.probes, f"{each.eer:.0%}"
            row(*setting, f"{each.coverage:.1%}", f"{each.bias:z.1f}", f"{each.false_difference:.1%}")


def main():
    parser = argparse.ArgumentParser("python -m tests.simulation.plugin_study", description=__doc__)
    parser.add_argument("populations", nargs="*", default=POPULATIONS)
    parser.add_argument("--experiments", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=100)
    given = parser.parse_args()
    print_tables(
        [it for one in given.populations for it in study(one, DESIGNS, EERS, given.experiments, given.seed)]
    )


if __name__ == "__main__":
    main()
