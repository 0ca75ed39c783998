"""Paired tests between systems on the same trials: Student's t on how far subjects pull a difference."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from math import comb, floor, inf, isfinite, isinf, log10, sqrt
from sys import float_info
from typing import cast

import numpy as np

from biofw.arrays import Floats
from biofw.metrics.attacks import attack_rates, same_attacks
from biofw.metrics.catalogue import AGAINST, PERCENT, Catalogue
from biofw.metrics.counts import failed_share, has_failures
from biofw.metrics.estimates import Comparison
from biofw.metrics.intervals import ALPHA, FEW_SUBJECTS, critical_value, two_sided_p, whole_degrees
from biofw.metrics.summary import Outcome, built_in_statistics, in_shared_clusters
from biofw.metrics.variance import JackknifeVariance, Statistic

MAX_ALL_PAIRS = 20
"""With more systems, each is compared with the best alone; the correction is still for all pairs."""
_FEW_WRITTEN = 3
"""And with those that the user wrote, if they are so few."""
_SORTED_BY_CHANCE = 9


@dataclass(frozen=True)
class Difference:
    """One system's statistic less another's, with what its test needs."""

    value: float
    error: float
    """The standard error; infinite with too few subjects to measure it."""
    degrees: int
    limit: float = 1.0
    """No difference of the metric can be larger."""
    correction: float = 1.0
    """The factor on the p-value. The interval's level is raised to match, so the two always agree."""

    @property
    def p_value(self) -> float:
        """The two-sided p-value, after the correction."""
        return min(two_sided_p(min(abs(self.value) / self.error, 1e100), self.degrees) * self.correction, 1.0)

    @property
    def interval(self) -> tuple[float, float]:
        """The interval, which leaves out zero exactly when the p-value is below 5%."""
        margin = critical_value(ALPHA / self.correction, self.degrees) * self.error
        return max(self.value - margin, -self.limit), min(self.value + margin, self.limit)


def paired_difference(first: Statistic, second: Statistic, *, paired: bool = True) -> Difference:
    """Return the difference of two statistics. Unless `paired`, they are taken to be independent."""
    a, b, value = first.jackknife, second.jackknife, first.value - second.value
    # Two more trials on which the systems disagree: to have seen none is no proof that there are none.
    unseen, limit = 2 * (max(a.grain, b.grain) / min(a.trials, b.trials)) ** 2, 1.0
    if first.scale and second.scale:
        pulls = first.scale.pull**2 + second.scale.pull**2
        unseen = max(pulls * min(a.subjects / a.trials, 1) / 4, float_info.min)
        least, most = first.scale.least, first.scale.most
        limit = inf if least is None or most is None else most - least
    if min(a.subjects, b.subjects) < FEW_SUBJECTS or not isfinite(
        a.variance + b.variance + a.shifts.sum() + b.shifts.sum()
    ):
        return Difference(value, inf, 1, limit)
    paired &= len(a.shifts) == len(b.shifts)  # a saved run may have had other replicates
    variance, degrees = _paired_variance(a, b) if paired else (a.variance + b.variance, _degrees(a, b))
    return Difference(value, sqrt(variance + unseen), degrees, limit)


def corrected(differences: Sequence[Difference], tests: int) -> list[Difference]:
    """Correct some differences by Holm's method, as part of a family of so many `tests`."""
    p_values, result, highest = [each.p_value for each in differences], list(differences), 0.0
    for step, index in enumerate(sorted(range(len(result)), key=p_values.__getitem__)):
        p_value = p_values[index]
        correction = max(tests - step, highest / p_value if p_value else 0)
        result[index], highest = replace(result[index], correction=correction), p_value * correction
    return result


def _paired_variance(a: JackknifeVariance, b: JackknifeVariance) -> tuple[float, int]:
    """With its degrees of freedom. Without dyads what is there twice stays in, which errs wide."""
    squares = float((each := np.square(a.shifts - b.shifts)).sum())
    if squares and a.curved:
        # Satterthwaite's: replicates understate a large pull, so a variance that rests on a few is doubted.
        degrees = 3 / float(np.square(each / squares).sum()) - 2
        return squares, min(_degrees(a, b), whole_degrees(degrees))
    if not squares or a.dyads is None or b.dyads is None:
        return squares, _degrees(a, b)
    kept = max(1 - float(np.square(a.dyads - b.dyads).sum()) / squares, 0.5)
    return kept * squares, _degrees(a, b, kept**2)  # what is left has all the noise of the whole


def _degrees(a: JackknifeVariance, b: JackknifeVariance, share: float = 1) -> int:
    return whole_degrees(share * min(a.degrees, b.degrees, len(a.shifts) - 1))


def compare_systems(
    rivals: Sequence[Outcome], fmrs: Sequence[float], catalogue: Catalogue
) -> list[Comparison]:
    """Return the paired tests between systems that ran the same trials.

    The p-values are corrected for all the comparisons together: every pair of systems, on every metric.
    Beside other systems, baselines are not compared with one another, which would only cost power.
    """
    rivals = in_shared_clusters(rivals)
    generalised = any(has_failures(one.tally) for one in rivals)
    attacked = same_attacks([one.tally for one in rivals])
    contests: dict[str, dict[int, Statistic]] = defaultdict(dict)
    for number, one in enumerate(rivals):
        found = built_in_statistics(one, fmrs, generalised=generalised) | one.paired
        found = {key: it for key, it in found.items() if attacked or AGAINST not in key}
        if attacked:
            pooled = attack_rates(one.tally, built_in_statistics(one, (), generalised=False))[1]["pooled"]
            found |= {"iapar_pooled": pooled["iapar"]} if "iapar" in pooled else {}
        supported = {name: it for name, it in found.items() if isinstance(it, Statistic)}
        for metric in catalogue.compared(supported):
            contests[metric][number] = supported[metric]
    own = {number for number, one in enumerate(rivals) if not one.info.get("baseline")}
    written = {number for number in own if not rivals[number].info.get("bundled")}
    matches, tests = [], 0
    for metric, figures in contests.items():
        pairs = [pair for pair in combinations(figures, 2) if not own or own.intersection(pair)]
        best = max(figures, key=lambda number: catalogue.sign(metric) * figures[number].value)
        kept = {best, *written} if len(written) <= _FEW_WRITTEN else {best}
        is_short = len(pairs) <= comb(MAX_ALL_PAIRS, 2)
        matches += [(metric, *pair) for pair in pairs if is_short or kept.intersection(pair)]
        tests += len(pairs)
    # Scores that name nobody are paired by position, which means nothing once they have been sorted.
    paired = not any(one.tally.index.anonymous and is_sorted(one.tally.genuine.score) for one in rivals)
    plain = [paired_difference(contests[key][a], contests[key][b], paired=paired) for key, a, b in matches]
    return [
        _comparison(metric, rivals[a], rivals[b], difference, catalogue, generalised)
        for (metric, a, b), difference in zip(matches, corrected(plain, tests), strict=True)
    ]


def is_sorted(scores: Floats) -> bool:
    """Tell whether scores rise throughout, or fall, and are too many to do so by chance."""
    scores = scores[~np.isnan(scores)]
    rise, fall = (scores[1:] > scores[:-1]).any(), (scores[1:] < scores[:-1]).any()
    return bool(len(scores) > _SORTED_BY_CHANCE and rise != fall)


def _comparison(
    metric: str, first: Outcome, second: Outcome, found: Difference, catalogue: Catalogue, generalised: bool
) -> Comparison:
    what, unit = catalogue.in_a_sentence(metric, generalised), catalogue[metric]["unit"]
    amount, units = partial(amount_text, unit=unit), " points" if unit == PERCENT else f" {unit}".rstrip()
    a, b, (low, high) = first.info["name"], second.info["name"], found.interval
    winner, caution = None, ""
    if low > 0 or high < 0:
        winner, loser = (a, b) if found.value * catalogue.sign(metric) > 0 else (b, a)
        gain, least, most = map(amount, [abs(found.value), *sorted([abs(low), abs(high)])])
        lead = f"{gain}{units} {'of' if units else 'in'} {what}"
        verdict = f"{winner} beats {loser} by {lead}, interval {least} to {most}."
        failed = {a: 100 * failed_share(first.tally), b: 100 * failed_share(second.tally)}
        if failed[winner] > failed[loser]:  # a system can win by failing on hard probes
            caution = (
                f"{winner} fails on {failed[winner]:.3g}% of the trials and {loser} on {failed[loser]:.3g}%, "
                "and a failed impostor trial counts as a right rejection."
            )
    else:
        gain, least, most = map(amount, [found.value, low, high])
        detail = "too few subjects to tell" if isinf(found.error) else f"interval {least} to {most}"
        verdict = f"No evidence of a difference between {a} and {b} in {what}: {gain}{units}, {detail}."
    figures = {"difference": found.value, "low": low, "high": high, "p_value": found.p_value}
    words = {"verdict": f"{verdict} {caution}", "caution": caution} if caution else {"verdict": verdict}
    names = {"protocol": first.info["protocol"], "a": a, "b": b, "metric": metric}
    return cast(Comparison, {**names, **figures, "winner": winner, **words})


def amount_text(difference: float, unit: str) -> str:
    """Return a difference of rates in points, and any other to three digits, never rounded to zero."""
    if unit != PERCENT:
        return f"{difference:z.3g}"
    decimals = max(-floor(log10(abs(100 * difference))), 1) if abs(difference) > 1e-12 else 1
    return f"{100 * difference:z.{decimals}f}"
