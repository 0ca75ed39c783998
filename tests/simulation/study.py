"""Repeats an experiment with two equally good systems, on new subjects each time."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from biofw.metrics.comparisons import paired_difference
from biofw.metrics.identification import rank1
from biofw.metrics.intervals import ALPHA, estimate
from biofw.metrics.verification import Verification
from biofw.trials.bins import Bins
from biofw.trials.block_counts import count_block
from biofw.trials.tally import ImpostorCounts, Searches, Tally, Trials
from tests.simulation.populations import POPULATIONS
from tests.simulation.resampling import resample_scores
from tests.tallies import index_of

FMR = 0.01
METRICS = ("rank1", "eer", "fnmr")
PILOT = 20_000
TRUTH_PROBES = 100_000


@dataclass(frozen=True)
class Outcome:
    metric: str
    subjects: int
    probes: int
    rate: float
    coverage: float
    width: float
    """The mean width, over that of 1.96 true standard deviations on either side."""
    false_difference: float
    resampled_coverage: float

    @property
    def expected_errors(self):
        return self.subjects * self.probes * self.rate


def study(population, subjects, probes, rates, experiments, resampled=0, seed=0):
    """An outcome for each metric and error rate. The first `resampled` experiments also resample scores."""
    random = np.random.default_rng([seed, subjects, probes])
    lifts = genuine_lifts(population, subjects, rates, random)
    figures, rival = defaultdict(list), defaultdict(list)
    for experiment in range(experiments):
        for scores, subject in two_systems(population, subjects, probes, random):
            for (metric, rate), tally in lifted_tallies(scores, subject, lifts):
                figures[metric, rate].append(measure(metric, tally))
                if len(rival[metric, rate]) == experiment < resampled:
                    rival[metric, rate].append(resample_scores(metric, tally, FMR, random))
    return [outcome(*key, subjects, probes, figures[key], rival[key]) for key in lifts]


def outcome(metric, rate, subjects, probes, figures, rival):
    truth = 1 - rate if metric == "rank1" else rate
    value, low, high = np.array([[estimate(f)[key] for key in ("value", "low", "high")] for f in figures]).T
    p_values = [paired_difference(a, b).p_value for a, b in zip(figures[::2], figures[1::2], strict=True)]
    return Outcome(
        metric,
        subjects,
        probes,
        rate,
        coverage=np.mean((low <= truth) & (truth <= high)),
        width=np.mean(high - low) / (2 * 1.96 * np.std(value)),
        false_difference=np.mean(np.array(p_values) < ALPHA),
        resampled_coverage=np.mean([low <= truth <= high for low, high in rival]) if rival else np.nan,
    )


def least_width(rise, trials, coverage=0.92):
    """A lower bound on the mean width of any interval that keeps its coverage where gross errors are rare.

    Let each trial be a gross error with the chance e, which makes the figure worse by `rise(e)`. A sample has
    none with the chance (1 - e) ** trials, and is then a sample of the clean population. So on such samples
    an interval may miss that worse value at most (1 - coverage) / (1 - e) ** trials of the time. Its mean
    width is the integral of the chance that it holds each value.
    """
    shares = np.linspace(0, 1 - (1 - coverage) ** (1 / trials), 12)
    return np.trapezoid(1 - (1 - coverage) / (1 - shares) ** trials, [*map(rise, shares)])


def whole_population(population, subjects, random):
    """Genuine scores, impostor scores, and how far each genuine one is below its search's best impostor."""
    draw, _ = POPULATIONS[population]
    genuine, impostor, shortfall = [], [], []
    for _ in range(TRUTH_PROBES // subjects):
        scores, _ = draw(lambda *shape: random.standard_normal(shape, np.float32), np.ones(subjects, int))
        genuine.append(scores.diagonal().copy())
        impostor.append(scores[~np.eye(subjects, dtype=bool)][:: subjects // 30])
        np.fill_diagonal(scores, -np.inf)
        shortfall.append(scores.max(axis=1) - genuine[-1])
    return np.concatenate(genuine), np.concatenate(impostor), np.concatenate(shortfall)


def genuine_lifts(population, subjects, rates, random):
    """What to add to the genuine scores for each metric to have each error rate in the whole population."""
    (genuine, impostor, shortfall), rates = whole_population(population, subjects, random), np.array(rates)
    lifts = {
        "rank1": np.quantile(shortfall, 1 - rates),
        "eer": np.quantile(impostor, 1 - rates) - np.quantile(genuine, rates),
        "fnmr": np.quantile(impostor, 1 - FMR) - np.quantile(genuine, rates),
    }
    return {
        (metric, float(rate)): lift
        for metric in METRICS
        for rate, lift in zip(rates, lifts[metric], strict=True)
    }


def two_systems(population, subjects, probes, random):
    """The correlation between their random effects, of subjects and of samples alike, is 0.6."""
    draw, draw_counts = POPULATIONS[population]
    counts, first = draw_counts(random, subjects, probes), []

    def fresh(*shape):
        first.append(random.standard_normal(shape, np.float32))
        return first[-1].copy()  # a population may change it in place

    yield draw(fresh, counts)
    yield draw(lambda *shape: 0.6 * first.pop(0) + 0.8 * random.standard_normal(shape, np.float32), counts)


def lifted_tallies(scores, subject, lifts):
    """A tally for each lift. They have the same impostors, which are counted once."""
    rows, gallery = np.arange(len(subject)), np.arange(scores.shape[1])
    index, mates = (
        index_of(subject, gallery),
        {key: scores[rows, subject] + lift for key, lift in lifts.items()},
    )
    pilot = scores[subject[:, None] != gallery][:: scores.size // PILOT + 1]
    on_the_roc = np.concatenate([mate for (metric, _), mate in mates.items() if metric != "rank1"])
    counts = ImpostorCounts.zeros(Bins.choose(on_the_roc, pilot), len(gallery), 1)
    ranks = count_block(counts, scores, subject, gallery, np.zeros(len(rows)))
    top, column = ranks.top_score, ranks.top_template
    others = scores.copy()
    others[rows, subject] = others[rows, column] = -np.inf
    second = others.max(axis=1)  # ranks past the third make no difference here
    for key, mate in mates.items():
        searches = Searches(np.ones(len(rows), bool), mate, 1 + (top >= mate) + (second >= mate), top, column)
        none_failed = np.zeros(len(rows), bool), np.zeros(len(gallery), bool)
        yield (
            key,
            Tally(
                index, Trials(rows, subject, mate), counts, Trials(rows, column, top), *none_failed, searches
            ),
        )


def measure(metric, tally):
    if metric == "rank1":
        return rank1(tally.index, tally.searches)
    verification = Verification.of(tally)
    return verification.eer() if metric == "eer" else verification.fnmr_at(FMR)
