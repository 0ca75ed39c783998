"""The study of the other figures: python -m tests.simulation.figure_study [PART]...

The parts are retrieval, subject_eer, attacks, quality, fairness and planning. Each prints a table.
`--experiments` and `--seed` choose the draws.
"""

import argparse
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
from scipy.special import ndtr, ndtri

import biofw
from biofw.components.traits import Step
from biofw.metrics.attacks import attack_rates
from biofw.metrics.comparisons import paired_difference
from biofw.metrics.fairness import real_gaps
from biofw.metrics.group_rates import group_rates, shared_threshold
from biofw.metrics.intervals import ALPHA, estimate
from biofw.metrics.planning import for_difference, for_precision
from biofw.metrics.plugin_metrics import Measured, measure_metrics
from biofw.metrics.quality import Discards, quality_figures
from biofw.metrics.rates import Roc
from biofw.metrics.verification import Verification
from biofw.trials.tally import Attacks, Quality, Trials
from biofw_plugins.metrics.retrieval import MeanAveragePrecision, MeanInverseNegativePenalty
from biofw_plugins.metrics.subject_eer import SubjectEer
from tests.outcomes import tally_list
from tests.simulation.plugin_study import WITH_WORSE
from tests.simulation.populations import POPULATIONS
from tests.simulation.study import genuine_lifts, least_width, two_systems, whole_population
from tests.simulation.table import heading, row
from tests.tallies import index_of, tally_matrix


@dataclass(frozen=True)
class Coverage:
    setting: tuple
    coverage: float
    width: float
    """The mean width, over that of 1.96 true standard deviations on either side."""
    false_difference: float | None = None
    least_width: float | None = None
    """The width of the narrowest interval that could cover 92%, where that is known."""


def coverage(setting, estimates, truth=None, p_values=None, least=None):
    """Without a `truth`, it is the mean of the estimates, as suits a figure that depends on the size."""
    value, low, high = np.array([[it[key] for key in ("value", "low", "high")] for it in estimates]).T
    truth = value.mean() if truth is None else truth
    covered, honest = np.mean((low <= truth) & (truth <= high)), 3.92 * value.std()
    different = p_values and np.mean(np.array(p_values) < ALPHA)
    return Coverage(setting, covered, np.mean(high - low) / honest, different, least and least / honest)


def of_two_systems(setting, statistics, least=None):
    p_values = [
        paired_difference(*pair).p_value for pair in zip(statistics[::2], statistics[1::2], strict=True)
    ]
    return coverage(setting, [*map(estimate, statistics)], p_values=p_values, least=least)


def listed(scores, probe_subject, template_subject):
    """A search's tally, with every trial."""
    tally = tally_matrix(scores, probe_subject, template_subject)
    return tally.with_scored(Trials(*np.indices(scores.shape).reshape(2, -1), scores.ravel()))


def lifted(population, subjects, probes, lift, random):
    """The scores of two equally good systems, and each probe's subject."""
    for scores, subject in two_systems(population, subjects, probes, random):
        scores[np.arange(len(subject)), subject] += lift
        yield scores, subject


def lift_for(population, metric, rate, random):
    return genuine_lifts(population, 200, [rate], random)[metric, rate]


def retrieval(experiments, designs=((30, 2), (100, 4)), noises=(0.55, 0.9), seed=0):
    """Embeddings, of which each subject has 2 to 9 in the gallery. Some subjects and samples are noisier."""
    metrics = {"mAP": MeanAveragePrecision(), "mINP": MeanInverseNegativePenalty()}
    steps = {name: Step(name, "metric", metric) for name, metric in metrics.items()}
    for (subjects, probes), noise in product(designs, noises):
        random, found = np.random.default_rng([seed + 1, subjects]), []
        for _ in range(experiments):
            sides = [np.repeat(np.arange(subjects), it) for it in (probes, random.integers(2, 10, subjects))]
            owner = np.concatenate(sides)
            shapes = (subjects, 24), (subjects, 1), (len(owner), 1), (len(owner), 24)
            first = [random.normal(size=shape) for shape in shapes]
            for identity, own, sample, error in (
                first,
                [0.6 * it + 0.8 * random.normal(size=it.shape) for it in first],
            ):
                vectors = identity[owner] + noise * np.exp(0.25 * (own[owner] + sample)) * error
                vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
                scores = vectors[: len(sides[0])] @ vectors[len(sides[0]) :].T
                found.append(measure_metrics(steps, listed(scores, *sides)).plain)
        for name in steps:
            level = f"{np.mean([it[name].value for it in found]):.0%}"
            yield of_two_systems((name, f"{subjects} x {probes}", level), [it[name] for it in found])


def subject_eer(experiments, populations=POPULATIONS, designs=((30, 5), (50, 20)), eers=(0.03, 0.15), seed=0):
    steps = {"e": Step("subject_eer", "metric", SubjectEer())}
    for population, eer in product(populations, eers):
        lift = lift_for(population, "eer", eer, random := np.random.default_rng(seed + 2))
        for subjects, probes in designs:
            found = [
                measure_metrics(steps, listed(*drawn, np.arange(subjects))).plain["e"]
                for _ in range(experiments)
                for drawn in lifted(population, subjects, probes, lift, random)
            ]
            slope = np.mean(
                [
                    gross_miss(*it, random)
                    for _ in range(experiments // 5 + 1)
                    for it in lifted(population, subjects, probes, lift, random)
                ]
            )
            least = least_width(partial(np.multiply, slope), subjects * probes)
            yield of_two_systems(
                ("`subject_eer`", f"{subjects} x {probes}", f"{population}, {eer:.0%}"), found, least
            )


def gross_miss(scores, subject, random):
    """How fast `subject_eer` rises with the share of genuine trials that score below all impostors."""
    rises = []
    for probe in random.integers(len(subject), size=10):
        own, claims = subject == subject[probe], scores[:, subject[probe]]
        spoilt = np.where(np.arange(len(subject)) == probe, -np.inf, claims)
        rises.append(biofw.eer(spoilt[own], claims[~own]) - biofw.eer(claims[own], claims[~own]))
    return np.mean(rises) * len(subject) / scores.shape[1]


SPECIES = {
    "one stands out": (0.05, 0.1, 0.2, 0.3, 0.6),
    "two are close": (0.05, 0.1, 0.2, 0.27, 0.3),
    "five are equal": (0.3,) * 5,
}


def attacks(experiments, designs=((30, 5), (100, 10)), species=SPECIES, seed=0):
    """At the EER's threshold. The subject explains half of an attack's score; half of that in all species."""
    genuine, impostor, _ = whole_population("additive", 200, random := np.random.default_rng(seed + 3))
    threshold = np.quantile(impostor, 0.95)
    lift, found = threshold - np.quantile(genuine, 0.05), {}
    for (subjects, each), _ in product(designs, range(experiments)):
        tally = tally_matrix(*next(lifted("additive", subjects, 5, lift, random)))
        kind, subject, _ = np.indices((5, subjects, each)).reshape(3, -1)
        effects = random.normal(size=subjects)[subject] + random.normal(size=(5, subjects))[kind, subject]
        noise, eer = effects / 2 + random.normal(size=len(kind)) / np.sqrt(2), Verification.of(tally).eer()
        for name, rates in species.items():
            attacked = Attacks(list("abcde"), kind, threshold + ndtri(rates)[kind] + noise, subject)
            worst = attack_rates(replace(tally, attacks=attacked), {"eer": eer})[1]["worst"]["iapar"]
            found.setdefault((f"{subjects} x {each}", name), []).append(estimate(worst))
    for (design, name), estimates in found.items():
        yield coverage(("Worst species' IAPAR", design, name), estimates, max(species[name]))


def quality(experiments, designs=((100, 5), (200, 20)), seed=0):
    """Two equally good measures, each of which has a correlation of 0.5 with the genuine score."""
    random = np.random.default_rng(seed + 4)

    def drawn(subjects, probes):
        subject, rows = np.repeat(np.arange(subjects), probes), np.arange(subjects * probes)
        score, *errors = 0.6 * random.normal(size=(3, subjects))[:, subject] + 0.8 * random.normal(
            size=(3, len(rows))
        )
        tally = tally_list(index_of(subject, np.arange(subjects)), Trials(rows, subject, score), rows >= 0)
        return replace(tally, quality=Quality(["a", "b"], score / 2 + np.sqrt(0.75) * np.array(errors)))

    truth = Discards(drawn(200_000, 1)).areas()[:2].mean()
    for subjects, probes in designs:
        found = [quality_figures(drawn(subjects, probes), False) for _ in range(experiments)]
        areas = [it["pauc"][name] for it in found for name in "ab"]
        p_values = [it["comparisons"][0]["p_value"] for it in found]
        yield coverage(("pAUC", f"{subjects} x {probes}", ""), areas, truth, p_values)


GROUPS = {"30 and 30": (30, 30), "60, 20, 10, 5 and 5": (60, 20, 10, 5, 5), "3 within each of 40": None}


def fairness(experiments, populations=POPULATIONS, groups=GROUPS, seed=0):
    """How often equal groups are called different, and how often one with thrice the FNMR is found."""
    for population in populations:
        random = np.random.default_rng(seed + 5)
        lift, worse = (lift_for(population, "fnmr", rate, random) for rate in (0.1, 0.3))
        for name, sizes in groups.items():
            found, power = [], []
            for experiment in range(experiments):
                scores, subject = next(lifted(population, sum(sizes or [40]), 9, lift, random))
                index = index_of(subject, np.arange(scores.shape[1]), np.arange(len(subject)) % 3)
                if sizes:
                    index = index.with_subject_groups(
                        np.repeat(list("abcde"[: len(sizes)]), sizes).tolist(), "within"
                    )
                gaps = gap_tests(scores, index)
                alone = [gaps[rate].get("p_value", 1) < ALPHA for rate in ("fnmr", "fmr")]
                found.append([*alone, bool(real_gaps(gaps))])
                if experiment < WITH_WORSE:
                    rows = np.flatnonzero(index.probe_group == 1)
                    scores[rows, subject[rows]] += worse - lift
                    power.append("fnmr" in real_gaps(gap_tests(scores, index)))
            yield population, name, *np.mean(found, axis=0), np.mean(power)


def gap_tests(scores, index):
    probe, template = np.indices(scores.shape).reshape(2, -1)
    tally = tally_list(index, Trials(probe, template, scores.ravel()), index.probe_subject[probe] == template)
    shared = shared_threshold(Roc.from_tally(tally), [0.01], "")
    return group_rates(tally, "group", shared, Measured(), distance=False)["disparity"]


def planning(experiments, populations=POPULATIONS, pilots=(30, 80), probes=5, seed=0):
    """Each pilot plans for what about 160 subjects give. Its studies are of the nearest size, rescaled."""
    sizes = np.geomspace(50, 500, 9).round().astype(int)
    for population in populations:
        lift = lift_for(population, "eer", 0.08, random := np.random.default_rng(seed + 6))

        def eers(subjects, population=population, lift=lift, random=random):
            drawn = lifted(population, subjects, probes, lift, random)
            return [Verification.of(tally_matrix(*it)).eer() for it in drawn]

        studies = [[eers(size) for _ in range(max(experiments // 10, 4))] for size in sizes]
        halves = [
            [(it["high"] - it["low"]) / 2 for pair in at for it in map(estimate, pair)] for at in studies
        ]
        errors = [np.mean([paired_difference(*pair).error for pair in at]) for at in studies]
        within, difference = np.median(halves[4]), 2.8 * errors[4]
        for subjects in pilots:
            found = []
            for first, second in (eers(subjects) for _ in range(experiments)):
                plans = for_precision(first, within), for_difference(first, second, difference, 1)
                at = [np.abs(np.log(sizes / plan.high)).argmin() for plan in plans]
                shrunk = np.sqrt(sizes[at] / [plan.high for plan in plans])
                power = ndtr(difference / (shrunk[1] * errors[at[1]]) - 1.96)
                holds = plans[0].low <= sizes[4] <= plans[0].high
                reached = np.mean(shrunk[0] * np.array(halves[at[0]]) <= within)
                found.append([reached, holds, power, plans[0].high / sizes[4]])
            yield population, subjects, *np.mean(found, axis=0)[:3], np.median(found, axis=0)[3]


def main():
    parser = argparse.ArgumentParser("python -m tests.simulation.figure_study", description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--experiments", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=100)
    arguments, intervals = parser.parse_args(), (retrieval, subject_eer, attacks, quality)
    chosen = [
        it for it in (*intervals, fairness, planning) if it.__name__ in (arguments.parts or [it.__name__])
    ]
    if any(part in chosen for part in intervals):
        heading(
            "Figure",
            "Subjects x probes",
            "Setting",
            "Coverage",
            "Width",
            "Least possible",
            "Called different",
        )
        for it in (
            it
            for part in intervals
            if part in chosen
            for it in part(arguments.experiments, seed=arguments.seed)
        ):
            different = "" if it.false_difference is None else f"{it.false_difference:.1%}"
            least = "" if it.least_width is None else f"{it.least_width:.2f}"
            row(*it.setting, f"{it.coverage:.1%}", f"{it.width:.2f}", least, different)
    if fairness in chosen:
        heading("Population", "Groups", "FNMR alone", "FMR alone", "Verdict", "Power")
        for population, name, *rates in fairness(arguments.experiments, seed=arguments.seed):
            row(population, name, *(f"{rate:.1%}" for rate in rates))
    if planning in chosen:
        heading(
            "Population", "Pilot", "Reaches it", "Range holds the need", "Power", "Upper end over the need"
        )
        for population, subjects, *rates, excess in planning(arguments.experiments, seed=arguments.seed):
            row(population, subjects, *(f"{rate:.0%}" for rate in rates), f"{excess:.1f}")


if __name__ == "__main__":
    main()
