"""Paired differences between systems that ran the same trials."""

from collections.abc import Collection, Sequence
from functools import partial
from itertools import combinations
from math import comb, floor, isinf, log10

import numpy as np

from biofw.metrics.catalogue import PERCENT, Catalogue
from biofw.metrics.counts import failed_share, has_failures
from biofw.metrics.differences import Difference, corrected, paired_difference
from biofw.metrics.estimates import Comparison
from biofw.metrics.summary import built_in_statistics
from biofw.metrics.variance import Statistic, Statistics
from biofw.trials.tally import Tally

MAX_ALL_PAIRS = 20
"""With more systems, each is compared with the best alone; the correction is still for all pairs."""


def compare_systems(
    protocol: str,
    names: Sequence[str],
    tallies: Sequence[Tally],
    ranks_only: Sequence[bool],
    fmrs: Sequence[float],
    developments: Sequence[Tally | None] | None = None,
    baselines: Collection[int] = (),
    catalogue: Catalogue = Catalogue(),  # noqa: B008 (frozen)
    measured: Sequence[Statistics] = (),
) -> list[Comparison]:
    """Return the paired tests between some systems, of which `measured` has the plugins' metrics.

    The p-values are corrected for all the comparisons together: every pair of systems, on every metric.

    Beside other systems, `baselines` are not compared with one another, which would only cost power.
    """
    if len(tallies) < 2:
        return []
    generalised = any(map(has_failures, tallies))
    built_in = [
        built_in_statistics(tally, fmrs, fixing, {}, "ranks only" if only else None, generalised=generalised)
        for tally, only, fixing in zip(
            tallies, ranks_only, developments or [None] * len(tallies), strict=True
        )
    ]
    supported = (
        {name: it for name, it in (own | more).items() if isinstance(it, Statistic)}
        for own, more in zip(built_in, measured or [{}] * len(tallies), strict=True)
    )
    systems = [{name: found[name] for name in catalogue.compared(found)} for found in supported]
    contests = {
        metric: {index: system[metric] for index, system in enumerate(systems) if metric in system}
        for metric in dict.fromkeys(metric for system in systems for metric in system)
    }
    paired = not any(map(_lost_its_order, tallies))
    aside = set(baselines) if len(baselines) < len(tallies) else set()
    family = {
        metric: [pair for pair in combinations(figures, 2) if not aside.issuperset(pair)]
        for metric, figures in contests.items()
    }
    matches = [
        (metric, *pair)
        for metric, pairs in family.items()
        for pair in _shown(catalogue.sign(metric), contests[metric], pairs)
    ]
    differences = corrected(
        [
            paired_difference(systems[a][metric], systems[b][metric], paired=paired)
            for metric, a, b in matches
        ],
        tests=sum(map(len, family.values())),
    )
    failed = dict(zip(names, map(failed_share, tallies), strict=True))
    return [
        _with_failures(
            _comparison(protocol, metric, names[a], names[b], difference, catalogue, generalised), failed
        )
        for (metric, a, b), difference in zip(matches, differences, strict=True)
    ]


def _lost_its_order(tally: Tally) -> bool:
    """Scores that name nobody are paired by position, which means nothing once they have been sorted."""
    scores = tally.genuine.score[~np.isnan(tally.genuine.score)]
    return tally.index.anonymous and bool(
        (scores[1:] >= scores[:-1]).all() or (scores[1:] <= scores[:-1]).all()
    )


def _shown(sign: int, figures: dict[int, Statistic], pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    best = max(figures, key=lambda index: sign * figures[index].value)
    return [pair for pair in pairs if len(pairs) <= comb(MAX_ALL_PAIRS, 2) or best in pair]


def _comparison(
    protocol: str, metric: str, a: str, b: str, found: Difference, catalogue: Catalogue, generalised: bool
) -> Comparison:
    what, unit = catalogue.in_a_sentence(metric, generalised), catalogue[metric]["unit"]
    amount, units = partial(_amount, unit=unit), " points" if unit == PERCENT else f" {unit}".rstrip()
    winner, (low, high) = None, found.interval
    if low > 0 or high < 0:
        winner, loser = (a, b) if found.value * catalogue.sign(metric) > 0 else (b, a)
        gain, least, most = map(amount, [abs(found.value), *sorted([abs(low), abs(high)])])
        lead = f"{gain}{units} {'of' if units else 'in'} {what}"
        verdict = f"{winner} beats {loser} by {lead}, interval {least} to {most}."
    else:
        gain, least, most = map(amount, [found.value, low, high])
        detail = "too few subjects to tell" if isinf(found.error) else f"interval {least} to {most}"
        verdict = f"No evidence of a difference between {a} and {b} in {what}: {gain}{units}, {detail}."
    return Comparison(
        protocol=protocol,
        a=a,
        b=b,
        metric=metric,
        difference=found.value,
        low=low,
        high=high,
        p_value=found.p_value,
        winner=winner,
        verdict=verdict,
    )


def _with_failures(comparison: Comparison, failed: dict[str, float]) -> Comparison:
    """A failed impostor trial is a right rejection, so a system can win by failing on hard probes."""
    loser, winner = sorted([comparison["a"], comparison["b"]], key=lambda name: name == comparison["winner"])
    if comparison["winner"] is None or failed[winner] <= failed[loser]:
        return comparison
    caution = (
        f"{winner} fails on {100 * failed[winner]:.3g}% of the trials and {loser} on "
        f"{100 * failed[loser]:.3g}%, and a failed impostor trial counts as a right rejection."
    )
    return {**comparison, "verdict": f"{comparison['verdict']} {caution}", "caution": caution}


def _amount(difference: float, unit: str) -> str:
    """Return a difference of rates in points, and any other to three digits, never rounded to zero."""
    if unit != PERCENT:
        return f"{difference:z.3g}"
    decimals = max(-floor(log10(abs(100 * difference))), 1) if abs(difference) > 1e-12 else 1
    return f"{100 * difference:z.{decimals}f}"
